"""Packs land polygons into a `Shoreline`."""

import gzip
from pathlib import Path

import numpy as np
import shapely

from pipeline import geo
from pipeline.places.shore import BRANCHES, CELL_MIDDLE, CELL_STEPS, JOINED, STEPS_PER_DEG, Shoreline
from pipeline.units import DEGREE_M, EARTH_RADIUS_M

_TOLERANCE_M, _POLAR_TOLERANCE_M, _POLAR_DEG = 110, 220, 62
"""A quarter of the shoreline is nearer the poles, where few ships go."""
_LONGEST_EDGE_DEG = 0.1
_STRETCH_POINTS, _RUN_POINTS, _LEAF_POINTS = 400, 32, 56
_TILE_STEPS = STEPS_PER_DEG // 2
"""A leaf's runs begin in one tile, so that its points fit in 15 bits."""
_SLACK = 10 / EARTH_RADIUS_M
"""Covers rounding to single precision, and an edge's bulge."""
_EAST, _NORTH = 360 * STEPS_PER_DEG, 180 * STEPS_PER_DEG


def land_without_lakes(lakes_file: Path) -> np.ndarray:
    from roaring_landmask import LandmaskProvider, Shapes

    land = shapely.get_parts(shapely.from_wkb(Shapes.wkb(LandmaskProvider.Osm)))
    lakes = shapely.make_valid(shapely.get_parts(shapely.from_geojson(gzip.decompress(lakes_file.read_bytes()))))
    lake, polygon = shapely.STRtree(land).query(lakes)
    shapely.prepare(land[polygon])
    meet = shapely.intersects(land[polygon], lakes[lake])
    for each in np.unique(polygon[meet]):
        water = shapely.union_all(lakes[lake[meet & (polygon == each)]])
        land[each] = shapely.difference(shapely.make_valid(land[each]), water)
    return shapely.get_parts(shapely.get_parts(land))


def packed(land: np.ndarray) -> Shoreline:
    points, joined = _simplified(*_lines(shapely.get_rings(land)))
    cells = _land_cells(points, joined)
    # Land is cut open along the antimeridian and at the South Pole. Those edges are no shore.
    on_frame = (points[:, 0] % _EAST == 0) | (points[:, 1] == 0)
    joined[1:] &= ~(on_frame[1:] & on_frame[:-1])
    is_shore = ~on_frame | joined | np.roll(joined, -1)
    points, joined = _in_runs(points[is_shore], joined[is_shore], _RUN_POINTS)
    points, joined, firsts = _in_leaves(points, joined)
    corners = np.minimum.reduceat(points, firsts)
    offsets = points - corners.repeat(np.diff(firsts, append=len(points)), axis=0)
    assert offsets.max() < JOINED
    offsets[joined, 1] |= JOINED
    leaves = np.column_stack([np.vstack([corners, [0, 0]]), np.append(firsts, len(points))])
    return Shoreline(offsets.astype("<u2"), leaves.astype("<i4"), _spheres(points, firsts), cells)


