"""Cuts a stream of bytes into blocks of whole lines, in bounded memory."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np

from pipeline.formats.records.fields import MAX_RECORD_BYTES, Locate, Refusal, raw_text
from pipeline.formats.sources.files import READ_ERRORS
from pipeline.formats.sources.text import as_utf8

BLOCK_BYTES = 4 << 20
_CACHED_BYTES = 1 << 17
# Short lines cost memory by their number, not their bytes.
_MOST_LINES = 200_000
_LONE_RETURN = re.compile(rb"\r(?!\n)")


@dataclass(frozen=True)
class Lines:
    text: bytes
    """Valid UTF-8, in which every line ends with a line feed."""
    offsets: np.ndarray
    """Where each line starts in `text`, and where the last ends."""
    record_numbers: np.ndarray
    too_long: list[tuple[int, str]] = field(default_factory=list)
    """The position and start of each line that was over the limit. In `text` it is empty."""
    unended: bool = False
    """The input stopped without a line end."""

    @staticmethod
    def of(text: bytes, record_numbers: np.ndarray, too_long: list[tuple[int, str]]) -> "Lines":
        return Lines(text, _offsets(text), record_numbers, too_long)

    def line(self, index: int) -> bytes:
        return self.text[self.offsets[index] : self.offsets[index + 1]]

    def split(self) -> list[bytes]:
        return self.text.split(b"\n")[:-1]

    def raw(self, indices: np.ndarray) -> list[str]:
        spans = zip(self.offsets[indices].tolist(), self.offsets[indices + 1].tolist(), strict=True)
        return [raw_text(self.text[start:end]) for start, end in spans]

    def after(self, count: int) -> "Lines":
        count = min(count, len(self.record_numbers))
        start = self.offsets[count]
        return Lines(
            self.text[start:], self.offsets[count:] - start, self.record_numbers[count:], self.too_long, self.unended
        )

    def refusals(self, locate: Locate) -> list[Refusal]:
        return [Refusal("too_long", locate(number), raw) for number, raw in self.too_long]


def blocks(chunks: Iterable[bytes], start: int = 0, size: int = BLOCK_BYTES) -> Iterator[Lines]:
    """From the start of a file, a position is a line number; from further on, it is the line's first byte.

    If `chunks` breaks, the whole lines before the break are given first, and then its error is raised.
    """
    offset, line = start, 1
    for block, skipped in _whole_lines(chunks, size):
        unended = not block.endswith((b"\n", b"\r"))
        if b"\r" in block and block.count(b"\r") != block.count(b"\r\n"):
            block = _LONE_RETURN.sub(b"\n", block)
        block += b"\n" * unended
        offsets = _offsets(block)
        for first in range(0, len(offsets) - 1, _MOST_LINES):
            some = offsets[first : first + _MOST_LINES + 1]
            record_numbers = (
                offset + some[:-1] + skipped * (some[:-1] > 0) if start else line + np.arange(len(some) - 1)
            )
            yield _checked(
                block[some[0] : some[-1]], some - some[0], record_numbers, unended and some[-1] == len(block)
            )
            line += len(record_numbers)
        offset += len(block) + skipped


def _whole_lines(chunks: Iterable[bytes], size: int) -> Iterator[tuple[bytes, int]]:
    """Blocks, each with the number of bytes that were left out of its first line because it was too long."""
    held: list[bytes] = []
    count = skipped = 0
    try:
        for chunk in chunks:
            held.append(chunk)
            count += len(chunk)
            if count < size:
                continue
            if end := _last_line_end(chunk):  # Nearly always, and it spares a copy.
                yield b"".join([*held[:-1], memoryview(chunk)[:end]]), skipped
                held, skipped = [chunk[end:]], 0
            elif end := _last_line_end(block := b"".join(held)):
                yield block[:end], skipped
                held, skipped = [block[end:]], 0
            else:
                held = [block[: MAX_RECORD_BYTES + 2] + block[MAX_RECORD_BYTES + 2 :][-1:]]
                skipped += len(block) - len(held[0])
            count = len(held[0])
    except READ_ERRORS:
        block = b"".join(held)
        if end := _last_line_end(block):
            yield block[:end], skipped
        raise
    if count:
        yield b"".join(held), skipped


def _last_line_end(block: bytes) -> int:
    # A return at the very end may be half of a Windows line end.
    feed = block.rfind(b"\n")
    return max(feed, block.rfind(b"\r", feed + 1, -1)) + 1


def _offsets(block: bytes) -> np.ndarray:
    codes, starts = np.frombuffer(block, np.uint8), range(0, len(block), _CACHED_BYTES)
    return np.concatenate(
        [[0], *(np.flatnonzero(codes[at : at + _CACHED_BYTES] == ord("\n")) + at + 1 for at in starts)]
    )


def _checked(text: bytes, offsets: np.ndarray, record_numbers: np.ndarray, unended: bool) -> Lines:
    too_long = []
    if len(long := np.flatnonzero(np.diff(offsets) > MAX_RECORD_BYTES + 1)):
        lines = text.split(b"\n")
        for index in long:
            too_long.append((int(record_numbers[index]), raw_text(lines[index])))
            lines[index] = b""
        text = b"\n".join(lines)
    if too_long or not text.isascii():
        offsets = _offsets(text := as_utf8(text))
    return Lines(text, offsets, record_numbers, too_long, bool(unended))
