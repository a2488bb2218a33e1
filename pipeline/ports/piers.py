"""A ferry's stops are too short to be stays. Where it has stopped by the shore again and again, there is a pier.

Each vessel learns only from its own stops, so that the result does not depend on which vessels share its shard.
"""

import numpy as np

from pipeline.activity.roles import FISHING
from pipeline.geo import distance_m
from pipeline.kernels import compiled, part_of_kernel
from pipeline.tracks.stopped import SAILING_KN
from pipeline.units import HOUR_MS, SECOND_MS

STOP = np.dtype([("start", "i8"), ("end", "i8"), *((name, "f4") for name in ("lat", "lon", "start_m", "end_m"))])
STOPPING = np.dtype([("newest", STOP), ("longest", STOP)])
"""The stops since the vessel last sailed clear. A `start` of 0 means none."""
_MOST_PIERS = 16
PIERS = np.dtype(
    [("lat", "f4", _MOST_PIERS), ("lon", "f4", _MOST_PIERS), ("stops", "i1", _MOST_PIERS), ("next", "i4")], align=True
)
_SPOT_M, _SAME_PIER_M, _MOST_STOPS = 100, 150, 4
_SHORTEST_MS, _LONGEST_MS = 30 * SECOND_MS, HOUR_MS


@part_of_kernel
def is_ferry(ship_type: int) -> bool:
    return 40 <= ship_type < 50 or 60 <= ship_type < 70


@part_of_kernel
def _may_be_ferry(ship_type: int) -> bool:
    """Tugs, barges and yachts also stop at the same spots again and again, but at locks and bridges."""
    return is_ferry(ship_type) or ship_type <= 0 or ship_type >= 90


@compiled
def find_stops(
    headers: np.ndarray, fixes: np.ndarray, bounds: np.ndarray, leave_m: float, tracks: np.ndarray, out: np.ndarray
) -> int:
    """Writes a `STAY` for each short stop, once the vessel is `leave_m` from it. There is at most one in two fixes."""
    count = 0
    for window in range(len(headers)):
        header = headers[window]
        track = tracks[header.slot]
        newest, longest = track.newest, track.longest
        if header.first:
            newest.start = longest.start = 0
        if not _may_be_ferry(header.ship_type):
            continue
        for fix in fixes[bounds[window] + 1 : bounds[window + 1]]:
            if longest.start and distance_m(longest.lat, longest.lon, fix.lat, fix.lon) > leave_m:
                if _SHORTEST_MS <= longest.end - longest.start < _LONGEST_MS:
                    _write(out[count], longest, window)
                    count += 1
                newest.start = longest.start = 0
            if fix.speed_kn < SAILING_KN and fix.role != FISHING:
                if not newest.start or distance_m(newest.lat, newest.lon, fix.lat, fix.lon) > _SPOT_M:
                    newest.start, newest.lat, newest.lon, newest.start_m = fix.t, fix.lat, fix.lon, fix.odometer_m
                newest.end, newest.end_m = fix.t, fix.odometer_m
                if not longest.start or newest.end - newest.start >= longest.end - longest.start:
                    track.longest = newest
    return count


@part_of_kernel
def _write(stay: np.record, stop: np.record, window: int) -> None:
    stay.start, stay.end, stay.lat, stay.lon = stop.start, stop.end, stop.lat, stop.lon
    stay.start_m, stay.end_m, stay.window = stop.start_m, stop.end_m, window
    stay.moored = stay.closed = stay.is_stop = True


@part_of_kernel
def is_at_pier(piers: np.record, stay: np.record, ship_type: int) -> bool:
    """From the second stop of a declared ferry on, and from the third of another vessel."""
    known = _pier_at(piers, stay)
    return known >= 0 and piers.stops[known] >= (1 if is_ferry(ship_type) else 2)


@part_of_kernel
def count_stop(piers: np.record, stop: np.record) -> None:
    """A new spot takes the room of one that has been little used of late."""
    known = _pier_at(piers, stop)
    if known >= 0:
        piers.stops[known] = min(piers.stops[known] + 1, _MOST_STOPS)
        return
    while piers.stops[piers.next] > 1:
        piers.stops[piers.next] -= 1
        piers.next = (piers.next + 1) % _MOST_PIERS
    piers.lat[piers.next], piers.lon[piers.next], piers.stops[piers.next] = stop.lat, stop.lon, 1
    piers.next = (piers.next + 1) % _MOST_PIERS


@part_of_kernel
def forget_piers(piers: np.record) -> None:
    piers.next = 0
    for pier in range(_MOST_PIERS):
        piers.stops[pier] = 0


@part_of_kernel
def _pier_at(piers: np.record, stay: np.record) -> int:
    for pier in range(_MOST_PIERS):
        if piers.stops[pier] and distance_m(piers.lat[pier], piers.lon[pier], stay.lat, stay.lon) < _SAME_PIER_M:
            return pier
    return -1
