"""Which reports earlier input already had, when an append or a live job carries on from a backfill."""

import numpy as np
import pyarrow as pa

from pipeline.event_time.times import NEVER
from pipeline.rows import STATIC
from pipeline.state.declared import Stateful, array, number
from pipeline.units import DAY_MS, SECOND_MS

_MIX = 0x5851F42D4C957F2D
HEARD = np.dtype([("mmsi", "i8"), ("t", "i8")])


class Overlap(Stateful):
    """Each vessel is judged by its own reports, so that another's wrong clock costs it nothing."""

    _heard = array(HEARD)
    _forgotten_t = number(NEVER)
    _cut_t = number(NEVER)
    _keys = array(np.int64)

    def begin(self, heard: np.ndarray, forgotten_t: int, cut_t: int, unused_rows: np.ndarray) -> None:
        """`heard` is each vessel's newest report that was used. Those last heard before `forgotten_t` are not in it."""
        self._heard, self._forgotten_t, self._cut_t = heard, forgotten_t, cut_t
        self._keys = np.unique(_keys(unused_rows))

    def among(self, rows: np.ndarray) -> np.ndarray:
        found = rows["t"] < self._forgotten_t
        if len(self._heard) and (rows["t"] <= self._cut_t).any():
            own = self._heard.take(self._heard["mmsi"].searchsorted(rows["mmsi"]), mode="clip")
            found = np.where(own["mmsi"] == rows["mmsi"], rows["t"] // SECOND_MS <= own["t"] // SECOND_MS, found)
        if len(self._keys):
            keys = _keys(rows)
            found |= self._keys.take(self._keys.searchsorted(keys), mode="clip") == keys
        return found

    def among_rejects(self, rejects: pa.Table) -> np.ndarray:
        return rejects["timestamp"].cast(pa.int64()).fill_null(self._cut_t + 1).to_numpy() <= self._cut_t

    def pass_time(self, now_t: int) -> None:
        """Once the feed is well past the cut, an old report is a late one, and the tracker lists it as such."""
        if now_t > self._cut_t + DAY_MS and self._cut_t != NEVER:
            self._heard, self._keys = self._heard[:0].copy(), self._keys[:0].copy()
            self._forgotten_t = self._cut_t = NEVER


def _keys(rows: np.ndarray) -> np.ndarray:
    """By the second, because an archive often has coarser times than its feed."""
    return rows["mmsi"] * _MIX + 2 * (rows["t"] // SECOND_MS) + (rows["flags"] & STATIC > 0)
