"""The user's own places, which outrank the shipped ones."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import shapely

from pipeline.places.closures import country_code, number_of
from pipeline.places.features import plain_word, read_features
from pipeline.places.kinds import Kind
from pipeline.places.layers import Feature, Layer
from pipeline.places.outlines import circle, outline
from pipeline.places.ports import Port, named_port_at, port_called, port_key


class Meaning(NamedTuple):
    ashore: Kind
    off_the_shore: Kind
    radius_m: float
    """Of a place that is given as a point."""


KINDS = {
    "port": Meaning(Kind.PORT, Kind.ANCHORAGE, 2_000),
    "berth": Meaning(Kind.PORT, Kind.PORT, 300),
    "anchorage": Meaning(Kind.ANCHORAGE, Kind.ANCHORAGE, 2_000),
    "marina": Meaning(Kind.MARINA, Kind.MARINA, 500),
    "work_site": Meaning(Kind.WORK_SITE, Kind.WORK_SITE, 1_000),
}
_SYNONYMS = {
    "harbour": "port",
    "harbor": "port",
    "terminal": "berth",
    "platform": "work_site",
    "wind_farm": "work_site",
}


@dataclass(frozen=True)
class Place:
    name: str
    kind: str
    """A key of `KINDS`."""
    shape: shapely.Geometry
    port: str | None = None
    """The name of the port that it belongs to, if the user gave one."""
    country: str | None = None
    unlocode: str | None = None


@dataclass(frozen=True)
class Places(Layer):
    places: tuple[Place, ...] = ()

    def features(self) -> list[Feature]:
        return [({key: value for key, value in vars(p).items() if key != "shape"}, p.shape) for p in self.places]

    @classmethod
    def of_features(cls, features: Iterable[Feature]) -> Self:
        return cls(tuple(Place(shape=shape, **properties) for properties, shape in features))

    def describe(self) -> str:
        count, ports = len(self.places), len(self.ports)
        return f"{count:,} place{'s' * (count != 1)}, in {ports:,} port{'s' * (ports != 1)}"

    def at(self, lat: np.ndarray, lon: np.ndarray, among: np.ndarray | None = None) -> np.ndarray:
        """For each position the smallest place that holds it, so a berth before its port, or -1."""
        found = np.full(len(lat), -1)
        if not self.may_hold(lat, lon).any():
            return found
        position, place = self.near(shapely.points(lon, lat))
        holds = shapely.intersects_xy(self.shapes[place], lon[position], lat[position])
        holds &= among is None or among[place]
        position, place = position[holds], place[holds]
        order = np.lexsort((place, self._areas[place], position))
        positions, firsts = np.unique(position[order], return_index=True)
        found[positions] = place[order][firsts]
        return found

    @cached_property
    def kinds(self) -> np.ndarray:
        """For each place, its `Kind` ashore and off the shore."""
        return np.array([KINDS[place.kind][:2] for place in self.places], np.int8)

    @cached_property
    def port_keys(self) -> np.ndarray:
        """For each place, a key of `ports`, or 0."""
        return np.array([port_key(port.id) if port else 0 for port in self._port_of_each], np.int64)

    @cached_property
    def ports(self) -> dict[int, Port]:
        """A country or UN/LOCODE needs to be given at only one of a port's places."""
        ports: dict[int, Port] = {}
        for place, port, key in zip(self.places, self._port_of_each, self.port_keys.tolist(), strict=True):
            if port:
                port = ports.get(key, port)
                ports[key] = replace(
                    port, country=place.country or port.country, unlocode=place.unlocode or port.unlocode
                )
        return ports

    @cached_property
    def _areas(self) -> np.ndarray:
        return shapely.area(self.shapes)

    @cached_property
    def _port_of_each(self) -> list[Port | None]:
        lon, lat = shapely.get_coordinates(shapely.point_on_surface(self.shapes)).T
        around = self.at(lat, lon, among=np.array([place.kind == "port" for place in self.places], np.bool_))
        within = [self.places[number] if number >= 0 else None for number in around.tolist()]
        return list(map(_port_of, self.places, within, lat.tolist(), lon.tolist()))


def _port_of(place: Place, within: Place | None, lat: float, lon: float) -> Port | None:
    if place.kind == "work_site":
        return None
    if not place.port and place.kind != "port":
        if within:
            return _port_of(within, None, lat, lon)
        shipped = named_port_at(lat, lon, is_ashore=place.kind != "anchorage")
        if shipped or place.kind == "anchorage":
            return shipped
    name = place.port or place.name
    return port_called(name, lat, lon) or Port(f"own-{plain_word(name)}", name)


def load_places(path: Path) -> Places:
    return Places(read_features(path, "place", {0, 2}, _place))


def _place(name: str, properties: dict[str, Any], shape: shapely.Geometry) -> Place:
    word = plain_word(str(properties.get("kind", "port")))
    if (kind := _SYNONYMS.get(word, word)) not in KINDS:
        raise ValueError(f"kind must be one of {', '.join(KINDS)}, not {properties['kind']!r:.40}")
    if shapely.get_dimensions(shape) == 0:
        radius_m = number_of("radius_m", properties.get("radius_m", KINDS[kind].radius_m), 10, 100_000)
        shape = shapely.union_all([circle(lat, lon, radius_m) for lon, lat in shapely.get_coordinates(shape)])
    unlocode = str(properties.get("unlocode", "")).replace(" ", "").upper() or None
    if unlocode and not re.fullmatch("[A-Z]{2}[A-Z0-9]{3}", unlocode):
        raise ValueError(f"unlocode must be such as NLRTM, not {properties['unlocode']!r:.40}")
    country = country_code("country", properties["country"]) if "country" in properties else None
    return Place(name, kind, outline(shape), str(properties.get("port", "")).strip() or None, country, unlocode)
