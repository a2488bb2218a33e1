"""Results as the columns that the page's script reads. Long ones are steps between items, which pack well."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from jobs.console.pictures import pictures
from jobs.console.results import ALERTS, Results, activity_names
from pipeline.compression.expand import vertices_of
from pipeline.events.table import EVENTS
from pipeline.units import HOUR_MS, SECOND_MS

_STEPS_PER_DEGREE = 100_000


def content(results: Results, window_h: float) -> dict[str, Any]:
    activities = activity_names(results)
    vessels = _vessels(results)
    events = results.events.sort_values(["start", "event_id"])
    labels = results.labels.assign(
        track=vessels.index.get_indexer(results.labels["track_id"]),
        t=_ms(results.labels["timestamp"]),
        kind=pd.Index(activities).get_indexer(results.labels["activity"]),
    ).sort_values(["track", "t"], ignore_index=True)
    tracks = results.tracks.sort_by([("track_id", "ascending"), ("start", "ascending")])
    numbers = vessels.index.get_indexer(tracks["track_id"].to_numpy())
    line = _line(tracks, numbers, labels)
    every_track = np.arange(len(vessels) + 1)
    return {
        "activities": activities,
        "alerts": ALERTS,
        "zones": results.zones,
        "vessels": _columns(vessels.reset_index()),
        "events": _columns(events[[*EVENTS.schema.names, "until"]]),
        "labels": {
            "offsets": labels["track"].searchsorted(every_track),
            "seconds": _steps(labels["t"] // SECOND_MS),
            "activity": labels["kind"].to_numpy().copy(),
            "percent": (labels["confidence"].fillna(0) * 100).round().to_numpy(np.int8),
        },
        "line": {
            "offsets": line["track"].searchsorted(every_track),
            "seconds": _steps(line["t"] // SECOND_MS),
            "stepsPerDegree": _STEPS_PER_DEGREE,
            "lat": _steps(line["lat"] * _STEPS_PER_DEGREE),
            "lon": _steps(line["lon"] * _STEPS_PER_DEGREE),
            "knots": line["knots"].to_numpy(np.float32).round(1),
            "meanKnots": line["mean_knots"].to_numpy(np.float32).round(1),
            "joined": line["joined"].to_numpy(np.int8),
            "activity": _activity_along(line, labels, events, vessels.index, activities),
        },
        "pictures": pictures(labels, tracks, numbers, window_h),
    }


def _vessels(results: Results) -> pd.DataFrame:
    """One row a track, in order of id: MMSI, name and profile."""
    pieces = results.tracks.select(["track_id", "mmsi"]).to_pandas()
    named = results.events.sort_values("start")[["track_id", "mmsi", "name"]]
    vessels = pd.concat([pieces, results.labels[["track_id", "mmsi"]], named]).groupby("track_id").last()
    profiles = results.profiles.reindex(vessels.index)
    if "name" in profiles:
        vessels["name"] = vessels["name"].where(vessels["name"].notna(), profiles["name"])
    return vessels.join(profiles.drop(columns=["mmsi", "name"], errors="ignore"))


def _line(tracks: pa.Table, numbers: np.ndarray, labels: pd.DataFrame) -> pd.DataFrame:
    """Each track's vertices in time order. `joined` is whether the line runs to a vertex from the one before."""
    vertices = vertices_of(tracks)
    line = pd.DataFrame(
        {
            "track": numbers[vertices["piece"]],
            "t": vertices["timestamps"],
            "lat": vertices["lat"],
            "lon": vertices["lon"],
            "knots": vertices["speeds"],
            "mean_knots": vertices["mean_speeds"],
            "joined": np.diff(vertices["piece"], prepend=-1) == 0,
        }
    ).drop_duplicates(["track", "t"])
    # Live, labels are written hours before the piece of track that they lie on. Their positions fill in meanwhile.
    written_until = labels["track"].map(line.groupby("track")["t"].max())
    ahead = labels[~(labels["t"] <= written_until)].rename(columns={"sog": "knots"})
    ahead = ahead.assign(joined=False, mean_knots=np.nan, from_label=True)
    line = line.assign(from_label=False)
    line = pd.concat([line, ahead[line.columns].astype(line.dtypes)]).sort_values(["track", "t"], ignore_index=True)
    steps = line[["track", "t", "lon"]].diff()
    close = (steps["t"] < HOUR_MS) & (steps["lon"].abs() < 180)
    line["joined"] |= line["from_label"] & (steps["track"] == 0) & close
    return line


def _activity_along(
    line: pd.DataFrame, labels: pd.DataFrame, events: pd.DataFrame, track_ids: pd.Index, activities: list[str]
) -> np.ndarray:
    """For the segment up to each vertex: the activity event at its middle, else the nearest label, else unknown."""
    middle = line["t"] - (line["t"].diff().where(line["joined"], 0) // 2).astype(np.int64)
    middles = pd.DataFrame({"track": line["track"], "t": middle, "vertex": line.index}).sort_values("t")
    spans = pd.DataFrame(
        {
            "track": track_ids.get_indexer(events["track_id"]),
            "t": _ms(events["start"]),
            "until": _ms(events["until"]),
            "kind": pd.Index(activities).get_indexer(events["type"]),
        }
    )
    by_event = pd.merge_asof(middles, spans[spans["kind"] >= 0], on="t", by="track")
    in_time = labels[["track", "t", "kind"]].sort_values("t")
    by_label = pd.merge_asof(middles, in_time, on="t", by="track", direction="nearest")
    kinds = np.zeros(len(line), np.int8)
    kinds[middles["vertex"]] = by_event["kind"].where(by_event["t"] <= by_event["until"], by_label["kind"]).fillna(0)
    return kinds


def _ms(times: pd.Series) -> np.ndarray:
    return times.to_numpy("M8[ms]").astype(np.int64)


def _steps(values: pd.Series) -> np.ndarray:
    return np.diff(values.round().to_numpy(np.int64), prepend=0)


def _columns(rows: pd.DataFrame) -> dict[str, list[Any]]:
    """Times as milliseconds, and MMSIs as text."""
    columns = {}
    for name in rows:
        values = pa.array(rows[name], from_pandas=True)
        if pa.types.is_timestamp(values.type):
            values = values.cast(pa.timestamp("ms", "UTC")).cast(pa.int64())
        elif name.endswith("mmsi"):
            values = values.cast(pa.int64(), safe=False).cast(pa.string())
        elif pa.types.is_floating(values.type):
            values = pc.round(values.cast(pa.float64()), 5 if name.endswith(("lat", "lon")) else 3)
        columns[name] = values.to_pylist()
    return columns
