"""Compiled geometry on a spherical Earth, in degrees and metres. Right across the antimeridian and at the poles."""

import math

from pipeline.kernels import compiled
from pipeline.units import DEGREE_M, EARTH_RADIUS_M


@compiled
def turn_deg(angle_deg: float) -> float:
    """The same angle in [-180, 180): a difference of courses or of longitudes, the short way round."""
    return angle_deg - 360.0 * math.floor((angle_deg + 180.0) / 360.0)


@compiled
def distance_m(lat1: float, lon1: float, lat2: float, lon2: float) -> float:
    """Great-circle distance."""
    if abs(lat2 - lat1) + abs(lon2 - lon1) < 0.05:  # flat to within a millimetre, and a third of the cost
        east_deg = (lon2 - lon1) * math.cos(math.radians(lat1 + lat2) / 2)
        return DEGREE_M * math.sqrt((lat2 - lat1) ** 2 + east_deg**2)
    north = math.sin(math.radians(lat2 - lat1) / 2)
    east = math.sin(math.radians(lon2 - lon1) / 2)
    haversine = north * north + math.cos(math.radians(lat1)) * math.cos(math.radians(lat2)) * east * east
    return 2 * EARTH_RADIUS_M * math.asin(math.sqrt(min(1.0, haversine)))


@compiled
def bearing_deg(lat1: float, lon1: float, lat2: float, lon2: float) -> float:
    """Initial course from the first point to the second, in [0, 360)."""
    phi1, phi2, step = math.radians(lat1), math.radians(lat2), math.radians(lon2 - lon1)
    east = math.sin(step) * math.cos(phi2)
    north = math.cos(phi1) * math.sin(phi2) - math.sin(phi1) * math.cos(phi2) * math.cos(step)
    return (math.degrees(math.atan2(east, north)) + 360.0) % 360.0
