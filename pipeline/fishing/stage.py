"""The stage that finds hauls in labelled windows. It writes `vessels` too, whose rows count the hauls' minutes."""

import numpy as np

from pipeline.activity.roles import FISHING, OTHER, UNDERWAY, roles_of
from pipeline.activity.settings import EventSettings
from pipeline.fishing.gate import FISHER, NO_FISHER, STANDING, FishingVesselGate
from pipeline.fishing.segmenter import HaulSegmenter
from pipeline.fishing.settings import HaulSettings
from pipeline.fishing.waters import waters_of
from pipeline.identity.declarations import are_ships
from pipeline.stage.batch import Batch
from pipeline.stage.hauled import Hauled
from pipeline.stage.stage import Setup, Stage
from pipeline.state.declared import Stateful
from pipeline.tables import Table
from pipeline.vessels.table import VESSELS

_CERTAIN = 0.98


class Hauls(Stage):
    name, settings_type = "hauls", HaulSettings

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        roles = roles_of(setup.models.classes, setup.get(EventSettings))
        self._is_fishing, self._is_underway = roles[:-1] == FISHING, roles[:-1] == UNDERWAY
        # A user's model may know other slow work, such as dredging.
        self._is_other_work = (roles == OTHER) & self._is_fishing.any()
        self._gate, self._segmenter = FishingVesselGate(bool(self._is_fishing.any())), HaulSegmenter(self.settings)

    @classmethod
    def tables(cls, classes: tuple[str, ...]) -> list[Table]:
        return [VESSELS]

    def parts(self) -> dict[str, Stateful]:
        return {"fishers": self._gate, "spells": self._segmenter}

    def feed(self, batch: Batch) -> None:
        windows, probabilities = batch.windows, batch.answers.probabilities
        beliefs = probabilities[:, self._is_fishing].sum(axis=1)
        standings = self._gate.feed(windows, beliefs, batch.vessels, batch.is_due)
        if self.settings.fishing_vessels == "all":
            standings[:] = np.array((FISHER, False, False, False), STANDING)
        if self._is_fishing.any():
            standings["on_passage"] = probabilities[:, self._is_underway].sum(axis=1) >= _CERTAIN
        standings["rank"][self._is_other_work[batch.answers.index] | ~are_ships(windows.headers["name"])] = NO_FISHER
        waters = waters_of(windows, standings, batch.gazetteer)
        batch.hauled = Hauled(*self._segmenter.feed(windows, standings, waters))
        batch.vessels = batch.vessels and batch.hauled.counted_in(batch.vessels, batch.is_due)
        batch.out.add(VESSELS, batch.vessels)
