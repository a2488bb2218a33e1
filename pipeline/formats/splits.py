"""A split of input that can be read on its own, and reading it."""

from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from pipeline.formats.csv.delimited import CsvLayout
from pipeline.formats.json.documents import record_blocks
from pipeline.formats.json.objects import JsonLayout
from pipeline.formats.nmea.layout import NmeaLayout
from pipeline.formats.nmea.sentences import MEMORY_LINES
from pipeline.formats.parquet.layout import ParquetLayout
from pipeline.formats.records.clean import clean
from pipeline.formats.records.fields import DamageError, Records, Refusal, only_refusals
from pipeline.formats.sources.files import READ_ERRORS, Source
from pipeline.formats.sources.lines import BLOCK_BYTES, Lines, blocks
from pipeline.formats.values.times import Calendar
from pipeline.reports import Decoded

_LEAD_IN_BYTES = 2_048 * MEMORY_LINES
# Lines of JSON and NMEA become Python objects, which are faster in blocks that stay in the processor's cache.
_OBJECTS_BLOCK_BYTES = 1 << 20


@dataclass(frozen=True)
class Unreadable:
    """The layout of a file that is broken from its start."""

    cause: str
    names: tuple[str, ...] = ()


Layout = CsvLayout | JsonLayout | NmeaLayout | ParquetLayout | Unreadable


@dataclass(frozen=True)
class Split:
    source: Source
    layout: Layout
    size_bytes: int
    """Its share of the input as stored, for progress."""
    start: int = 0
    end: int | None = None
    """Bytes of a text file, or row groups."""
    calendar: Calendar = field(default_factory=Calendar)
    previous: "Split | None" = None
    """The NMEA before this, in which a message may have begun."""
    continued: bool = False
    """Another split has this one as its `previous`."""

    @property
    def path(self) -> str:
        return self.source.path

    def locate(self, number: int) -> str:
        if isinstance(self.layout, ParquetLayout):
            unit = "row"
        elif isinstance(self.layout, JsonLayout) and self.layout.document:
            unit = "record"
        else:
            unit = "byte" if self.start else "line"
        return f"{self.source.name}, {unit} {number}"


def read(split: Split, keep: Sequence[str] = ()) -> Iterator[Decoded]:
    """Never raises for what a file holds: if it breaks, the last batch has an `unreadable_file` reject and `damage`."""
    try:
        for records in records_of(split, keep):
            yield clean(records, split.calendar, split.locate)
    except READ_ERRORS as error:
        cause = cause_of(error)
        place = split.source.name + (f", part from {split.start}" if split.start else "")
        rejected = clean(only_refusals([Refusal("unreadable_file", place, cause)]), split.calendar, split.locate)
        yield replace(rejected, damage=f"{split.source.name}: {cause}")


def cause_of(error: Exception) -> str:
    text = " ".join(str(getattr(error, "strerror", None) or error).split())
    printable = "".join(character for character in text[:300] if character.isprintable())
    return printable.rstrip(".") or "it ends too early"


def records_of(split: Split, keep: Sequence[str] = ()) -> Iterator[Records]:
    layout = split.layout
    if isinstance(layout, Unreadable):
        raise DamageError(layout.cause)
    if isinstance(layout, ParquetLayout):
        yield from layout.records(split.source, range(split.start, split.end or 0), split.locate, keep)
    elif isinstance(layout, NmeaLayout):
        yield from _nmea_records(split, layout)
    else:
        for lines in _blocks(split, layout):
            yield layout.records(lines, split.locate, keep)


def _blocks(split: Split, layout: CsvLayout | JsonLayout | NmeaLayout) -> Iterator[Lines]:
    chunks = split.source.chunks(split.start, split.end)
    if isinstance(layout, JsonLayout) and layout.document:
        yield from record_blocks(chunks)
        return
    to_skip = layout.header.lines if isinstance(layout, CsvLayout) and not split.start else 0
    for lines in blocks(chunks, split.start, BLOCK_BYTES if isinstance(layout, CsvLayout) else _OBJECTS_BLOCK_BYTES):
        count = len(lines.record_numbers)
        yield lines.after(to_skip) if to_skip else lines
        if lines.unended and count > to_skip and layout.is_cut(lines.line(count - 1)):
            raise DamageError("it ends in the middle of a line")
        to_skip = max(to_skip - count, 0)


def _nmea_records(split: Split, layout: NmeaLayout) -> Iterator[Records]:
    stream = layout.stream(split.calendar)
    if previous := split.previous:
        # A compressed file has to be unpacked to reach its end.
        if previous.end is not None:
            previous = replace(previous, start=max(previous.end - _LEAD_IN_BYTES, 0))
        for lines in _last_lines(previous):
            stream.lead_in(lines, previous.locate, hands_on=previous.source == split.source)
    try:
        for lines in _blocks(split, layout):
            yield stream.records(lines, split.locate)
    except READ_ERRORS:
        yield stream.finish(split.continued)
        raise
    yield stream.finish(split.continued)


def _last_lines(previous: Split) -> list[Lines]:
    last: deque[Lines] = deque(maxlen=2)
    with suppress(*READ_ERRORS):  # Its own reader reports that.
        last.extend(blocks(previous.source.chunks(previous.start, previous.end), previous.start, _LEAD_IN_BYTES))
    found, wanted = [], 2 * MEMORY_LINES
    for lines in reversed(last):
        found.append(lines.after(max(len(lines.record_numbers) - wanted, 0)))
        wanted -= len(found[-1].record_numbers)
    return found[::-1]
