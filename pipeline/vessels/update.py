"""The compiled update of a profile by a track's new points."""

import math

import numpy as np

from pipeline.geo import cos_lat, turn_deg
from pipeline.kernels import part_of_kernel
from pipeline.tracks.batches import COG_DERIVED
from pipeline.tracks.stopped import STOPPED_KN
from pipeline.units import DAY_MS, DEGREE_M, HOUR_MS, KNOT_M_PER_S, MINUTE_MS, SECOND_MS
from pipeline.vessels import tallies as t

FIX_MS = 30 * SECOND_MS
STEP_MS = 450 * SECOND_MS
"""Closer fixes are no step, so that dense AIS looks like the 10 to 15 minutes of satellite and VMS data."""
HOUR_STEP_MS = 55 * MINUTE_MS
GAP_MS = 40 * MINUTE_MS
"""Across a longer gap, changes of speed and course say nothing."""
STILL_M = 150.0
"""A shorter move has no direction: some sources round positions to 100 m."""
BERTH_MS = 2 * HOUR_MS
LEG_TURN_DEG = 45.0
MEMORY_FIXES = 30_000
"""At this many fixes all tallies are halved, so that they fit 16 bits and the last weeks count most."""
HOURS = 24
TRACE_STEPS = 768
TRACE_COLUMNS = 5
"""A trace's row is minutes since the track's first fix, latitude, unwrapped longitude, speed and course."""

MOTION = np.dtype(
    [
        ("counts", "u2", t.COUNTS),
        ("moments", "f4", (t.MOMENT_ROWS, 3)),
        ("hourly", "f4", (HOURS, 2)),  # a ring of positions, in degrees from the origin like all others here
        ("origin", "f4", 2),
        ("bounds", "f4", 4),  # south, west, north, east
        ("berth", "f4", 2),  # where it last lay still for `BERTH_MS`; NaN before
        ("top_kn", "f4"),
        ("fixes", "i4"),  # in the tallies
        ("moving", "i4"),  # moving fixes, ever
        ("steps", "i4"),
        ("hours", "i4"),
        *((name, "i8") for name in ("origin_t", "fix_t", "step_t", "hour_t", "rest_t", "spell_t")),
        *((name, "f8") for name in ("fix_lat", "fix_lon")),
        *((name, "f4") for name in ("fix_kn", "fix_cog", "fix_heading", "cos_lat")),
        *((name, "f4") for name in ("step_north", "step_east", "step_kn", "step_deg", "rest_north", "rest_east")),
        *((name, "f4") for name in ("spell_kn", "leg_m", "leg_s", "leg_deg")),
        *((name, "f4") for name in ("hour_deg", "hour_m", "hour_low_kn", "hour_high_kn")),
    ],
    align=True,
)


@part_of_kernel
def add_points(motion: np.record, trace: np.ndarray, points: np.ndarray, values: np.ndarray, bins: np.ndarray) -> None:
    """`trace` is a ring of steps, or empty if none is kept. `values` and `bins` are room to work in."""
    for point in points:
        if np.isnan(point.sog) or (motion.fixes > 0 and point.t - motion.fix_t < FIX_MS):
            continue
        if motion.fixes == 0:
            _begin(motion, point)
        _measure_fix(motion, point, values)
        scale = t.FIX
        while True:
            _tally(motion, scale, values, bins)
            if scale == t.FIX and point.t - motion.step_t >= STEP_MS:
                _measure_step(motion, trace, point, values)
            elif scale == t.STEP and point.t - motion.hour_t >= HOUR_STEP_MS:
                _measure_hour(motion, point.t, values)
            else:
                break
            scale += 1
        if motion.fixes >= MEMORY_FIXES:
            motion.fixes //= 2
            for i in range(t.COUNTS):
                motion.counts[i] //= 2
            for i in range(t.MOMENT_ROWS):
                for power in range(3):
                    motion.moments[i, power] /= 2


@part_of_kernel
def _begin(motion: np.record, point: np.record) -> None:
    motion.origin[0], motion.origin[1], motion.origin_t = point.lat, point.lon, point.t
    motion.fix_t = motion.step_t = motion.hour_t = point.t - DAY_MS
    motion.rest_t = point.t
    motion.berth[0] = motion.berth[1] = np.nan


