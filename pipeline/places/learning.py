"""Finds berths, marinas, anchorages and work sites where vessels have stayed."""

from collections import Counter
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
import shapely
from sklearn.cluster import DBSCAN

from pipeline.geo import distance_m
from pipeline.places.berths import OPEN_WATER_M
from pipeline.places.features import MOST_FEATURES
from pipeline.places.gazetteer import Gazetteer
from pipeline.places.layers import Feature
from pipeline.places.outlines import outline
from pipeline.places.ports import SHELTERED_M, bearings_from_ports, named_port, nearest_ship_ports
from pipeline.places.towns import town, towns_at
from pipeline.units import DEGREE_M, EARTH_RADIUS_M

_YACHTS, _MERCHANT = (36, 37), range(70, 90)
_WORK_BOATS = (*range(31, 35), *range(40, 50), *range(52, 55), *range(60, 70), *range(90, 100))
"""Crew boats declare themselves passenger ships or fast craft, and most supply ships "other"."""
_HABIT_DAYS = 3
_LONGEST_APPROACH_M, _LONGEST_APPROACH_H = 130_000, 24


class Pattern(NamedTuple):
    kind: str
    fits: Callable[[pd.DataFrame], pd.Series]
    """Which stays, of those that no pattern above has made a place of."""
    link_m: float
    """Stays this close are in one place."""
    margin_m: float
    vessels: int
    """It takes so many. Two ships side by side at sea must not make an anchorage, which would excuse their meeting."""
    by_habit: bool = False
    """Or one vessel, on several days."""


def _is_at_berth(stays: pd.DataFrame) -> pd.Series:
    return stays.moored & (stays.shore_m < OPEN_WATER_M)


def _is_offshore(stays: pd.DataFrame) -> pd.Series:
    return stays.shore_m >= SHELTERED_M


PATTERNS = (
    Pattern("berth", lambda s: _is_at_berth(s) & s.port.notna(), 300, 120, 2, by_habit=True),
    Pattern("harbour", lambda s: _is_at_berth(s) & s.port.isna(), 1_500, 120, 2, by_habit=True),
    Pattern("anchorage", lambda s: _is_offshore(s) & s.ship_type.isin([0, *_MERCHANT]) & ~s.moored, 3_000, 900, 3),
    Pattern("anchorage", lambda s: ~_is_offshore(s) & ~_is_at_berth(s), 1_500, 300, 3),
    Pattern("work_site", lambda s: _is_offshore(s) & s.ship_type.isin(_WORK_BOATS) & s.port.isna(), 700, 500, 2, True),
)


def learn_places(stays: pd.DataFrame) -> list[Feature]:
    """`stays` has `mmsi`, `ship_type` (0 if unknown), `moored`, `lat`, `lon`, `start` and `hours`. Busiest first."""
    where = Gazetteer().locate(stays.lat, stays.lon)
    stays = stays.assign(shore_m=where["shore_m"], port=_port_names(where["port"]), day=stays.start.dt.floor("D"))
    stays = stays.assign(next_port=_next_ports(stays))
    found = []
    for pattern in PATTERNS:
        taken = []
        for own in _clusters(stays[pattern.fits(stays)], pattern):
            found.append((_properties(own, pattern), _shape(own, pattern)))
            taken += own.index.tolist()
        stays = stays.drop(taken)
    found.sort(key=lambda feature: (-feature[0]["vessels"], -feature[0]["hours"]))
    return _numbered(found[:MOST_FEATURES])


def _port_names(keys: np.ndarray) -> np.ndarray:
    names = {key: port.name for key in np.unique(keys).tolist() if (port := named_port(key))}
    return np.array([names.get(key) for key in keys.tolist()], object)


def _next_ports(stays: pd.DataFrame) -> pd.Series:
    """For each stay of what may be a merchant ship, the port of its next berth, if it went straight there."""
    ships = stays[stays.ship_type.isin([0, *_MERCHANT])].sort_values("start")
    berths = ships.assign(port=ships.port.fillna("")).loc[_is_at_berth(ships), ["port", "start", "lat", "lon"]]
    berths = berths.reindex(ships.index).groupby(ships.mmsi).bfill().query("port.notna() and port != ''")
    ships = ships.loc[berths.index]
    away_m = np.fromiter(map(distance_m, ships.lat, ships.lon, berths.lat, berths.lon), float)
    later_h = (berths.start - ships.start).dt.total_seconds() / 3600 - ships.hours.fillna(0)
    return berths.port[(away_m <= _LONGEST_APPROACH_M) & (later_h <= _LONGEST_APPROACH_H)]


