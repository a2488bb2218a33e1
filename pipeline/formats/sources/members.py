"""Members of an archive that can only be unpacked from its start. Taken in their order, they cost one pass."""

import io
import threading
from collections.abc import Callable, Iterator

from pipeline.formats.records.fields import DamageError

# A member's opening is read several times over.
_KEPT_BYTES = 32 << 20


class Forward:
    """Reads anywhere in a stream. To go back further than it remembers, it starts again."""

    def __init__(self, chunks: Callable[..., Iterator[bytes]], can_seek: bool) -> None:
        self._chunks_from, self._can_seek, self._lock = chunks, can_seek, threading.Lock()
        self._chunks: Iterator[bytes] | None = None
        self._kept, self._start = bytearray(), 0

    def read(self, at: int, size: int) -> bytes:
        """Short only at the end, or before a break, whose error the next read raises."""
        with self._lock:
            is_broken = self._chunks is None and at >= self._start + len(self._kept)
            if is_broken or at < self._start or (self._can_seek and at > self._start + len(self._kept)):
                self._kept, self._start = bytearray(), at if self._can_seek else 0
                self._chunks = self._chunks_from(self._start)
            while self._chunks and at + size > self._start + len(self._kept):
                chunks, self._chunks = self._chunks, None
                try:
                    chunk = next(chunks, b"")
                except Exception:
                    if at < self._start + len(self._kept):
                        break
                    raise
                self._chunks = chunks
                if not chunk:
                    break
                self._kept += chunk
                surplus = max(min(len(self._kept) - _KEPT_BYTES, at - self._start), 0)
                del self._kept[:surplus]
                self._start += surplus
            return bytes(self._kept[at - self._start : at - self._start + size])


class Member(io.RawIOBase):
    def __init__(self, archive: Forward, start: int, end: int | None) -> None:
        self._archive, self._start, self._end, self._at = archive, start, end, start

    def readable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._at = offset + (self._at if whence == io.SEEK_CUR else self._start)
        return self._at - self._start

    def readinto(self, buffer: memoryview) -> int:  # type: ignore[override]
        size = len(buffer) if self._end is None else min(len(buffer), self._end - self._at)
        data = self._archive.read(self._at, size) if size else b""
        if size and not data and self._end is not None:
            raise DamageError("the archive ends in the middle of it")
        buffer[: len(data)] = data
        self._at += len(data)
        return len(data)
