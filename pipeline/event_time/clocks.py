"""How far a live feed has got, in its reports' own time. Each partition has a clock, so a slow one harms no other."""

import numpy as np

from pipeline.event_time.times import NEVER
from pipeline.state.arrays import with_room
from pipeline.state.declared import Stateful, array, number

RECENT_REPORTS = 255
IDLE_MS = 30_000
"""A partition whose clock has stood for this long, while others moved, follows their clocks."""
_FEWEST_REPORTS = 5
_LONGEST_STEP_MS = 1_000
_CLOCK = np.dtype([("t", "i8"), ("highest_t", "i8"), ("idle_ms", "i8")])


class RecentMedian:
    """A partition's clock: the median time of its last reports, which a few wrong ones cannot move.

    It is no part of the job's state: a new one is right again after a few reports.
    """

    def __init__(self) -> None:
        self._recent, self.t = np.zeros(0, np.int64), NEVER

    def after(self, times: np.ndarray) -> int:
        self._recent = recent = np.concatenate([self._recent, times])[-RECENT_REPORTS:]
        self.t = int(np.sort(recent)[(len(recent) - 1) // 2]) if len(recent) >= _FEWEST_REPORTS else NEVER
        return self.t


class FeedClocks(Stateful):
    """A shard's copy of every partition's clock. `awaited` partitions hold messages that it has yet to see."""

    _clocks = array(_CLOCK)
    _wall_ms = number(0)

    def __init__(self, awaited: tuple[int, ...] = ()) -> None:
        self._know(max(awaited, default=0))
        self._clocks["idle_ms"][list(awaited)] = 0

    def set(self, readings: list[tuple[int, int]], without_positions: list[int], wall_ms: int) -> None:
        """A partition whose clock does not move is idle, so static messages or a stuck receiver hold up no other."""
        if not readings and not without_positions:
            return
        # Time in which the job stood still makes no partition idle.
        self._clocks["idle_ms"] += min(max(wall_ms - self._wall_ms, 0), _LONGEST_STEP_MS)
        self._wall_ms = wall_ms
        for partition in without_positions:
            self._know(partition)
            if self._clocks["t"][partition] == NEVER:
                self._clocks["idle_ms"][partition] = IDLE_MS
        for partition, t in readings:
            self._know(partition)
            old_t, highest_t, _ = self._clocks[partition].tolist()
            if t != NEVER and (t := min(t, wall_ms)) != old_t:
                self._clocks[partition] = t, max(t, highest_t), 0

    def highest_t(self, partitions: np.ndarray) -> np.ndarray:
        return self._clocks["highest_t"].take(partitions, mode="clip")

    def now_t(self) -> np.ndarray:
        """Each partition's time. An idle one has at least that of the slowest that is not idle."""
        times, idle = self._clocks["t"], self._clocks["idle_ms"] >= IDLE_MS
        return (
            np.where(idle, np.maximum(times, times[~idle].min()), times)
            if not idle.all()
            else np.full(len(times), times.max())
        )

    def _know(self, partition: int) -> None:
        if partition >= (known := len(self._clocks)):
            self._clocks = with_room(self._clocks, partition + 1)
            self._clocks[known:] = NEVER, NEVER, IDLE_MS
