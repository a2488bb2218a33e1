"""Live: decodes Kafka messages a batch at a time, and partitions the rows by shard."""

import time
from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import compress
from typing import Any

import numpy as np
import orjson
import pandas as pd
from pyflink.common import Row
from pyflink.datastream import KeyedProcessFunction, RuntimeContext
from pyflink.datastream.state import ValueStateDescriptor
from pyflink.table.udf import FunctionContext, ScalarFunction

from pipeline.engine.live.nmea_runs import Run, begin_decoding, finish_decoding
from pipeline.engine.live.partitioning import Partitioner, Read
from pipeline.formats import ReadSettings
from pipeline.formats.messages import FeedUnits, NmeaStream, decode_messages
from pipeline.formats.values.times import Calendar
from pipeline.output import results
from pipeline.output.corrections import Corrections
from pipeline.output.counts import Counts
from pipeline.output.live_tables import DELETED
from pipeline.state.arrays import Arrays
from pipeline.state.declared import load_into, state_of
from pipeline.state.stored import from_bytes, json_array, to_bytes
from udfs.outlets import results_tag
from udfs.records import BYTES, Routing

_LAST_OFFSETS = 2
"""A partition's last message can be followed by a transaction's marker."""
_NOTICES = -1
"""The partition of the messages in which the source counts what Kafka has deleted unread."""


class DecodeMessages(ScalarFunction):
    """Its first result lists a packet for each shard, then the runs of NMEA; the other results are null.

    Flink calls it with all that it has gathered before each checkpoint, so it needs no state.
    """

    def __init__(
        self, topic: str, settings: ReadSettings, shards: int, ends: Mapping[int, int], corrections: Corrections
    ) -> None:
        """`ends` has each partition's next offset at the job's start."""
        self._topic, self._settings, self._shards, self._ends = topic, settings, shards, ends
        self._corrections = corrections

    def open(self, function_context: FunctionContext) -> None:
        self._partitioner = Partitioner(self._shards)
        self._calendar = Calendar(self._settings.date_order, self._settings.year)
        self._units: dict[int, FeedUnits] = {}

    def _units_of(self, partition: int) -> FeedUnits:
        def keep() -> None:
            units = self._units[partition]
            self._corrections.keep(
                str(partition), [f"{self._topic}: {it}." for it in units.corrections], units.to_bytes()
            )

        if partition not in self._units:
            self._units[partition] = FeedUnits(self._settings.columns, self._corrections.units_of(str(partition)), keep)
        return self._units[partition]

    def eval(self, values: pd.Series, partitions: pd.Series, offsets: pd.Series, arrivals: pd.Series) -> pd.Series:
        arrival_ms = arrivals.to_numpy().astype("M8[ms]").view(np.int64)
        reads: dict[int, Read] = {}
        nmea: Arrays = {}
        is_notice = partitions.to_numpy() == _NOTICES
        if is_notice.any():
            nmea[DELETED] = np.array([sum(map(int, values.to_numpy()[is_notice]))])
        for partition in np.unique(partitions.to_numpy()[~is_notice]).tolist():
            places, source = np.flatnonzero(partitions.to_numpy() == partition), f"{self._topic}/{partition}"
            own = [value or b"" for value in values.to_numpy()[places].tolist()]
            own_offsets, own_ms = offsets.to_numpy()[places], arrival_ms[places]
            units = self._units_of(partition)
            decoded, is_nmea = decode_messages(own, own_offsets, source, self._settings, own_ms, units)
            has_backlog = int(own_offsets[-1]) + _LAST_OFFSETS < self._ends.get(partition, 0)
            reads[partition] = Read(decoded, has_backlog, int(own_ms[-1]), bool(is_nmea.any()))
            if is_nmea.any():
                run = Run(list(compress(own, is_nmea.tolist())), own_offsets[is_nmea], own_ms[is_nmea])
                begun = begin_decoding(run, source, self._calendar)
                nmea |= {f"{partition}/{name}": array for name, array in begun.items()}
        packets, oldest_ms = [b""] * (self._shards + 1), int(arrival_ms.min())
        for shard, packet in self._partitioner.packets(reads, oldest_ms, int(time.time() * 1000)):
            packets[shard] = packet
        if nmea:
            about = [
                (partition, read.has_backlog, read.arrival_ms, self._partitioner.clock_t(partition))
                for partition, read in reads.items()
                if read.is_partial
            ]
            packets[-1] = to_bytes(nmea | {"about": json_array([oldest_ms, about])})
        column = np.full(len(values), None, object)
        column[0] = packets
        return pd.Series(column)


class JoinNmea(KeyedProcessFunction):
    """NMEA needs state: a message's fragments, or a sentence and its time, can fall into different batches.

    It has one key, and under load it decodes only the first lines of each batch. It also passes the count of deleted
    messages on to the writer, since the decoder has no other way to reach it.
    """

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
        nmea, reads = from_bytes(packed), {}
        if DELETED in nmea:
            yield results_tag(), Row(0, results.pack({}, Counts({DELETED: int(nmea[DELETED][0])})))
        oldest_ms, about = orjson.loads(nmea["about"].tobytes())
        for partition, has_backlog, arrival_ms, json_t in about:
            prefix = f"{partition}/"
            begun = {name.removeprefix(prefix): array for name, array in nmea.items() if name.startswith(prefix)}
            decoded = finish_decoding(begun, f"{self._topic}/{partition}", self._streams[str(partition)])
            reads[partition] = Read(decoded, has_backlog, arrival_ms, at_least_t=json_t)
        self._stored.update(to_bytes(state_of(self._streams)))
        for shard, packet in self._partitioner.packets(reads, oldest_ms, int(time.time() * 1000)):
            yield self._routing.to_shard(shard, 0, packet)
