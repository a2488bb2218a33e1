"""The stage that finds hauls."""

import numpy as np

from pipeline.activity.roles import FISHING, OTHER, UNDERWAY, roles_of
from pipeline.activity.settings import EventSettings
from pipeline.fishing.segmenter import HaulSegmenter
from pipeline.fishing.settings import HaulSettings
from pipeline.fishing.standing import STANDING
from pipeline.fishing.waters import waters_of
from pipeline.stage.batch import Batch
from pipeline.stage.stage import Setup, Stage
from pipeline.state.declared import Stateful

_HOPELESS = 0.005
"""A vessel that is less likely to fish is not followed, to save the work."""
_CERTAIN = 0.995


class Hauls(Stage):
    name, settings_type = "hauls", HaulSettings

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        roles = roles_of(setup.models.classes, setup.get(EventSettings))
        knows_fishing = FISHING in roles
        # A user's model may know other slow work, such as dredging.
        self._is_underway, self._is_other_work = (
            (roles[:-1] == UNDERWAY) & knows_fishing,
            (roles == OTHER) & knows_fishing,
        )
        self._segmenter = HaulSegmenter(self.settings)

    def parts(self) -> dict[str, Stateful]:
        return {"spells": self._segmenter}

    def feed(self, batch: Batch) -> None:
        standings, profiled, answers = np.zeros(len(batch.windows), STANDING), batch.profiled, batch.answers
        may_work = ~self._is_other_work[answers.index]
        standings["is_followed"] = may_work & ~(profiled["fisher_probability"] < _HOPELESS)
        standings["is_fisher"] = may_work & profiled["is_fisher"]
        standings["on_passage"] = answers.probabilities[:, self._is_underway].sum(axis=1) >= _CERTAIN
        standings["longlines"], standings["trawls"] = batch.gears == "longline", batch.gears == "trawl"
        waters = waters_of(batch.windows, standings["is_followed"].copy(), batch.gazetteer)
        batch.hauled = self._segmenter.feed(batch.windows, standings, waters)
