"""The highest speed of each activity event.

An event's end is known only later, and the speeds since then are the next event's: a stay must not get those of the
departure. Its end lies in the window that closes it, so a speed counts for good only as it leaves the window.
"""

import numpy as np

from pipeline.kernels import kernel
from pipeline.stage.batch import Batch
from pipeline.state.declared import Stateful, per_track
from pipeline.units import HOUR_MS

_TOP = np.dtype(
    [
        ("start", "i8"),  # of the event
        ("t", "i8"),  # of the highest speed so far, which counts if the event turns out to have lasted until then
        ("kn", "f4"),
        ("kept_kn", "f4"),
    ]
)
_KEPT_AFTER = 0.75
"""The share of a window's length."""


class TopSpeeds(Stateful):
    _tops = per_track(_TOP)

    def __init__(self, window_h: float) -> None:
        self._kept_after_ms = int(_KEPT_AFTER * window_h * HOUR_MS)

    def follow(self, batch: Batch, spans: np.ndarray, open_since: np.ndarray) -> np.ndarray:
        """For each of the `spans`, which are in the order of the windows. `open_since` has a start for each window."""
        self.make_room(batch.slots)
        found, windows = np.empty(len(spans), np.float32), batch.windows
        _follow(windows.headers, windows.points, spans, open_since.copy(), self._kept_after_ms, self._tops, found)
        return found


@kernel
def _follow(
    headers: np.ndarray,
    points: np.ndarray,
    spans: np.ndarray,
    open_since: np.ndarray,
    kept_after_ms: int,
    tops: np.ndarray,
    found: np.ndarray,
) -> None:
    row = 0
    for window in range(len(headers)):
        header = headers[window]
        top, own = tops[header.slot], points[header.start : header.stop]
        if header.first:
            top.start = -1
        while row < len(spans) and spans[row].window == window:
            span, kn = spans[row], 0.0
            if top.start == span.start:
                kn = top.kn if top.t < span.end else top.kept_kn
            for point in own:
                # The point at which one event gives way to the next is the next one's.
                if span.start <= point.t < span.end + span.cut_short and point.sog > kn:
                    kn = point.sog
            found[row] = kn
            row += 1
        if top.start != open_since[window]:
            top.start, top.t, top.kn, top.kept_kn = open_since[window], 0, 0.0, 0.0
        for point in own:
            if point.sog > top.kept_kn and point.t >= top.start:
                if point.sog > top.kn:
                    top.t, top.kn = point.t, point.sog
                if own[len(own) - 1].t - point.t > kept_after_ms:
                    top.kept_kn = point.sog
