"""Live: decodes Kafka messages a batch at a time, and partitions the rows by shard."""

import time
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import orjson
import pandas as pd
import pyarrow as pa
from pyflink.datastream import KeyedProcessFunction, RuntimeContext
from pyflink.datastream.state import ValueStateDescriptor
from pyflink.table.udf import FunctionContext, ScalarFunction

from pipeline.engine.partitioning import Partitioner, Read
from pipeline.formats import ReadSettings
from pipeline.formats.messages import NmeaStream, decode_messages
from pipeline.formats.values.times import Calendar
from pipeline.state.declared import load_into, state_of
from pipeline.state.stored import from_bytes, table_array, table_in, to_bytes
from udfs.records import BYTES, Routing

_MESSAGES = pa.schema(
    [("value", pa.binary()), ("partition", pa.int32()), ("offset", pa.int64()), ("arrival_ms", pa.int64())]
)
_LAST_OFFSETS = 2
"""A partition's last message can be followed by a transaction's marker."""


def _by_partition(
    values: np.ndarray, partitions: np.ndarray, offsets: np.ndarray, arrival_ms: np.ndarray
) -> Iterator[tuple[int, np.ndarray, list[bytes], np.ndarray, np.ndarray]]:
    """Each partition, with the places, values, offsets and arrival times of its messages."""
    for partition in np.unique(partitions).tolist():
        places = np.flatnonzero(partitions == partition)
        own = [value or b"" for value in values[places].tolist()]
        yield partition, places, own, offsets[places], arrival_ms[places]


class DecodeMessages(ScalarFunction):
    """Its first result lists a packet for each shard, then the NMEA messages; the other results are null.

    Flink calls it with all that it has gathered before each checkpoint, so it needs no state.
    """

    def __init__(self, topic: str, settings: ReadSettings, shards: int, ends: Mapping[int, int] | None = None) -> None:
        """`ends` has each partition's next offset at the job's start."""
        self._topic, self._settings, self._shards, self._ends = topic, settings, shards, ends or {}

    def open(self, function_context: FunctionContext) -> None:
        self._partitioner = Partitioner(self._shards)

    def eval(self, values: pd.Series, partitions: pd.Series, offsets: pd.Series, arrivals: pd.Series) -> pd.Series:
        arrival_ms = arrivals.to_numpy().astype("M8[ms]").view(np.int64)
        columns = [values.to_numpy(), partitions.to_numpy(), offsets.to_numpy(), arrival_ms]
        reads, is_nmea = {}, np.zeros(len(values), bool)
        for partition, places, own, own_offsets, own_arrival_ms in _by_partition(*columns):
            source = f"{self._topic}/{partition}"
            decoded, is_nmea[places] = decode_messages(own, own_offsets, source, self._settings, own_arrival_ms)
            has_backlog = int(own_offsets[-1]) + _LAST_OFFSETS < self._ends.get(partition, 0)
            reads[partition] = Read(decoded, has_backlog, int(own_arrival_ms[-1]), bool(is_nmea[places].any()))
        packets = [b""] * (self._shards + 1)
        for shard, packet in self._partitioner.packets(reads, int(arrival_ms.min()), int(time.time() * 1000)):
            packets[shard] = packet
        if is_nmea.any():
            about = [(each, read.has_backlog, self._partitioner.clock_t(each)) for each, read in reads.items()]
            nmea = pa.table([column[is_nmea] for column in columns], schema=_MESSAGES)
            packets[-1] = table_array(nmea.replace_schema_metadata({"partitions": orjson.dumps(about)})).tobytes()
        results = np.full(len(values), None, object)
        results[0] = packets
        return pd.Series(results)


class JoinNmea(KeyedProcessFunction):
    """NMEA needs state: a message's fragments, or a sentence and its time, can fall into different batches."""

    def __init__(self, topic: str, settings: ReadSettings, routing: Routing) -> None:
        self._topic, self._routing = topic, routing
        self._calendar = Calendar(settings.date_order, settings.year)

    def open(self, runtime_context: RuntimeContext) -> None:
        self._stored = runtime_context.get_state(ValueStateDescriptor("streams", BYTES))
        self._streams: defaultdict[str, NmeaStream] = defaultdict(lambda: NmeaStream(self._calendar))
        self._partitioner = Partitioner(self._routing.shards)

    def process_element(self, packed: bytes, context: KeyedProcessFunction.Context) -> Iterator[Any]:
        if not self._streams and (stored := self._stored.value()):
            state = from_bytes(stored)
            load_into({name: self._streams[name] for name in {key.split("/")[0] for key in state}}, state)
        messages = table_in(np.frombuffer(packed, np.uint8))
        columns = [column.to_numpy() for column in messages.columns]
        about, reads = {each: rest for each, *rest in orjson.loads(messages.schema.metadata[b"partitions"])}, {}
        for partition, _, values, offsets, arrival_ms in _by_partition(*columns):
            decoded = self._streams[str(partition)].feed(values, offsets, arrival_ms, f"{self._topic}/{partition}")
            has_backlog, json_t = about[partition]
            reads[partition] = Read(decoded, has_backlog, int(arrival_ms[-1]), at_least_t=json_t)
        self._stored.update(to_bytes(state_of(self._streams)))
        oldest_ms = messages["arrival_ms"][0].as_py()
        for shard, packet in self._partitioner.packets(reads, oldest_ms, int(time.time() * 1000)):
            yield self._routing.to_shard(shard, 0, packet)
