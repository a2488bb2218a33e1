"""The tables that the jobs would write for some reports, so that what is scored is what is served."""

from collections.abc import Sequence

import pandas as pd
import pyarrow as pa

from pipeline.engine.archive.shard import track_to_the_end
from pipeline.engine.config import PipelineConfig
from pipeline.engine.outputs import Outputs, result_tables
from pipeline.engine.stages import Engine, Models
from pipeline.event_time import timeline
from pipeline.rows import to_rows


def served(reports: pa.Table, config: PipelineConfig, models: Models, names: Sequence[str]) -> list[pd.DataFrame]:
    """The tables of those `names`, with closed rows only and times in milliseconds. `reports` are clean."""
    rows, texts = to_rows(reports)
    engine, out = Engine(config, models, lambda *_: ""), Outputs()
    believed_t = timeline.believed_until_t(timeline.hours_of(rows))
    engine.run(track_to_the_end(engine.tracker, rows, texts, believed_t), out)
    schemas = {table.name: table.schema for table in result_tables(models.classes)}
    return [_frame(pa.concat_tables([schemas[name].empty_table(), *out.tables[name]])) for name in names]


def covering(moments: pd.DataFrame, spans: pd.DataFrame, column: str) -> pd.Series:
    """For each `mmsi` and `t`, that column of the span from `start` to `end` that holds it. Else null."""
    ordered = moments[["mmsi", "t"]].astype("int64").sort_values("t", kind="stable")
    spans = spans[list(dict.fromkeys(["mmsi", "start", "end", column]))].astype({"mmsi": "int64"}).sort_values("start")
    found = pd.merge_asof(ordered, spans, left_on="t", right_on="start", by="mmsi").set_axis(ordered.index)
    return found[column].where(found["t"] <= found["end"]).reindex(moments.index)


def _frame(rows: pa.Table) -> pd.DataFrame:
    rows = rows.filter(rows["is_closed"]) if "is_closed" in rows.column_names else rows
    fields = [each.with_type(pa.int64()) if pa.types.is_timestamp(each.type) else each for each in rows.schema]
    return rows.cast(pa.schema(fields)).to_pandas()
