"""Joins the World Port Index and Global Fishing Watch's anchorages into ports and their sites."""

import re
import tomllib
import unicodedata
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from iso3166 import countries_by_alpha2
from numba import vectorize
from sklearn.cluster import DBSCAN

from pipeline.geo import distance_m
from pipeline.places.kinds import Kind
from pipeline.places.ports import ASHORE_M, PORT, port_key
from pipeline.places.shore import Shoreline, shore_m
from pipeline.places.sites import MOST_REACH_M, SITE, claiming_sites, site_order
from pipeline.units import EARTH_RADIUS_M

_REACH_KM = {"Large": (10, 15), "Medium": (7, 12), "Small": (5, 7), "Very Small": (3, 3)}
"""Of a port's one point, over quays and over open water."""
_ALONG_A_RIVER = 1.5
_TERMINAL_KM = 5
"""Over quays, of a terminal: those between it and the rest of its port are that port's too."""
_POINT_KM = (1.5, 2.5)
"""The same, of one of Global Fishing Watch's points."""
_SAME_HARBOUR_M = 3_500
_FARTHEST_BERTH_M, _FARTHEST_ROADS_M = 35_000, 130_000
"""From the port that a point is named after. Beyond, the name is only where its ships were bound."""
_CODE = re.compile(r"[A-Z]{3}-\d+")
_WORK_SITE = re.compile(r"\b(FIELD|PLATFORM|FPSO|BASIN|BLOCK)\b")
_FILLER = re.compile(r"\b(port|of|de|rade|puerto|porto|ko|gang|hang|harbou?r|anchorage|offshore)\b|[^a-z]")


@dataclass(eq=False)
class Entry:
    id: str
    name: str
    country: str
    unlocode: str
    lat: float
    lon: float
    size: str = "Very Small"
    on_river: bool = False
    other_name: str = ""
    part_of: "Entry | None" = None
    sites: list[tuple[float, float, Kind, float, float]] = field(default_factory=list)
    """Position, kind, and the two reaches in km."""
    quays: list[tuple[float, float, float]] = field(default_factory=list)
    """From the corrections: position, and radius in km."""

    def reach_km(self) -> tuple[float, float]:
        berths_km, roads_km = _REACH_KM[self.size]
        return berths_km * (_ALONG_A_RIVER if self.on_river else 1), roads_km

    def whole(self) -> "Entry":
        return self.part_of.whole() if self.part_of else self


_distances_m = vectorize(lambda lat1, lon1, lat2, lon2: distance_m(lat1, lon1, lat2, lon2))


class _Index:
    def __init__(self, entries: list[Entry]) -> None:
        self._entries = list(entries)
        self._lat, self._lon = np.array([(entry.lat, entry.lon) for entry in entries]).T

    def near(self, lat: float, lon: float, within_m: float) -> list[tuple[Entry, float]]:
        """The nearest first."""
        away_m = _distances_m(lat, lon, self._lat, self._lon)
        rows = np.flatnonzero(away_m < within_m)
        return [(self._entries[row], away_m[row]) for row in rows[np.argsort(away_m[rows], kind="stable")]]


def ports_and_sites(reference: Path, shoreline: Shoreline, corrections: Path) -> tuple[np.ndarray, np.ndarray]:
    entries = _indexed_ports(reference / "world-port-index.csv")
    for key, correction in tomllib.loads(corrections.read_text()).items():
        _correct(entries, key, correction)
    index = _Index(entries)
    for entry in entries:
        entry.part_of = entry.part_of or _port_of_terminal(entry, index)
        berths_km, roads_km = entry.reach_km()
        berths_km = max(berths_km, _TERMINAL_KM) if entry.part_of else berths_km
        entry.sites.append((entry.lat, entry.lon, Kind.PORT, berths_km, roads_km))

    points = pd.read_csv(reference / "gfw-anchorages.csv").rename(columns={"latitude": "lat", "longitude": "lon"})
    points = points.assign(shore_m=shore_m(points.lat, points.lon, shoreline), iso3=points.iso3.fillna(""))
    points = points[points.shore_m.notna() & (points.lat.abs() < 85)]
    points = points[np.hypot(points.lat, points.lon) > 0.5]  # where receivers without a fix say that they are
    points = points.assign(label=points.label.str.strip().str.replace(r" (ANCHORAGE|OFFSHORE)$", "", regex=True))
    points = points.loc[points.round(2).drop_duplicates(["lat", "lon", "label"]).index]
    is_coded = points.label.str.fullmatch(_CODE)
    for _, named in points[~is_coded].groupby(["iso3", "label"]):
        entries += _add_named(named, index)

    coded = points[is_coded]
    at = coded.lat.to_numpy(), coded.lon.to_numpy(), coded.shore_m.to_numpy() < ASHORE_M
    coded = coded[claiming_sites(_tables(entries)[1], *at, MOST_REACH_M) < 0]
    for label, harbour in coded[coded.shore_m < ASHORE_M].groupby("label"):
        harbour = _clusters(harbour)[0]
        entries.append(entry := _entry_at(harbour, f"gfw-{str(label).lower()}", ""))
        entry.sites += _sites(harbour, Kind.PORT)
    return _tables(entries, _sites(coded[coded.shore_m >= ASHORE_M], Kind.ANCHORAGE))


