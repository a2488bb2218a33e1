"""In what kind of water each report was made, as far as that matters to fishing."""

import numpy as np

from pipeline.fishing.gate import NO_FISHER
from pipeline.kernels import compiled
from pipeline.places.gazetteer import Gazetteer
from pipeline.places.kinds import Kind
from pipeline.places.ports import SHELTERED_M
from pipeline.tracks.batches import Windows

AS_BEFORE, HARBOUR, INLAND, SHELTER, OPEN_SEA = range(5)
"""Shelter is where boats anchor or land a catch: an anchorage, or near the shore."""
_OF_KINDS = np.full(len(Kind), SHELTER, np.int8)
_OF_KINDS[[Kind.PORT, Kind.MARINA, Kind.INLAND]] = HARBOUR, HARBOUR, INLAND
_LOOK_AGAIN_M = 100


def waters_of(windows: Windows, standings: np.ndarray, gazetteer: Gazetteer) -> np.ndarray:
    """For each new point. Boats lie still most of the time, so most points are `AS_BEFORE`."""
    points, waters = windows.points, np.zeros(len(windows.points), np.int8)
    asked = _moved_to(windows.headers, points, standings)
    if len(asked):
        where = gazetteer.locate(points["lat"][asked], points["lon"][asked], 1.1 * SHELTERED_M)
        is_open = (where["kind"] == Kind.SEA) & (where["shore_m"] > SHELTERED_M)
        waters[asked] = np.where(is_open, OPEN_SEA, _OF_KINDS[where["kind"]])
    return waters


@compiled
def _moved_to(headers: np.ndarray, points: np.ndarray, standings: np.ndarray) -> np.ndarray:
    asked, count = np.empty(len(points), np.int64), 0
    for window in range(len(headers)):
        if standings[window].rank != NO_FISHER:
            asked_m = -np.inf
            for index in range(headers[window].first_new, headers[window].stop):
                if points[index].odometer_m - asked_m > _LOOK_AGAIN_M:
                    asked[count], count, asked_m = index, count + 1, points[index].odometer_m
    return asked[:count]
