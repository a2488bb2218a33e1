"""Where vessels can go: the map cells that real traffic used, the shoreline, and routes that keep to both."""

from collections.abc import Callable
from functools import cache
from random import Random

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components, dijkstra
from scipy.spatial import KDTree

from pipeline.tracks.batches import Settled
from pipeline.traffic.simulator.itinerary import Place, moved
from pipeline.traffic.synth.days import in_track_order, on_sphere
from pipeline.units import DEGREE_M, MINUTE_MS

CELLS_PER_DEGREE = 240
"""The land mask's grid, so that a cell is either all water or touches land. A cell is 463 m from north to south."""
COLUMNS = 360 * CELLS_PER_DEGREE
JOIN_CELLS, JOIN_MS = 30, 30 * MINUTE_MS
"""The line between two reports counts as used if they are no further apart than this."""
SNAP_M = 25_000.0
"""A place is moved at most this far to a usable cell."""
POND_CELLS = 40
"""A vessel that sails does not start in a stretch of water smaller than this."""
SHORTCUT_CELLS = 64
OFFSHORE_M = 2000.0
DEEP_TYPES = ("cargo", "tanker")
"""These keep to the waters that their own kind used, or their shortest routes would follow yachts over the reefs."""

IsLand = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""Of latitudes and longitudes."""


@cache
def land_cells() -> IsLand:
    """Whether a place's cell touches land, by the GSHHG shoreline. Rivers and lakes count as land."""
    from roaring_landmask import LandmaskProvider, RoaringMask

    mask = RoaringMask.new(LandmaskProvider.Gshhg)
    return lambda lat, lon: mask.contains_many(wrapped(lon), np.clip(lat, -89.99, 89.99))


@cache
def land_shapes() -> IsLand:
    """Whether the place itself is inside the shoreline's polygons. Exact, but loading takes seconds and 1.3 GB."""
    from roaring_landmask import RoaringLandmask

    mask = RoaringLandmask.new()
    return lambda lat, lon: mask.contains_many(wrapped(lon), np.clip(lat, -89.99, 89.99))


def wrapped(lon: np.ndarray) -> np.ndarray:
    return (lon + 180.0) % 360 - 180


def cells_of(lat: np.ndarray, lon: np.ndarray) -> np.ndarray:
    rows, columns = np.rint((lat + 90) * CELLS_PER_DEGREE), np.rint((lon + 180) * CELLS_PER_DEGREE)
    return rows.astype(np.int64) * COLUMNS + columns.astype(np.int64) % COLUMNS


