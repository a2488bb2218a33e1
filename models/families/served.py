"""Fitted classifiers as named arrays, and how each family turns features into log odds, one column a class."""

from collections.abc import Callable
from itertools import count, takewhile

import numpy as np

from models.families.kernels import dense, neighbour_votes, tree_sums
from pipeline.state.arrays import Arrays

MISSING = -999.0
"""What trees see in place of NaN."""
NEIGHBOURS = 25
MAX_DEPTH = 64
LIMIT = 10.0
"""Of log odds. Naive Bayes would otherwise outshout the others."""


def within(arrays: Arrays, name: str) -> Arrays:
    return {key.removeprefix(f"{name}."): array for key, array in arrays.items() if key.startswith(f"{name}.")}


def under(name: str, arrays: Arrays) -> Arrays:
    return {f"{name}.{key}": array for key, array in arrays.items()}


def layer(inputs: np.ndarray, arrays: Arrays, name: str) -> np.ndarray:
    weights, bias = arrays[f"{name}.weights"], arrays[f"{name}.bias"]
    if weights.shape != (inputs.shape[1], len(bias)):
        raise ValueError(f"the layer {name} has the wrong shape")
    return dense(np.ascontiguousarray(inputs, np.float32), weights, bias)


def standardised(features: np.ndarray, arrays: Arrays) -> np.ndarray:
    scores = np.clip((features - arrays["mean"]) / arrays["scale"], -4, 4)
    return np.where(np.isnan(scores), np.float32(0), scores)


def components_of(features: np.ndarray, arrays: Arrays) -> np.ndarray:
    """The principal components, which every family but the trees reads."""
    return layer(standardised(features, arrays), arrays, "components")


def strangeness(features: np.ndarray, arrays: Arrays) -> np.ndarray:
    """What the principal components leave unexplained: large for a mix of values that training never showed."""
    scores = standardised(features, arrays)
    components = layer(scores, arrays, "components")
    return (scores * scores).cumsum(axis=1)[:, -1] - (components * components).cumsum(axis=1)[:, -1]


def for_trees(features: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(np.where(np.isnan(features), np.float32(MISSING), features))


def with_squares(components: np.ndarray) -> np.ndarray:
    return np.concatenate([components, components * components], axis=1)


def sigmoid(log_odds: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-np.ascontiguousarray(np.clip(log_odds, -30, 30))))


def softmax(log_odds: np.ndarray) -> np.ndarray:
    odds = np.exp(np.ascontiguousarray(log_odds))
    return odds / odds.cumsum(axis=1)[:, -1:]


def tree_odds(arrays: Arrays, features: np.ndarray, _: np.ndarray | None = None) -> np.ndarray:
    sums = np.empty((len(features), len(arrays["roots"])), np.float32)
    tree_sums(for_trees(features), arrays["roots"], arrays["links"], arrays["numbers"], int(arrays["depth"][0]), sums)
    return sums


def _forest(arrays: Arrays, features: np.ndarray, components: np.ndarray) -> np.ndarray:
    return np.log(tree_odds(arrays, features, components) + np.float32(1e-3))


def _networks(arrays: Arrays, _: np.ndarray, components: np.ndarray) -> np.ndarray:
    outputs = []
    for network in takewhile(lambda network: f"{network}.0.bias" in arrays, count()):
        values = layer(components, arrays, f"{network}.0")
        for depth in count(1):
            if f"{network}.{depth}.bias" not in arrays:
                break
            values = layer(np.maximum(values, 0), arrays, f"{network}.{depth}")
        outputs.append(values)
    return np.concatenate(outputs, axis=1)


def _bayes(arrays: Arrays, _: np.ndarray, components: np.ndarray) -> np.ndarray:
    return layer(with_squares(components[:, : len(arrays["odds.weights"]) // 2]), arrays, "odds")


def radial_units(arrays: Arrays, components: np.ndarray) -> np.ndarray:
    length = (components * components).cumsum(axis=1)[:, -1:]
    return np.exp(layer(np.concatenate([components, length], axis=1), arrays, "centres"))


def _radial(arrays: Arrays, _: np.ndarray, components: np.ndarray) -> np.ndarray:
    return layer(radial_units(arrays, components), arrays, "odds")


def _neighbours(arrays: Arrays, _: np.ndarray, components: np.ndarray) -> np.ndarray:
    votes = np.tile(arrays["shares"] / 4, (len(components), 1))
    neighbour_votes(components, arrays["known"], arrays["labels"], min(NEIGHBOURS, len(arrays["labels"])), votes)
    return np.log(votes / (votes.cumsum(axis=1)[:, -1:] - votes))


FAMILIES: dict[str, Callable[[Arrays, np.ndarray, np.ndarray], np.ndarray]] = {
    "neighbours": _neighbours,
    "bayes": _bayes,
    "shallow": _networks,
    "deep": _networks,
    "radial": _radial,
    "trees": tree_odds,
    "forest": _forest,
}


class Members:
    """The families that were fitted into `arrays`. Raises KeyError or ValueError if they do not fit together."""

    def __init__(self, arrays: Arrays, feature_count: int) -> None:
        self._shared = arrays
        self._members = {name: member for name in FAMILIES if (member := within(arrays, name))}
        self.names = tuple(self._members)
        for member in self._members.values():
            check_indices(member, feature_count, len(arrays["components.bias"]))
        self._feature_count = feature_count

    def try_out(self, class_count: int) -> None:
        """For a user's model. It loads the kernels, which a command that only sends the model on can do without."""
        trial = self.log_odds(np.zeros((1, self._feature_count), np.float32))
        if trial.shape[2] != class_count or not np.isfinite(trial).all():
            raise ValueError("it does not give a number for each class")

    def log_odds(self, features: np.ndarray) -> np.ndarray:
        """(row, member, class)"""
        components = components_of(features, self._shared)
        answers = [FAMILIES[name](member, features, components) for name, member in self._members.items()]
        return np.clip(np.stack(answers, axis=1, dtype=np.float32), -LIMIT, LIMIT)


def check_indices(member: Arrays, feature_count: int, component_count: int = 0) -> None:
    """The kernels do not check their indices."""
    if any(array.dtype not in (np.float32, np.uint32) for array in member.values()):
        raise ValueError("an array has the wrong type")
    if "links" in member:
        links, numbers, roots = member["links"], member["numbers"], member["roots"]
        if not (
            links.shape == numbers.shape == (len(links), 2)
            and links.dtype == roots.dtype == np.uint32
            and links[:, 0].max() < feature_count
            and max(roots.max(), (links[:, 1].astype(np.int64) + (numbers[:, 0] != np.inf)).max()) < len(links)
            and member["depth"][0] <= MAX_DEPTH
        ):
            raise ValueError("a tree points outside itself")
    if "known" in member:
        known, labels = member["known"], member["labels"]
        if len(known) > component_count or known.shape[1] != len(labels) or labels.max() >= len(member["shares"]):
            raise ValueError("the neighbours do not fit their labels")
