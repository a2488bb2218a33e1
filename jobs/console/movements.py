"""Labels and pieces of track, read on demand from the files that the index names."""

from functools import lru_cache
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from jobs.console.columns import Columns, columns, in_milliseconds
from jobs.console.index import Index, Keep
from jobs.console.lines import line
from pipeline.compression.table import TRACKS
from pipeline.output.folder import Folder
from pipeline.tracks.labels import ACTIVITIES
from pipeline.units import HOUR_MS
from pipeline.whereabouts.areas import Area, Box, in_box, overlap
from pipeline.whereabouts.legs import LINGER_MS
from pipeline.whereabouts.positions import candidates, described, positions
from pipeline.whereabouts.selection import touching

_LAYER_PIECES, _LAYER_BYTES = 60_000, 64 << 20
"""A little more than a day of US waters, and what is read in about a second."""
_NO_LABELS = ACTIVITIES.schema.empty_table()


def labels_in(index: Index, since_ms: int, until_ms: int, keep: Keep, most_bytes: float = np.inf) -> pa.Table:
    """As `Index.pieces`."""
    files = index.files(ACTIVITIES.name, since_ms, until_ms)
    files = files[: int(np.searchsorted(np.cumsum([size for _, size, _ in files]), most_bytes)) + 1]
    parts = index.pool.map(lambda file: keep(touching(_labels(index.folder, file[0]), since_ms, until_ms)), files)
    return pa.concat_tables([_NO_LABELS, *parts])


def of_track(index: Index, track_id: str, since_ms: int, until_ms: int) -> tuple[pa.Table, pa.Table]:
    """Its pieces and its labels."""
    [mmsi] = index.database.rows("SELECT mmsi FROM fleet WHERE track_id = ?", [track_id])["mmsi"].to_pylist() or [-1]
    is_own = pc.field("track_id") == track_id
    pieces = index.pieces(since_ms, until_ms, lambda pieces: pieces.filter(is_own), mmsi)
    return pieces.sort_by("start"), labels_of(index, mmsi, since_ms, until_ms).filter(is_own)


def labels_of(index: Index, mmsi: int, since_ms: int, until_ms: int) -> pa.Table:
    files = index.files(ACTIVITIES.name, since_ms, until_ms, mmsi)
    parts = index.pool.map(lambda file: _labels_of(index.folder, file[0], file[1], mmsi), files)
    return touching(pa.concat_tables([_NO_LABELS, *parts]), since_ms, until_ms)


def activity_spans(index: Index, since_ms: int, until_ms: int) -> pa.Table:
    query = """SELECT track_id, type, start, "end", until FROM spans
        WHERE NOT is_alert AND start <= ? AND coalesce("end" >= ?, true)"""
    return index.database.rows(query, [until_ms, since_ms])


def who_was_there(index: Index, first_ms: int, last_ms: int, area: Area | None) -> Columns:
    pieces = index.pieces(first_ms - LINGER_MS, last_ms, lambda rows: candidates(rows, first_ms, last_ms, area))
    rows = positions(pieces, first_ms, last_ms, area)
    with index.database.transaction() as cursor:
        cursor.register("found", in_milliseconds(rows.select(["track_id", "timestamp"])))
        names = cursor.sql("SELECT track_id, name FROM fleet SEMI JOIN found USING (track_id)").to_arrow_table()
        activities = cursor.sql(
            f"""SELECT track_id, type, start, "end" FROM chosen_events JOIN found USING (track_id)
            WHERE NOT is_alert AND start <= timestamp AND coalesce("end" + {LINGER_MS} >= timestamp, true)"""
        ).to_arrow_table()
    return columns(in_milliseconds(described(rows, names, activities)))


def movement(index: Index, since_ms: int, until_ms: int) -> dict[str, Any]:
    """All that the page needs to show any moment of a short period."""
    since_ms -= LINGER_MS
    pieces, spans = index.pieces(since_ms, until_ms, lambda pieces: pieces), activity_spans(index, since_ms, until_ms)
    labels = _NO_LABELS
    if _lacks_the_present(index):
        labels = labels_in(index, since_ms - HOUR_MS, until_ms + HOUR_MS, lambda labels: labels)
    return {
        "line": line(pieces, labels, spans[:0], index.activities, (since_ms, until_ms)),
        "activities": columns(spans.drop_columns("until")),
    }


def track_layer(index: Index, since_ms: int, until_ms: int, box: Box, tracks: list[str]) -> dict[str, Any]:
    """The newest tracks in a box, as many as draw quickly."""
    is_wanted = pc.field("track_id").isin(pa.array(tracks, pa.string())) if tracks else pc.scalar(True)

    def labels_in_box(labels: pa.Table) -> pa.Table:
        return labels.filter(overlap(box, *[labels[name].to_numpy() for name in ("lon", "lat")] * 2)).filter(is_wanted)

    pieces = index.pieces(since_ms, until_ms, lambda rows: in_box(rows, box).filter(is_wanted), most_bytes=_LAYER_BYTES)
    is_whole = sum(size for _, size, _ in index.files(TRACKS.name, since_ms, until_ms)[:-1]) < _LAYER_BYTES
    if len(pieces) > _LAYER_PIECES:
        pieces, is_whole = pieces.take(pc.top_k_unstable(pieces["end"], _LAYER_PIECES)), False
    if len(pieces) and not is_whole:
        since_ms = max(since_ms, pc.min(pieces["end"].cast(pa.int64())).as_py())
    labels, spans = _NO_LABELS, activity_spans(index, since_ms - 6 * HOUR_MS, until_ms)
    if _lacks_the_present(index) or not len(spans):  # else events colour the line
        labels = labels_in(index, since_ms, until_ms, labels_in_box, _LAYER_BYTES)
    return {"line": line(pieces, labels, spans, index.activities), "is_whole": is_whole}


def _lacks_the_present(index: Index) -> bool:
    """A live job of release 0.2 published none. The positions of its labels stand in."""
    return "updated" in index.summary and not index.tail_files


def _labels(folder: Folder, name: str) -> pa.Table:
    return ACTIVITIES.conform(folder.read_file(name, ACTIVITIES.schema.names))


@lru_cache(4096)
def _labels_of(folder: Folder, name: str, _size: int, mmsi: int) -> pa.Table:
    """Remembered, because each of a vessel's images needs the same rows again."""
    rows = _labels(folder, name)
    return rows.filter(pc.equal(rows["mmsi"], mmsi))
