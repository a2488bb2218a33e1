"""Reports dated far ahead of their vessel and of the feed. Accepted, one would make all that follow it late."""

from collections.abc import Callable

import numpy as np

from pipeline.state.arrays import concatenated
from pipeline.state.declared import Stateful, array, number
from pipeline.tracks.rows import NO_ROWS, ROW, by_vessel, take
from pipeline.units import DAY_MS, HOUR_MS

LAST_ROWS = 8
"""An archive's last rows, in time order, among which lone ones are looked for."""
HOLD_MS = 20_000
"""Wall time that the feed gets to follow a report that is months ahead of it."""
_MONTHS_MS = 90 * DAY_MS


def lone_at_end(rows: np.ndarray, heard_before: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    """Mark the few rows that end an archive months after all the others, of vessels that had reported before."""
    times = rows["t"]
    last = np.sort(np.partition(times, -LAST_ROWS)[-LAST_ROWS:] if len(times) > LAST_ROWS else times)
    leaps = np.flatnonzero(np.diff(last) > _MONTHS_MS)
    if not len(leaps):
        return np.zeros(len(rows), bool)
    lone = times > last[leaps[0]]
    mmsis = rows["mmsi"][lone]
    lone[lone] = heard_before(mmsis) | np.isin(mmsis, rows["mmsi"][~lone])
    return lone


class AheadGate(Stateful):
    """Live, holds a report that leaps over an hour ahead of its vessel and its feed until either shows the truth.

    It passes when the feed catches up, or when the vessel reports again from there and the leap is not one of months.
    It is refused when the vessel goes on at the old time, or when a leap of months is still alone after `HOLD_MS`.
    """

    _held = array(ROW)
    _since_ms = number(0)

    @property
    def holds(self) -> bool:
        return len(self._held) > 0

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
            if not (rows["t"] > feed_t(rows["source"]) + HOUR_MS).any():
                return rows, NO_ROWS
        rows = by_vessel(concatenated([self._held, rows]))
        t, mmsi = rows["t"], rows["mmsi"]
        same = np.r_[False, mmsi[1:] == mmsi[:-1]]
        before_t = np.maximum(np.where(same, np.roll(t, 1), -1), np.maximum(vessel_t(mmsi), feed_t(rows["source"])))
        timely = (t > wall_ms - DAY_MS) & (t < wall_ms + HOUR_MS // 4)
        hold, refuse = np.zeros(len(rows), bool), np.zeros(len(rows), bool)
        overdue = wall_ms - self._since_ms >= HOLD_MS
        for leap in np.flatnonzero((before_t >= 0) & (t > before_t + HOUR_MS) & ~timely).tolist():
            start, stop = mmsi.searchsorted(mmsi[leap]), mmsi.searchsorted(mmsi[leap], "right")
            months = t[leap] - before_t[leap] > _MONTHS_MS
            if hold[leap] or refuse[leap] or (not months and t[stop - 1] // 1000 > t[leap] // 1000):
                continue
            went_on = (rows["record_number"][start:leap] > rows["record_number"][leap:stop].max()).any()
            (refuse if went_on or (months and overdue) else hold)[leap:stop] = True
        self._held = take(rows, hold)
        self._since_ms = wall_ms if overdue else self._since_ms
        return take(rows, ~(hold | refuse)), take(rows, refuse)
