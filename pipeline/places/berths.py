"""The one definition of where a stopped vessel is at a berth, for rows of `WHERE`.

Maps miss many jetties, so how far from the shore a berth may be depends on what else is known of the vessel.
"""

import numpy as np

from pipeline.kernels import part_of_kernel
from pipeline.places.kinds import Kind
from pipeline.places.ports import ASHORE_M

OPEN_WATER_M = 1_500
"""No jetty is longer. A vessel that is moored farther out is at a buoy or a platform."""
FAR_M = OPEN_WATER_M + 100
"""Nothing here depends on how much further the shore is."""
_COVE_M, BANK_M, QUAY_M = 30, 100, 200
"""This near the shore nobody swings at anchor: in a wild cove, near a town, and in a port."""
_PORT, _MARINA, _WORK_SITE = (int(kind) for kind in (Kind.PORT, Kind.MARINA, Kind.WORK_SITE))


def must_be_berth(where: np.ndarray) -> np.ndarray:
    """Even if the vessel seems to be at anchor."""
    room_m = np.where(where["is_wild"], _COVE_M, np.where(where["kind"] == _PORT, QUAY_M, BANK_M))
    return (where["kind"] == _MARINA) | (where["shore_m"] < room_m)


def is_likely_berth(where: np.ndarray) -> np.ndarray:
    """If nothing more is known."""
    return (where["shore_m"] < ASHORE_M) | (where["kind"] == _PORT) | (where["kind"] == _MARINA)


@part_of_kernel
def may_be_berth(kind: int, shore_m: float) -> bool:
    """If the vessel is known to be moored."""
    return kind != _WORK_SITE and (kind in (_PORT, _MARINA) or shore_m < OPEN_WATER_M)


def is_open_water(where: np.ndarray) -> np.ndarray:
    """No quay is within reach, even if the vessel seems to be moored."""
    return (where["shore_m"] > OPEN_WATER_M) & ((where["kind"] == Kind.SEA) | (where["kind"] == Kind.ANCHORAGE))
