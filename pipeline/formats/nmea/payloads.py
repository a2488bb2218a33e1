"""The fields of an AIS message, decoded by pyais."""

from typing import Any

from pyais import messages
from pyais.bit_vector import bit_vector

from pipeline.formats.values.codes import LONG_RANGE_MESSAGE

FIELDS = ("message_type", "mmsi", "lat", "lon", "sog", "cog", "heading", "nav_status", "ship_type")

# A message type -> the bits up to the last field that is used. pyais reads bits that are missing as zeros.
_BITS_USED = {1: 137, 2: 137, 3: 137, 5: 240, 18: 133, 19: 271, 24: 48, 27: 94}
_KINDS = {first: bit_vector(first).get(0, 6) for first in (bytes([code]) for code in range(128))}
_HEADER_BITS = 38
_NAME_BITS = 120
_CLASS_A = {1: messages.MessageType1, 2: messages.MessageType2, 3: messages.MessageType3}
_NAN = float("nan")
_NO_FIX = (_NAN,) * 6


def decode(payload: bytes, fill_bits: int) -> tuple[tuple[float, ...], str | None] | None:
    """The values of `FIELDS`, and the name. None if the payload is too short for its type."""
    bits = bit_vector(payload, fill_bits)
    kind = _KINDS.get(payload[:1])
    if not kind or len(payload) * 6 - fill_bits < _BITS_USED.get(kind, _HEADER_BITS):
        return None
    fix: Any
    if kind in _CLASS_A:
        fix = _CLASS_A[kind].from_vector(bits)
        return (kind, fix.mmsi, fix.lat, fix.lon, fix.speed, fix.course, fix.heading, fix.status, _NAN), None
    if kind == 18:
        fix = messages.MessageType18.from_vector(bits)
        return (kind, fix.mmsi, fix.lat, fix.lon, fix.speed, fix.course, fix.heading, _NAN, _NAN), None
    if kind == LONG_RANGE_MESSAGE:
        fix = messages.MessageType27.from_vector(bits)
        return (kind, fix.mmsi, fix.lat, fix.lon, fix.speed, fix.course, _NAN, fix.status, _NAN), None
    # The message classes turn ship types that they have no name for into others, so those are read as bits.
    if kind == 19:
        fix = messages.MessageType19.from_vector(bits)
        motion = (fix.lat, fix.lon, fix.speed, fix.course, fix.heading, _NAN)
        return (kind, fix.mmsi, *motion, bits.get(263, 8)), fix.shipname
    ship_type, name = _NAN, None
    if kind == 5:
        ship_type, name = bits.get(232, 8), bits.get_str(112, _NAME_BITS)
    elif kind == 24 and bits.get(38, 2) == 0:
        name = bits.get_str(40, _NAME_BITS)
    elif kind == 24 and bits.get(38, 2) == 1:
        ship_type = bits.get(40, 8)
    return (kind, bits.get(8, 30), *_NO_FIX, ship_type), name