def centres_of(cells: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return cells // COLUMNS / CELLS_PER_DEGREE - 90, cells % COLUMNS / CELLS_PER_DEGREE - 180


def used_cells(settled: Settled) -> np.ndarray:
    """The cells of the reports and of the lines between them, sorted."""
    points, header = in_track_order(settled)
    lat, lon, slot = points["lat"], points["lon"], settled.headers["slot"][header]
    north, east = np.diff(lat), wrapped(np.diff(lon))
    steps = np.ceil(np.maximum(np.abs(north), np.abs(east)) * CELLS_PER_DEGREE).astype(np.int64)
    between = np.where((np.diff(slot) == 0) & (np.diff(points["t"]) <= JOIN_MS) & (steps <= JOIN_CELLS), steps - 1, 0)
    between = np.maximum(between, 0)
    line = np.repeat(np.arange(len(between)), between)
    share = (1 + np.arange(len(line)) - (np.cumsum(between) - between)[line]) / steps[line]
    return np.union1d(cells_of(lat, lon), cells_of(lat[line] + share * north[line], lon[line] + share * east[line]))


class Waters:
    """Routes run over used cells and cut corners over open water. With `inland`, used cells are water in any case."""

    def __init__(self, used: np.ndarray, is_land: IsLand, inland: bool) -> None:
        self._is_land, self._inland = is_land, inland
        self.cells = used if inland else used[~is_land(*centres_of(used))]
        self._lat, self._lon = centres_of(self.cells)
        self._xyz = on_sphere(self._lat, self._lon)
        self._graph = self._neighbours()
        _, stretch = connected_components(self._graph, directed=False)
        self._navigable = np.flatnonzero(np.bincount(stretch)[stretch] >= POND_CELLS)
        self._any_tree = KDTree(self._xyz, balanced_tree=False)
        self._navigable_tree = KDTree(self._xyz[self._navigable], balanced_tree=False)

    def berth_near(self, place: Place, random: Random) -> Place | None:
        """Somewhere in the nearest usable cell."""
        distance_m, node = self._any_tree.query(on_sphere(*np.array(place)), distance_upper_bound=SNAP_M)
        return self.somewhere_in(node, random) if distance_m < SNAP_M else None

    def node_near(self, place: Place) -> int | None:
        """The nearest cell from which a vessel can get somewhere."""
        distance_m, at = self._navigable_tree.query(on_sphere(*np.array(place)), distance_upper_bound=SNAP_M)
        return int(self._navigable[at]) if distance_m < SNAP_M else None

    def somewhere_in(self, node: int, random: Random) -> Place:
        north, east = (random.uniform(-0.4, 0.4) / CELLS_PER_DEGREE for _ in range(2))
        return float(self._lat[node]) + north, float(self._lon[node]) + east

    def is_open(self, place: Place, radius_m: float) -> bool:
        """Whether there is no land within the radius."""
        north, east = np.subtract(moved(place, 45, radius_m * 2**0.5), place)
        grid = np.linspace(-1, 1, 2 * int(radius_m / 250) + 3)
        lat, lon = np.meshgrid(place[0] + grid * north, place[1] + grid * east)
        return not self._is_land(lat.ravel(), lon.ravel()).any()

    def is_clear(self, start: Place, end: Place) -> bool:
        """Whether the straight line between two places is all water."""
        north, east = end[0] - start[0], (end[1] - start[1] + 180) % 360 - 180
        share = np.linspace(0, 1, int(max(abs(north), abs(east)) * CELLS_PER_DEGREE * 6) + 2)
        lat, lon = start[0] + share * north, start[1] + share * east
        land = self._is_land(lat, lon)
        if self._inland:
            return bool((self._find(cells_of(lat[land], lon[land])) >= 0).all())
        return not land.any()

    def onward(self, start: Place, course_deg: float, distance_m: float) -> list[Place]:
        """Straight on over open sea, where no real vessel need have been, until land comes near."""
        route = [start]
        while distance_m > OFFSHORE_M:
            step_m = min(distance_m, 4 * OFFSHORE_M)
            ahead = moved(route[-1], course_deg, step_m)
            if not (self.is_open(ahead, OFFSHORE_M) and self.is_clear(route[-1], ahead)):
                break
            route.append(ahead)
            distance_m -= step_m
        return route[1:]

    def reach(self, node: int, limit_m: float) -> "Reach":
        """The cells within a sailing distance of one. Cells are sorted by latitude, so only a slice is searched."""
        band = limit_m / DEGREE_M
        low, high = np.searchsorted(self._lat, [self._lat[node] - band, self._lat[node] + band + 1e-9])
        near = low + np.flatnonzero(np.square(self._xyz[low:high] - self._xyz[node]).sum(axis=1) <= limit_m**2)
        graph = self._graph[near][:, near]
        metres, before = dijkstra(graph, indices=np.searchsorted(near, node), limit=limit_m, return_predecessors=True)
        return Reach(near, self._xyz[near], metres, before)

    def straightened(self, start: Place, nodes: list[int], random: Random) -> list[Place]:
        """A route from `start` along the cells, with few corners. `start` itself is left out."""
        places = [self.somewhere_in(node, random) for node in nodes]
        route, at = [start], -1
        while at < len(places) - 1:
            stride = min(SHORTCUT_CELLS, len(places) - 1 - at)
            while stride > 1 and not self.is_clear(route[-1], places[at + stride]):
                stride = stride * 2 // 3
            at += stride
            route.append(places[at])
        return route[1:]

    def _find(self, cells: np.ndarray) -> np.ndarray:
        at = np.minimum(np.searchsorted(self.cells, cells), len(self.cells) - 1)
        return np.where(self.cells[at] == cells, at, -1)

    def _neighbours(self) -> sparse.csr_array:
        rows, columns = np.divmod(self.cells, COLUMNS)
        steps = ((0, 1), (1, -1), (1, 0), (1, 1))
        found = np.stack([self._find((rows + up) * COLUMNS + (columns + right) % COLUMNS) for up, right in steps])
        here, there = np.nonzero(found >= 0)[1].astype(np.int32), found[found >= 0].astype(np.int32)
        metres = np.linalg.norm(self._xyz[here] - self._xyz[there], axis=1)
        one_way = sparse.csr_array((metres, (here, there)), shape=(len(self.cells),) * 2)
        return one_way + one_way.T


class Reach:
    """Shortest ways from one cell to those around it."""

    def __init__(self, nodes: np.ndarray, xyz: np.ndarray, metres: np.ndarray, before: np.ndarray) -> None:
        self._nodes, self._xyz, self._metres, self._before = nodes, xyz, metres, before

    def towards(self, place: Place) -> list[int]:
        """The way to the cell that is nearest to a place."""
        misses = np.square(self._xyz - on_sphere(*np.array(place))).sum(axis=1)
        return self._way(int(np.where(np.isfinite(self._metres), misses, np.inf).argmin()))

    def outing(self, distance_m: float, random: Random) -> list[int]:
        """The way to some cell about this far away, or as far as the water goes."""
        within = np.where(self._metres <= distance_m, self._metres, -1)
        return self._way(int(random.choice(np.flatnonzero(within >= 0.85 * within.max()))))

    def _way(self, at: int) -> list[int]:
        way = []
        while at >= 0:
            way.append(int(self._nodes[at]))
            at = self._before[at]
        return way[::-1]
