"""Finds the id or the time under an unusual name, by the first records, when only one column can be it."""

import re
import time

import numpy as np
import pyarrow as pa

from pipeline.formats.records.fields import Records
from pipeline.formats.records.values import time_column
from pipeline.formats.values.ids import ids
from pipeline.formats.values.names import is_elsewhere, plain
from pipeline.formats.values.times import DATE_ORDERS, Calendar, times_ms
from pipeline.units import DAY_MS

_MOST = 0.8
# As seconds, an MMSI is a time before this, and a phone's or a satellite terminal's number is one after today.
_EARLIEST_MS = 1e12
_NOT_THE_FIX = re.compile(r"^et[ad]|et[ad]$|arriv|depart|creat|insert|import|export|load|modif|static|built|expir")
_LIKE_AN_ID = re.compile(r"id$|^ident|vessel|ship|boat|craft|unit|device|tracker|imei|fart.?[oy]|navire|buque|schiff")
_NOT_A_VESSEL = re.compile(
    r"type|class|group|flag|seg|trip|track(no|nr|id)|haul|event|message|msg|row|record|source|grid|cell|zone|valid"
)


def guessed_columns(sample: Records, only_mmsis: bool) -> dict[str, str]:
    """A field -> its column, among the unused ones in `sample.kept`. With `only_mmsis`, no other id is taken."""
    columns = {name: values for name, values in sample.kept.items() if values.null_count < len(values)}
    columns = {name: values for name, values in columns.items() if not is_elsewhere(name)}
    found = {}
    if (times := time_column(sample.fields)) is None or _are_clocks(times):
        timely = [name for name in columns if _are_times(columns[name]) and not _NOT_THE_FIX.search(plain(name))]
        found["timestamp"] = timely
    if not sample.fields.keys() & {"mmsi", "vessel_id"}:
        numbers = {name: ids(values, any_text=True)[0] for name, values in columns.items()}
        numbers = {name: own for name, own in numbers.items() if not _are_times(columns[name])}
        mmsis = [name for name, own in numbers.items() if _are_mmsis(own)]
        found["vessel_id"] = mmsis or [
            name for name, own in numbers.items() if not only_mmsis and _may_be_ids(name, own)
        ]
    return {field: names[0] for field, names in found.items() if len(names) == 1}


def _are_clocks(values: pa.Array) -> bool:
    """Times of day, with no date."""
    return all(
        re.fullmatch(r"(?i)\s*\d\d?:\d\d[\d:.]*\s*([ap]m|z)?\s*", str(v)) for v in values.drop_null().to_pylist()
    )


def _are_times(values: pa.Array) -> bool:
    readings = (times_ms(values.drop_null(), Calendar(order)) for order in DATE_ORDERS)
    return any(np.mean((t > _EARLIEST_MS) & (t < time.time() * 1000 + DAY_MS)) > _MOST for t in readings)


def _are_mmsis(numbers: np.ndarray) -> bool:
    """A serial number of nine digits differs: it counts up from row to row."""
    is_serial = len(numbers) > 1 and np.all(np.diff(numbers) > 0) and np.median(np.diff(numbers)) < 100
    return bool(np.mean((numbers >= 2e8) & (numbers < 8e8)) > _MOST and not is_serial)


def _may_be_ids(name: str, numbers: np.ndarray) -> bool:
    """A vessel's id repeats, and a row's does not."""
    is_named_so = _LIKE_AN_ID.search(plain(name)) and not _NOT_A_VESSEL.search(plain(name))
    return bool(is_named_so and np.isfinite(numbers).mean() > _MOST and len(np.unique(numbers)) <= len(numbers) / 2)
