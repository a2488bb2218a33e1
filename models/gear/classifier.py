"""Profiles in, a score for each gear out."""

from pathlib import Path

import numpy as np

from models.activity.description import check_classes
from models.families.folder import checked, open_folder
from models.families.served import Members, sigmoid, softmax, strangeness
from models.gear.settings import NETWORKS, GearSettings
from pipeline.vessels.evidence import trace_of
from pipeline.vessels.features import WATER_VALUES, gear_features, water_features
from pipeline.vessels.running import GEAR_AFTER_STEPS
from pipeline.vessels.slices import slices_of
from pipeline.vessels.update import MOTION, TRACE_STEPS

KIND = "gear"
SHIPPED = Path(__file__).parent / "shipped"
OTHER = "other"
UNCLAIMED = 0.25
"""A vessel is `other` if no gear claims it more than this."""
_OTHER_SCORE = 0.5
"""Less than `gears.SURE`: most tracks look strange for some hours, so a young one gets no answer instead."""


def features_of(motion: np.ndarray, position: bool, claims: bool) -> np.ndarray:
    """`claims`: each gear has a yes-or-no model of its own, so that all of them can say no."""
    features = gear_features(motion, position)
    return np.concatenate([features, water_features(motion)], axis=1) if claims else features


class GearModel:
    """The shipped model, or the one in `folder`. Only a network imports Keras."""

    def __init__(self, folder: Path | None = None) -> None:
        folder = Path(folder or SHIPPED)
        manifest, self._arrays, self.name = open_folder(folder, KIND)
        with checked(folder):
            self.learnt: tuple[str, ...] = tuple(manifest["classes"])
            check_classes(self.learnt)
            self._claims = "strange_above" in self._arrays
            self.classes = tuple(dict.fromkeys((*self.learnt, OTHER))) if self._claims else self.learnt
            self.settings = GearSettings(**manifest["settings"])
            self.trace_steps = TRACE_STEPS if self.settings.family in NETWORKS else 0
            if self.trace_steps:
                from models.gear.network import predictor

                self._network = predictor(self.settings.family, self.settings.slices, len(self.classes), self._arrays)
            else:
                width = (
                    gear_features(np.zeros(1, MOTION), self.settings.position).shape[1] + self._claims * WATER_VALUES
                )
                self._members = Members(self._arrays, width)
                if folder != SHIPPED:
                    self._members.try_out(len(self.learnt))
                self._shares = self._arrays["shares"].reshape(len(self._members.names), 1)

    def predict(self, records: np.ndarray) -> np.ndarray:
        """Of unpacked evidence."""
        if self.trace_steps:
            return np.array([self._of_trace(trace_of(record)) for record in records])
        features = features_of(records["motion"], self.settings.position, self._claims)
        log_odds = self._members.log_odds(features)
        each = (sigmoid if self._claims else softmax)(log_odds.reshape(-1, len(self.learnt))).reshape(log_odds.shape)
        scores = (each * self._shares).cumsum(axis=1)[:, -1]
        return self._with_other(scores, features) if self._claims else scores

    def _with_other(self, claims: np.ndarray, features: np.ndarray) -> np.ndarray:
        """The members' claims mean little for a vessel that is unlike all that they learnt from."""
        claims[strangeness(features, self._arrays) > self._arrays["strange_above"]] *= UNCLAIMED
        scores = np.pad(claims, ((0, 0), (0, len(self.classes) - len(self.learnt))))
        scores[claims.max(axis=1) < UNCLAIMED, self.classes.index(OTHER)] = _OTHER_SCORE
        return scores

    def _of_trace(self, trace: np.ndarray) -> np.ndarray:
        if len(trace) < GEAR_AFTER_STEPS:  # the job was restored from a state that kept no traces
            return np.full(len(self.classes), np.nan, np.float32)
        return self._network(slices_of(trace, self.settings.slices, self.settings.position))
