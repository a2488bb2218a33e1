"""What makes a position suspect, and what then shows it to be false. `quarantine` holds the reports in between."""

import math

import numpy as np

from pipeline.geo import turn_deg
from pipeline.kernels import part_of_kernel
from pipeline.tracks.steps import (
    FROZEN,
    LEAP,
    RING,
    SPIKE,
    WANDER,
    brisk_reach_m,
    knots_m,
    leap_m,
    metres_between,
    reach_m,
)
from pipeline.units import DEGREE_M, MINUTE_MS

CLAIM = np.dtype([("t", "i8"), ("lat", "f8"), ("lon", "f8"), ("sog", "f8")])
WATCH = np.dtype(
    [
        ("true", CLAIM),  # the newest report that is believed
        ("away", CLAIM),  # the newest that was in doubt, or that the vessel leapt from
        ("landing", CLAIM),  # the first in doubt, or where a later leap ended
        ("seen_t", "i8"),  # of the newest position
        ("interval_ms", "i8"),  # between the last two that were believed
        ("fixed_t", "i8"),  # since when the believed position has been exactly the same
        ("doubted_t", "i8"),
        ("back_t", "i8"),  # when it came back from a leap; 0 while it is away
        ("turn_t", "i8"),
        ("shaken_t", "i8"),  # when it last came back from false positions to where it lay
        ("fixed_kn", "f4"),  # the speed at `fixed_t`
        ("first", "i4"),  # of a linked list of held rows, in order of arrival
        ("last", "i4"),
        ("length", "i4"),
        ("reports", "i4"),  # held rows that have a position
        ("doubted", "i4"),  # those of them that are in doubt
        ("doubt", "i1"),  # `FROZEN`, `LEAP`, `RING`, `SPIKE`, `WANDER`, or 0
        ("steady", "i1"),  # believed reports in a row, up to `ENOUGH`
        ("turns", "i1"),  # returns to the place that it had just left, up to `ENOUGH`: two ships that report in turn
        ("scattered", "?"),  # it has leapt again while away
        ("lay", "?"),  # still, when the doubt arose
    ],
    align=True,
)
ENOUGH = 3
AWAY, BACK, CLEARED, EXPOSED = range(4)
"""What a report does to a doubt: it is in doubt too, it is true, it lifts the doubt, or it proves the doubt right."""

_SAME_M = 1.0
_FROZEN_KN, _SAILING_KN = 2.0, 5.0
_FROZEN_MS, _FROZEN_M = 2 * MINUTE_MS, 300.0
_RING_KN, _SPURT_KN, _RING_ACROSS_M, _RING_LAPS = 10.0, 6.0, 3_000.0, 3
_SAILED_ON_M = 20_000.0
SHORTEST_RUN_MS = 5 * MINUTE_MS
"""False positions that last less than this are a glitch."""
_SETTLED_MS, _STAMP_ERROR_MS = 30 * MINUTE_MS, 45 * MINUTE_MS
_NEAR_M, _BERTH_M, _LYING_KN, _SHAKEN_MS = 1_000.0, 300.0, 1.0, 60 * MINUTE_MS


@part_of_kernel
def leaps(limits: np.void, claim: np.void, row: np.void) -> bool:
    return metres_between(claim, row) > leap_m(limits, row["t"] - claim["t"], claim["sog"], row["sog"])


@part_of_kernel
def stands(claim: np.void, row: np.void) -> bool:
    return metres_between(claim, row) < _SAME_M


@part_of_kernel
def _is_shaken(watch: np.void, row: np.void) -> bool:
    return row["t"] - watch["shaken_t"] < _SHAKEN_MS and watch["shaken_t"] != 0


@part_of_kernel
def lies(watch: np.void, row: np.void) -> bool:
    """The vessel lay still before this report. A receiver that has just run wild makes up small speeds."""
    return watch["true"]["sog"] < _LYING_KN or _is_shaken(watch, row)


@part_of_kernel
def _sails_on(true: np.void, row: np.void, apart_m: float) -> bool:
    """It has kept its speed, and only a wrong stamp, as some receivers give, puts it so far along its way."""
    slower_kn, faster_kn = min(true["sog"], row["sog"]), max(true["sog"], row["sog"])
    alike = slower_kn >= _FROZEN_KN and faster_kn <= 1.3 * slower_kn + 2.0
    return alike and apart_m <= knots_m(faster_kn, row["t"] - true["t"] + _STAMP_ERROR_MS)


@part_of_kernel
def doubt_of(limits: np.void, watch: np.void, row: np.void, moved_m: float) -> int:
    """What is wrong with a report that lies `moved_m` from the believed one, or 0."""
    true, kn = watch["true"], row["sog"]
    if moved_m < _SAME_M:
        # A receiver that has lost its fix repeats it, with the last speed or with none.
        fixed_ms, was_kn = row["t"] - watch["fixed_t"], watch["fixed_kn"]
        sailing = was_kn >= (_FROZEN_KN if kn >= _FROZEN_KN else _SAILING_KN)
        return FROZEN if sailing and fixed_ms >= _FROZEN_MS and knots_m(was_kn, fixed_ms) > _FROZEN_M else 0
    if moved_m > leap_m(limits, row["t"] - true["t"], true["sog"], kn):
        return SPIKE if _sails_on(true, row, moved_m) else LEAP
    if moved_m > _BERTH_M and _is_shaken(watch, row):
        return WANDER
    if kn >= _RING_KN and kn >= true["sog"] + _SPURT_KN:
        return RING
    return SPIKE if moved_m > brisk_reach_m(limits, row["t"] - true["t"], true["sog"], kn) else 0


