"""Regroups any number of rows by vessel through a temporary file, so that memory does not grow with the input."""

from collections.abc import Iterable, Iterator
from tempfile import TemporaryFile

import numpy as np
import pyarrow as pa

from pipeline.engine.packets import by_shard
from pipeline.state.arrays import concatenated
from pipeline.tracks.rows import ROW

ROWS_AT_ONCE = 500_000
_BUCKETS = 512


def whole_vessels(parts: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
    """The same `ROW`s, in batches that each hold all the rows of some vessels."""
    extents: list[list[tuple[int, int, int]]] = [[] for _ in range(_BUCKETS)]
    with TemporaryFile() as file:
        for rows in _gathered(parts):
            for bucket, own in zip(extents, by_shard(rows, _BUCKETS), strict=True):
                if len(own):
                    bucket.append((file.tell(), file.write(pa.compress(own.tobytes(), "lz4")), own.nbytes))

        def stored(offset: int, size: int, plain_size: int) -> np.ndarray:
            file.seek(offset)
            return np.frombuffer(pa.decompress(file.read(size), plain_size, "lz4"), ROW)

        yield from _gathered(concatenated([stored(*extent) for extent in bucket]) for bucket in extents if bucket)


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
