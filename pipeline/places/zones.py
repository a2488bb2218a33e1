"""The user's zones."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import orjson
import shapely
from numpy.typing import ArrayLike

from pipeline.errors import UserError
from pipeline.places.closures import Closure, closure_of
from pipeline.places.features import plain_word, read_features
from pipeline.places.layers import Feature, Layer
from pipeline.places.outlines import circle, outline

MOST_DRAWN_POINTS = 300_000
_FINEST_DEG = 0.0001


@dataclass(frozen=True)
class Area:
    """One feature. Features with the same name are one zone, which is how a zone gets several seasons."""

    name: str
    shape: shapely.Geometry
    """Valid, and within longitudes -180 to 180."""
    closure: Closure | None


@dataclass(frozen=True)
class Zones(Layer):
    areas: tuple[Area, ...] = ()

    def features(self) -> list[Feature]:
        return [({"name": a.name, **(a.closure.properties() if a.closure else {})}, a.shape) for a in self.areas]

    @classmethod
    def of_features(cls, features: Iterable[Feature]) -> Self:
        return cls(tuple(Area(properties["name"], shape, closure_of(properties)) for properties, shape in features))

    def geojson(self) -> str:
        """The zones as they were understood, for maps. Those of a very detailed file are simplified."""
        features = [
            {
                "type": "Feature",
                "properties": properties,
                "geometry": orjson.Fragment(shapely.to_geojson(shapely.orient_polygons(shape))),
            }
            for (properties, _), shape in zip(self.features(), _drawable(self.shapes), strict=True)
        ]
        return orjson.dumps({"type": "FeatureCollection", "features": features}).decode()

    def describe(self) -> str:
        names, closed = {area.name for area in self.areas}, {area.name for area in self.areas if area.closure}
        hint = "" if closed else ' (the property "closed": true closes one)'
        return f"{len(names):,} zone{'s' * (len(names) != 1)}, {len(closed):,} closed to fishing{hint}"

    def check_gears(self, known: Collection[str]) -> None:
        """Refuse a closure to a gear that the gear model never gives: it would raise no alert, and say nothing."""
        for area in self.areas:
            for gear in area.closure.gears if area.closure else ():
                if gear not in map(plain_word, known):
                    raise UserError(f"The zone {area.name!r} is closed to {gear!r}; the gears are {', '.join(known)}.")

    def closed_within(
        self, lat: ArrayLike, lon: ArrayLike, within_m: float, t: ArrayLike | None = None, mmsi: ArrayLike | None = None
    ) -> list[str | None]:
        """For each position a closed zone that near: one that holds it, if there is any, else the first in the file.

        With `t`, only zones in season count, and with `mmsi`, only those that are closed to the vessel's flag.
        """
        lat, lon = np.array(lat, np.float64, ndmin=1), np.array(lon, np.float64, ndmin=1)
        found: list[str | None] = [None] * len(lat)
        if not self.areas:
            return found
        around = np.array([circle(*at, within_m) for at in zip(lat, lon, strict=True)], object)
        rows, numbers = self.near(around)
        holds = shapely.intersects_xy(self.shapes[numbers], lon[rows], lat[rows])
        for _, number, row in sorted(set(zip(~holds, numbers, rows, strict=True))):
            area, one = self.areas[number], slice(row, row + 1)
            if found[row] is None and area.closure and shapely.intersects(area.shape, around[row]):
                applies = area.closure.reaches(lat[one], lon[one], within_m)
                applies &= t is None or area.closure.in_season(np.asarray(t)[one])
                applies &= mmsi is None or area.closure.bans_flags(np.asarray(mmsi)[one])
                found[row] = area.name if applies[0] else None
        return found


def load_zones(path: Path) -> Zones:
    return Zones(read_features(path, "zone", {2}, _area))


def _area(name: str, properties: dict[str, Any], shape: shapely.Geometry) -> Area:
    return Area(name, outline(shape), closure_of(properties))


def _drawable(shapes: np.ndarray) -> np.ndarray:
    """Coarser and coarser until a browser can draw them. A zone that would vanish becomes its box."""
    tolerance_deg = _FINEST_DEG
    while shapely.get_num_coordinates(shapes).sum() > MOST_DRAWN_POINTS + 10 * len(shapes):
        shapes = np.array([_coarser(shape, tolerance_deg) for shape in shapes], object)
        tolerance_deg *= 4
    return shapes


def _coarser(shape: shapely.Geometry, tolerance_deg: float) -> shapely.Geometry:
    """Ring by ring: to simplify a whole polygon, GEOS checks it and repairs it, which takes minutes for an EEZ."""
    rings, part = shapely.get_rings(shapely.get_parts(shape), return_index=True)
    rings = shapely.simplify(rings, tolerance_deg, preserve_topology=False)
    is_ring, is_shell = shapely.get_num_coordinates(rings) >= 4, np.diff(part, prepend=-1) > 0
    kept = is_ring & is_ring[is_shell][part]
    if not kept.any():
        return shapely.envelope(shape)
    points, ring = shapely.get_coordinates(rings[kept], return_index=True)
    return shapely.multipolygons(
        shapely.polygons(shapely.linearrings(points, indices=ring), indices=is_shell[kept].cumsum() - 1)
    )
