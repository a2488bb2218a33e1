"""Merges each track's labels into activity events.

How an event begins and ends:
- A stay (anchored or moored) ends when the vessel sails or drifts away. Labels alone never end it.
- `underway` ends when the vessel has lain still for `stop_min`, unless the labels say that it fishes.
- `fishing` begins no later than a haul, and lasts at least as long.
- Anything else ends when another class has outweighed it for `hold_min`: a cumulative sum test.
"""

import numpy as np

from pipeline.activity.open_event import ACTIVITY, end_at, switch, write
from pipeline.activity.roles import ANCHORED, FISHING, NO_ROLE, OTHER, UNDERWAY
from pipeline.activity.silences import bridge, fall_silent
from pipeline.activity.stays import berthing, gone_at, stay_end, stay_start
from pipeline.activity.transitions import arrival, change, departure, index_at, slowed, steams, still_since
from pipeline.activity.votes import forget, vote
from pipeline.geo import distance_m
from pipeline.kernels import compiled, part_of_kernel
from pipeline.tracks.batches import AFTER_FALSE, FILLED_IN
from pipeline.tracks.steps import ZERO
from pipeline.tracks.stopped import SAILING_KN
from pipeline.units import HOUR_MS, MINUTE_MS, SECOND_MS

# For each window: the track's event after it, and its newest label.
CURRENT = np.dtype(
    [("since", "i8")]
    + [(name, ACTIVITY[name]) for name in ("kind", "label", "lat", "lon", "confidence", "staying")]
    + [(name, ACTIVITY[name]) for name in ("nav_status", "has_moved")],
    align=True,
)
# The classes are indices, or -1 if the model has no such class. Either kind of stay stands in for the other.
RULES = np.dtype(
    [(name, "i8") for name in ("hold_ms", "stop_ms", "underway", "fishing", "anchored", "moored")] + [("leave_m", "f8")]
)

_LONGEST_VOTE_MS = 30 * MINUTE_MS
_LONGEST_UNKNOWN_MS = 3 * HOUR_MS
_SHORTEST_MS = 5 * MINUTE_MS
_MOTIONLESS_M, _STOPS_TO_FISH = 100.0, 6
"""A boat that keeps to one spot for so many times `stop_min` works no gear."""


@part_of_kernel
def most_rows(points: int) -> int:
    """That a window can write: an event may begin at each point and twice more, and two rows may end it.

    `_begin` makes up to three switches, and each switch writes up to two rows.
    """
    return 6 * (points + 2) + 2


