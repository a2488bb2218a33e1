"""The stage that finds hauls."""

import numpy as np

from pipeline.activity.roles import FISHING, OTHER, UNDERWAY, roles_of
from pipeline.activity.settings import EventSettings
from pipeline.fishing.segmenter import HaulSegmenter
from pipeline.fishing.settings import HaulSettings
from pipeline.fishing.standing import STANDING
from pipeline.fishing.waters import waters_of
from pipeline.places.shore import shore_m
from pipeline.stage.batch import Batch
from pipeline.stage.stage import Setup, Stage
from pipeline.state.declared import Stateful
from pipeline.units import DAY_MS

_HOPELESS = 0.005
"""A vessel that is less likely to fish is not followed, to save the work."""
_CERTAIN = 0.995
_OFFSHORE_M = 20_000
"""Nearer the shore, or on its first day, a guessed longliner may have pots, whose runs between strings are no work."""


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
        if (guessed := standings["longlines"] & ~profiled["knows_gear"]).any():
            headers = batch.windows.headers[guessed]
            last = batch.windows.points[headers["stop"] - 1]
            is_offshore = shore_m(last["lat"], last["lon"], most_m=2 * _OFFSHORE_M) > _OFFSHORE_M
            standings["longlines"][guessed] = is_offshore & (last["t"] - headers["track_start"] > DAY_MS)
        waters = waters_of(batch.windows, standings["is_followed"].copy(), batch.gazetteer)
        batch.hauled = self._segmenter.feed(batch.windows, standings, waters)
