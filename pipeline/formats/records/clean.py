"""The checks that need only one record: each becomes a report, a static message or a reject."""

import time

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.formats.records.feed_units import FeedUnits
from pipeline.formats.records.fields import MAX_RAW_CHARACTERS, Locate, Records
from pipeline.formats.records.judging import run_to_360
from pipeline.formats.records.units import AS_THEY_STAND, Units
from pipeline.formats.records.values import Values, among, in_report_units, stored_values, within_180
from pipeline.formats.values import codes
from pipeline.formats.values.arrays import from_numpy, nulls
from pipeline.formats.values.gears import gears
from pipeline.formats.values.ids import LARGEST_ID
from pipeline.formats.values.texts import texts
from pipeline.formats.values.times import Calendar
from pipeline.reports import REJECTS, REPORTS, STATICS, Decoded
from pipeline.tables import TIME
from pipeline.units import DAY_MS

# 102.3 means unknown; this is halfway from the largest real speed, so that rounding cannot matter.
_SOG_LIMIT_KN = 102.25
_NUMBERED = REPORTS.schema.append(pa.field("record_number", pa.int64()))
_NO_STATICS, _NO_REJECTS = (pa.Table.from_batches([], table.schema) for table in (STATICS, REJECTS))
_NOTHING = Decoded(_NUMBERED.empty_table(), _NO_STATICS, _NO_REJECTS)


def clean(records: Records, calendar: Calendar, locate: Locate, units: Units | FeedUnits = AS_THEY_STAND) -> Decoded:
    if not (len(records.record_numbers) or records.refusals or records.kept):
        return _NOTHING
    with np.errstate(invalid="ignore", over="ignore"):
        stored, id_texts = stored_values(records, calendar, units.any_text_ids)
        if isinstance(units, Units):
            values = in_report_units(stored, units)
            if units.to_360 is None and run_to_360(values):  # All that was sampled lay east of Greenwich.
                values["lon"] = within_180(values["lon"])
        else:
            values = units.convert(stored, records.record_numbers, records.layouts)
        reasons, is_static = _reasons(values)
        rejected = np.logical_or.reduce(list(reasons.values()))
        columns = _columns(values, records, id_texts)
    reports = pa.Table.from_arrays(columns, schema=_NUMBERED)
    for name, column in records.kept.items():
        reports = reports.append_column(name, column)
    statics, rejects = _NO_STATICS, _NO_REJECTS
    if records.refusals or rejected.any():
        rejects = _rejects(records, np.flatnonzero(rejected), reasons, reports, locate)
    if is_static.any():
        statuses = pc.if_else(_are_beacons(values), reports["nav_status"], None)
        statics = reports.select(STATICS.schema.names)
        statics = statics.set_column(STATICS.schema.get_field_index("nav_status"), "nav_status", statuses)
        statics = statics.filter(from_numpy(is_static & ~rejected, pa.bool_()))
    if (unused := rejected | is_static).any():
        reports = reports.filter(from_numpy(~unused, pa.bool_()))
    return Decoded(reports, statics, rejects)


def _reasons(values: Values) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """Which rows have each fault, the first of which is the row's reason, and which rows are static messages."""
    mmsi, lat, lon = values["mmsi"], values["lat"], values["lon"]
    no_vessel = no_position = is_static = np.zeros(len(mmsi), bool)
    for field in {"station", "ship_type"} & values.keys():
        no_vessel = no_vessel | (values[field] == codes.NOT_A_VESSEL)
    if (status := values.get("nav_status")) is not None:
        no_vessel = no_vessel | ((status >= codes.NON_VESSEL_STATUSES[0]) & (status <= codes.NON_VESSEL_STATUSES[1]))
    if (kind := values.get("message_type")) is not None:
        no_vessel = no_vessel | among(kind, codes.NON_VESSEL_MESSAGES)
        is_static = among(kind, codes.STATIC_MESSAGES)
        # A number that AIS has no message for is some other id, and says nothing.
        no_position = (kind >= 1) & (kind < 64) & ~is_static & ~among(kind, codes.POSITION_MESSAGES)
    on_earth = (np.abs(lat) <= 90) & (np.abs(lon) <= 180) & ((lat != 0) | (lon != 0))
    if (is_beacon := _are_beacons(values)).any():
        no_vessel, no_position = no_vessel & ~is_beacon, no_position & ~(is_beacon & (kind == codes.SAFETY_MESSAGE))
        is_static = is_static | (is_beacon & ~on_earth)
    reasons = {
        "not_a_vessel": no_vessel,
        "not_a_position": no_position,
        "bad_mmsi": np.isnan(mmsi),
        "bad_time": np.isnan(values["timestamp"]),
        "future_time": values["timestamp"] > time.time() * 1000 + DAY_MS,
        "bad_position": ~(on_earth | is_static),
    }
    return reasons, is_static


def _are_beacons(values: Values) -> np.ndarray:
    """Whatever one sends is kept, with a position or without."""
    return among(np.floor(values["mmsi"] / 1e6), codes.BEACONS)


def _columns(values: Values, records: Records, id_texts: pa.Array | None) -> list[pa.Array]:
    count = len(records.record_numbers)

    def within(field: str, kind: pa.DataType, dtype: type, low: float, below: float) -> pa.Array:
        if field not in values:
            return nulls(count, kind)
        stored: np.ndarray = values[field].astype(dtype)
        # Compared as stored: 359.99999 would be stored as 360.
        compared = stored if dtype is np.float32 else values[field]
        return from_numpy(stored, kind, (compared >= low) & (compared < below))

    return [
        within("mmsi", pa.int64(), np.int64, 0, LARGEST_ID),
        within("timestamp", TIME, np.int64, 0, time.time() * 1000 + DAY_MS + 1),
        from_numpy(values["lat"], pa.float64()),
        from_numpy(values["lon"], pa.float64()),
        within("sog", pa.float32(), np.float32, 0, _SOG_LIMIT_KN),
        within("cog", pa.float32(), np.float32, 0, 360),
        within("heading", pa.float32(), np.float32, 0, 360),
        within("nav_status", pa.int8(), np.int8, 0, 16),
        within("ship_type", pa.int16(), np.int16, 1, 100),
        texts(records.fields.get("name"), count),
        from_numpy(values["coarse"], pa.bool_()),
        within("imo", pa.int32(), np.int32, 1_000_000, 10_000_000),
        texts(records.fields.get("call_sign"), count),
        within("length", pa.float32(), np.float32, 0.1, 1022),
        within("beam", pa.float32(), np.float32, 0.1, 126),
        within("draught", pa.float32(), np.float32, 0.05, 40),
        texts(records.fields.get("destination"), count),
        nulls(count, pa.string()) if id_texts is None else id_texts,
        gears(records.fields.get("gear"), count),
        from_numpy(records.record_numbers.astype(np.int64, copy=False), pa.int64()),
    ]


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
