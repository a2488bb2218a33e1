"""Fits each family with scikit-learn or LightGBM, and copies what it learnt into the arrays that are served."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import lightgbm
import numpy as np
import pandas as pd
from sklearn.decomposition import PCA
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import Ridge
from sklearn.naive_bayes import GaussianNB
from sklearn.neural_network import MLPClassifier

from models.families.served import MAX_DEPTH, components_of, for_trees, radial_units, standardised, under
from pipeline.state.arrays import Arrays

COMPONENTS = 96
NEAR_COMPONENTS = 24
"""Distances and naive Bayes get worse with more."""
MAX_NEIGHBOURS, MAX_CENTRES, MAX_RADIAL_ROWS = 6000, 1000, 20_000
NOISE = 0.6
"""Added to a network's inputs in training, against learning vessels by heart."""

Split = tuple[int, float, Any, Any]
"""Feature, threshold, the node for values up to it, and the node for those above."""


@dataclass(frozen=True)
class Task:
    features: np.ndarray
    components: np.ndarray
    labels: np.ndarray
    """0 to `classes` - 1, each at least once. Trees also take booleans, for a single yes-or-no model."""
    one_at_a_time: bool
    """A yes-or-no model for each class, and not one for all."""
    seed: int
    weights: np.ndarray | None = None
    """Only the trees heed them."""

    @property
    def classes(self) -> int:
        return int(self.labels.max()) + 1

    def at_most(self, count: int) -> np.ndarray:
        return np.random.default_rng(self.seed).permutation(len(self.labels))[:count]


def fit(
    features: np.ndarray,
    labels: np.ndarray,
    families: dict[str, Callable[[Task], Arrays]],
    one_at_a_time: bool,
    seed: int,
) -> Arrays:
    """The arrays of `served.Members`."""
    known = pd.DataFrame(np.where(np.isfinite(features), features, np.float32(np.nan)))
    arrays = {"mean": known.mean().fillna(0).to_numpy("f4"), "scale": (known.std().fillna(0) + 1e-3).to_numpy("f4")}
    reduced = PCA(min(COMPONENTS, *features.shape), svd_solver="covariance_eigh").fit(standardised(features, arrays))
    arrays |= as_layer("components", reduced.components_.T, -reduced.components_ @ reduced.mean_)
    task = Task(features, components_of(features, arrays), labels, one_at_a_time, seed)
    for name, family in families.items():
        arrays |= under(name, family(task))
    return arrays


def as_layer(name: str, weights: Any, bias: Any) -> Arrays:
    return under(name, {"weights": np.ascontiguousarray(weights, "f4"), "bias": np.ascontiguousarray(bias, "f4")})


