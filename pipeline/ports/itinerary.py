"""Follows each track from stay to stay. A row is put out as a copy of the track's record."""

import numpy as np

from pipeline.activity.roles import ANCHORED, FISHING, MOORED
from pipeline.geo import distance_m
from pipeline.kernels import compiled, part_of_kernel
from pipeline.ports.piers import count_stop, forget_piers, is_at_pier
from pipeline.ports.records import CLOSED, OPENED, UNFINISHED_VOYAGE, VOYAGE
from pipeline.ports.rules import goes_on, has_lasted, has_left, is_berth, is_visit, may_sail_on, port_of
from pipeline.units import HOUR_MS

ROWS_PER_STEP = 8
"""At most, for a window or a stay."""
_HAULS_KNOWN_MS = 2 * HOUR_MS
"""A voyage is written this long after the arrival, when its last haul is surely known."""
_SAME_BERTH_M = 250


@compiled
def follow(
    headers: np.ndarray,
    fixes: np.ndarray,
    bounds: np.ndarray,
    roles: np.ndarray,
    stays: np.ndarray,
    hauls: np.ndarray,
    longest_silence_ms: int,
    blank: np.ndarray,
    tracks: np.ndarray,
    piers: np.ndarray,
    out: np.ndarray,
) -> int:
    """`stays` opened or closed, and `hauls` has rows of window, start and end. Both are in the order of the windows."""
    count, next_stay, next_haul = int(np.int64(0)), 0, 0  # for a literal 0, Numba would compile every part twice
    for window in range(len(headers)):
        header, new_fixes = headers[window], fixes[bounds[window] + 1 : bounds[window + 1]]
        track, now_t = tracks[header.slot], fixes[bounds[window + 1] - 1].t
        if header.first or (track.is_silent and len(new_fixes) and new_fixes[0].step_ms > longest_silence_ms):
            count = _lose(track, out, count)
        if header.first:
            tracks[header.slot] = blank[0]
            forget_piers(piers[header.slot])
        if track.is_silent and len(new_fixes):
            track.silent_ms += new_fixes[0].silent_ms
            track.silence_start, track.silence_end = new_fixes[0].t - new_fixes[0].silent_ms, new_fixes[0].t
        if track.is_lost and len(new_fixes):
            _mark(track.left, track, new_fixes[0].t, new_fixes[0].odometer_m)
            track.is_lost, track.left_from_sea = False, True
        _mark(track.heard, track, now_t, fixes[bounds[window + 1] - 1].odometer_m)
        track.mmsi, track.track_start, track.ordinal = header.mmsi, header.track_start, header.ordinal
        track.name, track.ship_type, track.is_silent = header.name, header.ship_type, header.ends
        track.fishes |= roles[window] == FISHING

        while next_haul < len(hauls) and hauls[next_haul, 0] == window:
            _add_haul(track, hauls[next_haul, 1], hauls[next_haul, 2])
            next_haul += 1
        while next_stay < len(stays) and stays[next_stay].window == window:
            _sail(track, new_fixes, stays[next_stay].start)
            count = _note(track, piers[header.slot], stays[next_stay], out, count)
            next_stay += 1

        call = track.call
        _sail(track, new_fixes, now_t)
        if track.staying:
            track.stay.end = now_t
            track.stay.moored = roles[window] == MOORED if roles[window] >= ANCHORED else track.stay.moored
            count = _stay_on(track, out, count)
        elif call.active and has_left(track, now_t, roles[window] == FISHING, header.ends):
            count = _close(track, out, count)
        if call.active and call.berths and (header.ends or now_t - call.arrival.t >= _HAULS_KNOWN_MS):
            count = _put_voyage(track, out, count)
    return count


@compiled
def close_all(slots: np.ndarray, tracks: np.ndarray, out: np.ndarray) -> int:
    count = int(np.int64(0))
    for slot in slots:
        count = _lose(tracks[slot], out, count)
    return count


@part_of_kernel
def _lose(track: np.record, out: np.ndarray, count: int) -> int:
    """The vessel will not be heard for long, if ever. A fishing trip ends where it was last heard."""
    count = _close(track, out, count)
    if track.fished_ms and track.heard.t:
        count = _put(track, UNFINISHED_VOYAGE, out, count)
        call = out[count - 1].call
        call.arrival, call.fished_ms = track.heard, track.fished_ms
        track.fished_ms, track.is_lost = 0, True
    return count


@part_of_kernel
def _add_haul(track: np.record, start: int, end: int) -> None:
    call = track.call
    if call.active and start < call.arrival.t:
        call.fished_ms += max(min(end, call.arrival.t) - max(start, track.left.t), 0)
    elif not track.in_call:
        track.fished_ms += max(end - max(start, call.departure.t if call.active else track.left.t), 0)


