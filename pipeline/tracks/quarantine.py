"""The first pass: holds a vessel's messages from a suspect position on, until what follows shows if it was false.

It only delays and marks: each vessel's rows leave in the order in which they came.
"""

import numpy as np

from pipeline.kernels import kernel, part_of_kernel
from pipeline.rows import ROW, STATIC, TICK
from pipeline.tracks.steps import (
    FROZEN,
    LEAP,
    NONE,
    RING,
    SCATTER,
    WANDER,
    ZERO,
    claim,
    metres_between,
    release,
    set_fix,
)
from pipeline.tracks.suspicion import (
    AWAY,
    BACK,
    CLEARED,
    ENOUGH,
    EXPOSED,
    bearing_on,
    doubt_of,
    is_ring,
    lasted,
    leaps,
    lies,
    stands,
)
from pipeline.units import HOUR_MS, MINUTE_MS

HELD = np.dtype([("row", ROW), ("next", "i4"), ("doubted", "?")], align=True)
LONGEST_MS, MOST_HELD = 12 * HOUR_MS, 8192
"""After this a vessel is believed, wherever it is."""
BACK_MS = 10 * MINUTE_MS
"""How long a vessel must be back from a leap. A second ship with its MMSI would have been heard again by then."""
_UNDER_WAY_KN = 5.0


@part_of_kernel
def _note(claimed: np.void, row: np.void) -> None:
    set_fix(claimed, row)
    claimed["sog"] = row["sog"]


@part_of_kernel
def _pass(out: np.void, row: np.void, number: int) -> None:
    out["row"], out["vessel"], out["falsity"] = row, number, 0
    out["apart"] = out["opens"] = out["closes"] = False


@part_of_kernel
def _hold(watch: np.void, held: np.ndarray, free: np.ndarray, row: np.void, doubted: bool) -> None:
    node = claim(free)
    held[node]["row"], held[node]["next"], held[node]["doubted"] = row, NONE, doubted
    if watch["length"]:
        held[watch["last"]]["next"] = node
    else:
        watch["first"] = node
    watch["last"] = node
    watch["length"] += 1
    watch["reports"] += not row["flags"] & STATIC
    watch["doubted"] += doubted


@part_of_kernel
def _decide(
    watch: np.void, held: np.ndarray, free: np.ndarray, out: np.ndarray, count: int, number: int, exposed: bool
) -> int:
    """Hand on all that is held, with the verdict."""
    is_back, falsity = watch["back_t"] != 0, ZERO
    if watch["doubt"] != FROZEN and watch["turns"] < ENOUGH and is_ring(watch, held):
        falsity = RING
    elif exposed or (is_back and watch["doubt"] == LEAP and watch["turns"] < ENOUGH and lasted(watch)):
        falsity = SCATTER if watch["scattered"] else watch["doubt"]
    elif is_back and watch["doubt"] == WANDER:
        falsity = WANDER
    node, is_open = watch["first"], falsity == RING or (falsity != 0 and falsity != WANDER and lasted(watch))
    for index in range(watch["length"]):
        kept, sifted = held[node], out[count + index]
        _pass(sifted, kept["row"], number)
        if kept["doubted"]:
            sifted["falsity"], sifted["apart"], sifted["opens"] = falsity, is_back, index == 0
            if is_open and kept["row"]["t"] == watch["away"]["t"]:
                sifted["closes"], is_open = True, False
        release(free, node)
        node = kept["next"]
    if falsity:
        watch["turns"], watch["away"]["t"] = 0, 0
        if watch["lay"] and watch["true"]["sog"] < _UNDER_WAY_KN and falsity in (SCATTER, WANDER):
            watch["shaken_t"] = watch["seen_t"]
    elif not is_back:
        _note(watch["landing"], watch["true"])
        _note(watch["true"], watch["away"])
        _note(watch["away"], watch["landing"])
        watch["fixed_kn"] = 0.0
        if watch["doubt"] == LEAP:
            watch["steady"] = 0 if watch["scattered"] else min(watch["doubted"], ENOUGH)
    count += watch["length"]
    watch["doubt"] = watch["length"] = watch["reports"] = watch["doubted"] = watch["back_t"] = 0
    return count


@part_of_kernel
def _is_overdue(limits: np.void, watch: np.void, now_t: int, final_t: int) -> bool:
    if watch["length"] >= MOST_HELD or final_t - watch["doubted_t"] > LONGEST_MS:
        return True
    if final_t - watch["seen_t"] > limits["silence_ms"] or (watch["back_t"] and now_t - watch["back_t"] > BACK_MS):
        return True
    # Ordinary vessels raise the other doubts too, and their labels must not wait for long.
    return watch["doubt"] != FROZEN and watch["doubt"] != LEAP and now_t - watch["seen_t"] > limits["pause_ms"]


@part_of_kernel
def _count_turn(limits: np.void, watch: np.void, row: np.void) -> None:
    away = watch["away"]
    if row["t"] - away["t"] <= limits["silence_ms"] and not leaps(limits, away, row):
        watch["turns"], watch["turn_t"] = min(watch["turns"] + 1, ENOUGH), row["t"]


@part_of_kernel
def _believe(watch: np.void, row: np.void, has_moved: bool) -> None:
    if has_moved:
        watch["fixed_t"], watch["fixed_kn"] = row["t"], row["sog"]
    watch["interval_ms"], watch["steady"] = row["t"] - watch["seen_t"], min(watch["steady"] + 1, ENOUGH)
    _note(watch["true"], row)


