"""The `vessels` rows of reports, through the jobs' own tracker and profiles."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa

from models.activity.classifier import ActivityModel
from models.profiled import unlabelled
from models.profiler import Profiler
from pipeline.engine.runner import windows_of
from pipeline.tracks.settings import TrackSettings
from pipeline.vessels.settings import ProfileSettings
from pipeline.vessels.table import VESSELS


def vessel_rows(
    reports: pa.Table,
    profiler: Profiler,
    variants: Sequence[ProfileSettings] = (ProfileSettings(),),
    activity: ActivityModel | None = None,
    declare: int | None = None,
) -> list[pd.DataFrame]:
    """For each variant, every row that a backfill would write to `vessels`, in time order.

    Without `activity` no track is seen fishing. With `declare`, every vessel gives that AIS ship type.
    """
    if declare is not None:
        reports = reports.drop_columns("ship_type").append_column("ship_type", [np.full(len(reports), declare, "i2")])
    parts = [[VESSELS.schema.empty_table()] for _ in variants]
    for windows in windows_of(reports, TrackSettings(window_h=activity.window_h) if activity else TrackSettings()):
        labels = activity.predict(windows) if activity else unlabelled(windows)
        for settings, found in zip(variants, parts, strict=True):
            if (rows := profiler.new_profiles(settings).feed(windows, labels, profiler.score)[0]) is not None:
                found.append(rows)
    return [pa.concat_tables(found).sort_by("timestamp").to_pandas() for found in parts]


def latest(rows: pd.DataFrame, mmsis: pd.Index) -> pd.DataFrame:
    """Each of these vessels' latest row; all null for one that has none."""
    return rows.drop_duplicates("mmsi", keep="last").set_index("mmsi").reindex(mmsis)
