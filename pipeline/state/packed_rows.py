"""A wide row for each track, such as histograms that are mostly empty, kept as a packed list of its pieces."""

import numpy as np

from pipeline.kernels import kernel
from pipeline.state import packed_lists as lists
from pipeline.state.arrays import Arrays, conformed
from pipeline.state.declared import Stateful, per_track

_PIECE_BYTES = 30
_PIECE = lists.packable(np.dtype([("piece", "u1", _PIECE_BYTES)]))


class PackedRows(Stateful):
    """A row starts as zeros. The rows' type is stored with them, so their fields are matched by name."""

    _pieces = per_track(lists.list_of(_PIECE))
    _pool = lists.pool()

    def __init__(self, dtype: np.dtype) -> None:
        self._dtype = dtype

    def take(self, slots: np.ndarray) -> np.ndarray:
        """A copy of these tracks' rows."""
        self.make_room(int(slots.max(initial=-1)) + 1)
        _unpack(self._pool, self._pieces, slots, (pieces := self._blank(len(slots))).view(_PIECE))
        return np.ascontiguousarray(pieces[:, : self._dtype.itemsize]).reshape(-1).view(self._dtype)

    def put(self, slots: np.ndarray, rows: np.ndarray) -> None:
        self.make_room(int(slots.max(initial=-1)) + 1)
        pieces, done = self._blank(len(slots)), 0
        pieces[:, : rows.itemsize] = rows.view(np.uint8).reshape(-1, rows.itemsize)
        while (done := _pack(self._pool, self._pieces, slots, pieces.view(_PIECE), done)) < len(slots):
            self._pool = lists.grown(self._pool)

    def state(self) -> Arrays:
        return super().state() | {"type": np.zeros(0, self._dtype)}

    def load(self, state: Arrays) -> None:
        super().load(state)
        if "type" in state and state["type"].dtype != self._dtype:
            slots, wanted, self._dtype = np.arange(len(self._pieces)), self._dtype, state["type"].dtype
            rows, self._dtype = conformed(self.take(slots), wanted), wanted
            self.put(slots, rows)

    def _blank(self, count: int) -> np.ndarray:
        return np.zeros((count, -(-self._dtype.itemsize // _PIECE_BYTES) * _PIECE_BYTES), np.uint8)


@kernel
def _unpack(pool: np.ndarray, packed: np.ndarray, slots: np.ndarray, pieces: np.ndarray) -> None:
    for index in range(len(slots)):
        lists.unpack(pool, packed[slots[index]], pieces[index])


@kernel
def _pack(pool: np.ndarray, packed: np.ndarray, slots: np.ndarray, pieces: np.ndarray, first: int) -> int:
    for index in range(first, len(slots)):
        if not lists.has_room(pool, packed[slots[index]], pieces.shape[1]):
            return index
        lists.replace(pool, packed[slots[index]], pieces[index])
    return len(slots)
