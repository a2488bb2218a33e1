"""The world's feed as Kafka messages. It shares the job's cores, so whole columns are encoded at once."""

from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from benchmarks.world import FIRST_MMSI, PARTITIONS, REPEAT_EVERY, World, ship_types
from pipeline.report_json import reports_as_json

HOT_MMSI = FIRST_MMSI - 1
_REPEATED_AFTER = 50
_STATIC_EVERY = 26
"""Turns: six minutes, as the standard has it."""
_HEX = np.frombuffer(b"0123456789ABCDEF", np.uint8)


class Messages(NamedTuple):
    values: list[bytes]
    partitions: list[int]


def messages(world: World, start: int, stop: int, *, as_json: bool = False, hot: bool = False) -> Messages:
    """The reports of these numbers, and some again from another station. As NMEA, static messages come with them."""
    numbers = np.arange(start, stop)
    turn, vessel = np.divmod(numbers, world.vessels)
    again = numbers[(turn + vessel) % REPEAT_EVERY == 0] - _REPEATED_AFTER
    order = np.argsort(np.append(numbers, again + _REPEATED_AFTER), kind="stable")
    heard = np.append(numbers, again)[order]
    reports = _half_from_one_vessel(world, heard) if hot else world.reports(heard)
    partitions = partition_of(reports["mmsi"].to_numpy()).tolist()
    if as_json:
        return Messages(list(reports_as_json(reports)), partitions)
    values = _positions(reports, station=heard % 499 + 500 * (order >= len(numbers)))
    if len(due := numbers[(turn + vessel) % _STATIC_EVERY == 0]):
        values += _statics(due, mmsi := FIRST_MMSI + due % world.vessels, world.due_ms(due) // 1000)
        partitions += partition_of(mmsi).repeat(2).tolist()
    return Messages(values, partitions)


def partition_of(mmsi: np.ndarray) -> np.ndarray:
    return mmsi // 3 % PARTITIONS


def _half_from_one_vessel(world: World, numbers: np.ndarray) -> pa.Table:
    """Every other report becomes that of one vessel, each at a new position."""
    reports, t = world.reports(numbers), world.due_ms(numbers)
    own = {"mmsi": HOT_MMSI, "timestamp": t, "lat": -40 + t % 10**7 * 5e-8, "lon": numbers % 500 * 1e-6}
    for name, values in own.items():
        others = reports[name].cast(pa.int64()) if name == "timestamp" else reports[name]
        mixed = pa.array(np.where(numbers % 2 == 0, values, others.to_numpy()), reports[name].type)
        reports = reports.set_column(reports.schema.get_field_index(name), name, mixed)
    return reports


def _positions(reports: pa.Table, station: np.ndarray) -> list[bytes]:
    mmsi, lat, lon, sog = (reports[name].to_numpy() for name in ("mmsi", "lat", "lon", "sog"))
    seconds, count = reports["timestamp"].cast(pa.int64()).to_numpy() // 1000, len(reports)
    status, turning, course, heading = (15, 4), (128, 8), (3600, 12), (511, 9)  # not available
    place = (np.rint(lon * 600_000), 28), (np.rint(lat * 600_000), 27)
    motion = status, turning, (np.rint(sog * 10), 10), (0, 1), *place, course, heading
    payload = _payload(count, (1, 6), (0, 2), (mmsi, 30), *motion, (seconds % 60, 6), (0, 25))
    tags = _checked(count, b"s:rx", _digits(station, 3), b",c:", _digits(seconds, 10))
    return _lines(tags, _checked(count, b"AIVDM,1,1,,A,", payload, b",0"))


def _statics(numbers: np.ndarray, mmsi: np.ndarray, seconds: np.ndarray) -> list[bytes]:
    """Message 5, in two sentences."""
    count = len(mmsi)
    name = [(letter, 6) for letter in (_joined(count, b"VESSEL ", _digits(mmsi, 9), b"@@@@") & 63).T]
    size = (ship_types(mmsi), 8), (mmsi % 90 + 10, 9), (10, 9), (4, 6), (4, 6)
    payload = _payload(count, (5, 6), (0, 2), (mmsi, 30), (0, 32), (0, 42), *name, *size, *[(0, 52)] * 3)
    group, sequence, fragments = _digits(numbers, 5), _digits(numbers // 2, 1), []
    for number, part, fill in ((b"1", payload[:, :60], b",0"), (b"2", payload[:, 60:], b",2")):
        tags = _checked(count, b"g:", number, b"-2-", group, b",s:rx001,c:", _digits(seconds, 10))
        fragments.append(_lines(tags, _checked(count, b"AIVDM,2,", number, b",", sequence, b",B,", part, fill)))
    return [line for pair in zip(*fragments, strict=True) for line in pair]


def _payload(count: int, *fields: tuple[Any, int]) -> np.ndarray:
    """Values and their widths in bits, as a row of characters for each message."""
    sextets, end = np.zeros((sum(width for _, width in fields) // 6, count), np.uint8), 0
    for values, width in fields:
        bits, end = np.asarray(values).astype(np.int64) & (1 << width) - 1, end + width
        for place in range((end - width) // 6, (end + 5) // 6):
            shift = end - 6 * (place + 1)
            sextets[place] |= ((bits >> shift if shift >= 0 else bits << -shift) & 63).astype(np.uint8)
    return (sextets + np.where(sextets < 40, np.uint8(48), np.uint8(56))).T


def _digits(values: np.ndarray, width: int) -> np.ndarray:
    return (values[:, None] // 10 ** np.arange(width)[::-1] % 10 + 48).astype(np.uint8)


def _joined(count: int, *parts: bytes | np.ndarray) -> np.ndarray:
    columns = [np.frombuffer(part, np.uint8) if isinstance(part, bytes) else part for part in parts]
    return np.hstack([np.broadcast_to(column, (count, column.shape[-1])) for column in columns])


def _checked(count: int, *parts: bytes | np.ndarray) -> np.ndarray:
    checksum = np.bitwise_xor.reduce(text := _joined(count, *parts), axis=1)
    return _joined(count, text, b"*", _HEX[np.column_stack([checksum >> 4, checksum & 15])])


def _lines(tags: np.ndarray, sentences: np.ndarray) -> list[bytes]:
    lines = np.ascontiguousarray(_joined(len(tags), b"\\", tags, b"\\!", sentences))
    return lines.view(f"S{lines.shape[1]}").ravel().tolist()
