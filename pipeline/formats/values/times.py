"""Times, however they were stored or spelled, as milliseconds since 1970 UTC in float64. What is no time is NaN.

A column of a million times has a handful of shapes, such as `0000-00-00 00:00:00`. Each shape is parsed once, which
says where its digits are, and NumPy then reads the digits of all its rows.
"""

import re
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pyarrow as pa

from pipeline.formats.values.arrays import bytes_of, from_bytes, is_text
from pipeline.formats.values.numbers import by_value, numbers
from pipeline.units import DAY_MS, HOUR_MS, MINUTE_MS, SECOND_MS

DATE_ORDERS = ("dmy", "mdy", "ymd")

_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_NAME = rf"(?P<name>{'|'.join(_MONTHS)})[a-z]*\.?"
_CLOCK = r"(?P<hour>00?)[:.](?P<minute>00)([:.](?P<second>00)([.,](?P<fraction>0{1,3})0*)?)?( ?(?P<half>am|pm))?"
_PACKED_CLOCK = r"(?P<hour>00)(?P<minute>00)(?P<second>00)(\.(?P<fraction>0{1,3})0*)?"
_ZONE = r" ?(z|utc|gmt)?((?P<sign>[-+])(?P<zone_hour>00?)(:?(?P<zone_minute>00))?( [a-z]{3,5}| [-+]0+)?)?"
_THEN_CLOCK = rf"(t|_|-|,? +| at ){_CLOCK}"
_SPELLINGS = [
    re.compile(rf"\s*((mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?{spelling}{_ZONE}\s*".encode())
    for spelling in (
        rf"(?P<year>0000)[-/.](?P<month>00?)[-/.](?P<day>00?){_THEN_CLOCK}",
        rf"(?P<year>0000)(?P<month>00)(?P<day>00)[t_ -]?{_PACKED_CLOCK}",
        rf"(?P<year>0000)(?P<month>00)(?P<day>00){_THEN_CLOCK}",
        rf"(?P<day>00?)\.(?P<month>00?)\.(?P<year>0000){_THEN_CLOCK}",
        rf"(?P<first>00?)[-/.](?P<middle>00?)[-/.](?P<last>0000|00){_THEN_CLOCK}",
        rf"(?P<day>00?)\.?[- /]?{_NAME}[- /]?(?P<year>0000|00){_THEN_CLOCK}",
        rf"{_NAME} +(?P<day>00?),? (?P<year>0000){_THEN_CLOCK}",
        rf"(?P<month>00)(?P<day>00) {_CLOCK}",
    )
]
_EPOCH = re.compile(rb"\s*(0+([.,]0*)?(e\+?0+)?|0{1,3}(([,. ']|\xc2\xa0)000){3,})\s*")
_SHAPE = bytes.maketrans(b"123456789", b"000000000")
_LONGEST = 64
_FIRST_YEAR, _YEARS = 1970, 330
_MONTH_STARTS = np.arange(_YEARS * 12 + 1).astype("datetime64[M]").astype("datetime64[D]").astype(np.int32)
# Since 1980, a count of seconds, milliseconds, microseconds or nanoseconds tells its unit by its size.
EARLIEST_EPOCH_S = 3e8
_EPOCH_FROM = EARLIEST_EPOCH_S * np.array([1, 1e3, 1e6, 1e9])
_EPOCH_PER_MS = np.array([np.nan, 1e-3, 1, 1e3, 1e6])
_PACKED_RANGE = (1.97e13, 2.3e13)
_PER_MS = {"ms": 1, "us": 1_000, "ns": 1_000_000}


@dataclass(frozen=True)
class Calendar:
    """What a spelling leaves open. Without an order, a date is read only if it can be read in one way."""

    order: str | None = None
    year: int | None = None


