"""Tells a berth from an anchorage by the place, where the motion cannot."""

import numpy as np

from pipeline.activity.roles import AT_ANCHOR, MADE_FAST
from pipeline.identity.crafts import is_merchant
from pipeline.places.berths import BANK_M, FAR_M, is_open_water, must_be_berth
from pipeline.places.gazetteer import Gazetteer
from pipeline.places.ports import ASHORE_M

_YACHTS = (36, 37)
_CLEAR_SWING = 0.65
"""The confidence at which labels outweigh a place that has room to swing, but is more often a berth."""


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
    berthed, offshore, status, swings = must_be_berth(where), is_open_water(where), status[doubted], swings[doubted]
    # Merchant ships do anchor in rivers, where the current keeps them from swinging much.
    in_river = where["inland"] & is_merchant(ship_types[doubted]) & (status != MADE_FAST)
    is_clear = swings & (events["confidence"][doubted] >= _CLEAR_SWING)
    in_river &= (status == AT_ANCHOR) | is_clear
    berthed |= (where["shore_m"] < ASHORE_M) & ~is_clear & ~(where["is_wild"] & events["has_moved"][doubted])
    # A yacht that was switched off, or has moved, well clear of a wild shore has no pontoon to lie at.
    in_cove = where["is_wild"] & (where["shore_m"] > BANK_M) & np.isin(ship_types[doubted], _YACHTS)
    return doubted[
        np.where(swings, berthed & ~(in_river | in_cove) & (status != AT_ANCHOR), offshore | in_river | in_cove)
    ]
