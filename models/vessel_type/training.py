"""Take one class at a time: for each type, the best yes-or-no model by 5 x 2 cross-validation.

After "A Pattern Recognition Analysis of Vessel Trajectories". Its own networks and its meta-network are not published;
open families, a majority vote and a stacked logistic regression take their place.
"""

from collections.abc import Callable, Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression

from models.families import fitted
from models.families.folder import write_folder
from models.families.served import Members, sigmoid
from models.fleet import Fleet
from models.profiled import counted, evened_by_rate, sample
from models.vessel_type.classifier import CANDIDATES, KIND, candidate_odds
from models.vessel_type.scores import ENOUGH_MOVING, sensitivity_and_specificity
from models.vessel_type.settings import TypeSettings
from pipeline.errors import UserError
from pipeline.state.arrays import Arrays
from pipeline.vessels.features import PAPER_VALUES, type_features
from pipeline.vessels.running import TYPE_AFTER_MOVING
from pipeline.vessels.table import contradiction
from pipeline.vessels.vessel_types import VESSEL_TYPES

EARLIER_SHARE = 0.3
"""Of the versions before a track's last, outside the first feed. They teach early answers, but are much alike."""
STACK_FREEDOM = 0.004
SURE = 0.9
"""The least contradiction that is called a mismatch, however well the training went."""
FAMILIES: dict[str, Callable[[fitted.Task], Arrays]] = {
    "neighbours": fitted.neighbours,
    "bayes": fitted.bayes,
    "shallow": partial(fitted.networks, hidden=(24,), epochs=10),
    "deep": partial(fitted.networks, hidden=(48, 24, 12), epochs=12),
    "trees": partial(fitted.trees, rounds=140, learning_rate=0.09),
}


def train(fleets: Sequence[Fleet], settings: TypeSettings, folder: Path, say: Callable[[str], None]) -> dict[str, int]:
    """On the vessels outside the test fold. Gives the number used of each type."""
    classes = tuple(name for name in VESSEL_TYPES if any(name in set(fleet.labels) for fleet in fleets))
    if len(classes) < 2:
        raise UserError(f"A model needs two vessel types or more; the input has only {', '.join(classes)}.")
    fleets = [fleet.part(settings.test_fold, test=False) for fleet in fleets]
    features, facts = _examples(fleets, settings)
    vessels = counted(fleets, facts, classes, f"{TYPE_AFTER_MOVING} positions under way")
    labels = pd.Index(classes).get_indexer(facts["label"])

    scores, members_odds, candidates = [], [], []
    for repeat in range(settings.repeats):
        say(f"Cross-validation {repeat + 1} of {settings.repeats}, on {sum(vessels.values()):,} vessels")
        quarter = _quarters(facts, settings.seed + repeat)
        odds, answers = cross_validate(features, labels, quarter, settings.seed)
        for half in (quarter < 2, quarter >= 2):
            judged = half & (facts["is_last"] & facts["is_plain"] & (facts["moving"] >= ENOUGH_MOVING)).to_numpy()
            judged |= half & ~np.isin(labels, labels[judged])  # a rare type may have no such vessel in this half
            scores.append(
                [sensitivity_and_specificity(answers[judged, c] >= 0, labels[judged]) for c in range(len(CANDIDATES))]
            )
        members_odds.append(odds)
        candidates.append(answers)
    means = np.mean(scores, axis=0)  # (candidate, sensitivity or specificity, class)
    best = means.mean(axis=1).argmax(axis=0)
    memberships = [sigmoid(answers[:, best, np.arange(len(classes))]) for answers in candidates]

    say("Fitting the chosen models")
    arrays = fitted.fit(features, labels, FAMILIES, True, settings.seed)
    arrays |= _combiners(np.concatenate(members_odds), np.tile(labels, settings.repeats), settings.repeats)
    about = {
        "classes": classes,
        "settings": asdict(settings),
        "chosen": {name: CANDIDATES[index] for name, index in zip(classes, best, strict=True)},
        "mismatch_above": _mismatch_limits(memberships, facts, classes, settings.false_alarms),
        "comparison": {
            candidate: dict(zip(classes, pairs.T.round(4).tolist(), strict=True))
            for candidate, pairs in zip(CANDIDATES, means, strict=True)
        },
        "training": {"inputs": [name for fleet in fleets for name in fleet.inputs], "vessels": vessels},
    }
    write_folder(folder, KIND, arrays, about)
    return vessels


