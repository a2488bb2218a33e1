"""Reads what format version 1 stored. Much of it carries no schema, so its types are written out here, for good."""

import struct
from collections.abc import Sequence

import numpy as np
import orjson
import pyarrow as pa

from pipeline.errors import UserError
from pipeline.state.arrays import Arrays
from pipeline.state.dtypes import dtype_in


def _rows(fields: str, align: bool) -> np.dtype:
    return np.dtype([(name, kind) for name, kind in (field.split(":") for field in fields.split())], align=align)


ROW = _rows(
    "mmsi:i8 t:i8 lat:f8 lon:f8 position:i8 name:i8 sog:f4 cog:f4 heading:f4 source:i4 ship_type:i2 nav_status:i1 "
    "flags:u1",
    align=False,
)
POINT = _rows(
    "t:i8 lat:f8 lon:f8 sog:f4 cog:f4 heading:f4 odometer_m:f4 ship_type:i2 nav_status:i1 flags:u1", align=True
)
SIGHTING = _rows(
    "t:i8 mmsi:i8 born:i8 lane:i8 lat:f8 lon:f8 odometer_m:f4 resting:? moored:? copy:? name:S40", align=True
)
PAIR = np.dtype([("t", "i8"), ("one", SIGHTING), ("other", SIGHTING), ("separation_m", "f8")])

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


def arrays(stored: bytes) -> Arrays:
    """A snapshot of any operator."""
    header = struct.Struct("<HQ")
    if not stored.startswith(b"\x01\x00"):
        raise UserError("The saved state is damaged: it opens like no format version of Wakeline's.")
    at, state = header.size + header.unpack_from(stored)[1], {}
    for name, described, shape, size in orjson.loads(stored[header.size : at]):
        state[name] = array = np.empty(shape, dtype_in(orjson.dumps(described)))
        plain = pa.decompress(memoryview(stored)[at : at + size], array.nbytes, "lz4")
        array.reshape(-1).view(np.uint8)[:] = np.frombuffer(plain, np.uint8)
        at += size
    return state


def journal_entry(stored: bytes) -> tuple[int, np.ndarray, dict[int, str], list[tuple[int, int]]]:
    """Its wall time, and its packet's rows, names and clocks. Its answers name no window, so they are left behind."""
    _, wall_ms, size, about_size, rejects_size = (header := struct.Struct("<HqIII")).unpack_from(stored)
    names, clocks, _ = orjson.loads(stored[header.size : header.size + about_size])
    rows = stored[header.size + about_size + rejects_size : header.size - 8 + size]
    return wall_ms, np.frombuffer(rows, ROW), dict(names), clocks


def gathered(stored: bytes, dtype: np.dtype) -> tuple[int, int, np.ndarray]:
    """Sightings or pairs that waited for their time: their sender, how far it had got, and the rows."""
    sender, until_t = (header := struct.Struct("<iq")).unpack_from(stored)
    return sender, until_t, np.frombuffer(stored, dtype, offset=header.size)


def results(stored: bytes, classes: Sequence[str]) -> tuple[dict[str, int], dict[str, pa.Table]]:
    """Counts and rows that waited to be written. `classes` are the activity model's."""
    start = 4 + struct.unpack_from("<I", stored)[0]
    (counts, sizes), tables = orjson.loads(stored[4:start]), {}
    for name, size in sizes.items():
        fields = [(column, _type(kind)) for column, kind in (each.split(":") for each in _COLUMNS[name].split())]
        fields += [(f"p_{each}", pa.float32()) for each in classes if name == "activities"]
        batch = pa.ipc.read_record_batch(pa.py_buffer(stored[start : start + size]), pa.schema(fields))
        tables[name] = pa.Table.from_batches([batch])
        start += size
    return counts, tables


def _type(kind: str) -> pa.DataType:
    if kind.endswith("[]"):
        return pa.list_(_type(kind[:-2]))
    return pa.timestamp("ms", "UTC") if kind == "time" else pa.type_for_alias(kind)
