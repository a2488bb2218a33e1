"""The second pass: derives speed, course and distance, and holds reports until no late one can come before them."""

import math

import numpy as np

from pipeline.geo import bearing_deg, distance_m
from pipeline.kernels import kernel, part_of_kernel
from pipeline.state.declared import Stateful, array, per_track
from pipeline.tracks.batches import COG_DERIVED, POINT, RUN, SOG_DERIVED, Settled
from pipeline.tracks.steps import (
    APPEND,
    END,
    FIX,
    INSERT,
    JUMP,
    LATE,
    NEVER,
    NONE,
    claim,
    clash,
    metres_between,
    reach_m,
    release,
    set_fix,
    with_free_rows,
)
from pipeline.units import KNOT_M_PER_S

# Over less time than this, GPS jitter would show as speed.
_BASELINE_MS = 30_000
# The odometer waits for a move this long, so that jitter at a berth adds up to nothing.
_ODOMETER_STEP_M = 50.0

_QUEUE = np.dtype(
    [
        ("base", FIX),  # speed and course are derived from here
        ("next_base", FIX),
        ("counted", FIX),  # the odometer has counted up to here
        ("odometer_m", "f8"),
        ("settled_t", "i8"),
        ("first", "i4"),  # of a linked list of nodes, in time order
        ("last", "i4"),
        ("length", "i8"),
    ]
)
_NODE = np.dtype([(name, POINT[name]) for name in POINT.fields or () if name != "odometer_m"] + [("next", "i4")])


class ReorderBuffer(Stateful):
    _queues = per_track(_QUEUE)
    _nodes = array(_NODE)
    _free = array(np.int32, shape=(1,))

    def __init__(self, lateness_ms: int, max_m_per_ms: float) -> None:
        self._limits = lateness_ms, max_m_per_ms

    def follow(self, steps: np.ndarray, slots: int) -> Settled:
        """Completes the steps' rows in place, and turns a late report that fits nowhere into a reject."""
        self.make_room(slots)
        self._nodes, self._free = with_free_rows(self._nodes, self._free, len(steps))
        runs, points = np.empty(len(steps), RUN), np.empty(_most_points(steps, self._queues), POINT)
        made = _settle(steps, self._queues, self._nodes, self._free, *self._limits, runs, points)
        return Settled(runs[: made[0]], points[: made[1]])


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
def _derive(row: np.void, t: int, lat: float, lon: float) -> None:
    """Fill in a missing speed or course from another fix, earlier or later."""
    if math.isnan(row["sog"]):
        row["flags"] |= SOG_DERIVED
        if t != NEVER:
            row["sog"] = distance_m(lat, lon, row["lat"], row["lon"]) * 1000.0 / abs(row["t"] - t) / KNOT_M_PER_S
    if math.isnan(row["cog"]):
        row["flags"] |= COG_DERIVED
        if t != NEVER:
            row["cog"] = (bearing_deg(lat, lon, row["lat"], row["lon"]) + (180.0 if t > row["t"] else 0.0)) % 360.0


@kernel
def _settle(
    steps: np.ndarray,
    queues: np.ndarray,
    nodes: np.ndarray,
    free: np.ndarray,
    lateness_ms: int,
    max_m_per_ms: float,
    runs: np.ndarray,
    points: np.ndarray,
) -> tuple[int, int]:
    run_count = point_count = 0
    for step in steps:
        if step["slot"] == NONE:
            continue
        queue, row, action = queues[step["slot"]], step["row"], step["action"]
        after, t = queue["last"], row["t"]
        if action == APPEND:
            if step["first"]:
                queue["odometer_m"], queue["settled_t"] = 0.0, NEVER
                set_fix(queue["counted"], row)
            if step["resumes"]:
                queue["first"] = after = NONE
            base = queue["base"]
            if step["resumes"] or step["sharpens"]:
                base["t"] = queue["next_base"]["t"] = NEVER
            if base["t"] == NEVER or t - queue["next_base"]["t"] >= _BASELINE_MS:
                set_fix(base, queue["next_base"])
                set_fix(queue["next_base"], row)
            _derive(row, base["t"], base["lat"], base["lon"])
            moved_m = metres_between(queue["counted"], row)
            if moved_m > _ODOMETER_STEP_M:
                queue["odometer_m"] += moved_m
                set_fix(queue["counted"], row)
            step["odometer_m"] = queue["odometer_m"]
        elif action == INSERT:
            # The track's newest report still waits unless the track has ended, so the walk finds a later one.
            fault, after, later = LATE if t // 1000 <= queue["settled_t"] // 1000 else NONE, NONE, queue["first"]
            while fault == NONE:
                other = nodes[later]
                fault = clash(other, row)
                if other["t"] > t:
                    if fault == NONE and metres_between(other, row) > reach_m(max_m_per_ms, other["t"] - t):
                        fault = JUMP
                    break
                after, later = later, other["next"]
            if fault != NONE:
                step["action"], step["slot"] = fault, NONE
                continue
            _derive(row, nodes[later]["t"], nodes[later]["lat"], nodes[later]["lon"])
            step["odometer_m"] = max(0.0, queue["odometer_m"] - metres_between(queue["counted"], row))
        elif action != END:
            continue

        if action != END:
            node = claim(free)
            _copy(nodes[node], row)
            if after == NONE:
                nodes[node]["next"], queue["first"] = queue["first"], node
            else:
                nodes[node]["next"], nodes[after]["next"] = nodes[after]["next"], node
            if action == APPEND:
                queue["last"] = node
            queue["length"] += 1

        start = point_count
        while queue["first"] != NONE and (action == END or nodes[queue["first"]]["t"] < t - lateness_ms):
            oldest = nodes[queue["first"]]
            _copy(points[point_count], oldest)
            points[point_count]["odometer_m"] = 0.0
            point_count += 1
            release(free, queue["first"])
            queue["settled_t"], queue["first"], queue["length"] = oldest["t"], oldest["next"], queue["length"] - 1
        if point_count > start:
            run = runs[max(0, run_count - 1)]
            if run_count == 0 or run["slot"] != step["slot"] or run["ends"]:
                run = runs[run_count]
                run_count += 1
                run["mmsi"], run["born"], run["ordinal"] = row["mmsi"], step["born"], step["ordinal"]
                run["slot"], run["start"] = step["slot"], start
            run["stop"], run["ends"] = point_count, action == END
    return run_count, point_count
