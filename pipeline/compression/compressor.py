"""The streaming stage: settled points in, rows of `tracks` out."""

import pyarrow as pa

from pipeline.compression.bounded import Bounded
from pipeline.compression.buffered import Buffered
from pipeline.compression.settings import CompressionSettings
from pipeline.compression.table import track_rows
from pipeline.state.arrays import Arrays
from pipeline.state.declared import Stateful
from pipeline.tracks.batches import Settled


class Compressor(Stateful):
    def __init__(self, settings: CompressionSettings) -> None:
        self._method = Bounded(settings) if settings.method == "bounded" else Buffered(settings)

    def feed(self, settled: Settled) -> pa.Table | None:
        """The pieces that these points complete, if any."""
        if not len(settled.headers):
            return None
        pieces = self._method.feed(settled)
        return track_rows(settled.headers, pieces) if len(pieces.runs) else None

    def state(self) -> Arrays:
        return self._method.state()

    def load(self, state: Arrays) -> None:
        self._method.load(state)
