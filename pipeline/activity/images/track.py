"""The default image: a small map of the window, and a strip that shows it against time.

The map keeps shape (one scale for both axes) and time order (a channel of age). The strip keeps scale, and gives
most of its columns to the window's end. Neither shows the course or how often the vessel reports: feeds differ in
those, and compressed tracks lose them.
"""

import math

import numpy as np

from pipeline.activity.images.lines import SPEED_STEPS, draw_line, speed_step
from pipeline.geo import turn_deg
from pipeline.kernels import compiled, compiled_with
from pipeline.tracks.batches import SOG_DERIVED, Windows
from pipeline.units import EARTH_RADIUS_M, HOUR_MS, KNOT_M_PER_S, MINUTE_MS

MAP_PX = 32
SPEED, AGE, CLOSE_UP = range(3)
"""The map's channels. The first two show the whole window; the third its last part, in a box of its own."""
CLOSE_UP_SHARE = 0.25
SMALLEST_BOX_M = 100.0
"""Keeps the GPS jitter of a ship at its berth a small blot."""

COLUMNS = 48
COVERED, SOG, SOG_REPORTED, PROGRESS, TURN, FROM_END, FROM_MIDDLE, BOX, SWING_KNOWN, SWING = range(10)
ROWS = SWING + 1
SWING_BELOW_KN = 1.0
"""The heading shows only during the stop that ends the window. Under way, having one only tells the kind of ship."""
_back = np.linspace(0, 1, COLUMNS + 1)
COLUMN_EDGES = 0.25 * _back + 0.75 * _back**2
"""Age as a share of the window. In 4 hours the newest column is 80 seconds wide and the oldest 9 minutes."""
GAP_MS = 30 * MINUTE_MS
"""Across a longer gap the position is a guess, and the strip says so."""

MAP_SHAPE, STRIP_SHAPE = (MAP_PX, MAP_PX, 3), (COLUMNS, ROWS)


def track_images(windows: Windows, window_h: float) -> tuple[np.ndarray, np.ndarray]:
    """Maps and strips, with values near [0, 1]. A strip's first column is the newest."""
    maps = np.empty((len(windows), *MAP_SHAPE), np.float32)
    strips = np.empty((len(windows), *STRIP_SHAPE), np.float32)
    starts, stops = windows.headers["start"].copy(), windows.headers["stop"].copy()
    draw_into(windows.points, starts, stops, float(window_h * HOUR_MS), maps, strips)
    return maps, strips


@compiled_with(nogil=True)
def draw_into(
    points: np.ndarray, starts: np.ndarray, stops: np.ndarray, window_ms: float, maps: np.ndarray, strips: np.ndarray
) -> None:
    """Over whatever the first images of `maps` and `strips` held."""
    longest = 1
    for window in range(len(starts)):
        longest = max(longest, stops[window] - starts[window])
    path = np.empty((longest, 6))
    for window in range(len(starts)):
        _wipe(maps[window].reshape(-1))
        _wipe(strips[window].reshape(-1))
        if stops[window] > starts[window]:
            count = _project(points, starts[window], stops[window], window_ms, path)
            box_m = _draw_map(path, count, window_ms, False, maps, window)
            _draw_map(path, count, window_ms * CLOSE_UP_SHARE, True, maps, window)
            _draw_strip(path, count, window_ms, box_m, strips, window)


@compiled
def _wipe(values: np.ndarray) -> None:
    for at in range(len(values)):
        values[at] = 0


# A path's columns. Its first row is the newest point, which is the origin.
_AGE_MS, _EAST_M, _NORTH_M, _KN, _REPORTED, _HEADING = range(6)


@compiled
def _project(points: np.ndarray, start: int, stop: int, window_ms: float, path: np.ndarray) -> int:
    """Orthographic projection about the last point, which has no seam and no pole. Returns the points in the window."""
    last = points[stop - 1]
    sin_lat, cos_lat = math.sin(math.radians(last.lat)), math.cos(math.radians(last.lat))
    count = 0
    while count < stop - start and last.t - points[stop - 1 - count].t <= window_ms:
        point = points[stop - 1 - count]
        sin_north, cos_north = _sin_cos(math.radians(point.lat - last.lat))
        sin_east, cos_east = _sin_cos(math.radians(turn_deg(point.lon - last.lon)))
        cos_here = cos_lat * cos_north - sin_lat * sin_north
        path[count, _AGE_MS] = last.t - point.t
        path[count, _EAST_M] = EARTH_RADIUS_M * cos_here * sin_east
        path[count, _NORTH_M] = EARTH_RADIUS_M * (sin_north + sin_lat * cos_here * (1 - cos_east))
        reported = point.sog >= 0 and not point.flags & SOG_DERIVED
        path[count, _KN] = point.sog if reported else 0.0
        path[count, _REPORTED] = 1.0 if reported else 0.0
        path[count, _HEADING] = point.heading
        count += 1
    # A speed derived from reports seconds apart is mostly jitter, so take it again over a minute or more.
    for i in range(count):
        if not path[i, _REPORTED] and count > 1:
            newer = min(i, count - 2)
            older = newer + 1
            while older < count - 1 and path[older, _AGE_MS] - path[newer, _AGE_MS] < MINUTE_MS:
                older += 1
            moved_m = _length(
                path[older, _EAST_M] - path[newer, _EAST_M], path[older, _NORTH_M] - path[newer, _NORTH_M]
            )
            path[i, _KN] = moved_m * 1000 / max(path[older, _AGE_MS] - path[newer, _AGE_MS], 1.0) / KNOT_M_PER_S
    return count


