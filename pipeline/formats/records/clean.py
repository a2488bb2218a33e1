"""The checks that need only one record: each becomes a report, a static message or a reject."""

import time
import unicodedata
from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.formats.records.fields import MAX_RAW_CHARACTERS, Locate, Records
from pipeline.formats.values import codes
from pipeline.formats.values.arrays import bytes_of, from_numpy, is_text
from pipeline.formats.values.numbers import identifiers, numbers
from pipeline.formats.values.points import points
from pipeline.formats.values.times import Calendar, times_ms
from pipeline.reports import PARTICULARS, REJECTS, REPORTS, STATICS, Decoded
from pipeline.tables import TIME
from pipeline.units import DAY_MS

MAX_NAME_CHARACTERS = 100
_LARGEST_ID = 1e15
# 102.3 means unknown; this is halfway from the largest real speed, so that rounding cannot matter.
_SOG_LIMIT_KN = 102.25
_LONG_RANGE_SOG_UNKNOWN = 63
_NUMBERED = REPORTS.schema.append(pa.field("record_number", pa.int64()))
_NO_STATICS, _NO_REJECTS = (pa.Table.from_batches([], table.schema) for table in (STATICS, REJECTS))


def clean(records: Records, calendar: Calendar, locate: Locate) -> Decoded:
    with np.errstate(invalid="ignore", over="ignore"):
        values = _values(records, calendar)
        reasons, is_static = _reasons(values)
        rejected = np.logical_or.reduce(list(reasons.values()))
        columns = _columns(values, records)
    reports = pa.Table.from_arrays(columns, schema=_NUMBERED)
    for name, column in records.kept.items():
        reports = reports.append_column(name, column)
    statics, rejects = _NO_STATICS, _NO_REJECTS
    if records.refusals or rejected.any():
        rejects = _rejects(records, np.flatnonzero(rejected), reasons, reports, locate)
    if is_static.any():
        statics = reports.select(STATICS.schema.names).filter(from_numpy(is_static & ~rejected, pa.bool_()))
    if (unused := rejected | is_static).any():
        reports = reports.filter(from_numpy(~unused, pa.bool_()))
    return Decoded(reports, statics, rejects)


def time_column(fields: dict[str, pa.Array]) -> pa.Array | None:
    """The times, joined with their dates where those have a column of their own."""
    times, dates = fields.get("timestamp"), fields.get("date")
    if times is None or dates is None or not (is_text(times.type) or pa.types.is_time(times.type)):
        return times
    clocks = pc.utf8_trim_whitespace(times.cast(pa.string()))
    joined = pc.binary_join_element_wise(pc.utf8_trim_whitespace(dates.cast(pa.string())), clocks, " ")
    return pc.if_else(pc.match_substring_regex(clocks, r"^(\d\d?:\d\d|\d{6}$)"), joined, clocks)


def _values(records: Records, calendar: Calendar) -> dict[str, np.ndarray]:
    """Each field that the records have, in float64 and in the units of a report."""
    fields, unknown = records.fields, np.full(len(records.record_numbers), np.nan)
    readers: dict[str, Callable[[pa.Array], np.ndarray]] = {
        "mmsi": identifiers,
        "nav_status": codes.statuses,
        "ship_type": codes.ship_types,
        "station": codes.stations,
        "message_type": codes.message_types,
        "coarse": codes.flags,
        "scaled": codes.flags,
    }
    values = dict.fromkeys(("mmsi", "timestamp", "lat", "lon"), unknown) | {
        field: readers.get(field, numbers)(column)
        for field, column in fields.items()
        if field not in ("timestamp", "date", "name", "geometry") and column.null_count < len(column)
    }

    def add(field: str, found: np.ndarray) -> None:
        """JSON of several layouts fills one field from several."""
        values[field] = np.where(np.isnan(found), values[field], found) if field in values else found

    if (times := time_column(fields)) is not None:
        values["timestamp"] = times_ms(times, calendar)
    if "geometry" in fields:
        for field, found in zip(("lon", "lat"), points(fields["geometry"]), strict=True):
            add(field, found)
    if "sog_tenths" in values:
        add("sog", values["sog_tenths"] / 10)
    for field, wrap in (("sog", 102.4), ("cog", 409.6)):
        if (signed := values.get(f"{field}_signed")) is not None:
            add(field, np.where(signed < 0, np.round(signed + wrap, 3), signed))
    long_range = values.get("message_type", unknown) == codes.LONG_RANGE_MESSAGE
    if "scaled" in values:  # gpsd's default is the integers of the radio message.
        for field, per_unit in (("lat", (6e5, 600)), ("lon", (6e5, 600)), ("sog", (10, 1)), ("cog", (10, 1))):
            divisor = np.where(values["scaled"] == 0, np.where(long_range, per_unit[1], per_unit[0]), 1)
            values[field] = values.get(field, unknown) / divisor
    if "message_type" in values:
        values["sog"] = values.get("sog", unknown)
        values["sog"] = np.where(long_range & (values["sog"] >= _LONG_RANGE_SOG_UNKNOWN), np.nan, values["sog"])
        if "nav_status" in values:
            class_b = _among(values["message_type"], codes.CLASS_B_MESSAGES)
            values["nav_status"] = np.where(class_b, np.nan, values["nav_status"])
    values["coarse"] = long_range | (values.get("coarse", unknown) == 1)
    return values


