"""How an alert asks what is usual. It names a `Habit`, and lists the rule `USUAL` below its serious rules.

    class Drifting(RuleAlert):
        habit = Habit("drifting", did="drifted", within_m=15_000)
        severities = (Severity(HIGH, ...), USUAL, Severity(LOW, ...))

Each of its events is then counted where it began, and judged against the whole days before it opened. An
event whose fact `counts` is false is judged, but not counted.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from pipeline.events.notices import MARKED, NOTICE
from pipeline.stage.batch import Batch
from pipeline.state.arrays import chosen, runs_of
from pipeline.units import DAY_MS
from pipeline.usual.cells import Grid, kinds_of, sectors_of

ANYONE = 0
"""In place of an MMSI, in a count that does not tell vessels apart."""
_MANY_PASSAGES = 50


class Usual(NamedTuple):
    """What the counts say of an event's place."""

    vessels: int
    """Other vessels that did the same there lately."""
    times: float
    """The days on which they did, summed over them, and faded."""
    passages: float
    """Of all comparable vessels, through the busiest cell there, and faded."""


@dataclass(frozen=True)
class Habit:
    """Something that vessels do, which is counted by place."""

    name: str
    did: str
    """For the reason: "3 other vessels fell silent here"."""
    within_m: float = 10_000
    least_vessels: int = 2
    """It is usual where this many other vessels did it."""
    least_share: float = 0.0
    """And did it on this share of all passages, so that a busy lane does not excuse what is rare in it."""
    by_heading: bool = False
    """Compare only with vessels on a like course. The alert's rows then need the fact `course_deg`."""
    by_kind: bool = False
    """Compare only with vessels of the same kind."""
    cell_deg: float = 0.05
    at: str = ""
    """`other_` if its place is in the columns `other_lat` and `other_lon`."""

    @cached_property
    def grid(self) -> Grid:
        return Grid(self.name, self.cell_deg)

    def is_usual(self, usual: Usual) -> bool:
        return usual.vessels >= self.least_vessels and usual.times >= self.least_share * usual.passages

    def is_rare(self, usual: Usual) -> bool:
        """Many have passed and hardly any did it, which outweighs a guess about the place."""
        return usual.passages >= _MANY_PASSAGES * max(usual.times, 1)

    def evidence(self, usual: Usual) -> str:
        """One sentence, or none if nothing is known of the place."""
        who = {0: "no other vessel", 1: "1 other vessel"}.get(usual.vessels, f"{usual.vessels:,} other vessels")
        if (passages := round(usual.passages)) > max(usual.vessels, 1):
            return f"In {passages:,} recent passages here, {who} {self.did}."
        return f"In recent weeks, {who} {self.did} here." if usual.vessels else ""

    def marks(
        self,
        t: np.ndarray,
        mmsi: ArrayLike,
        lat: np.ndarray,
        lon: np.ndarray,
        ship_type: ArrayLike,
        course_deg: ArrayLike = np.nan,
    ) -> np.ndarray:
        """Notices that these vessels did it. `t` is when that became known, so it is not behind the watermark."""
        marks = np.zeros(len(t), NOTICE)
        marks["news"], marks["t"], marks["mmsi"], marks["vessels"] = MARKED, t, mmsi, 1
        marks["lat"], marks["lon"] = lat, lon
        marks["key"] = self.grid.keys(lat, lon, sectors_of(course_deg), kinds_of(ship_type))
        return marks

    def mark_reports(self, batch: Batch, holds: np.ndarray) -> None:
        """Also count it wherever `holds` is true, which has one value for each of the batch's `Reports`."""
        fixes = chosen(batch.fixes, batch.new_fixes[holds])
        if len(fixes):
            fixes = fixes[
                runs_of(fixes["window"], self.grid.cells(fixes["lat"], fixes["lon"]), fixes["t"] // DAY_MS)[0]
            ]
            ships = batch.windows.headers[fixes["window"]]
            batch.out.send(self.marks(fixes["t"], ships["mmsi"], fixes["lat"], fixes["lon"], ships["ship_type"]))


def added_up(marks: np.ndarray) -> np.ndarray:
    """One notice for all of a day that are alike. Such counts add up, however the vessels were divided."""
    marks = chosen(marks, np.lexsort((marks["mmsi"], marks["key"], marks["t"] // DAY_MS)))
    is_first, run = runs_of(marks["t"] // DAY_MS, marks["key"], marks["mmsi"])
    added = chosen(marks, is_first)
    added["vessels"] = np.bincount(run, marks["vessels"])
    return added