@compiled
def _sin_cos(angle: float) -> tuple[float, float]:
    """The series is good to a millimetre on the small angles of nearly every window, and much quicker."""
    if abs(angle) > 0.02:
        return math.sin(angle), math.cos(angle)
    square = angle * angle
    return angle * (1 - square * (1 / 6)), 1 - square * (0.5 - square * (1 / 24))


@compiled
def _length(east_m: float, north_m: float) -> float:
    return math.sqrt(east_m * east_m + north_m * north_m)


@compiled
def _draw_map(path: np.ndarray, count: int, span_ms: float, close_up: bool, maps: np.ndarray, window: int) -> float:
    """Oldest first, so that newer lines lie on top. Returns the side of the box."""
    west = east = south = north = 0.0
    oldest = 0
    while oldest + 1 < count and path[oldest + 1, _AGE_MS] <= span_ms:
        oldest += 1
        west, east = min(west, path[oldest, _EAST_M]), max(east, path[oldest, _EAST_M])
        south, north = min(south, path[oldest, _NORTH_M]), max(north, path[oldest, _NORTH_M])
    box_m = max(east - west, north - south, SMALLEST_BOX_M)
    px_per_m = (MAP_PX - 1) / box_m
    x = y = 0
    for i in range(oldest, -1, -1):
        to_x = int(MAP_PX / 2 + (path[i, _EAST_M] - (west + east) / 2) * px_per_m)
        to_y = int(MAP_PX / 2 - (path[i, _NORTH_M] - (south + north) / 2) * px_per_m)
        if i == oldest:
            x, y = to_x, to_y
        draw_line(maps, window, CLOSE_UP if close_up else AGE, x, y, to_x, to_y, 1 - 0.75 / span_ms * path[i, _AGE_MS])
        if not close_up:
            draw_line(maps, window, SPEED, x, y, to_x, to_y, (1 + speed_step(path[i, _KN])) * (1 / SPEED_STEPS))
        x, y = to_x, to_y
    return box_m


@compiled
def _shade(value: float, unit: float) -> float:
    """A log scale that is flat below `unit`, and reaches 1 at 150 units."""
    return 0.2 * math.log(np.float32(1 + value / unit))


@compiled
def _draw_strip(path: np.ndarray, count: int, window_ms: float, box_m: float, strips: np.ndarray, window: int) -> None:
    """The path is interpolated at fixed ages, so that a track looks the same at any report rate."""
    span_ms = path[count - 1, _AGE_MS]
    if span_ms <= 0:
        return
    middle_east = middle_north = 0.0
    for i in range(1, count):
        weight = (path[i, _AGE_MS] - path[i - 1, _AGE_MS]) * (0.5 / span_ms)
        middle_east += weight * (path[i, _EAST_M] + path[i - 1, _EAST_M])
        middle_north += weight * (path[i, _NORTH_M] + path[i - 1, _NORTH_M])
    age = east = north = step_east = step_north = step_m = 0.0
    speed_kn, reported, box = path[0, _KN], path[0, _REPORTED], _shade(box_m - SMALLEST_BOX_M, 300.0)
    older, stopped, heading = 1, True, path[0, _HEADING]
    for column in range(COLUMNS):
        if age >= span_ms:
            break
        next_age = min(COLUMN_EDGES[column + 1] * window_ms, span_ms)
        while path[older, _AGE_MS] < next_age:
            older += 1
        newer = older - 1
        gap_ms = path[older, _AGE_MS] - path[newer, _AGE_MS]
        share = (next_age - path[newer, _AGE_MS]) / gap_ms
        next_east = path[newer, _EAST_M] + share * (path[older, _EAST_M] - path[newer, _EAST_M])
        next_north = path[newer, _NORTH_M] + share * (path[older, _NORTH_M] - path[newer, _NORTH_M])
        moved_m = _length(next_east - east, next_north - north)
        along = (next_east - east) * step_east + (next_north - north) * step_north
        strips[window, column, COVERED] = 1.0 if gap_ms <= GAP_MS else 0.5
        strips[window, column, SOG] = _shade(speed_kn, 0.5)
        strips[window, column, SOG_REPORTED] = reported
        strips[window, column, PROGRESS] = _shade(moved_m * 1000 / (next_age - age) / KNOT_M_PER_S, 0.1)
        # The sine of half the turn. The added area fades it out on steps of a few metres, whose direction is noise.
        strips[window, column, TURN] = math.sqrt(max(moved_m * step_m - along, 0.0) / (2 * moved_m * step_m + 50.0))
        strips[window, column, FROM_END] = _shade(_length(next_east, next_north), 10.0)
        strips[window, column, FROM_MIDDLE] = _shade(_length(east - middle_east, north - middle_north), 10.0)
        strips[window, column, BOX] = box
        stopped = stopped and speed_kn < SWING_BELOW_KN
        swing_deg = heading - path[0, _HEADING]
        if stopped and not math.isnan(swing_deg):
            strips[window, column, SWING_KNOWN] = 1.0
            strips[window, column, SWING] = _shade(abs(turn_deg(swing_deg)), 2.0)
        heading = path[newer if share < 0.5 else older, _HEADING]
        step_east, step_north, step_m = next_east - east, next_north - north, moved_m
        age, east, north, reported = next_age, next_east, next_north, path[older, _REPORTED]
        speed_kn = path[newer, _KN] + share * (path[older, _KN] - path[newer, _KN])
