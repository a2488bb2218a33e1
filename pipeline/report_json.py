"""Reports as the JSON that goes on Kafka, and that the readers read back to the same values."""

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.reports import REPORTS


def reports_as_json(reports: pa.Table) -> list[bytes]:
    """One object a row of clean `REPORTS`. Each has every key, so that all have one shape."""
    if not len(reports):
        return []
    parts: list[str | pa.Array] = []
    for name in REPORTS.schema.names:
        parts += [f'{"," if parts else "{"}"{name}":', _texts(reports[name].combine_chunks())]
    joined = pc.binary_join_element_wise(*parts, "}", "", null_handling="replace", null_replacement="null")
    return joined.view(pa.binary()).to_numpy(zero_copy_only=False).tolist()


def _texts(column: pa.Array) -> pa.Array:
    if column.type not in (pa.string(), REPORTS.schema.field("timestamp").type):
        return column.cast(pa.string())
    encoded = column.dictionary_encode()
    distinct = encoded.dictionary.to_numpy(zero_copy_only=False)
    if pa.types.is_timestamp(column.type):
        distinct = np.datetime_as_string(distinct, unit="ms", timezone="UTC")
    return pa.array(list(map(orjson.dumps, distinct.tolist())), pa.string()).take(encoded.indices)
