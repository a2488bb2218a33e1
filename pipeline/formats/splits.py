"""A split of input that can be read on its own, and reading it."""

from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from pipeline.formats.csv.delimited import CsvLayout
from pipeline.formats.json.documents import record_blocks
from pipeline.formats.json.objects import JsonLayout
from pipeline.formats.nmea.layout import NmeaLayout
from pipeline.formats.nmea.sentences import CLOCK_LINES
from pipeline.formats.parquet.layout import BATCH_ROWS, ParquetLayout
from pipeline.formats.records.clean import clean
from pipeline.formats.records.fields import DamageError, Records, Refusal, only_refusals
from pipeline.formats.records.one_vessel import of_one_vessel
from pipeline.formats.records.units import AS_THEY_STAND, Units
from pipeline.formats.sources.files import READ_ERRORS, Source
from pipeline.formats.sources.lines import BLOCK_BYTES, Lines, blocks
from pipeline.formats.values.times import Calendar
from pipeline.reports import Decoded

_LEAD_IN_BYTES = 200 * CLOCK_LINES
# JSON and NMEA are read faster in blocks that stay in the processor's cache.
_OBJECTS_BLOCK_BYTES = 1 << 20
_SAMPLE_BYTES, _SAMPLE_ROWS = 1 << 18, 8_192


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
    units: Units = AS_THEY_STAND
    corrections: tuple[str, ...] = ()
    """For the user: what of its file is not read as it stands."""
    one_vessel: str | None = None
    """The id of its records, if its file has none."""

    @property
    def path(self) -> str:
        return self.source.path

    def locate(self, number: int) -> str:
        if isinstance(self.layout, ParquetLayout) or self.source.converted_from:
            unit = "row"
        elif is_document(self.layout):
            unit = "record"
        else:
            unit = "byte" if self.start else "line"
        return f"{self.source.name}, {unit} {number}"


def is_document(layout: Layout) -> bool:
    return isinstance(layout, JsonLayout | NmeaLayout) and layout.document


def read(split: Split, keep: Sequence[str] = ()) -> Iterator[Decoded]:
    """Never raises for what a file holds: if it breaks, the last batch has an `unreadable_file` reject and `damage`."""
    try:
        for records in records_of(split, keep):
            yield clean(records, split.calendar, split.locate, split.units)
    except READ_ERRORS as error:
        cause = cause_of(error)
        place = split.source.name + (f", part from {split.start}" if split.start else "")
        rejected = clean(only_refusals([Refusal("unreadable_file", place, cause)]), split.calendar, split.locate)
        yield replace(rejected, damage=f"{split.source.name}: {cause}")


def cause_of(error: Exception) -> str:
    text = " ".join(str(getattr(error, "strerror", None) or error).split())
    printable = "".join(character for character in text[:300] if character.isprintable())
    return printable.rstrip(".") or "it ends too early"


def records_of(split: Split, keep: Sequence[str] = (), to_sample: bool = False) -> Iterator[Records]:
    """`to_sample` makes the batches small."""
    layout = split.layout
    if isinstance(layout, Unreadable):
        raise DamageError(layout.cause)
    if isinstance(layout, ParquetLayout):
        groups, rows = range(split.start, split.end or 0), _SAMPLE_ROWS if to_sample else BATCH_ROWS
        for records in layout.records(split.source, groups, split.locate, keep, rows):
            yield of_one_vessel(records, split.one_vessel)
    elif isinstance(layout, NmeaLayout):
        yield from _nmea_records(split, layout)
    else:
        for lines in _blocks(split, layout, to_sample):
            yield of_one_vessel(layout.records(lines, split.locate, keep), split.one_vessel)


def _blocks(split: Split, layout: CsvLayout | JsonLayout | NmeaLayout, to_sample: bool = False) -> Iterator[Lines]:
    size = _SAMPLE_BYTES if to_sample else BLOCK_BYTES if isinstance(layout, CsvLayout) else _OBJECTS_BLOCK_BYTES
    chunks = split.source.chunks(split.start, split.end, size)
    if is_document(layout):
        yield from record_blocks(chunks, layout.option if isinstance(layout, JsonLayout) else None)
        return
    to_skip = 0
    if not split.start and not isinstance(layout, JsonLayout):
        to_skip = layout.header.lines if isinstance(layout, CsvLayout) else layout.title_lines
    for lines in blocks(chunks, split.start, size):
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
    found, wanted = [], CLOCK_LINES
    for lines in reversed(last):
        found.append(lines.after(max(len(lines.record_numbers) - wanted, 0)))
        wanted -= len(found[-1].record_numbers)
    return found[::-1]
