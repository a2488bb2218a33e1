"""The fading counts. They change only when a whole day is added, so the order of its marks does not matter."""

from functools import cache, cached_property

import numpy as np

from pipeline.event_time.times import END_T
from pipeline.places.shore import shore_m
from pipeline.state.arrays import chosen, concatenated, conformed, runs_of
from pipeline.state.declared import Stateful, array, number
from pipeline.units import DAY_MS
from pipeline.usual.cells import CELL_SHIFT, NO_HEADING, SECTORS, heading_and_kind, kinds_of, sectors_of
from pipeline.usual.habit import ANYONE, Habit, Usual
from pipeline.usual.passages import PASSAGES

MOST_COUNTS = 1_000_000
"""Of passages, and as many of all other habits. Beyond that the smallest are dropped."""
_HALF_LIFE_DAYS, _FORGOTTEN = 14, 0.25
"""So what a vessel did once counts for four weeks."""
_COUNT = np.dtype([("key", "i8"), ("mmsi", "i8"), ("count", "f4")])
_MARK = np.dtype([*_COUNT.descr, ("day", "i4")])
_FEW_MARKS = 100_000


class Counts(Stateful):
    _counts = array(_COUNT)
    """In the order of their keys, as at the end of `_day`."""
    _day = number(0)
    _marks = array(_MARK)
    """Of the days that are not whole yet."""

    def __init__(self) -> None:
        self._room = _FEW_MARKS

    def add(self, notices: np.ndarray) -> None:
        marks = np.zeros(len(notices), _MARK)
        marks["key"], marks["mmsi"], marks["count"] = notices["key"], notices["mmsi"], notices["vessels"]
        marks["day"] = np.maximum(notices["t"] // DAY_MS, self._day + 1)
        self._marks = concatenated([self._marks, marks])
        self._changed("_sorted_marks", "_first_waiting_day")
        if len(self._marks) > self._room:
            self._marks = _bounded(self._marks)
            self._room = len(self._marks) * 3 // 2 + _FEW_MARKS

    def take_days(self, today: int) -> np.ndarray:
        """The marks before that day, added up and in the order of their days. Each day must then go to `add_day`."""
        if self._first_waiting_day >= today:
            return self._marks[:0]
        is_due = self._marks["day"] < today
        marks, self._marks = chosen(self._marks, is_due), chosen(self._marks, ~is_due)
        self._room = _FEW_MARKS
        self._changed("_sorted_marks", "_first_waiting_day")
        return _once_a_vessel(_bounded(marks))

    def add_day(self, marks: np.ndarray) -> None:
        self._counts["count"] *= self._fading(day := int(marks["day"][0]))
        counts = _joined(self._counts, marks)
        is_kept = counts["count"] >= _FORGOTTEN
        for is_own in (counts["mmsi"] == ANYONE, counts["mmsi"] != ANYONE):
            if len(rows := np.flatnonzero(is_own & is_kept)) > MOST_COUNTS:
                is_kept[rows[np.argsort(counts["count"][rows], kind="stable")[:-MOST_COUNTS]]] = False
        self._counts, self._day = chosen(counts, is_kept), day
        self._changed("_count_keys")

    def usual(self, habit: Habit, question: np.void) -> Usual:
        """For a `QUESTION`, by the days before it. One that has not ended counts with the marks that have come."""
        if not len(self._counts) and self._first_waiting_day >= question["day"]:
            return Usual(0, 0.0, 0.0)
        alike = self._near(habit, habit, question)
        others = alike[(alike["mmsi"] != question["mmsi"]) & (alike["mmsi"] != question["other_mmsi"])]
        # A vessel that did it across several cells did it once, so its highest count stands.
        times = dict(sorted(others[["mmsi", "count"]].tolist()))
        passages = self._near(PASSAGES, habit, question)
        by_cell = np.bincount(runs_of(passages["key"] >> CELL_SHIFT)[1], passages["count"])
        return Usual(len(times), float(sum(times.values())), float(by_cell.max(initial=0)))

    def _near(self, counted: Habit, asking: Habit, question: np.void) -> np.ndarray:
        day = int(question["day"])
        cells = counted.grid.around(float(question["lat"]), float(question["lon"]), asking.within_m)
        near = _in_cells(self._counts, self._count_keys, cells)
        near["count"] *= self._fading(day - 1)
        if self._first_waiting_day < day:
            marks = _in_cells(*self._sorted_marks, cells)
            near = _joined(near, _once_a_vessel(summed(marks[marks["day"] < day], "mmsi", "key", "day")))
        if not len(near):
            return near
        (headings, kinds), is_alike = heading_and_kind(near["key"]), near["count"] >= _FORGOTTEN
        if asking.by_kind:
            is_alike &= kinds == kinds_of(question["ship_type"])
        if asking.by_heading and (own := sectors_of(question["course_deg"])) != NO_HEADING:
            is_alike &= (headings != NO_HEADING) & ((headings - own + 1) % SECTORS <= 2)
        return near[is_alike]

    @cached_property
    def _count_keys(self) -> np.ndarray:
        """A search needs them side by side."""
        return self._counts["key"].copy()

    @cached_property
    def _sorted_marks(self) -> tuple[np.ndarray, np.ndarray]:
        """They stay sorted, so that the next sort has only the new ones to place."""
        self._marks = chosen(self._marks, np.argsort(self._marks["key"], kind="stable"))
        return self._marks, self._marks["key"].copy()

    @cached_property
    def _first_waiting_day(self) -> int:
        return int(self._marks["day"].min()) if len(self._marks) else END_T

    def _changed(self, *cached: str) -> None:
        for name in cached:
            vars(self).pop(name, None)

    def _fading(self, day: int) -> float:
        return 0.5 ** (max(day - self._day, 0) / _HALF_LIFE_DAYS)


def _bounded(marks: np.ndarray) -> np.ndarray:
    """Added up, with no more than `MOST_COUNTS` passages a day: those nearest to a shore.

    That order does not depend on the counts, so the same ones are kept however the marks came.
    """
    marks = summed(marks, "mmsi", "key", "day")
    is_kept, is_passage = np.ones(len(marks), np.bool_), marks["mmsi"] == ANYONE
    days, sizes = np.unique(marks["day"][is_passage], return_counts=True)
    for day in days[sizes > MOST_COUNTS]:
        rows = np.flatnonzero(is_passage & (marks["day"] == day))
        lat, lon = PASSAGES.grid.centres(marks["key"][rows])
        offshore = _offshore_km()[np.minimum(lat + 90, 179).astype(int), (lon + 180).astype(int)]
        is_kept[rows[np.argsort(offshore, kind="stable")[MOST_COUNTS:]]] = False
    return chosen(marks, is_kept)


@cache
def _offshore_km() -> np.ndarray:
    """By whole degrees from the south-west."""
    lon, lat = np.meshgrid(np.arange(-179.5, 180), np.arange(-89.5, 90))
    return (shore_m(lat.ravel(), lon.ravel()) // 1000).astype(np.int16).reshape(lat.shape)


def _in_cells(rows: np.ndarray, keys: np.ndarray, cells: np.ndarray) -> np.ndarray:
    starts, stops = keys.searchsorted(cells), keys.searchsorted(cells + (1 << CELL_SHIFT))
    sizes = stops - starts
    return chosen(rows, np.repeat(stops - sizes.cumsum(), sizes) + np.arange(sizes.sum()))


def _once_a_vessel(marks: np.ndarray) -> np.ndarray:
    marks["count"][marks["mmsi"] != ANYONE] = 1
    return marks


def _joined(counts: np.ndarray, marks: np.ndarray) -> np.ndarray:
    return summed(concatenated([counts, conformed(marks, _COUNT)]), "mmsi", "key")


def summed(rows: np.ndarray, *fields: str) -> np.ndarray:
    """One row for all that are alike in these fields, sorted by the last of them."""
    rows = chosen(rows, np.lexsort([rows[field] for field in fields]))
    is_first, run = runs_of(*(rows[field] for field in fields))
    sums = chosen(rows, is_first)
    sums["count"] = np.bincount(run, rows["count"])
    return sums
