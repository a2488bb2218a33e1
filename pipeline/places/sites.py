"""The shipped sites, which say to which port a position belongs."""

import math

import numpy as np

from pipeline.geo import distance_m
from pipeline.kernels import compiled
from pipeline.units import DEGREE_M

SITE = np.dtype(
    [
        ("order", "<f8"),
        ("lat", "<f4"),
        ("lon", "<f4"),
        ("port", "<i4"),
        ("kind", "<i4"),
        ("berths_m", "<f4"),
        ("roads_m", "<f4"),
    ]
)
"""Sorted by `site_order`. A site claims the quays within `berths_m`, and the open water within `roads_m`, for the
row `port`, or for none if that is -1."""
MOST_REACH_M = 25_000
_BAND_DEG = 0.25


@compiled
def site_order(lat: float, lon: float) -> float:
    """By band of latitude, then eastwards."""
    return math.floor(lat / _BAND_DEG) * 1000 + lon


@compiled
def claiming_sites(
    sites: np.ndarray, lat: np.ndarray, lon: np.ndarray, is_ashore: np.ndarray, most_m: int
) -> np.ndarray:
    """For each position a row of `sites`, or -1. No site reaches further than `most_m`.

    A quay goes to the nearest site that reaches it. Open water goes to the one in whose reach it lies deepest, since
    a ship that anchors between a fishing village and a large port is waiting for the port.
    """
    found, order = np.full(len(lat), -1), sites["order"]
    north_deg = most_m / DEGREE_M
    for i in range(len(lat)):
        if not abs(lat[i]) < 85:
            continue
        east_deg, least = north_deg / math.cos(math.radians(abs(lat[i]) + north_deg)), np.inf
        for band in range(
            math.floor((lat[i] - north_deg) / _BAND_DEG), math.floor((lat[i] + north_deg) / _BAND_DEG) + 1
        ):
            for east in (lon[i], lon[i] - math.copysign(360, lon[i])):
                if not abs(east) - east_deg <= 180:
                    continue
                middle = site_order((band + 0.5) * _BAND_DEG, east)
                for row in range(np.searchsorted(order, middle - east_deg), np.searchsorted(order, middle + east_deg)):
                    site = sites[row]
                    reach_m = site.berths_m if is_ashore[i] else site.roads_m
                    if abs(site.lat - lat[i]) * DEGREE_M < reach_m:
                        away_m = distance_m(lat[i], east, site.lat, site.lon)
                        rank = away_m if is_ashore[i] else away_m / reach_m
                        if away_m < reach_m and rank < least:
                            found[i], least = row, rank
    return found
