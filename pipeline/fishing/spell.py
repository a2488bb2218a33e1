"""A spell is a time at a vessel's own working speed. This is a track's open one, and what makes it a haul."""

import math

import numpy as np

from pipeline.fishing.speeds import BINS, CREEPS, TOWS, count
from pipeline.fishing.waters import AS_BEFORE, HARBOUR, OPEN_SEA
from pipeline.geo import cos_lat, distance_m, turn_deg
from pipeline.kernels import part_of_kernel
from pipeline.stage.hauled import MARK
from pipeline.tracks.steps import knots_m
from pipeline.tracks.stopped import SAILING_KN, STOPPED_KN
from pipeline.units import DEGREE_M, HOUR_MS, MINUTE_MS

TRACK = np.dtype(
    [
        ("minutes", "u2", (BINS,)),
        ("spot", MARK),  # it has kept near this position since that time
        ("start", MARK),
        ("end", MARK),
        ("held", MARK),  # start of the first haul that waits for the vessel to prove a fisher; else its `t` is 0
        ("newest_t", "i8"),  # 0 after a silence
        ("hauled_ms", "i8"),
        ("hauled_t", "i8"),  # end of the last haul
        ("heard_t", "i8"),  # with `lat` and `lon`, its newest point, which outlasts a silence
        ("lat", "f4"),
        ("lon", "f4"),
        ("north_kn", "f4"),  # its velocity, averaged over the last hours
        ("east_kn", "f4"),
        ("held_ms", "i8"),
        ("newest_m", "f4"),  # the odometer
        ("run_m", "f4"),  # by its speeds, in the spell. The odometer misses small moves
        ("way_m", "f4"),  # the same since it came to the spot, less what a drift explains
        ("broken_ms", "f4"),  # time off the working speed, less what has been made up for
        ("belief_ms", "f4"),
        ("weighed_ms", "f4"),
        ("confidence", "f4"),  # of the last haul
        ("waters", "i1"),
        ("manner", "i1"),
        ("is_open", "?"),
        ("fishes", "?"),  # it is a fisher, or was one when the open spell became sure
        ("made_way", "?"),
        ("slowed", "?"),  # by its positions too
        ("hurries", "?"),  # over the newest step
        ("from_rest", "?"),  # it has neither steamed nor hauled since it left a berth or an anchor
        ("in_harbour", "?"),  # the spell is in one
    ],
    align=True,
)
LIMITS = np.dtype([("share", "f8"), ("shortest_ms", "i8"), ("tending_ms", "i8")])

MANOEUVRE_MS = 40 * MINUTE_MS
"""Berthing, anchoring and getting under way take less. A vessel that keeps to one spot for longer has stopped."""
ON_GROUNDS_MS = 2 * HOUR_MS
"""So soon after a haul, a vessel is still on its grounds. No report speaks for longer."""
_SPOT_M = 200.0
"""A small boat swings at anchor within this."""
_DRIFT_KN = 0.35
"""A boat that drifts between hauls is no faster. Nets and pots are hauled at more."""
_BREAK_MS, _BREAK_OF_TOW_MS = 3 * MINUTE_MS, 9 * MINUTE_MS
_HURRY_KN = 8.0
"""One slow report between two steps at this speed is a pause or a fault."""
_SHORTEST_TOW_MS = 25 * MINUTE_MS
_WINDING = 2.0
"""A track that is this many times as long as the way made good goes to and fro."""
_MADE_GOOD_MS = 4 * HOUR_MS
"""The time over which a longliner's progress is averaged. Setting a line takes about as long."""


@part_of_kernel
def mark(to: np.record, at: np.record, t: int) -> None:
    to.t, to.lat, to.lon, to.odometer_m = t, at.lat, at.lon, at.odometer_m


@part_of_kernel
def _has_left(at: np.record, point: np.record, way_m: float) -> bool:
    """Whether it has left under power. A dredger gets no further than a boat at anchor does, but it keeps going."""
    is_far = distance_m(point.lat, point.lon, at.lat, at.lon) > _SPOT_M
    return way_m > (_SPOT_M / 4 if is_far else 3 * _SPOT_M)


