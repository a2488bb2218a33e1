"""Profiles in, a membership of each vessel type out."""

from pathlib import Path

import numpy as np

from models.families.folder import checked, open_folder
from models.families.served import LIMIT, Members, layer, sigmoid, softmax
from models.vessel_type.settings import TypeSettings
from pipeline.state.arrays import Arrays
from pipeline.vessels.evidence import blank
from pipeline.vessels.features import type_features
from pipeline.vessels.vessel_types import VESSEL_TYPES

KIND = "vessel-type"
SHIPPED = Path(__file__).parent / "shipped"
VOTERS = ("neighbours", "bayes", "shallow", "deep", "trees")
CANDIDATES = (*VOTERS, "vote", "stack")


def candidate_odds(members_odds: np.ndarray, arrays: Arrays) -> np.ndarray:
    """(row, candidate, class): log odds as if the class were as common as all others together.

    A membership of one half then weighs sensitivity and specificity alike. The median's sign is the majority's vote.
    """
    even = members_odds - arrays["prior"]
    shares = softmax(np.clip(layer(members_odds.reshape(len(members_odds), -1), arrays, "stack"), -LIMIT, LIMIT))
    stacked = np.log(shares * np.float32(shares.shape[1] - 1) / np.maximum(1 - shares, 1e-7))
    return np.concatenate([even, np.sort(even, axis=1)[:, len(VOTERS) // 2, None], stacked[:, None]], axis=1)


class TypeModel:
    """The shipped model, or the one in `folder`. A type that it was not trained on has the membership 0."""

    def __init__(self, folder: Path | None = None) -> None:
        folder = Path(folder or SHIPPED)
        manifest, self._arrays, self.name = open_folder(folder, KIND)
        with checked(folder):
            self.classes: tuple[str, ...] = tuple(manifest["classes"])
            self.settings = TypeSettings(**manifest["settings"])
            self.chosen = {name: manifest["chosen"][name] for name in self.classes}
            self.comparison = {name: dict(manifest["comparison"][name]) for name in CANDIDATES}
            # No contradiction is above 1, so a type that the model does not know is never a mismatch.
            self.mismatch_above = [
                float(manifest["mismatch_above"][name]) if name in self.classes else 1.0 for name in VESSEL_TYPES
            ]
            self._columns = [VESSEL_TYPES.index(name) for name in self.classes]
            self._candidates = [CANDIDATES.index(name) for name in self.chosen.values()]
            self._width = len(self._arrays["mean"])
            self._members = Members(self._arrays, self._width)
            if folder != SHIPPED:
                self._members.try_out(len(self.classes))
                self.predict(blank())

    def predict(self, evidence: np.ndarray) -> np.ndarray:
        odds = candidate_odds(self._members.log_odds(type_features(evidence)[:, : self._width]), self._arrays)
        memberships = np.zeros((len(evidence), len(VESSEL_TYPES)), np.float32)
        memberships[:, self._columns] = sigmoid(odds[:, self._candidates, np.arange(len(self.classes))])
        return memberships
