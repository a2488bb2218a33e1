"""Versions of events and port calls as dictionaries, with times in milliseconds, so that single ones can be changed."""

from collections.abc import Iterable, Sequence
from typing import Any

import pyarrow as pa

from pipeline.events import parcels
from pipeline.events.notices import NO_NOTICES, PARCEL
from pipeline.events.table import EVENTS, OPEN_VERSION
from pipeline.stage.outputs import Outputs
from pipeline.state.arrays import chosen, concatenated, conformed
from pipeline.tables import TIME, Table
from pipeline.units import HOUR_MS

Row = dict[str, Any]
_UNKNOWN_WHILE_OPEN = ("end", "end_lat", "end_lon", "duration_h", "distance_m", "mean_speed_kn", "cut_short")


def rows_in(parts: Iterable[pa.Table]) -> list[Row]:
    def plain(rows: pa.Table) -> pa.Table:
        return rows.cast(pa.schema((each.name, pa.int64() if each.type == TIME else each.type) for each in rows.schema))

    return [row for rows in parts for row in plain(rows).to_pylist()]


def parcels_in(out: Outputs) -> list[Row]:
    """The rows of `events` that the fleet will complete and write."""
    found = (conformed(chosen(notices, notices["news"] == PARCEL), NO_NOTICES.dtype) for notices in out.sightings)
    return parcels.unpacked(concatenated([NO_NOTICES, *found]))


def take_rows(table: Table, out: Outputs) -> list[Row]:
    """Takes them out of `out`, with those in parcels."""
    rows = rows_in(out.tables.pop(table.name, ()))
    if table.name == EVENTS.name and (sent := parcels_in(out)):
        out.sightings = [chosen(notices, notices["news"] != PARCEL) for notices in out.sightings]
        rows += sent
    return rows


def put_rows(table: Table, rows: Sequence[Row], out: Outputs) -> None:
    if own := [row for row in rows if "alert" not in row]:
        out.add(table, pa.Table.from_pylist(own, table.schema))
    out.send(parcels.packed(row for row in rows if "alert" in row))


def opened(closed: Row) -> Row:
    """The open version that goes with a closed one."""
    row = {name: value for name, value in closed.items() if name not in _UNKNOWN_WHILE_OPEN}
    return row | {"version": OPEN_VERSION, "is_closed": False}


def cut_short(row: Row, end_t: int) -> Row:
    """The closed version that goes with an open one."""
    closed = {"version": row["version"] + 1, "is_closed": True, "cut_short": True, "end": end_t}
    return starting_at(row | closed, row["start"])


def starting_at(row: Row, start_t: int) -> Row:
    if not row["is_closed"]:
        return row | {"start": start_t}
    end_t = max(row["end"], start_t)
    moved = row | {"start": start_t, "end": end_t, "duration_h": (end_t - start_t) / HOUR_MS}
    if row.get("distance_m") and row["end"] > row["start"]:  # at the same mean speed
        moved["distance_m"] = row["distance_m"] * ((end_t - start_t) / (row["end"] - row["start"]))
    return moved