@part_of_kernel
def _tally(motion: np.record, scale: int, values: np.ndarray, bins: np.ndarray) -> None:
    for axis in range(t.AXES_FROM[scale], t.AXES_FROM[scale + 1]):
        value, first, stop = values[t.AXIS_PLAN[axis, 0]], t.AXIS_PLAN[axis, 1], t.AXIS_PLAN[axis, 2]
        edge = first
        while edge < stop and value >= t.EDGES[edge]:
            edge += 1
        bins[axis] = -1 if np.isnan(value) else edge - first
    for i in range(t.COUNTS_FROM[scale], t.COUNTS_FROM[scale + 1]):
        row, column = bins[t.COUNT_PLAN[i, 0]], bins[t.COUNT_PLAN[i, 1]]
        if row >= 0 and column >= 0:
            motion.counts[t.COUNT_PLAN[i, 3] + row * t.COUNT_PLAN[i, 2] + column] += 1
    for i in range(t.MOMENTS_FROM[scale], t.MOMENTS_FROM[scale + 1]):
        row, value = bins[t.MOMENT_PLAN[i, 0]], values[t.MOMENT_PLAN[i, 1]]
        if row >= 0 and not np.isnan(value):
            row += t.MOMENT_PLAN[i, 2]
            motion.moments[row, 0] += 1
            motion.moments[row, 1] += value
            motion.moments[row, 2] += value * value


@part_of_kernel
def _apart_m(motion: np.record, north_deg: float, east_deg: float) -> float:
    east_deg *= motion.cos_lat
    return DEGREE_M * math.sqrt(north_deg * north_deg + east_deg * east_deg)


@part_of_kernel
def _measure_fix(motion: np.record, point: np.record, values: np.ndarray) -> None:
    speed = np.float32(math.floor(point.sog * 10 + 0.5) / 10)  # as AIS gives it; finer values betray the source
    joined, moving = point.t - motion.fix_t <= GAP_MS, speed >= STOPPED_KN
    was_moving = motion.fix_kn >= STOPPED_KN
    values[t.SPEED_KN] = speed
    values[t.HAS_HEADING] = not np.isnan(point.heading)
    values[t.DRIFT_DEG] = np.nan
    if moving and not point["flags"] & COG_DERIVED:
        values[t.DRIFT_DEG] = abs(turn_deg(float(point.cog - point.heading)))
    values[t.SPEED_CHANGE_KN] = values[t.TURN_DEG] = values[t.YAW_DEG] = values[t.MOVED_M] = np.nan
    if joined:
        values[t.YAW_DEG] = abs(turn_deg(float(point.heading - motion.fix_heading)))
        if moving or was_moving:
            values[t.SPEED_CHANGE_KN] = speed - motion.fix_kn
        else:
            values[t.MOVED_M] = _apart_m(motion, point.lat - motion.fix_lat, turn_deg(point.lon - motion.fix_lon))
        if moving and was_moving:
            values[t.TURN_DEG] = abs(turn_deg(float(point.cog - motion.fix_cog)))
        motion.top_kn = max(motion.top_kn, min(speed, motion.fix_kn))  # held for two fixes, so no spike
    motion.fix_t, motion.fix_lat, motion.fix_lon = point.t, point.lat, point.lon
    motion.fix_kn, motion.fix_cog, motion.fix_heading = speed, point.cog, point.heading
    motion.fixes += 1
    motion.moving += moving


@part_of_kernel
def _pace(speed_kn: float) -> int:
    return (speed_kn >= STOPPED_KN) + (speed_kn >= 2) + (speed_kn >= 5.5)