@part_of_kernel
def bearing_on(limits: np.void, watch: np.void, row: np.void) -> int:
    """What the vessel's next position does to its doubt."""
    true, away, doubt = watch["true"], watch["away"], watch["doubt"]
    true_m, away_m = metres_between(true, row), metres_between(away, row)
    true_ms, away_ms = row["t"] - true["t"], row["t"] - away["t"]
    if doubt == FROZEN:
        if away_m < _SAME_M:
            return AWAY
        sailed_m = 1.5 * knots_m(max(watch["fixed_kn"], row["sog"]), away_ms) + _FROZEN_M
        return EXPOSED if sailed_m < away_m <= reach_m(limits["max_m_per_ms"], true_ms) else CLEARED
    if doubt == RING:
        landing = watch["landing"]
        circling = row["sog"] >= 0.6 * landing["sog"] and metres_between(landing, row) < _RING_ACROSS_M
        return AWAY if circling else CLEARED
    # A receiver that runs wild makes up speeds too, so then only the speed from before counts.
    landing, lay = watch["landing"], watch["lay"] and doubt != SPIKE
    wild = watch["scattered"] if watch["doubted"] >= ENOUGH else lay and away["sog"] >= _RING_KN
    if lay and true_m <= _BERTH_M and (wild or doubt == WANDER):
        return BACK
    if watch["back_t"]:
        if lay and watch["scattered"]:
            return AWAY
        return BACK if not leaps(limits, true, row) else CLEARED if leaps(limits, away, row) else AWAY
    if doubt == WANDER:
        return AWAY if row["t"] - landing["t"] < _SETTLED_MS else CLEARED
    broke_off = away_m > min(brisk_reach_m(limits, away_ms, away["sog"], row["sog"]), 5 * true_m + _FROZEN_M)
    if broke_off and not (lay and wild):
        kn = true["sog"] if wild or lay else max(true["sog"], row["sog"]) + 2.0
        if true_m <= (leap_m(limits, true_ms, kn, kn) if math.isnan(kn) else _NEAR_M + knots_m(1.3 * kn, true_ms)):
            return BACK
        reach_from_true_m = brisk_reach_m(limits, true_ms, true["sog"], row["sog"])
        if watch["doubted"] < ENOUGH and true_m <= min(reach_from_true_m, away_m):
            return BACK
    if doubt == SPIKE:
        return AWAY if watch["doubted"] < 2 else CLEARED
    if leaps(limits, away, row):
        return AWAY
    if watch["scattered"] and row["t"] - landing["t"] > _SETTLED_MS and not leaps(limits, true, landing):
        return BACK
    sailed_m = metres_between(landing, row)
    return CLEARED if sailed_m > _SAILED_ON_M or (sailed_m > _NEAR_M and _sails_on(true, row, true_m)) else AWAY


@part_of_kernel
def lasted(watch: np.void) -> bool:
    """The doubted reports are more than a glitch, and more than another ship's between two of this one's."""
    span_ms = watch["away"]["t"] - watch["doubted_t"]
    return watch["doubted"] >= ENOUGH and (
        watch["scattered"] or span_ms >= max(SHORTEST_RUN_MS, 2 * watch["interval_ms"])
    )


@part_of_kernel
def is_ring(watch: np.void, held: np.ndarray) -> bool:
    """The doubted reports lie on one circle (by Kåsa's least squares), and go round it at speed, lap after lap."""
    origin, span_ms = watch["landing"], watch["away"]["t"] - watch["doubted_t"]
    if watch["doubted"] < 2 * ENOUGH or span_ms < 2 * SHORTEST_RUN_MS:
        return False
    squeeze, node, count = math.cos(math.radians(origin["lat"])), watch["first"], watch["doubted"]
    x = y = z = xx = xy = yy = xz = yz = zz = kn = 0.0
    for _ in range(watch["length"]):
        row, doubted, node = held[node]["row"], held[node]["doubted"], held[node]["next"]
        if doubted:
            east, north = (
                turn_deg(row["lon"] - origin["lon"]) * squeeze * DEGREE_M,
                (row["lat"] - origin["lat"]) * DEGREE_M,
            )
            square = east * east + north * north
            x, y, z, kn = x + east / count, y + north / count, z + square / count, kn + row["sog"] / count
            xx, xy, yy = xx + east * east / count, xy + east * north / count, yy + north * north / count
            xz, yz, zz = xz + east * square / count, yz + north * square / count, zz + square * square / count
    xx, xy, yy, xz, yz, zz = xx - x * x, xy - x * y, yy - y * y, xz - x * z, yz - y * z, zz - z * z
    spread = xx * yy - xy * xy
    if spread < 1e4:  # one spot, or a line
        return False
    a, b = (xz * yy - yz * xy) / spread, (yz * xx - xz * xy) / spread
    radius_m = math.sqrt(xx + yy + (x - a / 2) ** 2 + (y - b / 2) ** 2)
    off_m = math.sqrt(max(zz - a * xz - b * yz, 0.0)) / (2 * radius_m)
    is_round = off_m < 0.1 * radius_m and spread > (radius_m / 2) ** 4  # and not a few spots, or an arc
    return is_round and kn >= _RING_KN and knots_m(kn, span_ms) > _RING_LAPS * math.tau * radius_m
