"""The straight legs between a track's reports, and what they touch. A leg goes the short way round the world."""

import numpy as np
import shapely

from pipeline.places.layers import CELLS_PER_DEG, Layer

_HALVINGS = 24
"""They find the edge of an area to within a centimetre, on a leg of 100 km."""


def legs_near(layer: Layer, starts: np.ndarray, ends: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The indices of the legs that may touch the layer, and their coordinates: by leg, start or end, and x or y.

    `starts` and `ends` have `lat` and `lon`. A leg across the antimeridian comes twice, once as seen from each side.
    """
    moves, leaves_cell = np.zeros((2, len(starts)), np.bool_)
    for axis in ("lat", "lon"):
        moves |= starts[axis] != ends[axis]
        leaves_cell |= np.floor(starts[axis] * CELLS_PER_DEG) != np.floor(ends[axis] * CELLS_PER_DEG)
    which = np.flatnonzero(moves & (leaves_cell | layer.may_hold(ends["lat"].copy(), ends["lon"].copy())))
    legs = np.array([[side[axis][which] for axis in ("lon", "lat")] for side in (starts, ends)]).transpose(2, 0, 1)
    turns_deg = 360 * np.rint((legs[:, 1, 0] - legs[:, 0, 0]) / 360)
    legs[:, 1, 0] -= turns_deg
    wrapped = legs[wraps := turns_deg != 0]
    wrapped[:, :, 0] += turns_deg[wraps, None]
    return np.append(which, which[wraps]), np.concatenate([legs, wrapped])


def between(starts: np.ndarray, ends: np.ndarray, shares: np.ndarray) -> dict[str, np.ndarray]:
    """The `t`, `lat` and `lon` at that share of each leg."""
    east_deg = (ends["lon"] - starts["lon"] + 180) % 360 - 180
    return {
        "t": starts["t"] + np.rint(shares * (ends["t"] - starts["t"])).astype(np.int64),
        "lat": starts["lat"] + shares * (ends["lat"] - starts["lat"]),
        "lon": (starts["lon"] + shares * east_deg + 180) % 360 - 180,
    }


def crossed(legs: np.ndarray, segments: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For pairs of a leg and a line's segment: at what share of the leg it crosses, or NaN; and if from the left.

    A point on a line counts as being on its right. So a report on the line, or a vertex on the leg, is one crossing.
    """
    before, after = (_leftness(segments, legs[:, end]) for end in (0, 1))
    first, last = (_leftness(legs, segments[:, end]) for end in (0, 1))
    crosses = ((before > 0) != (after > 0)) & ((first > 0) != (last > 0))
    return np.divide(before, before - after, out=np.full(len(legs), np.nan), where=crosses), before > 0


def passages(layer: Layer, legs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The legs that pass through an area with neither end in it, each with the shares at which it enters and leaves."""
    lines = shapely.linestrings(legs)
    which, areas = np.unique(np.array(layer.near(lines)), axis=1)
    for end in (0, 1):
        outside = ~shapely.intersects_xy(layer.shapes[areas], *legs[which, end].T)
        which, areas = which[outside], areas[outside]
    touches = shapely.intersects(layer.shapes[areas], lines[which])
    which, shapes = which[touches], layer.shapes[areas[touches]]
    return which, np.column_stack([_first_inside(shapes, legs[which]), 1 - _first_inside(shapes, legs[which, ::-1])])


def _first_inside(shapes: np.ndarray, legs: np.ndarray) -> np.ndarray:
    """By halving, which uses the shape's index. To intersect a leg with a national border would take seconds."""
    inside = np.ones(len(legs))
    for width in 0.5 ** np.arange(1, _HALVINGS + 1) if len(legs) else ():
        ends = legs[:, 0] + (inside - width)[:, None] * (legs[:, 1] - legs[:, 0])
        inside -= width * shapely.intersects(shapes, shapely.linestrings(np.stack([legs[:, 0], ends], axis=1)))
    return inside


def _leftness(segments: np.ndarray, points: np.ndarray) -> np.ndarray:
    along, to_point = segments[:, 1] - segments[:, 0], points - segments[:, 0]
    return along[:, 0] * to_point[:, 1] - along[:, 1] * to_point[:, 0]
