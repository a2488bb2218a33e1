"""The shipped ports, and positions in words."""

from collections import Counter
from dataclasses import dataclass
from functools import cache, lru_cache
from hashlib import blake2b
from typing import Any

import numpy as np

from pipeline.geo import bearing_deg, directions, distance_m
from pipeline.places.shipped import mapped
from pipeline.places.shore import shore_m
from pipeline.places.sites import MOST_REACH_M, claiming_sites
from pipeline.places.towns import Town, town, towns_at

PORT = np.dtype(
    [
        ("key", "<i8"),
        ("id", "S48"),
        ("name", "S64"),
        ("country", "S3"),
        ("unlocode", "S5"),
        ("lat", "<f4"),
        ("lon", "<f4"),
        ("is_landmark", "?"),
    ],
    align=True,
)
"""Sorted by key. A harbour that is listed without a name has none here. Other places are described from landmarks."""
ASHORE_M = 400
"""A ship that is this near the shore is at a quay or in a harbour: jetties are not always mapped."""
SHELTERED_M = 3_000
"""Water this near the shore is sheltered. An anchorage there is part of a harbour, where boats lie too."""
_COMPASS = ("N", "NE", "E", "SE", "S", "SW", "W", "NW")
_SAME_NAME_M = 150_000
_HARBOUR_CELL_DEG = 0.05
_SHIP_ROADS_M = 7_000
"""The reach over open water of the smallest port that is taken to have room for ships."""
_OUTER_ROADS_M, _BESIDE_ROADS_M = 60_000, 7_000
"""Ships wait this far beyond the reach of such a port, and of one of its anchorages or terminals.
Port Hedland's outer anchorage is 45 to 65 km out."""


@dataclass(frozen=True)
class Port:
    id: str
    name: str
    country: str | None = None
    """ISO 3166 alpha-3."""
    unlocode: str | None = None


def port_key(port_id: str) -> int:
    return int.from_bytes(blake2b(port_id.encode(), digest_size=7).digest()) + 1


@cache
def shipped_port(key: int) -> Port | None:
    if (row := _row_of(key)) is None:
        return None
    name = row["name"].decode() or _harbour_name(row["lat"][None].astype(float), row["lon"][None].astype(float)).name
    return Port(row["id"].decode(), name, row["country"].decode() or None, row["unlocode"].decode() or None)


def named_port(key: int) -> Port | None:
    return shipped_port(key) if (row := _row_of(key)) is not None and row["name"] else None


def _row_of(key: int) -> np.void | None:
    ports = mapped("ports")
    row = ports[min(int(np.searchsorted(ports["key"], key)), len(ports) - 1)]
    return row if row["key"] == key else None


