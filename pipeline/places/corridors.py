"""The water on either side of cables and pipelines, as areas."""

from functools import lru_cache

import numpy as np
import shapely

from pipeline.places.lines import GATE, Lines
from pipeline.places.zones import Area, Zones
from pipeline.units import DEGREE_M

_LONGEST_PIECE_DEG = 1.0
"""Over more, the length of a degree of longitude changes too much."""


@lru_cache(maxsize=2)
def corridors(lines: Lines, within_m: float) -> Zones:
    """Once a process, however many shards it has."""
    laid = (line for line in lines.lines if line.kind != GATE)
    return Zones(tuple(Area(line.name, _widened(line.shape, within_m), None) for line in laid))


def _widened(line: shapely.Geometry, within_m: float) -> shapely.Geometry:
    parts = shapely.get_parts(shapely.segmentize(line, _LONGEST_PIECE_DEG))
    points, part = shapely.get_coordinates(parts, return_index=True)
    starts = np.flatnonzero(np.diff(part) == 0)
    pieces = np.stack([points[starts], points[starts + 1]], axis=1)
    scales = np.column_stack([np.cos(np.radians(pieces[:, :, 1].mean(axis=1))), np.ones(len(pieces))])
    strips = shapely.buffer(shapely.linestrings(pieces * scales[:, None]), within_m / DEGREE_M, quad_segs=3)
    points, strip = shapely.get_coordinates(strips, return_index=True)
    strips = shapely.set_coordinates(strips, points / scales[strip])
    return shapely.intersection(shapely.union_all(strips), shapely.box(-180, -90, 180, 90))
