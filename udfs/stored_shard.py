"""A shard in Flink's keyed state: a snapshot, and a journal of the entries since.

A snapshot of the world's shard is 60 MB, and packing that or handing it to the JVM at once would hold up every label.
So a thread packs a copy, and there are two places for a snapshot and its journal. One is current, while the other is
filled a part at a time.
"""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
from pyflink.common import Types
from pyflink.datastream import RuntimeContext
from pyflink.datastream.state import MapStateDescriptor, ValueStateDescriptor

from pipeline.state.arrays import Arrays
from pipeline.state.stored import to_buffer
from udfs.records import BYTES
from udfs.uncached_list import UncachedList

_PART_BYTES, _FEWEST_PARTS = 2 << 20, 4
# A backlog comes as few, large entries. At one part an entry, all shards would hold a snapshot in memory at once.
_ENTRY_BYTES_A_PART = 32 << 10
# A journal is replayed on restore, so it ends at this many entries, or at this share of its snapshot's size.
_JOURNAL_ENTRIES, _JOURNAL_SHARE, _SMALLEST_JOURNAL_BYTES = 600, 0.4, 256 << 10


class ShardStates:
    """Flink's keyed states. They always show the shard whose record is being processed."""

    def __init__(self, context: RuntimeContext) -> None:
        self.current = context.get_state(ValueStateDescriptor("current", Types.INT()))
        self.snapshots = [
            context.get_map_state(MapStateDescriptor(f"snapshot {place}", Types.INT(), BYTES)) for place in (0, 1)
        ]
        self.journals = [UncachedList(context, f"journal {place}") for place in (0, 1)]
        self._packer, self._packing = ThreadPoolExecutor(1), False

    def pack(self, state: Callable[[], Arrays]) -> Future[pa.Buffer] | None:
        """Starts to pack a copy of the state, or returns None while another shard's copy is still in memory."""
        if self._packing:
            return None
        self._packing = True
        packed = self._packer.submit(to_buffer, {name: _copy(array) for name, array in state().items()})
        packed.add_done_callback(lambda _: setattr(self, "_packing", False))
        return packed


@dataclass
class StoredShard:
    """One key's use of those states. Call `read` first."""

    states: ShardStates
    full_at: float
    """The share of a journal's limits at which this shard takes a snapshot."""
    _place: int = 0
    _snapshot_bytes: int = 0
    _journal_bytes: int = 0
    _journal_entries: int = 0
    _packed: Future[pa.Buffer] | None = None
    _unwritten: list[tuple[int, memoryview]] = field(default_factory=list)

    def read(self) -> tuple[bytes, list[bytes]]:
        self._place = self.states.current.value() or 0
        parts, at = [], 0
        while part := self.states.snapshots[self._place].get(at):  # to iterate, the JVM would hold them all at once
            parts.append(part)
            at += len(part)
        snapshot, journal = b"".join(parts), self.states.journals[self._place].get()
        self._snapshot_bytes = len(snapshot)
        self._journal_bytes, self._journal_entries = sum(map(len, journal)), len(journal)
        return snapshot, journal

    def add(self, entry: bytes, state: Callable[[], Arrays]) -> None:
        """`state` gives the shard as it is after that entry."""
        self.states.journals[self._place].add(entry)
        self._journal_bytes += len(entry)
        self._journal_entries += 1
        most_bytes = max(_SMALLEST_JOURNAL_BYTES, _JOURNAL_SHARE * self._snapshot_bytes)
        if self._packed and self._packed.done():
            self._cut(self._packed.result())
        if self._packed or self._unwritten:
            self.states.journals[1 - self._place].add(entry)
            for _ in range(min(1 + len(entry) // _ENTRY_BYTES_A_PART, len(self._unwritten))):
                self._write_part()
        elif max(self._journal_bytes / most_bytes, self._journal_entries / _JOURNAL_ENTRIES) >= self.full_at:
            self._packed = self.states.pack(state)
            if self._packed:
                self._begin()

    def replace(self, snapshot: bytes) -> None:
        self._begin()
        self._cut(snapshot)
        parts = self.states.snapshots[1 - self._place]
        while self._unwritten:
            self._write_part()
            # Else PyFlink would hold every shard's snapshot until the bundle ends, and the JVM get each at once.
            parts.get_internal_state().commit()

    def _begin(self) -> None:
        self._clear(1 - self._place)  # a crash may have left half a snapshot there
        self._journal_bytes = self._journal_entries = 0

    def _cut(self, snapshot: bytes | pa.Buffer) -> None:
        size, whole = min(_PART_BYTES, len(snapshot) // _FEWEST_PARTS + 1), memoryview(snapshot)
        self._unwritten = [(at, whole[at : at + size]) for at in range(0, len(snapshot), size)]
        self._snapshot_bytes, self._packed = len(snapshot), None

    def _write_part(self) -> None:
        at, part = self._unwritten.pop()
        self.states.snapshots[1 - self._place].put(at, bytes(part))
        if not self._unwritten:
            self._clear(self._place)
            self._place = 1 - self._place
            self.states.current.update(self._place)

    def _clear(self, place: int) -> None:
        self.states.snapshots[place].clear()
        self.states.journals[place].clear()


def _copy(array: np.ndarray) -> np.ndarray:
    """As bytes: NumPy would copy structured rows field by field."""
    whole = np.ascontiguousarray(array).reshape(-1).view(np.uint8).copy()
    return whole.view(array.dtype).reshape(array.shape)
