"""What the tables hold at the moment of an upgrade, as far as the new engine could write it again or leave it open.

Rows follow one another in series: a track's labels, its hauls, its visits to one zone. So it is enough to know the
rows that are open, and how far each series has got.
"""

import time
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Self

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.errors import UserError
from pipeline.event_time.times import NEVER
from pipeline.output.counts import PENDING, Counts, under
from pipeline.output.folder import WRITER, Folder
from pipeline.state.stored import from_bytes, json_array, table_array, table_in, to_bytes
from pipeline.tables import Table

_FOLDER = f"{WRITER}/inventory"
_RECENT_ROWS = 20_000_000
"""Of a larger table, only the newest days that have this many rows are searched for anything but open rows."""
_PATIENCE_S = 900


def has_versions(table: Table) -> bool:
    return "is_closed" in table.schema.names


def still_open(table: Table, rows: pa.Table) -> pa.Table:
    identity = table.key[0]
    closed = rows[identity].filter(rows["is_closed"]).combine_chunks()
    return rows.filter(pc.invert(pc.is_in(rows[identity], closed)))


def spans_of(table: Table, rows: pa.Table) -> pa.Table:
    """Each row's `series`, `start` and `end`. An id such as `event_id` is its series, a dash and its first second."""
    series, start = rows[table.key[0]].cast(pa.string()), rows[table.dated_by].cast(pa.int64()).fill_null(NEVER)
    if set(table.key[1:]) <= {"version"}:
        series = pc.replace_substring_regex(series, r"-\d+$", "")
    end = pc.coalesce(rows["end"].cast(pa.int64()), start) if "end" in table.schema.names else start
    return pa.table({"series": series, "start": start, "end": end, "mmsi": rows["mmsi"]})


@dataclass
class Inventory:
    open_rows: dict[str, pa.Table] = field(default_factory=dict)
    reached: dict[str, pa.Table] = field(default_factory=dict)
    """For each table and series, the latest `start` and `end` among its rows."""
    known_from_t: dict[str, int] = field(default_factory=dict)
    """For a large table: `reached` may lack a series that had ended by then."""
    pending: dict[str, int] = field(default_factory=dict)
    """For each shard, the reports that it had yet to count as accepted or rejected."""

    @classmethod
    def of(cls, folder: Folder, tables: Iterable[Table], counts: Counts) -> Self:
        inventory = cls(pending={shard: count - 1 for shard, count in under(PENDING, counts).items()})
        for table in tables:
            if "mmsi" in table.schema.names:  # the others are written by the fleet, which replays nothing
                inventory._add(folder, table)
        return inventory

    @staticmethod
    def is_published(folder: Folder, upgrade: str) -> bool:
        return f"{_FOLDER}/{upgrade}" in folder.names(_FOLDER)

    def publish(self, folder: Folder, upgrade: str) -> None:
        state = {f"open/{name}": table_array(rows) for name, rows in self.open_rows.items()}
        state |= {f"reached/{name}": table_array(rows) for name, rows in self.reached.items()}
        folder.delete(*folder.names(_FOLDER))
        folder.put(f"{_FOLDER}/{upgrade}", to_bytes(state | {"about": json_array([self.known_from_t, self.pending])}))

    @classmethod
    def awaited(cls, folder: Folder, upgrade: str) -> Self:
        """Only the live writer knows the rows that were in the checkpoint and in no file, so the others wait for it."""
        deadline = time.monotonic() + _PATIENCE_S
        while (stored := folder.get(f"{_FOLDER}/{upgrade}")) is None:
            if time.monotonic() > deadline:
                raise UserError(f"{folder.location}/{_FOLDER} has not appeared. Every worker must see that folder.")
            time.sleep(0.2)
        state, tables = from_bytes(stored), defaultdict[str, dict[str, pa.Table]](dict)
        about = orjson.loads(state.pop("about").tobytes())
        for name, rows in state.items():
            kind, table = name.split("/")
            tables[kind][table] = table_in(rows)
        return cls(tables["open"], tables["reached"], *about)

    def of_vessels(self, is_wanted: Callable[[np.ndarray], np.ndarray]) -> Self:
        """`is_wanted` takes MMSIs."""
        open_rows, reached = (
            {name: rows.filter(is_wanted(rows["mmsi"].to_numpy())) for name, rows in tables.items()}
            for tables in (self.open_rows, self.reached)
        )
        return type(self)(open_rows, reached, self.known_from_t, self.pending)

    def _add(self, folder: Folder, table: Table) -> None:
        """A day at a time, newest first. All versions of a row are filed under one day."""
        days: defaultdict[str, list[str]] = defaultdict(list)
        for name in folder.files(table.name):
            days[name.split("/")[1].removeprefix("date=")].append(name)
        needed = [name for name in table.schema.names if name in (table.key[0], table.dated_by, "end", "mmsi")]
        no_rows = table.schema.empty_table()
        opened, reached, count, from_t = [no_rows], [spans_of(table, no_rows)], 0, NEVER
        for day in sorted(days, reverse=True):
            parts = [folder.read_file(name, None if has_versions(table) else needed) for name in days[day]]
            rows = pa.concat_tables(parts, promote_options="default")
            if has_versions(table):
                opened.append(still_open(table, table.conform(rows)))
            reached.append(_latest(spans_of(table, rows).drop_null().filter(pc.field("end") >= from_t)))
            if (count := count + len(rows)) >= _RECENT_ROWS and from_t == NEVER and len(reached) > 2:
                self.known_from_t[table.name] = from_t = int(np.datetime64(day, "ms").astype(np.int64))
            if from_t != NEVER and not has_versions(table):
                break
        self.reached[table.name] = _latest(pa.concat_tables(reached))
        if has_versions(table):
            self.open_rows[table.name] = pa.concat_tables(opened)


def _latest(spans: pa.Table) -> pa.Table:
    names = ["start", "end", "mmsi"]
    latest = spans.group_by("series", use_threads=False).aggregate([(name, "max") for name in names])
    return pa.table({"series": latest["series"], **{name: latest[f"{name}_max"] for name in names}})
