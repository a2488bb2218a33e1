"""The five offline methods of section 3.5 of the paper. Each says which points of a finished track to keep.

The paper's automatic threshold is an average over the track of what the method tests. For the top-down methods that
is the distance from the line between the track's ends; for the others, the change of speed or direction at a point.
"""

import math

import numpy as np

from pipeline.compression.settings import CompressionSettings
from pipeline.geo import bearing_deg, distance_m, turn_deg
from pipeline.kernels import compiled
from pipeline.units import DEGREE_M, KNOT_M_PER_S, SECOND_MS

_AUTOMATIC = -1.0


def kept(points: np.ndarray, settings: CompressionSettings) -> np.ndarray:
    """A mask over `points`, which are in time order. Both ends are always kept."""
    if settings.method in ("dp", "tr"):
        tolerance_m = _AUTOMATIC if settings.tolerance_m is None else float(settings.tolerance_m)
        return _top_down(points, settings.method == "tr", tolerance_m)
    keep = np.ones(len(points), bool)
    if len(points) > 2:
        speed_kn, turned_deg = _changes(points)
        keep[1:-1] = False
        if "sp" in settings.method:
            keep[1:-1] |= _over(speed_kn, settings.threshold_kn)
        if "hd" in settings.method:
            keep[1:-1] |= _over(turned_deg, settings.threshold_deg)
    return keep


def _over(changes: np.ndarray, threshold: float | None) -> np.ndarray:
    return changes > (changes.mean() if threshold is None else threshold)


@compiled
def _top_down(points: np.ndarray, synchronised: bool, tolerance_m: float) -> np.ndarray:
    """Split at the farthest point until none is beyond the tolerance: from the segment, or from its place in time."""
    count = len(points)
    lons, scales = np.empty(count), np.empty(count)
    keep, stops = np.zeros(count, np.bool_), np.empty(count + 1, np.int64)
    laps = 0.0
    for index in range(count):
        if index and abs(points[index].lon - points[index - 1].lon) > 180:
            laps += math.copysign(360.0, points[index - 1].lon)
            keep[index - 1] = keep[index] = True  # the line is cut here, and the tolerance must hold for its parts
        lons[index], scales[index] = points[index].lon + laps, math.cos(math.radians(points[index].lat))
    start, depth, stops[0], keep[0] = 0, 0, count - 1, True
    while depth >= 0:
        stop = stops[depth]
        first, last = points[start], points[stop]
        north, per_ms = last.lat - first.lat, 1.0 / max(last.t - first.t, 1)
        farthest, largest, total = -1, 0.0, 0.0
        for index in range(start + 1, stop):
            east = (lons[stop] - lons[start]) * scales[index]
            x, y = (lons[index] - lons[start]) * scales[index], points[index].lat - first.lat
            if synchronised:
                share = (points[index].t - first.t) * per_ms
            else:
                share = min(max((x * east + y * north) / max(east * east + north * north, 1e-300), 0.0), 1.0)
            squared = (x - share * east) ** 2 + (y - share * north) ** 2
            if tolerance_m == _AUTOMATIC:
                total += math.sqrt(squared)
            if squared > largest or keep[index]:
                farthest, largest = index, math.inf if keep[index] else squared
        if tolerance_m == _AUTOMATIC:
            tolerance_m = total * DEGREE_M / max(count - 2, 1)
        if math.sqrt(largest) * DEGREE_M > tolerance_m:
            depth += 1
            stops[depth] = farthest
        else:
            start, keep[stop] = stop, True
            depth -= 1
    return keep


@compiled
def _changes(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """At each inner point, how much speed and direction differ between the segment before and the one after."""
    speed_kn, turned_deg = np.zeros(len(points) - 2), np.zeros(len(points) - 2)
    before_kn, before_deg = 0.0, math.nan
    for index in range(len(points) - 1):
        one, two = points[index], points[index + 1]
        length_m = distance_m(one.lat, one.lon, two.lat, two.lon)
        after_kn = length_m * SECOND_MS / max(two.t - one.t, 1) / KNOT_M_PER_S
        # A segment of no length has no direction, so the last one holds.
        after_deg = bearing_deg(one.lat, one.lon, two.lat, two.lon) if length_m > 0 else before_deg
        if index:
            speed_kn[index - 1] = abs(after_kn - before_kn)
            if not math.isnan(before_deg):
                turned_deg[index - 1] = abs(turn_deg(after_deg - before_deg))
        before_kn, before_deg = after_kn, after_deg
    return speed_kn, turned_deg
