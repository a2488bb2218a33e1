"""Reduces reports to vessel-days: the five numbers that the conditional GAN generates."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.errors import UserError
from pipeline.tables import Column, Table
from pipeline.tracks.batches import Settled
from pipeline.units import DAY_MS, EARTH_RADIUS_M, HOUR_MS, KNOT_M_PER_S
from pipeline.vessels.vessel_types import VESSEL_TYPES, declared_types

FEATURES = ["avg_sog", "start_lat", "end_lat", "start_lon", "end_lon"]
VESSEL_DAYS = Table(
    "vessel_days",
    "one vessel on one UTC day",
    (
        Column("vessel_type", pa.string(), "One of the six vessel types."),
        Column("avg_sog", pa.float64(), "Mean of the reports' speeds."),
        Column("start_lat", pa.float64(), "Latitude of the day's first report."),
        Column("end_lat", pa.float64(), "Latitude of its last."),
        Column("start_lon", pa.float64(), "Longitude of the first."),
        Column("end_lon", pa.float64(), "Longitude of the last."),
    ),
)
UNDER_WAY_KN = 3.0
STILL_KN = 0.25
"""GPS jitter and swinging at anchor make up a day's mean speed below this."""


@dataclass(frozen=True)
class Box:
    """With `west` greater than `east`, it crosses the antimeridian."""

    west: float
    south: float
    east: float
    north: float

    @classmethod
    def parse(cls, text: str) -> "Box":
        try:
            box = cls(*map(float, text.replace(",", " ").split()))
        except (TypeError, ValueError):
            raise UserError(f"--box takes WEST,SOUTH,EAST,NORTH in degrees, not {text!r}.") from None
        if not (abs(box.west) <= 180 and abs(box.east) <= 180 and -90 <= box.south < box.north <= 90):
            raise UserError(f"--box {text} is not on the globe. The order is WEST,SOUTH,EAST,NORTH: longitude first.")
        return box

    def crop(self, reports: pa.Table) -> pa.Table:
        lat, after, before = pc.field("lat"), pc.field("lon") >= self.west, pc.field("lon") <= self.east
        between = after & before if self.west <= self.east else after | before
        return reports.filter(between & (lat >= self.south) & (lat <= self.north))


def types_of(reports: pa.Table) -> pd.Series:
    """The vessel type that each MMSI declared most often. Vessels of no known type are absent."""
    counts = reports.group_by(["mmsi", "ship_type"]).aggregate([([], "count_all")]).to_pandas()
    counts["index"] = declared_types(counts["ship_type"])
    best = counts[counts["index"] >= 0].sort_values(["count_all", "index"]).groupby("mmsi")["index"].last()
    return best.map(dict(enumerate(VESSEL_TYPES)))


def in_track_order(settled: Settled) -> tuple[np.ndarray, np.ndarray]:
    """The points of `settled_of`, track by track, and the header of each."""
    lengths = settled.headers["stop"] - settled.headers["start"]
    header = np.repeat(np.arange(len(lengths)), lengths)
    index = np.arange(len(header)) + (settled.headers["stop"] - np.cumsum(lengths))[header]
    return settled.points.take(index), header


def days_of(settled: Settled) -> pd.DataFrame:
    """`FEATURES` of each track's days, with `mmsi`, `hours` from first report to last, and `cruise_kn` under way."""
    points, header = in_track_order(settled)
    frame = pd.DataFrame({name: points[name] for name in ("t", "lat", "lon")})
    frame["sog"] = points["sog"].astype(float)
    frame["moving"] = frame["sog"].where(frame["sog"] >= UNDER_WAY_KN)
    by = frame.groupby([settled.headers["mmsi"][header], settled.headers["slot"][header], points["t"] // DAY_MS])
    first, last = by[["t", "lat", "lon"]].first(), by[["t", "lat", "lon"]].last()
    days = pd.DataFrame(
        {
            "avg_sog": by["sog"].mean(),
            **{"start_lat": first["lat"], "end_lat": last["lat"], "start_lon": first["lon"], "end_lon": last["lon"]},
            "hours": (last["t"] - first["t"]) / HOUR_MS,
            "cruise_kn": by["moving"].median().where(by["moving"].count() >= 10),
        }
    )
    return days.droplevel([1, 2]).rename_axis("mmsi").reset_index().dropna(subset="avg_sog")


def on_sphere(lat: np.ndarray, lon: np.ndarray) -> np.ndarray:
    """Rows of x, y and z in metres, in which nearness knows no antimeridian."""
    phi, lam = np.radians(np.asarray(lat)), np.radians(np.asarray(lon))
    return EARTH_RADIUS_M * np.stack([np.cos(phi) * np.cos(lam), np.cos(phi) * np.sin(lam), np.sin(phi)], axis=-1)


def displacement_m(days: pd.DataFrame) -> np.ndarray:
    chord = on_sphere(days["end_lat"], days["end_lon"]) - on_sphere(days["start_lat"], days["start_lon"])
    return 2 * EARTH_RADIUS_M * np.arcsin(np.minimum(1, np.linalg.norm(chord, axis=1) / (2 * EARTH_RADIUS_M)))


def reach_m(avg_sog: np.ndarray, hours: np.ndarray | float = 24.0) -> np.ndarray:
    """The furthest that a day can plausibly end from its start: a tenth over its speed, and a swing at anchor."""
    return 1.1 * np.asarray(avg_sog) * KNOT_M_PER_S * np.asarray(hours) * 3600 + 500
