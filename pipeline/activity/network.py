"""The first stage: what the network says of each window."""

from pipeline.activity.unmoved import Unmoved
from pipeline.stage.batch import Batch
from pipeline.stage.stage import Setup, Stage
from pipeline.state.declared import Stateful
from pipeline.tracks.labels import Labels
from pipeline.tracks.settings import TrackSettings


class Network(Stage):
    name = "network"

    def __init__(self, setup: Setup) -> None:
        self._models = setup.models
        self._unmoved = Unmoved(len(setup.models.classes), setup.get(TrackSettings).window_h)

    def parts(self) -> dict[str, Stateful]:
        return {"unmoved": self._unmoved}

    def feed(self, batch: Batch) -> None:
        batch.answers = Labels(self._models.classes, self._unmoved.answers(batch.windows, self._models.classify))
