"""The third pass: holds reports until no late one can come before them, and completes each with `kinematics`.

Hours of every report would not fit in memory, so a track waits by what it lacks. Reports after a hole wait for
`max_late_ms`, and so do all those of a track that has had a late one. When memory is short, only the former do, and
then only on a sparse track. How long a report waits changes nothing for a feed that is in order.
"""

import numpy as np

from pipeline.event_time.times import NEVER
from pipeline.kernels import compiled, compiled_with, kernel, part_of_kernel
from pipeline.state import packed_lists as lists
from pipeline.state.arrays import Arrays
from pipeline.state.declared import Stateful, per_track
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
    clash,
    metres_between,
    reach_m,
    refuse,
    set_fix,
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
    ],
    align=True,
)
_WAITING = lists.packable(np.dtype([(name, POINT[name]) for name in POINT.fields or ()]))


class ReorderBuffer(Stateful):
    _queues = per_track(_QUEUE)
    _waiting = per_track(lists.list_of(_WAITING))  # in time order
    _pool = lists.pool()

    def __init__(self, limits: np.ndarray) -> None:
        self._limits, self._count = limits, 0

    def follow(self, steps: np.ndarray, slots: int) -> Settled:
        """Completes the steps' rows in place, and turns a late report that fits nowhere into a reject."""
        self.make_room(slots)
        runs, points = np.empty(len(steps), RUN), np.empty(_most_points(steps, self._waiting), POINT)
        unpacked, room = np.empty(len(points) + 1, _WAITING), SPARE_REPORTS + SPARSE_REPORTS * slots
        counts = np.array([0, 0, self._count])
        while True:
            memory = self._queues, self._waiting, self._pool, unpacked
            if not len(steps := steps[_settle(steps, *memory, self._limits, room, runs, points, counts) :]):
                break
            self._pool = lists.grown(self._pool)
        self._count = int(counts[2])
        return Settled(runs[: counts[0]], points[: counts[1]])

    def waiting(self, slots: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The points of these tracks that have yet to settle, track by track, and how many each has."""
        lengths = self._waiting["length"][slots]
        points, unpacked = np.empty(lengths.sum(), POINT), np.empty(lengths.max(initial=0), _WAITING)
        _unpack_all(self._waiting, self._pool, np.ascontiguousarray(slots), unpacked, points)
        return points, lengths

    def load(self, state: Arrays) -> None:
        super().load(state)
        self._count = int(self._waiting["length"].sum())


@compiled
def _most_points(steps: np.ndarray, all_waiting: np.ndarray) -> int:
    is_counted, count = np.zeros(len(all_waiting), np.bool_), len(steps)
    for step in steps:
        if step["slot"] != NONE and not is_counted[step["slot"]]:
            is_counted[step["slot"]], count = True, count + all_waiting[step["slot"]]["length"]
    return count


@compiled_with(_nrt=False, nogil=True)
def _unpack_all(
    all_waiting: np.ndarray, pool: np.ndarray, slots: np.ndarray, unpacked: np.ndarray, points: np.ndarray
) -> None:
    count = 0
    for slot in slots:
        for index in range(lists.unpack(pool, all_waiting[slot], unpacked)):
            _copy(points[count], unpacked[index])
            points[count]["odometer_m"] = 0.0
            count += 1


@part_of_kernel
def _copy(to: np.void, point: np.void) -> None:
    set_fix(to, point)
    to["sog"], to["cog"], to["heading"] = point["sog"], point["cog"], point["heading"]
    to["ship_type"], to["nav_status"], to["flags"] = point["ship_type"], point["nav_status"], point["flags"]


@part_of_kernel
def _insert(
    limits: np.void, queue: np.void, pool: np.ndarray, waiting: np.void, unpacked: np.ndarray, step: np.void
) -> None:
    """Completes the step of a late report and gives it its place, or refuses it."""
    row = step["row"]
    t, newest_t = row["t"], queue["next_base"]["t"]
    if newest_t - t > limits["lateness_ms"]:
        queue["late_t"] = newest_t
    if t // 1000 <= queue["settled_t"] // 1000:
        refuse(step, REDUNDANT if t >= queue["whole_from_t"] else LATE)
        return
    # The track's newest report still waits unless the track has ended, so the walk finds a later one.
    count, place = lists.unpack(pool, waiting, unpacked), 0
    while unpacked[place]["t"] <= t:
        place += 1
    for index in range(max(0, place - 1), place + 1):
        other = unpacked[index]
        fault = clash(other, row)
        if fault == NONE and metres_between(other, row) > reach_m(limits["max_m_per_ms"], other["t"] - t):
            fault = JUMP
        if fault != NONE:
            refuse(step, fault)
            return
    other = unpacked[place]
    drop_false_speed(queue, row)
    derive(row, other["t"], other["lat"], other["lon"])
    least_m = unpacked[place - 1]["odometer_m"] if place else queue["settled_m"]
    step["odometer_m"] = max(least_m, other["odometer_m"] - metres_between(other, row))
    lists.replace(pool, waiting, unpacked[:place])
    _push(pool, waiting, unpacked[count], step)
    lists.extend(pool, waiting, unpacked[place:count])


@part_of_kernel
def _push(pool: np.ndarray, waiting: np.void, spare: np.void, step: np.void) -> None:
    _copy(spare, step["row"])
    spare["odometer_m"] = step["odometer_m"]
    lists.push(pool, waiting, spare)


@part_of_kernel
def _waits(limits: np.void, queue: np.void, waiting: np.void, fullness: float) -> bool:
    oldest, now_t = waiting["oldest"], waiting["newest"]["t"]
    age_ms = now_t - oldest["t"]
    if age_ms <= limits["lateness_ms"] or age_ms > limits["max_late_ms"]:
        return age_ms <= limits["lateness_ms"]
    if oldest["t"] - queue["settled_t"] > HOLE_MS:
        # After a cold start every track has that hole, and the pool would stay as large as they all made it.
        return fullness < (0.5 if queue["settled_t"] == NEVER else 1.0) or waiting["length"] <= SPARSE_REPORTS
    return fullness < 0.5 and now_t - queue["late_t"] < DAY_MS


@kernel
def _settle(
    steps: np.ndarray,
    queues: np.ndarray,
    all_waiting: np.ndarray,
    pool: np.ndarray,
    unpacked: np.ndarray,
    all_limits: np.ndarray,
    room: int,
    runs: np.ndarray,
    points: np.ndarray,
    counts: np.ndarray,
) -> int:
    """Takes steps until `pool` runs short, and says how many. `counts` has the runs, the points, and all that wait."""
    limits, run_count, point_count, waiting_count = all_limits[0], counts[0], counts[1], counts[2]
    for number in range(len(steps)):
        step = steps[number]
        if step["slot"] == NONE:
            continue
        queue, waiting, row, action = queues[step["slot"]], all_waiting[step["slot"]], step["row"], step["action"]
        if not lists.has_room(pool, waiting, waiting["length"] + 1):
            return number
        if action == APPEND:
            if step["first"]:
                queue["settled_t"], queue["late_t"], queue["settled_m"] = NEVER, NEVER, 0.0
            advance(queue, step)
            _push(pool, waiting, unpacked[0], step)
        elif action == INSERT:
            _insert(limits, queue, pool, waiting, unpacked, step)
            if step["slot"] == NONE:
                continue
        elif action != END:
            continue

        waiting_count += action != END
        start, fullness = point_count, waiting_count / room
        while waiting["length"] and (action == END or not _waits(limits, queue, waiting, fullness)):
            oldest = waiting["oldest"]
            _copy(points[point_count], oldest)
            points[point_count]["odometer_m"] = 0.0
            point_count, waiting_count = point_count + 1, waiting_count - 1
            if oldest["t"] - queue["settled_t"] > HOLE_MS:
                queue["whole_from_t"] = oldest["t"]
            queue["settled_t"], queue["settled_m"] = oldest["t"], oldest["odometer_m"]
            lists.drop_oldest(pool, waiting)
        if point_count > start:
            run = runs[max(0, run_count - 1)]
            if run_count == 0 or run["slot"] != step["slot"] or run["ends"]:
                run = runs[run_count]
                run_count += 1
                run["mmsi"], run["track_start"], run["ordinal"] = row["mmsi"], step["track_start"], step["ordinal"]
                run["slot"], run["start"] = step["slot"], start
            run["stop"], run["ends"] = point_count, action == END
        counts[0], counts[1], counts[2] = run_count, point_count, waiting_count
    return len(steps)
