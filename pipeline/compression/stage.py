"""The stage that writes `tracks`."""

from pipeline.compression.compressor import Compressor
from pipeline.compression.settings import CompressionSettings
from pipeline.compression.table import TRACKS
from pipeline.stage.batch import Batch
from pipeline.stage.stage import Setup, Stage
from pipeline.state.declared import Stateful
from pipeline.tables import Table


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
