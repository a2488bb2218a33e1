"""Each minute of each haul, at the position that the compressed track gives for it."""

from collections.abc import Iterable, Iterator
from itertools import groupby

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.compression.expand import vertices_of
from pipeline.compression.table import TRACKS
from pipeline.errors import UserError
from pipeline.fishing.table import HAULS
from pipeline.output.folder import Folder
from pipeline.units import DAY_MS, HOUR_MS, MINUTE_MS
from pipeline.whereabouts.selection import Selection, day_of
from pipeline.whereabouts.tables import stored_tables

_MINUTES_AT_ONCE = 500_000


def minutes_of(folder: Folder, selection: Selection) -> Iterator[pd.DataFrame]:
    """`day` (since 1970), `lat`, `lon`, `hours`, `mmsi`, `flag` and `gear`, a bounded number of rows at a time.

    A haul counts under its vessel's newest gear, which rests on the most evidence.
    """
    results = stored_tables(folder)
    if "method" not in (settings := results.summary.get("settings", {})) or not folder.names(HAULS.name):
        raise UserError(f"{folder.location} has no hauls. They come from `backfill` or `stream`, of release 0.2 on.")
    gears = results.rows("vessels", ["gear"]).to_pandas().set_index("track_id")["gear"]
    files = list(folder.files(HAULS.name, TRACKS.name))
    for day, names in groupby((name for name in files if name.startswith(f"{HAULS.name}/")), day_of):
        if not selection.needs(HAULS, day, settings):
            continue
        hauls = pa.concat_tables(HAULS.conform(folder.read_file(name)) for name in names)
        if (hauls := selection.in_period(hauls).to_pandas()).empty:
            continue
        hauls[["start", "end"]] = hauls[["start", "end"]].astype("int64")
        hauls["gear"] = hauls["track_id"].map(gears).where(pd.notna, hauls["gear"])
        hauls = hauls.sort_values(["track_id", "start"], ignore_index=True)
        then = Selection(hauls["start"].min(), hauls["end"].max())
        tracks = [name for name in files if name.startswith(TRACKS.name) and then.needs(TRACKS, day_of(name), settings)]
        vertices = _vertices(map(folder.read_file, tracks), hauls)
        for _, some in hauls.groupby((hauls["end"] - hauls["start"]).cumsum() // (_MINUTES_AT_ONCE * MINUTE_MS)):
            yield _minutes(some, vertices[vertices["haul"].between(some.index[0], some.index[-1])])


def _vertices(tracks: Iterable[pa.Table], hauls: pd.DataFrame) -> pd.DataFrame:
    """`haul`, `t`, `lat` and `lon`, in that order. A haul whose track is not written yet is a straight line."""
    ends = [("start", "lat", "lon"), ("end", "end_lat", "end_lon")]
    found = [hauls[list(end)].set_axis(["t", "lat", "lon"], axis=1).assign(haul=hauls.index) for end in ends]
    wanted, spans = pa.array(hauls["track_id"].unique()), hauls[["track_id", "start", "end"]].assign(haul=hauls.index)
    for part in tracks:
        pieces = TRACKS.conform(part.filter(pc.is_in(part["track_id"], wanted)))
        if len(pieces):
            flat = vertices_of(pieces)
            rows = pd.DataFrame({"t": flat["timestamps"], "lat": flat["lat"], "lon": flat["lon"]})
            rows["track_id"] = pieces["track_id"].to_numpy()[flat["piece"]]
            rows = pd.merge_asof(
                rows.sort_values("t"), spans.sort_values("start"), left_on="t", right_on="start", by="track_id"
            )
            found.append(rows[(rows["start"] < rows["t"]) & (rows["t"] < rows["end"])][found[0].columns])
    return pd.concat(found).astype({"haul": "int64"}).sort_values(["haul", "t"])


def _minutes(hauls: pd.DataFrame, vertices: pd.DataFrame) -> pd.DataFrame:
    """They are minutes of the clock, so that none spans midnight. A haul's first and last are shorter."""
    start, end = hauls["start"].to_numpy(), hauls["end"].to_numpy()
    counts = -(-end // MINUTE_MS) - start // MINUTE_MS
    owner = np.arange(len(hauls)).repeat(counts)
    minute = (start // MINUTE_MS - (counts.cumsum() - counts))[owner] + np.arange(len(owner))
    first, last = np.maximum(minute * MINUTE_MS, start[owner]), np.minimum((minute + 1) * MINUTE_MS, end[owner])
    # On a clock that runs through the hauls one after the other, one interpolation serves all.
    shift = (end - start + 1).cumsum() - end
    clock = vertices["t"].to_numpy() + shift[vertices["haul"].to_numpy() - hauls.index[0]]
    middle = (first + last) / 2 + shift[owner]
    lon = np.interp(middle, clock, np.unwrap(vertices["lon"].to_numpy(), period=360))
    place = {"lat": np.interp(middle, clock, vertices["lat"].to_numpy()), "lon": (lon + 180) % 360 - 180}
    who = {name: hauls[name].to_numpy()[owner] for name in ("mmsi", "flag", "gear")}
    return pd.DataFrame({"day": first // DAY_MS, **place, "hours": (last - first) / HOUR_MS, **who})