@part_of_kernel
def _measure_step(motion: np.record, trace: np.ndarray, point: np.record, values: np.ndarray) -> None:
    speed, seconds = motion.fix_kn, (point.t - motion.step_t) / SECOND_MS
    joined = point.t - motion.step_t <= GAP_MS
    motion.cos_lat = cos_lat(point.lat)
    north = point.lat - motion.origin[0]
    east = motion.step_east + turn_deg(point.lon - motion.origin[1] - motion.step_east)
    moved_m = _apart_m(motion, north - motion.step_north, east - motion.step_east)
    for measure in range(1, t.MEASURES):
        values[measure] = np.nan
    direction = np.nan
    if joined:
        made_good_kn, mean_kn = moved_m / seconds / KNOT_M_PER_S, (speed + motion.step_kn) / 2
        values[t.EARLIER_SPEED_KN], values[t.SPEED_CHANGE_KN] = motion.step_kn, abs(speed - motion.step_kn)
        values[t.MADE_GOOD_KN], values[t.STRAIGHTNESS] = made_good_kn, made_good_kn / max(mean_kn, 0.2)
        motion.hour_m += mean_kn * KNOT_M_PER_S * seconds
        if moved_m >= STILL_M:
            radians = math.atan2((east - motion.step_east) * motion.cos_lat, north - motion.step_north)
            direction = math.degrees(radians)
            values[t.TURN_DEG] = abs(turn_deg(direction - motion.step_deg))
            values[t.AXIS_COS], values[t.AXIS_SIN] = math.cos(2 * radians), math.sin(2 * radians)
    else:
        motion.hour_m = np.nan

    if not joined or _pace(speed) != _pace(motion.spell_kn):
        if joined:
            values[t.SPELL_SPEED_KN], values[t.SPELL_MIN] = motion.spell_kn, (point.t - motion.spell_t) / MINUTE_MS
        motion.spell_kn, motion.spell_t = speed, point.t
    if not abs(turn_deg(direction - motion.leg_deg)) < LEG_TURN_DEG:
        if motion.leg_m > 0:
            values[t.LEG_SPEED_KN], values[t.LEG_M] = motion.leg_m / motion.leg_s / KNOT_M_PER_S, motion.leg_m
        motion.leg_deg, motion.leg_m, motion.leg_s = direction, 0, 0
    if not np.isnan(direction):
        motion.leg_m += moved_m
        motion.leg_s += seconds
    if _apart_m(motion, north - motion.rest_north, east - motion.rest_east) >= STILL_M:
        motion.rest_north, motion.rest_east, motion.rest_t = north, east, point.t
    elif point.t - motion.rest_t >= BERTH_MS:
        motion.berth[0], motion.berth[1] = north, east

    values[t.FROM_BERTH_M] = _apart_m(motion, north - motion.berth[0], east - motion.berth[1])
    values[t.HOUR_OF_DAY] = point.t // HOUR_MS % 24
    values[t.NORTH_KM], values[t.EAST_KM] = north * DEGREE_M / 1000, east * DEGREE_M / 1000
    values[t.NORTH_EAST_KM] = values[t.NORTH_KM] + values[t.EAST_KM]
    motion.bounds[0], motion.bounds[1] = min(motion.bounds[0], north), min(motion.bounds[1], east)
    motion.bounds[2], motion.bounds[3] = max(motion.bounds[2], north), max(motion.bounds[3], east)
    motion.hour_low_kn, motion.hour_high_kn = min(motion.hour_low_kn, speed), max(motion.hour_high_kn, speed)
    motion.step_t, motion.step_north, motion.step_east = point.t, north, east
    motion.step_kn, motion.step_deg = speed, direction
    if len(trace):
        row = motion.steps % len(trace)
        trace[row, 0], trace[row, 1] = (point.t - motion.origin_t) / MINUTE_MS, point.lat
        trace[row, 2], trace[row, 3], trace[row, 4] = motion.origin[1] + east, speed, point.cog
    motion.steps += 1


@part_of_kernel
def _measure_hour(motion: np.record, now: int, values: np.ndarray) -> None:
    seconds, direction = (now - motion.hour_t) / SECOND_MS, np.nan
    for measure in range(t.MEASURES):
        values[measure] = np.nan
    for back in range(1, min(motion.hours, HOURS) + 1):
        row = (motion.hours - back) % HOURS
        north, east = float(motion.step_north - motion.hourly[row, 0]), float(motion.step_east - motion.hourly[row, 1])
        apart_m = _apart_m(motion, north, east)
        if back == 1 and seconds <= 3 * 3600:
            values[t.MADE_GOOD_KN] = apart_m / seconds / KNOT_M_PER_S
            values[t.SPEED_KN] = motion.hour_m / seconds / KNOT_M_PER_S
            values[t.STRAIGHTNESS] = apart_m / (motion.hour_m + STILL_M)
            values[t.SPEED_RANGE_KN] = motion.hour_high_kn - motion.hour_low_kn
            if apart_m >= STILL_M:
                direction = math.degrees(math.atan2(east * motion.cos_lat, north))
                values[t.TURN_DEG] = abs(turn_deg(direction - motion.hour_deg))
        if back >= 3 and not values[t.REVISIT_M] <= apart_m:
            values[t.REVISIT_M] = apart_m
        if back == 6:
            values[t.MOVED_6_H_M] = apart_m
        if back == 24:
            values[t.MOVED_24_H_M] = apart_m
    row = motion.hours % HOURS
    motion.hourly[row, 0], motion.hourly[row, 1] = motion.step_north, motion.step_east
    motion.hour_t, motion.hour_deg, motion.hour_m = now, direction, 0
    motion.hour_low_kn = motion.hour_high_kn = motion.step_kn
    motion.hours += 1
