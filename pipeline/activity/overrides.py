"""A label is the network's answer, and then these overrides, in their order. Each gives new probabilities."""

from collections.abc import Callable

import numpy as np

from pipeline.activity.roles import ANCHORED, FISHING, MOORED, UNDERWAY
from pipeline.identity.crafts import FISHING_TYPE, is_merchant
from pipeline.kernels import compiled
from pipeline.places.berths import FAR_M, is_open_water, must_be_berth
from pipeline.stage.batch import Batch
from pipeline.tracks.labels import Labels
from pipeline.tracks.stopped import SAILING_KN

Override = Callable[[Labels, np.ndarray, Batch], np.ndarray]
"""It takes the labels so far, and the role of each class."""

_LEAST_PROBABILITY = 0.6
"""Of the label of a vessel that is in a haul."""
_SMALL_AT_ANCHOR = 0.4
"""The factor on the odds of anchored."""
_ODDS = 50
"""For moored where there is no room to swing, and for anchored in open water."""


def small_craft(labels: Labels, roles: np.ndarray, batch: Batch) -> np.ndarray:
    """Unlike merchant ships, small craft and ferries that lie still are nearly always at a berth."""
    types = batch.windows.headers["ship_type"]
    is_small = (types >= FISHING_TYPE) & ~is_merchant(types)
    odds = labels.probabilities * np.where(is_small[:, None] & (roles == ANCHORED), np.float32(_SMALL_AT_ANCHOR), 1)
    return np.where(is_small[:, None], odds / odds.cumsum(axis=1)[:, -1:], labels.probabilities).astype(np.float32)


def haul(labels: Labels, roles: np.ndarray, batch: Batch) -> np.ndarray:
    """A vessel that is working its gear is fishing."""
    confidence = batch.hauled.windows["confidence"].astype(np.float64)
    least = np.where(confidence > 0, np.maximum(confidence, _LEAST_PROBABILITY), 0)
    return _favoured(labels.probabilities, roles == FISHING, least, np.full(len(least), -1))


def cannot_fish(labels: Labels, roles: np.ndarray, batch: Batch) -> np.ndarray:
    """One that is not taken for a fishing vessel, or is in shelter with no recent haul, is not fishing."""
    now, underway = batch.hauled.windows, _class_with(UNDERWAY, roles)
    heirs = np.where(batch.windows.points["sog"][batch.windows.headers["stop"] - 1] >= SAILING_KN, underway, -1)
    least = ((now["confidence"] == 0) & ~now["may_fish"]).astype(np.float64)
    return _favoured(labels.probabilities, roles != FISHING, least, heirs)


def place(labels: Labels, roles: np.ndarray, batch: Batch) -> np.ndarray:
    """The place settles a doubt between anchored and moored, since the network knows no map."""
    stays, headers = [_class_with(ANCHORED, roles), _class_with(MOORED, roles)], batch.windows.headers
    if min(stays) < 0:
        return labels.probabilities
    pairs = labels.probabilities[:, stays]
    (doubted,) = (_ODDS * pairs.min(axis=1) > labels.confidence).nonzero()
    doubted = doubted[pairs[doubted].max(axis=1) == labels.confidence[doubted]]
    if not len(doubted):
        return labels.probabilities
    last, pairs = batch.windows.points[headers["stop"][doubted] - 1], pairs[doubted]
    where = batch.gazetteer.locate(last["lat"], last["lon"], FAR_M)
    at_quay = must_be_berth(where) & ~(where["inland"] & is_merchant(headers["ship_type"][doubted]))
    swings = pairs[:, 0] >= pairs[:, 1]
    odds = pairs * np.where(np.column_stack([is_open_water(where) & ~swings, at_quay & swings]), _ODDS, 1)
    probabilities = labels.probabilities.copy()
    probabilities[doubted[:, None], stays] = odds * (pairs.sum(axis=1) / odds.sum(axis=1))[:, None]
    return probabilities


OVERRIDES: tuple[Override, ...] = (small_craft, haul, cannot_fish, place)


def _class_with(role: int, roles: np.ndarray) -> int:
    return int(np.argmax(roles == role)) if role in roles else -1


@compiled
def _favoured(probabilities: np.ndarray, is_favoured: np.ndarray, least: np.ndarray, heirs: np.ndarray) -> np.ndarray:
    """Takes from the other classes until the favoured ones have the `least` between them.

    It goes to the window's heir or, where that is -1, to the likeliest of the favoured classes.
    """
    probabilities = probabilities.copy()
    for window in range(len(probabilities)):
        row, others, likeliest = probabilities[window], 0.0, -1
        for kind in range(len(row)):
            if not is_favoured[kind]:
                others += row[kind]
            elif likeliest < 0 or row[kind] > row[likeliest]:
                likeliest = kind
        if least[window] and likeliest >= 0 and others > 1 - least[window]:
            for kind in range(len(row)):
                row[kind] *= 1.0 if is_favoured[kind] else (1 - least[window]) / others
            row[likeliest if heirs[window] < 0 else heirs[window]] += others - (1 - least[window])
    return probabilities
