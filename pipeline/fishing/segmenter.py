"""Follows each track's spells at its own working speed, and decides which of them are hauls.

A spell is a haul if the vessel is a fisher, it lasted long enough, and it was more than a stop or the way to one.
"""

import math

import numpy as np

from pipeline.fishing.gate import FISHER, NO_FISHER
from pipeline.fishing.settings import HaulSettings
from pipeline.fishing.speeds import BINS, CREEPS, TOWS, count, working_kn
from pipeline.fishing.waters import AS_BEFORE, HARBOUR, INLAND, OPEN_SEA
from pipeline.geo import distance_m
from pipeline.kernels import compiled, part_of_kernel
from pipeline.stage.hauled import HAUL, HAULED, MARK
from pipeline.state.declared import Stateful, per_track
from pipeline.tracks.batches import Windows
from pipeline.tracks.steps import knots_m
from pipeline.units import HOUR_MS, MINUTE_MS

_TRACK = np.dtype(
    [
        ("minutes", "u2", (BINS,)),
        ("spot", MARK),  # it has kept near this position since that time
        ("start", MARK),
        ("end", MARK),
        ("newest_t", "i8"),  # 0 after a silence
        ("hauled_ms", "i8"),
        ("hauled_t", "i8"),  # end of the last haul
        ("newest_m", "f4"),  # the odometer
        ("broken_ms", "f4"),  # time off the working speed, less what has been made up for
        ("belief_ms", "f4"),
        ("weighed_ms", "f4"),
        ("confidence", "f4"),  # of the last haul
        ("waters", "i1"),
        ("manner", "i1"),
        ("is_open", "?"),
        ("fishes", "?"),  # it has been a fisher during the spell
        ("only_at_sea", "?"),
        ("made_way", "?"),
        ("slowed", "?"),  # by its positions too
        ("hurries", "?"),  # over the newest step
        ("was_told", "?"),
        ("from_rest", "?"),  # the spell began at a berth or an anchor
    ],
    align=True,
)
_LIMITS = np.dtype([("share", "f8"), ("shortest_ms", "i8"), ("tending_ms", "i8")])

_SPOT_M = 200.0
"""A small boat swings at anchor within this."""
_RESTS_AFTER_MS = 2 * HOUR_MS
_BREAK_MS, _BREAK_OF_TOW_MS = 3 * MINUTE_MS, 9 * MINUTE_MS
_HURRY_KN = 8.0
"""One slow report between two steps at this speed is a pause or a fault."""
_MANOEUVRE_MS = 40 * MINUTE_MS
"""Berthing, anchoring and getting under way take less. A spell that has made way for longer is surely a haul."""
_SHORTEST_TOW_MS, _SLOWEST_TOW_KN = 25 * MINUTE_MS, 2.0
_ON_GROUNDS_MS = 2 * HOUR_MS
"""So soon after a haul, a stop need not make way to be the next."""
_BETWEEN_HAULS_MS = 15 * MINUTE_MS
_SHOWS_AFTER_MS = 15 * MINUTE_MS
_LONGEST_STEP_MS = 2 * HOUR_MS
_DOUBT_KN = 0.5
"""The scale on which a speed near the edge of the working speeds is in doubt."""


class HaulSegmenter(Stateful):
    _tracks = per_track(_TRACK)

    def __init__(self, settings: HaulSettings) -> None:
        limits = settings.haul_speed_share, settings.haul_min * MINUTE_MS, settings.haul_still_h * HOUR_MS
        self._limits: np.ndarray = np.array([limits], _LIMITS)

    def feed(self, windows: Windows, standings: np.ndarray, waters: np.ndarray) -> tuple[np.ndarray, ...]:
        """The `HAUL`s that closed, `HAULED` for each window, and which new points are at a working speed."""
        headers, points = windows.headers, windows.points
        self.make_room(int(headers["slot"].max(initial=-1)) + 1)
        hauls = np.empty(
            int((headers["stop"] - headers["first_new"] + 1)[standings["rank"] != NO_FISHER].sum()) + len(headers), HAUL
        )
        hauled, at_work = np.zeros(len(headers), HAULED), np.zeros(len(points), np.bool_)
        closed = _follow(headers, points, standings, waters, self._limits, self._tracks, hauls, hauled, at_work)
        return hauls[:closed].copy(), hauled, at_work


