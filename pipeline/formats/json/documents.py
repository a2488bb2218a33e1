"""JSON that is not one object a line: arrays, GeoJSON collections and indented objects, of any size."""

import codecs
import json
import re
from collections.abc import Iterable, Iterator

import numpy as np

from pipeline.formats.records.fields import MAX_RAW_CHARACTERS, MAX_RECORD_BYTES, DamageError
from pipeline.formats.sources.files import READ_ERRORS
from pipeline.formats.sources.lines import Lines

_RECORDS_A_BLOCK = 10_000
_BLOCK_CHARACTERS = 4 << 20
# Outside the records, only brackets matter, and strings and comments because they may hold brackets.
_TOKEN = re.compile(r'[\[\]{}]|"(?:[^"\\\n]|\\.)*+"|//[^\n]*')
_HOLDS_RECORDS = re.compile(r'"features"\s*+:\s*+\[|"[^"]*+"\s*+:\s*+\[\s*+\{[^\]]{0,2000}?(mmsi|"lat)', re.IGNORECASE)
_MAX_ARRAY_DEPTH = 1_024
_MOST_UNCLOSED_IN_A_ROW = 10
_OPENING = re.compile(r'\{\s*"[^"\n]{0,100}"')
_DECODER = json.JSONDecoder()


def holds_records(text: str) -> bool:
    """Whether the object that starts `text` is an envelope around an array of records."""
    depth = 0
    for token in _TOKEN.finditer(text):
        depth += (token[0] in "[{") - (token[0] in "]}")
        if depth <= 0 and token[0] in "]}":
            return False
        if depth == 1 and _HOLDS_RECORDS.match(text, token.start()):
            return True
    return False


def record_blocks(chunks: Iterable[bytes]) -> Iterator[Lines]:
    """A document's records, one a line. A position is a record's number."""
    held: list[str] = []
    first, size = 1, 0
    try:
        for record in _records(chunks):
            held.append(record)
            size += len(record)
            if len(held) == _RECORDS_A_BLOCK or size > _BLOCK_CHARACTERS:
                yield _as_lines(held, first)
                held, first, size = [], first + len(held), 0
    except READ_ERRORS:
        yield _as_lines(held, first)
        raise
    yield _as_lines(held, first)


def _as_lines(records: list[str], first: int) -> Lines:
    lines, too_long = [], []
    for number, record in enumerate(records, first):
        if len(record) > MAX_RECORD_BYTES:
            too_long.append((number, record[:MAX_RAW_CHARACTERS]))
        lines.append(b"\n" if len(record) > MAX_RECORD_BYTES else record.replace("\n", " ").encode() + b"\n")
    return Lines(b"".join(lines), np.cumsum([0, *map(len, lines)]), first + np.arange(len(lines)), too_long)


class _Window:
    """Text that always reaches two records past `at`, unless the input has ended."""

    def __init__(self, chunks: Iterable[bytes]) -> None:
        self.text, self.at = "", 0
        self.error: Exception | None = None
        self._texts = codecs.iterdecode(chunks, "utf-8-sig", "replace")

    def fill(self) -> bool:
        while len(self.text) - self.at <= 2 * MAX_RECORD_BYTES and not self.error:
            try:
                self.text, self.at = self.text[self.at :] + next(self._texts), 0
            except StopIteration:
                break
            except READ_ERRORS as error:
                self.error = error
        return self.at < len(self.text)

    def find(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        """The next match, with room for a whole record after it."""
        while self.fill():
            found = pattern.search(self.text, self.at, self.at + 2 * MAX_RECORD_BYTES)
            if found and found.start() - self.at < MAX_RECORD_BYTES:
                self.at = found.start()
                return found
            self.at += MAX_RECORD_BYTES
        return None


def _records(chunks: Iterable[bytes]) -> Iterator[str]:
    window, depth, envelope, unclosed = _Window(chunks), 0, False, 0
    while token := window.find(_TOKEN):
        text, at = window.text, window.at
        window.at = token.end()
        if token[0] == "{" and depth == 0 and holds_records(text[at : at + MAX_RECORD_BYTES]):
            depth, envelope = 1, True
        elif token[0] == "{":
            try:
                window.at = _DECODER.raw_decode(text, at)[1]
            except (ValueError, RecursionError):
                record, is_closed = _skip_broken(window, at)
                unclosed = 0 if is_closed else unclosed + 1
                if unclosed > _MOST_UNCLOSED_IN_A_ROW:
                    raise DamageError("its records are too long, nested too deeply, or not JSON") from None
                yield record
                continue
            unclosed = 0
            if not (envelope and depth == 1):
                yield text[at : window.at]
        elif token[0] == "[":
            depth += 1
            if depth > _MAX_ARRAY_DEPTH:
                raise DamageError(f"its arrays are nested more than {_MAX_ARRAY_DEPTH:,} deep")
        elif token[0] in "]}":
            depth = max(depth - 1, 0)
            envelope = envelope and depth > 0
    if window.error:
        raise window.error
    if depth:
        raise DamageError("the JSON ends before its closing bracket")


def _skip_broken(window: _Window, start: int) -> tuple[str, bool]:
    """Move past an object that is not JSON: to its closing brace or, if it has none, to the next that opens alike."""
    text, depth = window.text, 0
    for token in _TOKEN.finditer(text, start, start + MAX_RECORD_BYTES):
        depth += (token[0] == "{") - (token[0] == "}")
        if depth == 0:
            window.at = token.end()
            return text[start : window.at], True
    opening = _OPENING.match(text, start)
    following = opening and window.find(re.compile(re.escape(opening[0])))
    if not following:
        raise window.error or DamageError("the JSON breaks off within a record")
    return text[start : following.start() if window.text is text else None][: MAX_RECORD_BYTES + 1], False
