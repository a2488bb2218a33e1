"""Geometry on a spherical Earth, in degrees and metres. Right across the antimeridian and at the poles."""

import math

import numpy as np

from pipeline.kernels import compiled
from pipeline.units import DEGREE_M, EARTH_RADIUS_M


@compiled
def turn_deg(angle_deg: float) -> float:
    """The same angle in [-180, 180): a difference of courses or of longitudes, the short way round."""
    return angle_deg - 360.0 * math.floor((angle_deg + 180.0) / 360.0)


@compiled
def cos_lat(lat: float) -> float:
    """How much narrower a degree of longitude is there. The series is good to 13 digits, and quicker than a call."""
    from_pole = (90.0 - abs(lat)) * (math.pi / 180)
    x = from_pole * from_pole
    x2, x4 = x * x, (x * x) ** 2
    low = 1 - x * (1 / 6) + x2 * (1 / 120 - x * (1 / 5_040))
    high = 1 / 362_880 - x * (1 / 39_916_800) + x2 * (1 / 6_227_020_800 - x * (1 / 1_307_674_368_000))
    return from_pole * (low + x4 * (high + x4 * (1 / 355_687_428_096_000)))


@compiled
def distance_m(lat1: float, lon1: float, lat2: float, lon2: float) -> float:
    """Great-circle distance."""
    if abs(lat2 - lat1) + abs(lon2 - lon1) < 0.05:  # flat to within a millimetre, and a third of the cost
        east_deg = (lon2 - lon1) * cos_lat((lat1 + lat2) / 2)
        return DEGREE_M * math.sqrt((lat2 - lat1) ** 2 + east_deg**2)
    north = math.sin(math.radians(lat2 - lat1) / 2)
    east = math.sin(math.radians(lon2 - lon1) / 2)
    haversine = north * north + cos_lat(lat1) * cos_lat(lat2) * east * east
    return 2 * EARTH_RADIUS_M * math.asin(math.sqrt(min(1.0, haversine)))


@compiled
def bearing_deg(lat1: float, lon1: float, lat2: float, lon2: float) -> float:
    """Initial course from the first point to the second, in [0, 360)."""
    phi1, phi2, step = math.radians(lat1), math.radians(lat2), math.radians(lon2 - lon1)
    east = math.sin(step) * math.cos(phi2)
    north = math.cos(phi1) * math.sin(phi2) - math.sin(phi1) * math.cos(phi2) * math.cos(step)
    return (math.degrees(math.atan2(east, north)) + 360.0) % 360.0


def directions(lat: np.ndarray, lon: np.ndarray) -> np.ndarray:
    """A unit vector from the middle of the Earth for each position."""
    phi, lam = np.radians(lat, dtype=np.float64), np.radians(lon, dtype=np.float64)
    return np.column_stack([(across := np.cos(phi)) * np.cos(lam), across * np.sin(lam), np.sin(phi)])
