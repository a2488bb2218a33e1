"""In what kind of water each report was made, as far as that matters to fishing."""

import numpy as np

from pipeline.kernels import compiled
from pipeline.places.gazetteer import Gazetteer
from pipeline.places.kinds import Kind
from pipeline.places.ports import SHELTERED_M
from pipeline.tracks.batches import Windows

AS_BEFORE, HARBOUR, SHELTER, OPEN_SEA = 0, 1, 3, 4
"""Shelter is where boats anchor or land a catch: an anchorage, a river, or near the shore. The codes are stored."""
_OF_KINDS = np.full(len(Kind), SHELTER, np.int8)
_OF_KINDS[[Kind.PORT, Kind.MARINA]] = HARBOUR
_LOOK_AGAIN_M = 100


def waters_of(windows: Windows, is_followed: np.ndarray, gazetteer: Gazetteer) -> np.ndarray:
    """For each new point. Boats lie still most of the time, so most points are `AS_BEFORE`."""
    points, waters = windows.points, np.zeros(len(windows.points), np.int8)
    asked = _moved_to(windows.headers, points, is_followed)
    if len(asked):
        where = gazetteer.locate(points["lat"][asked], points["lon"][asked], 1.1 * SHELTERED_M)
        is_open = (where["kind"] == Kind.SEA) & (where["shore_m"] > SHELTERED_M)
        waters[asked] = np.where(is_open, OPEN_SEA, _OF_KINDS[where["kind"]])
    return waters


@compiled
def _moved_to(headers: np.ndarray, points: np.ndarray, is_followed: np.ndarray) -> np.ndarray:
    asked, count = np.empty(len(points), np.int64), 0
    for window in range(len(headers)):
        if is_followed[window]:
            asked_m = -np.inf
            for index in range(headers[window].first_new, headers[window].stop):
                if points[index].odometer_m - asked_m > _LOOK_AGAIN_M:
                    asked[count], count, asked_m = index, count + 1, points[index].odometer_m
    return asked[:count]
