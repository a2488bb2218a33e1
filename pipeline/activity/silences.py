"""A vessel that is heard again where it fell silent has stayed there, unless it left and came back at speed."""

import numpy as np

from pipeline.activity.open_event import end_at, rest_at
from pipeline.activity.roles import ANCHORED, NO_ROLE, OTHER
from pipeline.geo import distance_m
from pipeline.kernels import part_of_kernel
from pipeline.tracks.batches import SOG_DERIVED
from pipeline.tracks.steps import knots_m
from pipeline.tracks.stopped import LONG_STEP_MS, SAILING_KN
from pipeline.units import SECOND_MS

_HARBOUR_KN = 3.0


@part_of_kernel
def fall_silent(event: np.record, role: int, last: np.record, leave_m: float) -> None:
    event.silent_role, event.end_kn = max(role, OTHER), last.sog
    never_moved = event.start == 0 and last.odometer_m < leave_m
    event.began_before = event.began_before if role >= ANCHORED else never_moved
    end_at(event, last)


@part_of_kernel
def bridge(event: np.record, back: np.record, rules: np.record) -> None:
    """Open the stay that lasted through the silence, if one did."""
    if rules.moored >= 0 and _lay_through(event, back, rules.leave_m):
        event.kind = rules.anchored if event.silent_role == ANCHORED else rules.moored
        event.start = max(event.end, event.start + SECOND_MS)  # the start is part of an event's id
        event.lat, event.lon, event.start_m = event.end_lat, event.end_lon, event.end_m
        event.free_from = event.start + 1
        rest_at(event, back)
        end_at(event, back)
    event.silent_role = NO_ROLE


@part_of_kernel
def sailed_through(points: np.ndarray, index: int) -> bool:
    """Whether the vessel was lost at speed after this point, and was at speed when it was next heard.

    Its positions must bear out the speed, since a transponder can repeat an old one at a berth.
    """
    lost, back = points[index], points[index + 1]
    if back.t - lost.t <= LONG_STEP_MS or lost.sog < _HARBOUR_KN:
        return False
    if back["flags"] & SOG_DERIVED:  # that is the mean over the silence, so the next step has to tell
        return index + 2 == len(points) or _is_fast(points, index + 1)
    return back.sog >= _HARBOUR_KN and (len(points) == 2 or _is_fast(points, index - 1) or _is_fast(points, index + 1))


@part_of_kernel
def _is_fast(points: np.ndarray, index: int) -> bool:
    """Over the step from this point, if there is one."""
    if not 0 <= index < len(points) - 1:
        return False
    here, there = points[index], points[index + 1]
    return distance_m(here.lat, here.lon, there.lat, there.lon) > knots_m(_HARBOUR_KN, there.t - here.t)


@part_of_kernel
def _lay_through(event: np.record, back: np.record, leave_m: float) -> bool:
    """A boat in harbour may switch off while it still manoeuvres."""
    apart_m = distance_m(event.end_lat, event.end_lon, back.lat, back.lon)
    if event.in_harbour:
        return apart_m <= leave_m and not (event.end_kn >= _HARBOUR_KN and back.sog >= _HARBOUR_KN)
    return apart_m <= leave_m / 2 and not (event.end_kn >= SAILING_KN or back.sog >= SAILING_KN)
