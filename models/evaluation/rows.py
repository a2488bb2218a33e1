"""The `vessels` rows of reports, through the jobs' own engine."""

from collections.abc import Sequence

import pandas as pd
import pyarrow as pa

from models.evaluation.tables import tables_of
from models.fleet import declaring
from models.serving import ServedModels
from pipeline.engine.config import PipelineConfig
from pipeline.vessels.settings import ProfileSettings

EVERY_TRACK = ProfileSettings(gear_after_min=0)


def vessel_rows(
    reports: pa.Table,
    models: ServedModels,
    variants: Sequence[ProfileSettings] = (ProfileSettings(),),
    declare: int | None = None,
) -> list[pd.DataFrame]:
    """For each variant, every row that a backfill would write to `vessels`, in time order.

    With `declare`, every vessel gives that AIS ship type.
    """
    if declare is not None:
        reports = declaring(reports, declare)
    configs = (PipelineConfig(models.track_settings, profiles=settings) for settings in variants)
    return [tables_of(reports, config, models, ["vessels"])[0].sort_values("timestamp") for config in configs]


def latest(rows: pd.DataFrame, mmsis: pd.Index) -> pd.DataFrame:
    """Each of these vessels' latest row; all null for one that has none."""
    return rows.drop_duplicates("mmsi", keep="last").set_index("mmsi").reindex(mmsis)
