"""Reports dated far ahead of their vessel and of the feed. If one were accepted, its vessel's next would be late."""

from collections.abc import Callable

import numpy as np

from pipeline.event_time.lateness import Lateness
from pipeline.event_time.times import NEVER
from pipeline.rows import NO_ROWS, ROW, STATIC, by_vessel, take
from pipeline.state.arrays import concatenated
from pipeline.state.declared import Stateful, array, number
from pipeline.units import DAY_MS, HOUR_MS

HOLD_MS = 20_000
"""Wall time that the feed gets to follow a report that is months ahead of it."""
MONTHS_MS = 90 * DAY_MS


def far_future_at_end(
    rows: np.ndarray, believed_until_t: int, vessel_t: Callable[[np.ndarray], np.ndarray]
) -> np.ndarray:
    """Which of an archive's last rows are dated after its believable end. A vessel's only report is let through."""
    far = (rows["t"] > believed_until_t) & (rows["flags"] & STATIC == 0)
    if far.any():
        mmsis = rows["mmsi"][far]
        far[far] = (vessel_t(mmsis) != NEVER) | np.isin(mmsis, rows["mmsi"][~far])
    return far


class FarFutureGate(Stateful):
    """Live, holds a report that leaps far ahead of its vessel and its feed until either shows the truth.

    It passes when the feed catches up, or when the vessel reports again from there and the leap is not one of months.
    It is refused when the vessel goes on at the old time, or when a leap of months is still alone after `HOLD_MS`.
    """

    held = array(ROW)
    _since_ms = number(0)

    def __init__(self, lateness: Lateness) -> None:
        self._leap_ms = lateness.far_ahead_ms

    @property
    def holds(self) -> bool:
        return len(self.held) > 0

    def sift(
        self,
        rows: np.ndarray,
        feed_t: Callable[[np.ndarray], np.ndarray],
        vessel_t: Callable[[np.ndarray], np.ndarray],
        wall_ms: int,
    ) -> tuple[np.ndarray, np.ndarray]:
        """The rows that pass and those refused. `feed_t` takes sources and `vessel_t` MMSIs; negative is unknown."""
        if not self.holds:
            self._since_ms = wall_ms
            if not (rows["t"] > feed_t(rows["source"]) + self._leap_ms).any():
                return rows, NO_ROWS
        rows = by_vessel(concatenated([self.held, rows]))
        t, mmsi = rows["t"], rows["mmsi"]
        same = np.r_[False, mmsi[1:] == mmsi[:-1]]
        before_t = np.maximum(np.where(same, np.roll(t, 1), -1), np.maximum(vessel_t(mmsi), feed_t(rows["source"])))
        timely = (t > wall_ms - DAY_MS) & (t < wall_ms + HOUR_MS // 4)
        hold, refuse = np.zeros(len(rows), bool), np.zeros(len(rows), bool)
        overdue = wall_ms - self._since_ms >= HOLD_MS
        for leap in np.flatnonzero((before_t >= 0) & (t > before_t + self._leap_ms) & ~timely).tolist():
            start, stop = mmsi.searchsorted(mmsi[leap]), mmsi.searchsorted(mmsi[leap], "right")
            months = t[leap] - before_t[leap] > MONTHS_MS
            if hold[leap] or refuse[leap] or (not months and t[stop - 1] // 1000 > t[leap] // 1000):
                continue
            in_order = rows["source"][start:leap] == rows["source"][leap]  # offsets of two partitions do not compare
            went_on = (in_order & (rows["record_number"][start:leap] > rows["record_number"][leap:stop].max())).any()
            (refuse if went_on or (months and overdue) else hold)[leap:stop] = True
        self.held = take(rows, hold)
        self._since_ms = wall_ms if overdue else self._since_ms
        return take(rows, ~(hold | refuse)), take(rows, refuse)
