"""The waters that a question is about, and where a straight leg runs through them. Any may lie across 180 degrees."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import shapely

from pipeline.errors import UserError
from pipeline.units import DEGREE_M, EARTH_RADIUS_M

Box = tuple[float, float, float, float]
"""West, south, east and north. The east is never less than the west."""
Positions = tuple[np.ndarray, np.ndarray]
"""Latitudes and longitudes."""
EDGES = ("west", "south", "east", "north")
MOST_RADIUS_M, MOST_CORNERS = 2_000_000, 100


class Passage(NamedTuple):
    """Shares of each leg, from 0 to 1. A leg that stays outside `leaves` before it `enters`."""

    enters: np.ndarray
    leaves: np.ndarray
    nearest: np.ndarray
    """To a circle's middle. Another area has none, and gives `leaves`."""
    distance_m: np.ndarray


@dataclass(frozen=True)
class Circle:
    lat: float
    lon: float
    radius_m: float

    def __post_init__(self) -> None:
        _refuse_if_off_the_earth(self.lat, self.lon)
        if not 0 < self.radius_m <= MOST_RADIUS_M:
            raise UserError(f"The distance must be over 0 and at most {MOST_RADIUS_M:,} m, not {self.radius_m:g}.")

    @property
    def box(self) -> Box:
        high = self.radius_m / DEGREE_M
        wide = min(180, high / np.cos(np.radians(min(abs(self.lat) + high, 90))))
        return self.lon - wide, self.lat - high, self.lon + wide, self.lat + high

    def passage(self, start: Positions, end: Positions) -> Passage:
        offset = self._projected(*start)
        step = self._projected(*end) - offset
        length = np.maximum(np.abs(step), 1e-9)
        foot = -(offset * step.conjugate()).real / length**2
        nearest = foot.clip(0, 1)
        distance_m = np.abs(offset + nearest * step)
        half_chord = np.sqrt(np.maximum(self.radius_m**2 - np.abs(offset + foot * step) ** 2, 0)) / length
        enters = np.where(distance_m <= self.radius_m, (foot - half_chord).clip(0, 1), np.inf)
        return Passage(enters, (foot + half_chord).clip(0, 1), nearest, distance_m)

    def _projected(self, lat: np.ndarray, lon: np.ndarray) -> np.ndarray:
        """Complex numbers, on the plane that keeps each great-circle distance and bearing from the middle."""
        own, other, across = np.radians(self.lat), np.radians(lat), np.radians(lon - self.lon)
        north = np.cos(own) * np.sin(other) - np.sin(own) * np.cos(other) * np.cos(across)
        flat = np.cos(other) * np.sin(across) + 1j * north
        up = np.sin(own) * np.sin(other) + np.cos(own) * np.cos(other) * np.cos(across)
        return EARTH_RADIUS_M * np.arctan2(np.abs(flat), up) * np.exp(1j * np.angle(flat))


@dataclass(frozen=True)
class Polygon:
    corners: tuple[tuple[float, float], ...]
    """Latitude and longitude. The edges are straight in those, and take the short way round."""

    def __post_init__(self) -> None:
        if not 3 <= len(self.corners) <= MOST_CORNERS:
            raise UserError(f"An area has from 3 to {MOST_CORNERS} corners, not {len(self.corners)}.")
        for corner in self.corners:
            _refuse_if_off_the_earth(*corner)

    @property
    def box(self) -> Box:
        return self._shape.bounds

    @property
    def _shape(self) -> shapely.Polygon:
        lat, lon = np.transpose(self.corners)
        return shapely.Polygon(np.column_stack([np.unwrap(lon, period=360), lat]))

    def passage(self, start: Positions, end: Positions) -> Passage:
        shape, middle = self._shape, (self.box[0] + self.box[2]) / 2
        first = (start[1] - middle + 180) % 360 - 180 + middle + 1j * start[0]
        step = end[1] - start[1] + 1j * (end[0] - start[0])
        starts_in, ends_in = (shapely.intersects_xy(shape, at.real, at.imag) for at in (first, first + step))
        enters = np.select([starts_in, ends_in], [0.0, 1.0], np.inf)
        leaves = np.select([ends_in, starts_in], [1.0, 0.0], -np.inf)
        ring = shapely.get_coordinates(shape) @ np.array([1, 1j])
        for corner, edge in zip(ring, np.diff(ring), strict=False):
            with np.errstate(divide="ignore", invalid="ignore"):
                share, along = (_cross(corner - first, other) / _cross(step, edge) for other in (edge, step))
            crossing = np.where((share >= 0) & (share <= 1) & (along >= 0) & (along <= 1), share, np.nan)
            enters, leaves = np.fmin(enters, crossing), np.fmax(leaves, crossing)
        return Passage(enters, leaves, leaves, np.full(len(first), np.nan))


Area = Circle | Polygon


def overlap(box: Box, west: np.ndarray, south: np.ndarray, east: np.ndarray, north: np.ndarray) -> np.ndarray:
    """Which of some other boxes touch it."""
    return ((east - box[0]) % 360 <= box[2] - box[0] + east - west) & (north >= box[1]) & (south <= box[3])


def with_boxes(pieces: pa.Table) -> pa.Table:
    """Pieces of track with the columns of `EDGES`, which cost far more to find than to use."""
    if EDGES[0] not in pieces.column_names:
        shapes = shapely.from_wkb(pieces["geometry"].to_numpy(), on_invalid="ignore")
        for name, degrees in zip(EDGES, shapely.bounds(shapes).T, strict=True):
            pieces = pieces.append_column(name, pa.array(degrees))
    return pieces


def in_box(pieces: pa.Table, box: Box) -> pa.Table:
    pieces = with_boxes(pieces)
    return pieces.filter(overlap(box, *(pieces[name].to_numpy() for name in EDGES)))


def _cross(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    return (one.conjugate() * other).imag


def _refuse_if_off_the_earth(lat: float, lon: float) -> None:
    if not (abs(lat) <= 90 and abs(lon) <= 180):
        raise UserError(f"{lat:g}, {lon:g} is no position. Give the latitude, up to 90, then the longitude, up to 180.")
