"""Distance from the shore. Lakes are water. Rivers, canals and docks are not mapped: a position on land is in one.

The shoreline is a list of points in short runs, the leaves of a tree of bounding spheres. A grid says whether the
middle of each cell is land; a position is the same unless the line to it crosses the shore an odd number of times.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from pipeline.geo import cos_lat, distance_m, turn_deg
from pipeline.kernels import compiled, kernel, part_of_kernel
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
_COLUMNS = 360 * STEPS_PER_DEG // CELL_STEPS
_CELL_REACH = math.radians(0.72 * CELL_STEPS / STEPS_PER_DEG)
"""No part of a cell is further from its middle."""
_MOST_ROOTS = 64
_NEAR_ENOUGH = 0.99
"""Far out, much of a coast is almost equally near. What cannot be 1 % nearer than the best so far is passed over."""


Direction = tuple[float, float, float]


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


class ShoreSearch(NamedTuple):
    """The shoreline, with room to search it, for a kernel that allocates nothing."""

    shoreline: Shoreline
    roots: np.ndarray
    """The branches and leaves near one cell, from which its positions are searched."""
    nodes: np.ndarray
    bounds: np.ndarray

    @classmethod
    def of(cls, shoreline: Shoreline | None = None) -> "ShoreSearch":
        """By default of the shipped one."""
        room = 2 * _MOST_ROOTS
        return cls(shoreline or shipped_shoreline(), np.empty(room, np.int64), np.empty(room, np.int64), np.empty(room))


def shore_m(lat: ArrayLike, lon: ArrayLike, shoreline: Shoreline | None = None, most_m: float = ANY_M) -> np.ndarray:
    """0 on land, and only there. NaN where there is no position. It is far quicker to look no further than `most_m`."""
    return _from_shore_m(lat, lon, False, most_m, shoreline)


def are_inland(lat: ArrayLike, lon: ArrayLike, least_m: float, shoreline: Shoreline | None = None) -> np.ndarray:
    """As `is_inland`."""
    return _from_shore_m(lat, lon, True, least_m, shoreline) >= least_m


def _from_shore_m(lat: ArrayLike, lon: ArrayLike, on_land: bool, most_m: float, own: Shoreline | None) -> np.ndarray:
    """For the positions on land, or for those in the water. The others get 0."""
    lat, lon = (np.array(each, np.float64, ndmin=1) for each in (lat, lon))
    cells, found = _cells(lat, lon), np.empty(len(lat), np.float32)
    _distances(lat, lon, cells, np.argsort(cells), on_land, float(most_m), ShoreSearch.of(own), found)
    return found


@part_of_kernel
def is_inland(lat: float, lon: float, least_m: float, search: ShoreSearch) -> bool:
    """On land, and at least this far from the shore."""
    east = turn_deg(lon)
    cell = _cell(lat, east)
    roots = _find_roots(cell, least_m, search)
    return _is_land(lat, east, cell, search, roots) and _nearest_m(lat, east, least_m, search, roots) >= least_m


@part_of_kernel
def _cell(lat: float, lon: float) -> int:
    row, column = int((lat + 90) * STEPS_PER_DEG / CELL_STEPS), int((lon + 180) * STEPS_PER_DEG / CELL_STEPS)
    return min(row, _COLUMNS // 2 - 1) * _COLUMNS + min(column, _COLUMNS - 1)


@compiled
def _cells(lat: np.ndarray, lon: np.ndarray) -> np.ndarray:
    cells = np.empty(len(lat), np.int64)
    for i in range(len(lat)):
        cells[i] = _cell(lat[i], turn_deg(lon[i])) if abs(lat[i]) <= 90 and abs(lon[i]) <= 360 else -1
    return cells


@kernel
def _distances(
    lat: np.ndarray,
    lon: np.ndarray,
    cells: np.ndarray,
    order: np.ndarray,
    on_land: bool,
    most_m: float,
    search: ShoreSearch,
    found: np.ndarray,
) -> None:
    """Cell by cell, so that the top of the tree is searched once for each, and in open water nothing more."""
    cell, roots = -1, 0
    for i in order:
        if cells[i] < 0:
            found[i] = np.nan
            continue
        if cells[i] != cell:
            cell, roots = cells[i], _find_roots(cells[i], most_m, search)
        if not roots:
            found[i] = most_m if _is_land_in_the_middle(cell, search) == on_land else 0
            continue
        east = turn_deg(lon[i])
        is_wanted = _is_land(lat[i], east, cell, search, roots) == on_land
        found[i] = max(1.0, _nearest_m(lat[i], east, most_m, search, roots)) if is_wanted else 0


@part_of_kernel
def _find_roots(cell: int, most_m: float, search: ShoreSearch) -> int:
    """Returns how many there are."""
    (_, leaves, spheres, _), (x, y), nodes = search.shoreline, _middle(cell), search.nodes
    middle = _direction(y / STEPS_PER_DEG - 90, x / STEPS_PER_DEG - 180)
    reach, roots, count, nodes[0] = _CELL_REACH + most_m / EARTH_RADIUS_M, 0, 1, 0
    while count:
        count -= 1
        node = nodes[count]
        if not _is_within(spheres, node, middle, reach):
            continue
        if _leaf_of(node, leaves, spheres) >= 0 or spheres[node, 3] < reach or roots + count + BRANCHES > _MOST_ROOTS:
            search.roots[roots], roots = node, roots + 1
        else:
            count = _push_children(node, spheres, nodes, count)
    return roots


@part_of_kernel
def _middle(cell: int) -> tuple[float, float]:
    return cell % _COLUMNS * CELL_STEPS + CELL_MIDDLE, cell // _COLUMNS * CELL_STEPS + CELL_MIDDLE


@part_of_kernel
def _is_land_in_the_middle(cell: int, search: ShoreSearch) -> bool:
    return bool(search.shoreline.land[cell // _COLUMNS, cell % _COLUMNS >> 3] >> (7 - (cell & 7)) & 1)


@part_of_kernel
def _push_children(node: int, spheres: np.ndarray, nodes: np.ndarray, count: int) -> int:
    for child in range(BRANCHES * node + 1, min(BRANCHES * (node + 1) + 1, len(spheres))):
        nodes[count], count = child, count + 1
    return count


@part_of_kernel
def _direction(lat: float, lon: float) -> Direction:
    phi, lam = math.radians(lat), math.radians(lon)
    return math.cos(phi) * math.cos(lam), math.cos(phi) * math.sin(lam), math.sin(phi)


@part_of_kernel
def _apart_squared(spheres: np.ndarray, node: int, at: Direction) -> float:
    x, y, z = spheres[node, 0] - at[0], spheres[node, 1] - at[1], spheres[node, 2] - at[2]
    return x * x + y * y + z * z


@part_of_kernel
def _is_within(spheres: np.ndarray, node: int, at: Direction, reach: float) -> bool:
    return _apart_squared(spheres, node, at) <= (spheres[node, 3] + reach) ** 2


@part_of_kernel
def _leaf_of(node: int, leaves: np.ndarray, spheres: np.ndarray) -> int:
    """Negative for a branch."""
    return node - (len(spheres) - (len(leaves) - 1))


@part_of_kernel
def _is_land(lat: float, lon: float, cell: int, search: ShoreSearch, roots: int) -> bool:
    (points, leaves, spheres, _), nodes = search.shoreline, search.nodes
    x, y, (middle_x, middle_y) = (lon + 180) * STEPS_PER_DEG, (lat + 90) * STEPS_PER_DEG, _middle(cell)
    is_land, dx, dy = _is_land_in_the_middle(cell, search), middle_x - x, middle_y - y
    halfway = _direction(lat + dy / 2 / STEPS_PER_DEG, lon + dx / 2 / STEPS_PER_DEG)
    reach, count = math.radians(math.sqrt(dx * dx + dy * dy) / 2 / STEPS_PER_DEG), roots
    for root in range(roots):
        nodes[root] = search.roots[root]
    while count:
        count -= 1
        node = nodes[count]
        if not _is_within(spheres, node, halfway, reach):
            continue
        leaf = _leaf_of(node, leaves, spheres)
        if leaf < 0:
            count = _push_children(node, spheres, nodes, count)
            continue
        west, south, ax, ay, was_left = leaves[leaf, 0] - x, leaves[leaf, 1] - y, 0.0, 0.0, False
        for point in range(np.uint64(leaves[leaf, 2]), np.uint64(leaves[leaf + 1, 2])):
            bx, by = west + points[point, 0], south + (points[point, 1] & ~JOINED)
            is_left = dx * by > dy * bx
            if is_left != was_left and points[point, 1] & JOINED:
                side = ax * by - ay * bx
                is_land ^= (side > 0) != (side + (bx - ax) * dy - (by - ay) * dx > 0)
            ax, ay, was_left = bx, by, is_left
    return is_land


@part_of_kernel
def _nearest_m(lat: float, lon: float, most_m: float, search: ShoreSearch, roots: int) -> float:
    (points, leaves, spheres, _), at, best, count = search.shoreline, _direction(lat, lon), most_m, 0
    for root in range(roots):
        count = _push_in_order(search.roots[root], at, best, search, 0, count)
    while count:
        count -= 1
        node = search.nodes[count]
        if search.bounds[count] * EARTH_RADIUS_M >= best * _NEAR_ENOUGH:
            continue
        leaf, first = _leaf_of(node, leaves, spheres), count
        if leaf >= 0:
            best = min(best, _to_leaf_m(lat, lon, points, leaves, leaf))
            continue
        for child in range(BRANCHES * node + 1, min(BRANCHES * (node + 1) + 1, len(spheres))):
            count = _push_in_order(child, at, best, search, first, count)
    return best


@part_of_kernel
def _push_in_order(node: int, at: Direction, within_m: float, search: ShoreSearch, first: int, count: int) -> int:
    """Among the nodes from `first` on, the nearest goes on top."""
    spheres, nodes, bounds, place = search.shoreline.spheres, search.nodes, search.bounds, count
    if not _is_within(spheres, node, at, within_m * (1 / EARTH_RADIUS_M)):
        return count
    bound = math.sqrt(_apart_squared(spheres, node, at)) - spheres[node, 3]
    while place > first and bounds[place - 1] < bound:
        nodes[place], bounds[place] = nodes[place - 1], bounds[place - 1]
        place -= 1
    nodes[place], bounds[place] = node, bound
    return count + 1


@part_of_kernel
def _to_leaf_m(lat: float, lon: float, points: np.ndarray, leaves: np.ndarray, leaf: int) -> float:
    """The leaf's nearest spot is chosen on a flat map, and measured on the sphere."""
    west = turn_deg(leaves[leaf, 0] / STEPS_PER_DEG - 180 - lon) * STEPS_PER_DEG
    south = leaves[leaf, 1] - (lat + 90) * STEPS_PER_DEG
    narrowing = cos_lat(lat + (south + (points[leaves[leaf, 2], 1] & ~JOINED)) / STEPS_PER_DEG / 2)
    least, x, y, ax, ay = np.inf, 0.0, 0.0, 0.0, 0.0
    for point in range(np.uint64(leaves[leaf, 2]), np.uint64(leaves[leaf + 1, 2])):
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
