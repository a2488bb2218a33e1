"""The third pass: holds reports until no late one can come before them, and completes each with `kinematics`.

Hours of every report would not fit in memory, so a track waits by what it lacks. Reports after a hole wait for
`max_late_ms`, and so do all those of a track that has had a late one. When memory is short, only the former do, and
then only on a sparse track. How long a report waits changes nothing for a feed that is in order.
"""

import numpy as np

from pipeline.event_time.times import NEVER
from pipeline.kernels import kernel, part_of_kernel
from pipeline.state.arrays import chosen, conformed
from pipeline.state.declared import Stateful, array, per_track
from pipeline.tracks.batches import POINT, RUN, Settled
from pipeline.tracks.kinematics import MOTION_FIELDS, advance, derive, drop_false_speed
from pipeline.tracks.steps import (
    APPEND,
    END,
    INSERT,
    JUMP,
    LATE,
    NONE,
    REDUNDANT,
    claim,
    clash,
    metres_between,
    reach_m,
    refuse,
    release,
    set_fix,
    with_free_rows,
)
from pipeline.units import DAY_MS, MINUTE_MS

HOLE_MS = 10 * MINUTE_MS
SPARSE_REPORTS = 90
"""So many may always wait after a hole: three hours at one in two minutes."""
SPARE_REPORTS = 100_000
"""Room beyond `SPARSE_REPORTS` a track, so that a small feed is never short of memory."""

_QUEUE = np.dtype(
    [
        *MOTION_FIELDS,
        ("settled_t", "i8"),
        ("whole_from_t", "i8"),  # what has settled since then has no hole
        ("late_t", "i8"),  # when a report last came more than `lateness_ms` late
        ("settled_m", "f4"),  # the odometer
        ("first", "i4"),  # of a linked list of nodes, in time order
        ("last", "i4"),
        ("length", "i8"),
    ],
    align=True,
)
_NODE = np.dtype([(name, POINT[name]) for name in POINT.fields or ()] + [("next", "i4")])


