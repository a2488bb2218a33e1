"""Decodes input that keeps coming: standard input, or a live feed."""

import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, compress

import numpy as np

from pipeline.feeds.receiving import Tell, receive
from pipeline.feeds.settings import FeedSettings
from pipeline.feeds.source import STANDARD_INPUT
from pipeline.formats.csv.delimited import CsvLayout
from pipeline.formats.layouts import text_layout
from pipeline.formats.messages import FeedUnits, NmeaStream, decode_messages
from pipeline.formats.planning import calendar_for
from pipeline.formats.records.clean import clean
from pipeline.formats.records.fields import MAX_RECORD_BYTES, DamageError, only_refusals
from pipeline.formats.records.one_vessel import of_one_vessel
from pipeline.formats.records.values import time_column
from pipeline.formats.sampling import has_text_ids
from pipeline.formats.settings import ReadSettings
from pipeline.formats.sources.lines import Lines, blocks
from pipeline.formats.values.times import Calendar
from pipeline.reports import Decoded

# A short wait after a small read lets lines gather, since each batch has a fixed cost.
_GATHER_S, _SMALL_BYTES = 0.02, 1 << 14


def read_feed(given: str, settings: ReadSettings, tell: Tell, feed: FeedSettings | None = None) -> Iterator[Decoded]:
    """Batches as they arrive. `tell` is given a line for the user about connections and corrected units."""
    name, chunks = receive(given, feed or FeedSettings(), tell)
    return decode_chunks(_gathered(chunks), name, settings, tell, may_be_file=given in STANDARD_INPUT)


def messages_in(chunks: Iterable[bytes]) -> Iterator[list[bytes]]:
    """Lines as they arrive, for a live job to decode. One that is too long stays so, and is counted there."""
    for lines in blocks(_gathered(chunks), size=1):
        too_long = [start.encode().ljust(MAX_RECORD_BYTES + 1) for _, start in lines.too_long]
        yield [text for text in lines.split() if text.strip()] + too_long


def decode_chunks(
    chunks: Iterable[bytes], source: str, settings: ReadSettings, tell: Tell, may_be_file: bool = False
) -> Iterator[Decoded]:
    """Lines of NMEA or JSON. A message with no time of its own gets the time at which it arrived."""

    def locate(line: int) -> str:
        return f"{source}@{line}"

    def say_units() -> None:
        for said in units.corrections or ["its values prove to be right as they stand"]:
            tell(f"{source}: {said}.")

    found, units = blocks(chunks, size=1), FeedUnits(settings.columns, changed=say_units)
    if (first := next(found, None)) is None:
        return
    if may_be_file and (layout := _csv_layout(source, first, settings)):
        rows = of_one_vessel(layout.records(first.after(layout.header.lines), locate), settings.one_vessel)
        calendar = calendar_for(source, time_column(rows.fields), layout.names, settings)
        units.any_text_ids = has_text_ids(source, rows)
        yield clean(rows, calendar, locate, units)
        for lines in found:
            yield clean(of_one_vessel(layout.records(lines, locate), settings.one_vessel), calendar, locate, units)
        return
    stream = NmeaStream(Calendar(settings.date_order, settings.year))
    for lines in chain([first], found):
        texts = lines.split()
        is_filled = np.array([bool(text.strip()) for text in texts], bool)
        values, record_numbers = list(compress(texts, is_filled)), lines.record_numbers[is_filled]
        arrival_ms = np.full(len(values), time.time_ns() // 1_000_000)
        decoded, is_nmea = decode_messages(values, record_numbers, source, settings, arrival_ms, units)
        yield decoded
        if is_nmea.any():
            sentences = list(compress(values, is_nmea))
            yield stream.feed(sentences, record_numbers[is_nmea], arrival_ms[is_nmea], source, may_be_file)
        if lines.too_long:
            yield clean(only_refusals(lines.refusals(locate)), Calendar(), locate)
    yield clean(stream.finish(), Calendar(), locate)


def _csv_layout(source: str, first: Lines, settings: ReadSettings) -> CsvLayout | None:
    if first.text.lstrip().startswith(b"{") or b"*" in first.line(0):  # A feed may begin in the middle of a sentence.
        return None
    with suppress(DamageError):
        layout = text_layout(source, first.text, settings.columns, spared=settings.spared)[0]
        return layout if isinstance(layout, CsvLayout) else None
    return None


def _gathered(chunks: Iterable[bytes]) -> Iterator[bytes]:
    for chunk in chunks:
        yield chunk
        if len(chunk) < _SMALL_BYTES:
            time.sleep(_GATHER_S)
