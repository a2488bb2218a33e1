"""The user's zones: areas, which may be closed or have a speed limit, and lines."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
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
from pipeline.places.lines import Line, Lines, kind_of_line
from pipeline.places.outlines import circle, outline, polyline
from pipeline.places.speed_limits import SpeedLimit, speed_limit_of
from pipeline.places.zone_properties import ZoneProperties

MOST_DRAWN_POINTS = 300_000
_FINEST_DEG = 0.0001
_MOST_UNUSED = 15


@dataclass(frozen=True)
class Area:
    """One feature. Features with the same name are one zone, which is how a zone gets several seasons."""

    name: str
    shape: shapely.Geometry
    """Valid, and within longitudes -180 to 180."""
    closure: Closure | None
    speed_limit: SpeedLimit | None = None

    def properties(self) -> dict[str, Any]:
        rules = [rule.properties() for rule in (self.closure, self.speed_limit) if rule]
        return {"name": self.name} | {key: value for rule in rules for key, value in rule.items()}


@dataclass(frozen=True)
class Zones(Layer):
    """`shapes`, `near` and `may_hold` are of the areas. The lines have their own."""

    areas: tuple[Area, ...] = ()
    lines: Lines = field(default_factory=Lines)
    unused: tuple[str, ...] = field(default=(), compare=False)
    """The file's properties that served for nothing."""

    def features(self) -> list[Feature]:
        return [(area.properties(), area.shape) for area in self.areas] + self.lines.features()

    @classmethod
    def of_features(cls, features: Iterable[Feature]) -> Self:
        areas, lines = [], []
        for properties, shape in features:
            if shapely.get_dimensions(shape) == 1:
                lines.append((properties, shape))
            else:
                areas.append(Area(properties["name"], shape, closure_of(properties), speed_limit_of(properties)))
        return cls(tuple(areas), Lines.of_features(lines))

    def _searched(self) -> list[shapely.Geometry]:
        return [area.shape for area in self.areas]

    def geojson(self) -> str:
        """The zones as they were understood, for maps. Those of a very detailed file are simplified."""
        features = [
            {
                "type": "Feature",
                "properties": properties,
                "geometry": orjson.Fragment(shapely.to_geojson(shapely.orient_polygons(shape))),
            }
            for (properties, _), shape in zip(
                self.features(), _drawable(np.append(self.shapes, self.lines.shapes)), strict=True
            )
        ]
        return orjson.dumps({"type": "FeatureCollection", "features": features}).decode()

    def describe(self) -> str:
        names, closed = {area.name for area in self.areas}, {area.name for area in self.areas if area.closure}
        limited = {area.name for area in self.areas if area.speed_limit}
        hint = "" if closed or limited else ' (the property "closed": true closes one)'
        areas = f"{len(names):,} zone{'s' * (len(names) != 1)}, {len(closed):,} closed to fishing{hint}"
        areas += f", {len(limited):,} with a speed limit" if limited else ""
        said = "; ".join([areas] * bool(names) + [self.lines.describe()] * bool(self.lines))
        if not self.unused:
            return said
        more = f" and {len(self.unused) - _MOST_UNUSED:,} more" if len(self.unused) > _MOST_UNUSED else ""
        shown = ", ".join(repr(name[:40]) for name in self.unused[:_MOST_UNUSED])
        return f"{said}. Properties that were not used: {shown}{more}. --zone-columns can map them."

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


def load_zones(path: Path, columns: str | None = None, properties: str | None = None) -> Zones:
    """`columns` and `properties` are the options `--zone-columns` and `--zone-properties`."""
    given = ZoneProperties(columns, properties)
    found = read_features(path, "zone", {1, 2}, _zone, given.adapt)
    given.check_columns(path)
    areas = tuple(each for each in found if isinstance(each, Area))
    return Zones(areas, Lines(tuple(each for each in found if isinstance(each, Line))), given.unused)


def _zone(name: str, properties: dict[str, Any], shape: shapely.Geometry) -> Area | Line:
    if shapely.get_dimensions(shape) == 0:
        raise ValueError(f"it must be a polygon or a line, not {shape.geom_type}")
    if shapely.get_dimensions(shape) == 2:
        return Area(name, outline(shape), closure_of(properties), speed_limit_of(properties))
    if closure_of(properties):
        raise ValueError("a line cannot be closed to fishing; draw the zone as a polygon")
    return Line(name, polyline(shape), kind_of_line(properties)[0])


def _drawable(shapes: np.ndarray) -> np.ndarray:
    """Coarser and coarser until a browser can draw them. A zone that would vanish becomes its box."""
    tolerance_deg = _FINEST_DEG
    while shapely.get_num_coordinates(shapes).sum() > MOST_DRAWN_POINTS + 10 * len(shapes):
        shapes = np.array([_coarser(shape, tolerance_deg) for shape in shapes], object)
        tolerance_deg *= 4
    return shapes


def _coarser(shape: shapely.Geometry, tolerance_deg: float) -> shapely.Geometry:
    """Ring by ring: to simplify a whole polygon, GEOS checks it and repairs it, which takes minutes for an EEZ."""
    if shapely.get_dimensions(shape) == 1:
        lines = shapely.simplify(shapely.get_parts(shape), tolerance_deg, preserve_topology=False)
        longest_first = lines[np.argsort(-shapely.length(lines))]
        return shapely.multilinestrings(longest_first[: max(np.sum(shapely.length(lines) > tolerance_deg), 1)])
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