@compiled
def merge(
    done: int,
    headers: np.ndarray,
    all_points: np.ndarray,
    probabilities: np.ndarray,
    labels: np.ndarray,
    sheltered: np.ndarray,
    hauled: np.ndarray,
    roles: np.ndarray,
    all_rules: np.ndarray,
    events: np.ndarray,
    tallies: np.ndarray,
    out: np.ndarray,
    current: np.ndarray,
) -> tuple[int, int]:
    """Takes the windows from `done` on while `out` has room for one more. Gives the next, and the rows written."""
    rules, count = all_rules[0], ZERO
    for window in range(done, len(headers)):
        header, first_row = headers[window], count
        if count + most_rows(header.stop - header.start) > len(out):
            return window, count
        event, tally, points = events[header.slot], tallies[header.slot], all_points[header.start : header.stop]
        first_new, last = header.first_new - header.start, points[len(points) - 1]
        if header.first:
            event.kind, event.label, event.free_from, event.start, event.first_t = -1, -1, 0, 0, points[0].t
            event.silent_role = NO_ROLE
            forget(tally, roles, event.kind)
        if event.silent_role and first_new < len(points):
            bridge(event, points[first_new], rules)
        if first_new < len(points):
            event.label = labels[window]
        haul = hauled[window]
        has_haul = haul.since.t > 0 and rules.fishing >= 0
        waits = haul.may_be_hauling and rules.fishing >= 0 and event.kind < 0 and not header.ends
        if roles[event.kind] >= ANCHORED or not has_haul:
            count = _follow_stays(event, tally, roles, rules, points, first_new, out, count)
        if has_haul and roles[event.kind] != FISHING:
            count = _begin_fishing(event, tally, roles, rules, haul, points, out, count)
        is_hauling = roles[event.kind] == FISHING and (haul.is_hauling or haul.until_t >= last.t)
        if roles[event.kind] == FISHING:
            event.free_from = max(event.free_from, haul.until_t)

        if event.label >= 0:
            if first_new < len(points):
                step_ms = min(max(last.t - points[max(first_new - 1, 0)].t, SECOND_MS), _LONGEST_VOTE_MS)
                vote(tally, roles, probabilities[window], event.label, event.kind, last.t, step_ms)
            own = points[_own_from(event, roles, rules, points) :]
            # No more labels will come after a track's end, so less evidence has to do.
            held = tally[event.label].lead_ms >= max(rules.hold_ms / 2 if header.ends else rules.hold_ms, 1.0)
            if header.ends and roles[event.kind] == FISHING and roles[event.label] == UNDERWAY:
                held |= steams(own, index_at(own, last.t - _SHORTEST_MS * 3))
            kind, index = _successor(event, tally, roles, rules, own, held)
            if header.ends and index == len(own) - 1 and roles[kind] < ANCHORED:
                kind = -1
            # A boat that switches off at its berth gives no 20 minutes of lying still.
            if kind < 0 and sheltered[window] and last.sog < SAILING_KN and roles[event.kind] < ANCHORED:
                kind, index = rules.moored, arrival(own, rules.leave_m)
            if kind >= 0 and not is_hauling and not (waits and roles[kind] < ANCHORED):
                count = _begin(event, tally, roles, rules, kind, own, index, out, count)

        # Labels need some minutes after false reports, and those were no time without labels.
        after_false = first_new < len(points) and points[first_new].flags & AFTER_FALSE > 0
        goes_on = event.label >= 0 or after_false or (roles[event.kind] == FISHING and haul.until_t > event.end)
        lapsed = not goes_on and last.t - event.end > _LONGEST_UNKNOWN_MS
        if goes_on or (header.ends and (event.kind < 0 or not lapsed)):
            # One far fix is a departure or a fault, and in neither case part of the stay.
            end_at(event, points[max(len(points) - 1 - (event.away if roles[event.kind] >= ANCHORED else 0), 0)])
        event.closed = event.cut_short = header.ends or (lapsed and event.kind >= 0)
        if event.kind >= 0:
            count = write(event, tally, roles, out, count)
        _note(current[window], event, -1 if lapsed else event.kind)
        if header.ends:
            event.in_harbour = sheltered[window]
            fall_silent(event, roles[event.kind], last, rules.leave_m)
        if event.cut_short:
            event.kind, event.cut_short, event.free_from = -1, False, event.end + 1
            forget(tally, roles, event.kind)
        for row in range(first_row, count):
            out[row].window = window
    return len(headers), count


@part_of_kernel
def _note(current: np.record, event: np.record, kind: int) -> None:
    current.kind, current.since, current.label = kind, event.start, event.label
    current.lat, current.lon, current.has_moved = event.lat, event.lon, event.has_moved
    current.confidence, current.staying, current.nav_status = event.confidence, event.staying, event.nav_status


@part_of_kernel
def _own_from(event: np.record, roles: np.ndarray, rules: np.record, points: np.ndarray) -> int:
    """The first point at which the next event could begin."""
    return index_at(points, _earliest_t(event, roles, rules))


@part_of_kernel
def _earliest_t(event: np.record, roles: np.ndarray, rules: np.record) -> int:
    shortest_ms = rules.stop_ms if roles[event.kind] >= ANCHORED else _SHORTEST_MS
    return max(event.start + shortest_ms, event.free_from) if event.kind >= 0 else event.free_from


@part_of_kernel
def _begin_fishing(
    event: np.record,
    tally: np.ndarray,
    roles: np.ndarray,
    rules: np.record,
    haul: np.record,
    points: np.ndarray,
    out: np.ndarray,
    count: int,
) -> int:
    """At the start of the haul, which may lie before the window, or as soon after it as the open event allows."""
    kind = event.label if roles[event.label] == FISHING else rules.fishing
    earliest_t, at = _earliest_t(event, roles, rules), points[_own_from(event, roles, rules, points)]
    if haul.since.t >= earliest_t:
        count = switch(event, tally, roles, kind, haul.since, out, count)
    elif earliest_t <= at.t < haul.until_t:
        count = switch(event, tally, roles, kind, at, out, count)
    else:
        return count
    forget(tally, roles, kind)
    return count


