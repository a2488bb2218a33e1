"""When an archive's reports were made, hour by hour, over all its vessels. It shows where the archive really ends."""

from collections.abc import Sequence

import numpy as np

from pipeline.event_time.far_future import MONTHS_MS
from pipeline.event_time.times import NEVER
from pipeline.rows import STATIC
from pipeline.state.arrays import concatenated
from pipeline.units import HOUR_MS

HOUR = np.dtype([(name, "i8") for name in ("newest_t", "reports", "lowest_mmsi", "highest_mmsi")])
NO_HOURS = np.zeros(0, HOUR)
_MOST_LONE_REPORTS, _MOST_LONE_SHARE = 7, 0.2
_MOST_STRAY_SHARE = 0.01


def hours_of(rows: np.ndarray) -> np.ndarray:
    is_report = rows["flags"] & STATIC == 0
    mmsi = rows["mmsi"][is_report]
    return _summed(rows["t"][is_report], np.ones(len(mmsi), np.int64), mmsi, mmsi)


def joined(parts: Sequence[np.ndarray]) -> np.ndarray:
    hours = concatenated([NO_HOURS, *parts])
    return _summed(hours["newest_t"], hours["reports"], hours["lowest_mmsi"], hours["highest_mmsi"])


def believed_until_t(hours: np.ndarray) -> int:
    """What is later is a few reports, each of one vessel alone, months after all the others."""
    believed, lone = len(hours), 0
    most = min(_MOST_LONE_REPORTS, _MOST_LONE_SHARE * hours["reports"].sum())
    for start in _leaps(hours, MONTHS_MS):
        part = hours[start:believed]
        lone += part["reports"].sum()
        if lone > most or part["lowest_mmsi"].min() != part["highest_mmsi"].max():
            break
        believed = start
    return int(hours["newest_t"][believed - 1]) if believed else NEVER


def cut_t(hours: np.ndarray, last_cut_t: int) -> int:
    """Where the next input is expected to go on: at the newest report, but for a few that stand apart after the rest.

    A receiver with a wrong clock would otherwise make all that is appended late.
    """
    hours = hours[(hours["newest_t"] >= last_cut_t) & (hours["newest_t"] <= believed_until_t(hours))]
    from_here_on = hours["reports"][::-1].cumsum()[::-1]
    strays = [
        start for start in _leaps(hours, 2 * HOUR_MS) if from_here_on[start] < _MOST_STRAY_SHARE * from_here_on[0]
    ]
    return int(hours["newest_t"][min(strays, default=len(hours)) - 1]) if len(hours) else last_cut_t


def from_t(hours: np.ndarray, t: int) -> np.ndarray:
    """The same, with the hours before `t` as one. So it does not grow with the history."""
    earlier = int(np.count_nonzero(hours["newest_t"] < t))
    kept = hours[max(earlier - 1, 0) :].copy()
    if earlier:
        kept["reports"][0] = hours["reports"][:earlier].sum()
    return kept


def _leaps(hours: np.ndarray, least_ms: int) -> list[int]:
    """The hours that follow a leap, last first."""
    return (np.flatnonzero(np.diff(hours["newest_t"]) > least_ms) + 1)[::-1].tolist()


def _summed(times: np.ndarray, reports: np.ndarray, lowest: np.ndarray, highest: np.ndarray) -> np.ndarray:
    if not len(times):
        return NO_HOURS
    number = times // HOUR_MS
    number -= number.min()
    if number.max() > len(number):
        number = np.unique(number, return_inverse=True)[1]
    sums = np.zeros((4, number.max() + 1), np.int64)
    sums[0], sums[2], sums[3] = NEVER, highest.max(), lowest.min()
    combined = (np.maximum, np.add, np.minimum, np.maximum)
    for combine, own, values in zip(combined, sums, (times, reports, lowest, highest), strict=True):
        combine.at(own, number, values)
    return np.ascontiguousarray(sums.T[sums[1] > 0]).view(HOUR)[:, 0]
