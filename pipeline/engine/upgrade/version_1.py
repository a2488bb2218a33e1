"""The upgrade step for a live job of format version 1: it turns what that job stored into today's forms.

Those records carry no schema, so their types are written out here, for good. Snapshots do carry one, and are read by
`pipeline.state`. Everything here hands on unchanged what a later version stored.
"""

import struct
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import orjson
import pyarrow as pa

from pipeline.output.counts import Counts
from pipeline.output.live_tables import LiveTables
from pipeline.output.numbered import roll_back
from pipeline.output.outbox import Entry, Kind
from pipeline.output.results import pack
from pipeline.output.written import Written, writers_turn
from pipeline.state.migrations import migrated
from pipeline.state.stored import is_ipc, json_array, to_bytes
from pipeline.state.version_1 import rows_type

_ROW = rows_type(
    "mmsi:i8 t:i8 lat:f8 lon:f8 position:i8 name:i8 sog:f4 cog:f4 heading:f4 source:i4 ship_type:i2 nav_status:i1 "
    "flags:u1",
    align=False,
)
_SIGHTING = rows_type(
    "t:i8 mmsi:i8 born:i8 lane:i8 lat:f8 lon:f8 odometer_m:f4 resting:? moored:? copy:? name:S40", align=True
)
_PAIR = np.dtype([("t", "i8"), ("one", _SIGHTING), ("other", _SIGHTING), ("separation_m", "f8")])

_COLUMNS = {
    "activities": "mmsi:i8 track_id:str timestamp:time lat:f8 lon:f8 sog:f4 activity:str confidence:f4 model:str",
    "events": "event_id:str version:i4 is_closed:bool mmsi:i8 track_id:str name:str type:str start:time end:time "
    "lat:f8 lon:f8 end_lat:f8 end_lon:f8 confidence:f4 duration_h:f8 distance_m:f8 mean_speed_kn:f4 cut_short:bool "
    "gear:str zone:str previous_activity:str nav_status:i1 other_mmsi:i8 other_track_id:str other_name:str "
    "other_lat:f8 other_lon:f8 separation_m:f4",
    "tracks": "mmsi:i8 track_id:str start:time end:time input_points:i4 ship_type:i2 geometry:binary timestamps:time[] "
    "speeds:f4[] courses:f4[] headings:f4[] nav_statuses:i1[] coarse:bool[] report_counts:i4[] mean_speeds:f4[]",
    "vessels": "mmsi:i8 track_id:str timestamp:time name:str vessel_type:str vessel_type_confidence:f4 claimed_by:str "
    "gear:str gear_confidence:f4 declared_type:str ship_type:i2 mismatch:bool moving_fixes:i4 fishing_min:f4 "
    "model:str m_cargo:f4 m_tanker:f4 m_passenger:f4 m_tug:f4 m_fishing:f4 m_pleasure:f4",
    "rejects": "reason:str source:str raw:str mmsi:i8 timestamp:time",
}
WRITER_STATE, WRITER_RESULTS = "tables", "parcels"
"""The names of that writer's states in Flink."""
_WRITER_ENTRY = 5
"""Version 2 kept that writer's state in its outbox, as an entry of this kind, until the first cut."""


def job_record(record: dict[str, Any]) -> dict[str, Any]:
    if record["format_version"] == 1:
        record["kafka"] = {"start_offsets": record.pop("start_offsets", None)}
    return record


def journal_entry(stored: bytes) -> bytes:
    """The models' answers named no window, so they are left behind."""
    if is_ipc(stored):
        return stored
    _, wall_ms, size, about_size, rejects_size = (header := struct.Struct("<HqIII")).unpack_from(stored)
    names, clocks, _ = orjson.loads(stored[header.size : header.size + about_size])
    rows = np.frombuffer(stored[header.size + about_size + rejects_size : header.size - 8 + size], _ROW)
    about = {"wall_ms": wall_ms, "names": names, "clocks": clocks, "progress": [], "is_mixed": False}
    return to_bytes(migrated({"about": json_array(about), "rows": rows}, 1))


def delivery(stored: bytes, is_for_fleet: bool) -> bytes:
    if is_ipc(stored):
        return stored
    sender, until_t = (header := struct.Struct("<iq")).unpack_from(stored)
    rows = np.frombuffer(stored, _PAIR if is_for_fleet else _SIGHTING, offset=header.size)
    return to_bytes(migrated({"sender": np.array(sender), "until_t": np.array(until_t), "rows": rows}, 1))


def first_results(writer_state: bytes | None, results: Iterable[bytes], tables: LiveTables) -> list[bytes]:
    """What an outbox begins with, for the tables only: that writer's counts, and the rows that it had yet to write."""
    return [_counts(writer_state, tables), *(_result(stored, tables) for stored in results)]


def outbox_entries(stored: Iterable[tuple[int, bytes]], tables: LiveTables) -> Iterator[tuple[int, bytes]]:
    for number, entry in stored:
        kind, run, packed = Entry.from_bytes(bytes([Kind.UNSENT]) + entry[1:])
        if entry[0] == _WRITER_ENTRY:
            entry = Entry(kind, run, _counts(packed, tables)).to_bytes()
        elif packed and not is_ipc(packed):
            entry = Entry(kind, run, _result(packed, tables)).to_bytes()
        yield number, entry


def _counts(writer_state: bytes | None, tables: LiveTables) -> bytes:
    """It also takes out of the tables the rows that no checkpoint covered, unless the job has written since."""
    folder, counts = tables.folder, Counts()
    with writers_turn(folder, "wakeline stream"):
        if not (written := Written.of(folder)).before and not written.counts:
            counts = roll_back(folder, list(tables.tables.values()), writer_state)
            written.to_merge = [day for name in tables.tables for day in folder.names(name) if "/date=" in day]
            written.save(folder)
    return pack({}, counts)


def _result(stored: bytes, tables: LiveTables) -> bytes:
    start = 4 + struct.unpack_from("<I", stored)[0]
    (counts, sizes), found = orjson.loads(stored[4:start]), {}
    for name, size in sizes.items():
        fields = [(column, _type(kind)) for column, kind in (each.split(":") for each in _COLUMNS[name].split())]
        fields += [(each, pa.float32()) for each in tables.tables[name].schema.names if each.startswith("p_")]
        batch = pa.ipc.read_record_batch(pa.py_buffer(stored[start : start + size]), pa.schema(fields))
        found[name] = pa.Table.from_batches([batch])
        start += size
    return pack(found, Counts(counts))


def _type(kind: str) -> pa.DataType:
    if kind.endswith("[]"):
        return pa.list_(_type(kind[:-2]))
    return pa.timestamp("ms", "UTC") if kind == "time" else pa.type_for_alias(kind)
