"""Who was where: the one answer behind `wakeline near`, `results.at` and the console.

A report has no server, so jobs/console/static/whereabouts.js does the same, and a test compares the two.
"""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.reports import MMSI
from pipeline.tables import TIME, Column, Table
from pipeline.tracks.labels import TRACK_ID, UNKNOWN
from pipeline.whereabouts.areas import Area, Passage, in_box
from pipeline.whereabouts.legs import LINGER_MS, Legs
from pipeline.whereabouts.selection import LATEST_MS, touching

POSITIONS = Table(
    "positions",
    "a vessel at a moment",
    (
        MMSI,
        TRACK_ID,
        Column("name", pa.string(), "The vessel's name as last declared."),
        Column("timestamp", TIME, "In a period: when it came nearest to a point, or else when it was last there."),
        Column("lat", pa.float64(), "Latitude then."),
        Column("lon", pa.float64(), "Longitude then."),
        Column("sog", pa.float32(), "Speed then."),
        Column("cog", pa.float32(), "Course then."),
        Column("heading", pa.float32(), "Heading then."),
        Column("activity", pa.string(), "The activity event that was going on, or `unknown`."),
        Column("unheard_s", pa.int32(), "0 while it was being heard. Else how long it had been silent."),
        Column("distance_m", pa.float64(), "From the point that was asked about."),
        Column("first", TIME, "When it was first in the area, within the period."),
        Column("last", TIME, "When it was last there."),
    ),
)


def candidates(pieces: pa.Table, first_ms: int, last_ms: int, area: Area | None) -> pa.Table:
    """The pieces that `positions` needs. It may be given a file at a time, so that only these stay in memory."""
    if area:
        return touching(in_box(pieces, area.box), first_ms - LINGER_MS, last_ms)
    pieces = touching(pieces, first_ms - LINGER_MS, last_ms)
    order = np.argsort(pieces["start"].to_numpy())[::-1]
    tracks = pieces["track_id"].combine_chunks().dictionary_encode().indices.to_numpy()
    return pieces.take(order[np.unique(tracks[order], return_index=True)[1]])


def positions(pieces: pa.Table, first_ms: int, last_ms: int, area: Area | None = None) -> pa.Table:
    """A row for each track that was in the area, or anywhere, between two times. The nearest come first.

    Both times count, so they are the same for a moment. `described` adds names and activities.
    """
    legs = Legs.of(candidates(pieces, first_ms, last_ms, area)).cut(first_ms, last_ms)
    if area:
        passage = area.passage(legs.position(legs.first_ms), legs.position(legs.last_ms))
    else:
        passage = Passage(*(np.full(len(legs), each) for each in (0.0, 1.0, 1.0, np.nan)))
    inside = passage.enters <= passage.leaves
    legs, distance_m = legs.where(inside), passage.distance_m[inside].round(1)
    enters, leaves, t = (
        legs.first_ms + np.rint(share[inside] * (legs.last_ms - legs.first_ms)).astype(np.int64)
        for share in passage[:3]
    )
    starts = np.flatnonzero(np.diff(legs.track, prepend=-1))
    best = np.lexsort((-legs.origin, np.nan_to_num(distance_m), legs.track))[starts]
    legs, t = legs.where(best), t[best]
    lat, lon = legs.position(t)
    visit = {"first": np.minimum.reduceat(enters, starts), "last": np.maximum.reduceat(leaves, starts)} if area else {}
    rows = POSITIONS.rows(
        mmsi=legs.column("mmsi"),
        track_id=legs.column("track_id"),
        timestamp=t,
        lat=lat,
        lon=lon,
        distance_m=distance_m[best],
        **legs.motion(t),
        **visit,
    )
    return rows.sort_by([("distance_m", "ascending"), ("mmsi", "ascending"), ("track_id", "ascending")])


def described(rows: pa.Table, names: pa.Table, activities: pa.Table) -> pa.Table:
    """`names` has `track_id` and `name`. `activities` are events: `track_id`, `type`, `start` and `end`."""
    at = pc.index_in(activities["track_id"], rows["track_id"].combine_chunks()).fill_null(-1).to_numpy()
    t = np.append(rows["timestamp"].cast(pa.int64()).to_numpy(), -LATEST_MS)[at]
    start, end = (activities[name].cast(pa.int64()).fill_null(LATEST_MS).to_numpy() for name in ("start", "end"))
    covering = np.flatnonzero((start <= t) & (t <= end + LINGER_MS))
    covering = covering[np.argsort(start[covering])]
    types = pd.Series(activities["type"].take(covering).to_pylist(), at[covering], object)
    activity = types.groupby(level=0).last().reindex(range(len(rows)), fill_value=UNKNOWN)
    name = names["name"].take(pc.index_in(rows["track_id"], names["track_id"].combine_chunks()))
    return POSITIONS.rows(
        **dict(zip(rows.column_names, rows.columns, strict=True)) | {"name": name, "activity": activity}
    )
