"""What is at a position: the kind of place, its port, and its name in words."""

import numpy as np
from numpy.typing import ArrayLike

from pipeline.places.berths import OPEN_WATER_M, QUAY_M
from pipeline.places.kinds import Kind
from pipeline.places.own import Places
from pipeline.places.ports import ASHORE_M, Port, bearings_from_ports, shipped_port, unknown_harbour
from pipeline.places.shipped import mapped
from pipeline.places.shore import ANY_M, shore_m
from pipeline.places.sites import MOST_REACH_M, claiming_sites
from pipeline.places.towns import town, towns_at
from pipeline.state.arrays import chosen

WHERE = np.dtype([("port", "i8"), ("shore_m", "f4"), ("kind", "i1"), ("inland", "?"), ("is_wild", "?")], align=True)
"""`port` is a key for `Gazetteer.harbours`, or 0. `inland` is a river, canal or dock, in a port or not. `is_wild` is
water close to a shore that has no named port, town or place of the user's."""


class Gazetteer:
    def __init__(self, own: Places | None = None) -> None:
        self._ports, self._sites, self._own = mapped("ports"), mapped("sites"), own or Places()

    def locate(self, lat: ArrayLike, lon: ArrayLike, most_m: float = ANY_M) -> np.ndarray:
        """A row of `WHERE` for each position. Its `shore_m` stops at `most_m`, which must be over `ASHORE_M`."""
        return self._find(*_positions(lat, lon), most_m)[0]

    def describe(self, lat: ArrayLike, lon: ArrayLike) -> list[str]:
        """Such as "Port Everglades" or "31 km SE of Galveston". Empty where there is no position."""
        lat, lon = _positions(lat, lon)
        where, rows, own = self._find(lat, lon, 2 * ASHORE_M)
        is_named = (rows >= 0) & (where["kind"] != Kind.ANCHORAGE)
        names = [name.decode() for name in np.where(is_named, self._ports["name"][rows], b"").tolist()]
        for at in np.flatnonzero(own >= 0).tolist():
            names[at] = self._own.places[own[at]].name
        ashore = [at for at in np.flatnonzero(where["shore_m"] < QUAY_M).tolist() if not names[at]]
        for at, row in zip(ashore, towns_at(lat[ashore], lon[ashore]).tolist(), strict=True):
            names[at] = town(row).name if row >= 0 else ""
        unnamed = [at for at in np.flatnonzero(~np.isnan(where["shore_m"])).tolist() if not names[at]]
        for at, words in zip(unnamed, bearings_from_ports(lat[unnamed], lon[unnamed]), strict=True):
            names[at] = words
        return names

    def harbours(self, spots: np.ndarray) -> list[Port]:
        """For rows of `port`, `lat` and `lon`. A key that is 0, or of a place that the user has dropped, is unknown."""
        own = self._own.ports if self._own.places else {}
        rows = spots[["port", "lat", "lon"]].tolist()
        return [own.get(key) or shipped_port(key) or unknown_harbour(lat, lon) for key, lat, lon in rows]

    def is_across_water(self, lat: np.ndarray, lon: np.ndarray) -> np.ndarray:
        """Whether open water lies between a quay and the shipped port that reaches it."""
        claimed = claiming_sites(self._sites, lat, lon, np.ones(len(lat), np.bool_), MOST_REACH_M)
        sites = self._sites[claimed]
        halfway = (lat + sites["lat"]) / 2, lon + ((sites["lon"] - lon + 180) % 360 - 180) / 2
        is_own = self._own.at(lat, lon) >= 0 if self._own.places else False
        return (claimed >= 0) & ~np.array(is_own) & (shore_m(*halfway, most_m=2 * OPEN_WATER_M) > OPEN_WATER_M)

    def _find(self, lat: np.ndarray, lon: np.ndarray, most_m: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Also each position's row of the shipped ports, and its place among the user's, or -1."""
        where = np.zeros(len(lat), WHERE)
        where["shore_m"] = off_m = shore_m(lat, lon, most_m=most_m)
        where["inland"], is_ashore = off_m == 0, off_m < ASHORE_M
        claimed = claiming_sites(self._sites, lat, lon, is_ashore, MOST_REACH_M)
        sites, is_claimed = chosen(self._sites, claimed), claimed >= 0
        kinds = np.where(is_ashore | (sites["kind"] == Kind.WORK_SITE), sites["kind"], Kind.ANCHORAGE)
        where["kind"] = np.where(is_claimed, kinds, np.where(where["inland"], Kind.INLAND, Kind.SEA))
        rows = np.where(is_claimed, sites["port"], -1)
        where["port"] = np.where((rows >= 0) & (kinds != Kind.WORK_SITE), self._ports["key"][rows], 0)
        own = self._own.at(lat, lon) if self._own.places else np.full(len(lat), -1)
        if (mine := own >= 0).any():
            where["kind"][mine] = self._own.kinds[own[mine], np.where(is_ashore[mine], 0, 1)]
            where["port"][mine] = self._own.port_keys[own[mine]]
        (near,) = ((off_m > 0) & (off_m < min(OPEN_WATER_M, most_m)) & ~mine).nonzero()
        if len(near := near[(rows[near] < 0) | (self._ports["name"][rows[near]] == b"")]):
            where["is_wild"][near] = towns_at(lat[near], lon[near]) < 0
        return where, rows, own


def _positions(lat: ArrayLike, lon: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    return np.array(lat, np.float64, ndmin=1), np.array(lon, np.float64, ndmin=1)
