"""The user's zones, read from GeoJSON."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import orjson
import shapely

from pipeline.errors import UserError
from pipeline.places.closures import Closure, closure_of, plain_word

MOST_BYTES = 64 * 2**20
MOST_FEATURES = 20_000
MOST_NAME_LETTERS = 300
_TANGLED = 100
"""Repair takes quadratic time for a self-crossing ring that is this many times longer than it is wide."""
_NAME_PROPERTIES = ("name", "title", "geoname", "id")


@dataclass(frozen=True)
class Area:
    """One feature. Features with the same name are one zone, which is how a zone gets several seasons."""

    name: str
    shape: shapely.Geometry
    """Valid, and within longitudes -180 to 180."""
    closure: Closure | None


@dataclass(frozen=True)
class Zones:
    areas: tuple[Area, ...] = ()

    def geojson(self) -> str:
        """The zones as they were understood. `load_zones` reads it back."""
        features = [
            {
                "type": "Feature",
                "properties": {"name": area.name, **(area.closure.properties() if area.closure else {})},
                "geometry": orjson.Fragment(shapely.to_geojson(shapely.orient_polygons(area.shape))),
            }
            for area in self.areas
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


def load_zones(path: Path) -> Zones:
    try:
        with path.open("rb") as file:
            content = file.read(MOST_BYTES + 1)
    except OSError as error:
        raise UserError(f"{path}: cannot read the zones: {error.strerror}.") from None
    if len(content) > MOST_BYTES:
        raise UserError(f"{path}: a zones file may have {MOST_BYTES // 2**20} MB at most. Simplify its polygons.")
    try:
        document = orjson.loads(content.decode("utf-8-sig"))
    except ValueError as error:
        raise UserError(f"{path}: the zones must be GeoJSON in UTF-8, and this is not: {error}.") from None
    is_collection = isinstance(document, dict) and "features" in document
    features = document["features"] if is_collection else [document]
    if not isinstance(features, list) or not features:
        raise UserError(f"{path}: it has no features.")
    if len(features) > MOST_FEATURES:
        raise UserError(f"{path}: it has {len(features):,} features; the limit is {MOST_FEATURES:,}.")
    return Zones(tuple(_area(path, number, feature) for number, feature in enumerate(features, 1)))


def _area(path: Path, number: int, feature: Any) -> Area:
    where = f"feature {number}"
    try:
        if not isinstance(feature, dict) or not isinstance(feature.get("properties") or {}, dict):
            raise ValueError("it is not a GeoJSON feature")
        given = {"id": feature.get("id"), **(feature.get("properties") or {})}
        properties = {plain_word(key): value for key, value in given.items() if value not in (None, "", [])}
        name = next((str(properties[key]).strip() for key in _NAME_PROPERTIES if key in properties), f"zone {number}")
        where += f" ({name:.60})"
        if len(name) > MOST_NAME_LETTERS:
            raise ValueError(f"a name may have {MOST_NAME_LETTERS} characters at most")
        polygons = [_polygon(rings) for rings in _polygons_of(feature.get("geometry", feature))]
        shape = _areal(shapely.union_all(polygons))
        if shape.is_empty:
            raise ValueError("its polygon has no area")
        return Area(name, shape, closure_of(properties))
    except (ValueError, RecursionError, shapely.errors.GEOSException) as error:
        raise UserError(f"{path}: {where}: {error}.") from None


def _polygons_of(geometry: Any, nested: bool = False) -> Iterator[Any]:
    kind = geometry.get("type") if isinstance(geometry, dict) else None
    if kind == "GeometryCollection" and not nested and isinstance(geometry.get("geometries"), list):
        for member in geometry["geometries"]:
            yield from _polygons_of(member, nested=True)
    elif kind not in ("Polygon", "MultiPolygon"):
        raise ValueError(f"a zone must be a Polygon or MultiPolygon, not {kind or 'empty'!s:.40}")
    elif kind == "MultiPolygon" and isinstance(geometry.get("coordinates"), list):
        yield from geometry["coordinates"]
    else:
        yield geometry.get("coordinates")


def _polygon(rings: Any) -> shapely.Geometry:
    if not isinstance(rings, list) or not rings:
        raise ValueError("its polygon has no coordinates")
    shell, *holes = map(_enclosed, rings)
    return shapely.difference(shell, shapely.union_all(holes)) if holes else shell


def _enclosed(ring: Any) -> shapely.Geometry:
    """What a ring encloses, cut at the antimeridian."""
    try:
        lon, lat = np.array([(position[0], position[1]) for position in [*ring, ring[0]]], np.float64).T
    except (TypeError, ValueError, LookupError):
        raise ValueError("a ring must be a list of [longitude, latitude] positions") from None
    if len(lon) < 4:
        raise ValueError("a ring needs at least three positions")
    if not ((np.abs(lat) <= 90).all() and (np.abs(lon) <= 360).all()):
        raise ValueError("positions must be [longitude, latitude], in that order, in WGS 84 degrees")
    # An edge goes the short way round, unless it runs from -180 to 180: that is how a band round the Earth is drawn.
    steps = np.diff(lon)
    turns = np.where((np.abs(steps) > 180) & (np.abs(steps) != 360), -np.sign(steps), 0)
    if turns.sum():
        turns = np.where(np.abs(steps) > 180, -np.sign(steps), 0)
    lon[1:] += 360 * np.cumsum(turns)
    if np.ptp(lon) > 720:
        raise ValueError("a ring winds round the Earth more than once")
    if turns.sum():  # it circles a pole
        pole = np.copysign(90, lat.mean())
        lon, lat = np.append(lon, [lon[-1], lon[0]]), np.append(lat, [pole, pole])
    flat = shapely.Polygon(np.column_stack([lon, lat]))
    if not flat.is_valid:
        if flat.length > _TANGLED * np.hypot(np.ptp(lon), np.ptp(lat)):
            raise ValueError("a ring crosses itself all over; its positions must follow the border in order")
        flat = shapely.make_valid(flat, method="structure", keep_collapsed=False)
    if lon.min() >= -180 and lon.max() <= 180:
        return flat
    world = shapely.box(-180, -90, 180, 90)
    copies = [shapely.transform(flat, lambda xy, east=east: xy + np.array([east, 0])) for east in range(-720, 721, 360)]
    return _areal(shapely.union_all(shapely.intersection(copies, world)))


def _areal(shape: shapely.Geometry) -> shapely.Geometry:
    """Without the lines and points that cutting leaves behind."""
    parts = shapely.get_parts(shapely.get_parts(shape))
    return shapely.MultiPolygon(list(parts[shapely.area(parts) > 0]))
