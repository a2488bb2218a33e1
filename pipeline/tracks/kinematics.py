"""A track's speed, course and distance sailed. Where positions and reported speed disagree, the positions win."""

import math

import numpy as np

from pipeline.event_time.times import NEVER
from pipeline.geo import bearing_deg, distance_m, turn_deg
from pipeline.kernels import part_of_kernel
from pipeline.tracks.batches import COG_DERIVED, SOG_DERIVED
from pipeline.tracks.steps import FIX, knots_m, metres_between, set_fix
from pipeline.units import KNOT_M_PER_S, MINUTE_MS

MOTION_FIELDS = [
    ("base", FIX),  # speed and course are derived from here
    ("next_base", FIX),
    ("counted", FIX),  # the odometer has counted up to here
    ("spot", FIX),  # the middle of the reports since that time, all near each other
    ("odometer_m", "f8"),
    ("unsailed_m", "f4"),  # claimed by reported speeds on that spot, and not borne out
    ("base_kn", "f4"),  # as reported at `base`
    ("next_base_kn", "f4"),
    ("spot_reports", "i2"),
    ("outside", "i1"),  # reports in a row that lay off the spot
    ("outrun", "i1"),  # baselines in a row over which it went much faster than it reported
]
# Over less time than this, GPS jitter would show as speed.
_BASELINE_MS = 30_000
# The odometer waits for a move this long, so that jitter adds up to nothing.
_ODOMETER_STEP_M = 50.0
# Under cranes and roofs fixes scatter much further. So a vessel that has kept to one spot must first leave it.
_SPOT_M, _STRAY_M, _LYING_MS = 200.0, 500.0, 10 * MINUTE_MS
_UNSAILED_M, _JITTER_M, _CIRCLE_MS = 300.0, 25.0, 4 * MINUTE_MS


@part_of_kernel
def derive(row: np.void, t: int, lat: float, lon: float) -> None:
    """Fill in a missing speed or course from another fix, earlier or later."""
    if math.isnan(row["sog"]):
        row["flags"] |= SOG_DERIVED
        if t != NEVER:
            row["sog"] = distance_m(lat, lon, row["lat"], row["lon"]) * 1000.0 / abs(row["t"] - t) / KNOT_M_PER_S
    if math.isnan(row["cog"]):
        row["flags"] |= COG_DERIVED
        if t != NEVER:
            row["cog"] = (bearing_deg(lat, lon, row["lat"], row["lon"]) + (180.0 if t > row["t"] else 0.0)) % 360.0


@part_of_kernel
def drop_false_speed(motion: np.void, row: np.void) -> None:
    if motion["outrun"] > 1:
        row["sog"] = row["cog"] = np.nan
    elif motion["unsailed_m"] > _UNSAILED_M and row["sog"] >= 1.0:
        row["sog"] = np.nan


@part_of_kernel
def advance(motion: np.void, step: np.void) -> None:
    """Take the track's newest report, and complete it."""
    row, base, next_base = step["row"], motion["base"], motion["next_base"]
    if step["first"]:
        motion["odometer_m"] = 0.0
        set_fix(motion["counted"], row)
    _count_distance(motion, row, step["resumes"])
    step["odometer_m"] = motion["odometer_m"]

    if step["resumes"] or step["sharpens"]:
        base["t"] = next_base["t"] = NEVER
        motion["unsailed_m"], motion["outrun"] = 0.0, 0
    if base["t"] == NEVER or row["t"] - next_base["t"] >= _BASELINE_MS:
        set_fix(base, next_base)
        set_fix(next_base, row)
        motion["base_kn"], motion["next_base_kn"] = motion["next_base_kn"], row["sog"]
        if base["t"] != NEVER:
            _weigh_speed(motion, row)
    drop_false_speed(motion, row)
    derive(row, base["t"], base["lat"], base["lon"])


@part_of_kernel
def _count_distance(motion: np.void, row: np.void, resumes: bool) -> None:
    spot = motion["spot"]
    off_m, lying = metres_between(spot, row), row["t"] - spot["t"] >= _LYING_MS
    motion["outside"] = motion["outside"] + 1 if off_m > _SPOT_M else 0
    if resumes or (motion["outside"] and (motion["outside"] > 1 or off_m > _STRAY_M or not lying)):
        lying = not motion["outside"]
        set_fix(spot, row)
        motion["spot_reports"], motion["outside"], motion["unsailed_m"] = 1, 0, 0.0
        if resumes and not row["sog"] >= 1.0:  # most vessels are first heard at a berth
            spot["t"] -= _LYING_MS
    elif not motion["outside"] and motion["spot_reports"] < 30:
        motion["spot_reports"] += 1
        spot["lat"] += (row["lat"] - spot["lat"]) / motion["spot_reports"]
        spot["lon"] += turn_deg(row["lon"] - spot["lon"]) / motion["spot_reports"]
    moved_m = 0.0 if lying else metres_between(motion["counted"], row)
    if moved_m > _ODOMETER_STEP_M:
        motion["odometer_m"] += moved_m
        set_fix(motion["counted"], row)


@part_of_kernel
def _weigh_speed(motion: np.void, row: np.void) -> None:
    """Compare the speeds reported at the two ends of a baseline with its length."""
    base, was_kn, kn = motion["base"], motion["base_kn"], row["sog"]
    if math.isnan(was_kn + kn):
        return
    moved_m, taken_ms, on_spot = metres_between(base, row), row["t"] - base["t"], base["t"] >= motion["spot"]["t"]
    if on_spot:
        # Between sparse reports a dredger can have gone round in circles. A stuck speed repeats, or its fix does.
        may_circle = taken_ms > _CIRCLE_MS and was_kn != kn and moved_m > _JITTER_M
        unsailed_m = motion["unsailed_m"] + (0.0 if may_circle else knots_m(min(was_kn, kn), taken_ms)) - 2 * moved_m
        motion["unsailed_m"] = min(max(unsailed_m, 0.0), 2 * _UNSAILED_M)
    # Once could be a bad stamp, or a trip that nobody heard.
    under_way = row["t"] - motion["spot"]["t"] < _LYING_MS
    outran = under_way and moved_m > knots_m(2 * max(was_kn, kn) + 1.5, taken_ms) + _JITTER_M
    motion["outrun"] = min(motion["outrun"] + 1, 2) if outran else 0
