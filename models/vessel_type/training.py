"""Take one class at a time: for each type, the best yes-or-no model by 5 x 2 cross-validation.

After "A Pattern Recognition Analysis of Vessel Trajectories". Its own networks and its meta-network are not published;
open families, a majority vote and a stacked logistic regression take their place.
"""

from collections.abc import Callable, Iterator
from dataclasses import asdict
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from sklearn.linear_model import LogisticRegression

from models import degraded
from models.families import fitted
from models.families.folder import write_folder
from models.families.served import Members, sigmoid
from models.fleet import Fleet
from models.profiled import examples_of
from models.vessel_type.classifier import CANDIDATES, KIND, candidate_odds, features_of
from models.vessel_type.scores import ENOUGH_MOVING, sensitivity_and_specificity
from models.vessel_type.settings import TypeSettings
from pipeline.errors import UserError
from pipeline.state.arrays import Arrays
from pipeline.vessels.running import TYPE_AFTER_MOVING
from pipeline.vessels.table import contradiction
from pipeline.vessels.vessel_types import VESSEL_TYPES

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


def train(fleet: Fleet, settings: TypeSettings, folder: Path, say: Callable[[str], None]) -> dict[str, int]:
    """On the vessels outside the test fold. Gives the number used of each type."""
    classes = tuple(name for name in VESSEL_TYPES if name in set(fleet.labels))
    if len(classes) < 2:
        raise UserError(f"A model needs two vessel types or more; the input has only {', '.join(classes)}.")
    fleet = fleet.part(settings.test_fold, test=False)
    parts = list(examples_from(fleet, settings))
    needs = f"{TYPE_AFTER_MOVING} positions under way"
    vessels = fleet.counted([facts["mmsi"].to_numpy() for _, facts in parts], classes, needs)
    features, facts = np.concatenate([part[0] for part in parts]), pd.concat([part[1] for part in parts])
    labels = pd.Index(classes).get_indexer(facts["type"])

    scores, members_odds, candidates = [], [], []
    for repeat in range(settings.repeats):
        say(f"Cross-validation {repeat + 1} of {settings.repeats}, on {sum(vessels.values()):,} vessels")
        quarter = _quarters(facts, settings.seed + repeat)
        odds, answers = cross_validate(features, labels, quarter, settings.seed)
        for half in (quarter < 2, quarter >= 2):
            judged = half & facts["judged"].to_numpy()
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
        "training": {"inputs": fleet.inputs, "vessels": vessels},
    }
    write_folder(folder, KIND, arrays, about)
    return vessels


def examples_from(fleet: Fleet, settings: TypeSettings) -> Iterator[tuple[np.ndarray, pd.DataFrame]]:
    """Features, and for each row `mmsi`, `type`, whether it is a poorer `copy`, and whether it is `judged`."""
    for copy, reports in enumerate(_views(fleet.reports, np.random.default_rng(settings.seed))):
        for part in examples_of(reports, "wants_type"):
            motion = part.records["motion"]
            judged = part.is_last & (motion["moving"] >= ENOUGH_MOVING) & (not copy)
            facts = {
                "mmsi": part.mmsi,
                "type": fleet.labels[part.mmsi].to_numpy(),
                "judged": judged,
                "copy": bool(copy),
            }
            yield features_of(motion, settings), pd.DataFrame(facts)


def _views(reports: pa.Table, random: np.random.Generator) -> Iterator[pa.Table]:
    yield reports
    poorer = degraded.thinned(reports, (1, 3, 6, 10, 15), random)
    yield degraded.without(degraded.without(poorer, "heading", 0.6, random), "cog", 0.25, random)


def _quarters(facts: pd.DataFrame, seed: int) -> np.ndarray:
    """For each row its vessel's quarter, with every type dealt evenly. Quarters 0 and 1 are one half."""
    vessels = facts.drop_duplicates("mmsi").sample(frac=1, random_state=seed).set_index("mmsi")
    return (vessels.groupby("type").cumcount() % 4)[facts["mmsi"]].to_numpy()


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
    declared, worst = pd.Index(VESSEL_TYPES).get_indexer(facts["type"]), []
    for known in memberships:
        every = pd.DataFrame(known, columns=classes).reindex(columns=VESSEL_TYPES, fill_value=0).to_numpy()
        worst.append(facts.assign(odds=contradiction(every, declared)).groupby(["type", "mmsi", "copy"])["odds"].max())
    limits = pd.concat(worst).groupby("type").quantile(1 - false_alarms, interpolation="higher")
    return {name: max(float(limits[name]), SURE) for name in classes}
