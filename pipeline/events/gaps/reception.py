"""Where and when the feed hears vessels, learnt from the feed itself."""

from bisect import bisect_left

import numpy as np

from pipeline.places.shore import shore_m
from pipeline.state.arrays import concatenated, conformed
from pipeline.state.declared import Stateful, array
from pipeline.units import DAY_MS, DEGREE_M, EARTH_RADIUS_M, HOUR_MS, KNOT_M_PER_S, MINUTE_MS

SPELL_MS = 30 * MINUTE_MS
"""Vessels are counted once in each spell of this length."""
JUDGED_MS = 12 * HOUR_MS
"""A silence is judged by this much of its beginning, and by as much time before it."""
NEAR_M, WIDE_M = 30_000, 120_000
_CELL_DEG = 0.05
_EDGES_MS = 3 * DAY_MS
_WORKING_KN = 5.0
"""A slower vessel is fishing, drifting or at rest, and its course says little about where it will be."""
_AHEAD_S = 2 * 3600

EVIDENCE = np.dtype(
    [
        ("outage", "?"),  # the feed, or its part that serves the area, was down for much of the silence
        ("neighbours", "i4"),  # other vessels heard nearby meanwhile, in a typical spell
        ("heard_ahead", "?"),  # vessels are heard where it would be next
        ("heard_beyond", "?"),  # in the wider area, vessels are heard farther from the shore than that
        ("others_lost", "i4"),  # other vessels that have lately had a gap begin nearby
    ]
)
_COUNT = np.dtype([("spell", "i4"), ("lat", "f4"), ("lon", "f4"), ("vessels", "i4")])
_LOSS = np.dtype([("t", "i8"), ("mmsi", "i8"), ("lat", "f4"), ("lon", "f4")])


def counted(hearings: np.ndarray) -> np.ndarray:
    """One `HEARD` notice for each cell and spell. Such counts add up, however the vessels were divided."""
    row, column = (np.rint(hearings[axis] / _CELL_DEG).astype(np.int64) for axis in ("lat", "lon"))
    keys = (hearings["t"] // SPELL_MS << 32) + (row << 16) + column
    _, first, vessels = np.unique(keys, return_index=True, return_counts=True)
    cells: np.ndarray = hearings[first]
    cells["lat"], cells["lon"], cells["vessels"] = row[first] * _CELL_DEG, column[first] * _CELL_DEG, vessels
    return cells


class Reception(Stateful):
    _counts = array(_COUNT)
    _losses = array(_LOSS)

    def hear(self, cells: np.ndarray) -> None:
        counts = conformed(cells, _COUNT)
        counts["spell"] = cells["t"] // SPELL_MS
        self._counts = _joined(self._counts, counts, "spell")

    def lose(self, lost: np.ndarray, known_t: np.ndarray) -> None:
        """Note where gaps began, and from when on they were known to be gaps."""
        losses = conformed(lost, _LOSS)
        losses["t"] = known_t
        self._losses = _joined(self._losses, losses, "t")

    def forget(self, until_t: int) -> None:
        """What no silence that is judged from now on needs."""
        self._counts = self._counts[self._counts["spell"] >= (until_t - 2 * JUDGED_MS) // SPELL_MS]
        self._losses = self._losses[self._losses["t"] >= until_t - _EDGES_MS]

    def evidence(self, lost: np.void, until_t: int) -> tuple[bool, int, bool, bool, int]:
        """The `EVIDENCE` on a silence, from the whole spells before `until_t`."""
        here, since = (float(lost["lat"]), float(lost["lon"])), int(lost["since"])
        first, own, stop = (since - JUDGED_MS) // SPELL_MS, since // SPELL_MS, until_t // SPELL_MS
        starts = [bisect_left(self._counts["spell"], spell) for spell in range(first, stop + 1)]
        counts = self._counts[starts[0] : starts[-1]]
        counts = counts[np.abs(counts["lat"] - here[0]) < WIDE_M / DEGREE_M]
        away_m = _distances_m(counts, *here)
        near, wide = (_by_spell(counts[away_m < radius_m], first, stop) for radius_m in (NEAR_M, WIDE_M))
        before, during = slice(own - first - 4, own - first), slice(own - first + 1, None)
        is_down = np.diff(starts)[during] == 0
        for area in (near, wide):
            if (usual := np.median(area[before]) - 1) >= 4:  # less the vessel itself
                is_down |= area[during] < usual / 5

        ahead, radius_m = _ahead(*here, float(lost["speed_kn"]), float(lost["course_deg"]))
        others = counts[(counts["spell"] > own) & (away_m < WIDE_M)]
        # Hours earlier, a vessel under way was elsewhere. A slow one would only find its own reports.
        witnesses = others if ahead == here else counts[(counts["spell"] > own) | (counts["spell"] < own - 4)]
        cells = np.unique(others["lat"] + 1j * others["lon"])
        losses = self._losses[slice(*(bisect_left(self._losses["t"], t) for t in (until_t - _EDGES_MS, until_t + 1)))]
        losses = losses[(_distances_m(losses, *here) < NEAR_M) & (losses["mmsi"] != lost["mmsi"])]
        return (
            bool(len(is_down)) and bool(is_down.mean() >= 0.3),
            int(np.ceil(near[during].mean())) if len(is_down) else 0,
            bool((_distances_m(witnesses, *ahead) < radius_m).any()),
            bool(shore_m(cells.real, cells.imag).max(initial=-1) >= shore_m(*ahead)[0]),
            len(np.unique(losses["mmsi"])),
        )


def _joined(rows: np.ndarray, more: np.ndarray, time: str) -> np.ndarray:
    """In the order of that field."""
    if not len(more):
        return rows
    kept = bisect_left(rows[time], more[time].min())
    rest = concatenated([rows[kept:], more])
    return concatenated([rows[:kept], rest[np.argsort(rest[time], kind="stable")]])


def _by_spell(counts: np.ndarray, first: int, stop: int) -> np.ndarray:
    return np.bincount(counts["spell"] - first, counts["vessels"], stop - first)


def _ahead(lat: float, lon: float, speed_kn: float, course_deg: float) -> tuple[tuple[float, float], float]:
    """The middle and the radius of the circle that a vessel sails into. It leaves out the waters that it came from."""
    if not speed_kn >= _WORKING_KN or np.isnan(course_deg):
        return (lat, lon), NEAR_M
    run_m, course = min(speed_kn * KNOT_M_PER_S * _AHEAD_S, WIDE_M / 3), np.radians(course_deg)
    north = min(max(lat + run_m * np.cos(course) / DEGREE_M, -89.9), 89.9)
    east = lon + run_m * np.sin(course) / DEGREE_M / np.cos(np.radians(north))
    return (north, (east + 180) % 360 - 180), 0.7 * run_m


def _distances_m(rows: np.ndarray, lat: float, lon: float) -> np.ndarray:
    lats, own = np.radians(rows["lat"].astype(np.float64)), np.radians(lat)
    cosine = np.sin(lats) * np.sin(own) + np.cos(lats) * np.cos(own) * np.cos(np.radians(rows["lon"] - lon))
    return EARTH_RADIUS_M * np.arccos(np.clip(cosine, -1, 1))
