"""Rows as the page takes them: a list for each column, with times in milliseconds."""

from typing import Any

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.compute as pc

Columns = dict[str, Any]


def in_milliseconds(rows: pa.Table) -> pa.Table:
    fields = [field.with_type(pa.int64()) if pa.types.is_timestamp(field.type) else field for field in rows.schema]
    return rows.cast(pa.schema(fields))


def columns(rows: pa.Table | pa.RecordBatch) -> Columns:
    """MMSIs become text: a source's own ids can be too long for JavaScript's numbers."""
    found = {}
    for name, values in zip(rows.column_names, rows.columns, strict=True):
        if name.endswith("mmsi"):
            values = values.cast(pa.string())
        elif pa.types.is_floating(values.type):
            values = pc.round(values.cast(pa.float64()), 5 if name.endswith(("lat", "lon")) else 3)
        array = values.to_numpy(zero_copy_only=False)
        found[name] = array.tolist() if array.dtype == object else np.ascontiguousarray(array)
    return found


def as_json(content: Any) -> bytes:
    return orjson.dumps(content, option=orjson.OPT_SERIALIZE_NUMPY)
