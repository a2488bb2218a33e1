"""From compressed tracks back to reports."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import shapely

from pipeline.compression.bounded import STOPPED_KN
from pipeline.compression.table import TRACKS
from pipeline.errors import UserError
from pipeline.reports import REPORTS
from pipeline.units import SECOND_MS

_PER_VERTEX = [column for column in TRACKS.columns if pa.types.is_list(column.type)]


def expand(tracks: pa.Table) -> pa.Table:
    """As many `REPORTS` as the pieces stand for: each vertex, and the dropped reports evenly spaced between them.

    A segment from which no report was dropped gets none, so nothing is invented in a silence. Pieces are independent:
    any batch of rows gives the same reports as it does within the whole table.
    """
    vertices = vertices_of(tracks)
    counts = vertices["report_counts"]
    after = np.repeat(np.arange(len(counts)), counts)
    to_go = np.cumsum(counts)[after] - 1 - np.arange(len(after))
    at_vertex = to_go == 0
    before = np.where(at_vertex, after, after - 1)

    times = vertices["timestamps"]
    span_ms = times[after] - times[before]
    # Whole seconds back from the vertex, because a track has at most one report a second.
    back_ms = to_go * span_ms // counts[after] // SECOND_MS * SECOND_MS
    back = back_ms / np.maximum(span_ms, 1)

    lat, lon, heading = vertices["lat"], vertices["lon"], vertices["headings"]
    north, east = lat[after] - lat[before], lon[after] - lon[before]
    sog = np.where(at_vertex, vertices["speeds"][after], vertices["mean_speeds"][after])
    along_deg = np.degrees(np.arctan2(east * np.cos(np.radians(lat))[after], north)) % 360
    nearest = np.where(back > 0.5, before, after)
    turn_deg = (heading[after] - heading[before] + 180) % 360 - 180
    headings = np.where(np.isnan(turn_deg), heading[nearest], (heading[after] - back * turn_deg) % 360)
    statuses, piece = vertices["nav_statuses"][before], vertices["piece"][after]
    return REPORTS.rows(
        mmsi=tracks["mmsi"].take(piece),
        timestamp=times[after] - back_ms,
        lat=lat[after] - back * north,
        lon=lon[after] - back * east,
        sog=sog,
        cog=_angles(np.where(at_vertex | (sog <= STOPPED_KN), vertices["courses"][nearest], along_deg)),
        heading=_angles(headings),
        nav_status=pa.array(statuses, mask=statuses < 0),
        ship_type=tracks["ship_type"].take(piece),
        coarse=vertices["coarse"][before] & vertices["coarse"][after],
    )


def vertices_of(tracks: pa.Table) -> dict[str, np.ndarray]:
    """Flat arrays, one item a vertex: each list column, `lat`, `lon`, and `piece`, the vertex's row."""
    if missing := {"mmsi", "ship_type", "geometry", *(column.name for column in _PER_VERTEX)} - set(
        tracks.column_names
    ):
        raise UserError(f"This tracks table lacks the columns {', '.join(sorted(missing))}.")
    shapes = shapely.from_wkb(tracks["geometry"].to_numpy(), on_invalid="ignore")
    places, piece = shapely.get_coordinates(shapes, return_index=True)
    sizes = np.bincount(piece, minlength=len(tracks))
    vertices = {"piece": piece, "lon": places[:, 0], "lat": places[:, 1]}
    for column in _PER_VERTEX:
        if not np.array_equal(pc.list_value_length(tracks[column.name]).to_numpy(), sizes):
            raise UserError(f"In this tracks table, {column.name} does not have one item for each vertex.")
        values = pc.list_flatten(tracks[column.name]).cast(column.type.value_type)
        if column.name == "timestamps":
            values = values.cast(pa.int64())
        if not pa.types.is_floating(values.type):
            values = values.fill_null(False if column.name == "coarse" else -1)
        vertices[column.name] = values.to_numpy()
    # A count that no track could have would ask for any amount of memory.
    room = np.where(np.diff(piece, prepend=-1) > 0, 1, np.diff(vertices["timestamps"], prepend=0) // SECOND_MS + 1)
    if np.any((vertices["report_counts"] < 0) | (vertices["report_counts"] > room)):
        raise UserError("In this tracks table, report_counts does not fit the timestamps.")
    return vertices


def _angles(degrees: np.ndarray) -> np.ndarray:
    """Rounding to 32 bits can turn 359.99999 into 360, which in AIS means unknown."""
    return degrees.astype(np.float32) % 360
