"""Regroups any number of rows by vessel through a file, so that memory does not grow with the input."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa

from pipeline.engine.packets import by_shard
from pipeline.rows import ROW
from pipeline.state.arrays import concatenated

ROWS_AT_ONCE = 500_000
_BUCKETS = 512


class Spill:
    def __init__(self, parts: Iterable[np.ndarray], path: Path) -> None:
        self._path = path
        self._extents: list[list[tuple[int, int, int]]] = [[] for _ in range(_BUCKETS)]
        with path.open("wb") as file:
            for rows in _gathered(parts):
                for extents, own in zip(self._extents, by_shard(rows, _BUCKETS), strict=True):
                    if len(own):
                        extents.append((file.tell(), file.write(pa.compress(own.tobytes(), "lz4")), own.nbytes))

    def bucket(self, number: int) -> Iterator[np.ndarray]:
        for offset, size, plain_size in self._extents[number]:
            stored = np.fromfile(self._path, np.uint8, size, offset=offset)
            yield np.frombuffer(pa.decompress(stored, plain_size, "lz4"), ROW)


def whole_vessels(spills: Sequence[Spill], share: slice) -> Iterator[np.ndarray]:
    """The `ROW`s of a share of the vessels, in batches that each hold all the rows of some of them."""
    buckets = ([rows for spill in spills for rows in spill.bucket(number)] for number in range(_BUCKETS)[share])
    return _gathered(concatenated(parts) for parts in buckets if parts)


def _gathered(parts: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
    held, count = [], 0
    for part in parts:
        held.append(part)
        count += len(part)
        if count >= ROWS_AT_ONCE:
            yield concatenated(held)
            held, count = [], 0
    if count:
        yield concatenated(held)
