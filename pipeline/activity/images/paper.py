"""The image of "A Deep Learning Streaming Methodology for Trajectory Classification", section 3.2."""

import numpy as np

from pipeline.activity.images.lines import SPEED_COLOURS, draw_line, speed_step
from pipeline.geo import turn_deg
from pipeline.kernels import compiled, compiled_with
from pipeline.tracks.batches import Windows

PAPER_SIZE_PX = 224
_PALETTE = np.vstack([np.full((1, 3), 255, np.uint8), SPEED_COLOURS])


def paper_images(windows: Windows, size_px: int = PAPER_SIZE_PX) -> np.ndarray:
    """The track stretched to its box: RGB on white, north up. A position has its speed's colour, a line the first."""
    colours = np.zeros((len(windows), size_px, size_px, 1), np.uint8)
    _draw(windows.points, windows.headers["start"].copy(), windows.headers["stop"].copy(), colours)
    return _PALETTE.take(colours[..., 0], axis=0)


@compiled
def _pixel(offset: float, extent: float, size: int) -> int:
    """Equations 5 to 8, counted from 0. They divide by zero for a ship that lies still; it goes in the middle."""
    return min(max(int(offset / extent * size), 1), size) - 1 if extent > 0 else size // 2


@compiled_with(nogil=True)
def _draw(points: np.ndarray, starts: np.ndarray, stops: np.ndarray, colours: np.ndarray) -> None:
    size = colours.shape[1]
    for window in range(len(starts)):
        start, count = starts[window], stops[window] - starts[window]
        if count == 0:
            continue
        origin = points[start]
        west = east = 0.0
        south = north = origin.lat
        for i in range(start, start + count):
            lon = turn_deg(points[i].lon - origin.lon)
            west, east = min(west, lon), max(east, lon)
            south, north = min(south, points[i].lat), max(north, points[i].lat)
        x, y = np.empty(count, np.int64), np.empty(count, np.int64)
        for i in range(count):
            x[i] = _pixel(turn_deg(points[start + i].lon - origin.lon) - west, east - west, size)
            y[i] = size - 1 - _pixel(points[start + i].lat - south, north - south, size)
            if i:
                draw_line(colours, window, 0, x[i - 1], y[i - 1], x[i], y[i], 1)
        for i in range(count):
            colours[window, y[i], x[i], 0] = 1 + speed_step(points[start + i].sog)
