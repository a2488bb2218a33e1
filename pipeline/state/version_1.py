"""Reads the snapshots of format version 1. Its other records are converted by `engine.upgrade.version_1`."""

import struct

import numpy as np
import orjson
import pyarrow as pa

from pipeline.errors import UserError
from pipeline.state.arrays import Arrays
from pipeline.state.dtypes import dtype_in


def rows_type(fields: str, align: bool) -> np.dtype:
    return np.dtype([(name, kind) for name, kind in (field.split(":") for field in fields.split())], align=align)


POINT = rows_type(
    "t:i8 lat:f8 lon:f8 sog:f4 cog:f4 heading:f4 odometer_m:f4 ship_type:i2 nav_status:i1 flags:u1", align=True
)


def arrays(stored: bytes) -> Arrays:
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