class ReorderBuffer(Stateful):
    _queues = per_track(_QUEUE)
    _nodes = array(_NODE)
    _free = array(np.int32, shape=(1,))

    def __init__(self, limits: np.ndarray) -> None:
        self._limits = limits

    def follow(self, steps: np.ndarray, slots: int) -> Settled:
        """Completes the steps' rows in place, and turns a late report that fits nowhere into a reject."""
        self.make_room(slots)
        self._nodes, self._free = with_free_rows(self._nodes, self._free, len(steps))
        runs, points = np.empty(len(steps), RUN), np.empty(_most_points(steps, self._queues), POINT)
        room = SPARE_REPORTS + SPARSE_REPORTS * slots
        made = _settle(steps, self._queues, self._nodes, self._free, self._limits, room, runs, points)
        return Settled(runs[: made[0]], points[: made[1]])

    def waiting(self, slots: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The points of these tracks that have yet to settle, track by track, and how many each has."""
        lengths = self._queues["length"][slots]
        nodes, places = self._queues["first"][slots][lengths > 0], (lengths.cumsum() - lengths)[lengths > 0]
        in_order = np.empty(lengths.sum(), np.int64)
        while len(nodes):
            in_order[places], nodes = nodes, self._nodes["next"][nodes]
            nodes, places = nodes[nodes != NONE], places[nodes != NONE] + 1
        return conformed(chosen(self._nodes, in_order), POINT), lengths


def _most_points(steps: np.ndarray, queues: np.ndarray) -> int:
    touched = np.zeros(len(queues) + 1, bool)
    touched[steps["slot"]] = True  # rejects, with slot -1, mark the spare item
    return len(steps) + int(queues["length"][touched[:-1]].sum())


@part_of_kernel
def _copy(to: np.void, point: np.void) -> None:
    set_fix(to, point)
    to["sog"], to["cog"], to["heading"] = point["sog"], point["cog"], point["heading"]
    to["ship_type"], to["nav_status"], to["flags"] = point["ship_type"], point["nav_status"], point["flags"]


@part_of_kernel
def _find_place(limits: np.void, queue: np.void, nodes: np.ndarray, step: np.void) -> int:
    """The node that a late report follows, or `NONE` for the first place. Completes the step, or refuses it."""
    row, after, later = step["row"], NONE, queue["first"]
    t, newest_t = row["t"], queue["next_base"]["t"]
    if newest_t - t > limits["lateness_ms"]:
        queue["late_t"] = newest_t
    if t // 1000 <= queue["settled_t"] // 1000:
        refuse(step, REDUNDANT if t >= queue["whole_from_t"] else LATE)
        return NONE
    # The track's newest report still waits unless the track has ended, so the walk finds a later one.
    while nodes[later]["t"] <= t:
        after, later = later, nodes[later]["next"]
    for node in (np.int64(after), np.int64(later)):
        if node != NONE:
            other = nodes[node]
            fault = clash(other, row)
            if fault == NONE and metres_between(other, row) > reach_m(limits["max_m_per_ms"], other["t"] - t):
                fault = JUMP
            if fault != NONE:
                refuse(step, fault)
                return NONE
    other = nodes[later]
    drop_false_speed(queue, row)
    derive(row, other["t"], other["lat"], other["lon"])
    least_m = queue["settled_m"] if after == NONE else nodes[after]["odometer_m"]
    step["odometer_m"] = max(least_m, other["odometer_m"] - metres_between(other, row))
    return after


@part_of_kernel
def _waits(limits: np.void, queue: np.void, oldest: np.void, now_t: int, fullness: float) -> bool:
    age_ms = now_t - oldest["t"]
    if age_ms <= limits["lateness_ms"] or age_ms > limits["max_late_ms"]:
        return age_ms <= limits["lateness_ms"]
    if oldest["t"] - queue["settled_t"] > HOLE_MS:
        # After a cold start every track has that hole, and the pool would stay as large as they all made it.
        return fullness < (0.5 if queue["settled_t"] == NEVER else 1.0) or queue["length"] <= SPARSE_REPORTS
    return fullness < 0.5 and now_t - queue["late_t"] < DAY_MS


@kernel
def _settle(
    steps: np.ndarray,
    queues: np.ndarray,
    nodes: np.ndarray,
    free: np.ndarray,
    all_limits: np.ndarray,
    room: int,
    runs: np.ndarray,
    points: np.ndarray,
) -> tuple[int, int]:
    limits, run_count, point_count = all_limits[0], 0, 0
    for step in steps:
        if step["slot"] == NONE:
            continue
        queue, row, action = queues[step["slot"]], step["row"], step["action"]
        after = queue["last"]
        if action == APPEND:
            if step["first"]:
                queue["settled_t"], queue["late_t"], queue["settled_m"] = NEVER, NEVER, 0.0
            if step["resumes"]:
                queue["first"] = after = NONE
            advance(queue, step)
        elif action == INSERT:
            after = _find_place(limits, queue, nodes, step)
            if step["slot"] == NONE:
                continue
        elif action != END:
            continue

        if action != END:
            node = claim(free)
            _copy(nodes[node], row)
            nodes[node]["odometer_m"] = step["odometer_m"]
            if after == NONE:
                nodes[node]["next"], queue["first"] = queue["first"], node
            else:
                nodes[node]["next"], nodes[after]["next"] = nodes[after]["next"], node
            if action == APPEND:
                queue["last"] = node
            queue["length"] += 1

        start, now_t, fullness = point_count, nodes[queue["last"]]["t"], (len(nodes) - free[0]) / room
        while queue["first"] != NONE:
            oldest = nodes[queue["first"]]
            if action != END and _waits(limits, queue, oldest, now_t, fullness):
                break
            _copy(points[point_count], oldest)
            points[point_count]["odometer_m"] = 0.0
            point_count += 1
            release(free, queue["first"])
            if oldest["t"] - queue["settled_t"] > HOLE_MS:
                queue["whole_from_t"] = oldest["t"]
            queue["settled_t"], queue["settled_m"] = oldest["t"], oldest["odometer_m"]
            queue["first"], queue["length"] = oldest["next"], queue["length"] - 1
        if point_count > start:
            run = runs[max(0, run_count - 1)]
            if run_count == 0 or run["slot"] != step["slot"] or run["ends"]:
                run = runs[run_count]
                run_count += 1
                run["mmsi"], run["track_start"], run["ordinal"] = row["mmsi"], step["track_start"], step["ordinal"]
                run["slot"], run["start"] = step["slot"], start
            run["stop"], run["ends"] = point_count, action == END
    return run_count, point_count
