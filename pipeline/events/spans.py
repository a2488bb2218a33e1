"""A stretch of one track, which is what every event is, and how it becomes a row of `events`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from pipeline.events.table import CLOSED_VERSION, EVENTS, OPEN_VERSION
from pipeline.geo import distance_m
from pipeline.tracks.batches import track_ids
from pipeline.units import HOUR_MS, KNOT_M_PER_S, SECOND_MS

SPAN_FIELDS = [
    ("start", "i8"),
    ("lat", "f8"),
    ("lon", "f8"),
    ("start_m", "f8"),  # the odometer
    ("end", "i8"),
    ("end_lat", "f8"),
    ("end_lon", "f8"),
    ("end_m", "f8"),
    ("confidence", "f8"),
    ("window", "i8"),  # the window of this batch that opened or closed it
    ("announced", "?"),  # its open version has been written
    ("closed", "?"),
    ("cut_short", "?"),
    ("began_before", "?"),
]
SPAN = np.dtype(SPAN_FIELDS, align=True)


def event_ids(tracks: Sequence[str], series: Sequence[str], start_t: np.ndarray) -> list[str]:
    seconds = (start_t // SECOND_MS).tolist()
    return [f"{track}-{kind}-{second}" for track, kind, second in zip(tracks, series, seconds, strict=True)]


def span_rows(
    spans: np.ndarray, tracks: np.ndarray, names: Sequence[str | None], series: str | Sequence[str], **columns: Any
) -> pa.Table:
    """`tracks` has each span's `mmsi`, `track_start`, `ordinal` and `ship_type`.

    No two spans of a track's `series` start in one second. They may have a field `max_speed_kn`.
    """
    ids, is_open = track_ids(tracks), ~spans["closed"]
    series = [series] * len(spans) if isinstance(series, str) else series
    duration_ms = np.where(is_open, np.nan, spans["end"] - spans["start"])
    sailed_m = np.where(is_open, np.nan, spans["end_m"] - spans["start_m"])
    speed_kn = sailed_m / np.where(duration_ms > 0, duration_ms, np.nan) * (SECOND_MS / KNOT_M_PER_S)
    top_kn = columns.pop("max_speed_kn", spans["max_speed_kn"] if "max_speed_kn" in spans.dtype.fields else np.nan)  # type: ignore[operator]
    return EVENTS.rows(
        event_id=event_ids(ids, series, spans["start"]),
        version=np.where(is_open, OPEN_VERSION, CLOSED_VERSION),
        is_closed=spans["closed"],
        mmsi=tracks["mmsi"],
        track_id=ids,
        name=names,
        ship_type=declared(tracks),
        start=spans["start"],
        end=pa.array(spans["end"], mask=is_open),
        lat=spans["lat"],
        lon=spans["lon"],
        end_lat=np.where(is_open, np.nan, spans["end_lat"]),
        end_lon=np.where(is_open, np.nan, spans["end_lon"]),
        confidence=spans["confidence"].astype(np.float32),
        duration_h=duration_ms / HOUR_MS,
        distance_m=sailed_m,
        mean_speed_kn=speed_kn.astype(np.float32),
        # The mean can be the higher where a vessel was faster between its reports than at any of them.
        max_speed_kn=np.where(is_open, np.nan, np.maximum(top_kn, np.nan_to_num(speed_kn))).astype(np.float32),
        cut_short=pa.array(spans["cut_short"], mask=is_open),
        **{"type": series, "began_before": spans["began_before"], **columns},
    )


def apart_m(spans: np.ndarray) -> np.ndarray:
    """The great circle from start to end."""
    return np.array([distance_m(*ends) for ends in spans[["lat", "lon", "end_lat", "end_lon"]].tolist()], np.float64)


def declared(tracks: np.ndarray) -> pa.Array:
    return pa.array(tracks["ship_type"], mask=tracks["ship_type"] <= 0)


def with_facts(rows: pa.Table, **facts: Any) -> pa.Table:
    """With more columns, which are not written: facts that the alert's severity rules read."""
    return pa.table([*rows.columns, *map(pa.array, facts.values())], [*rows.column_names, *facts])
