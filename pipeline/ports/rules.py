"""Which stays are calls, and which belong to the same call."""

import numpy as np

from pipeline.geo import distance_m
from pipeline.identity.crafts import is_merchant
from pipeline.kernels import part_of_kernel
from pipeline.places.berths import may_be_berth
from pipeline.places.kinds import Kind
from pipeline.places.ports import SHELTERED_M
from pipeline.ports.piers import is_ferry
from pipeline.units import HOUR_MS, SECOND_MS

_INLAND, _PORT, _MARINA, _WORK_SITE = (int(kind) for kind in (Kind.INLAND, Kind.PORT, Kind.MARINA, Kind.WORK_SITE))
_SAME_HARBOUR_M = 3_000
_EXCURSION_M = 5_000
"""A vessel that goes this much farther than to its next berth has been on a trip, and has not just shifted."""
_LONGEST_SHIFT_M = 60_000
_LONGEST_APPROACH_M = 130_000
"""Houston's outer anchorages are 120 km from its inner berths."""
_LONGEST_SHIFT_MS = 12 * HOUR_MS
_OUT_OF_HARBOUR_M = 1_000
_NEXT_PIER_M = 500
_TIDE_MS = 12 * HOUR_MS
"""A boat that seems moored off a wild shore has swung by then, if it is at anchor."""
_SURE_WAIT_MS = 6 * HOUR_MS
"""Offshore and outside every anchorage, a vessel of no declared type is taken for a waiting ship after this long."""


@part_of_kernel
def is_berth(stay: np.record) -> bool:
    return stay.moored and may_be_berth(stay.place, stay.shore_m)


@part_of_kernel
def port_of(track: np.record) -> int:
    """The key of its stay's port, or 0."""
    stay = track.stay
    if is_berth(stay):
        return 0 if stay.at_pier and stay.is_across_water else stay.port
    may_be_ship = track.ship_type <= 0 and not track.fishes and stay.end - stay.start >= _SURE_WAIT_MS
    if not stay.port and (is_merchant(track.ship_type) or (may_be_ship and stay.shore_m >= SHELTERED_M)):
        return stay.nearest_port
    return 0 if stay.is_wild else stay.port


@part_of_kernel
def may_sail_on(track: np.record) -> bool:
    """Whether its stay at anchor may be a wait for a port that is hours away. Only cargo ships and tankers wait so."""
    return is_merchant(track.ship_type) or (track.ship_type <= 0 and port_of(track) != 0 and not track.fishes)


@part_of_kernel
def is_visit(track: np.record) -> bool:
    """A boat that lies still in a port's outer roads is fishing or at work. A ship there is waiting."""
    stay = track.stay
    is_sheltered = port_of(track) != 0 and stay.shore_m < SHELTERED_M
    return is_berth(stay) or (stay.place != _WORK_SITE and (is_sheltered or may_sail_on(track)))


@part_of_kernel
def has_lasted(track: np.record) -> bool:
    """Longer than it takes to pass: a lock or a pilot holds a ship for under an hour, and a river tow for longer."""
    stay = track.stay
    if stay.end - stay.start < SECOND_MS:  # one slow report, and then no more
        return False
    if stay.at_pier and is_berth(stay):
        return True
    if stay.is_wild and stay.moored and not stay.closed:
        return stay.end - stay.start >= _TIDE_MS
    if stay.place == _INLAND:
        return stay.end - stay.start >= 3 * HOUR_MS
    is_quay = stay.place in (_PORT, _MARINA) and not is_merchant(track.ship_type)
    return stay.end - stay.start >= HOUR_MS or (is_berth(stay) and (is_quay or stay.cut_short))


@part_of_kernel
def goes_on(track: np.record, has_lasted: bool) -> bool:
    """Whether the stay belongs to the track's call."""
    call, stay = track.call, track.stay
    apart_m = distance_m(call.newest.lat, call.newest.lon, stay.lat, stay.lon)
    is_near = apart_m <= _SAME_HARBOUR_M
    if not call.active or (stay.start - call.departure.t > _LONGEST_SHIFT_MS and not is_near):
        return False
    if stay.start <= call.departure.t:
        return True
    if has_lasted and not call.berths and call.may_sail_on and is_visit(track):
        return distance_m(call.first.lat, call.first.lon, stay.lat, stay.lon) <= _LONGEST_APPROACH_M
    if call.farthest_m > apart_m + _EXCURSION_M or (track.fished_ms and call.farthest_m > _OUT_OF_HARBOUR_M):
        return False
    port = port_of(track)
    is_crossing = (call.at_pier or stay.at_pier) and apart_m > _NEXT_PIER_M and is_berth(stay)
    if is_crossing and (is_ferry(track.ship_type) or not port or port != call.where.port):
        return False
    if call.where.port and port:
        return call.where.port == port and (is_near or is_visit(track))
    return is_near


@part_of_kernel
def has_left(track: np.record, now_t: int, is_fishing: bool, falls_silent: bool) -> bool:
    """Whether a vessel that is between stays can no longer be shifting, or on its way in."""
    call = track.call
    if now_t - max(call.departure.t, track.silence_end) > _LONGEST_SHIFT_MS:
        return True
    if not call.berths and call.may_sail_on:
        return call.farthest_m > _LONGEST_APPROACH_M or (is_fishing and not is_merchant(track.ship_type))
    if is_fishing and not is_merchant(track.ship_type):
        return call.farthest_m > _OUT_OF_HARBOUR_M
    longest_m = _LONGEST_APPROACH_M if is_merchant(track.ship_type) else _LONGEST_SHIFT_M
    return call.farthest_m > (_SAME_HARBOUR_M if falls_silent else longest_m)
