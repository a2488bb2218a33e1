"""What a file is, from its opening. Its name does not matter."""

import codecs
import re
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress

from pipeline.errors import UserError
from pipeline.formats.csv.delimited import CsvLayout, csv_layout
from pipeline.formats.json.documents import opens_envelope, record_blocks
from pipeline.formats.json.objects import JsonLayout, layouts_of, parse
from pipeline.formats.nmea.layout import NmeaLayout
from pipeline.formats.nmea.sentences import AIS_SENTENCE
from pipeline.formats.nmea.wrapped import wraps_sentences
from pipeline.formats.records.fields import MAX_RECORD_BYTES, DamageError
from pipeline.formats.sources.files import READ_ERRORS, Source
from pipeline.formats.sources.lines import Lines, blocks
from pipeline.formats.values.names import DECLARED, POSITION, Columns, fields_in, missing_from, unknown_columns

HEAD_BYTES = 2 * MAX_RECORD_BYTES
_SAMPLE_LINES = 300
_JSON_START = re.compile(rb'^\s*+(\{\s*+["}]|\[\s*+[\[{\]])', re.MULTILINE)
_JSON_LINE = re.compile(rb'^\{ ?"', re.MULTILINE)
_BEFORE_JSON = re.compile(rb"(\s*+(//|#|```)[^\n]*+)*+\s*+")
_NMEA_LINE = re.compile(rb"^(\\[a-z0-9]\w*:|\$[A-Z]{4,5},)", re.MULTILINE)
_NOT_TEXT = re.compile(rb"[\0-\x08\x0e-\x1f]")
# Where a format's mark is, the mark, and what to do about it.
_OTHER_FORMATS = (
    (0, b"PAR1", "it is a compressed Parquet file. Unpack it first"),
    (0, b"PK\x03\x04", "it is an archive inside another. Unpack it first"),
    (257, b"ustar", "it is an archive inside another. Unpack it first"),
    (0, b"\x1f\x8b", "it is compressed twice. Unpack it first"),
    (0, b"\x28\xb5\x2f\xfd", "it is compressed twice. Unpack it first"),
    (0, b"\xfd7zXZ", "it is compressed twice. Unpack it first"),
    (0, b"7z\xbc\xaf", "it is a 7-Zip archive. Unpack it first"),
    (0, b"Rar!", "it is a RAR archive. Unpack it first"),
)


Head = tuple[bytes, Exception | None]


def head_of(source: Source) -> Head:
    """The opening, or as much of it as can be read and what stopped that."""
    head = b""
    try:
        for chunk in source.chunks(size=HEAD_BYTES):
            head += chunk
            if len(head) >= HEAD_BYTES:
                break
    except READ_ERRORS as error:
        return head, error
    return head, None


def text_layout(
    file: str,
    head: bytes,
    option: str | None,
    whole: Callable[[], Iterable[bytes]] | None = None,
    spared: Collection[str] = (),
) -> tuple[CsvLayout | JsonLayout | NmeaLayout, Lines]:
    """Also the first records, to check the layout on. `whole` reads the file, if its opening is not enough.

    `spared` are required fields that it may lack.
    """
    for offset, mark, advice in _OTHER_FORMATS:
        if head.startswith(mark, offset):
            raise UserError(f"{file}: {advice}.")
    whole_lines = head[: head.rfind(b"\n") + 1] if len(head) >= HEAD_BYTES else b""
    lines = next(blocks([whole_lines or head], size=len(head) + 1), None)
    if lines is None or not (lines.text.strip() or lines.too_long):
        raise DamageError("it is empty")
    text = head.removeprefix(codecs.BOM_UTF8).replace(b"\r", b"\n")
    text = text[_BEFORE_JSON.match(text).end() :]  # type: ignore[union-attr]
    if _JSON_START.match(text) or len(_JSON_LINE.findall(text)) > text.count(b"\n") / 3:
        return _json_layout(file, text, _first(lines), option, whole, spared)
    if AIS_SENTENCE.search(text) or _NMEA_LINE.match(text):
        with suppress(UserError, DamageError):  # A table may have the sentence beside the decoded fields.
            return _csv(file, lines, option)
        return NmeaLayout.under_title(lines), _first(lines)
    try:
        return _csv(file, lines, option, spared)
    except UserError as error:
        if len(_NOT_TEXT.findall(text[:1000])) > len(text[:1000]) / 30:
            raise DamageError("it is not CSV, JSON, NMEA or Parquet") from error
        raise


def _csv(file: str, lines: Lines, option: str | None, spared: Collection[str] = ()) -> tuple[CsvLayout, Lines]:
    layout = csv_layout(file, lines, option, spared)
    return layout, _first(lines.after(layout.header.lines))


def _first(lines: Lines) -> Lines:
    count = min(len(lines.record_numbers), _SAMPLE_LINES)
    return Lines(lines.text[: lines.offsets[count]], lines.offsets[: count + 1], lines.record_numbers[:count])


def _json_layout(
    file: str,
    text: bytes,
    lines: Lines,
    option: str | None,
    whole: Callable[[], Iterable[bytes]] | None,
    spared: Collection[str],
) -> tuple[JsonLayout | NmeaLayout, Lines]:
    first_line = text.partition(b"\n")[0].strip()
    indented = first_line.startswith(b"{") and parse([first_line]) == [None] and not _JSON_LINE.search(text, 1)
    document = first_line.startswith(b"[") or indented or opens_envelope(text, option)
    if document:
        lines = _first(next(record_blocks([text], option)))
    if wraps_sentences(text, option):
        return NmeaLayout(document=document), lines
    kinds = list(layouts_of(parse(lines.split()), option))
    if document and whole and not _are_usable(kinds):  # An envelope's id may follow its list.
        lines = _first(next(record_blocks(whole(), option)))
        kinds = list(layouts_of(parse(lines.split()), option))
    if not kinds and not document:
        raise DamageError("none of its first lines is JSON")
    # From a receiver, a base station's message has a time of its own, which does not help the ships'.
    moving = [columns for names, columns in kinds if "class" in names and {"mmsi", "sog"} <= columns.keys()]
    if moving and not any("timestamp" in columns for columns in moving):
        raise no_times(file)
    if kinds and not _are_usable(kinds, spared):
        in_lists = layouts_of(parse(_first(next(record_blocks([text], option, any_list=True))).split()), option)
        names, columns = min([*in_lists, *kinds], key=lambda kind: (len(missing_from(kind[1])), -len(kind[0])))
        raise unknown_columns(file, names, missing_from(columns, spared))
    every = tuple(dict.fromkeys(name for names, _ in kinds for name in names))
    used = dict.fromkeys((key, every.index(names[place])) for names, columns in kinds for key, place in columns.items())
    return JsonLayout(every, option, document, tuple(used)), lines


def _are_usable(kinds: list[tuple[list[str], Columns]], spared: Collection[str] = ()) -> bool:
    return any(not missing_from(columns, spared) or _is_static(columns) for _, columns in kinds)


def _is_static(columns: Columns) -> bool:
    """Such messages may be all that the opening holds."""
    fields = fields_in(columns)
    declares = "message_type" in fields or len(fields & DECLARED) > 1
    return declares and {"mmsi", "timestamp"} <= fields and not fields & {"sog", "cog", *POSITION}


def no_times(file: str) -> UserError:
    return UserError(
        f"{file}: its messages have no times, and AIS itself gives only the second. Record the feed with times (such "
        "as NMEA tag blocks), or send it to `wakeline replay` as it arrives, which stamps each message."
    )
