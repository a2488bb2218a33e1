"""What is at a position: the kind of place, its port, and its name in words."""

import math
from functools import cache

import numpy as np
from numpy.typing import ArrayLike

from pipeline.geo import bearing_deg, distance_m
from pipeline.places.closures import plain_word
from pipeline.places.kinds import Kind
from pipeline.places.own import Place, Places
from pipeline.places.ports import ASHORE_M, Port, claiming_sites, nearest_ports, port_key
from pipeline.places.shipped import mapped
from pipeline.places.shore import shore_m

WHERE = np.dtype([("port", "i8"), ("shore_m", "f4"), ("kind", "i1"), ("inland", "?")], align=True)
"""`port` is a key for `Gazetteer.port`, or 0. `inland` is a river, canal or dock, in a port or not."""
_COMPASS = ("N", "NE", "E", "SE", "S", "SW", "W", "NW")
_HARBOUR_CELL_DEG = 0.05
_SAME_NAME_M = 150_000
"""A user's port is the shipped one of that name, if it is this near."""


class Gazetteer:
    def __init__(self, own: Places | None = None) -> None:
        self._ports, self._sites = mapped("ports"), mapped("sites")
        self._own = own if own and own.places else None
        self._own_ports: dict[int, Port] = {}
        places = own.places if own else ()
        self._own_keys = np.array([self._key_of_own(place) for place in places], np.int64)
        self._own_kinds = np.array([place.kind for place in places], np.int8)

    def locate(self, lat: ArrayLike, lon: ArrayLike) -> np.ndarray:
        """A row of `WHERE` for each position."""
        return self._find(*_positions(lat, lon))[0]

    def describe(self, lat: ArrayLike, lon: ArrayLike) -> list[str]:
        """Such as "Port Everglades" or "31 km SE of Galveston". Empty where there is no position."""
        lat, lon = _positions(lat, lon)
        where, rows, own = self._find(lat, lon)
        is_named = (rows >= 0) & np.isin(where["kind"], (Kind.PORT, Kind.MARINA, Kind.WORK_SITE))
        names = [name.decode() for name in np.where(is_named, self._ports["name"][rows], b"").tolist()]
        for at in np.flatnonzero(own >= 0).tolist():
            names[at] = self._own.places[own[at]].name if self._own else ""
        unnamed = [at for at in np.flatnonzero(~np.isnan(where["shore_m"])).tolist() if not names[at]]
        for at, words in zip(unnamed, _bearings(lat[unnamed], lon[unnamed]), strict=True):
            names[at] = words
        return names

    def port(self, key: int) -> Port:
        if key in self._own_ports:
            return self._own_ports[key]
        row = self._ports[min(int(np.searchsorted(self._ports["key"], key)), len(self._ports) - 1)]
        if row["key"] != key:
            raise KeyError(key)
        name = row["name"].decode() or _harbour_near(float(row["lat"]), float(row["lon"]))
        return Port(row["id"].decode(), name, row["country"].decode() or None, row["unlocode"].decode() or None)

    def harbour(self, lat: float, lon: float) -> Port:
        """The port of a berth. Where none is known, the cell of a grid stands for it, so that its id never changes."""
        if key := int(self.locate(lat, lon)["port"][0]):
            return self.port(key)
        lat, lon = ((math.floor(each / _HARBOUR_CELL_DEG) + 0.5) * _HARBOUR_CELL_DEG for each in (lat, lon))
        cell = f"{abs(lat):.3f}{'NS'[lat < 0]}-{abs(lon):.3f}{'EW'[lon < 0]}"
        return Port(f"harbour-{cell}", _harbour_near(lat, lon))

    def _find(self, lat: np.ndarray, lon: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Also each position's row of the shipped ports, and its place among the user's, or -1."""
        where = np.zeros(len(lat), WHERE)
        where["shore_m"] = off_m = shore_m(lat, lon)
        where["inland"], is_ashore = off_m == 0, off_m < ASHORE_M
        claimed = claiming_sites(self._sites, lat, lon, is_ashore)
        sites, is_claimed = self._sites[claimed], claimed >= 0
        kinds = np.where(is_ashore | (sites["kind"] == Kind.WORK_SITE), sites["kind"], Kind.ANCHORAGE)
        where["kind"] = np.where(is_claimed, kinds, np.where(where["inland"], Kind.INLAND, Kind.SEA))
        rows = np.where(is_claimed, sites["port"], -1)
        where["port"] = np.where((rows >= 0) & (kinds != Kind.WORK_SITE), self._ports["key"][rows], 0)
        own = self._own.at(lat, lon) if self._own else np.full(len(lat), -1)
        if (mine := own >= 0).any():
            where["kind"][mine], where["port"][mine] = self._own_kinds[own[mine]], self._own_keys[own[mine]]
        return where, rows, own

    def _key_of_own(self, place: Place) -> int:
        if place.kind == Kind.WORK_SITE:
            return 0
        middle = place.shape.representative_point()
        lat, lon = _positions(middle.y, middle.x)
        if place.port is None:
            site = claiming_sites(self._sites, lat, lon, np.array([place.kind != Kind.ANCHORAGE]))[0]
            shipped = self._ports[self._sites["port"][site]] if site >= 0 and self._sites["port"][site] >= 0 else None
            if shipped is not None and shipped["name"]:
                return int(shipped["key"])
            if place.kind == Kind.ANCHORAGE:
                return 0
        name = place.port or place.name
        port = Port(f"own-{plain_word(name)}", name, place.country, place.unlocode)
        for row in self._ports[_rows_by_name().get(name.casefold(), [])]:
            if distance_m(middle.y, middle.x, float(row["lat"]), float(row["lon"])) < _SAME_NAME_M:
                port = self.port(int(row["key"]))
        known = self._own_ports.get(key := port_key(port.id), port)
        self._own_ports[key] = Port(port.id, name, place.country or known.country, place.unlocode or known.unlocode)
        return key


def _positions(lat: ArrayLike, lon: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    return np.array(lat, np.float64, ndmin=1), np.array(lon, np.float64, ndmin=1)


@cache
def _rows_by_name() -> dict[str, list[int]]:
    rows: dict[str, list[int]] = {}
    for row, name in enumerate(mapped("ports")["name"].tolist()):
        rows.setdefault(name.decode().casefold(), []).append(row)
    return rows


@cache
def _landmarks() -> np.ndarray:
    ports = mapped("ports")
    return np.sort(ports[ports["is_landmark"]], order="lat", kind="stable")


def _bearings(lat: np.ndarray, lon: np.ndarray) -> list[str]:
    words = []
    for port, north, east in zip(_landmarks()[nearest_ports(_landmarks(), lat, lon)].tolist(), lat, lon, strict=True):
        _, _, name, _, _, port_lat, port_lon, _ = port
        km = max(1, round(distance_m(port_lat, port_lon, north, east) / 1000))
        words.append(
            f"{km:,} km {_COMPASS[round(bearing_deg(port_lat, port_lon, north, east) / 45) % 8]} of {name.decode()}"
        )
    return words


def _harbour_near(lat: float, lon: float) -> str:
    return f"harbour {_bearings(*_positions(lat, lon))[0]}"
