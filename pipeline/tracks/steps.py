"""What the tracker's passes hand on: association decides a step for each report, and the later ones follow it."""

import math
from typing import Any

import numpy as np

from pipeline.geo import distance_m
from pipeline.kernels import part_of_kernel
from pipeline.rows import ROW
from pipeline.state.arrays import with_room
from pipeline.units import KNOT_M_PER_S, MINUTE_MS

NONE = -1
ZERO: Any = np.int64(0)
"""Pass this in place of a literal 0, for which Numba would compile a second copy of the function."""
COARSE_ERROR_M = 250.0
"""A long-range position is cut to a tenth of a minute, 185 m, each way."""
# Receivers stamp one message up to a few seconds apart.
_ECHO_MS = 3_000
# Errors in time and position, which can make two true reports look further apart than they are.
_STAMP_ERROR_MS, _FIX_ERROR_M = 10_000, 300.0

_LEAP_M, _BRISK_MS = 1_000.0, 20 * MINUTE_MS

REASONS = (
    *("duplicate", "late", "same_second", "jump", "coarse_position", "too_many_tracks", "future_time"),
    *("redundant", "false_position", "wrong_time"),
)
DUPLICATE, LATE, SAME_SECOND, JUMP, COARSE_POSITION, TOO_MANY_TRACKS, FUTURE_TIME, REDUNDANT, FALSE_POSITION = range(9)
WRONG_TIME = 9
REFUSE, APPEND, INSERT, PAUSE, END, EXPOSE = range(6, 12)
"""A step's action. `EXPOSE` has no report, and only closes a run of false ones. Stored state holds these numbers."""
FROZEN, LEAP, RING, SPIKE, WANDER, SCATTER, ASHORE = range(1, 8)
"""What is wrong with positions. A `SPIKE` is a step that is too long for the speeds at its ends, but that a vessel
could have made unheard. A `SCATTER` is one leap after another. A `WANDER` is any move of a lying vessel soon after.
`ASHORE` is a leap onto land."""

LIMITS = np.dtype(
    [(name, "i8") for name in ("pause_ms", "lateness_ms", "max_late_ms", "silence_ms", "forget_ms")]
    + [("max_m_per_ms", "f8")]
)
SIFTED = np.dtype(
    [
        ("row", ROW),
        ("vessel", "i4"),
        ("falsity", "i1"),  # 0 for a row that is believed
        ("opens", "?"),  # a run of false reports
        ("closes", "?"),  # one that is worth an event
        ("apart", "?"),  # it may be another ship's or a glitch, so a track must reach it at a speed like its own
    ],
    align=True,
)
FIX = np.dtype([("t", "i8"), ("lat", "f8"), ("lon", "f8")])
STEP = np.dtype(
    [
        ("row", ROW),  # its name and ship type are the vessel's, as known by then
        ("track_start", "i8"),
        ("rival", FIX),
        ("rival_start", "i8"),
        ("unheard_t", "i8"),  # of an `APPEND`: the track's report before, be it true or false
        ("false_from", FIX),  # the first of the false reports that this one closes; `rival` is then the last true one
        ("odometer_m", "f4"),
        ("slot", "i4"),
        ("action", "i1"),
        ("reason", "i1"),  # of a `REFUSE`: index into `REASONS`
        ("falsity", "i1"),  # of one that closes a run of false reports; else 0
        ("ordinal", "i1"),
        ("rival_ordinal", "i1"),
        ("first", "?"),  # of its track
        ("resumes", "?"),  # the first, or the first after a long silence
        ("sharpens", "?"),  # a precise position after a coarse one
    ],
    align=True,
)


@part_of_kernel
def set_fix(fix: np.void, to: np.void) -> None:
    fix["t"], fix["lat"], fix["lon"] = to["t"], to["lat"], to["lon"]


@part_of_kernel
def metres_between(one: np.void, other: np.void) -> float:
    return distance_m(one["lat"], one["lon"], other["lat"], other["lon"])


@part_of_kernel
def reach_m(max_m_per_ms: float, apart_ms: int) -> float:
    return _FIX_ERROR_M + max_m_per_ms * (abs(apart_ms) + _STAMP_ERROR_MS)


@part_of_kernel
def knots_m(kn: float, ms: int) -> float:
    return kn * (KNOT_M_PER_S / 1000) * ms


@part_of_kernel
def leap_m(limits: np.void, apart_ms: int, kn: float, other_kn: float) -> float:
    """A longer step between reports with these speeds is a leap: over twice the speed, and 30 knots by default."""
    taken_ms = abs(apart_ms) + _STAMP_ERROR_MS
    most_m = limits["max_m_per_ms"] * taken_ms
    if math.isnan(kn + other_kn):
        return _LEAP_M + most_m
    return _LEAP_M + min(most_m, max(most_m * 3 / 7, knots_m(2 * max(kn, other_kn), taken_ms)))


@part_of_kernel
def brisk_reach_m(limits: np.void, apart_ms: int, kn: float, other_kn: float) -> float:
    """A generous guess of how far those speeds take a vessel. Over a long step it is only the limit for a leap."""
    most_m = leap_m(limits, apart_ms, kn, other_kn)
    if abs(apart_ms) > _BRISK_MS or math.isnan(kn + other_kn):
        return most_m
    return min(most_m, _LEAP_M + knots_m(2 * max(kn, other_kn) + 5.0, abs(apart_ms) + _STAMP_ERROR_MS))


@part_of_kernel
def refuse(step: np.void, reason: int) -> None:
    step["action"], step["reason"], step["slot"], step["falsity"] = REFUSE, reason, NONE, 0


@part_of_kernel
def clash(fix: np.void, row: np.void) -> int:
    """Why a track cannot hold both, or `NONE`."""
    if abs(row["t"] - fix["t"]) <= _ECHO_MS and row["lat"] == fix["lat"] and row["lon"] == fix["lon"]:
        return DUPLICATE
    return SAME_SECOND if row["t"] // 1000 == fix["t"] // 1000 else NONE


@part_of_kernel
def claim(free: np.ndarray) -> int:
    """`free` is a stack of a pool's unused rows, whose item 0 is its height."""
    free[0] -= 1
    return free[free[0] + 1]


@part_of_kernel
def release(free: np.ndarray, index: int) -> None:
    free[0] += 1
    free[free[0]] = index


def with_free_rows(pool: np.ndarray, free: np.ndarray, wanted: int) -> tuple[np.ndarray, np.ndarray]:
    if free[0] >= wanted:
        return pool, free
    longer = with_room(pool, len(pool) + wanted - int(free[0]))
    added, stack = np.arange(len(longer) - 1, len(pool) - 1, -1), with_room(free, len(longer) + 1)
    stack[stack[0] + 1 : stack[0] + 1 + len(added)] = added
    stack[0] += len(added)
    return longer, stack
