"""Distance from the shore. Lakes are water. Rivers, canals and docks are not mapped: a position on land is in one.

The shoreline is a list of points in short runs, the leaves of a tree of bounding spheres. A grid says whether the
middle of each cell is land; a position is the same unless the line to it crosses the shore an odd number of times.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from pipeline.geo import distance_m, turn_deg
from pipeline.kernels import compiled, part_of_kernel
from pipeline.places.shipped import mapped
from pipeline.units import EARTH_RADIUS_M

STEPS_PER_DEG = 8192
"""Points are whole steps east of 180° W and north of the South Pole."""
CELL_STEPS = 1024
CELL_MIDDLE = CELL_STEPS / 2 + 0.371
"""Off the lattice, so that no point or edge of the shoreline lies on it."""
JOINED = 0x8000
"""Set in a point's northing if an edge leads to it from the point before."""
BRANCHES = 4
ANY_M = math.pi * EARTH_RADIUS_M
_NEAR_ENOUGH = 0.99
"""Far out, much of a coast is almost equally near. What cannot be 1 % nearer than the best so far is passed over."""


class Shoreline(NamedTuple):
    points: np.ndarray
    """East and north of their leaf's corner."""
    leaves: np.ndarray
    """The corner and the first point of each, and one more row for the end."""
    spheres: np.ndarray
    """Centre and radius, with the Earth's radius as 1. A heap: the root is first and the leaves are last."""
    land: np.ndarray
    """A bit for each cell."""


def shipped_shoreline() -> Shoreline:
    return Shoreline(*(mapped(f"shore-{part}") for part in Shoreline._fields))


def shore_m(lat: ArrayLike, lon: ArrayLike, shoreline: Shoreline | None = None, most_m: float = ANY_M) -> np.ndarray:
    """0 on land, and only there. NaN where there is no position. It is far quicker to look no further than `most_m`."""
    lat, lon = (np.array(each, np.float64, ndmin=1) for each in (lat, lon))
    return _distances(lat, lon, float(most_m), *(shoreline or shipped_shoreline()))


class ShoreSearch(NamedTuple):
    """The shoreline, with room to search it, for a kernel that allocates nothing."""

    shoreline: Shoreline
    nodes: np.ndarray
    bounds: np.ndarray

    @classmethod
    def shipped(cls) -> "ShoreSearch":
        return cls(shipped_shoreline(), np.empty(64, np.int64), np.empty(64))


@part_of_kernel
def is_inland(lat: float, lon: float, least_m: float, search: ShoreSearch) -> bool:
    """On land, and at least this far from the shore."""
    (points, leaves, spheres, land), east = search.shoreline, turn_deg(lon)
    if not _is_land(lat, east, points, leaves, spheres, land, search.nodes):
        return False
    return _nearest_m(lat, east, least_m, points, leaves, spheres, search.nodes, search.bounds) >= least_m


@compiled
def are_inland(lat: np.ndarray, lon: np.ndarray, least_m: float, search: ShoreSearch) -> np.ndarray:
    found = np.empty(len(lat), np.bool_)
    for i in range(len(lat)):
        found[i] = is_inland(lat[i], lon[i], least_m, search)
    return found


@compiled
def _distances(
    lat: np.ndarray,
    lon: np.ndarray,
    most_m: float,
    points: np.ndarray,
    leaves: np.ndarray,
    spheres: np.ndarray,
    land: np.ndarray,
) -> np.ndarray:
    found = np.full(len(lat), np.nan, np.float32)
    nodes, bounds = np.empty(64, np.int64), np.empty(64)
    for i in range(len(lat)):
        if abs(lat[i]) <= 90 and abs(lon[i]) <= 360:
            east = turn_deg(lon[i])
            if _is_land(lat[i], east, points, leaves, spheres, land, nodes):
                found[i] = 0
            else:
                found[i] = max(1.0, _nearest_m(lat[i], east, most_m, points, leaves, spheres, nodes, bounds))
    return found


@part_of_kernel
def _direction(lat: float, lon: float) -> tuple[float, float, float]:
    phi, lam = math.radians(lat), math.radians(lon)
    return math.cos(phi) * math.cos(lam), math.cos(phi) * math.sin(lam), math.sin(phi)


@part_of_kernel
def _clearance(spheres: np.ndarray, node: int, at: tuple[float, float, float]) -> float:
    x, y, z = spheres[node, 0] - at[0], spheres[node, 1] - at[1], spheres[node, 2] - at[2]
    return math.sqrt(x * x + y * y + z * z) - spheres[node, 3]


@part_of_kernel
def _leaf_of(node: int, leaves: np.ndarray, spheres: np.ndarray) -> int:
    """Negative for a branch."""
    return node - (len(spheres) - (len(leaves) - 1))


