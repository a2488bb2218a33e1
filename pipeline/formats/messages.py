"""Live input: the messages of one Kafka partition, or the lines of a feed."""

from typing import Any

import numpy as np

from pipeline.formats.json.documents import records_in
from pipeline.formats.json.objects import Objects, parse
from pipeline.formats.nmea.sentences import AIS_SENTENCE
from pipeline.formats.nmea.stream import NmeaStream
from pipeline.formats.nmea.wrapped import wraps_sentences
from pipeline.formats.records.clean import clean
from pipeline.formats.records.feed_units import FeedUnits
from pipeline.formats.records.fields import MAX_RECORD_BYTES, Refusal, raw_text
from pipeline.formats.records.one_vessel import of_one_vessel
from pipeline.formats.records.units import AS_THEY_STAND
from pipeline.formats.settings import ReadSettings
from pipeline.formats.values.times import Calendar
from pipeline.reports import Decoded

__all__ = ["FeedUnits", "NmeaStream", "decode_messages"]

_OPENS_NMEA = np.isin(np.arange(256), list(b"!$\\"))


def decode_messages(
    values: list[bytes],
    offsets: np.ndarray,
    source: str,
    settings: ReadSettings,
    arrival_ms: np.ndarray | None = None,
    units: FeedUnits | None = None,
) -> tuple[Decoded, np.ndarray]:
    """Decode the JSON messages, and mark those that are NMEA: they need the state of an `NmeaStream`.

    `arrival_ms` is the time of JSON from gpsd and AIS-catcher that has none of its own. `units` judges and
    corrects the units of the one feed or partition whose messages it is given.
    """

    def locate(offset: int) -> str:
        return f"{source}@{offset}"

    sizes = np.fromiter(map(len, values), np.int64, len(values))
    usable = (sizes > 0) & (sizes <= MAX_RECORD_BYTES)
    is_nmea = usable & _OPENS_NMEA[np.array(values, "S1").view(np.uint8)]
    refusals = [
        Refusal("too_long" if sizes[row] else "empty", locate(offsets[row]), raw_text(values[row]))
        for row in np.flatnonzero(~usable)
    ]
    rows = np.flatnonzero(usable & ~is_nmea)
    texts = values if len(rows) == len(values) else [values[row] for row in rows.tolist()]
    if b"VD" in b"".join(texts):
        is_nmea[rows] = [_is_nmea(text, settings.columns) for text in texts]
        rows = np.flatnonzero(usable & ~is_nmea)
        texts = [values[row] for row in rows.tolist()]
    objects = Objects(settings.columns)
    held: list[bytes] = []
    held_in: list[int] = []
    for place, value in objects.add(texts, None if arrival_ms is None else arrival_ms[rows]):
        text, row = texts[place], rows[place]
        if parts := _records_in(text, value, settings.columns):
            held += parts
            held_in += [row] * len(parts)
        else:
            refusals.append(Refusal("empty", locate(offsets[row]), raw_text(text)))
    if held:
        rows = np.append(rows, held_in)
        others = objects.add(held, None if arrival_ms is None else arrival_ms[rows])
        objects.refuse("malformed", [place for place, _ in others])
    records = of_one_vessel(objects.records(texts + held, offsets[rows], locate), settings.one_vessel)
    records.refusals.extend(refusals)
    return clean(records, Calendar(settings.date_order, settings.year), locate, units or AS_THEY_STAND), is_nmea


def _is_nmea(text: bytes, option: str | None) -> bool:
    """After a logger's text, or in JSON that has not decoded it."""
    if b"VD" not in text or not AIS_SENTENCE.search(text):
        return False
    return wraps_sentences(text, option) or not (text.lstrip().startswith(b"{") or parse([text]) != [None])


def _records_in(text: bytes, value: Any, option: str | None) -> list[bytes]:
    """The records of a message that is not one: an array, an envelope around a list, or several lines."""
    if type(value) in (list, dict):
        return records_in(text, option) or [text] * bool(value)
    lines = [line for line in text.splitlines() if line.strip()]
    return lines if len(lines) < 2 or dict in map(type, parse(lines)) else [text]
