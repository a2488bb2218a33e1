"""From results back to the rows that went in."""

import numpy as np
import pandas as pd
import pyarrow as pa

from pipeline.tracks.batches import Settled, track_ids
from pipeline.tracks.labels import UNKNOWN
from wakeline.results import Results

_FIX = ["mmsi", "t", "lat", "lon"]


def fixes_of(settled: Settled) -> pd.DataFrame:
    """The accepted reports, with their tracks."""
    headers, sizes = settled.headers, settled.headers["stop"] - settled.headers["start"]
    points = settled.points[np.repeat(headers["start"] - (sizes.cumsum() - sizes), sizes) + np.arange(sizes.sum())]
    track = {"mmsi": headers["mmsi"].repeat(sizes), "track_id": np.array(track_ids(headers), object).repeat(sizes)}
    return pd.DataFrame(track | {name: points[name] for name in _FIX[1:]})


def labels_by_row(reports: pa.Table, fixes: pd.DataFrame, results: Results) -> pd.DataFrame:
    """`track_id` and `activity` of the reports that were accepted, and of their exact copies, by row from 0.

    The activity is that of the event that covers the report, since events place a change at the report where it
    happened. Outside events it is the label of the first window that holds the report.
    """
    rows = reports.select(["mmsi", "lat", "lon"]).to_pandas()
    rows["t"], rows["row"] = reports["timestamp"].cast(pa.int64()), reports["record_number"].to_numpy() - 1
    rows = rows.merge(fixes.drop_duplicates(_FIX), on=_FIX).sort_values("t")
    events = results.table("events")
    events = events[events["severity"].isna() & events["type"].isin(results.summary["classes"])]
    for found, time, name, direction in (
        (events.assign(end=_ms(events["end"]))[["track_id", "start", "end", "type"]], "start", "type", "backward"),
        (results.table("activities")[["track_id", "timestamp", "activity"]], "timestamp", "activity", "forward"),
    ):
        found = found.assign(t=_ms(found[time])).astype({"track_id": object, name: object}).sort_values("t")
        rows = pd.merge_asof(rows, found, on="t", by="track_id", direction=direction)
    rows["activity"] = rows["type"].where(rows["t"] <= rows["end"], rows["activity"]).where(pd.notna, UNKNOWN)
    return rows.set_index("row")[["track_id", "activity"]]


def _ms(times: pd.Series) -> pd.Series:
    return times.dt.as_unit("ms").astype(np.int64)