def times_ms(values: pa.Array, calendar: Calendar) -> np.ndarray:
    if pa.types.is_dictionary(values.type):
        return by_value(values, lambda distinct: times_ms(distinct, calendar))
    if pa.types.is_timestamp(values.type):
        counts, unit = values.view(pa.int64()), values.type.unit
        whole = (counts.fill_null(0) if counts.null_count else counts).to_numpy()
        found = whole * 1e3 if unit == "s" else (whole if unit == "ms" else whole // _PER_MS[unit]).astype(np.float64)
    elif is_text(values.type):
        found = _from_texts(values.cast(pa.string()), calendar)
    else:
        found = _from_counts(numbers(values))
    # Zero is a clock that was never set.
    found[(found <= 0) | (found >= _MONTH_STARTS[-1] * float(DAY_MS))] = np.nan
    return found


def orders_that_fit(values: pa.Array) -> tuple[list[str], str | None]:
    """The date orders that read most of these times, and a time on which those orders disagree."""
    readings = {order: times_ms(values, Calendar(order)) for order in DATE_ORDERS}
    counts = {order: np.isfinite(found).sum() for order, found in readings.items()}
    best = [order for order in DATE_ORDERS if counts[order] == max(counts.values())]
    for order in best[1:]:
        differ = np.flatnonzero(np.abs(readings[order] - readings[best[0]]) > 0)
        if len(differ):
            return best, values[differ[0]].as_py()
    return best, None


def leaves_order_open(values: pa.Array) -> bool:
    if pa.types.is_dictionary(values.type):
        values = values.dictionary
    if not is_text(values.type):
        return False
    spellings = (_spelling(text.encode().translate(_SHAPE)) for text in values.cast(pa.string()).to_pylist() if text)
    return any(spelling and "first" in spelling.groupdict() for spelling in spellings)


def _from_counts(counts: np.ndarray) -> np.ndarray:
    per_ms = _EPOCH_PER_MS[np.searchsorted(_EPOCH_FROM, counts, side="right")]
    found = np.floor(counts / per_ms + 0.01)
    packed = (counts > _PACKED_RANGE[0]) & (counts < _PACKED_RANGE[1])
    if packed.any():  # 20240305101500, stored as a number
        found[packed] = _from_texts(pa.array(counts[packed].astype(np.int64)).cast(pa.string()), Calendar())
    return found


def _from_texts(texts: pa.Array, calendar: Calendar) -> np.ndarray:
    found = np.full(len(texts), np.nan)
    if not len(texts):
        return found
    offsets, view = bytes_of(texts.fill_null("") if texts.null_count else texts)
    data = view.tobytes()
    characters, shaped = np.frombuffer(data, np.uint8), data.translate(_SHAPE)
    width = int(offsets[1])
    if shaped[:width] * len(texts) == shaped and np.all(np.diff(offsets) == width):
        groups = [(shaped[:width], np.arange(len(texts)))]
    else:
        encoded = from_bytes(offsets, shaped).dictionary_encode()
        places = encoded.indices.to_numpy()
        rows_of = np.split(np.argsort(places, kind="stable"), np.cumsum(np.bincount(places))[:-1])
        groups = list(zip(encoded.dictionary.to_pylist(), rows_of, strict=True))
    for shape, rows in groups:
        if len(shape) > _LONGEST:
            continue
        if spelling := _spelling(shape):
            if len(groups) == 1:
                return _from_digits(characters.reshape(-1, width), spelling, calendar)
            digits = np.lib.stride_tricks.sliding_window_view(characters, len(shape))[offsets[rows]]
            found[rows] = _from_digits(digits, spelling, calendar)
        elif _EPOCH.fullmatch(shape.lower()):
            found[rows] = _from_counts(numbers(texts.take(rows)))
    return found


@lru_cache(maxsize=1024)
def _spelling(shape: bytes) -> re.Match[bytes] | None:
    # Same length as the original, so that a match's places are the digits' places.
    shape = shape.lower().replace("\N{NO-BREAK SPACE}".encode(), b"  ")
    return next(filter(None, (spelling.fullmatch(shape) for spelling in _SPELLINGS)), None)


def _from_digits(characters: np.ndarray, spelling: re.Match[bytes], calendar: Calendar) -> np.ndarray:
    """One row of `characters` a time, all of one shape."""
    parts = spelling.groupdict()

    def part(name: str) -> np.ndarray:
        value = np.zeros(len(characters), np.int32)
        for place in range(*spelling.span(name)) if parts.get(name) else ():
            value *= 10
            value += characters[:, place] & 15
        return value

    if "first" in parts:
        days = _days_in_order(part("first"), part("middle"), part("last"), parts, calendar.order)
    else:
        year = part("year") if "year" in parts else np.full(len(characters), calendar.year or 0)
        month = _MONTHS.index(parts["name"].decode()) + 1 if "name" in parts else part("month")
        days = _days(year + 2000 * (parts.get("year") == b"00"), month, part("day"))
    hour, minute, second = part("hour"), part("minute"), part("second")
    days[(hour > (12 if parts.get("half") else 23)) | (minute > 59) | (second > 60)] = np.nan
    if parts.get("half"):
        hour = hour % 12 + 12 * (parts["half"] == b"pm")
    clock_ms = hour * HOUR_MS + minute * MINUTE_MS + second * SECOND_MS
    if parts["fraction"]:
        clock_ms += part("fraction") * 10 ** (3 - len(parts["fraction"]))
    if parts["sign"]:
        zone_ms = part("zone_hour") * HOUR_MS + part("zone_minute") * MINUTE_MS
        days[zone_ms > 14 * HOUR_MS] = np.nan
        clock_ms += zone_ms if parts["sign"] == b"-" else -zone_ms
    return days * DAY_MS + clock_ms


def _days_in_order(
    first: np.ndarray, middle: np.ndarray, last: np.ndarray, shapes: dict[str, bytes], order: str | None
) -> np.ndarray:
    short = shapes["last"] == b"00"
    year = last + 2000 * short
    readings = {
        "dmy": (year, middle, first),
        "mdy": (year, first, middle),
        "ymd": ((first + 2000) * (short and shapes["first"] == b"00"), middle, last),
    }
    if order:
        return _days(*readings[order])
    possible = [_days(*reading) for reading in readings.values()]
    earliest, latest = np.fmin.reduce(possible), np.fmax.reduce(possible)
    return np.where(earliest == latest, earliest, np.nan)


def _days(year: np.ndarray, month: np.ndarray | int, day: np.ndarray) -> np.ndarray:
    months = (year - _FIRST_YEAR) * 12 + month - 1
    days = _MONTH_STARTS.take(months, mode="clip") + day - 1
    # Outside the table, this month and the next are clipped to one, which has no days.
    exists = (month >= 1) & (month <= 12) & (day >= 1) & (days < _MONTH_STARTS.take(months + 1, mode="clip"))
    return np.where(exists, days, np.nan)
