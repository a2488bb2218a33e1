"""Online compression with a bound on the error, the state and the delay.

A segment that leaves the last vertex is a velocity. Each later report allows only the velocities that pass within
the tolerance of it at its own time: a disc. A report can end the segment if its own velocity lies in the discs of all
reports before it. A polygon inside each disc stands in for it, so the intersection of any number of them is just an
interval on each of a few axes, and dropped reports need not be remembered. This is the cone intersection of Lin et al.,
"One-pass trajectory simplification using the synchronous Euclidean distance". Here a report that cannot end the
segment does not close it: with GPS noise, one of the next few often can.
"""

import math
from typing import Any

import numpy as np

from pipeline.compression.settings import BOUNDED_TOLERANCE_M, CompressionSettings
from pipeline.compression.table import VERTEX, Pieces
from pipeline.kernels import compiled_with, kernel
from pipeline.state import packed_lists as lists
from pipeline.state.declared import Stateful, per_track
from pipeline.tracks.batches import Settled
from pipeline.units import HOUR_MS, MINUTE_MS

FULL_PIECE = 28
LOOKAHEAD = 12
HELD = FULL_PIECE + LOOKAHEAD
AXES = 8
STOPPED_KN, STARTED_KN = 0.5, 1.5  # apart, so that a noisy speed does not stop and start at every report
SWING_MS = 15 * MINUTE_MS  # a still ship's tighter tolerance starts this long after a vertex: jitter is quicker

# More than the WGS 84 ellipsoid's largest radius of curvature, so the bound holds by geodesic and by haversine.
_RADIUS_M = 6_400_000.0
_EAST = np.cos(np.arange(AXES) * np.pi / AXES)
_NORTH = np.sin(np.arange(AXES) * np.pi / AXES)
_INSCRIBED = math.cos(math.pi / (2 * AXES))
_STILL = 128  # in a held report's flags

# A track's held reports are: [:vertices] the open piece; [vertices] the best end so far for the open segment; up to
# [:tested] reports that could not end it; up to [:count] reports that wait to be tested.
_TRACK = np.dtype(
    [
        ("low", "f8", AXES),
        ("high", "f8", AXES),
        ("cos_lat", "f8"),  # of the last vertex
        ("sin_lat", "f8"),
        ("vertices", "i8"),
        ("tested", "i8"),
        ("count", "i8"),
    ]
)
_HELD = lists.packable(VERTEX)


class Bounded(Stateful):
    _tracks = per_track(_TRACK)
    _held = per_track(lists.list_of(_HELD))
    _pool = lists.pool()

    def __init__(self, settings: CompressionSettings) -> None:
        tolerance_m = BOUNDED_TOLERANCE_M if settings.tolerance_m is None else settings.tolerance_m
        self._limits = (
            tolerance_m / _RADIUS_M,
            float(settings.still_share),
            float(settings.swing_deg),
            float(settings.pause_min * MINUTE_MS),
            float(settings.piece_h * HOUR_MS),
        )

    def feed(self, settled: Settled) -> Pieces:
        self.make_room(int(settled.headers["slot"].max()) + 1)
        most = 2 * int((settled.headers["stop"] - settled.headers["start"]).sum()) + HELD * len(settled.headers)
        runs, offsets, vertices = np.empty(most, np.int64), np.empty(most + 1, np.int64), np.empty(most, VERTEX)
        unpacked, done, count = np.empty(HELD, _HELD), 0, 0
        given, made = (settled.headers, settled.points, self._limits), (runs, offsets, vertices.view(_HELD))
        offsets[0] = 0
        while True:
            done, count = _feed(self._tracks, self._held, self._pool, unpacked, *given, *made, done, count)
            if done == len(settled.headers):
                return Pieces(runs[:count], offsets[: count + 1], vertices[: offsets[count]])
            self._pool = lists.grown(self._pool)


