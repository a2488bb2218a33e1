"""Follows each track's spells, and closes them as hauls.

The hauls of a vessel that is not yet taken for a fisher are held. They stand if it proves one while it is still on
its grounds, so a boat's first hauls count although they are the evidence.
"""

import numpy as np

from pipeline.fishing import spell
from pipeline.fishing.settings import HaulSettings
from pipeline.fishing.speeds import CREEPS, UNKNOWN, steaming_kn, working_kn
from pipeline.fishing.spell import MANOEUVRE_MS, ON_GROUNDS_MS, is_likely, is_sure, mark, rests, sure_until_t, tends
from pipeline.fishing.waters import AS_BEFORE, HARBOUR, OPEN_SEA
from pipeline.kernels import compiled, part_of_kernel
from pipeline.stage.hauled import HAUL, HAULED, Hauled
from pipeline.state.arrays import chosen, concatenated
from pipeline.state.declared import Stateful, array, per_track
from pipeline.tracks.batches import Windows
from pipeline.tracks.stopped import SAILING_KN
from pipeline.units import HOUR_MS, MINUTE_MS

_LAG_MS = 15 * MINUTE_MS
"""A change of speed takes this long to show in a label."""


class HaulSegmenter(Stateful):
    _tracks = per_track(spell.TRACK)
    _held = array(HAUL)

    def __init__(self, settings: HaulSettings) -> None:
        limits = settings.haul_speed_share, settings.haul_min * MINUTE_MS, settings.haul_still_h * HOUR_MS
        self._limits: np.ndarray = np.array([limits], spell.LIMITS)

    def feed(self, windows: Windows, standings: np.ndarray, waters: np.ndarray) -> Hauled:
        headers, points = windows.headers, windows.points
        self.make_room(int(headers["slot"].max(initial=-1)) + 1)
        most = int((headers["stop"] - headers["first_new"])[standings["is_followed"]].sum()) + len(headers)
        hauls, hauled, at_work = np.empty(most, HAUL), np.zeros(len(headers), HAULED), np.zeros(len(points), np.bool_)
        closed = _follow(headers, points, standings, waters, self._limits, self._tracks, hauls, hauled, at_work)
        return Hauled(self._standing(hauls[:closed], headers["slot"], hauled["released_t"]), hauled, at_work)

    def _standing(self, closed: np.ndarray, slots: np.ndarray, released_t: np.ndarray) -> np.ndarray:
        """Those of the new and the held hauls that stand now, in order. It keeps those that may still."""
        hauls = concatenated([self._held, closed])
        stands = hauls["held_t"] == 0
        for window in np.flatnonzero(released_t):
            released = (hauls["slot"] == slots[window]) & (hauls["held_t"] == released_t[window])
            hauls["window"][released], stands[released] = window, True
        self._held = chosen(hauls, ~stands & (hauls["held_t"] == self._tracks["held"]["t"][hauls["slot"]]))
        return chosen(hauls, np.flatnonzero(stands)[np.argsort(hauls["window"][stands], kind="stable")])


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
        header, standing, now, first = headers[window], standings[window], hauled[window], closed
        if header.first:
            tracks[header.slot] = _BLANK[0]
        track = tracks[header.slot]
        track.fishes = standing.is_fisher or (track.fishes and is_sure(track, limits))
        if track.fishes and track.held.t:
            mark(now.since, track.held, track.held.t)
            now.released_t, track.held.t = track.held.t, 0
            track.hauled_ms += track.held_ms
        if standing.is_followed:
            least_kn, most_kn, track.manner = working_kn(track.minutes, limits.share)
            if standing.longlines or (standing.trawls and track.manner == CREEPS):
                track.manner = CREEPS if standing.longlines else UNKNOWN
            line_kn = limits.share * steaming_kn(track.minutes)
            passage = _passage_from(header, points, most_kn) if standing.on_passage else header.stop
            for index in range(header.first_new, header.stop):
                point = points[index]
                if not track.newest_t:
                    track.from_rest = waters[index] != OPEN_SEA
                if waters[index] != AS_BEFORE and (track.waters == HARBOUR) != (waters[index] == HARBOUR):
                    closed = _close(track, limits, True, hauls, closed)
                step_ms = spell.move(track, point, waters[index])
                if rests(track, limits):
                    closed, track.from_rest = _close(track, limits, True, hauls, closed), True
                    continue
                if standing.longlines and track.waters == OPEN_SEA:
                    # It sets at nearly its steaming speed, but over its set, soak and haul it gets nowhere.
                    margin_kn = line_kn - spell.made_good_kn(track)
                elif point.sog >= 0:
                    margin_kn = min(point.sog - least_kn, most_kn - point.sog) if index < passage else -1.0
                else:
                    continue
                at_work[index] = margin_kn >= 0
                now.at_work |= margin_kn >= 0
                spell.weigh(track, point, step_ms, margin_kn)
                if spell.is_broken(track):
                    closed = _close(track, limits, False, hauls, closed)
                if track.waters == HARBOUR or (point.sog > most_kn + SAILING_KN and not track.is_open):
                    track.from_rest = track.waters == HARBOUR
        if header.ends or not standing.is_followed:
            # Boats switch off as they berth.
            closed = _close(track, limits, not standing.is_followed or track.waters != OPEN_SEA, hauls, closed)
        for haul in hauls[first:closed]:
            haul.window, haul.slot = window, header.slot
            if track.fishes and not now.since.t:
                mark(now.since, haul.start, haul.start.t)
        if track.fishes:
            _describe(track, limits, now)
        now.fishing_ms += track.hauled_ms
        if header.ends or not standing.is_followed:
            track.newest_t = track.held.t = 0
        elif not track.is_open and track.newest_t - track.hauled_t > ON_GROUNDS_MS:
            track.held.t = 0
    return closed


