"""Records' fields as numbers: first as they were stored, then in the units of a report."""

from collections.abc import Callable
from functools import partial, reduce

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.formats.records.fields import Records
from pipeline.formats.records.units import DERIVED, Units
from pipeline.formats.values import codes
from pipeline.formats.values.arrays import commonest_part, is_text, parts_of
from pipeline.formats.values.ids import ids
from pipeline.formats.values.numbers import numbers
from pipeline.formats.values.points import points
from pipeline.formats.values.texts import imo_numbers
from pipeline.formats.values.times import Calendar, times_ms
from pipeline.formats.values.units import KEYS, SIGNED, in_standard_unit, unwrapped

Values = dict[str, np.ndarray]
"""In float64, with NaN for what is unknown. There is always an `mmsi` and a `timestamp`."""

_LONG_RANGE_SOG_UNKNOWN, _LON_UNKNOWN = 63, 181
# AIS calls the second of the minute a time stamp.
_SECONDS = 64
_NOT_NUMBERS = {"mmsi", "vessel_id", "timestamp", "timestamp_else", "date", "geometry", "name", "call_sign"}
_NOT_NUMBERS |= {"destination", "gear", "one_vessel"}
_READERS: dict[str, Callable[[pa.Array], np.ndarray]] = {
    "nav_status": codes.statuses,
    "ship_type": codes.ship_types,
    "type": codes.likely_ship_types,
    "station": codes.stations,
    "message_type": codes.message_types,
    "coarse": codes.flags,
    "scaled": codes.flags,
    "north_south": codes.hemispheres,
    "east_west": codes.hemispheres,
    "imo": imo_numbers,
}
# The radio message's integers for one standard unit: in most messages, and in type 27.
_AIS_INTEGERS = {"lat": (6e5, 600), "lon": (6e5, 600), "sog": (10, 1), "cog": (10, 1), "draught": (10, 10)}


def stored_values(records: Records, calendar: Calendar, any_text_ids: bool) -> tuple[Values, pa.Array | None]:
    """By key, and the ids that are text. Whatever a record says about its own units has been applied."""
    fields = {key: column for key, column in records.fields.items() if column.null_count < len(column)}
    unknown = np.full(len(records.record_numbers), np.nan)
    values = {key: _read(fields[key], _READERS.get(key, numbers)) for key in fields.keys() - _NOT_NUMBERS}
    values["mmsi"], id_texts = _ids(fields, unknown, any_text_ids)
    values["timestamp"] = _times(fields, unknown, calendar)
    for part in parts_of(fields["geometry"]) if "geometry" in fields else ():
        for field, found in zip(("lon", "lat"), points(part), strict=True):
            _add(values, field, found)
    long_range = values.get("message_type", unknown) == codes.LONG_RANGE_MESSAGE
    if values.keys() & {"scaled", "ais_integers"}:  # gpsd's default is the integers of the radio message.
        too_large = (np.abs(values.pop("ais_integers", unknown)) > 360) & (values.get("scaled", unknown) != 1)
        is_raw = too_large | (values.get("scaled", unknown) == 0)
        for field in values.keys() & _AIS_INTEGERS.keys():
            usual, in_type_27 = _AIS_INTEGERS[field]
            values[field] = values[field] / np.where(is_raw, np.where(long_range & ~too_large, in_type_27, usual), 1)
    for field, side in (("lat", "north_south"), ("lon", "east_west")):
        for key in [key for key in values if side in values and KEYS.get(key, "_")[0] == field]:
            values[key] = np.where(values[side] < 0, -np.abs(values[key]), values[key])
    return values, id_texts


