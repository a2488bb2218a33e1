"""Profiles in, the log odds that each is a fishing vessel's out.

A vessel that declares a trade is compared with the vessels of that trade, and any other with all that do not fish.
Few tugs go to and fro at sea, though many survey ships do. So each trade has boosted trees of its own.
"""

from pathlib import Path

import numpy as np

from models.families.folder import checked, open_folder
from models.families.served import check_indices, tree_odds, within
from models.fisher.settings import FisherSettings
from pipeline.state.arrays import Arrays
from pipeline.vessels.evidence import blank
from pipeline.vessels.features import fisher_features
from pipeline.vessels.fishers import DeclaredOdds
from pipeline.vessels.vessel_types import VESSEL_TYPES, declared_types

KIND = "fisher"
SHIPPED = Path(__file__).parent / "shipped"
OTHER, FISHING = CLASSES = ("other", "fishing")
ANY = "any"
_TRADES = {"cargo": "merchant", "tanker": "merchant", "fishing": ANY}
_TRADE_OF_TYPE = np.array([*(_TRADES.get(name, name) for name in VESSEL_TYPES), ANY])


def trades_of(ship_types: np.ndarray) -> np.ndarray:
    return _TRADE_OF_TYPE[declared_types(ship_types)]


def odds_of(trees: Arrays, features: np.ndarray) -> np.ndarray:
    slope, bias = trees["calibration"]
    return slope * tree_odds(trees, features)[:, 0] + bias


class FisherModel:
    """The shipped model, or the one in `folder`."""

    def __init__(self, folder: Path | None = None) -> None:
        folder = Path(folder or SHIPPED)
        manifest, arrays, self.name = open_folder(folder, KIND)
        with checked(folder):
            self.settings = FisherSettings(**manifest["settings"])
            self.declared_odds = DeclaredOdds(**{name: float(each) for name, each in manifest["declared_odds"].items()})
            self._trees = {trade: within(arrays, trade) or within(arrays, ANY) for trade in set(_TRADE_OF_TYPE)}
            features = fisher_features(blank())
            for trees in self._trees.values():
                check_indices(trees, features.shape[1])
                if folder != SHIPPED and not np.isfinite(odds_of(trees, features)).all():
                    raise ValueError("it does not give a number")

    def predict(self, evidence: np.ndarray) -> np.ndarray:
        """One column. What speaks against any vessel that declares a trade is not in it, but in `declared_odds`."""
        features, trades = fisher_features(evidence), trades_of(evidence["ship_type"])
        odds = np.empty((len(evidence), 1), np.float32)
        for trade in np.unique(trades):
            odds[trades == trade, 0] = odds_of(self._trees[trade], features[trades == trade])
        return odds
