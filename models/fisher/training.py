"""From vessels that are known to fish, and others, to a calibrated model."""

from collections.abc import Callable, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import logit
from sklearn.linear_model import LogisticRegression

from models.families import fitted
from models.families.folder import write_folder
from models.families.served import tree_odds, under
from models.fisher.classifier import ANY, CLASSES, FISHING, KIND, OTHER, trades_of
from models.fisher.settings import FisherSettings
from models.fleet import Fleet
from models.profiled import counted, evened_by_rate, sample
from pipeline.state.arrays import Arrays
from pipeline.vessels.features import fisher_features
from pipeline.vessels.fishers import DeclaredOdds

ROUNDS, TREES = 250, {"learning_rate": 0.08, "num_leaves": 24, "lambda_l2": 30}
MOST_VESSELS = 1500
"""Of one feed and class. More from a large feed adds time, and little else."""
MOST_ROWS = 45_000
_FEWEST_OF_A_TRADE = 100
_LEAST_AGAINST = 1.0
_ROW_H = 0.15
"""A version of a profile counts as the slow hours that it decides, and this many more for its row of `vessels`."""
_VESSEL_DAMPING = {FISHING: 0.85, OTHER: 0.5}
"""A boat with one short trip matters nearly as much as a trawler. Of the others, the often slow matter most."""
_FEED_POWER = 0.2
"""A feed counts as this power of its number of vessels, so that a small fishery is still heard."""
_LONG_QUANTILE = 0.9


def train(
    fleets: Sequence[Fleet], settings: FisherSettings, folder: Path, say: Callable[[str], None]
) -> dict[str, int]:
    """On the vessels outside the test fold. Gives the number used of each class."""
    fleets = [fleet.part(settings.test_fold, test=False) for fleet in fleets]
    features, facts = sample(fleets, settings, fisher_features, MOST_VESSELS, every_version=True)
    vessels = counted(fleets, facts, CLASSES, "reports under way")
    say(f"Fitting, on {len(facts):,} profiles of {sum(vessels.values()):,} vessels")
    about = {"inputs": [name for fleet in fleets for name in fleet.inputs], "vessels": vessels}
    fit(features, facts, settings, folder, about)
    return vessels


def fit(
    features: np.ndarray, facts: pd.DataFrame, settings: FisherSettings, folder: Path, about: dict[str, Any]
) -> None:
    """Writes the folder. A trade with few vessels gets no trees of its own."""
    fishes, trades = (facts["label"] == FISHING).to_numpy(), trades_of(facts["ship_type"].to_numpy())
    arrays, unseen = _calibrated_trees(features, facts, settings)
    unlisted = ~fishes & (trades == ANY) & (facts["ship_type"] > 0)
    other_trade = _trade_odds(facts[unlisted] if unlisted.any() else facts[~fishes], unseen, settings)
    arrays = under(ANY, arrays)
    for trade in sorted(set(trades[~fishes]) - {ANY}):
        if facts["mmsi"][rivals := ~fishes & (trades == trade)].nunique() >= _FEWEST_OF_A_TRADE:
            trees, unseen = _calibrated_trees(features, facts[fishes | rivals], settings)
            trees["calibration"][1] += _trade_odds(facts[rivals], unseen, settings) - other_trade
            arrays |= under(trade, trees)
    declared = DeclaredOdds(other_trade, *_length_odds(facts))
    described = {"classes": CLASSES, "settings": asdict(settings), "declared_odds": asdict(declared), "training": about}
    write_folder(folder, KIND, arrays, described)


def weights_of(facts: pd.DataFrame) -> np.ndarray:
    """Fishers and the others weigh the same at every reporting rate, and no one vessel or feed outweighs the rest."""
    weights, group = facts["slow_h"] + _ROW_H, [facts["feed"], facts["label"]]
    weights /= weights.groupby([*group, facts["mmsi"]]).transform("sum") ** facts["label"].map(_VESSEL_DAMPING)
    weights *= facts.groupby(group)["mmsi"].transform("nunique") ** _FEED_POWER / weights.groupby(group).transform(
        "sum"
    )
    weights /= weights.groupby(facts["label"]).transform("sum")
    weights *= evened_by_rate(facts, weights)
    return (weights / weights.mean()).to_numpy()


def _calibrated_trees(features: np.ndarray, facts: pd.DataFrame, settings: FisherSettings) -> tuple[Arrays, pd.Series]:
    """The trees, and each row's odds from trees that never saw its vessel. The calibration is fitted to those."""
    weights, fishes, rows = weights_of(facts), (facts["label"] == FISHING).to_numpy(), facts.index.to_numpy()
    # Most rows weigh next to nothing, so a draw by weight teaches as much in far less time.
    chances = np.minimum(weights * MOST_ROWS / len(weights), 1)
    is_drawn = np.random.default_rng(settings.seed).random(len(weights)) < chances
    weights = weights / chances / (weights / chances)[is_drawn].mean()

    def trees(own: np.ndarray) -> Arrays:
        task = fitted.Task(features[rows[own]], np.zeros(0), fishes[own], True, settings.seed, weights[own])
        return fitted.trees(task, ROUNDS, min_data_in_leaf=int(np.clip(own.sum() // 300, 2, 60)), **TREES)

    unseen = np.full((len(facts), 1), np.nan, np.float32)
    half = (facts.groupby("label")["mmsi"].rank(method="dense") % 2 == 0).to_numpy()
    for side in (half, ~half):
        asked = side & (is_drawn | (~fishes & facts["is_plain"].to_numpy()))
        unseen[asked] = tree_odds(trees(is_drawn & ~side), features[rows[asked]])
    line = LogisticRegression().fit(unseen[is_drawn], fishes[is_drawn], sample_weight=weights[is_drawn])
    slope, bias = line.coef_[0, 0], line.intercept_[0] + logit(settings.fisher_share)
    arrays = trees(is_drawn) | {"calibration": np.array([slope, bias], np.float32)}
    return arrays, pd.Series(slope * unseen[:, 0] + bias, rows)


def _trade_odds(facts: pd.DataFrame, unseen: pd.Series, settings: FisherSettings) -> float:
    """What declaring a trade takes off the log odds.

    No label says how often a declaration is false. So it takes off just enough to keep the trade's false hours down.
    """
    plain = facts[facts["is_plain"]]
    if not plain["slow_h"].any():
        return -_LEAST_AGAINST
    bar = np.quantile(unseen[plain.index], 1 - settings.false_hours, weights=plain["slow_h"], method="inverted_cdf")
    return -max(float(bar), _LEAST_AGAINST)


def _length_odds(facts: pd.DataFrame) -> tuple[float, float]:
    """A length that few fishers exceed, and what each further metre adds. Zeros if the input cannot tell."""
    vessels = facts.dropna(subset="length_m").drop_duplicates(["feed", "mmsi"])
    fishes = vessels["label"] == FISHING
    if fishes.nunique() < 2:
        return 0.0, 0.0
    usual_m = vessels["length_m"][fishes].quantile(_LONG_QUANTILE)
    line = LogisticRegression().fit((vessels[["length_m"]] - usual_m).clip(lower=0), fishes)
    return float(usual_m), min(float(line.coef_[0, 0]), 0.0)
