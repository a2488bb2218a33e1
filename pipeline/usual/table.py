"""The `usual` table: each day's counts by cell, for maps of traffic density and reception."""

import numpy as np
import pyarrow as pa

from pipeline.state.arrays import chosen
from pipeline.tables import TIME, Column, Table
from pipeline.units import DAY_MS
from pipeline.usual.cells import KINDS, heading_and_kind, without_heading
from pipeline.usual.counts import summed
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


def usual_rows(marks: np.ndarray, habit: Habit) -> pa.Table:
    """From the marks of whole days, of any habits."""
    marks = chosen(marks, habit.grid.holds(marks["key"]))
    marks["key"] = without_heading(marks["key"])
    marks = summed(marks, "key", "day")
    order = np.lexsort((-marks["count"], marks["day"]))
    ranks = np.arange(len(marks)) - np.searchsorted(marks["day"].copy(), marks["day"])
    marks = chosen(marks, np.sort(order[ranks < MOST_ROWS_A_DAY]))
    lat, lon = habit.grid.centres(marks["key"])
    return USUAL_COUNTS.rows(
        day=marks["day"].astype(np.int64) * DAY_MS,
        habit=pa.repeat(habit.name, len(marks)),
        lat=lat.round(6),
        lon=lon.round(6),
        kind=pa.array(KINDS).take(heading_and_kind(marks["key"])[1]),
        cell_deg=np.full(len(marks), habit.cell_deg),
        count=marks["count"].astype(np.int32),
    )
