"""JSON that is not one record a line: arrays, indented objects, and envelopes around lists of records, of any size."""

import codecs
import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress

import numpy as np

from pipeline.formats.json.envelopes import Envelopes, holds_records
from pipeline.formats.records.fields import MAX_RAW_CHARACTERS, MAX_RECORD_BYTES, DamageError, raw_text
from pipeline.formats.sources.files import READ_ERRORS
from pipeline.formats.sources.lines import Lines
from pipeline.formats.sources.text import as_utf8

_RECORDS_A_BLOCK = 10_000
_BLOCK_CHARACTERS = 4 << 20
# Outside the records, only brackets and keys matter, and strings and comments because they may hold brackets.
_TOKEN = re.compile(r'[\[\]{}]|"((?:[^"\\\n]|\\.)*+)"(\s*+:\s*+)?|//[^\n]*')
_LIST_OF_OBJECTS = re.compile(r"\[\s*+\{")
_EMPTY_COLLECTION = re.compile(r'\{[^\[]{0,500}?"features"\s*+:\s*+\[\s*+\]')
_MAX_DEPTH, _MOST_ENVELOPES = 1_024, 16
_MOST_UNCLOSED_IN_A_ROW = 10
_OPENING = re.compile(r'\{\s*"[^"\n]{0,100}"')
_DECODER = json.JSONDecoder()


def opens_envelope(text: bytes, option: str | None) -> bool:
    """Whether the object that starts `text` has its records in a list."""
    return _object_at(text.decode(errors="replace"), 0, option, any_list=False)[1]


def records_in(message: bytes, option: str | None) -> list[bytes]:
    """Those of one line or message, which is sound JSON."""
    with suppress(DamageError):
        return [record.encode(errors="surrogateescape") for record in _records([message], option)]
    return []


def record_blocks(chunks: Iterable[bytes], option: str | None, any_list: bool = False) -> Iterator[Lines]:
    """A document's records, one a line. A position is a record's number.

    With `any_list`, objects in a list are taken for records even if their keys are unknown.
    """
    held: list[str] = []
    first, size = 1, 0
    try:
        for record in _records(chunks, option, any_list):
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
            too_long.append((number, raw_text(record[:MAX_RAW_CHARACTERS].encode(errors="surrogateescape"))))
        lines.append("\n" if len(record) > MAX_RECORD_BYTES else record.replace("\n", " ") + "\n")
    return Lines.of(as_utf8("".join(lines).encode(errors="surrogateescape")), first + np.arange(len(lines)), too_long)


class _Window:
    """Text that always reaches two records past `at`, unless the input has ended."""

    def __init__(self, chunks: Iterable[bytes]) -> None:
        self.text, self.at = "", 0
        self.error: Exception | None = None
        self._texts = codecs.iterdecode(chunks, "utf-8", "surrogateescape")

    def fill(self) -> bool:
        while len(self.text) - self.at <= 2 * MAX_RECORD_BYTES and not self.error:
            try:
                more = next(self._texts)
                self.text, self.at = self.text[self.at :] + more, 0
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


def _records(chunks: Iterable[bytes], option: str | None, any_list: bool = False) -> Iterator[str]:
    envelopes = Envelopes(option)
    try:
        yield from _walk(_Window(chunks), envelopes, option, any_list)
    except READ_ERRORS:
        yield from envelopes.release()
        raise


def _walk(window: _Window, envelopes: Envelopes, option: str | None, any_list: bool) -> Iterator[str]:
    brackets: list[str] = []
    unclosed, key = 0, ""
    while token := window.find(_TOKEN):
        text, at = window.text, window.at
        window.at = token.end()
        is_member = brackets[-1:] == ["{"]
        if token[2] and is_member:
            key = token[1]
            if not text.startswith(("{", "["), window.at):
                with suppress(ValueError):
                    value, window.at = _DECODER.raw_decode(text, window.at)
                    envelopes.note(key, value)
        elif token[0] == "{":
            parsed, is_envelope = _object_at(text, at, option, any_list)
            if is_envelope:
                brackets.append("{")
                if brackets.count("{") > _MOST_ENVELOPES:
                    raise DamageError(f"its records are nested in more than {_MOST_ENVELOPES} objects")
                envelopes.enter(key if is_member else None)
            elif parsed and is_member:
                envelopes.note(key, parsed[0])
                window.at = parsed[1]
            elif parsed:
                window.at, unclosed = parsed[1], 0
                yield from envelopes.take(text[at : window.at], parsed[0])
            else:
                record, is_closed = _skip_broken(window, at)
                if (unclosed := 0 if is_closed else unclosed + 1) > _MOST_UNCLOSED_IN_A_ROW:
                    raise DamageError("its records are too long, nested too deeply, or not JSON")
                yield from envelopes.take(record, {})
        elif token[0] == "[":
            brackets.append("[")
            if is_member:
                envelopes.open_list(key)
        elif token[0] in "]}" and brackets and brackets.pop() == "{":
            yield from envelopes.leave()
        if len(brackets) > _MAX_DEPTH:
            raise DamageError(f"it is nested more than {_MAX_DEPTH:,} deep")
    if window.error:
        raise window.error
    if brackets:
        raise DamageError("the JSON ends before its closing bracket")


def _object_at(text: str, at: int, option: str | None, any_list: bool) -> tuple[tuple[dict, int] | None, bool]:
    """The object and its end, unless it is broken or reaches past the text; and whether it is an envelope."""
    try:
        value, end = _DECODER.raw_decode(text, at)
    except (ValueError, RecursionError):
        return None, bool(_LIST_OF_OBJECTS.search(text, at, _end_of(text, at) or at + MAX_RECORD_BYTES))
    if text.find("[", at, end) < 0:
        return (value, end), False
    if _LIST_OF_OBJECTS.search(text, at, end):
        return (value, end), any_list or end - at > MAX_RECORD_BYTES or holds_records(value, option)
    return (value, end), bool(_EMPTY_COLLECTION.match(text, at, end))


def _end_of(text: str, start: int) -> int | None:
    depth = 0
    for token in _TOKEN.finditer(text, start, start + MAX_RECORD_BYTES):
        depth += (token[0] == "{") - (token[0] == "}")
        if depth == 0:
            return token.end()
    return None


def _skip_broken(window: _Window, start: int) -> tuple[str, bool]:
    """Move past an object that is not JSON: to its closing brace or, if it has none, to the next that opens alike."""
    text = window.text
    if end := _end_of(text, start):
        window.at = end
        return text[start:end], True
    opening = _OPENING.match(text, start)
    following = opening and window.find(re.compile(re.escape(opening[0])))
    if not following:
        raise window.error or DamageError("the JSON breaks off within a record")
    return text[start : following.start() if window.text is text else None][: MAX_RECORD_BYTES + 1], False
