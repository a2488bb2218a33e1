"""`distress`: a search-and-rescue transmitter, a person-overboard device or an emergency beacon is sending.

It works from the beacon's messages as they come, because the first must be enough, and may have no position.
"""

import numpy as np
import pyarrow as pa

from pipeline.alerts.alert import HIGH, INFO, Alert, Severity
from pipeline.events.spans import SPAN, span_rows, with_facts
from pipeline.geo import distance_m
from pipeline.identity.declarations import KIND_SHIFT, names_of
from pipeline.identity.kinds import BEACON
from pipeline.rows import TICK
from pipeline.stage.batch import Batch
from pipeline.state.declared import array
from pipeline.units import HOUR_MS, SECOND_MS

_DEVICES = {970: "search-and-rescue transmitter", 972: "person-overboard device", 974: "emergency beacon (EPIRB)"}
"""By the first digits of the MMSI, from ITU-R M.585."""
_ACTIVE, _TEST = 14, 15
_OVER_MS = HOUR_MS
"""A beacon sends every minute, but from so low that a shore station hears it only now and then."""
_SIGNAL = np.dtype(
    [
        *((name, SPAN[name]) for name in SPAN.names or ()),
        *((name, "i8") for name in ("mmsi", "track_start", "ordinal", "ship_type")),
        ("is_test", "?"),
    ],
    align=True,
)


class Distress(Alert):
    name, title = "distress", "Distress beacon"
    meaning = "A search-and-rescue transmitter, a person-overboard device or an emergency beacon is active."
    needs_windows, longest_case_pause_h = False, 0
    severities = (
        Severity(INFO, "This {c.device} is being tested.", lambda c: c.is_test),
        Severity(HIGH, "This {c.device} is active, and has no position yet.", lambda c: c.lat is None),
        Severity(HIGH, "This {c.device} is active {c.where}."),
    )
    _signals = array(_SIGNAL)
    """The open ones."""

    def detect(self, batch: Batch) -> pa.Table | None:
        rows = batch.tracked.beacons
        if not len(rows):
            return None
        signals, found = {int(signal["mmsi"]): signal for signal in self._signals}, list[np.void]()
        for row, text in zip(rows, names_of(rows["name"], batch.names), strict=True):
            mmsi, is_tick = int(row["mmsi"]), row["flags"] & TICK
            if mmsi in signals and row["record_number" if is_tick else "t"] - _OVER_MS > signals[mmsi]["end"]:
                found.append(_closed(signals.pop(mmsi)))
            if not is_tick and mmsi // 1_000_000 in _DEVICES:
                found += _heard(signals, row, (text or "").upper())
        self._signals = np.array(list(signals.values()), _SIGNAL)
        if not found:
            return None
        spans = np.array(found, _SIGNAL)
        devices = [_DEVICES[mmsi // 1_000_000] for mmsi in spans["mmsi"].tolist()]
        status = np.where(spans["is_test"], _TEST, _ACTIVE)
        events = span_rows(spans, spans, [None] * len(spans), self.name, nav_status=status)
        return with_facts(events, device=devices, is_test=spans["is_test"])


def _heard(signals: dict[int, np.void], row: np.void, text: str) -> list[np.void]:
    """An open event cannot change, so a new one begins when a test turns real, or the first position comes."""
    mmsi, t, status, has_fix = int(row["mmsi"]), row["t"], row["nav_status"], not np.isnan(row["lat"])
    # Net buoys and ships borrow these numbers, but not the status.
    if status != _ACTIVE and "ACTIVE" not in text and row["name"] >> KIND_SHIFT != BEACON:
        return []
    is_test, signal, found = status == _TEST or (status != _ACTIVE and "TEST" in text), signals.get(mmsi), []
    if signal is not None and not is_test and status != _ACTIVE and "ACTIVE" not in text:
        is_test = signal["is_test"]
    if signal is not None and (signal["is_test"] > is_test or (has_fix and np.isnan(signal["lat"]))):
        t = max(t, signal["start"] + SECOND_MS)  # for an id of its own
        found, is_test, signal = [_closed(signal)], is_test and signal["is_test"], None
    if signal is None:
        signals[mmsi] = signal = np.zeros(1, _SIGNAL)[0]
        signal["mmsi"], signal["is_test"], signal["confidence"] = mmsi, is_test, np.nan
        signal["track_start"] = signal["start"] = signal["end"] = t
        signal["lat"], signal["lon"] = signal["end_lat"], signal["end_lon"] = row["lat"], row["lon"]
        return [*found, signal.copy()]
    if has_fix and t >= signal["end"]:
        signal["end_lat"], signal["end_lon"] = row["lat"], row["lon"]
    signal["end"] = max(signal["end"], t)
    return []


def _closed(signal: np.void) -> np.void:
    signal["closed"] = signal["cut_short"] = True
    signal["end_m"] = distance_m(signal["lat"], signal["lon"], signal["end_lat"], signal["end_lon"])
    if np.isnan(signal["lat"]):
        signal["end_m"] = np.nan
    return signal
