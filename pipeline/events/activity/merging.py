"""Merges each track's labels into activity events.

An event ends in one of three ways:
- A stay (anchored or moored) ends when the vessel sails away. Labels alone never end it.
- `underway` ends when a label says anchored or moored and the vessel has lain still for `stop_min`.
- Anything else ends when another class has outweighed it for `hold_min`: a cumulative sum test.
"""

import numpy as np

from pipeline.events.activity.roles import ANCHORED, NO_ROLE, UNDERWAY
from pipeline.events.activity.settings import EventSettings
from pipeline.events.activity.transitions import arrival, change, departure, index_at, still_since
from pipeline.events.spans import SPAN_FIELDS
from pipeline.geo import distance_m
from pipeline.kernels import compiled, part_of_kernel
from pipeline.state.declared import Stateful, per_track
from pipeline.tracks.batches import Windows
from pipeline.tracks.labels import Labels
from pipeline.units import HOUR_MS, KNOT_M_PER_S, MINUTE_MS, SECOND_MS

ACTIVITY = np.dtype(
    [
        *SPAN_FIELDS,  # the end is the newest labelled point
        ("kind", "i8"),  # index of the class; -1 between events
        ("label", "i8"),  # of the newest window with fresh points
        ("free_from", "i8"),  # the next event starts no earlier
        ("rest_lat", "f8"),  # where a staying vessel last lay still
        ("rest_lon", "f8"),
        ("rest_m", "f8"),  # the odometer when a label last agreed with the stay
        ("away", "i8"),  # points in a row that were far from there
    ],
    align=True,
)
# For each track and class: its lead over the open event, when that began, and the sums behind its confidence.
TALLY = np.dtype([("lead_ms", "f8"), ("since", "i8"), ("belief_ms", "f8"), ("labelled_ms", "f8")])
# For each window: the track's event after it, and its newest label.
CURRENT = np.dtype([("kind", "i8"), ("since", "i8"), ("label", "i8")])

_LONGEST_VOTE_MS = 30 * MINUTE_MS
_LONGEST_UNKNOWN_MS = 3 * HOUR_MS
_SHORTEST_MS = 5 * MINUTE_MS
_SAILING_KN = 1.0
_ROWS_PER_WINDOW = 7  # three changes, each a close and an open, and the close at the track's end


class Merger(Stateful):
    _events = per_track(ACTIVITY)
    _tallies = per_track(TALLY)

    def __init__(self, roles: np.ndarray, settings: EventSettings) -> None:
        self._roles = roles
        self._underway = next(iter(np.flatnonzero(roles == UNDERWAY).tolist()), -1)
        self._limits = (
            settings.hold_min * float(MINUTE_MS),
            settings.stop_min * float(MINUTE_MS),
            settings.leave_m + 0.0,
        )
        self._tallies = np.zeros((0, len(roles) - 1), TALLY)

    def feed(self, windows: Windows, labels: Labels, slots: int) -> tuple[np.ndarray, np.ndarray]:
        """The `ACTIVITY` spans that opened or closed, and `CURRENT` for each window."""
        self.make_room(slots)
        out, current = np.empty(_ROWS_PER_WINDOW * len(windows), ACTIVITY), np.empty(len(windows), CURRENT)
        probabilities = np.ascontiguousarray(labels.probabilities, np.float32)
        count = _merge(
            windows.heads, windows.points, probabilities, labels.index, self._roles, self._underway, *self._limits,
            self._events, self._tallies, out, current,
        )  # fmt: skip
        return out[:count], current


