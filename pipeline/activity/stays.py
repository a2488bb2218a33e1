"""When positions show that a vessel lies still, and that it has left."""

import numpy as np

from pipeline.activity.roles import AT_ANCHOR, MADE_FAST
from pipeline.activity.transitions import arrival, index_at, still_since
from pipeline.geo import distance_m
from pipeline.kernels import part_of_kernel
from pipeline.tracks.steps import knots_m
from pipeline.tracks.stopped import SAILING_KN, STOPPED_KN
from pipeline.units import MINUTE_MS

_BERTH_M, _SETTING_OFF_MS = 100.0, 30 * MINUTE_MS
_SHIFTING_KN = 0.05
"""Shifts along a quay that add up to less than this never end a stay."""


@part_of_kernel
def _is_slow(points: np.ndarray, index: int) -> bool:
    point, before = points[index], points[max(index - 1, 0)]
    step_m = point.odometer_m - before.odometer_m
    return not point.sog >= SAILING_KN and step_m <= knots_m(SAILING_KN, point.t - before.t)


@part_of_kernel
def _rest_before(event: np.record, points: np.ndarray, first: int) -> tuple[float, float]:
    for index in range(first - 1, 0, -1):
        if points[index].t > event.start and _is_slow(points, index):
            return points[index].lat, points[index].lon
    return event.lat, event.lon


@part_of_kernel
def gone_at(event: np.record, points: np.ndarray, first: int, first_new: int, leave_m: float) -> int:
    """The point at which a staying vessel is first seen to have gone, or -1. It has, once it has

    - sailed far from where it last lay still, for two points in a row: a swing is too slow for that;
    - drifted further from the stay's start than any swing could take it;
    - sailed to and fro for twice as far, as a ferry on a short crossing does.

    The points from `first` on are looked at. Those before `first_new` are seen again for the late ones among them.
    """
    if first < first_new:
        event.rest_lat, event.rest_lon = _rest_before(event, points, first)
        event.away = 0
    last = points[len(points) - 1]
    may_drift = distance_m(last.lat, last.lon, event.lat, event.lon) > 3 * leave_m
    for index in range(first, len(points)):
        point, before, slow = points[index], points[max(index - 1, 0)], _is_slow(points, index)
        step_m, far, drifted = point.odometer_m - before.odometer_m, False, False
        if event.away or may_drift or step_m > 0 or not slow:
            far = distance_m(point.lat, point.lon, event.rest_lat, event.rest_lon) > leave_m
            drifted = may_drift and distance_m(point.lat, point.lon, event.lat, event.lon) > 3 * leave_m
        if far or drifted:
            event.away += 1
            if event.away == 1:
                continue
            if drifted or not (slow and _is_slow(points, max(index - 1, 0))):
                return max(index - 1, 0)
        elif index >= first_new and event.away:
            # The one far fix was a fault, so the way there and back is no distance.
            event.start_m += point.odometer_m - points[max(index - 2, 0)].odometer_m
        elif index >= first_new:
            forgiven_m = knots_m(_SHIFTING_KN, point.t - before.t)
            event.sailed_m = max(event.sailed_m - forgiven_m, 0.0) + (0.0 if slow else step_m)
            if event.sailed_m > 2 * leave_m:
                return index
        event.away = 0
        if slow:
            event.rest_lat, event.rest_lon = point.lat, point.lon
            event.nav_status = point.nav_status if point.nav_status in (AT_ANCHOR, MADE_FAST) else event.nav_status
    return -1


@part_of_kernel
def berthing(points: np.ndarray, first_new: int, stop_ms: float, leave_m: float) -> tuple[int, int]:
    """The point at which the vessel came to lie still, and the one from `first_new` on that shows it; or -1.

    It keeps to one spot for `stop_ms`, or within a swing for twice as long. A vessel adrift does neither.
    """
    for index in range(first_new, len(points)):
        point = points[index]
        if not point.sog < STOPPED_KN:
            continue
        near_ms = point.t - still_since(points[: index + 1], leave_m / 2)
        if near_ms >= 2 * stop_ms or (
            near_ms >= stop_ms and point.t - still_since(points[: index + 1], _BERTH_M) >= stop_ms
        ):
            stopped = arrival(points[: index + 1], leave_m)
            if point.t - points[stopped].t >= stop_ms:
                return stopped, index
    return -1, -1


@part_of_kernel
def stay_start(points: np.ndarray, stop_ms: float, leave_m: float, is_under_way: bool) -> int:
    """The point at which the stay that ends the points began, or -1. It takes longer for one under way."""
    last_t, still_t = points[len(points) - 1].t, still_since(points, leave_m / 2)
    stopped = arrival(points, leave_m)
    if last_t - max(still_t, points[stopped].t) >= (3 * stop_ms if is_under_way else stop_ms):
        return stopped
    # Speeds that are noise: the positions must do.
    return index_at(points, still_t) if last_t - still_t >= 3 * stop_ms else -1


@part_of_kernel
def stay_end(event: np.record, points: np.ndarray, index: int, leave_m: float) -> int:
    """The last point of a stay that speeds or labels end at `index`, once the positions have had their say."""
    unmoved = index
    while unmoved + 1 < len(points) and points[unmoved + 1].odometer_m == points[index].odometer_m:
        unmoved += 1
    if points[unmoved].t - points[index].t > _SETTING_OFF_MS:
        return unmoved
    while index > 0 and (
        distance_m(points[index].lat, points[index].lon, event.lat, event.lon) > 3 * leave_m
        or points[index].odometer_m - points[index - 1].odometer_m > leave_m
    ):
        index -= 1
    return index
