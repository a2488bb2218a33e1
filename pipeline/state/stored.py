"""Named arrays as bytes that carry their schema and their format version. Nothing is pickled.

The bytes are an Arrow IPC stream with one binary column an array, whose metadata give its NumPy type and shape. Rows
stay whole: taking the world's windows apart into columns would hold up every label while a snapshot is made.
"""

import numpy as np
import orjson
import pyarrow as pa

from pipeline.errors import UserError
from pipeline.state import version_1
from pipeline.state.arrays import Arrays
from pipeline.state.dtypes import dtype_in, dtype_text
from pipeline.state.migrations import STATE_VERSION, migrated

_VERSION_KEY = b"wakeline.state_version"
_IPC_OPENING = b"\xff\xff\xff\xff"
_LZ4 = pa.ipc.IpcWriteOptions(compression="lz4", use_threads=False)
_PLAIN = pa.ipc.IpcWriteOptions(use_threads=False)
_ONE_THREAD = pa.ipc.IpcReadOptions(use_threads=False)
_WORTH_PACKING_BYTES = 64 << 10


def to_bytes(state: Arrays) -> bytes:
    return to_buffer(state).to_pybytes()


def to_buffer(state: Arrays) -> pa.Buffer:
    """Without the last copy, which holds Python's lock."""
    fields, columns = [], []
    for name, array in state.items():
        about = {b"dtype": dtype_text(array.dtype), b"shape": orjson.dumps(array.shape)}
        fields.append(pa.field(name, pa.large_binary(), metadata=about))
        buffers = np.array([0, array.nbytes]), np.ascontiguousarray(array).reshape(-1).view(np.uint8)
        columns.append(pa.Array.from_buffers(pa.large_binary(), 1, [None, *map(pa.py_buffer, buffers)]))
    schema, sink = pa.schema(fields, {_VERSION_KEY: b"%d" % STATE_VERSION}), pa.BufferOutputStream()
    is_large = sum(array.nbytes for array in state.values()) > _WORTH_PACKING_BYTES
    with pa.ipc.new_stream(sink, schema, options=_LZ4 if is_large else _PLAIN) as writer:
        writer.write_batch(pa.RecordBatch.from_arrays(columns, schema=schema))
    return sink.getvalue()


def from_bytes(stored: bytes) -> Arrays:
    """The arrays under today's names, whichever version stored them."""
    if not is_ipc(stored):
        return migrated(version_1.arrays(stored), 1)
    try:
        batch = pa.ipc.open_stream(stored, options=_ONE_THREAD).read_next_batch()
    except (pa.ArrowException, OSError, StopIteration) as error:
        raise UserError(f"The saved state is damaged: {error}") from error
    check_version(version := int(batch.schema.metadata[_VERSION_KEY]))
    state: Arrays = {}
    for field, column in zip(batch.schema, batch.columns, strict=True):
        # What Arrow has unpacked is ours to change. What was stored plain still lies in `stored`.
        content = np.require(np.frombuffer(column.buffers()[2] or b"", np.uint8), requirements="W")
        state[field.name] = np.ndarray(
            orjson.loads(field.metadata[b"shape"]), dtype_in(field.metadata[b"dtype"]), content
        )
    return migrated(state, version)


def is_ipc(stored: bytes) -> bool:
    """False for everything that format version 1 stored."""
    return stored.startswith(_IPC_OPENING)


def check_version(version: int) -> None:
    if version > STATE_VERSION:
        raise UserError(
            f"The saved state has format version {version}, and this Wakeline reads up to {STATE_VERSION}. Upgrade it."
        )


def table_array(rows: pa.Table) -> np.ndarray:
    """Rows of a table with their schema, as an array that can be stored."""
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, rows.schema, options=_PLAIN) as writer:
        writer.write_table(rows.combine_chunks())
    return np.frombuffer(sink.getvalue(), np.uint8)


def table_in(array: np.ndarray) -> pa.Table:
    """With the columns that it had then. `Table.conform` gives it today's."""
    return pa.ipc.open_stream(pa.py_buffer(array), options=_ONE_THREAD).read_all()


def json_array(value: object) -> np.ndarray:
    return np.frombuffer(orjson.dumps(value), np.uint8)
