"""How long a vessel makes way slowly, and in what waters. That is when fishing vessels differ from the others."""

import numpy as np

from pipeline.kernels import compiled
from pipeline.places.gazetteer import Gazetteer
from pipeline.places.kinds import Kind
from pipeline.tracks.batches import Windows
from pipeline.tracks.stopped import STOPPED_KN
from pipeline.units import HOUR_MS, MINUTE_MS

FASTEST_KN = 6.5
_LONGEST_STEP_MS = 2 * HOUR_MS
_OFFSHORE_M = (3_000, 10_000, 29_000)
"""Rivers count with the waters near the shore, because maps take many creeks and lagoons for land."""
HARBOUR, _SITE, INSHORE = range(3)
WATERS = INSHORE + 1 + len(_OFFSHORE_M)
_OF_KINDS = np.full(len(Kind), _SITE)
_OF_KINDS[[Kind.PORT, Kind.MARINA, Kind.SEA, Kind.INLAND]] = HARBOUR, HARBOUR, INSHORE, INSHORE


def slow_minutes(windows: Windows, gazetteer: Gazetteer) -> tuple[np.ndarray, np.ndarray]:
    """For each window its new slow minutes, and the index of the waters in which it ends."""
    minutes, waters = _minutes(windows.headers, windows.points), np.zeros(len(windows), np.int64)
    if len(slow := np.flatnonzero(minutes)):
        last = windows.points[windows.headers["stop"][slow] - 1]
        where = gazetteer.locate(last["lat"], last["lon"], _OFFSHORE_M[-1] + 1)
        kinds = _OF_KINDS[where["kind"]]
        waters[slow] = kinds + (kinds == INSHORE) * np.searchsorted(_OFFSHORE_M, where["shore_m"])
    return minutes, waters


@compiled
def _minutes(headers: np.ndarray, points: np.ndarray) -> np.ndarray:
    minutes = np.zeros(len(headers), np.float32)
    for window in range(len(headers)):
        for index in range(max(headers[window].first_new, headers[window].start + 1), headers[window].stop):
            point, before = points[index], points[index - 1]
            if STOPPED_KN <= point.sog < FASTEST_KN:
                minutes[window] += min(point.t - before.t, _LONGEST_STEP_MS) / MINUTE_MS
    return minutes
