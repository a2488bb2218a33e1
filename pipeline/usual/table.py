"""The `usual` table: each day's counts by cell, for maps of traffic density and reception."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa

from pipeline.state.arrays import runs_of
from pipeline.tables import TIME, Column, Table
from pipeline.units import DAY_MS
from pipeline.usual.cells import KINDS, heading_and_kind, without_heading
from pipeline.usual.habit import Habit

MOST_ROWS_A_DAY = 200_000
"""Of one habit. A day's rows travel as one record, so the quietest cells of a larger feed are left out."""

USUAL_COUNTS = Table(
    "usual",
    "what one kind of vessel did in a map cell on one day",
    (
        Column("day", TIME, "The start of the day in UTC. A live job writes a day some hours after its end."),
        Column("habit", pa.string(), "`passage`, or the name of an alert that is judged by what is usual."),
        Column("lat", pa.float64(), "Latitude of the cell's centre."),
        Column("lon", pa.float64(), "Longitude of the cell's centre."),
        Column("kind", pa.string(), f"The kind of vessel as declared: {', '.join(KINDS)}."),
        Column("cell_deg", pa.float64(), "The cell's width and height in degrees."),
        Column(
            "count", pa.int32(), "Vessels that did it. A `passage` is entering the cell, or being in it at midnight."
        ),
    ),
    key=("day", "habit", "lat", "lon", "kind"),
    dated_by="day",
)


def day_rows(day: int, marks: np.ndarray, habits: Iterable[Habit]) -> pa.Table:
    keys = without_heading(marks["key"])
    order = np.argsort(keys)
    is_first, run = runs_of(keys[order])
    keys, counts, tables = keys[order][is_first], np.bincount(run, marks["count"][order]), []
    for habit in habits:
        rows = np.flatnonzero(habit.grid.holds(keys))
        rows = np.sort(rows[np.argsort(counts[rows], kind="stable")[-MOST_ROWS_A_DAY:]])
        lat, lon = habit.grid.centres(keys[rows])
        tables.append(
            USUAL_COUNTS.rows(
                day=np.full(len(rows), day * DAY_MS),
                habit=pa.repeat(habit.name, len(rows)),
                lat=lat.round(6),
                lon=lon.round(6),
                kind=pa.array(KINDS).take(heading_and_kind(keys[rows])[1]),
                cell_deg=np.full(len(rows), habit.cell_deg),
                count=counts[rows].astype(np.int32),
            )
        )
    return pa.concat_tables(tables)
