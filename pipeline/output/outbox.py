"""A live job's results, kept until they are both in committed topics and in files.

Results go straight to Kafka, and a numbered receipt for each follows them into the same transaction. Flink commits it
when a checkpoint has completed, so a receipt that is read back committed proves two things. No restore can undo the
entries up to it: they may be written to files. And the earlier receipts that did not come were in a transaction that
Kafka aborted: their rows must be sent again.
"""

import secrets
import struct
from collections.abc import Callable, Iterable
from enum import IntEnum
from typing import NamedTuple, Self

from pipeline.errors import UserError

OVERTAKEN = "The job has already run on past this checkpoint"
_HEADER = struct.Struct("<BI")


class Kind(IntEnum):
    """The values are stored. 5 is taken by `upgrade.version_1`."""

    RESULT = 0
    UNSENT = 1
    """A result with no message to wait for."""
    RESENT = 2
    """For the topics only."""
    CUT = 3
    """The results since the last cut make one file a table and date. It is in the state, so a redo makes the same."""
    PROBE = 4
    """Only a receipt, to learn what became of those before it."""


_FOR_FILES, _WITH_ROWS = (Kind.RESULT, Kind.UNSENT), (Kind.RESULT, Kind.RESENT)


class Entry(NamedTuple):
    kind: Kind
    run: int
    """A restore uses the numbers after its checkpoint again. This tells their uses apart."""
    packed: bytes

    def to_bytes(self) -> bytes:
        return _HEADER.pack(self.kind, self.run) + self.packed

    @classmethod
    def from_bytes(cls, stored: bytes) -> Self:
        kind, run = _HEADER.unpack_from(stored)
        return cls(Kind(kind), run, stored[_HEADER.size :])


class Outbox:
    """Its state is its entries, of which `put` and `remove` hear every change, and `confirmed`."""

    def __init__(
        self,
        stored: Iterable[tuple[int, bytes]],
        confirmed: int,
        put: Callable[[int, bytes], object] = lambda number, entry: None,
        remove: Callable[[int], object] = lambda number: None,
    ) -> None:
        self.entries = {number: Entry.from_bytes(entry) for number, entry in sorted(stored)}
        self.confirmed = confirmed
        """The receipts before this number have come, or their rows were sent again."""
        self.next_number = max(confirmed, max(self.entries, default=-1) + 1)
        self.run, self.held_bytes, self.uncut_bytes = secrets.randbits(32), 0, 0
        self._put, self._remove, self._covered = put, remove, 0
        for entry in self.entries.values():
            self._measure(entry)

    def add(self, kind: Kind, packed: bytes = b"") -> int:
        number, self.next_number = self.next_number, self.next_number + 1
        self.entries[number] = entry = Entry(kind, self.run, packed)
        self._put(number, entry.to_bytes())
        self._measure(entry)
        return number

    def cover_all(self) -> None:
        """For entries that came out of a completed checkpoint."""
        if self.uncut_bytes:
            self.add(Kind.CUT)
        self._covered = self.next_number

    def confirm(self, number: int, run: int) -> list[bytes]:
        """Take a committed receipt. Returns the results that Kafka has lost."""
        if number < self.confirmed:
            return []
        if number not in self.entries or self.entries[number].run != run:
            raise UserError(f"{OVERTAKEN}: its topics hold later rows.")
        passed = (self.entries[each] for each in range(self.confirmed, number))
        self.confirmed = number + 1
        return [entry.packed for entry in passed if entry.kind in _WITH_ROWS]

    @property
    def awaits_receipt(self) -> bool:
        waiting = (self.entries[number].kind for number in range(self.confirmed, self.next_number))
        return any(kind in (*_WITH_ROWS, Kind.CUT) for kind in waiting)

    def cuts(self, written: int) -> dict[int, list[Entry]]:
        """What may be written now, from the number `written` on: each cut's entries, by its number."""
        found, entries = {}, []
        for number in range(max(written, next(iter(self.entries), self.next_number)), self.next_number):
            if number >= max(self._covered, self.confirmed):
                break
            if (entry := self.entries[number]).kind in _FOR_FILES:
                entries.append(entry)
            elif entry.kind == Kind.CUT:
                found[number], entries = entries, []
        return found

    def forget(self, written: int) -> None:
        for number in range(next(iter(self.entries), self.next_number), min(written, self.confirmed)):
            self.held_bytes -= len(self.entries.pop(number).packed)
            self._remove(number)

    def _measure(self, entry: Entry) -> None:
        self.held_bytes += len(entry.packed)
        if entry.kind in _FOR_FILES:
            self.uncut_bytes += _HEADER.size + len(entry.packed)
        elif entry.kind == Kind.CUT:
            self.uncut_bytes = 0
