"""The shipped towns, which lend their names to harbours that no list names."""

import math
from typing import NamedTuple

import numpy as np

from pipeline.geo import distance_m, turn_deg
from pipeline.kernels import compiled
from pipeline.places.shipped import mapped
from pipeline.units import DEGREE_M

TOWN = np.dtype(
    [("lat", "<f4"), ("lon", "<f4"), ("name", "<u4"), ("reach_m", "<u2"), ("country", "S3"), ("bytes", "u1")]
)
"""Sorted by latitude. Its name is so many `bytes` from `name` on, in the array `town-names`."""
MOST_REACH_M = 12_000


class Town(NamedTuple):
    name: str
    country: str | None
    """ISO 3166 alpha-3."""


def towns_at(lat: np.ndarray, lon: np.ndarray) -> np.ndarray:
    """For each position the row of the town in whose reach it lies deepest, or -1. A larger town reaches further."""
    towns = mapped("towns")
    return _deepest(towns["lat"], towns["lon"], towns["reach_m"], lat, lon)


def town(row: int) -> Town:
    first, count, country = mapped("towns")[["name", "bytes", "country"]][row].item()
    return Town(mapped("town-names")[first : first + count].tobytes().decode(), country.decode() or None)


@compiled
def _deepest(lats: np.ndarray, lons: np.ndarray, reaches_m: np.ndarray, lat: np.ndarray, lon: np.ndarray) -> np.ndarray:
    found, north_deg = np.full(len(lat), -1), MOST_REACH_M / DEGREE_M
    for i in range(len(lat)):
        east_deg, least = north_deg / max(math.cos(math.radians(lat[i])), 0.01), 1.0
        for row in range(np.searchsorted(lats, lat[i] - north_deg), np.searchsorted(lats, lat[i] + north_deg)):
            if abs(turn_deg(lons[row] - lon[i])) < east_deg:
                depth = distance_m(lat[i], lon[i], lats[row], lons[row]) / reaches_m[row]
                if depth < least:
                    found[i], least = row, depth
    return found
