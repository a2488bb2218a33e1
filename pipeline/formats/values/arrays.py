"""Between Arrow and NumPy without copies, and with little fixed cost: a live batch may hold one report."""

from functools import lru_cache

import numpy as np
import pyarrow as pa


def is_text(kind: pa.DataType) -> bool:
    return kind in (pa.string(), pa.large_string(), pa.binary(), pa.large_binary())


def whole(column: pa.ChunkedArray) -> pa.Array:
    """`combine_chunks` copies even a single chunk."""
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()


def nulls(count: int, kind: pa.DataType) -> pa.Array:
    return _nulls(1 << count.bit_length(), kind).slice(0, count)


@lru_cache(maxsize=64)
def _nulls(count: int, kind: pa.DataType) -> pa.Array:
    return pa.nulls(count, kind)


def mixed(parts: list[pa.Array]) -> pa.Array:
    """A column of JSON with values of several kinds. Each kind is a part, which is null in the others' rows."""
    return pa.StructArray.from_arrays(parts, list(map(str, range(len(parts)))))


def parts_of(column: pa.Array) -> list[pa.Array]:
    return column.flatten() if pa.types.is_struct(column.type) else [column]


def commonest_part(column: pa.Array) -> pa.Array:
    return min(parts_of(column), key=lambda part: part.null_count)


def from_numpy(values: np.ndarray, kind: pa.DataType, known: np.ndarray | None = None) -> pa.Array:
    """`values`, which already have the width of `kind`, null where not `known`."""
    validity = None if known is None or known.all() else pa.py_buffer(np.packbits(known, bitorder="little"))
    data = np.packbits(values, bitorder="little") if kind == pa.bool_() else np.ascontiguousarray(values)
    return pa.Array.from_buffers(kind, len(values), [validity, pa.py_buffer(data)])


def bytes_of(texts: pa.Array) -> tuple[np.ndarray, memoryview]:
    """The texts end to end, and the offset of each and of the end."""
    _, offsets_buffer, data = texts.buffers()
    offsets = np.frombuffer(offsets_buffer, np.int32, len(texts) + 1, texts.offset * 4)
    return offsets - offsets[0], memoryview(data or b"")[offsets[0] : offsets[-1]]


def from_bytes(offsets: np.ndarray, data: bytes) -> pa.Array:
    buffers = [None, pa.py_buffer(offsets.astype(np.int32, copy=False)), pa.py_buffer(data)]
    return pa.Array.from_buffers(pa.binary(), len(offsets) - 1, buffers)
