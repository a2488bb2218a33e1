"""What the index copies from each table of a folder: the newest row for each key and day."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from jobs.console.columns import in_milliseconds
from pipeline.compression.expand import vertices_of
from pipeline.compression.table import TRACKS
from pipeline.engine.outputs import result_tables
from pipeline.events.table import EVENTS
from pipeline.fishing.table import HAULS
from pipeline.places.gazetteer import Gazetteer
from pipeline.ports.tables import PORT_CALLS, VOYAGES
from pipeline.tables import Table
from pipeline.tracks.labels import ACTIVITIES
from pipeline.usual.table import USUAL_COUNTS
from pipeline.vessels.table import VESSELS

_POSITION = ("mmsi", "track_id", "timestamp", "lat", "lon", "sog", "activity")
_gazetteer = cache(Gazetteer)


def _as_it_is(rows: pa.Table) -> pa.Table:
    return rows


@dataclass(frozen=True, eq=False)
class Copy:
    table: Table
    into: str
    """The index's table."""
    key: tuple[str, ...] = ("track_id",)
    """Empty if no row is ever replaced by a later one."""
    newest_by: str = "timestamp"
    only: tuple[str, ...] = ()
    """The columns to read, if not all."""
    span: tuple[str, str] | None = None
    """For a table too large to copy: the columns of a row's first and last time."""
    completed: Callable[[pa.Table], pa.Table] = _as_it_is

    @property
    def columns(self) -> list[str]:
        return list(self.only or self.table.schema.names)

    def conform(self, stored: pa.Table) -> pa.Table:
        """Of the table's day or of an earlier format, whose missing columns become null."""
        return self.table.conform(stored).select(self.columns)

    def kept(self, rows: pa.Table) -> pa.Table:
        rows = self.completed(_newest(rows, self.key, self.newest_by) if self.key else rows)
        return in_milliseconds(rows)


def _newest(rows: pa.Table, key: tuple[str, ...], by: str) -> pa.Table:
    parts = [rows[name] if rows[name].type == pa.string() else rows[name].cast(pa.int64()) for name in key]
    keys = pc.binary_join_element_wise(*(part.cast(pa.string()) for part in parts), " ") if key[1:] else parts[0]
    coded = keys.combine_chunks().dictionary_encode(null_encoding="encode")
    if len(coded.dictionary) == len(rows):
        return rows
    codes, order = coded.indices.to_numpy(), rows[by].cast(pa.int64()).fill_null(0).to_numpy()
    highest = np.full(len(coded.dictionary), np.iinfo(np.int64).min)
    np.maximum.at(highest, codes, order)
    at, chosen = np.flatnonzero(order == highest[codes]), np.zeros(len(highest), np.int64)
    chosen[codes[at]] = at
    return rows.take(chosen)


def _with_places(events: pa.Table) -> pa.Table:
    """Format 1 had none."""
    if not events["place"].null_count:
        return events
    words = pa.array(_gazetteer().describe(events["lat"].to_numpy(), events["lon"].to_numpy()), pa.string())
    return events.set_column(events.schema.get_field_index("place"), "place", pc.coalesce(events["place"], words))


def last_vertices(pieces: pa.Table) -> pa.Table:
    vertices = vertices_of(pieces)
    last = np.flatnonzero(np.diff(vertices["piece"], append=len(pieces)))
    fixes = pieces.select(["mmsi", "track_id", "end"])
    for name, each in {"lat": "lat", "lon": "lon", "sog": "speeds", "cog": "courses", "heading": "headings"}.items():
        fixes = fixes.append_column(name, pa.array(vertices[each][last], from_pandas=True))
    return fixes


def _by_cell(counts: pa.Table) -> pa.Table:
    counts = counts.filter(pc.field("habit").isin(["passage", "gap"]))
    return counts.group_by(["habit", "lat", "lon"]).aggregate([("count", "sum")])


def _of_other(table: Table) -> Copy:
    plain = (column for column in table.columns if not (pa.types.is_nested(column.type) or column.type == pa.binary()))
    newest_by = "version" if "version" in table.key else table.dated_by
    key = tuple(name for name in table.key if name != "version")
    return Copy(table, f"other_{table.name}", key, newest_by, tuple(column.name for column in plain))


LABELS = Copy(ACTIVITIES, "label_rows", only=_POSITION, span=("timestamp", "timestamp"))
PIECES = Copy(TRACKS, "fix_rows", newest_by="end", span=("start", "end"), completed=last_vertices)
_KNOWN = (
    LABELS,
    PIECES,
    Copy(EVENTS, "event_rows", ("event_id",), "version", completed=_with_places),
    Copy(VESSELS, "profile_rows", only=tuple(name for name in VESSELS.schema.names if not name.startswith("m_"))),
    Copy(PORT_CALLS, "call_rows", ("call_id",), "version"),
    Copy(VOYAGES, "voyage_rows", ("voyage_id",), "start"),
    Copy(HAULS, "haul_rows", ("track_id", "start"), "end"),
    Copy(USUAL_COUNTS, "usual_rows", (), completed=_by_cell),
)
OTHERS = tuple(
    _of_other(table)
    for table in result_tables(())
    if "track_id" in table.schema.names and table.name not in {copy.table.name for copy in _KNOWN}
)
"""Any other table about tracks. A vessel's page lists its rows as they are."""
COPIES = (*_KNOWN, *OTHERS)