@compiled_with(_nrt=False, nogil=True)
def _feed(
    tracks: np.ndarray,
    all_held: np.ndarray,
    pool: np.ndarray,
    held: np.ndarray,
    headers: np.ndarray,
    points: np.ndarray,
    limits: tuple[float, float, float, float, float],
    runs: np.ndarray,
    offsets: np.ndarray,
    out: np.ndarray,
    first_run: int,
    pieces: int,
) -> tuple[int, int]:
    """Takes runs until `pool` runs short. Gives the next run, and the number of pieces so far."""
    tolerance_rad, still_share, swing_deg, pause_ms, piece_ms = limits
    for run in range(first_run, len(headers)):
        header = headers[run]
        track, packed = tracks[header.slot], all_held[header.slot]
        if not lists.has_room(pool, packed, HELD):
            return run, pieces
        lists.unpack(pool, packed, held)
        for index in range(header.start, header.stop + header.ends):
            at_end = index == header.stop
            still, keep = not at_end and points[index].sog <= STOPPED_KN, True
            keep_last = breaks = overdue = at_end
            if track.count and not at_end:
                still, keep, keep_last, breaks, overdue = _judge(
                    track, held, points[index], swing_deg, pause_ms, piece_ms
                )
            if keep_last:
                _advance(track, held, tolerance_rad, still_share, keep_last)
            closes = breaks or overdue or track.vertices >= FULL_PIECE
            if closes and (track.vertices > 1 or (breaks and track.vertices and held[0].reports)):
                for vertex in range(track.vertices):
                    out[offsets[pieces] + vertex] = held[vertex]
                runs[pieces], offsets[pieces + 1] = run, offsets[pieces] + track.vertices
                pieces += 1
                _forget(track, held, track.vertices - 1, track.vertices - 1)
                track.vertices, held[0].reports, held[0].sog_sum = 1, 0, 0
            if breaks:
                track.vertices = track.tested = track.count = 0
            if not at_end:
                point, new = points[index], held[track.count]
                new.t, new.lat, new.lon, new.ship_type = point.t, point.lat, point.lon, point.ship_type
                new.sog, new.cog, new.heading, new.nav_status = point.sog, point.cog, point.heading, point.nav_status
                new.flags, new.reports, new.sog_sum = point.flags | (_STILL if still else 0), 1, 0
                track.count += 1
                _advance(track, held, tolerance_rad, still_share, keep)
        lists.replace(pool, packed, held[: track.count])
    return len(headers), pieces


@compiled_with(inline="always")
def _judge(
    track: Any, held: np.ndarray, point: Any, swing_deg: float, pause_ms: float, piece_ms: float
) -> tuple[bool, bool, bool, bool, bool]:
    """Whether the ship lies still, the point must be a vertex, the one before must, the line breaks, a piece is due."""
    last, vertex = held[track.count - 1], held[track.vertices - 1]
    was_still = last.flags & _STILL > 0
    still = point.sog < STARTED_KN if was_still else point.sog <= STOPPED_KN
    paused = point.t - last.t > pause_ms
    swung = still and swing_deg < abs(point.heading - vertex.heading) < 360 - swing_deg
    breaks = abs(point.lon - last.lon) > 180
    # An overdue piece ends at its last vertex, unless that would leave the next one soon overdue too.
    overdue = point.t - held[0].t > piece_ms
    stale = overdue and point.t - vertex.t > piece_ms / 2
    keep = paused or swung or (still and not was_still) or point.nav_status != last.nav_status
    return still, keep, paused or breaks or stale or (was_still and not still), breaks, overdue


@kernel
def _advance(track: Any, held: np.ndarray, tolerance_rad: float, still_share: float, keep_newest: bool) -> None:
    """Test the waiting reports, and make vertices where a segment can go no further."""
    while track.tested < track.count or (keep_newest and track.vertices < track.count):
        closed = track.tested == track.count or track.vertices == 0
        if not closed:
            anchor, point = held[track.vertices - 1], held[track.tested]
            north_rad, per_ms = math.radians(point.lat - anchor.lat), 1.0 / max(point.t - anchor.t, 1)
            east, north = math.radians(point.lon - anchor.lon) * track.cos_lat * per_ms, north_rad * per_ms
            # Nearer the equator than the vertex, a degree of longitude is longer. The cosine's tangent bounds it.
            widest = track.cos_lat + max(0.0, -north_rad * track.sin_lat) + tolerance_rad
            reach = _INSCRIBED * tolerance_rad * per_ms * track.cos_lat / widest
            if point.flags & _STILL and point.t - anchor.t > SWING_MS:
                reach *= still_share
            fits = True
            for axis in range(AXES):
                along = east * _EAST[axis] + north * _NORTH[axis]
                low, high = track.low[axis], track.high[axis]
                fits &= (low <= along) & (along <= high)
                track.low[axis], track.high[axis] = max(low, along - reach), min(high, along + reach)
                closed |= track.low[axis] > track.high[axis]
            if fits:
                for dropped in range(track.vertices, track.tested):
                    point.reports += held[dropped].reports
                    point.sog_sum += held[dropped].sog_sum + held[dropped].sog
                _forget(track, held, track.tested - track.vertices, track.tested)
            track.tested += 1
        if closed or track.tested - track.vertices >= LOOKAHEAD:
            lat_rad = math.radians(held[track.vertices].lat)
            track.cos_lat, track.sin_lat = math.cos(lat_rad), math.sin(lat_rad)
            track.tested = track.vertices = track.vertices + 1
            for axis in range(AXES):
                track.low[axis], track.high[axis] = -math.inf, math.inf


@kernel
def _forget(track: Any, held: np.ndarray, count: int, stop: int) -> None:
    """Drop the `count` held reports before `stop`."""
    for index in range(stop, track.count):
        held[index - count] = held[index]
    track.tested -= count
    track.count -= count
