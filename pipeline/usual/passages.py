"""The stage that counts traffic: a passage is a vessel's entry into a map cell."""

import numpy as np

from pipeline.stage.batch import Batch
from pipeline.stage.stage import Stage
from pipeline.state.arrays import chosen
from pipeline.units import DAY_MS
from pipeline.usual.habit import ANYONE, Habit

PASSAGES = Habit("passage", did="passed")
UNDER_WAY_KN = 2.0
"""A slower vessel has no heading that says where it is going."""


class Passages(Stage):
    """A vessel that stays in a cell counts again each day. One at rest on a border does not count for swinging."""

    name = "passages"

    def feed(self, batch: Batch) -> None:
        fixes = batch.fixes
        days = fixes["t"] // DAY_MS
        is_new_day = (days[1:] != days[:-1]) & (fixes["step_ms"][1:] > 0)
        rows = np.flatnonzero(is_new_day | (fixes["speed_kn"][1:] >= UNDER_WAY_KN) & (fixes["step_ms"][1:] > 0))
        before, now = (PASSAGES.grid.cells(fixes["lat"][each], fixes["lon"][each]) for each in (rows, rows + 1))
        if len(rows := rows[(before != now) | is_new_day[rows]] + 1):
            entries = chosen(fixes, rows)
            courses = np.where(
                entries["speed_kn"] >= UNDER_WAY_KN, batch.windows.points["cog"][batch.points_of(rows)], np.nan
            )
            ship_types = batch.windows.headers["ship_type"][entries["window"]]
            batch.out.send(PASSAGES.marks(entries["t"], ANYONE, entries["lat"], entries["lon"], ship_types, courses))