@part_of_kernel
def _hear(limits: np.void, vessel: np.void, row: np.void, feed_t: np.ndarray, late_t: np.ndarray) -> None:
    """Note how late a position is, behind its vessel's newest or by more than its vessel's last one was.

    A static message says nothing of that: it may come at once, from another source than the positions. It is then dated
    back to their time, or it would show their vessel to have paused.
    """
    t, seen_t = row["t"], vessel["watch"]["seen_t"]
    late_ms, vessel["heard_t"] = seen_t - t, max(vessel["heard_t"], t)
    if row["flags"] & STATIC:
        vessel["source"] = vessel["source"] if seen_t else row["source"]
        if vessel["lag_ms"] > limits["lateness_ms"] and vessel["source"] < len(feed_t):
            row["t"] = min(t, feed_t[vessel["source"]] - vessel["lag_ms"])
        return
    if late_ms <= 0:
        lag_ms = max(0, feed_t[row["source"]] - t) if row["source"] < len(feed_t) else 0
        late_ms = lag_ms - vessel["lag_ms"]
        vessel["source"], vessel["lag_ms"] = row["source"], lag_ms
    if limits["lateness_ms"] < late_ms <= limits["max_late_ms"]:
        late_t[0] = max(late_t[0], t)


@kernel
def sift(
    vessels: np.ndarray,
    held: np.ndarray,
    free: np.ndarray,
    late_t: np.ndarray,
    all_limits: np.ndarray,
    rows: np.ndarray,
    vessel_of: np.ndarray,
    feed_t: np.ndarray,
    out: np.ndarray,
) -> tuple[int, int]:
    """Take rows until `free` runs short. Returns how many, and how many went to `out`, which has room for all."""
    limits, count = all_limits[0], ZERO
    for index in range(len(rows)):
        if free[0] == 0:
            return index, count
        row, number = rows[index], vessel_of[index]
        watch, t, is_tick = vessels[number]["watch"], row["t"], row["flags"] & TICK > 0
        if watch["doubt"] and _is_overdue(limits, watch, t, row["record_number"] if is_tick else t):
            count = _decide(watch, held, free, out, count, number, count < 0)
        if is_tick:
            _pass(out[count], row, number)
            if watch["doubt"]:  # for the later passes, the vessel's time stands still
                tick = out[count]["row"]
                tick["t"], tick["record_number"] = (
                    min(t, watch["doubted_t"]),
                    min(row["record_number"], watch["doubted_t"]),
                )
            count += 1
            continue

        _hear(limits, vessels[number], row, feed_t, late_t)
        t = row["t"]
        is_new, holds, doubted = t > watch["seen_t"] and not row["flags"] & STATIC, False, False
        if is_new and watch["doubt"]:
            bearing = bearing_on(limits, watch, row)
            holds, doubted = bearing in (AWAY, BACK), bearing == AWAY
            if doubted:
                if watch["back_t"]:
                    watch["back_t"] = 0
                    _count_turn(limits, watch, row)
                if watch["doubt"] in (LEAP, WANDER) and leaps(limits, watch["away"], row):
                    watch["doubt"], watch["scattered"] = LEAP, True
                    _note(watch["landing"], row)
                _note(watch["away"], row)
            elif bearing == BACK:
                watch["back_t"] = watch["back_t"] or t
                holds = watch["doubt"] == LEAP and watch["turns"] < ENOUGH and lasted(watch)
            if not holds:
                count = _decide(watch, held, free, out, count, number, bearing == EXPOSED)
            if bearing in (BACK, EXPOSED):
                interval_ms = watch["interval_ms"]
                _believe(watch, row, bearing != AWAY)
                watch["interval_ms"] = interval_ms
            is_new, watch["seen_t"] = bearing == CLEARED, watch["seen_t"] if bearing == CLEARED else t
        elif watch["doubt"] and t > watch["doubted_t"] - watch["interval_ms"]:
            holds = True
            if not row["flags"] & STATIC and watch["doubt"] == FROZEN:
                doubted = stands(watch["away"], row) and t > watch["true"]["t"]
            elif not row["flags"] & STATIC:
                doubted = metres_between(watch["away"], row) < metres_between(watch["true"], row)

        if is_new:
            if t - watch["turn_t"] > limits["silence_ms"]:
                watch["turns"] = 0
            if t - watch["seen_t"] > limits["silence_ms"]:
                watch["steady"], watch["away"]["t"] = 0, 0
            moved_m = metres_between(watch["true"], row) if watch["steady"] else np.inf
            doubt = doubt_of(limits, watch, row, moved_m) if watch["steady"] else 0
            if doubt == LEAP:
                _count_turn(limits, watch, row)
            if doubt and watch["steady"] == ENOUGH and watch["turns"] < ENOUGH:
                watch["doubt"], watch["doubted_t"], watch["scattered"], holds, doubted = doubt, t, False, True, True
                watch["lay"] = lies(watch, row)
                _note(watch["away"], row)
                _note(watch["landing"], row)
            else:
                if doubt == LEAP:
                    watch["steady"] = 0
                    _note(watch["away"], watch["true"])
                _believe(watch, row, moved_m >= 1.0)
            watch["seen_t"] = t
        if holds:
            _hold(watch, held, free, row, doubted)
        else:
            _pass(out[count], row, number)
            out[count]["apart"] = watch["turns"] == ENOUGH
            count += 1
    return len(rows), count
