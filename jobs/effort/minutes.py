"""Each minute of each haul, at the position that the compressed track gives for it."""

from collections.abc import Iterator
from datetime import date, timedelta

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.compression.expand import vertices_of
from pipeline.compression.table import TRACKS
from pipeline.errors import UserError
from pipeline.output.folder import SUMMARY, Folder
from pipeline.units import DAY_MS, HOUR_MS, MINUTE_MS

_MINUTES_AT_ONCE = 500_000
_EPOCH = date(1970, 1, 1)


def minutes_of(folder: Folder) -> Iterator[pd.DataFrame]:
    """`day` (since 1970), `lat`, `lon`, `fishing_h`, `mmsi`, `flag` and `gear`, a bounded number of rows at a time."""
    folder.refuse_if_file()
    if (summary := folder.summary()) is None:
        raise UserError(f"{folder.location} is not a result folder: it has no {SUMMARY}.")
    settings = summary.get("settings", {})
    if "haul_min" not in settings:
        raise UserError(f"{folder.location} has no hauls. They come from `backfill` or `stream`, of this release on.")
    # A piece is filed under the day on which it began.
    piece_h = settings["piece_h" if settings["method"] == "bounded" else "hold_h"] + settings["silence_h"]
    gears = _last_gears(folder)
    for day in folder.names("hauls"):
        if not (parts := [part for part in _parts(folder, day) if len(part)]):
            continue
        hauls = pa.concat_tables(parts, promote_options="default").to_pandas()
        hauls[["start", "end"]] = hauls[["start", "end"]].astype("int64")
        hauls["gear"] = hauls["gear"].where(pd.notna, hauls["track_id"].map(gears))
        hauls = hauls.sort_values(["track_id", "start"], ignore_index=True)
        vertices = _vertices(folder, hauls, int(piece_h * HOUR_MS))
        for _, some in hauls.groupby((hauls["end"] - hauls["start"]).cumsum() // (_MINUTES_AT_ONCE * MINUTE_MS)):
            yield _minutes(some, vertices[vertices["haul"].between(some.index[0], some.index[-1])])


def _parts(folder: Folder, day: str, columns: list[str] | None = None) -> Iterator[pa.Table]:
    return (folder.read_file(name, columns) for name in folder.names(day) if name.endswith(".parquet"))


def _last_gears(folder: Folder) -> dict[str, str]:
    """For hauls that ended before their vessel's gear was known."""
    gears: dict[str, str] = {}
    for day in folder.names("vessels"):
        if parts := list(_parts(folder, day, ["track_id", "timestamp", "gear"])):
            known = pa.concat_tables(parts).drop_null().sort_by("timestamp")
            gears.update(zip(known["track_id"].to_pylist(), known["gear"].to_pylist(), strict=True))
    return gears


def _vertices(folder: Folder, hauls: pd.DataFrame, piece_ms: int) -> pd.DataFrame:
    """`haul`, `t`, `lat` and `lon`, in that order. A haul whose track is not written yet is a straight line."""
    ends = [("start", "lat", "lon"), ("end", "end_lat", "end_lon")]
    found = [hauls[list(end)].set_axis(["t", "lat", "lon"], axis=1).assign(haul=hauls.index) for end in ends]
    wanted, spans = pa.array(hauls["track_id"].unique()), hauls[["track_id", "start", "end"]].assign(haul=hauls.index)
    for day in range((hauls["start"].min() - piece_ms) // DAY_MS, hauls["end"].max() // DAY_MS + 1):
        for part in _parts(folder, f"tracks/date={_EPOCH + timedelta(day)}"):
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
    return pd.DataFrame({"day": first // DAY_MS, **place, "fishing_h": (last - first) / HOUR_MS, **who})