@compiled
def _follow(
    headers: np.ndarray,
    points: np.ndarray,
    standings: np.ndarray,
    waters: np.ndarray,
    all_limits: np.ndarray,
    tracks: np.ndarray,
    hauls: np.ndarray,
    hauled: np.ndarray,
    at_work: np.ndarray,
) -> int:
    closed, limits = 0, all_limits[0]
    for window in range(len(headers)):
        header, standing, first = headers[window], standings[window], closed
        now, is_followed = hauled[window], standing.rank != NO_FISHER
        if header.first:
            tracks[header.slot] = _BLANK[0]
        track = tracks[header.slot]
        if is_followed:
            least_kn, most_kn, track.manner = working_kn(track.minutes, limits.share)
            if standing.only_towing:
                least_kn, track.manner = max(least_kn, _SLOWEST_TOW_KN), TOWS
            track.only_at_sea = standing.only_at_sea
            track.fishes = standing.rank == FISHER or _is_sure(track, limits)
            passage = _passage_from(header, points, most_kn) if standing.on_passage else header.stop
            for index in range(header.first_new, header.stop):
                point = points[index]
                rested = _rests(track, limits) if track.newest_t else waters[index] != OPEN_SEA
                step_ms = _move(track, point, waters[index])
                if _rests(track, limits):
                    closed = _close(track, limits, True, hauls, closed)
                elif point.sog >= 0:
                    margin_kn = min(point.sog - least_kn, most_kn - point.sog) if index < passage else -1.0
                    at_work[index] = margin_kn >= 0
                    now.at_work |= margin_kn >= 0
                    _weigh(track, point, step_ms, margin_kn, rested)
                    if _is_broken(track):
                        closed = _close(track, limits, False, hauls, closed)
        if header.ends or not is_followed:
            # Boats switch off as they berth.
            at_rest = not is_followed or _has_stopped(track) or track.waters != OPEN_SEA
            closed = _close(track, limits, at_rest, hauls, closed)
        if is_followed:
            _describe(track, limits, now)
        now.fishing_ms += track.hauled_ms
        for haul in hauls[first:closed][::-1]:
            haul.window = window
            # One that was found to have ended long ago must not end the stay that followed it.
            if haul.end.t > track.spot.t or not haul.was_told:
                now.since = haul.start.t
        if header.ends or not is_followed:
            track.newest_t = 0
    return closed


@part_of_kernel
def _passage_from(header: np.record, points: np.ndarray, most_kn: float) -> int:
    """A label speaks of the window's end: so of its last slow stretch, once that is long enough to show."""
    index = header.stop
    while index > header.first_new and points[index - 1].sog <= most_kn:
        index -= 1
    is_long = index < header.stop and points[header.stop - 1].t - points[index].t >= _SHOWS_AFTER_MS
    return index if is_long or index == header.first_new else header.stop


@part_of_kernel
def _mark(mark: np.record, at: np.record, t: int) -> None:
    mark.t, mark.lat, mark.lon, mark.odometer_m = t, at.lat, at.lon, at.odometer_m