@part_of_kernel
def _follow_stays(
    event: np.record,
    tally: np.ndarray,
    roles: np.ndarray,
    rules: np.record,
    points: np.ndarray,
    first_new: int,
    out: np.ndarray,
    count: int,
) -> int:
    """The departures and berthings that the new and the late points show, whenever the labels happened to fall."""
    unseen = first_new
    for index in range(first_new):
        if points[index].flags & FILLED_IN:
            unseen = min(max(index, index_at(points, event.start + 1)), first_new)
            break
    while unseen < len(points):
        was, now = roles[event.kind], roles[event.label]
        if was >= ANCHORED:
            gone = gone_at(event, points, unseen, max(first_new, unseen), rules.leave_m)
            if gone < 0:
                break
            own = points[min(_own_from(event, roles, rules, points), gone) : gone + 1]
            kind = rules.underway if rules.underway >= 0 or now >= ANCHORED else event.label
            count = switch(
                event, tally, roles, kind, own[stay_end(event, own, departure(own), rules.leave_m)], out, count
            )
            forget(tally, roles, kind)
            unseen = gone + 2
        elif was in (NO_ROLE, UNDERWAY) and now not in (FISHING, OTHER) and max(was, now) > 0 and rules.moored >= 0:
            first = _own_from(event, roles, rules, points)
            stopped, shown = berthing(points[first:], max(unseen - first, 0), rules.stop_ms, rules.leave_m)
            if stopped < 0:
                break
            kind = event.label if now >= ANCHORED else rules.moored
            count = _begin(event, tally, roles, rules, kind, points[first:], stopped, out, count)
            first_new = unseen = first + shown + 1
        else:
            break
    return count


@part_of_kernel
def _successor(
    event: np.record, tally: np.ndarray, roles: np.ndarray, rules: np.record, points: np.ndarray, held: bool
) -> tuple[int, int]:
    """The class of the event that the newest label begins, or -1, and the point at which it began."""
    was, now, first, last = roles[event.kind], roles[event.label], points[0], points[len(points) - 1]
    moved_m, may_stay = last.odometer_m - first.odometer_m, was < ANCHORED and rules.moored >= 0
    if may_stay and now >= ANCHORED and (held or was in (NO_ROLE, UNDERWAY)):
        index = stay_start(points, rules.stop_ms, rules.leave_m, was == UNDERWAY)
        if index >= 0:
            return event.label, index
    elif may_stay and now in (UNDERWAY, FISHING):
        # Whatever its speeds make the labels say, a vessel that gets nowhere is neither under way nor fishing.
        is_fishing = now == FISHING or was == FISHING
        still_t = still_since(points, _MOTIONLESS_M if is_fishing else rules.leave_m / 2)
        if last.t - still_t >= (_STOPS_TO_FISH if is_fishing else 3) * rules.stop_ms:
            return rules.moored, index_at(points, still_t)
    if event.label == event.kind or min(was, now) >= ANCHORED:
        event.rest_m = last.odometer_m
    elif now >= ANCHORED:
        if was == NO_ROLE and distance_m(first.lat, first.lon, last.lat, last.lon) > 2 * rules.leave_m:
            return rules.underway, 0
    elif was == NO_ROLE:
        if moved_m > rules.leave_m if now == UNDERWAY else held and (now != FISHING or moved_m > _MOTIONLESS_M):
            return event.label, 0
    elif held and (was < ANCHORED or last.odometer_m - event.rest_m > rules.leave_m):
        return event.label, change(points, tally[event.label].since)
    return -1, 0


@part_of_kernel
def _begin(
    event: np.record,
    tally: np.ndarray,
    roles: np.ndarray,
    rules: np.record,
    kind: int,
    points: np.ndarray,
    index: int,
    out: np.ndarray,
    count: int,
) -> int:
    """Begin an event at about that point, if it can. A passage too short for the labels may lead up to a stay."""
    if roles[kind] == FISHING:
        index = slowed(points, index)
    if index < 0 or points[index].t < event.free_from:
        return count
    if roles[event.kind] >= ANCHORED:
        end = stay_end(event, points, index, rules.leave_m)
        if rules.underway >= 0 and kind != rules.underway and end < index and steams(points, end):
            count = switch(event, tally, roles, rules.underway, points[end], out, count)
        else:
            index = end
    first, at, underway = points[0], points[index], rules.underway
    if roles[kind] >= ANCHORED and event.kind < 0:
        apart_m = distance_m(first.lat, first.lon, at.lat, at.lon)
        if apart_m > rules.leave_m and underway >= 0:
            count = switch(event, tally, roles, underway, first, out, count)
        elif apart_m < _MOTIONLESS_M and at.odometer_m - first.odometer_m < rules.leave_m:
            at = first
    elif roles[kind] >= ANCHORED and underway >= 0 and tally[underway].lead_ms > _SHORTEST_MS:
        sailed = points[change(points[: index + 1], tally[underway].since)]  # the run home from the fishing grounds
        if at.t - sailed.t >= _SHORTEST_MS and at.odometer_m - sailed.odometer_m > _MOTIONLESS_M:
            count = switch(event, tally, roles, underway, sailed, out, count)
    count = switch(event, tally, roles, kind, at, out, count)
    forget(tally, roles, kind)
    return count