def _indexed_ports(path: Path) -> list[Entry]:
    listed = pd.read_csv(path, keep_default_na=False).drop_duplicates("World Port Index Number")
    listed = listed.assign(code=listed["UN/LOCODE"].str.replace(" ", "").where(lambda code: code.str.len() == 5, ""))
    coded = listed[listed.code.str[:2].isin(countries_by_alpha2)]
    usual = coded.groupby("Country Code").code.agg(lambda codes: codes.str[:2].mode()[0])
    return [
        Entry(
            f"wpi-{row['World Port Index Number']:.0f}",
            re.sub(r"^(Port Of|Rade De) | Ko$", "", " ".join(row["Main Port Name"].split())),
            countries_by_alpha2[usual[row["Country Code"]]].alpha3 if row["Country Code"] in usual else "",
            row["code"],
            row["Latitude"],
            row["Longitude"],
            row["Harbor Size"].strip() or "Very Small",
            row["Harbor Type"].startswith(("River", "Canal")),
            row["Alternate Port Name"],
        )
        for row in listed.to_dict("records")
    ]


def _correct(entries: list[Entry], key: str, correction: dict[str, Any]) -> None:
    if "country" in correction:
        entries.append(port := Entry(f"added-{_slug(key)}", key, correction["country"], "", 0, 0, "Small"))
    else:
        [port] = (entry for entry in entries if entry.unlocode == key)
    port.lat, port.lon = correction.get("at", (port.lat, port.lon))
    for name in correction.get("has", []):
        next(
            entry for entry, _ in _Index(entries).near(port.lat, port.lon, 50_000) if entry.name == name
        ).part_of = port
    port.quays = correction.get("berths", [])
    port.sites += [(lat, lon, Kind.PORT, km, km) for lat, lon, km in port.quays]
    port.sites += [(lat, lon, Kind.ANCHORAGE, 0, km) for lat, lon, km in correction.get("roads", [])]


def _port_of_terminal(entry: Entry, index: _Index) -> Entry | None:
    """The lists have terminals as ports. One is small, and next to a larger port or in its reach and not a town."""
    is_terminal = "Terminal" in entry.name
    has_no_town = not entry.unlocode or is_terminal
    if (entry.size != "Very Small" and not (entry.size == "Small" and has_no_town)) or entry.id.startswith("added"):
        return None
    for port, away_m in index.near(entry.lat, entry.lon, MOST_REACH_M):
        if is_terminal and port is not entry and entry.name.startswith(f"{port.name} "):
            return port
        if port.size in ("Large", "Medium") and port.country == entry.country:
            is_likely = (entry.on_river and port.on_river) or has_no_town
            if away_m < (port.reach_km()[0] * 1000 if is_likely else _SAME_HARBOUR_M):
                return port
    return None