@compiled
def _merge(
    heads: np.ndarray,
    all_points: np.ndarray,
    probabilities: np.ndarray,
    labels: np.ndarray,
    roles: np.ndarray,
    underway: int,
    hold_ms: float,
    stop_ms: float,
    leave_m: float,
    events: np.ndarray,
    tallies: np.ndarray,
    out: np.ndarray,
    current: np.ndarray,
) -> int:
    count = 0
    for window in range(len(heads)):
        head, first_row = heads[window], count
        event, tally, points = events[head.slot], tallies[head.slot], all_points[head.start : head.stop]
        fresh, last = head.fresh - head.start, points[len(points) - 1]
        if head.first:
            event.kind, event.label, event.free_from = -1, -1, 0
            _forget(tally, roles, -1)
        if fresh < len(points):
            event.label = labels[window]

        gone = _gone_at(event, points, fresh, leave_m) if roles[event.kind] >= ANCHORED else -1
        if gone >= 0:
            # Later points may show it at rest again, somewhere else.
            own = points[min(index_at(points, event.start + int(stop_ms)), gone) : gone + 1]
            kind = underway if underway >= 0 or roles[event.label] >= ANCHORED else event.label
            count = _switch(event, tally, roles, kind, own[departure(own)], out, count)
            _forget(tally, roles, kind)

        if event.label >= 0:
            if fresh < len(points):
                step_ms = min(max(last.t - points[max(fresh - 1, 0)].t, SECOND_MS), _LONGEST_VOTE_MS)
                _vote(tally, roles, probabilities[window], event.label, event.kind, last.t, step_ms)
            shortest_ms = int(stop_ms) if roles[event.kind] >= ANCHORED else _SHORTEST_MS
            own = points[index_at(points, event.start + shortest_ms if event.kind >= 0 else event.free_from) :]
            # No more labels will come after a track's end, so less evidence has to do.
            held = tally[event.label].lead_ms >= max(hold_ms / 2 if head.ends else hold_ms, 1.0)
            kind, index = _successor(event, tally, roles, underway, own, held, stop_ms, leave_m)
            if kind >= 0 and own[index].t >= event.free_from:
                # The run home from the fishing grounds can be too short to have ended the fishing.
                if (
                    roles[kind] >= ANCHORED
                    and min(event.kind, underway) >= 0
                    and tally[underway].lead_ms > _SHORTEST_MS
                ):
                    sailed = own[change(own[: index + 1], tally[underway].since)]
                    if own[index].t - sailed.t >= _SHORTEST_MS:
                        count = _switch(event, tally, roles, underway, sailed, out, count)
                count = _switch(event, tally, roles, kind, own[index], out, count)
                _forget(tally, roles, kind)

        lapsed = event.label < 0 and last.t - event.end > _LONGEST_UNKNOWN_MS
        if event.label >= 0 or (head.ends and not lapsed):
            # One far fix is a departure or a fault, and in neither case part of the stay.
            at = points[max(len(points) - 1 - (event.away if roles[event.kind] >= ANCHORED else 0), 0)]
            event.end, event.end_lat, event.end_lon, event.end_m = at.t, at.lat, at.lon, at.odometer_m
        event.closed = event.cut_short = head.ends or (lapsed and event.kind >= 0)
        if event.kind >= 0:
            count = _write(event, tally, roles, out, count)
        current[window].kind, current[window].since = -1 if lapsed else event.kind, event.start
        current[window].label = event.label
        if event.cut_short:
            event.kind, event.cut_short, event.free_from = -1, False, (last.t if head.ends else event.end) + 1
            _forget(tally, roles, -1)
        for row in range(first_row, count):
            out[row].window = window
    return count


@part_of_kernel
def _successor(
    event: np.record,
    tally: np.ndarray,
    roles: np.ndarray,
    underway: int,
    points: np.ndarray,
    held: bool,
    stop_ms: float,
    leave_m: float,
) -> tuple[int, int]:
    """The class of the event that the newest label begins, or -1, and the point at which it began."""
    was, now, first, last = roles[event.kind], roles[event.label], points[0], points[len(points) - 1]
    if event.label == event.kind or min(was, now) >= ANCHORED:
        event.rest_m = last.odometer_m
    elif now >= ANCHORED:
        if held or was in (NO_ROLE, UNDERWAY):
            still, stopped = still_since(points, leave_m / 2), arrival(points, leave_m)
            if last.t - max(still, points[stopped].t) >= stop_ms:
                return event.label, stopped
            if last.t - still >= 3 * stop_ms:  # speeds that are noise: the positions must do
                return event.label, index_at(points, still)
        if was == NO_ROLE and distance_m(first.lat, first.lon, last.lat, last.lon) > 3 * leave_m:
            return underway, 0
    elif was == NO_ROLE:
        if held or (now == UNDERWAY and last.odometer_m - first.odometer_m > leave_m):
            return event.label, 0
    elif held and (was < ANCHORED or last.odometer_m - event.rest_m > leave_m):
        return event.label, change(points, tally[event.label].since)
    return -1, 0