def in_report_units(stored: Values, units: Units) -> Values:
    """By field, and always with a `lat`, a `lon` and `coarse`."""
    values = {key: found for key, found in stored.items() if key not in KEYS and key not in SIGNED}
    for key in sorted(stored.keys() & KEYS.keys()):
        if (unit := units.of(key)) != DERIVED:
            _add(values, KEYS[key][0], in_standard_unit(KEYS[key][0], unit, stored[key]))
    for key in stored.keys() & SIGNED.keys():
        _add(values, SIGNED[key], unwrapped(SIGNED[key], stored[key]))
    unknown = np.full(len(values["mmsi"]), np.nan)
    lon = values.setdefault("lon", unknown)
    values.setdefault("lat", unknown)
    if units.to_360:
        values["lon"] = within_180(lon)
    for field, one, other in (("length", "to_bow", "to_stern"), ("beam", "to_port", "to_starboard")):
        if one in values and other in values:
            given = values.get(field, unknown)
            values[field] = np.where(given > 0, given, values[one] + values[other])
    if "type" in values:
        _add(values, "ship_type", values["type"])
    long_range = values.get("message_type", unknown) == codes.LONG_RANGE_MESSAGE
    if "message_type" in values:
        sog = values.get("sog", unknown)
        values["sog"] = np.where(long_range & (sog >= _LONG_RANGE_SOG_UNKNOWN), np.nan, sog)
        if "nav_status" in values:
            class_b = among(values["message_type"], codes.CLASS_B_MESSAGES)
            values["nav_status"] = np.where(class_b, np.nan, values["nav_status"])
    values["coarse"] = long_range | (values.get("coarse", unknown) == 1)
    return values


def within_180(lon: np.ndarray) -> np.ndarray:
    return np.where((lon > 180) & (lon <= 360) & (lon != _LON_UNKNOWN), np.round(lon - 360, 10), lon)


def among(values: np.ndarray, options: tuple[float, ...]) -> np.ndarray:
    return np.logical_or.reduce([values == option for option in options])


def time_column(fields: dict[str, pa.Array]) -> pa.Array | None:
    """The times, for a look at their spelling."""
    if "timestamp" not in fields:
        return None
    if "timestamp_else" in fields and np.mean(_read(fields["timestamp"], numbers) < _SECONDS) > 0.5:
        return commonest_part(fields["timestamp_else"])
    return _dated(max(parts_of(fields["timestamp"]), key=_could_be_times), fields.get("date"))


def _could_be_times(part: pa.Array) -> tuple[int, int]:
    """JSON may have texts in some records and numbers in others. A producer's 0 or `false` is no time."""
    given = len(part) - part.null_count
    return np.count_nonzero(numbers(part) >= _SECONDS) if pa.types.is_floating(part.type) else given, given


def _read(column: pa.Array, reader: Callable[[pa.Array], np.ndarray]) -> np.ndarray:
    return reduce(np.fmax, map(reader, parts_of(column)))


def _dated(times: pa.Array, dates: pa.Array | None) -> pa.Array:
    """The times, joined with their dates where those have a column of their own."""
    if dates is not None and pa.types.is_dictionary(times.type):
        times = times.dictionary_decode()
    if dates is None or not (is_text(times.type) or pa.types.is_time(times.type)):
        return times
    if pa.types.is_timestamp(dates.type):  # pandas has no type for a date
        dates = dates.cast(pa.date32(), safe=False)
    clocks = pc.utf8_trim_whitespace(times := times.cast(pa.string()))
    days = pc.replace_substring(pc.utf8_trim_whitespace(dates.cast(pa.string())), "T00:00:00.000", "")  # from a sheet
    joined = pc.binary_join_element_wise(days, clocks, " ")
    return pc.if_else(pc.match_substring_regex(clocks, r"^(\d\d?:\d\d|\d{6}$)"), joined, times)


def _times(fields: dict[str, pa.Array], unknown: np.ndarray, calendar: Calendar) -> np.ndarray:
    if "timestamp" not in fields:
        return unknown
    found = _read(fields["timestamp"], lambda times: times_ms(_dated(times, fields.get("date")), calendar))
    if "timestamp_else" in fields and len(rows := np.flatnonzero(np.isnan(found))):
        rows = rows[_read(fields["timestamp"].take(rows), numbers) < _SECONDS]
        found[rows] = _read(fields["timestamp_else"].take(rows), partial(times_ms, calendar=calendar))
    return found


def _ids(fields: dict[str, pa.Array], unknown: np.ndarray, any_text: bool) -> tuple[np.ndarray, pa.Array | None]:
    """A vessel with no MMSI goes by its other id."""
    found, texts = unknown, []
    for key in filter(fields.__contains__, ("mmsi", "vessel_id", "one_vessel")):
        for part in parts_of(fields[key]):
            numbered, spelled = ids(part, any_text or key != "mmsi")
            found = numbered if found is unknown else np.where(np.isnan(found), numbered, found)
            texts += [spelled] if spelled is not None else []
    return found, pc.coalesce(*texts) if texts else None


def _add(values: Values, field: str, found: np.ndarray) -> None:
    """JSON of several layouts fills one field from several."""
    values[field] = np.where(np.isnan(found), values[field], found) if field in values else found