@part_of_kernel
def _move(track: np.record, point: np.record, waters: int) -> int:
    """Takes the next point, and gives the time since the last."""
    step_ms = min(point.t - track.newest_t, _LONGEST_STEP_MS) if track.newest_t else 0
    if not track.newest_t or distance_m(point.lat, point.lon, track.spot.lat, track.spot.lon) > _SPOT_M:
        _mark(track.spot, point, point.t)
    if waters != AS_BEFORE:
        track.waters = waters
    # Hours at anchor would hide the speed at which it works.
    if track.waters != HARBOUR and point.sog >= 0 and point.t - track.spot.t < _MANOEUVRE_MS:
        count(track.minutes, point.sog, point.t // MINUTE_MS - (point.t - step_ms) // MINUTE_MS)
    track.hurries = step_ms > _BREAK_MS and point.odometer_m - track.newest_m > knots_m(_HURRY_KN, step_ms)
    track.newest_t, track.newest_m = point.t, point.odometer_m
    return step_ms


@part_of_kernel
def _tends(track: np.record) -> bool:
    """Whether lying still here is lying to its gear."""
    return track.manner == CREEPS and track.waters == OPEN_SEA


@part_of_kernel
def _rests(track: np.record, limits: np.record) -> bool:
    longest_ms = max(limits.tending_ms if _tends(track) else 0, _RESTS_AFTER_MS)
    is_ashore = track.waters == HARBOUR or (track.waters == INLAND and track.only_at_sea)
    return is_ashore or track.newest_t - track.spot.t > longest_ms


@part_of_kernel
def _has_stopped(track: np.record) -> bool:
    """It looks as if it will come to rest."""
    return track.newest_t - track.spot.t > _MANOEUVRE_MS and not _tends(track)


@part_of_kernel
def _weigh(track: np.record, point: np.record, step_ms: int, margin_kn: float, rested: bool) -> None:
    """A report speaks for half the step on either side of it, so a single one on an hourly feed is an hour's haul."""
    if margin_kn >= 0:
        if not track.is_open:
            _mark(track.start, point, max(point.t - step_ms // 2, track.hauled_t))
            track.is_open, track.from_rest, track.was_told = True, rested, False
            track.belief_ms = track.weighed_ms = 0.0
            track.made_way = step_ms > _BREAK_MS and knots_m(point.sog, step_ms) > _SPOT_M
            track.slowed = False
        _mark(track.end, point, point.t)
        track.made_way |= distance_m(point.lat, point.lon, track.start.lat, track.start.lon) > _SPOT_M
        track.broken_ms = max(track.broken_ms - step_ms, 0.0)
    elif track.is_open:
        if point.t - track.end.t <= step_ms:
            track.end.t += step_ms // 2
        track.broken_ms += step_ms
    track.slowed |= not track.hurries
    if track.is_open and not _is_broken(track):
        track.belief_ms += max(step_ms, 1) / (1 + math.exp(-margin_kn / _DOUBT_KN))
        track.weighed_ms += max(step_ms, 1)


@part_of_kernel
def _is_broken(track: np.record) -> bool:
    return track.broken_ms >= (_BREAK_OF_TOW_MS if track.manner == TOWS else _BREAK_MS)


@part_of_kernel
def _sure_ms(track: np.record) -> int:
    """How much of the open spell stands if the vessel turns out to have come to rest."""
    return min(track.spot.t, track.end.t) - track.start.t


@part_of_kernel
def _is_sure(track: np.record, limits: np.record) -> bool:
    return (
        track.is_open and track.fishes and track.made_way and _sure_ms(track) >= max(_MANOEUVRE_MS, limits.shortest_ms)
    )


@part_of_kernel
def _is_likely(track: np.record, limits: np.record) -> bool:
    """Whether the open spell is a haul if the vessel steams off now."""
    shortest_ms = _MANOEUVRE_MS if track.from_rest else _SHORTEST_TOW_MS if track.manner == TOWS else 0
    is_work = track.made_way or _tends(track) or track.start.t - track.hauled_t < _ON_GROUNDS_MS
    is_long = track.end.t - track.start.t >= max(shortest_ms, limits.shortest_ms)
    return track.is_open and track.fishes and track.slowed and is_work and is_long


@part_of_kernel
def _close(track: np.record, limits: np.record, at_rest: bool, hauls: np.ndarray, closed: int) -> int:
    is_haul = _is_sure(track, limits) if at_rest else _is_likely(track, limits)
    track.is_open, track.broken_ms = False, 0.0
    if not is_haul:
        return closed
    haul, end = hauls[closed], track.spot if at_rest and track.spot.t < track.end.t else track.end
    _mark(haul.start, track.start, track.start.t)
    _mark(haul.end, end, end.t)
    haul.was_told = track.was_told
    haul.confidence = track.confidence = track.belief_ms / track.weighed_ms
    track.hauled_ms, track.hauled_t = track.hauled_ms + end.t - track.start.t, end.t
    return closed + 1


@part_of_kernel
def _describe(track: np.record, limits: np.record, now: np.record) -> None:
    if not track.fishes or _rests(track, limits):
        return
    now.fishing_ms = _sure_ms(track) if _is_sure(track, limits) else 0
    now.may_fish = track.waters == OPEN_SEA or track.newest_t - track.hauled_t < _ON_GROUNDS_MS
    if _is_likely(track, limits) and not _has_stopped(track):
        now.confidence = track.belief_ms / track.weighed_ms
        if _is_sure(track, limits) or (_tends(track) and track.end.t - track.start.t >= _MANOEUVRE_MS):
            now.since, track.was_told = track.start.t, True
    elif track.newest_t - track.hauled_t < _BETWEEN_HAULS_MS:
        now.confidence = track.confidence


_BLANK = np.zeros(1, _TRACK)
