"""Sends reports to Kafka as JSON, a whole record batch at a time.

kafka-python's `send` costs about 30 microseconds a message, which at the planet's rate is half a core. So the batches
are encoded here and put in the producer's queue. Connections, retries and idempotence stay the producer's.
"""

import math
import time
from collections import deque
from contextlib import suppress
from functools import lru_cache
from typing import Any

import google_crc32c
import numpy as np
import pyarrow as pa
from kafka import TopicPartition
from kafka.errors import KafkaError, MessageSizeTooLargeError
from kafka.partitioner import murmur2
from kafka.producer.future import FutureRecordMetadata
from kafka.producer.producer_batch import ProducerBatch
from kafka.record import MemoryRecordsBuilder, default_records
from kafka.record.util import encode_varint

from jobs.kafka.access import KafkaAccess
from pipeline.errors import UserError
from pipeline.report_json import reports_as_json

_BURSTS_PER_S = 20
_LARGEST_BURST = 1_000
_ENCODED_AT_ONCE = 4_000
_MOST_UNCONFIRMED_BATCHES = 100
_DELIVERY_S = 120
_VESSELS_REMEMBERED = 1 << 19
_RECORD_FORMAT = 2


class Feeder:
    """Sends reports in order, at most `rate` a second. `sent` counts those that the broker has confirmed."""

    def __init__(self, access: KafkaAccess, topic: str, rate: float | None = None) -> None:
        # kafka-python's own checksum is pure Python.
        default_records.calc_crc32c = lambda view: google_crc32c.value(bytes(view))
        access.ensure_topics([topic])
        self._access, self._topic, self._rate = access, topic, rate
        self._producer = access.producer(delivery_timeout_ms=_DELIVERY_S * 1000, metrics_enabled=False)
        self._partitions = len(self._producer.partitions_for(topic))
        self._partition_of = lru_cache(_VESSELS_REMEMBERED)(self._java_partition)
        self._burst = min(math.ceil(rate / _BURSTS_PER_S), _LARGEST_BURST) if rate else _LARGEST_BURST
        self._unconfirmed: deque[tuple[FutureRecordMetadata, int]] = deque()
        self._due_s: float | None = None
        self.sent = 0

    def send(self, reports: pa.Table) -> None:
        for first in range(0, len(reports), _ENCODED_AT_ONCE):
            part = reports.slice(first, _ENCODED_AT_ONCE)
            values = np.array(reports_as_json(part), object)
            keys = part["mmsi"].cast(pa.string()).cast(pa.binary()).to_numpy()
            partitions = np.array(list(map(self._partition_of, keys)))
            for start in range(0, len(part), self._burst):
                burst = partitions[start : start + self._burst]
                self._keep_pace(len(burst))
                for partition in np.unique(burst).tolist():
                    rows = start + np.flatnonzero(burst == partition)
                    self._enqueue(partition, keys[rows].tolist(), values[rows].tolist())
                self._producer._sender.wakeup()
                self._confirm(_MOST_UNCONFIRMED_BATCHES)

    def close(self) -> None:
        self._producer._sender.wakeup()
        self._confirm(0)
        self._producer.close()

    def _java_partition(self, key: bytes) -> int:
        """The partition that any other producer would choose for this key."""
        return (murmur2(key) & 0x7FFFFFFF) % self._partitions

    def _keep_pace(self, count: int) -> None:
        if self._rate:
            now_s = time.monotonic()
            # After a stall, at most a second's worth is made up for.
            due_s = now_s if self._due_s is None else max(self._due_s, now_s - 1)
            time.sleep(max(due_s - now_s, 0))
            self._due_s = due_s + count / self._rate

    def _enqueue(self, partition: int, keys: list[bytes], values: list[bytes]) -> None:
        batch = ProducerBatch(TopicPartition(self._topic, partition), record_batch(keys, values))
        future = _BatchFuture(batch.produce_future, 0, -1, None, -1, -1, -1)
        batch._record_futures.append(future)
        queue = self._producer._accumulator
        with queue._tp_lock(batch.topic_partition):
            queue._incomplete.add(batch)
            queue._batches[batch.topic_partition].append(batch)
        self._unconfirmed.append((future, len(keys)))

    def _confirm(self, most_left: int) -> None:
        """The producer's queue has no limit, so waiting here is what bounds memory."""
        waiting = self._unconfirmed
        while waiting and (len(waiting) > most_left or waiting[0][0].is_done):
            try:
                waiting[0][0].get(_DELIVERY_S)
            except KafkaError as error:
                with suppress(KafkaError):  # It complains of what it could not send.
                    self._producer.close(timeout=0)
                if isinstance(error, MessageSizeTooLargeError):
                    raise UserError(f"The topic {self._topic} needs a max.message.bytes of 1 MB.") from None
                raise self._access.unreachable(f"{type(error).__name__} after {self.sent:,} reports") from None
            self.sent += waiting.popleft()[1]


class _BatchFuture(FutureRecordMetadata):
    def rebind(self, *_: Any) -> None:
        """The producer splits a batch that is too large, and one future cannot vouch for both halves."""
        self._produce_future.failure(MessageSizeTooLargeError())


def record_batch(keys: list[bytes], values: list[bytes]) -> MemoryRecordsBuilder:
    """What appending each message to a builder gives. It counts as full, so the producer sends it at once."""
    records = MemoryRecordsBuilder(_RECORD_FORMAT, 0, batch_size=1)
    records.append(time.time_ns() // 1_000_000, keys[0], values[0])
    # Attributes, time from the first, offset from the first, key, value, and no headers.
    bodies = [
        b"\0\0%b%b%b%b%b\0" % (_varint(offset), _varint(len(key)), key, _varint(len(value)), value)
        for offset, key, value in zip(range(1, len(keys)), keys[1:], values[1:], strict=True)
    ]
    builder = records._builder
    builder._buffer += b"".join([_varint(len(body)) + body for body in bodies])
    builder._num_records, builder._last_offset = len(keys), len(keys) - 1
    records.skip(len(bodies))
    return records


@lru_cache(maxsize=4_096)
def _varint(value: int) -> bytes:
    encoded = bytearray()
    encode_varint(value, encoded.append)
    return bytes(encoded)
