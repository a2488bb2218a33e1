"""The user's own places, which outrank the shipped ones."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import shapely

from pipeline.places.kinds import Kind


@dataclass(frozen=True)
class Place:
    name: str
    kind: Kind
    shape: shapely.Geometry
    port: str | None
    """The name of the port that it belongs to, if that was given or the place is a port itself."""
    country: str | None = None
    unlocode: str | None = None


@dataclass(frozen=True)
class Places:
    places: tuple[Place, ...] = ()

    def at(self, lat: np.ndarray, lon: np.ndarray) -> np.ndarray:
        """For each position the smallest place that holds it, so a berth before its port, or -1."""
        tree, areas = self._index
        position, place = tree.query(shapely.points(lon, lat))
        holds = shapely.intersects_xy(tree.geometries[place], lon[position], lat[position])
        position, place = position[holds], place[holds]
        order = np.lexsort((place, areas[place], position))
        positions, firsts = np.unique(position[order], return_index=True)
        found = np.full(len(lat), -1)
        found[positions] = place[order][firsts]
        return found

    @cached_property
    def _index(self) -> tuple[shapely.STRtree, np.ndarray]:
        shapes = np.array([place.shape for place in self.places], object)
        shapely.prepare(shapes)
        return shapely.STRtree(shapes), shapely.area(shapes)