def for_each_class(weights: np.ndarray, bias: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """scikit-learn gives two classes a single output."""
    return (weights * [-0.5, 0.5], bias * [-0.5, 0.5]) if len(bias) == 1 else (weights, bias)


def neighbours(task: Task) -> Arrays:
    kept = task.at_most(MAX_NEIGHBOURS)
    return {
        "known": np.ascontiguousarray(task.components[kept, :NEAR_COMPONENTS].T),
        "labels": task.labels[kept].astype(np.uint32),
        "shares": (np.bincount(task.labels) / len(task.labels)).astype("f4"),
    }


def bayes(task: Task) -> Arrays:
    """The log odds of two Gaussians are linear in the values and their squares."""
    weights, bias = [], []
    for kind in range(task.classes):
        model = GaussianNB(var_smoothing=1e-3).fit(task.components[:, :NEAR_COMPONENTS], task.labels == kind)
        mean, variance = model.theta_, model.var_ + 1e-6
        terms = np.concatenate([mean / variance, -0.5 / variance], axis=1)
        constants = np.log(model.class_prior_) - (mean * mean / variance + np.log(variance)).sum(axis=1) / 2
        weights.append(terms[1] - terms[0])
        bias.append(constants[1] - constants[0])
    return as_layer("odds", np.transpose(weights), bias)


def networks(task: Task, hidden: tuple[int, ...], epochs: int) -> Arrays:
    """The weights kept are the mean over the second half of training."""
    random = np.random.default_rng(task.seed)
    arrays: Arrays = {}
    targets = [task.labels == kind for kind in range(task.classes)] if task.one_at_a_time else [task.labels]
    scale, rows = task.components.std() + np.float32(1e-6), len(task.labels)
    epochs = max(epochs, 20_000 // rows) if rows > 200 else 100  # a small input still needs its steps
    for number, target in enumerate(targets):
        model = MLPClassifier(
            hidden, alpha=0.1, batch_size=min(256, rows), learning_rate_init=0.004, random_state=task.seed
        )
        late = []
        for epoch in range(epochs):
            noise = NOISE * random.standard_normal(task.components.shape, np.float32)
            model.partial_fit((task.components + noise) / scale, target, classes=np.unique(target))
            if epoch >= epochs // 2:
                late.append([array.copy() for array in (*model.coefs_, *model.intercepts_)])
        means = [np.mean(versions, axis=0) for versions in zip(*late, strict=True)]
        weights, biases = means[: len(hidden) + 1], means[len(hidden) + 1 :]
        weights[0] /= scale
        if not task.one_at_a_time:
            weights[-1], biases[-1] = for_each_class(weights[-1], biases[-1])
        for depth, pair in enumerate(zip(weights, biases, strict=True)):
            arrays |= as_layer(f"{number}.{depth}", *pair)
    return arrays


def radial(task: Task) -> Arrays:
    """A radial basis network: Gaussian units around some of the examples, and ridge regression on them."""
    rows = task.at_most(MAX_RADIAL_ROWS)
    centres = task.components[rows[:MAX_CENTRES]]
    sharpness = 0.6 / (task.components.var(axis=0).sum() + 1e-6)
    weights = sharpness * np.vstack([2 * centres.T, -np.ones(len(centres))])
    arrays = as_layer("centres", weights, -sharpness * (centres * centres).sum(axis=1))
    targets = 7 * np.eye(task.classes)[task.labels[rows]] - 3.5  # about the log odds of a sure answer
    model = Ridge(0.1).fit(radial_units(arrays, task.components[rows]).astype("f8"), targets)
    return arrays | as_layer("odds", model.coef_.T, model.intercept_)


def trees(task: Task, rounds: int, **changes: Any) -> Arrays:
    """Boosted trees. `changes` are LightGBM parameters."""
    parameters = {
        "objective": "multiclassova" if task.one_at_a_time else "multiclass",
        "num_class": task.classes,
        "learning_rate": 0.07,
        "num_leaves": 20,
        "max_depth": 6,
        "min_data_in_leaf": int(np.clip(len(task.labels) // 100, 2, 20)),
        "lambda_l2": 3,
        "feature_fraction": 0.1,
        "max_bin": 31,
        "seed": task.seed,
        "deterministic": True,
        "force_col_wise": True,
        "verbose": -1,
    }
    if task.labels.dtype == bool:
        parameters |= {"objective": "binary", "num_class": 1}
    examples = lightgbm.Dataset(for_trees(task.features), task.labels.astype(int), weight=task.weights)
    return tree_arrays(lightgbm.train(parameters | changes, examples, rounds))


def tree_arrays(model: lightgbm.Booster) -> Arrays:
    def read(_: int, node: dict[str, Any]) -> Split | float:
        if "leaf_value" in node:
            return node["leaf_value"]
        return node["split_feature"], node["threshold"], node["left_child"], node["right_child"]

    roots, classes = (
        [tree["tree_structure"] for tree in model.dump_model()["tree_info"]],
        model.num_model_per_iteration(),
    )
    return _laid_out([roots[kind::classes] for kind in range(classes)], read)


def forest(task: Task, last_features: int, size: int) -> Arrays:
    """Extremely randomised trees on the last features alone."""
    model = ExtraTreesClassifier(
        size, max_features=0.3, max_depth=MAX_DEPTH, max_leaf_nodes=4000, random_state=task.seed
    )
    model.fit(for_trees(task.features[:, -last_features:]), task.labels)
    first = task.features.shape[1] - last_features

    def read(kind: int, place: tuple[Any, int]) -> Split | float:
        (left, right, feature, threshold, shares), node = place
        if left[node] < 0:
            return shares[node, 0, kind] / size
        return first + feature[node], threshold[node], (place[0], left[node]), (place[0], right[node])

    grown = [member.tree_ for member in model.estimators_]
    roots = [((t.children_left, t.children_right, t.feature, t.threshold, t.value), 0) for t in grown]
    return _laid_out([roots] * task.classes, read)


def _laid_out(by_class: Sequence[Iterable[Any]], read: Callable[[int, Any], Split | float]) -> Arrays:
    """Breadth first, so that a node's children are neighbours. See `kernels.tree_sums`."""
    roots: list[list[int]] = [[] for _ in by_class]
    nodes: list[tuple[int, int, float, float]] = []
    deepest = 0
    for kind, tops in enumerate(by_class):
        for top in tops:
            roots[kind].append(len(nodes))
            queue = [(top, 0)]
            for node, depth in queue:
                deepest = max(deepest, depth)
                if isinstance(split := read(kind, node), tuple):
                    nodes.append((split[0], roots[kind][-1] + len(queue), split[1], 0))
                    queue += [(split[2], depth + 1), (split[3], depth + 1)]
                else:
                    nodes.append((0, len(nodes), np.inf, split))
    table = np.array(nodes)
    numbers = table[:, 2:].astype("f4")
    rounded_up = numbers[:, 0] > table[:, 2]  # would send a value just above the threshold the wrong way
    numbers[rounded_up, 0] = np.nextafter(numbers[rounded_up, 0], np.float32(-np.inf))
    links, depths = table[:, :2].astype(np.uint32), np.array([deepest], np.uint32)
    return {"roots": np.array(roots, np.uint32), "links": links, "numbers": numbers, "depth": depths}