def _port_of_anchorage(stays: pd.DataFrame, lat: np.ndarray, lon: np.ndarray, listed: str | None) -> str | None:
    """Where most of its ships berth next. One ship's choice does not outweigh the list."""
    bound_for = stays.drop_duplicates(["mmsi", "next_port"]).next_port.value_counts().sort_index()
    if len(bound_for) and bound_for.max() >= (2 if listed else 1):
        return bound_for.idxmax()
    has_ships = stays.ship_type.isin(_MERCHANT).any() or _is_offshore(stays).all()
    return listed or (_port_names(nearest_ship_ports(lat, lon))[0] if has_ships else None)


def _clusters(stays: pd.DataFrame, pattern: Pattern) -> Iterator[pd.DataFrame]:
    if not len(stays):
        return
    # By cell, since the work grows with the square of the points that are close together.
    cells, cell_of = np.unique(_snapped(stays, pattern.link_m / 4), axis=0, return_inverse=True)
    finder = DBSCAN(eps=pattern.link_m / EARTH_RADIUS_M, min_samples=1, metric="haversine")
    stays = stays.assign(place=finder.fit_predict(np.radians(cells))[cell_of.ravel()])
    if pattern.kind == "berth":  # two ports may share a quay
        stays = stays.assign(place=stays.groupby(["place", "port"]).ngroup())
    counts = stays.groupby("place")[["mmsi", "day"]].transform("nunique")
    is_used = (counts.mmsi >= pattern.vessels) | (pattern.by_habit & (counts.day >= _HABIT_DAYS))
    yield from (own for _, own in stays[is_used].groupby("place"))


def _snapped(stays: pd.DataFrame, cell_m: float) -> np.ndarray:
    step_deg = cell_m / DEGREE_M
    lat = (stays.lat.to_numpy() / step_deg).round() * step_deg
    east_deg = step_deg / np.maximum(np.cos(np.radians(lat)), 0.01)
    return np.column_stack([lat, (stays.lon.to_numpy() / east_deg).round() * east_deg])


def _properties(stays: pd.DataFrame, pattern: Pattern) -> dict:
    types, middle = (
        stays.drop_duplicates("mmsi").ship_type,
        stays.iloc[np.argsort(stays.lat.to_numpy())[len(stays) // 2]],
    )
    is_berth = pattern.kind in ("berth", "harbour")
    word = "marina" if is_berth and types.isin(_YACHTS).mean() > 0.5 else pattern.kind
    port = stays.port.mode()[0] if stays.port.notna().mean() >= 0.5 else None
    at = np.array([middle.lat]), np.array([middle.lon])
    port = _port_of_anchorage(stays, *at, port) if word == "anchorage" else port
    if port:
        name = f"{port} {word}"
    elif word != "work_site" and (row := towns_at(*at)[0]) >= 0:
        name = f"{town(row).name} {word}".removesuffix(" harbour")
    else:
        name = f"{word.replace('_', ' ')} {bearings_from_ports(*at)[0]}"
    return {
        "name": name,
        "kind": "berth" if word == "harbour" else word,
        "port": port,
        "vessels": len(types),
        "stays": len(stays),
        "hours": round(float(stays.hours.sum()), 1),
    }


def _shape(stays: pd.DataFrame, pattern: Pattern) -> shapely.Geometry:
    """Discs about the stays, with the gaps between neighbours closed. It is drawn on a flat map about the first."""
    lat, lon = np.unique(_snapped(stays, pattern.margin_m / 3), axis=0).T
    origin, scale_m = np.array([lon[0], lat[0]]), DEGREE_M * np.array([max(np.cos(np.radians(lat[0])), 0.01), 1])
    points = shapely.multipoints(np.column_stack([(lon - lon[0] + 180) % 360 - 180, lat - lat[0]]) * scale_m)
    flat = points.buffer(pattern.margin_m + pattern.link_m, quad_segs=6).buffer(-pattern.link_m, quad_segs=6)
    flat = flat.union(points.buffer(pattern.margin_m, quad_segs=4)).simplify(pattern.margin_m / 20)
    return outline(shapely.transform(flat, lambda xy: (xy / scale_m + origin).clip((-360, -90), (360, 90)).round(6)))


def _numbered(features: list[Feature]) -> list[Feature]:
    totals, seen = Counter(properties["name"] for properties, _ in features), Counter[str]()
    for properties, _ in features:
        seen[name := properties["name"]] += 1
        properties["name"] = f"{name} {seen[name]}" if totals[name] > 1 else name
    return features
