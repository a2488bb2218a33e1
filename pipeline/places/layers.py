"""What zones and the user's places share: how their features are packed, and how they are searched."""

import hashlib
from abc import abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import orjson
import pyarrow as pa
import shapely

from pipeline.kernels import compiled
from pipeline.packed import Packed

CELLS_PER_DEG = 10
Feature = tuple[dict[str, Any], shapely.Geometry]
"""Properties, as a user could have written them, and a shape that is valid and within longitudes -180 to 180."""


@dataclass(frozen=True)
class Layer(Packed):
    @abstractmethod
    def features(self) -> list[Feature]: ...

    @classmethod
    @abstractmethod
    def of_features(cls, features: Iterable[Feature]) -> Self: ...

    def to_table(self) -> pa.Table:
        features = self.features()
        return pa.table(
            {
                "properties": pa.array([orjson.dumps(properties) for properties, _ in features], pa.binary()),
                "shape": pa.array([shape.wkb for _, shape in features], pa.large_binary()),
            }
        )

    @classmethod
    def of_table(cls, rows: pa.Table) -> Self:
        pairs = zip(rows["properties"], rows["shape"], strict=True)
        return cls.of_features((orjson.loads(text.as_py()), shapely.from_wkb(shape.as_py())) for text, shape in pairs)

    @cached_property
    def digest(self) -> str:
        digest = hashlib.sha256()
        for properties, shape in self.features():
            digest.update(orjson.dumps(properties) + shape.wkb)
        return digest.hexdigest()[:16]

    def may_hold(self, lat: np.ndarray, lon: np.ndarray) -> np.ndarray:
        """False for most positions that are in no feature, at a tenth of what it costs to ask `near`."""
        return _marked(self._grid, lat, lon)

    def near(self, shapes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Pairs of one of `shapes` and a feature that it may touch. A pair may come more than once."""
        tree, feature_of_part = self._tree
        which, parts = tree.query(shapes)
        return which, feature_of_part[parts]

    @cached_property
    def shapes(self) -> np.ndarray:
        """Prepared, so each gets an index when it is first tested against."""
        shapes = np.array(self._searched(), object)
        shapely.prepare(shapes)
        return shapes

    def _searched(self) -> list[shapely.Geometry]:
        return [shape for _, shape in self.features()]

    @cached_property
    def _grid(self) -> np.ndarray:
        grid = np.zeros((180 * CELLS_PER_DEG + 1, 360 * CELLS_PER_DEG + 1), np.bool_)
        corners = (shapely.bounds(self._tree[0].geometries) + np.array([180, 90, 180, 90])) * CELLS_PER_DEG
        for west, south, east, north in corners.astype(int).tolist():
            grid[south : north + 1, west : east + 1] = True
        return grid

    @cached_property
    def _tree(self) -> tuple[shapely.STRtree, np.ndarray]:
        """By part, because the box round a shape that spans the antimeridian is as wide as the world."""
        boxes = [shapely.envelope(shapely.get_parts(shape)) for shape in self.shapes]
        feature_of_part = np.arange(len(boxes)).repeat([len(each) for each in boxes] or 0)
        return shapely.STRtree([box for each in boxes for box in each]), feature_of_part


@compiled
def _marked(grid: np.ndarray, lat: np.ndarray, lon: np.ndarray) -> np.ndarray:
    found = np.zeros(len(lat), np.bool_)
    for i in range(len(lat)):
        if abs(lat[i]) <= 90 and abs(lon[i]) <= 180:
            found[i] = grid[int((lat[i] + 90) * CELLS_PER_DEG), int((lon[i] + 180) * CELLS_PER_DEG)]
    return found
