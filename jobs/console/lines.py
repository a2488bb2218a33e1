"""Tracks and labels as the page draws them: in order of track and time, with where each track starts."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.compression.expand import vertices_of
from pipeline.state.arrays import runs_of
from pipeline.units import MINUTE_MS, SECOND_MS
from pipeline.whereabouts.legs import HEARD_EVERY_MS

APART, SILENT, HEARD = range(3)
"""How a vertex is linked to the one before: not at all, across a silence, or by reports."""
_LABELLED_EVERY_MS = 65 * MINUTE_MS
_STEPS_PER_DEGREE = 100_000


def line(
    pieces: pa.Table, labels: pa.Table, spans: pa.Table, activities: list[str], period: tuple[int, int] | None = None
) -> dict[str, Any]:
    """`spans` are the activity events: `track_id`, `type`, `start` and `until`.

    With a `period`, only the vertices in it are given, and the one on either side.
    """
    track_ids = pd.Index(np.union1d(*(rows["track_id"].unique().to_pylist() for rows in (pieces, labels))), object)
    labelled, vertices = _labelled(labels, track_ids, activities), vertices_of(pieces)
    points = pd.DataFrame(
        {
            "track": track_ids.get_indexer(pieces["track_id"].to_numpy())[vertices["piece"]],
            "t": vertices["timestamps"],
            "lat": vertices["lat"],
            "lon": vertices["lon"],
            "knots": vertices["speeds"],
            "mean_knots": vertices["mean_speeds"],
            "cog": vertices["courses"],
            "heading": vertices["headings"],
            "within_ms": np.maximum(vertices["report_counts"], 1).astype(np.int64) * HEARD_EVERY_MS,
            "opens": np.diff(vertices["piece"], prepend=-1) != 0,
        }
    )
    # Where a live job has published no present, labels come hours before their piece of track, and fill in for it.
    ahead = labelled[~(labelled["t"] <= labelled["track"].map(points.groupby("track")["t"].max()))]
    ahead = ahead.assign(
        knots=ahead["sog"], mean_knots=np.nan, cog=np.nan, heading=np.nan, within_ms=_LABELLED_EVERY_MS, opens=True
    )
    points = pd.concat([points, ahead[points.columns].astype(points.dtypes)])
    points = _once_in_order(points, "opens")
    steps = points[["track", "t"]].diff()
    is_heard = (steps["track"] == 0) & (steps["t"] <= points["within_ms"])
    points["link"] = np.where(is_heard, HEARD, np.where(points["opens"], APART, SILENT))
    if period:
        before, after = (points.groupby("track")["t"].shift(by).fillna(points["t"]) for by in (1, -1))
        points = points[(after >= period[0]) & (before <= period[1])].reset_index(drop=True)
        points.loc[points["track"].diff() != 0, "link"] = APART
    return _by_track(points, track_ids) | {
        "lat": _steps(points["lat"] * _STEPS_PER_DEGREE, 1 / _STEPS_PER_DEGREE),
        "lon": _steps(points["lon"] * _STEPS_PER_DEGREE, 1 / _STEPS_PER_DEGREE),
        "knots": points["knots"].to_numpy(np.float32).round(1),
        "mean_knots": points["mean_knots"].to_numpy(np.float32).round(1),
        **{name: (points[name].round() % 360).fillna(-1).to_numpy(np.int16) for name in ("cog", "heading")},
        "link": points["link"].to_numpy(np.int8),
        "activity": _activity_along(points, labelled, spans, track_ids, activities),
    }


def label_series(labels: pa.Table, activities: list[str]) -> dict[str, Any]:
    track_ids = pd.Index(sorted(labels["track_id"].unique().to_pylist()), object)
    labelled = _labelled(labels, track_ids, activities)
    deciders = labelled["decided_by"].cat
    return _by_track(labelled, track_ids) | {
        "decided_by": {"codes": deciders.codes.to_numpy(np.int8), "names": deciders.categories.tolist()},
        "activity": labelled["kind"].to_numpy(np.int8),
        "percent": (labelled["confidence"].fillna(0) * 100).round().to_numpy(np.int8),
    }


def _labelled(labels: pa.Table, track_ids: pd.Index, activities: list[str]) -> pd.DataFrame:
    rows = labels.select(["lat", "lon", "sog", "confidence", "decided_by"]).to_pandas(strings_to_categorical=True)
    rows["track"] = _places(labels["track_id"], track_ids)
    rows["t"] = labels["timestamp"].cast(pa.int64()).to_numpy()
    rows["kind"] = _places(labels["activity"], activities).clip(0)
    return _once_in_order(rows)


def _places(texts: pa.ChunkedArray, among: pd.Index | list[str]) -> np.ndarray:
    return pc.index_in(texts, pa.array(among, pa.string())).fill_null(-1).to_numpy().astype(np.int64)


def _once_in_order(rows: pd.DataFrame, *first_by: str) -> pd.DataFrame:
    """One row for each track and time."""
    order = np.lexsort([rows[name].to_numpy() for name in (*first_by, "t", "track")])
    is_first, _ = runs_of(rows["track"].to_numpy()[order], rows["t"].to_numpy()[order])
    return rows.take(order[is_first]).reset_index(drop=True)


def _by_track(rows: pd.DataFrame, track_ids: pd.Index) -> dict[str, Any]:
    offsets = rows["track"].searchsorted(np.arange(len(track_ids) + 1))
    return {"tracks": track_ids.tolist(), "offsets": offsets, "t": _steps(rows["t"] // SECOND_MS, SECOND_MS)}


def _steps(values: pd.Series, unit: float) -> dict[str, Any]:
    """From each to the next, which packs far better."""
    return {"steps": np.diff(values.round().to_numpy(np.int64), prepend=0), "unit": unit}


def _activity_along(
    points: pd.DataFrame, labelled: pd.DataFrame, spans: pa.Table, track_ids: pd.Index, activities: list[str]
) -> np.ndarray:
    """For the segment up to each vertex: the activity event at its middle, else the nearest label, else unknown."""
    middle = points["t"] - (points["t"].diff().where(points["link"] > APART, 0) // 2).astype(np.int64)
    middles = pd.DataFrame({"track": points["track"], "t": middle, "vertex": points.index}).sort_values("t")
    events = pd.DataFrame(
        {
            "track": track_ids.get_indexer(spans["track_id"].to_numpy()),
            "t": spans["start"].to_numpy(),
            "until": spans["until"].to_numpy(),
            "kind": pd.Index(activities).get_indexer(spans["type"].to_numpy()),
        }
    )
    by_event = pd.merge_asof(middles, events[events["kind"] >= 0].sort_values("t"), on="t", by="track")
    in_time = labelled[["track", "t", "kind"]].sort_values("t")
    by_label = pd.merge_asof(middles, in_time, on="t", by="track", direction="nearest")
    kinds = np.zeros(len(points), np.int8)
    kinds[middles["vertex"]] = by_event["kind"].where(by_event["t"] <= by_event["until"], by_label["kind"]).fillna(0)
    return kinds
