"""Labels and pieces of track, read on demand from the files that the index names."""

from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import shapely

from jobs.console.index import Index
from jobs.console.lines import line
from pipeline.compression.table import TRACKS
from pipeline.output.folder import Folder
from pipeline.tables import TIME, Table
from pipeline.tracks.labels import ACTIVITIES
from pipeline.units import HOUR_MS

_LAYER_PIECES, _LAYER_BYTES = 60_000, 64 << 20
"""A little more than a day of US waters, and what is read in about a second."""
Keep = Callable[[pa.Table], pa.Table]


def read_rows(index: Index, table: Table, files: Iterable[tuple[str, int, int]], keep: Keep) -> pa.Table:
    """Only what is kept of each file stays in memory."""
    parts = index.pool.map(lambda file: keep(_read(index.folder, table, file[0])), files)
    return pa.concat_tables([table.schema.empty_table(), *parts])


def touching(rows: pa.Table, since_ms: int, until_ms: int) -> pa.Table:
    first, last = ("start", "end") if "start" in rows.column_names else ("timestamp", "timestamp")
    return rows.filter((pc.field(last) >= pa.scalar(since_ms, TIME)) & (pc.field(first) <= pa.scalar(until_ms, TIME)))


def of_track(index: Index, track_id: str, mmsi: int, since_ms: int, until_ms: int) -> tuple[pa.Table, pa.Table]:
    """Its pieces and its labels."""
    reads = [
        [index.pool.submit(_of_vessel, index.folder, name, size, mmsi) for name, size, _ in files]
        for files in (index.files(table.name, since_ms, until_ms, mmsi) for table in (TRACKS, ACTIVITIES))
    ]
    pieces, labels = (
        touching(pa.concat_tables([table.schema.empty_table(), *(each.result() for each in parts)]), since_ms, until_ms)
        for table, parts in zip((TRACKS, ACTIVITIES), reads, strict=True)
    )
    is_own = pc.field("track_id") == track_id
    return pieces.filter(is_own).sort_by("start"), labels.filter(is_own)


def activity_spans(index: Index, since_ms: int, until_ms: int) -> pa.Table:
    query = "SELECT track_id, type, start, until FROM spans WHERE NOT is_alert AND start <= ? AND until >= ?"
    return index.database.rows(query, [until_ms, since_ms])


def track_layer(index: Index, since_ms: int, until_ms: int, box: list[float], tracks: list[str]) -> dict[str, Any]:
    """The newest tracks in a box (west, south, east, north), as many as draw quickly. `since` is how far back."""
    wanted = pa.array(tracks, pa.string())

    def keep(rows: pa.Table) -> pa.Table:
        rows = touching(rows, since_ms, until_ms)
        rows = rows.filter(pc.is_in(rows["track_id"], wanted)) if tracks else rows
        if "geometry" in rows.column_names:
            west, south, east, north = shapely.bounds(shapely.from_wkb(rows["geometry"].to_numpy())).T
        else:
            west = east = rows["lon"].to_numpy()
            south = north = rows["lat"].to_numpy()
        is_across = (east - box[0]) % 360 <= box[2] - box[0] + east - west
        return rows.filter(is_across & (north >= box[1]) & (south <= box[3]))

    def newest(table: Table) -> tuple[pa.Table, bool]:
        files = index.files(table.name, since_ms, until_ms)
        count = int(np.searchsorted(np.cumsum([size for _, size, _ in files]), _LAYER_BYTES)) + 1
        return read_rows(index, table, files[:count], keep), count >= len(files)

    pieces, is_whole = newest(TRACKS)
    if len(pieces) > _LAYER_PIECES:
        pieces, is_whole = pieces.take(pc.top_k_unstable(pieces["end"], _LAYER_PIECES)), False
    ends = pieces["end"].cast(pa.int64())
    if len(pieces) and not is_whole:
        since_ms = max(since_ms, pc.min(ends).as_py())
    # Events colour the line. Labels are needed only where a live job has yet to write it.
    labels = ACTIVITIES.schema.empty_table()
    spans = activity_spans(index, since_ms - 6 * HOUR_MS, until_ms)
    if "updated" in index.summary or not len(spans):
        labels = newest(ACTIVITIES)[0]
    return {"line": line(pieces, labels, spans, index.activities), "is_whole": is_whole}


def _read(folder: Folder, table: Table, name: str) -> pa.Table:
    return table.conform(folder.read_file(name, table.schema.names))


@lru_cache(4096)
def _of_vessel(folder: Folder, name: str, _size: int, mmsi: int) -> pa.Table:
    """Remembered, because each of a vessel's images needs the same rows again."""
    rows = _read(folder, TRACKS if name.startswith(TRACKS.name) else ACTIVITIES, name)
    return rows.filter(pc.equal(rows["mmsi"], mmsi))