def unknown_harbour(lat: float, lon: float) -> Port:
    """The cell of a grid stands for it, so that its id is the same in every shard and every run."""
    return _harbour_in(lat // _HARBOUR_CELL_DEG, lon // _HARBOUR_CELL_DEG)


@lru_cache(maxsize=16_384)
def _harbour_in(row: float, column: float) -> Port:
    lat, lon = (row + 0.5) * _HARBOUR_CELL_DEG, (column + 0.5) * _HARBOUR_CELL_DEG
    cell = f"{abs(lat):.3f}{'S' if lat < 0 else 'N'}-{abs(lon):.3f}{'W' if lon < 0 else 'E'}"
    # The name must follow from the id, so the cell's stretches of shore choose it. A river's cell has none.
    steps = np.array([0, -1, 1, -2, 2, -3, 3]) * _HARBOUR_CELL_DEG / 7
    lats, lons = (each.ravel() for each in np.meshgrid(lat + steps, lon + steps))
    off_m = shore_m(lats, lons, most_m=2 * ASHORE_M)
    return Port(f"harbour-{cell}", *_harbour_name(lats, lons, (off_m > 0) & (off_m < ASHORE_M)))


def nearest_ship_ports(lat: np.ndarray, lon: np.ndarray) -> np.ndarray:
    """For ships that wait outside every anchorage, the key of the nearest port that could take them, or 0."""
    sites = _outer_roads()
    claimed = claiming_sites(sites, lat, lon, np.zeros(len(lat), np.bool_), MOST_REACH_M + _OUTER_ROADS_M)
    return np.where(claimed >= 0, mapped("ports")["key"][sites["port"][claimed]], 0)


@cache
def _outer_roads() -> np.ndarray:
    sites = mapped("sites")
    sites = sites[np.isin(sites["port"], sites["port"][sites["roads_m"] >= _SHIP_ROADS_M])]
    sites["roads_m"] += np.where(sites["roads_m"] >= _SHIP_ROADS_M, _OUTER_ROADS_M, _BESIDE_ROADS_M)
    sites.flags.writeable = False  # like the shipped ones, so that the search is compiled once
    return sites


def named_port_at(lat: float, lon: float, is_ashore: bool) -> Port | None:
    ports, sites = mapped("ports"), mapped("sites")
    (site,) = claiming_sites(sites, np.array([lat]), np.array([lon]), np.array([is_ashore]), MOST_REACH_M)
    row = sites["port"][site] if site >= 0 else -1
    return named_port(int(ports["key"][row])) if row >= 0 else None


def port_called(name: str, lat: float, lon: float) -> Port | None:
    """The nearest of that name, unless it is too far off to be meant."""
    namesakes = mapped("ports")[_rows_by_name().get(name.casefold(), [])]
    away = [(distance_m(lat, lon, float(row["lat"]), float(row["lon"])), int(row["key"])) for row in namesakes]
    return shipped_port(min(away)[1]) if away and min(away)[0] < _SAME_NAME_M else None


def bearings_from_ports(lat: np.ndarray, lon: np.ndarray) -> list[str]:
    """Such as "31 km SE of Galveston"."""
    nearest, words = _nearest_landmarks(lat, lon), []
    for (name, *port), *position in zip(
        nearest[["name", "lat", "lon"]].tolist(), lat.tolist(), lon.tolist(), strict=True
    ):
        km, point = max(1, round(distance_m(*port, *position) / 1000)), round(bearing_deg(*port, *position) / 45) % 8
        words.append(f"{km:,} km {_COMPASS[point]} of {name.decode()}")
    return words


def port_distances_m(lat: np.ndarray, lon: np.ndarray) -> list[float]:
    """From the port that each position is described by."""
    ports = _nearest_landmarks(lat, lon)[["lat", "lon"]].tolist()
    return [distance_m(*port, *position) for port, *position in zip(ports, lat.tolist(), lon.tolist(), strict=True)]


def _harbour_name(lat: np.ndarray, lon: np.ndarray, is_shore: np.ndarray | None = None) -> Town:
    """The town of most of these positions, or else the first one's bearing. Beside a border it has no country."""
    rows = towns_at(lat, lon)
    votes = Counter(map(town, rows[(rows >= 0) & (is_shore if is_shore is not None and is_shore.any() else True)]))
    if not votes:
        return Town(f"harbour {bearings_from_ports(lat[:1], lon[:1])[0]}", None)
    name, country = votes.most_common(1)[0][0]
    return Town(name, country if all(each.country == country for each in votes) else None)


@cache
def _rows_by_name() -> dict[str, list[int]]:
    rows: dict[str, list[int]] = {}
    for row, name in enumerate(mapped("ports")["name"].tolist()):
        rows.setdefault(name.decode().casefold(), []).append(row)
    return rows


def _nearest_landmarks(lat: np.ndarray, lon: np.ndarray) -> np.ndarray:
    if not len(lat):
        return np.zeros(0, PORT)
    landmarks, tree = _landmarks()
    return landmarks[tree.query(directions(lat, lon))[1]]


@cache
def _landmarks() -> tuple[np.ndarray, Any]:
    """Of several on one spot, the first."""
    from scipy.spatial import KDTree

    ports = mapped("ports")[mapped("ports")["is_landmark"]]
    ports = ports[np.unique(ports["lat"] + 1j * ports["lon"], return_index=True)[1]]
    return ports, KDTree(directions(ports["lat"], ports["lon"]))
