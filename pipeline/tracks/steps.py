"""What the tracker's three passes hand on: association decides a step for each report, and the others follow it."""

import numpy as np

from pipeline.geo import distance_m
from pipeline.kernels import part_of_kernel
from pipeline.state.arrays import with_room
from pipeline.tracks.rows import ROW

NEVER = -(2**60)
NONE = -1
COARSE_ERROR_M = 250.0
"""A long-range position is cut to a tenth of a minute, 185 m, each way."""
# Receivers stamp one message up to a few seconds apart.
_ECHO_MS = 3_000
# What bad stamps and a bad fix can add to the distance between two true reports.
_STAMP_ERROR_MS, _FIX_ERROR_M = 10_000, 300.0

# A step's action is one of these reasons for a reject, or one of the four after them.
REASONS = ("duplicate", "late", "same_second", "jump", "coarse_position", "too_many_tracks", "future_time")
DUPLICATE, LATE, SAME_SECOND, JUMP, COARSE_POSITION, TOO_MANY_TRACKS, FUTURE_TIME = range(len(REASONS))
APPEND, INSERT, PAUSE, END = range(len(REASONS), len(REASONS) + 4)

FIX = np.dtype([("t", "i8"), ("lat", "f8"), ("lon", "f8")])
STEP = np.dtype(
    [
        ("row", ROW),  # its name and ship type are the vessel's, as known by then
        ("born", "i8"),
        ("rival", FIX),
        ("rival_born", "i8"),
        ("odometer_m", "f4"),
        ("slot", "i4"),
        ("action", "i1"),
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
