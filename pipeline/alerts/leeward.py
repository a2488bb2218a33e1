"""What lies in the way of a ship that drifts or drags: the shore, or one of the user's zones or cables."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import shapely

from pipeline.geo import bearing_deg
from pipeline.kernels import part_of_kernel
from pipeline.places.lines import GATE
from pipeline.places.shore import shore_m
from pipeline.places.zones import Zones
from pipeline.stage.stage import Setup
from pipeline.tracks.legs import between_m, position, seconds_between
from pipeline.units import DEGREE_M, KNOT_M_PER_S

WAY_FIELDS = [(name, "f4") for name in ("way_lat", "way_lon", "way_kn", "way_course")]
"""Where it was, and how it had been moving, when the incident opened."""
HORIZON_H = 6.0
_STEPS = 120
_SHOAL_M, _SPREAD = 100.0, 0.1
"""Ships ground before the shoreline, and wind and tide change: the path widens by this share of its length."""


@part_of_kernel
def note_way(incident: np.void, since: np.void) -> None:
    now = incident["end"]
    incident["way_lat"], incident["way_lon"] = now["lat"], now["lon"]
    incident["way_kn"] = between_m(since, now) / seconds_between(since, now) / KNOT_M_PER_S
    (from_lat, from_lon), (lat, lon) = position(since), position(now)
    incident["way_course"] = bearing_deg(from_lat, from_lon, lat, lon)


class Leeward:
    def __init__(self, setup: Setup) -> None:
        self._zones = setup.get(Zones)

    def facts(self, incidents: np.ndarray) -> dict[str, Any]:
        reaches, hours = zip(*map(self.first_reached, incidents), strict=True)
        return {"reaches": reaches, "reach_h": hours, "drift_kn": incidents["way_kn"]}

    def first_reached(self, incident: np.void) -> tuple[str, float]:
        """In words, and in how many hours. The words are empty if it reaches nothing within `HORIZON_H`."""
        hours, course = np.linspace(0, HORIZON_H, _STEPS + 1), np.radians(float(incident["way_course"]))
        run_m, from_lat = hours * 3600 * KNOT_M_PER_S * incident["way_kn"], float(incident["way_lat"])
        lat = np.clip(from_lat + run_m * np.cos(course) / DEGREE_M, -90, 90)
        lon = incident["way_lon"] + run_m * np.sin(course) / DEGREE_M / np.cos(np.radians(from_lat))
        lon, widths_m = (lon + 180) % 360 - 180, _SHOAL_M + _SPREAD * run_m
        ashore = np.flatnonzero(shore_m(lat, lon, most_m=widths_m[-1] + 1) < widths_m)
        step, words = min([*((step, "the shore") for step in ashore[:1]), *self._entered(lat, lon)], default=(-1, ""))
        return words, float(hours[step])

    def _entered(self, lat: np.ndarray, lon: np.ndarray) -> Iterator[tuple[int, str]]:
        """By the step of the path. A zone that it is in already, such as a country's waters, is no news."""
        points, zones, lines = np.column_stack([lon, lat]), self._zones, self._zones.lines
        pieces = shapely.linestrings(np.stack([points[:-1], points[1:]], axis=1))
        pieces[np.abs(np.diff(lon)) > 180] = None
        if zones.areas:
            for step, number in zip(*zones.near(pieces), strict=True):
                shape = zones.shapes[number]
                if shape.intersects(pieces[step]) and not shapely.intersects_xy(shape, lon[0], lat[0]):
                    yield step, f"the zone {zones.areas[number].name}"
        if lines:
            for step, segment in lines.segments.tree.query(pieces, "intersects").T:
                if (line := lines[lines.segments.line[segment]]).kind != GATE:
                    yield step, f"the {line.kind} {line.name}"