@part_of_kernel
def _gone_at(event: np.record, points: np.ndarray, fresh: int, leave_m: float) -> int:
    """The first of two points in a row far from where the vessel last lay still, or -1. A swing is too slow for it."""
    for index in range(fresh, len(points)):
        point, before = points[index], points[max(index - 1, 0)]
        step_m = point.odometer_m - before.odometer_m
        slow = not point.sog >= _SAILING_KN and step_m * SECOND_MS <= _SAILING_KN * KNOT_M_PER_S * (point.t - before.t)
        if event.away or not slow:
            far = distance_m(point.lat, point.lon, event.rest_lat, event.rest_lon) > leave_m
            event.away = event.away + 1 if far else 0
            if event.away == 2:
                return max(index - 1, 0)
        if slow:
            event.rest_lat, event.rest_lon = point.lat, point.lon
    return -1


@part_of_kernel
def _vote(
    tally: np.ndarray, roles: np.ndarray, probabilities: np.ndarray, label: int, kind: int, t: int, step_ms: int
) -> None:
    """Add one label. Anchored and moored count as one class here: which of them a stay is, is settled at its end."""
    staying = 0.0
    for other in range(len(tally)):
        staying += probabilities[other] if roles[other] >= ANCHORED else 0.0
    own = 0.0 if kind < 0 else staying if roles[kind] >= ANCHORED else probabilities[kind]
    for other in range(len(tally)):
        row, stay = tally[other], roles[other] >= ANCHORED
        if other == label or (stay and roles[label] >= ANCHORED):
            row.belief_ms += step_ms * probabilities[other]
            row.labelled_ms += step_ms
        if other == kind or (stay and roles[kind] >= ANCHORED):
            continue
        # A lead of 0.5 is a full vote. The first counts half, because the change fell somewhere within its step.
        gain_ms = step_ms * max(-1.0, min(1.0, 2 * ((staying if stay else probabilities[other]) - own)))
        if row.lead_ms < MINUTE_MS:
            row.since, gain_ms = t - step_ms // 2, gain_ms / 2
        row.lead_ms = min(max(row.lead_ms + gain_ms, 0.0), 3.0 * HOUR_MS)
        if row.lead_ms == 0:
            row.belief_ms, row.labelled_ms = 0.0, 0.0


@part_of_kernel
def _forget(tally: np.ndarray, roles: np.ndarray, kind: int) -> None:
    """Drop all evidence but the labels that led to the event of this `kind`."""
    for other in range(len(tally)):
        tally[other].lead_ms = 0.0
        if other != kind and min(roles[other], roles[kind]) < ANCHORED:
            tally[other].belief_ms, tally[other].labelled_ms = 0.0, 0.0


@part_of_kernel
def _switch(
    event: np.record, tally: np.ndarray, roles: np.ndarray, kind: int, at: np.record, out: np.ndarray, count: int
) -> int:
    event.end, event.end_lat, event.end_lon, event.end_m = at.t, at.lat, at.lon, at.odometer_m
    if event.kind >= 0:
        event.closed = True
        count = _write(event, tally, roles, out, count)
    event.start, event.lat, event.lon, event.start_m = at.t, at.lat, at.lon, at.odometer_m
    event.rest_lat, event.rest_lon, event.rest_m, event.away = at.lat, at.lon, at.odometer_m, 0
    event.kind, event.announced, event.free_from = kind, False, at.t + (kind >= 0)
    return count


@part_of_kernel
def _write(event: np.record, tally: np.ndarray, roles: np.ndarray, out: np.ndarray, count: int) -> int:
    """Write the open version if that is still due, and the closed one if it has closed."""
    if roles[event.kind] >= ANCHORED:
        for other in range(len(tally)):
            if roles[other] >= ANCHORED and tally[other].belief_ms > tally[event.kind].belief_ms:
                event.kind = other
    row = tally[event.kind]
    event.confidence = row.belief_ms / row.labelled_ms if row.labelled_ms else np.nan
    for version in range(int(event.announced), 1 + int(event.closed)):
        out[count] = event
        out[count].closed = version == 1
        count += 1
    event.announced = True
    return count
