"""The demo's fleet as an untidy topic: no keys, JSON and NMEA, late reports, repeats and broken messages."""

import threading
import time
from dataclasses import dataclass
from functools import reduce
from operator import xor

import numpy as np
import pyarrow as pa
from pyais import encode_dict

from pipeline.report_json import reports_as_json
from pipeline.reports import REPORTS
from pipeline.traffic.simulator.demo import demo_fleet
from pipeline.units import MINUTE_MS
from tests.jobs.feed import pacers

PARTITIONS = 6
_LATE_SHARE, _TOO_LATE_SHARE, _REPEATED_SHARE, _BROKEN_SHARE = 0.1, 0.002, 0.002, 0.002
_STATIC_EVERY = 100
_PER_S = 300


@dataclass(frozen=True)
class Feed:
    messages: list[tuple[int, bytes]]
    """With their partitions, in the order of sending."""
    closing: list[tuple[int, bytes]]
    """Other vessels, hours later, whose time closes all that came before."""
    reports: int
    statics: int
    broken: int


def untidy_feed(random):
    reports = demo_fleet().select(REPORTS.schema.names).cast(REPORTS.schema)
    reports = reports.take(np.arange(0, len(reports), 3))
    times, chance = reports["timestamp"].cast(pa.int64()).to_numpy(), random.random(len(reports))
    late, too_late = random.uniform(30, 120, len(reports)), random.uniform(240, 300, len(reports))
    arrivals = times + MINUTE_MS * np.select([chance < _TOO_LATE_SHARE, chance < _LATE_SHARE], [too_late, late])
    rows, as_json = reports.to_pylist(), reports_as_json(reports)
    messages, repeats, statics, broken = [], 0, 0, 0
    for index in np.argsort(arrivals, kind="stable"):
        row, partition = rows[index], int(random.integers(PARTITIONS))
        is_nmea = row["mmsi"] % 3 == 0
        if is_nmea and random.random() < 1 / _STATIC_EVERY:  # in two fragments, which a receiver sends together
            static = {"type": 5, "mmsi": row["mmsi"], "shipname": row["name"], "ship_type": row["ship_type"] or 0}
            messages += [(partition, line) for line in _sentences(static, times[index], statics % 10)]
            statics += 1
        message = _sentences(_position(row), times[index])[0] if is_nmea else as_json[index]
        messages.append((partition, message))
        if random.random() < _REPEATED_SHARE:
            messages.append((int(random.integers(PARTITIONS)), message))
            repeats += 1
        if random.random() < _BROKEN_SHARE:
            messages.append((partition, b'{"mmsi": %d, "lat' % index))
            broken += 1
    closing = [(index % PARTITIONS, message) for index, message in enumerate(reports_as_json(pacers(reports)))]
    return Feed(messages, closing, len(reports) + repeats + broken, statics, broken)


def _position(row):
    names = {"sog": "speed", "cog": "course", "heading": "heading", "nav_status": "status"}
    unknown = {"speed": 102.3, "course": 360, "heading": 511, "status": 15}
    known = {name: row[column] for column, name in names.items() if row[column] is not None}
    return {"type": 1, "mmsi": row["mmsi"], "lat": row["lat"], "lon": row["lon"]} | unknown | known


def _sentences(fields, time_ms, sequence=None):
    tag = b"c:%d" % (time_ms // 1000)
    return [b"\\%b*%02X\\%b" % (tag, reduce(xor, tag), line.encode()) for line in encode_dict(fields, seq_id=sequence)]


class Sender(threading.Thread):
    """Sends as far as it has been allowed to, and goes on while the job or the broker is down."""

    def __init__(self, access, topic, messages):
        super().__init__(daemon=True)
        self._producer = access.producer(enable_idempotence=True, delivery_timeout_ms=600_000, linger_ms=50)
        self._topic, self._messages = topic, messages
        self.allowed = self.sent = 0

    def run(self):
        futures = []
        for partition, message in self._messages:
            while self.sent >= self.allowed:
                time.sleep(0.05)
            futures.append(self._producer.send(self._topic, message, partition=partition))
            self.sent += 1
            if self.sent % 30 == 0:
                time.sleep(30 / _PER_S)
        self._producer.close()
        self.confirmed = sum(future.succeeded() for future in futures)
