"""Keeps partitions in step, where a vessel's reports are in several: on a topic that is not keyed by MMSI.

Kafka hands a backlog over a partition at a time, so one can be hours ahead of another. Rows then wait until every
partition has passed their time. Nothing waits on a keyed topic, nor while the job keeps up with a real-time feed.
"""

import heapq
from itertools import count
from typing import NamedTuple

import numpy as np

from pipeline.event_time.times import END_T, NEVER
from pipeline.rows import NO_ROWS, ROW, STATIC, take
from pipeline.state.arrays import Arrays, concatenated, conformed, with_room
from pipeline.state.declared import Stateful, array, number
from pipeline.units import HOUR_MS

MOST_ROWS = 8_000_000
"""How many rows may wait, over all shards. Past this, the oldest are let through."""
TICK_MS = 1_000
"""While rows wait, the shard must be woken this often, even if no message comes."""
# A partition's standing.
UNKNOWN = 0  # it has given no positions
CURRENT = 1  # its messages have just arrived, and are real time
REPLAYED = 2  # they have just arrived, with old times
BEHIND = 3  # they arrived a while ago
BACKLOG = 4  # it is known to hold more
AWAITED = 5  # it is known to hold some, and has given none
_PATIENCE_MS = np.array([0, 10_000, 10_000, 10_000, 300_000, 60_000])
"""For each standing, the silence after which the others go on without it."""
_PARTITION = np.dtype([("t", "i8"), ("standing", "i8"), ("silent_ms", "i8")])
# A real-time partition's messages entered Kafka this recently, and its reports are no older than a satellite's.
_JUST_ARRIVED_MS, _REAL_TIME_MS = 30_000, 4 * HOUR_MS


class Progress(NamedTuple):
    partition: int
    t: int
    """What is still to come from it is no earlier."""
    standing: int

    @classmethod
    def of(cls, partition: int, clock_t: int, has_backlog: bool, arrival_ms: int, wall_ms: int) -> "Progress":
        """`arrival_ms` is when the partition's last message entered Kafka."""
        if has_backlog or clock_t == NEVER:
            return cls(partition, clock_t, BACKLOG if has_backlog else UNKNOWN)
        if wall_ms - arrival_ms > _JUST_ARRIVED_MS:
            return cls(partition, clock_t, BEHIND)
        if wall_ms - clock_t > _REAL_TIME_MS:
            return cls(partition, clock_t, REPLAYED)
        return cls(partition, arrival_ms, CURRENT)


class Mixing(Stateful):
    """Notices a vessel in two partitions. It remembers a sample of vessels, since any one shows it."""

    _seen = array([("mmsi", "i8"), ("source", "i8")], shape=(1021,))
    is_mixed = number(0)

    def note(self, rows: np.ndarray) -> None:
        if not self.is_mixed and len(rows := take(rows, rows["flags"] & STATIC == 0)):
            places, seen = rows["mmsi"] % len(self._seen), self._seen
            for _ in ("against earlier batches", "within this one"):
                elsewhere = (seen["mmsi"][places] == rows["mmsi"]) & (seen["source"][places] != rows["source"])
                self.is_mixed |= int(elsewhere.any())
                seen["mmsi"][places], seen["source"][places] = rows["mmsi"], rows["source"]


class PartitionAlignment(Stateful):
    """`awaited` partitions hold messages at the start. For `opening_ms` all rows wait, in case others do too."""

    _partitions = array(_PARTITION)
    _wall_ms = number(0)
    _heard_ms = number(0)
    _opening_ms = number(0)

    def __init__(self, awaited: tuple[int, ...] = (), opening_ms: int = 0, most_rows: int = MOST_ROWS) -> None:
        self._mixing, self._opening_ms, self._most_rows = Mixing(), opening_ms, most_rows
        self._runs: list[tuple[int, int, np.ndarray]] = []  # a heap by first time
        self._order, self._rows, self.reports = count(), 0, 0
        self._note([Progress(partition, NEVER, AWAITED) for partition in awaited])

    @property
    def holds(self) -> bool:
        return bool(self._runs)

    @property
    def held(self) -> np.ndarray:
        return concatenated([NO_ROWS, *(run for _, _, run in self._runs)])

    @property
    def until_t(self) -> int:
        """Rows from this time on wait."""
        waited = self._partitions[self._partitions["silent_ms"] < _PATIENCE_MS[self._partitions["standing"]]]
        if self._opening_ms > 0 or (waited["standing"] == AWAITED).any():
            return NEVER
        if (waited["standing"] == CURRENT).any():  # beside real time, old times are a slow source and not a backlog
            waited = waited[waited["standing"] != REPLAYED]
        is_catching_up = (waited["standing"] != CURRENT).any()
        return int(waited["t"].min()) if self._mixing.is_mixed and is_catching_up else END_T

    def sift(self, rows: np.ndarray, progress: list[Progress], is_mixed: bool, wall_ms: int) -> np.ndarray:
        """The rows that can go on now."""
        self._pass_time(wall_ms, bool(progress))
        self._note(progress)
        self._mixing.is_mixed |= is_mixed
        if len(self._partitions) > 1:
            self._mixing.note(rows)
        if (until_t := self.until_t) == END_T and not self._runs:
            return rows
        self._hold(take(rows, np.argsort(rows["t"], kind="stable")))
        if self._rows > self._most_rows:
            until_t = max(until_t, int(np.quantile(self.held["t"], 0.1)) + 1)
        due = [NO_ROWS]
        while self._runs and self._runs[0][0] < until_t:
            run = heapq.heappop(self._runs)[2]
            self._count(run, -1)
            due.append(run[: (cut := run["t"].searchsorted(until_t))])
            self._hold(run[cut:])
        return concatenated(due)

    def parts(self) -> dict[str, Stateful]:
        return {"mixing": self._mixing}

    def state(self) -> Arrays:
        return super().state() | {"rows": self.held}

    def load(self, state: Arrays) -> None:
        self._partitions, self._opening_ms = self._partitions[:0], 0  # a job that resumes is past its start
        super().load(state)
        rows = conformed(state.get("rows", NO_ROWS), ROW)
        self._hold(take(rows, np.argsort(rows["t"], kind="stable")))

    def _pass_time(self, wall_ms: int, is_heard: bool) -> None:
        # Time in which the job itself stood still is no partition's silence.
        step_ms = min(max(wall_ms - self._wall_ms, 0), 2 * TICK_MS) if self._wall_ms else 0
        self._partitions["silent_ms"] += step_ms
        self._wall_ms, self._opening_ms = wall_ms, max(self._opening_ms - step_ms, 0)
        if is_heard:
            if wall_ms - self._heard_ms > _PATIENCE_MS[BEHIND]:  # after a pause in all, any may have a backlog
                self._partitions["silent_ms"] = 0
            self._heard_ms = wall_ms

    def _note(self, progress: list[Progress]) -> None:
        for partition, t, standing in progress:
            self._partitions = with_room(self._partitions, partition + 1, {"t": NEVER})
            was_t, _, silent_ms = self._partitions[partition].tolist()
            is_stuck = t == was_t and standing != BACKLOG
            self._partitions[partition] = was_t if t == NEVER else t, standing, silent_ms if is_stuck else 0

    def _hold(self, run: np.ndarray) -> None:
        if len(run):
            heapq.heappush(self._runs, (int(run["t"][0]), next(self._order), run))
            self._count(run, 1)

    def _count(self, run: np.ndarray, sign: int) -> None:
        self._rows += sign * len(run)
        self.reports += sign * int(np.count_nonzero(run["flags"] & STATIC == 0))