@part_of_kernel
def move(track: np.record, point: np.record, waters: int) -> int:
    """Takes the next point, and gives the time since the last."""
    step_ms = min(point.t - track.newest_t, ON_GROUNDS_MS) if track.newest_t else 0
    # A speed speaks for a short step only: a boat that swings at anchor has one now and then.
    run_m = distance_m(point.lat, point.lon, track.lat, track.lon)
    if step_ms <= _BREAK_MS and point.sog > 0:
        run_m = knots_m(point.sog, step_ms)
    track.run_m += run_m
    track.way_m = max(track.way_m + run_m - knots_m(_DRIFT_KN, step_ms), 0.0)
    if not track.newest_t or _has_left(track.spot, point, track.way_m):
        mark(track.spot, point, point.t)
        track.way_m = 0.0
    if waters != AS_BEFORE:
        track.waters = waters
    # Hours at anchor would hide the speed at which it works.
    if track.waters != HARBOUR and point.sog >= 0 and point.t - track.spot.t < MANOEUVRE_MS:
        count(track.minutes, point.sog, point.t // MINUTE_MS - (point.t - step_ms) // MINUTE_MS)
    track.hurries = step_ms > _BREAK_MS and point.odometer_m - track.newest_m > knots_m(_HURRY_KN, step_ms)
    track.newest_t, track.newest_m = point.t, point.odometer_m
    if point.t > track.heard_t > 0:
        share = -math.expm1((track.heard_t - point.t) / _MADE_GOOD_MS)
        degree_kn = DEGREE_M / knots_m(1.0, point.t - track.heard_t)
        east_deg = turn_deg(point.lon - track.lon) * cos_lat(point.lat)
        track.north_kn += share * ((point.lat - track.lat) * degree_kn - track.north_kn)
        track.east_kn += share * (east_deg * degree_kn - track.east_kn)
    track.heard_t, track.lat, track.lon = point.t, point.lat, point.lon
    return step_ms


@part_of_kernel
def made_good_kn(track: np.record) -> float:
    return math.hypot(track.north_kn, track.east_kn)


@part_of_kernel
def tends(track: np.record) -> bool:
    """Whether lying still here is lying to its gear."""
    return track.manner == CREEPS and track.waters == OPEN_SEA


@part_of_kernel
def rests(track: np.record, limits: np.record) -> bool:
    return track.newest_t - track.spot.t > max(limits.tending_ms if tends(track) else 0, MANOEUVRE_MS)


@part_of_kernel
def weigh(track: np.record, point: np.record, step_ms: int, margin_kn: float) -> None:
    """A report speaks for half the step on either side of it, so a single one on an hourly feed is an hour's haul."""
    if margin_kn >= 0:
        if not track.is_open:
            mark(track.start, point, max(point.t - step_ms // 2, track.hauled_t))
            track.is_open, track.in_harbour = True, track.waters == HARBOUR
            track.belief_ms = track.weighed_ms = track.run_m = 0.0
            track.made_way = step_ms > _BREAK_MS and knots_m(point.sog, step_ms) > _SPOT_M
            track.slowed = False
        mark(track.end, point, point.t)
        track.made_way |= _has_left(track.start, point, track.run_m - knots_m(_DRIFT_KN, point.t - track.start.t))
        track.broken_ms = max(track.broken_ms - step_ms, 0.0)
    elif track.is_open:
        # One that is found stopped may have been so since the last report, where its stay can then begin.
        if point.t - track.end.t <= step_ms and point.sog >= STOPPED_KN:
            track.end.t += step_ms // 2
        track.broken_ms += step_ms
    track.slowed |= not track.hurries
    if track.is_open and not is_broken(track):
        track.belief_ms += max(step_ms, 1) / (1 + math.exp(-margin_kn / STOPPED_KN))
        track.weighed_ms += max(step_ms, 1)


@part_of_kernel
def is_broken(track: np.record) -> bool:
    return track.broken_ms >= (_BREAK_OF_TOW_MS if track.manner == TOWS else _BREAK_MS)


@part_of_kernel
def sure_until_t(track: np.record) -> int:
    """How much of the open spell stands if the vessel turns out to have come to rest."""
    return min(track.spot.t, track.end.t)


@part_of_kernel
def _is_plausible(track: np.record) -> bool:
    """Boats are slow on their way to and from a berth too, so there it takes more than speed."""
    start, end = track.start, track.end
    sailed_m, lasted_ms = max(end.odometer_m - start.odometer_m, track.run_m), end.t - start.t
    winds = sailed_m > _WINDING * distance_m(start.lat, start.lon, end.lat, end.lon)
    if track.in_harbour:
        return winds and lasted_ms >= ON_GROUNDS_MS and sailed_m > knots_m(SAILING_KN, lasted_ms)
    return not track.from_rest or lasted_ms >= (MANOEUVRE_MS if winds else ON_GROUNDS_MS)


@part_of_kernel
def is_sure(track: np.record, limits: np.record) -> bool:
    """Whether the open spell is a haul whatever the vessel does next."""
    is_long = sure_until_t(track) - track.start.t >= max(MANOEUVRE_MS, limits.shortest_ms)
    return track.is_open and track.made_way and is_long and _is_plausible(track)


@part_of_kernel
def is_likely(track: np.record, limits: np.record) -> bool:
    """Whether the open spell is a haul if the vessel steams off now."""
    is_work = track.made_way or tends(track) or track.start.t - track.hauled_t < ON_GROUNDS_MS
    is_long = track.end.t - track.start.t >= max(_SHORTEST_TOW_MS if track.manner == TOWS else 0, limits.shortest_ms)
    return track.is_open and track.slowed and is_work and is_long and _is_plausible(track)