@part_of_kernel
def _passage_from(header: np.record, points: np.ndarray, most_kn: float) -> int:
    """A label speaks of the window's end: so of its last slow stretch, once that is long enough to show."""
    index = header.stop
    while index > header.first_new and points[index - 1].sog <= most_kn:
        index -= 1
    is_long = index < header.stop and points[header.stop - 1].t - points[index].t >= _LAG_MS
    return index if is_long or index == header.first_new else header.stop


@part_of_kernel
def _close(track: np.record, limits: np.record, at_rest: bool, hauls: np.ndarray, closed: int) -> int:
    is_haul = is_sure(track, limits) if at_rest else is_likely(track, limits)
    track.is_open, track.broken_ms = False, 0.0
    if not is_haul:
        return closed
    haul, end = hauls[closed], track.spot if at_rest and track.spot.t < track.end.t else track.end
    mark(haul.start, track.start, track.start.t)
    mark(haul.end, end, end.t)
    haul.confidence = track.confidence = track.belief_ms / track.weighed_ms
    if track.fishes:
        track.hauled_ms += end.t - track.start.t
    else:
        if not track.held.t:
            mark(track.held, track.start, track.start.t)
            track.held_ms = 0
        track.held_ms += end.t - track.start.t
    haul.held_t, track.hauled_t, track.from_rest = track.held.t, end.t, False
    return closed + 1


@part_of_kernel
def _describe(track: np.record, limits: np.record, now: np.record) -> None:
    now.from_t, now.until_t = now.since.t, track.hauled_t
    if rests(track, limits):
        return
    now.fishing_ms = sure_until_t(track) - track.start.t if is_sure(track, limits) else 0
    now.may_fish = track.waters == OPEN_SEA or track.newest_t - track.hauled_t < ON_GROUNDS_MS
    now.may_be_hauling = track.is_open and not track.from_rest and not track.in_harbour
    if is_likely(track, limits):
        now.confidence, now.is_hauling = track.belief_ms / track.weighed_ms, True
        now.from_t, now.until_t = now.from_t or track.start.t, max(now.until_t, sure_until_t(track))
        is_long = is_sure(track, limits) or (tends(track) and track.end.t - track.start.t >= MANOEUVRE_MS)
        if is_long and not now.since.t:
            mark(now.since, track.start, track.start.t)
    elif track.newest_t - track.hauled_t < _LAG_MS and track.waters != HARBOUR:
        now.confidence = track.confidence


_BLANK = np.zeros(1, spell.TRACK)
