"""A trace as slices of 20 statistics: the input of "Classification of Fishing Vessel Operation Types Based on
Dilated CNN-IndRNN", section 2.2."""

import numpy as np

from pipeline.units import DEGREE_M, KNOT_M_PER_S
from pipeline.vessels.update import STILL_M

MINUTE, LAT, LON, SPEED, COURSE = range(5)
STATISTICS = 20
MEAN_POSITION = slice(8, 10)
SPACING_MIN = 10.0
LONGEST_FILL_MIN = 180.0
"""Nothing is invented across a longer gap."""
SPEED_JUMP_KN = 8.0


def slices_of(trace: np.ndarray, count: int, position: bool) -> np.ndarray:
    """`count` rows of the maximum, minimum, mean, median and deviation of latitude, longitude, speed and course.

    Without `position`, each step's kilometres north and east take the place of latitude and longitude.
    """
    trace = np.nan_to_num(trace.astype(np.float64))
    values = filled(trace[~(wrong_positions(trace) | wrong_speeds(trace))])[:, LAT:]
    if not position:
        values[:, :2] = _offsets_m(np.concatenate([values[:1, :2], values[:-1, :2]]), values[:, :2]) / 1000
    cuts = np.arange(count + 1) * len(values) // count
    sizes = np.maximum(np.diff(cuts), 1)  # a trace shorter than `count` repeats its points
    within = np.arange(sizes.max())
    rows = np.minimum(cuts[:-1, None] + within, len(values) - 1)
    ordered = np.sort(np.where((within < sizes[:, None])[..., None], values[rows], np.nan), axis=1)
    each = np.arange(count)
    median = (ordered[each, (sizes - 1) // 2] + ordered[each, sizes // 2]) / 2
    statistics = ordered[each, sizes - 1], ordered[:, 0], np.nanmean(ordered, 1), median, np.nanstd(ordered, 1)
    return np.concatenate(statistics, axis=1, dtype=np.float32)


def wrong_speeds(trace: np.ndarray) -> np.ndarray:
    """A leap in speed that the distance from the point before does not bear out."""
    before, after = trace[:-1], trace[1:]
    claimed_m = after[:, SPEED] * KNOT_M_PER_S * 60 * (after[:, MINUTE] - before[:, MINUTE])
    leaps = after[:, SPEED] - before[:, SPEED] > SPEED_JUMP_KN
    return np.append(False, leaps & (_apart_m(before, after) < claimed_m / 2))


def wrong_positions(trace: np.ndarray) -> np.ndarray:
    """Further from its neighbours' midpoint than they are from each other.

    That rule alone would delete every turn at the end of a tow, so the point must also be out of its speed's reach.
    """
    wrong = np.zeros(len(trace), bool)
    before, here, after = trace[:-2], trace[1:-1], trace[2:]
    fastest_kn = np.maximum.reduce([before[:, SPEED], here[:, SPEED], after[:, SPEED]])
    reach_m = STILL_M + fastest_kn * KNOT_M_PER_S * 60 * (after[:, MINUTE] - before[:, MINUTE])
    wrong[1:-1] = _apart_m((before + after) / 2, here) > np.maximum(_apart_m(before, after), reach_m)
    return wrong


def filled(trace: np.ndarray) -> np.ndarray:
    """With a point for every 10 minutes of a gap, by Lagrange's polynomial through the two points on either side.

    Each value is also held between those at the gap's ends, so the filling cannot swing.
    """
    minutes = trace[:, MINUTE]
    gaps = np.diff(minutes)
    missing = np.where(gaps <= LONGEST_FILL_MIN, np.maximum(gaps // SPACING_MIN - 1, 0), 0).astype(np.intp)
    left = np.repeat(np.arange(len(gaps)), missing)
    nth = np.arange(len(left)) - np.searchsorted(left, left) + 1
    when = minutes[left] + gaps[left] * nth / (missing[left] + 1)
    known = trace.copy()
    known[:, COURSE] = np.unwrap(known[:, COURSE], period=360)
    order = min(4, len(trace))
    nodes = np.clip(left - 1, 0, len(trace) - order)[:, None] + np.arange(order)
    new = np.zeros((len(left), trace.shape[1]))
    for i in range(order):
        others = minutes[np.delete(nodes, i, axis=1)]
        basis = np.prod((when[:, None] - others) / (minutes[nodes[:, i], None] - others), axis=1)
        new += basis[:, None] * known[nodes[:, i]]
    new = np.clip(new, np.minimum(known[left], known[left + 1]), np.maximum(known[left], known[left + 1]))
    new[:, COURSE] %= 360
    return np.insert(trace, left + 1, new, axis=0)


def _offsets_m(start: np.ndarray, end: np.ndarray) -> np.ndarray:
    offsets = (end - start) * DEGREE_M
    offsets[:, 1] *= np.cos(np.radians(end[:, 0]))
    return offsets


def _apart_m(start: np.ndarray, end: np.ndarray) -> np.ndarray:
    return np.hypot(*_offsets_m(start[:, LAT:SPEED], end[:, LAT:SPEED]).T)
