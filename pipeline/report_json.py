"""Reports as the JSON that goes on Kafka, and that the readers read back to the same values."""

from functools import reduce

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.reports import PARTICULARS, REPORTS

_SELDOM = [column.name for column in PARTICULARS]
_ALWAYS = [name for name in REPORTS.schema.names if name not in _SELDOM]


def reports_as_json(reports: pa.Table) -> list[bytes]:
    """One object a row of clean `REPORTS`, in one of two shapes: with all the particulars' keys, or with none."""
    if not len(reports):
        return []
    members = [_members(reports, _ALWAYS)]
    if given := [reports[name].is_valid() for name in _SELDOM if reports[name].null_count < len(reports)]:
        members += [pc.if_else(reduce(pc.or_, given).combine_chunks(), _members(reports, _SELDOM), "")]
    joined = pc.binary_join_element_wise(*members, "}", "")
    return joined.view(pa.binary()).to_numpy(zero_copy_only=False).tolist()


def _members(reports: pa.Table, names: list[str]) -> pa.Array:
    parts: list[str | pa.Array] = []
    for name in names:
        parts += [f'{"{" if name == _ALWAYS[0] else ","}"{name}":', _texts(reports[name].combine_chunks())]
    return pc.binary_join_element_wise(*parts, "", null_handling="replace", null_replacement="null")


def _texts(column: pa.Array) -> pa.Array:
    if column.type not in (pa.string(), REPORTS.schema.field("timestamp").type):
        return column.cast(pa.string())
    encoded = column.dictionary_encode()
    distinct = encoded.dictionary.to_numpy(zero_copy_only=False)
    if pa.types.is_timestamp(column.type):
        distinct = np.datetime_as_string(distinct, unit="ms", timezone="UTC")
    return pa.array(list(map(orjson.dumps, distinct.tolist())), pa.string()).take(encoded.indices)