def _lines(lines: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Their points, and whether each is joined to the one before."""
    points, line = shapely.get_coordinates(lines, return_index=True)
    return points, np.diff(line, prepend=-1) == 0


def _in_runs(points: np.ndarray, joined: np.ndarray, edges: int) -> tuple[np.ndarray, np.ndarray]:
    """Cuts lines into runs of at most so many edges, by repeating a point."""
    index = np.arange(len(points))
    along = index - np.maximum.accumulate(np.where(joined, 0, index))
    is_cut = (along % edges == 0) & joined & np.roll(joined, -1)
    source = index.repeat(1 + is_cut)
    return points[source], joined[source] & (np.diff(source, prepend=-1) > 0)


def _simplified(points: np.ndarray, joined: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """In steps. A rock shrinks to a point, and stays. Lines may come to cross, which upsets no parity."""
    points, joined = _in_runs(points, joined, _STRETCH_POINTS)
    stretch = np.cumsum(~joined) - 1
    narrowing = np.cos(np.radians(np.minimum.reduceat(np.abs(points[:, 1]), np.flatnonzero(~joined))))
    lines = shapely.linestrings(points[:, 0] * narrowing[stretch], points[:, 1], indices=stretch)
    tolerance_m = np.where(narrowing < np.cos(np.radians(_POLAR_DEG)), _POLAR_TOLERANCE_M, _TOLERANCE_M)
    points, joined = _lines(shapely.simplify(lines, tolerance_m / DEGREE_M, preserve_topology=False))
    stretch = np.cumsum(~joined) - 1
    points[:, 0] /= narrowing[stretch]
    lines = shapely.linestrings(np.round((points + np.array([180, 90])) * STEPS_PER_DEG), indices=stretch)
    is_long = shapely.length(lines) > _LONGEST_EDGE_DEG * STEPS_PER_DEG
    lines[is_long] = shapely.segmentize(lines[is_long], _LONGEST_EDGE_DEG * STEPS_PER_DEG)
    points, joined = _lines(lines)
    points = np.round(points).astype(np.int64)
    moves = ~joined | np.diff(points, axis=0, prepend=0).any(axis=1)
    return points[moves], joined[moves]


def _land_cells(points: np.ndarray, joined: np.ndarray) -> np.ndarray:
    """Along each row of cell middles, every crossing turns water to land or back. No edge is as long as a cell."""
    (ax, ay), (bx, by) = points[np.flatnonzero(joined) - 1].T, points[joined].T
    row = np.ceil((np.minimum(ay, by) - CELL_MIDDLE) / CELL_STEPS).astype(np.int64)
    y = row * CELL_STEPS + CELL_MIDDLE
    ax, ay, bx, by, row, y = (each[y < np.maximum(ay, by)] for each in (ax, ay, bx, by, row, y))
    column = np.ceil((ax + (bx - ax) * (y - ay) / (by - ay) - CELL_MIDDLE) / CELL_STEPS).astype(np.int64)
    crossings = np.zeros((_NORTH // CELL_STEPS, _EAST // CELL_STEPS + 1), np.int64)
    np.add.at(crossings, (row, column), 1)
    is_land = crossings.cumsum(axis=1) % 2 == 1
    assert not is_land[:, -1].any(), "a ring is not closed"
    return np.packbits(is_land[:, :-1], axis=1)


def _in_leaves(points: np.ndarray, joined: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Sorts runs along a Hilbert curve and gathers neighbours. Also returns each leaf's first point."""
    firsts = np.flatnonzero(~joined)
    curve = _hilbert(*points[firsts].T)
    order = np.argsort(curve, kind="stable")
    sizes = np.diff(firsts, append=len(points))[order]
    starts = sizes.cumsum() - sizes
    source = (firsts[order] - starts).repeat(sizes) + np.arange(len(points))
    begins_leaf = (np.diff(curve[order] // _TILE_STEPS**2, prepend=-1) > 0) | (
        np.diff(starts // _LEAF_POINTS, prepend=-1) > 0
    )
    return points[source], joined[source], starts[begins_leaf]


def _hilbert(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    along = np.zeros(len(x), np.int64)
    for bit in reversed(range(_EAST.bit_length())):
        right, up = x >> bit & 1, y >> bit & 1
        along = along << 2 | (3 * right) ^ up
        mirror = -(right & ~up & 1)
        x, y = np.where(up, x, y ^ mirror), np.where(up, y, x ^ mirror)
    return along


def _spheres(points: np.ndarray, firsts: np.ndarray) -> np.ndarray:
    """Of every node of a heap whose last nodes are the leaves. Its spare nodes lie far from the Earth."""
    directions = geo.directions(*(points / STEPS_PER_DEG - np.array([180, 90])).T[::-1])
    levels: list[np.ndarray] = []
    while True:
        centres = (np.minimum.reduceat(directions, firsts) + np.maximum.reduceat(directions, firsts)) / 2
        away = np.linalg.norm(directions - centres.repeat(np.diff(firsts, append=len(points)), axis=0), axis=1)
        levels.insert(0, np.column_stack([centres, np.maximum.reduceat(away, firsts) + _SLACK]))
        if len(firsts) == 1:
            break
        firsts = firsts[::BRANCHES]
    for depth, level in enumerate(levels[:-1]):
        levels[depth] = np.vstack([level, np.tile([9.0, 9, 9, 0], (BRANCHES**depth - len(level), 1))])
    return np.vstack(levels).astype("<f4")
