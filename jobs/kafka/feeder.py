"""Sends reports to Kafka as JSON, keyed by MMSI, or a feed's messages as they are."""

import math
import time
from collections import deque
from contextlib import suppress
from functools import lru_cache
from typing import Any

import pyarrow as pa
from kafka.errors import KafkaError, MessageSizeTooLargeError
from kafka.partitioner import murmur2

from jobs.kafka.access import KafkaAccess
from pipeline.errors import UserError
from pipeline.report_json import reports_as_json

_BURSTS_PER_S = 20
_LARGEST_BURST = 1_000
_ENCODED_AT_ONCE = 4_000
_MOST_UNCONFIRMED = 20_000
_DELIVERY_S = 120
_VESSELS_REMEMBERED = 1 << 19
# Every request costs Python as much as many messages do.
_BATCHING = {"batch_size": 1 << 17, "linger_ms": 20}


class Feeder:
    """Sends reports in order, at most `rate` a second. `sent` counts those that the broker has confirmed."""

    def __init__(self, access: KafkaAccess, topic: str, rate: float | None = None) -> None:
        access.ensure_topics([topic])
        self._access, self._topic, self._rate = access, topic, rate
        self._producer = access.producer(delivery_timeout_ms=_DELIVERY_S * 1000, metrics_enabled=False, **_BATCHING)
        self._partitions = len(self._producer.partitions_for(topic))
        self._partition_of = lru_cache(_VESSELS_REMEMBERED)(self._java_partition)
        self._burst = min(math.ceil(rate / _BURSTS_PER_S), _LARGEST_BURST) if rate else _LARGEST_BURST
        self._unconfirmed: deque[Any] = deque()
        self._due_s: float | None = None
        self.sent = 0

    def send(self, reports: pa.Table) -> None:
        for first in range(0, len(reports), _ENCODED_AT_ONCE):
            part = reports.slice(first, _ENCODED_AT_ONCE)
            keys = part["mmsi"].cast(pa.string()).cast(pa.binary()).to_numpy()
            messages = list(zip(keys, reports_as_json(part), strict=True))
            for start in range(0, len(messages), self._burst):
                self._keep_pace(len(burst := messages[start : start + self._burst]))
                self._unconfirmed.extend(
                    self._producer.send(self._topic, value, key, partition=self._partition_of(key))
                    for key, value in burst
                )
                self._confirm(_MOST_UNCONFIRMED)

    def send_messages(self, messages: list[bytes]) -> None:
        """To the first partition, so that they stay in order. Kafka stamps each with the present time."""
        self._unconfirmed.extend(self._producer.send(self._topic, message, partition=0) for message in messages)
        self._confirm(_MOST_UNCONFIRMED)

    def close(self) -> None:
        self._confirm(0)
        self._producer.close()

    def _java_partition(self, key: bytes) -> int:
        """The partition that any producer would choose. This one would hash the key in Python for every message."""
        return (murmur2(key) & 0x7FFFFFFF) % self._partitions

    def _keep_pace(self, count: int) -> None:
        if self._rate:
            now_s = time.monotonic()
            # After a stall, at most a second's worth is made up for.
            due_s = now_s if self._due_s is None else max(self._due_s, now_s - 1)
            time.sleep(max(due_s - now_s, 0))
            self._due_s = due_s + count / self._rate

    def _confirm(self, most_left: int) -> None:
        """The producer's queue has no limit, so waiting here is what bounds memory."""
        waiting = self._unconfirmed
        while waiting and (len(waiting) > most_left or waiting[0].is_done):
            try:
                waiting[0].get(_DELIVERY_S)
            except KafkaError as error:
                with suppress(KafkaError):  # It complains of what it could not send.
                    self._producer.close(timeout=0)
                if isinstance(error, MessageSizeTooLargeError):
                    raise UserError(f"A report is larger than max.message.bytes of the topic {self._topic}.") from None
                raise self._access.unreachable(f"{type(error).__name__} after {self.sent:,} reports") from None
            waiting.popleft()
            self.sent += 1
