"""The stage that writes `tracks`."""

from copy import deepcopy

import pyarrow as pa

from pipeline.compression.compressor import Compressor
from pipeline.compression.settings import CompressionSettings
from pipeline.compression.table import TRACKS
from pipeline.stage.batch import Batch
from pipeline.stage.stage import Setup, Stage
from pipeline.state.declared import Stateful
from pipeline.tables import Table
from pipeline.tracks.batches import Settled


class Compression(Stage):
    name, settings_type, needs_windows = "tracks", CompressionSettings, False

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self._compressor = Compressor(self.settings)

    @classmethod
    def tables(cls, classes: tuple[str, ...]) -> list[Table]:
        return [TRACKS]

    def parts(self) -> dict[str, Stateful]:
        return {"compressor": self._compressor}

    def feed(self, batch: Batch) -> None:
        if len(batch.tracked.settled.headers):
            batch.out.add(TRACKS, self._compressor.feed(batch.tracked.settled))

    def tails(self, unsettled: Settled) -> pa.Table | None:
        """The pieces that it would write if the tracks ended with these points. It stays as it is."""
        return deepcopy(self._compressor).feed(unsettled)
