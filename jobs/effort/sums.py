"""Adds up time by cell or zone, day, flag, and gear or ship type."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd
import shapely

from pipeline.places.zones import Zones


@dataclass(frozen=True)
class Measure:
    column: str
    words: str
    kind: str
    """The column that tells kinds of vessel apart."""


FISHING, TRAFFIC = Measure("fishing_h", "fishing hours", "gear"), Measure("vessel_h", "vessel hours", "ship_type")


@dataclass(frozen=True)
class Effort:
    measure: Measure
    rows: pd.DataFrame
    """`date`; `zone`, or a cell's `lat` and `lon`, or all three; `flag`, the kind, the hours and `vessels`."""
    cell_deg: float | None
    zones: Zones | None
    total_h: float
    outside_h: float
    """Of `total_h`, what lies in no zone."""

    def shapes(self) -> np.ndarray:
        """Each row's cell, or else its zone."""
        if self.cell_deg:
            lat, lon, half = self.rows["lat"].to_numpy(), self.rows["lon"].to_numpy(), self.cell_deg / 2
            lats, lons = np.clip([lat - half, lat + half], -90, 90), np.clip([lon - half, lon + half], -180, 180)
            return shapely.box(lons[0].round(8), lats[0].round(8), lons[1].round(8), lats[1].round(8))
        areas = pd.DataFrame([(area.name, area.shape) for area in self.zones.areas] if self.zones else [])
        used = areas[areas[0].isin(self.rows["zone"])].groupby(0)[1].agg(shapely.union_all)
        return used.reindex(self.rows["zone"]).to_numpy(object)


def effort_of(measure: Measure, minutes: Iterable[pd.DataFrame], cell_deg: float | None, zones: Zones | None) -> Effort:
    """Time where zones overlap counts in each of them."""
    keys = ["day", *(["zone"] if zones else []), *(["lat", "lon"] if cell_deg else []), "flag", measure.kind]
    parts, total_h, outside_h = [], 0.0, 0.0
    for rows in minutes:
        total_h += rows["hours"].sum()
        if zones:
            inside = _zones_of(rows["lat"].to_numpy(), rows["lon"].to_numpy(), zones)
            outside_h += rows["hours"].drop(inside.index).sum()
            rows = rows.join(inside, how="inner")
        if cell_deg:
            rows = rows.assign(
                **{axis: ((rows[axis] // cell_deg + 0.5) * cell_deg).round(8) for axis in ("lat", "lon")}
            )
        parts.append(rows.groupby([*keys, "mmsi"], dropna=False)["hours"].sum().reset_index())
    by_vessel = pd.concat(parts) if parts else pd.DataFrame(columns=[*keys, "mmsi", "hours"], dtype=float)
    sums = by_vessel.groupby(keys, dropna=False).agg(hours=("hours", "sum"), vessels=("mmsi", "nunique"))
    sums = sums.reset_index().rename(columns={"hours": measure.column})
    sums.insert(0, "date", sums.pop("day").to_numpy(np.int64).astype("datetime64[D]").astype(object))
    return Effort(measure, sums, cell_deg, zones, total_h, outside_h)


def _zones_of(lat: np.ndarray, lon: np.ndarray, zones: Zones) -> pd.Series:
    """By row, once for each zone that holds it."""
    rows, areas = zones.near(shapely.points(lon, lat))
    holds = shapely.intersects_xy(zones.shapes[areas], lon[rows], lat[rows])
    names = np.array([area.name for area in zones.areas], object)
    pairs = pd.DataFrame({"row": rows[holds], "zone": names[areas[holds]]})
    return pairs.drop_duplicates().set_index("row")["zone"]
