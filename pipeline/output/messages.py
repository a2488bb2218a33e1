"""Result rows as Kafka messages: JSON with ISO 8601 times and GeoJSON geometry, keyed by MMSI."""

from itertools import pairwise
from typing import Any

import numpy as np
import orjson
import pyarrow as pa
import shapely

from pipeline.tables import values_of


def message_lines(rows: pa.Table, most_bytes: int = 1_000_000) -> str:
    """A line for each row: its key, if it has one, a tab, and its message. JSON escapes both separators."""
    names, lines = rows.column_names, []
    for batch in rows.to_batches():
        for values in zip(*map(_values, batch.columns), strict=True):
            row = dict(zip(names, values, strict=True))
            key, message = b"" if row.get("mmsi") is None else b"%d" % row["mmsi"], _json(row)
            lines.append(b"%b\t%b" % (key, message if len(message) <= most_bytes else _shortened(row, most_bytes)))
    return b"\n".join(lines).decode()


def _json(value: Any) -> bytes:
    return orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY)


def _shortened(row: dict[str, Any], most_bytes: int) -> bytes:
    """A message that Kafka refuses would fail the job at every restart. The row in the table stays whole."""
    omitted: list[str] = []
    for name in sorted(row, key=lambda name: -len(_json(row[name]))):
        omitted.append(name)
        if len(message := _json(row | dict.fromkeys(omitted) | {"omitted": omitted})) <= most_bytes:
            break
    return message


def _values(column: pa.Array) -> list[Any]:
    kind = column.type
    if column.null_count == len(column):
        return [None] * len(column)
    if pa.types.is_floating(kind):  # as NumPy's, so that a 32-bit 8.6 is written 8.6
        return list(column.to_numpy(zero_copy_only=False))
    if pa.types.is_timestamp(kind):
        times = np.datetime_as_string(column.to_numpy(zero_copy_only=False), timezone="UTC").tolist()
        return [None if time == "NaT" else time for time in times]
    if pa.types.is_list(kind):
        items = _values(column.values)
        return [items[start:stop] for start, stop in pairwise(values_of(column.offsets))]
    if pa.types.is_binary(kind):
        shapes = shapely.to_geojson(shapely.from_wkb(column.to_numpy(zero_copy_only=False)))
        return [shape and orjson.Fragment(shape) for shape in shapes]
    return values_of(column)
