"""A ship that lies quite still draws the same picture again and again, so it keeps its label for a while.

The network is asked again when the stillness has doubled in length, and at least once in a window's length. Which
windows are asked depends on the track alone, and not on batches or answers.
"""

from collections.abc import Callable

import numpy as np

from pipeline.geo import cos_lat, turn_deg
from pipeline.kernels import kernel
from pipeline.state.declared import Stateful, per_track
from pipeline.tracks.batches import SOG_DERIVED, Windows
from pipeline.tracks.stopped import SAILING_KN
from pipeline.units import DEGREE_M, HOUR_MS

STILL_M, STILL_DEG = 25.0, 4.0
"""From where it came to rest. A ship that swings at anchor exceeds them."""
FIRST_KEPT_MS = HOUR_MS
"""Until it has been still for this long, the way in is much of the picture."""
_FEWEST_POINTS = 3

REST = np.dtype(
    [("since_t", "i8"), ("asked_t", "i8"), ("lat", "f8"), ("lon", "f8"), ("heading", "f4")],
    align=True,
)


class Unmoved(Stateful):
    _rests = per_track(REST)
    _answers = per_track(np.float32)

    def __init__(self, classes: int, window_h: float) -> None:
        self._answers, self._window_ms = np.zeros((0, classes), np.float32), int(window_h * HOUR_MS)

    def answers(self, windows: Windows, ask: Callable[[Windows], np.ndarray]) -> np.ndarray:
        """What `ask` gives for each window, or gave for the last one of its track that it was shown."""
        headers = np.ascontiguousarray(windows.headers)
        self.make_room(int(headers["slot"].max(initial=-1)) + 1)
        is_asked = np.empty(len(headers), bool)
        _choose(self._rests, headers, windows.points, self._window_ms, is_asked)
        answers = np.empty((len(headers), self._answers.shape[1]), np.float32)
        if is_asked.any():
            answers[is_asked] = ask(windows.select(is_asked))
        _hand_on(self._answers, headers, is_asked, answers)
        return answers


@kernel
def _choose(rests: np.ndarray, headers: np.ndarray, points: np.ndarray, window_ms: int, is_asked: np.ndarray) -> None:
    for index in range(len(headers)):
        header = headers[index]
        rest, last = rests[header.slot], points[header.stop - 1]
        shows_rest = header.start + _FEWEST_POINTS <= header.first_new < header.stop  # it does not after a silence
        is_still = shows_rest and not header.first
        narrowing = cos_lat(last.lat)
        for at in range(header.first_new, header.stop):
            if not is_still:
                break
            point = points[at]
            north, east = point.lat - rest.lat, turn_deg(point.lon - rest.lon) * narrowing
            is_still = (
                north * north + east * east <= (STILL_M / DEGREE_M) ** 2
                and not abs(turn_deg(float(point.heading - rest.heading))) > STILL_DEG
                and np.isnan(point.heading) == np.isnan(rest.heading)
                and (point.sog < SAILING_KN or point["flags"] & SOG_DERIVED != 0)
            )
        if not is_still:
            rest.since_t, rest.lat, rest.lon = last.t, last.lat, last.lon
            rest.heading = last.heading
        seen_ms = rest.asked_t - rest.since_t
        is_asked[index] = not is_still or seen_ms < FIRST_KEPT_MS or last.t - rest.asked_t >= min(seen_ms, window_ms)
        if is_asked[index]:
            rest.asked_t = last.t


@kernel
def _hand_on(kept: np.ndarray, headers: np.ndarray, is_asked: np.ndarray, answers: np.ndarray) -> None:
    for index in range(len(headers)):
        slot = headers[index].slot
        for column in range(answers.shape[1]):
            if is_asked[index]:
                kept[slot, column] = answers[index, column]
            else:
                answers[index, column] = kept[slot, column]