@part_of_kernel
def _is_land(
    lat: float,
    lon: float,
    points: np.ndarray,
    leaves: np.ndarray,
    spheres: np.ndarray,
    land: np.ndarray,
    nodes: np.ndarray,
) -> bool:
    x, y = (lon + 180) * STEPS_PER_DEG, (lat + 90) * STEPS_PER_DEG
    row, column = min(int(y / CELL_STEPS), len(land) - 1), min(int(x / CELL_STEPS), land.shape[1] * 8 - 1)
    is_land = bool(land[row, column >> 3] >> (7 - (column & 7)) & 1)
    dx, dy = column * CELL_STEPS + CELL_MIDDLE - x, row * CELL_STEPS + CELL_MIDDLE - y
    halfway = _direction(lat + dy / 2 / STEPS_PER_DEG, lon + dx / 2 / STEPS_PER_DEG)
    reach = math.radians(math.hypot(dx, dy) / 2 / STEPS_PER_DEG)
    nodes[0], count = 0, 1
    while count:
        count -= 1
        node = nodes[count]
        if _clearance(spheres, node, halfway) > reach:
            continue
        leaf = _leaf_of(node, leaves, spheres)
        if leaf < 0:
            for child in range(BRANCHES * node + 1, min(BRANCHES * (node + 1) + 1, len(spheres))):
                nodes[count] = child
                count += 1
            continue
        ax = ay = 0.0
        for point in range(leaves[leaf, 2], leaves[leaf + 1, 2]):
            bx, by = leaves[leaf, 0] + points[point, 0] - x, leaves[leaf, 1] + (points[point, 1] & ~JOINED) - y
            if points[point, 1] & JOINED and (dx * ay > dy * ax) != (dx * by > dy * bx):
                side = ax * by - ay * bx
                is_land ^= (side > 0) != (side + (bx - ax) * dy - (by - ay) * dx > 0)
            ax, ay = bx, by
    return is_land


@part_of_kernel
def _nearest_m(
    lat: float,
    lon: float,
    most_m: float,
    points: np.ndarray,
    leaves: np.ndarray,
    spheres: np.ndarray,
    nodes: np.ndarray,
    bounds: np.ndarray,
) -> float:
    at, best = _direction(lat, lon), most_m
    nodes[0], bounds[0], count = 0, 0.0, 1
    while count:
        count -= 1
        node = nodes[count]
        if bounds[count] * EARTH_RADIUS_M >= best * _NEAR_ENOUGH:
            continue
        leaf = _leaf_of(node, leaves, spheres)
        if leaf >= 0:
            best = min(best, _to_leaf_m(lat, lon, points, leaves, leaf))
            continue
        first = count
        for child in range(BRANCHES * node + 1, min(BRANCHES * (node + 1) + 1, len(spheres))):
            bound, place = _clearance(spheres, child, at), count
            while place > first and bounds[place - 1] < bound:  # the nearest goes on top
                nodes[place], bounds[place] = nodes[place - 1], bounds[place - 1]
                place -= 1
            nodes[place], bounds[place] = child, bound
            count += 1
    return best


@part_of_kernel
def _to_leaf_m(lat: float, lon: float, points: np.ndarray, leaves: np.ndarray, leaf: int) -> float:
    """The leaf's nearest spot is chosen on a flat map, and measured on the sphere."""
    west = turn_deg(leaves[leaf, 0] / STEPS_PER_DEG - 180 - lon) * STEPS_PER_DEG
    south = leaves[leaf, 1] - (lat + 90) * STEPS_PER_DEG
    narrowing = math.cos(math.radians(lat + (south + (points[leaves[leaf, 2], 1] & ~JOINED)) / STEPS_PER_DEG / 2))
    least, x, y, ax, ay = np.inf, 0.0, 0.0, 0.0, 0.0
    for point in range(leaves[leaf, 2], leaves[leaf + 1, 2]):
        bx, by = (west + points[point, 0]) * narrowing, south + (points[point, 1] & ~JOINED)
        cx, cy = bx, by
        if points[point, 1] & JOINED:
            along, length = ax * (ax - bx) + ay * (ay - by), (bx - ax) ** 2 + (by - ay) ** 2
            if 0 < along < length:
                cx, cy = ax + (bx - ax) * along / length, ay + (by - ay) * along / length
        if cx * cx + cy * cy < least:
            least, x, y = cx * cx + cy * cy, cx, cy
        ax, ay = bx, by
    return distance_m(lat, lon, lat + y / STEPS_PER_DEG, lon + x / narrowing / STEPS_PER_DEG)
