"""Pieces of compressed track, and the `tracks` table that holds them."""

import json
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pyarrow as pa
import shapely

from pipeline.reports import MMSI
from pipeline.rows import COARSE
from pipeline.state.arrays import concatenated
from pipeline.tables import TIME, Column, Table
from pipeline.tracks.batches import track_ids
from pipeline.tracks.labels import TRACK_ID

VERTEX = np.dtype(
    [
        ("t", "i8"),
        ("lat", "f8"),
        ("lon", "f8"),
        ("sog", "f4"),
        ("cog", "f4"),
        ("heading", "f4"),
        ("sog_sum", "f4"),  # over the reports that were dropped since the vertex before
        ("reports", "i4"),  # those reports and this one; 0 on a vertex that the piece before has counted
        ("ship_type", "i2"),
        ("nav_status", "i1"),
        ("flags", "u1"),
    ],
    align=True,
)

_GEOPARQUET = {
    "version": "1.1.0",
    "primary_column": "geometry",
    "columns": {"geometry": {"encoding": "WKB", "geometry_types": ["Point", "LineString"]}},
}

TRACKS = Table(
    "tracks",
    "a piece of compressed track",
    (
        MMSI,
        TRACK_ID,
        Column("start", TIME, "Time of the first vertex. It is the last piece's `end` if the line carries on."),
        Column("end", TIME, "Time of the last vertex."),
        Column("input_points", pa.int32(), "Reports that the piece stands for. Each report is counted in one piece."),
        Column("ship_type", pa.int16(), "AIS ship type as declared by the piece's end."),
        Column("geometry", pa.binary(), "WKB LineString, or Point for a lone report. It never crosses 180 degrees."),
        Column("timestamps", pa.list_(TIME), "Time at each vertex. Every vertex is a real report."),
        Column("speeds", pa.list_(pa.float32()), "Speed at each vertex, as reported or else derived."),
        Column("courses", pa.list_(pa.float32()), "Course at each vertex, as reported or else derived."),
        Column("headings", pa.list_(pa.float32()), "Heading at each vertex."),
        Column("nav_statuses", pa.list_(pa.int8()), "Navigational status at each vertex."),
        Column("coarse", pa.list_(pa.bool_()), "Whether each vertex is a long-range position, rounded to 185 m."),
        Column(
            "report_counts",
            pa.list_(pa.int32()),
            "Reports after the vertex before, up to and including this one. 1 means that none lay between.",
        ),
        Column("mean_speeds", pa.list_(pa.float32()), "Mean speed of the reports dropped before each vertex, if any."),
    ),
    key=("track_id", "start"),
    dated_by="start",
    metadata={b"geo": json.dumps(_GEOPARQUET).encode()},
)


@dataclass(frozen=True)
class Pieces:
    """Split `i` is `vertices[offsets[i]:offsets[i + 1]]`, of the track of the settled run `runs[i]`."""

    runs: np.ndarray
    offsets: np.ndarray
    vertices: np.ndarray

    def cut(self, most: int) -> "Pieces":
        """With at most so many vertices each. A piece that carries on starts with the last vertex of the one before."""
        if not len(self.runs) or np.diff(self.offsets).max() <= most:
            return self
        runs, parts = [], []
        for run, (start, stop) in zip(self.runs, pairwise(self.offsets), strict=True):
            for first in range(start, max(stop - 1, start + 1), most - 1):
                runs.append(run)
                parts.append(part := self.vertices[first : min(first + most, stop)].copy())
                if first > start:
                    part["reports"][0] = part["sog_sum"][0] = 0
        return Pieces(np.array(runs), np.cumsum([0, *map(len, parts)]), concatenated(parts))


def track_rows(headers: np.ndarray, pieces: Pieces) -> pa.Table:
    owners, vertices = headers[pieces.runs], pieces.vertices
    offsets = pieces.offsets.astype(np.int32)
    arrow_offsets = pa.array(offsets)
    times, counts, statuses = vertices["t"], vertices["reports"], vertices["nav_status"]
    ship_types = vertices["ship_type"][offsets[1:] - 1]

    def listed(values: np.ndarray, kind: pa.DataType | None = None, unknown: np.ndarray | None = None) -> pa.Array:
        return pa.ListArray.from_arrays(arrow_offsets, pa.array(values, kind, mask=unknown, from_pandas=True))

    # Tenths are what AIS sends, and they pack far better than a mean's every digit.
    mean_speeds = np.rint(vertices["sog_sum"] * 10 / np.maximum(counts - 1, 1)).astype(np.float32) / 10
    return TRACKS.rows(
        mmsi=owners["mmsi"],
        track_id=track_ids(owners),
        start=times[offsets[:-1]],
        end=times[offsets[1:] - 1],
        input_points=np.add.reduceat(counts, offsets[:-1], dtype=np.int32),
        ship_type=pa.array(ship_types, mask=ship_types == 0),
        geometry=_wkb(vertices, offsets),
        timestamps=listed(times, TIME),
        speeds=listed(vertices["sog"]),
        courses=listed(vertices["cog"]),
        headings=listed(vertices["heading"]),
        nav_statuses=listed(statuses, unknown=statuses < 0),
        coarse=listed(vertices["flags"] & COARSE > 0),
        report_counts=listed(counts),
        mean_speeds=listed(mean_speeds, unknown=counts < 2),
    )


def _wkb(vertices: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    places = np.column_stack((vertices["lon"], vertices["lat"]))
    sizes = offsets[1:] - offsets[:-1]
    piece, lone = np.repeat(np.arange(len(sizes)), sizes), sizes == 1
    shapes = np.empty(len(sizes), object)
    if lone.any():
        shapes[lone] = shapely.points(places[offsets[:-1][lone]])
        places, piece = places[~lone[piece]], piece[~lone[piece]]
    if len(piece):
        shapely.linestrings(places, indices=piece, out=shapes)
    return shapely.to_wkb(shapes)
