"""Flink's checkpoints and savepoints, by what their `_metadata` says.

Flink has no reader for it that works without the job's own classes and file systems, so the few facts that are needed
are found by their bytes. The layout is that of the pinned Flink and Kafka connector.
"""

import re
import struct
from dataclasses import dataclass
from typing import Self

from pipeline.errors import UserError
from pipeline.output.folder import Folder

CHECKPOINTS, SAVEPOINTS = "checkpoints", "savepoints"
_METADATA, _HEADER, _MAGIC = "_metadata", struct.Struct(">IIq"), 0x4960672D
_PATH = re.compile(rb"(?s)(..)((?:file|s3):/[^\0]*?)(/checkpoints/[0-9a-f]{32}/[\w-]+/[0-9a-f-]{36})")


@dataclass(frozen=True)
class Checkpoint:
    folder: Folder
    number: int
    """It rises through a job's life, over all resumes."""
    is_savepoint: bool
    metadata: bytes

    @classmethod
    def newest(cls, state: Folder) -> Self | None:
        """File times say nothing: a copy has new ones."""
        found = []
        for name in state.names(recursive=True):
            place, _, file = name.rpartition("/")
            if file == _METADATA and (metadata := state.get(name)) is not None:
                magic, _, number = _HEADER.unpack(metadata[: _HEADER.size].ljust(_HEADER.size))
                if magic != _MAGIC:
                    raise UserError(f"{state.location}/{name} is damaged. Restore it, or delete its folder.")
                found.append(cls(state / place, number, not place.startswith(CHECKPOINTS), metadata))
        return max(found, key=lambda each: each.number, default=None)

    def restore_settings(self) -> dict[str, str]:
        # Flink deletes a claimed checkpoint once it has a newer one. A savepoint stays the user's.
        mode = "NO_CLAIM" if self.is_savepoint else "CLAIM"
        return {"execution.state-recovery.path": self.folder.uri, "execution.state-recovery.claim-mode": mode}

    def point_at(self, state: Folder) -> None:
        """A checkpoint names its files by their whole paths. In a copy, Flink would read and delete the original's."""
        root = _java_text(f"file:{state.location}" if state.is_local else state.location)

        def moved(path: re.Match[bytes]) -> bytes:
            is_whole = int.from_bytes(path[1]) == len(path[2]) + len(path[3])
            return len(root + path[3]).to_bytes(2) + root + path[3] if is_whole else path[0]

        if not self.is_savepoint and (metadata := _PATH.sub(moved, self.metadata)) != self.metadata:
            self.folder.put(_METADATA, metadata)

    def offsets(self, topic: str) -> dict[int, int]:
        """The next offset of each partition that the source has read from."""
        name = len(topic).to_bytes(2) + topic.encode()
        size = len(name) + 20
        splits = re.findall(b"(?s)%b(.{12})" % re.escape(struct.pack(">iii", size + 8, 0, size) + name), self.metadata)
        return {partition: offset for partition, offset in map(struct.Struct(">iq").unpack, splits) if offset >= 0}

    def transactions(self, prefix: str) -> list[str]:
        """Those that the sink may have yet to commit."""
        named = re.findall(rb"(?s)(.)(%b-\d+-\d+)" % re.escape(prefix.encode()), self.metadata)
        return sorted({name[: ord(size)].decode() for size, name in named})


def _java_text(text: str) -> bytes:
    """As `writeUTF` has it: a character beyond the first 65,536 is two."""
    units = struct.iter_unpack(">H", text.encode("utf-16-be"))
    return "".join(chr(unit) for (unit,) in units).encode(errors="surrogatepass")
