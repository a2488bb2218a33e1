"""Lets packets wait in files while Flink sorts only their addresses. Writers and readers must share a disk."""

import struct
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

_ADDRESS = struct.Struct("<IQI")
Record = tuple[int, int, bytes]
"""Shard, first time and packet."""


@dataclass(frozen=True)
class Spool:
    folder: Path | None
    """None on a cluster, where the packets themselves go through Flink."""

    def sent(self, writer: int, records: Iterable[Record]) -> Iterator[Record]:
        if self.folder is None:
            yield from records
            return
        with (self.folder / f"packets-{writer}").open("wb") as file:
            for shard, first_t, packet in records:
                yield shard, first_t, _ADDRESS.pack(writer, file.tell(), file.write(packet))

    def received(self, sent: bytes) -> bytes:
        """Call it only after every writer's `sent` has ended, or the file may not be complete."""
        if self.folder is None:
            return sent
        writer, offset, size = _ADDRESS.unpack(sent)
        with (self.folder / f"packets-{writer}").open("rb") as file:
            file.seek(offset)
            return file.read(size)
