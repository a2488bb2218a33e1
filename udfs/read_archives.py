"""Backfill: reads splits of files and partitions their rows by shard."""

from collections.abc import Iterator
from typing import Any

from pyflink.datastream import KeyedProcessFunction, RuntimeContext

from pipeline.engine.archive.reading import Reading
from pipeline.engine.archive.spool import Record, Spool
from pipeline.engine.packets import archive_packets
from pipeline.event_time.times import END_T
from pipeline.formats import Split
from pipeline.output.counts import READ
from pipeline.output.samples import Samples, keys_of
from pipeline.rows import STATIC
from pipeline.stage.outputs import Outputs
from udfs.archive_outlet import ArchiveOutlet
from udfs.records import START_T, Routing

_TURN_BYTES = 16 << 20


def _shares(splits: dict[int, Split], workers: int) -> list[list[int]]:
    """The numbers of the splits, dealt so that each worker has about as many bytes."""
    shares: list[list[int]] = [[] for _ in range(workers)]
    sizes = [0] * workers
    for number in sorted(splits, key=lambda number: -splits[number].size_bytes):
        lightest = sizes.index(min(sizes))
        shares[lightest].append(number)
        sizes[lightest] += splits[number].size_bytes
    return shares


class ReadArchives(KeyedProcessFunction):
    """One record starts a worker on its share of the splits.

    Nothing holds back what one Python call yields: it piles up in the worker and in the JVM. So the share is read in
    turns, each on a timer, which Flink fires only when it has taken the turn before.
    """

    def __init__(
        self, splits: dict[int, Split], workers: int, spool: Spool, routing: Routing, outlet: ArchiveOutlet
    ) -> None:
        self._splits, self._spool, self._routing, self._outlet = splits, spool, routing, outlet
        self._shares = _shares(splits, workers)

    def open(self, runtime_context: RuntimeContext) -> None:
        subtask = runtime_context.get_index_of_this_subtask()
        self._outlet.open(f"read{subtask}")
        self._packets = self._read(subtask)
        self._reports_in = runtime_context.get_metrics_group().counter("reports_in")

    def process_element(self, _: bytes, context: KeyedProcessFunction.Context) -> None:
        context.timer_service().register_event_time_timer(0)

    def on_timer(self, turn: int, context: KeyedProcessFunction.OnTimerContext) -> Iterator[Any]:
        size_bytes = 0
        for shard, first_t, packet in self._packets:
            yield self._routing.to_shard(shard, first_t, packet)
            if (size_bytes := size_bytes + len(packet)) > _TURN_BYTES:
                context.timer_service().register_event_time_timer(turn + 1)
                return

    def _read(self, subtask: int) -> Iterator[Record]:
        reading = Reading({number: self._splits[number] for number in self._shares[subtask]}, self._put)
        samples = Samples()

        def packets() -> Iterator[Record]:
            for rows, names in reading:
                if len(rows):
                    keys = keys_of(rows["mmsi"], rows["t"])[rows["flags"] & STATIC == 0]
                    samples.add(self._splits[int(rows["source"][0])].path, keys)
                yield from archive_packets(rows, names, self._routing.shards)

        yield from self._spool.sent(subtask, packets())
        samples.report(self._outlet.staging, subtask)
        self._outlet.close()
        for shard in range(self._routing.shards):
            yield shard, START_T, reading.hours.tobytes()
            yield shard, END_T, b""

    def _put(self, out: Outputs) -> None:
        self._reports_in.inc(out.counts[READ])
        self._outlet.put(out)