@part_of_kernel
def _sail(track: np.record, fixes: np.ndarray, until_t: int) -> None:
    call = track.call
    if call.active and not track.in_call:
        for fix in fixes:
            if call.departure.t < fix.t <= until_t:
                call.farthest_m = max(call.farthest_m, distance_m(call.newest.lat, call.newest.lon, fix.lat, fix.lon))


@part_of_kernel
def _note(track: np.record, piers: np.record, stay: np.record, out: np.ndarray, count: int) -> int:
    stay.at_pier = is_at_pier(piers, stay, track.ship_type)
    if stay.is_stop:
        count_stop(piers, stay)
        if not stay.at_pier or track.staying or stay.start <= track.stay.end:  # an activity event has it already
            return count
    elif track.call.at_pier and stay.start < track.call.departure.t:  # it was found later than a stop that it overlaps
        stay.start, stay.start_m = track.call.departure.t, track.call.departure.odometer_m
        stay.end = max(stay.end, stay.start)
    track.stay, track.staying = stay, not stay.closed
    if stay.closed:
        count = _stay_on(track, out, count)
        if track.in_call:
            _add_hours(track.call, stay)
            _mark(track.call.departure, track, stay.end, stay.end_m)
            track.call.cut_short, track.in_call = stay.cut_short, False
    return count


@part_of_kernel
def _stay_on(track: np.record, out: np.ndarray, count: int) -> int:
    """Take the stay into a call, once it is known to be part of one."""
    call, stay = track.call, track.stay
    if not track.in_call:
        lasted = has_lasted(track)
        if not goes_on(track, lasted):
            if not lasted:
                return count
            count = _close(track, out, count)
            if not is_visit(track):
                return count
            _begin(track)
        elif not lasted and not stay.closed:
            return count
        is_same_berth = distance_m(call.newest.lat, call.newest.lon, stay.lat, stay.lon) < _SAME_BERTH_M
        call.at_berth &= is_same_berth and is_berth(stay)
        track.in_call, track.fished_ms, call.farthest_m = True, 0, 0.0
        call.at_pier = stay.at_pier
        _place(call.newest, track)

    if not call.berths and port_of(track):
        _place(call.where, track)

    is_news = not call.version and call.where.port != 0
    if is_berth(stay) and not call.at_berth:
        if not call.berths:
            _place(call.where, track)
            call.berthed, call.waited_ms, is_news = stay.start, call.anchored_ms, True
        call.berths, call.at_berth = call.berths + 1, True
    if is_news:
        call.version += 1
        count = _put(track, OPENED, out, count)
        _add_hours(out[count - 1].call, stay)
    return count


@part_of_kernel
def _begin(track: np.record) -> None:
    call, stay = track.call, track.stay
    _mark(call.arrival, track, stay.start, stay.start_m)
    _place(call.first, track)
    _place(call.where, track)
    call.anchored_ms = call.moored_ms = call.berths = call.version = 0
    call.active, call.at_berth, call.began_before = True, False, stay.began_before
    call.may_sail_on, call.voyage_due, call.fished_ms = may_sail_on(track), True, track.fished_ms


@part_of_kernel
def _close(track: np.record, out: np.ndarray, count: int) -> int:
    call = track.call
    if call.active and call.version:
        count = _put_voyage(track, out, count)
        call.version += 1
        count = _put(track, CLOSED, out, count)
        track.origin, track.left, track.has_origin = call.where, call.departure, True
        track.left_from_sea = False
    elif call.active:  # a wait at sea that led to no port, so the voyage goes on
        track.fished_ms += call.fished_ms
    call.active = False
    return count


@part_of_kernel
def _put_voyage(track: np.record, out: np.ndarray, count: int) -> int:
    """One that began at no call is written only if it was a fishing trip."""
    call = track.call
    if not call.voyage_due or not (call.fished_ms or (track.has_origin and not track.left_from_sea)):
        return count
    call.voyage_due = False
    return _put(track, VOYAGE, out, count)


@part_of_kernel
def _put(track: np.record, row: int, out: np.ndarray, count: int) -> int:
    out[count] = track
    out[count].row = row
    return count + 1


@part_of_kernel
def _add_hours(call: np.record, stay: np.record) -> None:
    if call.at_berth:
        call.moored_ms += stay.end - stay.start
    else:
        call.anchored_ms += stay.end - stay.start


@part_of_kernel
def _mark(mark: np.record, track: np.record, t: int, odometer_m: float) -> None:
    """A stay can begin before the newest silence, though before no earlier one."""
    mark.t, mark.odometer_m = t, odometer_m
    mark.silent_ms = track.silent_ms - max(track.silence_end - max(t, track.silence_start), 0)


@part_of_kernel
def _place(spot: np.record, track: np.record) -> None:
    spot.port, spot.lat, spot.lon = port_of(track), track.stay.lat, track.stay.lon
