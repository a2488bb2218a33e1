"""Lets the place settle a doubtful label between anchored and moored. The network knows no map, so any port is new."""

import numpy as np

from pipeline.activity.berths import FAR_M, is_merchant, quay_or_open_water
from pipeline.places.gazetteer import Gazetteer
from pipeline.tracks.batches import Windows
from pipeline.tracks.labels import Labels

_ODDS = 50
"""For moored where there is no room to swing, and for anchored in open water."""


def placed(labels: Labels, windows: Windows, gazetteer: Gazetteer) -> Labels:
    """Only labels that the place overturns are changed."""
    if not {"anchored", "moored"}.issubset(labels.classes):
        return labels
    stays = [labels.classes.index("anchored"), labels.classes.index("moored")]
    pairs = labels.probabilities[:, stays]
    (doubted,) = (_ODDS * pairs.min(axis=1) > labels.confidence).nonzero()
    doubted = doubted[pairs[doubted].max(axis=1) == labels.confidence[doubted]]
    if not len(doubted):
        return labels
    last, pairs = windows.points[windows.headers["stop"][doubted] - 1], pairs[doubted]
    where = gazetteer.locate(last["lat"], last["lon"], FAR_M)
    at_quay, offshore = quay_or_open_water(where)
    at_quay &= ~(where["inland"] & is_merchant(windows.headers["ship_type"][doubted]))
    swings = pairs[:, 0] >= pairs[:, 1]
    odds = pairs * np.where(np.column_stack([offshore & ~swings, at_quay & swings]), _ODDS, 1)
    probabilities = labels.probabilities.copy()
    probabilities[doubted[:, None], stays] = odds * (pairs.sum(axis=1) / odds.sum(axis=1))[:, None]
    return Labels(labels.classes, probabilities)