def _add_named(points: pd.DataFrame, index: _Index) -> list[Entry]:
    """Gives the points of one name to the port that they mean. Returns that port if it is a new one."""
    label, country = points.label.iloc[0], points.iso3.iloc[0]
    main = _clusters(points)[0]
    entry = _entry_at(main, f"gfw-{country.lower()}-{_slug(label)}", label.title())
    if _WORK_SITE.search(label) and main.shore_m.median() > 3_000:
        entry.sites += _sites(main, Kind.WORK_SITE)
        return [entry]
    near = [(port, m) for port, m in index.near(entry.lat, entry.lon, _FARTHEST_ROADS_M) if port.country == country]
    port = next((port for port, away_m in near if _is_named(port, label, away_m)), None)
    if port is None:
        is_marina = re.search(r"\b(MARINA|CLUB)$", label) is not None
        entry.sites += _sites(main, Kind.MARINA if is_marina else Kind.PORT)
        beside = near[0][0] if near and near[0][1] < _SAME_HARBOUR_M else None
        entry.part_of = beside or _port_with_quays_at(entry, near) or _port_of_terminal(entry, index)
        return [entry]
    away_m = _distances_m(port.lat, port.lon, points.lat.to_numpy(), points.lon.to_numpy())
    is_right = away_m < np.where(points.shore_m < 2_000, _FARTHEST_BERTH_M, _FARTHEST_ROADS_M)
    port.sites += _sites(points[is_right], Kind.PORT)
    return []


def _port_with_quays_at(entry: Entry, near: list[tuple[Entry, float]]) -> Entry | None:
    quays = ((port, quay) for port, _ in near for quay in port.quays)
    return next((port for port, (*at, km) in quays if distance_m(entry.lat, entry.lon, *at) < km * 1000), None)


def _is_named(port: Entry, label: str, away_m: float) -> bool:
    """Spellings differ, and the nearer the port, the more they may."""
    names = [*re.split(r"[()]| - ", port.name), *re.split("[;,]", port.other_name)]
    likeness = max(SequenceMatcher(None, _bare(name), _bare(label)).ratio() for name in names if name)
    return bool(_bare(label)) and likeness >= (0.7 if away_m < 20_000 else 0.87)


def _slug(name: str) -> str:
    return "-".join(
        re.findall("[a-z0-9]+", unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode().lower())
    )


def _bare(name: str) -> str:
    return _FILLER.sub("", _slug(name))


def _clusters(points: pd.DataFrame) -> list[pd.DataFrame]:
    """The largest first. A name's strays, far from the rest, are most often wrong."""
    finder = DBSCAN(eps=25_000 / EARTH_RADIUS_M, min_samples=1, metric="haversine")
    cluster = finder.fit_predict(np.radians(points[["lat", "lon"]].to_numpy())) if len(points) > 1 else np.zeros(1)
    return sorted((members for _, members in points.groupby(cluster)), key=len, reverse=True)


def _entry_at(points: pd.DataFrame, port_id: str, name: str) -> Entry:
    quays = points[points.shore_m < ASHORE_M]
    middle = (quays if len(quays) else points)[["lat", "lon"]].quantile(0.5, interpolation="nearest")
    return Entry(port_id, name, points.iso3.iloc[0], "", middle.lat, middle.lon)


def _sites(points: pd.DataFrame, kind: Kind) -> list[tuple[float, float, Kind, float, float]]:
    """A point in open water claims no quay: the shore that it lies off may be another port's."""
    berths_km = np.where(points.shore_m < ASHORE_M, _POINT_KM[0], 0)
    return [(lat, lon, kind, km, _POINT_KM[1]) for lat, lon, km in zip(points.lat, points.lon, berths_km, strict=True)]


def _tables(entries: list[Entry], of_no_port: list[Any] | None = None) -> tuple[np.ndarray, np.ndarray]:
    wholes = sorted({entry.id: entry for entry in entries if not entry.part_of}.values(), key=lambda e: port_key(e.id))
    ports = [
        (port_key(e.id), e.id, e.name.encode(), e.country, e.unlocode, e.lat, e.lon, not e.id.startswith("gfw"))
        for e in wholes
    ]
    assert all(len(e.id) <= PORT["id"].itemsize and len(e.name.encode()) <= PORT["name"].itemsize for e in wholes)
    rows = {entry.id: row for row, entry in enumerate(wholes)}
    owned = [(rows[entry.whole().id], site) for entry in entries for site in entry.sites]
    sites = [
        (site_order(lat, lon), lat, lon, row, kind, berths_km * 1000, roads_km * 1000)
        for row, (lat, lon, kind, berths_km, roads_km) in [*owned, *((-1, site) for site in of_no_port or [])]
    ]
    return np.array(ports, PORT), np.array(sorted(sites), SITE)
