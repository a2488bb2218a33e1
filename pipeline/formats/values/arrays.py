"""Between Arrow and NumPy without copies, and with little fixed cost: a live batch may hold one report."""

import numpy as np
import pyarrow as pa


def is_text(kind: pa.DataType) -> bool:
    return kind in (pa.string(), pa.large_string(), pa.binary(), pa.large_binary())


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
