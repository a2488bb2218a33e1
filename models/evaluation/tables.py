"""The tables that the jobs would write for some reports, so that what is scored is what is served."""

from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from pipeline.engine.config import PipelineConfig
from pipeline.engine.outputs import result_tables
from pipeline.engine.runner import run
from pipeline.formats import ReadSettings, plan
from pipeline.reports import REPORTS
from pipeline.stage.models import Models
from pipeline.stage.outputs import Outputs


def tables_of(reports: pa.Table, config: PipelineConfig, models: Models, names: Sequence[str]) -> list[pd.DataFrame]:
    """The tables of those `names`, with times in milliseconds."""
    parts = {table.name: [table.schema.empty_table()] for table in result_tables(models.classes)}

    def put(out: Outputs) -> None:
        for name in names:
            parts[name] += out.tables[name]

    with TemporaryDirectory(prefix="wakeline-scored-") as scratch:
        path = Path(scratch, "reports.parquet")
        pq.write_table(reports.select([name for name in reports.column_names if name in REPORTS.schema.names]), path)
        run(plan([str(path)], ReadSettings()), config, models, put)
    return [_frame(pa.concat_tables(parts[name])) for name in names]


def _frame(rows: pa.Table) -> pd.DataFrame:
    fields = [each.with_type(pa.int64()) if pa.types.is_timestamp(each.type) else each for each in rows.schema]
    return rows.cast(pa.schema(fields)).to_pandas()
