"""Fishing effort or traffic density as the bytes of a GeoParquet or CSV file."""

import json

import pyarrow as pa
import pyarrow.parquet as pq
import shapely

from jobs.effort.sums import Effort
from jobs.spreadsheets import csv_of

_TYPES = dict.fromkeys(("zone", "flag", "gear"), pa.string()) | {
    "date": pa.date32(),
    "vessels": pa.int32(),
    "ship_type": pa.int16(),
}
_POINTS_AT_ONCE = 5_000_000
_GEOPARQUET = {
    "version": "1.1.0",
    "primary_column": "geometry",
    "columns": {"geometry": {"encoding": "WKB", "geometry_types": []}},
}


def geoparquet(effort: Effort) -> bytes:
    rows = effort.rows
    columns = {name: pa.array(rows[name].tolist(), _TYPES.get(name, pa.float64()), from_pandas=True) for name in rows}
    table, shapes, sink = pa.table(columns), effort.shapes(), pa.BufferOutputStream()
    schema = table.schema.append(pa.field("geometry", pa.binary())).with_metadata({"geo": json.dumps(_GEOPARQUET)})
    # A zone's outline can take megabytes, and is in a row for each day, flag and gear.
    step = max(_POINTS_AT_ONCE // shapely.get_num_coordinates(shapes).max(initial=1), 1)
    with pq.ParquetWriter(sink, schema, compression="zstd", dictionary_pagesize_limit=16 * _POINTS_AT_ONCE) as writer:
        for first in range(0, len(table), step):
            outlines = pa.array(shapely.to_wkb(shapes[first : first + step]), pa.binary())
            writer.write_table(table.slice(first, step).append_column("geometry", outlines))
    return sink.getvalue().to_pybytes()


def csv(effort: Effort) -> bytes:
    return csv_of(effort.rows.round({effort.measure.column: 4}))