def _examples(fleets: Sequence[Fleet], settings: TypeSettings) -> tuple[np.ndarray, pd.DataFrame]:
    """Where a type is too common for a reporting rate, some of its poorer copies are left out."""
    features, facts = sample(fleets, settings, type_features)
    if len(facts):
        shares = np.where(facts["is_plain"], 1, evened_by_rate(facts, pd.Series(1.0, facts.index)).clip(upper=1))
        shares *= np.where(facts["is_last"] | (facts["is_plain"] & (facts["feed"] == 0)), 1, EARLIER_SHARE)
        kept = np.random.default_rng(settings.seed).random(len(facts)) < shares
        features, facts = features[kept], facts[kept].reset_index(drop=True)
    return features[:, : PAPER_VALUES if settings.paper_profile else None], facts


def _quarters(facts: pd.DataFrame, seed: int) -> np.ndarray:
    """For each row its vessel's quarter, with every type dealt evenly. Quarters 0 and 1 are one half."""
    vessels = facts.drop_duplicates("mmsi").sample(frac=1, random_state=seed).set_index("mmsi")
    return (vessels.groupby("label").cumcount() % 4)[facts["mmsi"]].to_numpy()


def cross_validate(features: np.ndarray, labels: np.ndarray, quarter: np.ndarray, seed: int) -> tuple[np.ndarray, ...]:
    """The members' and the candidates' log odds for every row, each from models that never saw its vessel.

    The families learn on one half and answer the other. The stack learns on one quarter of those answers, and answers
    the other quarter.
    """
    classes = labels.max() + 1
    members = np.empty((len(labels), len(FAMILIES), classes), np.float32)
    candidates = np.empty((len(labels), len(CANDIDATES), classes), np.float32)
    for half in (quarter < 2, quarter >= 2):
        arrays = fitted.fit(features[~half], labels[~half], FAMILIES, True, seed)
        members[half] = Members(arrays, features.shape[1]).log_odds(features[half])
    for number in range(4):
        own, other = quarter == number, quarter == number ^ 1
        candidates[own] = candidate_odds(members[own], _combiners(members[other], labels[other]))
    return members, candidates


def _combiners(members_odds: np.ndarray, labels: np.ndarray, repeats: int = 1) -> Arrays:
    """What `candidate_odds` needs. The stack reads every member's answer for every type."""
    shares = np.bincount(labels) / len(labels)
    stack = LogisticRegression(C=STACK_FREEDOM / repeats, class_weight="balanced", solver="newton-cholesky")
    stack.fit(members_odds.reshape(len(labels), -1).astype(np.float64), labels)
    weights, bias = fitted.for_each_class(stack.coef_.T, stack.intercept_)
    return {"prior": np.log(shares / (1 - shares)).astype(np.float32), **fitted.as_layer("stack", weights, bias)}


def _mismatch_limits(
    memberships: list[np.ndarray], facts: pd.DataFrame, classes: tuple[str, ...], false_alarms: float
) -> dict[str, float]:
    """For each type, the contradiction that only `false_alarms` of its vessels pass, in any version of any copy."""
    declared, worst = pd.Index(VESSEL_TYPES).get_indexer(facts["label"]), []
    for known in memberships:
        every = pd.DataFrame(known, columns=classes).reindex(columns=VESSEL_TYPES, fill_value=0).to_numpy()
        odds = facts.assign(odds=contradiction(every, declared))
        worst.append(odds.groupby(["label", "feed", "mmsi", "is_plain"])["odds"].max())
    limits = pd.concat(worst).groupby("label").quantile(1 - false_alarms, interpolation="higher")
    return {name: max(float(limits[name]), SURE) for name in classes}
