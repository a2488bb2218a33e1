"""Where and when the feed hears vessels, learnt from the feed itself."""

from bisect import bisect_left
from statistics import median

import numpy as np

from pipeline.geo import turn_deg
from pipeline.kernels import compiled
from pipeline.reception.signals import ABRUPT
from pipeline.state.arrays import chosen, concatenated, conformed
from pipeline.state.declared import Stateful, array
from pipeline.units import DEGREE_M, EARTH_RADIUS_M, HOUR_MS, KNOT_M_PER_S, MINUTE_MS

SPELL_MS = 30 * MINUTE_MS
"""Vessels are counted once in each spell of this length."""
JUDGED_MS = 12 * HOUR_MS
"""A silence is judged by this much of its beginning, and by as much time before it."""
MOST_SPELLS = 48
CELL_DEG = 0.05
_NEAR_M, _WIDE_M = 30_000, 120_000
WORKING_KN = 5.0
"""A slower vessel is fishing, drifting or at rest, and its course says little about where it will be."""
_AHEAD_S = 2 * 3600
_FEWEST_CLEAR, _CLEAR_SHARE = 6, 0.7
"""Reception is good where this many hearings were clear, and this share of all. Stray ones come from far beyond."""
_FEWEST_IF_ABRUPT = 2
_SUDDEN_SHARE = 0.6
_FEWEST_TO_MISS, _DOWN_SHARE = 4, 0.2
"""An area's receivers are down if they heard this many other vessels, and now hear less than this share of them."""

EVIDENCE = np.dtype(
    [
        ("outage", "?"),  # the feed, or its part that serves the area, was down for much of the silence, or is now
        ("neighbours", "?"),  # other vessels were heard clearly nearby, for much of it
        ("heard_ahead", "?"),  # some vessel was, where it would be next
        ("covered", "?"),  # reception is good there
    ]
)
_COUNT = np.dtype([("spell", "i4"), ("lat", "f4"), ("lon", "f4"), ("vessels", "i4"), ("clear", "?")])


def counted(hearings: np.ndarray) -> np.ndarray:
    """One `HEARD` notice for all that are alike. Such counts add up, however the vessels were divided."""
    times = hearings["t"] // SPELL_MS * (MOST_SPELLS + 1) + hearings["spells"]
    _, first, vessels = np.unique(_keys(times, hearings), return_index=True, return_counts=True)
    cells = chosen(hearings, first)
    cells["vessels"] = vessels
    return cells


def _keys(times: np.ndarray, hearings: np.ndarray) -> np.ndarray:
    row, column = (np.rint(hearings[axis] / CELL_DEG).astype(np.int64) for axis in ("lat", "lon"))
    return (2 * times + hearings["clear"] << 26) + (row << 13) + column


