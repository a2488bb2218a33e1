"""What passes through a shard's stages. Each fact is worked out once, by one stage, and later stages read it."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from pipeline.events.spans import span_rows, with_facts
from pipeline.identity.declarations import declared_numbers, names_of
from pipeline.places.gazetteer import Gazetteer
from pipeline.places.ports import ASHORE_M
from pipeline.places.shore import shore_m
from pipeline.rows import Names
from pipeline.stage.hauled import Hauled
from pipeline.stage.outputs import Outputs
from pipeline.tracks.batches import Windows
from pipeline.tracks.labels import Labels
from pipeline.tracks.tracker import Tracked

FIX = np.dtype(
    [
        ("t", "i8"),
        ("lat", "f8"),
        ("lon", "f8"),
        ("step_ms", "i8"),  # since the track's previous fix, which is the row before; 0 on its first and on a lead-in
        ("silent_ms", "i8"),  # the same, but 0 if false reports were heard in between
        ("odometer_m", "f4"),
        ("speed_kn", "f4"),  # see `stopped.speed_kn`
        ("window", "i4"),
        ("kind", "i2"),  # class of the activity event, as far as known when the window was labelled; -1 for none
        ("role", "i1"),  # of that class
        ("nav_status", "i1"),
    ],
    align=True,
)


class Batch:
    """The facts stand in the order in which the stages add them. Only a batch that has windows gets them all."""

    windows: Windows
    answers: Labels
    """The network's own."""
    vessels: pa.Table | None
    """The rows of `vessels` that fell due."""
    profiled: np.ndarray
    """`PROFILED` for each window."""
    gears: np.ndarray
    """For each window, its vessel's gear so far, or an empty text."""
    hauled: Hauled
    labels: Labels
    """After the overrides. The place has had no say in these, because an event judges that for a whole stay."""
    activities: np.ndarray
    """Each window's label in words, as it is written."""

    # From here on, `windows` and all that goes with them are those of ships only.
    spans: np.ndarray
    """The activity events that opened or closed."""
    span_roles: np.ndarray
    current: np.ndarray
    """The track's activity event after each window."""
    event_roles: np.ndarray
    label_roles: np.ndarray
    fixes: np.ndarray
    """For each window a lead-in, which is the track's previous `FIX` once more, and then its new fixes."""
    bounds: np.ndarray
    """`fixes[bounds[w] + 1 : bounds[w + 1]]` are new in window `w`."""
    legs: np.ndarray
    """Each `LEG` that the tracker's steps completed. A batch without windows has them too."""

    def __init__(
        self, tracked: Tracked, names: Names, gazetteer: Gazetteer, out: Outputs, is_last: bool = False
    ) -> None:
        """`names` are what vessels have declared. After the batch that `is_last`, nothing may be left open."""
        self.tracked, self.names, self.gazetteer, self.out, self.is_last = tracked, names, gazetteer, out, is_last
        self.windows = replace(tracked.windows, headers=np.ascontiguousarray(tracked.windows.headers))
        self.alerts: list[tuple[str, pa.Table]] = []
        """Each alert's name, with its rows of `events`, which have no severity or place yet."""
        self.activity_rows: pa.Table | None = None
        """The same for activity events."""

    @cached_property
    def slots(self) -> int:
        """More than the slot of any window or step."""
        return int(max(self.windows.headers["slot"].max(initial=-1), self.tracked.steps["slot"].max(initial=-1))) + 1

    @cached_property
    def new_fixes(self) -> np.ndarray:
        """The indices of the fixes that are no lead-ins."""
        return np.delete(np.arange(len(self.fixes)), self.bounds[:-1])

    @cached_property
    def shore_m(self) -> np.ndarray:
        """For each of the `new_fixes`. This and their `place_kinds` are costly, so they wait until a stage asks."""
        return shore_m(self.fixes["lat"][self.new_fixes], self.fixes["lon"][self.new_fixes])

    @cached_property
    def place_kinds(self) -> np.ndarray:
        lat, lon = self.fixes["lat"][self.new_fixes], self.fixes["lon"][self.new_fixes]
        return self.gazetteer.locate(lat, lon, 2 * ASHORE_M)["kind"]

    @cached_property
    def imos(self) -> np.ndarray:
        """For each of the ships' windows, the IMO number as declared, or 0."""
        return declared_numbers("imo", self.windows.headers["name"], self.names, 0)

    def points_of(self, fixes: np.ndarray) -> np.ndarray:
        """For indices of new fixes, their indices in `windows.points`."""
        windows = self.fixes["window"][fixes]
        return self.windows.headers["first_new"][windows] + fixes - self.bounds[windows] - 1

    def keep(self, windows: Windows, which: np.ndarray) -> None:
        """Go on with these `windows`, which stand for `which` of the present ones."""
        self.windows, self.gears, self.hauled = windows, self.gears[which], self.hauled.select(which)
        self.labels = Labels(self.labels.classes, self.labels.probabilities[which])
        self.activities, self.profiled = self.activities[which], self.profiled[which]

    def rows(self, spans: np.ndarray, series: str | Sequence[str], **columns: Any) -> pa.Table:
        """Rows of `events` for spans of this batch's windows, with the time of each window as the fact `known_t`."""
        headers = self.windows.headers[spans["window"]]
        rows = span_rows(spans, headers, names_of(headers["name"], self.windows.names), series, **columns)
        return with_facts(rows, known_t=self.windows.points["t"][headers["stop"] - 1])

    def gears_of(self, spans: np.ndarray) -> list[str | None]:
        return [gear or None for gear in self.gears[spans["window"]].tolist()]
