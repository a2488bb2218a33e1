"""A wide row for each track, which is mostly zeros and seldom needed. Only the rows in use are held whole."""

from itertools import pairwise

import numpy as np
import pyarrow as pa

from pipeline.state.arrays import Arrays, conformed
from pipeline.state.declared import Stateful

_LZ4 = pa.Codec("lz4_raw")


class CompressedRows(Stateful):
    """A slot's row starts as zeros. Its fields are matched by name on loading, as those of any stored array."""

    def __init__(self, name: str, dtype: np.dtype) -> None:
        self._name, self._dtype, self._compressed = name, dtype, list[bytes]()
        self._slots, self._open = list[int](), np.zeros(0, dtype)

    def open(self, slots: np.ndarray) -> np.ndarray:
        """The rows of these distinct slots. They may be changed until the next call of any method."""
        self._close()
        self._compressed += [b""] * (int(slots.max(initial=-1)) + 1 - len(self._compressed))
        self._slots = slots.tolist()
        self._open = _whole([self._compressed[slot] for slot in self._slots], self._dtype)
        return self._open

    def open_all(self) -> np.ndarray:
        return self.open(np.arange(len(self._compressed)))

    def state(self) -> Arrays:
        """Under its own name it has no rows, but only their type."""
        self._close()
        compressed = np.frombuffer(b"".join(self._compressed), np.uint8)
        ends = np.cumsum([0, *map(len, self._compressed)])
        return {self._name: self._open, f"{self._name}_compressed": compressed, f"{self._name}_ends": ends}

    def load(self, state: Arrays) -> None:
        """It also takes whole rows under its name, as `per_track` stores them."""
        rows, self._slots, self._open = state.get(self._name, self._open[:0]), [], self._open[:0]
        if (ends := state.get(f"{self._name}_ends")) is not None:
            joined = state[f"{self._name}_compressed"].tobytes()
            self._compressed = [joined[start:end] for start, end in pairwise(ends.tolist())]
            if rows.dtype == self._dtype:
                return
            rows = _whole(self._compressed, rows.dtype)
        self._compressed = _each_compressed(conformed(rows, self._dtype))

    def _close(self) -> None:
        for slot, row in zip(self._slots, _each_compressed(self._open), strict=True):
            self._compressed[slot] = row
        self._slots, self._open = [], np.zeros(0, self._dtype)


def _each_compressed(rows: np.ndarray) -> list[bytes]:
    whole, size = pa.py_buffer(rows.view(np.uint8)), rows.itemsize
    return [_LZ4.compress(whole.slice(at, size), asbytes=True) for at in range(0, rows.nbytes, size)]


def _whole(compressed: list[bytes], dtype: np.dtype) -> np.ndarray:
    blank = bytes(dtype.itemsize)
    rows = [_LZ4.decompress(row, len(blank), asbytes=True) if row else blank for row in compressed]
    return np.frombuffer(bytearray().join(rows), dtype)
