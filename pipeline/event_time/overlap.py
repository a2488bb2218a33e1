"""A live job that carries on from a backfill leaves out what the archive already had."""

import numpy as np
import pyarrow as pa

from pipeline.event_time.times import NEVER
from pipeline.rows import STATIC
from pipeline.state.declared import Stateful, array, number
from pipeline.units import DAY_MS, SECOND_MS

_MIX = 0x5851F42D4C957F2D


class Overlap(Stateful):
    """That is all from before the archive's last rows, and from their time each vessel's seconds that it had."""

    _before_t = number(NEVER)
    _cut_t = number(NEVER)
    _keys = array(np.int64)

    def begin(self, last_rows: np.ndarray, before_t: int, cut_t: int) -> None:
        self._before_t, self._cut_t, self._keys = before_t, cut_t, np.unique(_keys(last_rows))

    def among(self, rows: np.ndarray) -> np.ndarray:
        found = rows["t"] < self._before_t
        if len(self._keys):
            keys = _keys(rows)
            found |= self._keys.take(self._keys.searchsorted(keys), mode="clip") == keys
        return found

    def among_rejects(self, rejects: pa.Table) -> np.ndarray:
        return rejects["timestamp"].cast(pa.int64()).fill_null(self._cut_t + 1).to_numpy() <= self._cut_t

    def pass_time(self, now_t: int) -> None:
        if now_t > self._cut_t + DAY_MS:
            self._keys = self._keys[:0].copy()


def _keys(rows: np.ndarray) -> np.ndarray:
    """By the second, because an archive often has coarser times than its feed."""
    return rows["mmsi"] * _MIX + 2 * (rows["t"] // SECOND_MS) + (rows["flags"] & STATIC > 0)