class Reception(Stateful):
    _counts = array(_COUNT)

    def hear(self, cells: np.ndarray) -> None:
        spells = cells["spells"].astype(np.int64)
        spell = np.repeat(cells["t"] // SPELL_MS - spells.cumsum() + spells, spells) + np.arange(spells.sum())
        each = chosen(conformed(cells, _COUNT), np.repeat(np.arange(len(cells)), spells))
        _, first, alike = np.unique(_keys(spell, each), return_index=True, return_inverse=True)
        counts = chosen(each, first)
        counts["spell"], counts["vessels"] = spell[first], np.bincount(alike, each["vessels"])
        self._counts = _joined(self._counts, counts)

    def forget(self, until_t: int) -> None:
        """What no silence that is judged from now on needs."""
        self._counts = self._counts[bisect_left(self._counts["spell"], (until_t - 2 * JUDGED_MS) // SPELL_MS) :]

    def evidence(self, lost: np.void, until_t: int, is_final: bool) -> tuple[bool, bool, bool, bool]:
        """The `EVIDENCE` on a silence, from the whole spells before `until_t`."""
        here, since = (float(lost["lat"]), float(lost["lon"])), int(lost["since"])
        first, own, stop = (since - JUDGED_MS) // SPELL_MS, since // SPELL_MS, until_t // SPELL_MS
        starts = self._of_spells(first, stop)["spell"].searchsorted(np.arange(first, stop + 1, dtype=np.int32))
        counts, away_m = self._around(here, first, stop)
        near, wide = (_by_spell(counts, away_m < radius_m, first, stop) for radius_m in (_NEAR_M, _WIDE_M))
        before, during = slice(own - first - 4, own - first), slice(own - first + 1, None)
        is_down = np.diff(starts)[during] == 0
        for area in (near, wide):
            if (usual := median(area[before].tolist()) - 1) >= _FEWEST_TO_MISS:  # less the vessel itself
                # A receiver fails at once, whereas a fleet takes hours to sail home.
                is_low, earlier = area[during] < usual * _DOWN_SHARE, area[own - first - 1 : -2]
                is_down |= is_low & np.logical_or.accumulate(is_low & (earlier >= usual * _SUDDEN_SHARE))

        # On a feed that samples its vessels, none is heard without a break.
        is_clear = counts["clear"] | lost["sparse"]
        neighbours = _by_spell(counts, is_clear & (away_m < _NEAR_M), first, stop)[during] > 0
        ahead, radius_m = _ahead(*here, float(lost["speed_kn"]), float(lost["course_deg"]))
        # Hours earlier, a vessel under way was elsewhere. A slow one would only find its own reports.
        is_ahead = (_distances_m(counts, *ahead) < radius_m) & ((counts["spell"] > own) | (ahead != here))
        heard, clear = counts["vessels"][is_ahead].sum(), counts["vessels"][is_ahead & is_clear].sum()
        fewest = _FEWEST_IF_ABRUPT if lost["signal"] == ABRUPT else _FEWEST_CLEAR
        share = 0 if ahead == here and clear >= _FEWEST_CLEAR else _CLEAR_SHARE  # it was itself heard well there

        return (
            is_down.sum() > 0.3 * len(is_down) or (is_down[-1:].any() and not is_final),
            neighbours.sum() > 0.3 * len(neighbours),
            clear > 0,
            clear >= max(fewest, share * heard),
        )

    def heard_around(self, lost: np.void, until_t: int) -> np.ndarray:
        """How many vessels were heard in the wide area of a silence, in each of its last whole spells."""
        stop = until_t // SPELL_MS
        first = max(int(lost["since"]) // SPELL_MS - 1, stop - JUDGED_MS // SPELL_MS)
        counts, away_m = self._around((float(lost["lat"]), float(lost["lon"])), first, stop)
        return _by_spell(counts, away_m < _WIDE_M, first, stop)

    def was_down(self, lost: np.void, until_t: int, heard_before: int) -> bool:
        """Whether the area was unheard for an hour, in the last hours of a silence."""
        is_down = self.heard_around(lost, until_t) < (heard_before - 1) * _DOWN_SHARE
        return bool(heard_before > _FEWEST_TO_MISS and is_down.sum() * SPELL_MS >= HOUR_MS)

    def _around(self, here: tuple[float, float], first: int, stop: int) -> tuple[np.ndarray, np.ndarray]:
        """The counts of these spells in the wide area, and their distances."""
        counts = _around(self._of_spells(first, stop), *here, _WIDE_M)
        return counts, _distances_m(counts, *here)

    def _of_spells(self, first: int, stop: int) -> np.ndarray:
        start, end = (bisect_left(self._counts["spell"], spell) for spell in (first, stop))
        return self._counts[start:end]


def _joined(rows: np.ndarray, more: np.ndarray) -> np.ndarray:
    """In the order of their spells."""
    if not len(more):
        return rows
    kept = bisect_left(rows["spell"], more["spell"].min())
    rest = concatenated([rows[kept:], more])
    return concatenated([rows[:kept], chosen(rest, np.argsort(rest["spell"], kind="stable"))])


def _by_spell(counts: np.ndarray, which: np.ndarray, first: int, stop: int) -> np.ndarray:
    return np.bincount(counts["spell"][which] - first, counts["vessels"][which], stop - first)


def _ahead(lat: float, lon: float, speed_kn: float, course_deg: float) -> tuple[tuple[float, float], float]:
    """The middle and the radius of the circle that a vessel sails into. It leaves out the waters that it came from."""
    if not speed_kn >= WORKING_KN or np.isnan(course_deg):
        return (lat, lon), _NEAR_M
    run_m, course = min(speed_kn * KNOT_M_PER_S * _AHEAD_S, _WIDE_M / 3), np.radians(course_deg)
    north = min(max(lat + run_m * np.cos(course) / DEGREE_M, -89.9), 89.9)
    east = lon + run_m * np.sin(course) / DEGREE_M / np.cos(np.radians(north))
    return (north, (east + 180) % 360 - 180), 0.7 * run_m


def _around(rows: np.ndarray, lat: float, lon: float, radius_m: float) -> np.ndarray:
    """Those in a box that holds the circle."""
    north = 1.01 * radius_m / DEGREE_M
    east = north / np.cos(np.radians(abs(lat) + north)) if abs(lat) + north < 90 else 180.0
    return chosen(rows, _in_box(rows, lat, lon, north, east))


@compiled
def _in_box(rows: np.ndarray, lat: float, lon: float, north: float, east: float) -> np.ndarray:
    found, count = np.empty(len(rows), np.int64), 0
    for row in range(len(rows)):
        if abs(rows[row]["lat"] - lat) <= north and abs(turn_deg(rows[row]["lon"] - lon)) <= east:
            found[count] = row
            count += 1
    return found[:count]


def _distances_m(rows: np.ndarray, lat: float, lon: float) -> np.ndarray:
    lats, own = np.radians(rows["lat"].astype(np.float64)), np.radians(lat)
    cosine = np.sin(lats) * np.sin(own) + np.cos(lats) * np.cos(own) * np.cos(np.radians(rows["lon"] - lon))
    return EARTH_RADIUS_M * np.arccos(np.clip(cosine, -1, 1))
