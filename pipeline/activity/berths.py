"""Tells a berth from an anchorage by the place, where the motion cannot."""

import numpy as np

from pipeline.activity.roles import AT_ANCHOR, MADE_FAST
from pipeline.places.gazetteer import Gazetteer
from pipeline.places.kinds import Kind
from pipeline.places.ports import ASHORE_M

_BANK_M, _QUAY_M = 100, 200
"""No room to swing: anywhere, and in a port."""
_OPEN_WATER_M = 1_500
FAR_M = 1_600
"""Nothing here depends on how much further the shore is."""
_CLEAR_SWING = 0.65
"""The confidence at which labels outweigh a place that has room to swing, but is more often a berth."""


def in_harbour(gazetteer: Gazetteer, points: np.ndarray) -> np.ndarray:
    where = gazetteer.locate(points["lat"], points["lon"], FAR_M)
    return (where["shore_m"] < ASHORE_M) | (where["kind"] == Kind.PORT) | (where["kind"] == Kind.MARINA)


def is_merchant(ship_types: np.ndarray) -> np.ndarray:
    return (ship_types >= 70) & (ship_types < 90)


def quay_or_open_water(where: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Which of these located points leave no room to swing, and which have no quay within reach."""
    kind, shore_m = where["kind"], where["shore_m"]
    at_quay = (kind == Kind.MARINA) | (shore_m < np.where(kind == Kind.PORT, _QUAY_M, _BANK_M))
    return at_quay, (shore_m > _OPEN_WATER_M) & ((kind == Kind.SEA) | (kind == Kind.ANCHORAGE))


def misplaced(
    gazetteer: Gazetteer, events: np.ndarray, ship_types: np.ndarray, anchored: int, moored: int
) -> np.ndarray:
    """The indices of the stays that are of the other kind than their labels say."""
    swings, status = events["kind"] == anchored, events["nav_status"]
    loose = (events["has_moved"] | np.isnan(events["confidence"])) & (status != MADE_FAST)
    (doubted,) = (swings | ((events["kind"] == moored) & (loose | (status == AT_ANCHOR)))).nonzero()
    if not len(doubted):
        return doubted
    where = gazetteer.locate(events["lat"][doubted], events["lon"][doubted], FAR_M)
    (berthed, offshore), status, swings = quay_or_open_water(where), status[doubted], swings[doubted]
    # Merchant ships do anchor in rivers, where the current keeps them from swinging much.
    in_river = where["inland"] & is_merchant(ship_types[doubted]) & (status != MADE_FAST)
    is_clear = swings & (events["confidence"][doubted] >= _CLEAR_SWING)
    in_river &= (status == AT_ANCHOR) | is_clear
    berthed |= (where["shore_m"] < ASHORE_M) & ~is_clear
    return doubted[np.where(swings, berthed & ~in_river & (status != AT_ANCHOR), offshore | in_river)]