def _reasons(values: dict[str, np.ndarray]) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """Which rows have each fault, the first of which is the row's reason, and which rows are static messages."""
    mmsi, lat, lon = values["mmsi"], values["lat"], values["lon"]
    no_vessel = no_position = is_static = np.zeros(len(mmsi), bool)
    for field in {"station", "ship_type"} & values.keys():
        no_vessel = no_vessel | (values[field] == codes.NOT_A_VESSEL)
    if (status := values.get("nav_status")) is not None:
        no_vessel = no_vessel | ((status >= codes.NON_VESSEL_STATUSES[0]) & (status <= codes.NON_VESSEL_STATUSES[1]))
    if (kind := values.get("message_type")) is not None:
        no_vessel = no_vessel | _among(kind, codes.NON_VESSEL_MESSAGES)
        is_static = _among(kind, codes.STATIC_MESSAGES)
        # A number that AIS has no message for is some other id, and says nothing.
        no_position = (kind >= 1) & (kind < 64) & ~is_static & ~_among(kind, codes.POSITION_MESSAGES)
    on_earth = (np.abs(lat) <= 90) & (np.abs(lon) <= 180) & ((lat != 0) | (lon != 0))
    reasons = {
        "not_a_vessel": no_vessel,
        "not_a_position": no_position,
        "bad_mmsi": ~((mmsi >= 0) & (mmsi < _LARGEST_ID) & (np.trunc(mmsi) == mmsi)),
        "bad_time": np.isnan(values["timestamp"]),
        "future_time": values["timestamp"] > time.time() * 1000 + DAY_MS,
        "bad_position": ~(on_earth | is_static),
    }
    return reasons, is_static


def _among(values: np.ndarray, options: tuple[int, ...]) -> np.ndarray:
    return np.logical_or.reduce([values == option for option in options])


def _columns(values: dict[str, np.ndarray], records: Records) -> list[pa.Array]:
    count = len(records.record_numbers)

    def within(field: str, kind: pa.DataType, dtype: type, low: float, below: float) -> pa.Array:
        if field not in values:
            return pa.nulls(count, kind)
        stored: np.ndarray = values[field].astype(dtype)
        # Compared as stored: 359.99999 would be stored as 360.
        compared = stored if dtype is np.float32 else values[field]
        return from_numpy(stored, kind, (compared >= low) & (compared < below))

    return [
        within("mmsi", pa.int64(), np.int64, 0, _LARGEST_ID),
        within("timestamp", TIME, np.int64, 0, time.time() * 1000 + DAY_MS + 1),
        from_numpy(values["lat"], pa.float64()),
        from_numpy(values["lon"], pa.float64()),
        within("sog", pa.float32(), np.float32, 0, _SOG_LIMIT_KN),
        within("cog", pa.float32(), np.float32, 0, 360),
        within("heading", pa.float32(), np.float32, 0, 360),
        within("nav_status", pa.int8(), np.int8, 0, 16),
        within("ship_type", pa.int16(), np.int16, 1, 100),
        _names(records.fields.get("name"), count),
        from_numpy(values["coarse"], pa.bool_()),
        *(pa.nulls(count, column.type) for column in PARTICULARS),
        from_numpy(records.record_numbers.astype(np.int64, copy=False), pa.int64()),
    ]


def _names(names: pa.Array | None, count: int) -> pa.Array:
    if names is None or names.null_count == count or pa.types.is_nested(names.type):
        return pa.nulls(count, pa.string())
    if pa.types.is_dictionary(names.type):
        return _names(names.dictionary, len(names.dictionary)).take(names.indices)
    names = names.cast(pa.string())
    if not bytes_of(names)[1].tobytes().isascii():
        encoded = names.dictionary_encode()
        distinct = [unicodedata.normalize("NFKC", name) for name in encoded.dictionary.to_pylist()]
        names = pa.array(distinct, pa.string()).take(encoded.indices)
    # AIS pads a name with @ or spaces, and fixed-width exports with NUL.
    names = pc.ascii_trim(names, "@ \t\r\n\0")
    if np.diff(bytes_of(names)[0]).max() > MAX_NAME_CHARACTERS:
        names = pc.utf8_slice_codeunits(names, 0, MAX_NAME_CHARACTERS)
    return pc.if_else(pc.is_in(names, pa.array(["", "Unknown"])), None, names)


def _rejects(
    records: Records, rows: np.ndarray, reasons: dict[str, np.ndarray], reports: pa.Table, locate: Locate
) -> pa.Table:
    raws = records.raw(rows)
    # An empty row, or one of bare separators, is no record.
    filled = [place for place, raw in enumerate(raws) if raw.strip(' \t,;|"')]
    rows, refused = rows[filled], records.refusals
    names = list(reasons)
    first = np.argmax([faulty[rows] for faulty in reasons.values()], axis=0)
    taken = from_numpy(
        np.append(rows, np.zeros(len(refused), int)), pa.int64(), np.arange(len(rows) + len(refused)) < len(rows)
    )
    return REJECTS.rows(
        reason=[names[place] for place in first.tolist()] + [refusal.reason for refusal in refused],
        source=[*map(locate, records.record_numbers[rows].tolist()), *(refusal.source for refusal in refused)],
        raw=[raws[place][:MAX_RAW_CHARACTERS] for place in filled] + [refusal.raw for refusal in refused],
        mmsi=reports["mmsi"].take(taken),
        timestamp=reports["timestamp"].take(taken),
    )
