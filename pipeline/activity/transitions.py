"""Finds in a window's points the moment at which the vessel changed. Labels only say that it has."""

import numpy as np

from pipeline.activity.silences import sailed_through
from pipeline.geo import distance_m
from pipeline.kernels import part_of_kernel
from pipeline.tracks.batches import SOG_DERIVED
from pipeline.tracks.steps import knots_m
from pipeline.tracks.stopped import LONG_STEP_MS, STOPPED_KN
from pipeline.units import MINUTE_MS

_ODOMETER_LAG_M = 200.0
_STEAMING_KN = 8.0
"""No gear is worked at this speed in a straight line."""
_DISTINCT_KN = 1.0
"""Two activities whose speeds differ by less cannot be told apart by speed."""


@part_of_kernel
def index_at(points: np.ndarray, t: int) -> int:
    """The first point at or after `t`, or else the last."""
    index = len(points) - 1
    while index > 0 and points[index - 1].t >= t:
        index -= 1
    return index


@part_of_kernel
def crossing(points: np.ndarray, level_kn: float, sign: float) -> int:
    """The point from which speed stays above (`sign` 1) or below (-1) a level, by a vote weighted by time.

    A vote, because the first crossing may be a spike and the last a pause to swing the ship.
    """
    best, most, votes = len(points) - 1, 0, 0
    for index in range(len(points) - 1, -1, -1):
        weight = min(points[index].t - points[index - 1].t, LONG_STEP_MS) if index else 1
        votes += weight if (points[index].sog > level_kn) == (sign > 0) else -weight
        if votes > most:
            best, most = index, votes
    return best


@part_of_kernel
def departure(points: np.ndarray) -> int:
    """The last point at rest, among points that end under way."""
    return max(crossing(points, STOPPED_KN, 1.0) - 1, 0)


@part_of_kernel
def arrival(points: np.ndarray, radius_m: float) -> int:
    """The first point at rest within `radius_m` of where the points end."""
    near = index_at(points, still_since(points, radius_m))
    index = near + crossing(points[near:], STOPPED_KN, -1.0)
    # A derived speed is that of the step before, so the vessel was at rest a report earlier.
    return index - 1 if index > near and points[index]["flags"] & SOG_DERIVED else index


@part_of_kernel
def change(points: np.ndarray, about: int) -> int:
    """Where one activity gave way to another, if the labels changed at `about` and nothing else is known of the two."""
    before, after, count_before, count_after = 0.0, 0.0, 0, 0
    for point in points:
        if point.sog >= 0 and point.t >= about:
            after, count_after = after + point.sog, count_after + 1
        elif point.sog >= 0 and point.t >= about - 120 * MINUTE_MS:
            before, count_before = before + point.sog, count_before + 1
    if count_before == 0 or count_after == 0:
        return index_at(points, about)
    before, after = before / count_before, after / count_after
    if abs(after - before) < _DISTINCT_KN:
        return index_at(points, about)
    level_kn = STOPPED_KN if min(before, after) < STOPPED_KN else (before + after) / 2
    return crossing(points, level_kn, 1.0 if after > before else -1.0)


@part_of_kernel
def still_since(points: np.ndarray, radius_m: float) -> int:
    """The time since which the vessel has been within `radius_m` of where it is, but for single stray fixes.

    One that has sailed further meanwhile, to and fro, has not been still.
    """
    last, since, strays = points[len(points) - 1], points[len(points) - 1].t, 0
    for index in range(len(points) - 2, -1, -1):
        if last.odometer_m - points[index].odometer_m > radius_m + _ODOMETER_LAG_M or sailed_through(points, index):
            break
        if distance_m(points[index].lat, points[index].lon, last.lat, last.lon) <= radius_m:
            since, strays = points[index].t, 0
        elif strays:
            break
        else:
            strays = 1
    return since


@part_of_kernel
def steams(points: np.ndarray, index: int) -> bool:
    """Over the ten minutes from this point on, or up to the last one."""
    here = points[index]
    there = points[index + index_at(points[index:], here.t + LONG_STEP_MS)]
    return distance_m(here.lat, here.lon, there.lat, there.lon) > knots_m(_STEAMING_KN, there.t - here.t)


@part_of_kernel
def slowed(points: np.ndarray, index: int) -> int:
    """The first point from `index` on at which the vessel does not steam; or -1, if that is only the last."""
    while steams(points, index):
        index += 1
    return index if index < len(points) - 1 else -1
