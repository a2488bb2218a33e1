"""Result rows and counts as bytes that carry their schema, on their way to the live writer and in its state."""

from collections.abc import Mapping

import orjson
import pyarrow as pa

from pipeline.output.counts import Counts
from pipeline.state.stored import from_bytes, json_array, table_array, table_in, to_bytes
from pipeline.tables import Table


def pack(tables: Mapping[str, pa.Table], counts: Counts) -> bytes:
    return to_bytes({"counts": json_array(counts)} | {f"rows/{name}": table_array(tables[name]) for name in tables})


def has_rows(packed: bytes) -> bool:
    return len(pa.ipc.read_schema(pa.py_buffer(packed))) > 1


def unpack(packed: bytes, tables: Mapping[str, Table]) -> tuple[Counts, dict[str, pa.Table]]:
    """The rows have today's columns, whichever they were packed with."""
    state = from_bytes(packed)
    counts = orjson.loads(state.pop("counts").tobytes())
    stored = {name.removeprefix("rows/"): table_in(rows) for name, rows in state.items()}
    for name, rows in stored.items():
        stored[name] = rows if rows.schema.equals(tables[name].schema) else tables[name].conform(rows)
    return Counts(counts), stored
