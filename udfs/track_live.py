"""Live: the track operator. Its keyed state is a snapshot of the shard and a journal of the packets since."""

import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from pyflink.common import Types
from pyflink.datastream import KeyedProcessFunction, RuntimeContext, TimeDomain
from pyflink.datastream.state import ValueStateDescriptor

from models.serving import ModelFolders, ServedModels
from pipeline.compression.table import TRACKS
from pipeline.engine.config import PipelineConfig
from pipeline.engine.live.shard import LiveShard
from pipeline.engine.packets import Packet
from pipeline.event_time.alignment import MOST_ROWS
from pipeline.event_time.times import END_T
from pipeline.output.counts import ACCEPTED, PENDING
from pipeline.output.folder import Folder
from pipeline.output.ledger import Snapshots
from pipeline.stage.outputs import Outputs
from pipeline.state.stored import is_ipc
from pipeline.whereabouts.tails import TailPublisher
from udfs.cross_shard_live import sighting_records
from udfs.outlets import StreamOutlet
from udfs.records import Routing
from udfs.stored_shard import ShardStates, StoredShard
from udfs.track_metrics import TrackMetrics

_OPENING_MS = 2_000
"""A new job's first rows wait this long, for partitions that were empty when it was submitted."""
_TURN_S = 0.001
"""A slot's operators are threads of one process. Each call to the JVM waits this long for Python's lock, twice."""


@dataclass
class _Working:
    """The working copy of what is in Flink's state."""

    shard: LiveShard
    number: int
    stored: StoredShard
    present: TailPublisher
    taken_over: list[Outputs]
    """What carrying on from a backfill gave, until it has been put out."""
    timer_ms: int = 0
    pending: int = -1


class TrackLive(KeyedProcessFunction):
    """`configs` are those that the job has run with, by fingerprint; the last is today's.

    A shard with no state in Flink starts from `backfilled`, if given.
    """

    def __init__(
        self,
        configs: dict[str, PipelineConfig],
        folders: ModelFolders,
        topic: str,
        awaited: tuple[int, ...],
        routing: Routing,
        outlet: StreamOutlet,
        out: Folder,
        backfilled: Snapshots | None = None,
    ) -> None:
        self._configs, self._folders, self._topic, self._awaited = configs, folders, topic, awaited
        self._routing, self._outlet, self._out, self._backfilled = routing, outlet, out, backfilled

    def open(self, runtime_context: RuntimeContext) -> None:
        sys.setswitchinterval(_TURN_S)
        self._outlet.open("track")
        self._states = ShardStates(runtime_context)
        self._config = runtime_context.get_state(ValueStateDescriptor("recipe", Types.STRING()))
        self._models = ServedModels(self._folders)
        self._working: dict[int, _Working] = {}
        self._metrics = TrackMetrics(
            runtime_context.get_metrics_group(),
            self._models,
            lambda: sum(working.shard.vessels for working in list(self._working.values())),
        )

    def process_element(self, packed: bytes, context: KeyedProcessFunction.Context) -> Iterator[Any]:
        if (key := context.get_current_key()) not in self._working:
            # Flink's own watermark moves only when a stop drains the job, so this fires just before the savepoint.
            context.timer_service().register_event_time_timer(END_T)
            yield from self._put(self._restore(key).taken_over.pop())
        working, wall_ms = self._working[key], int(time.time() * 1000)
        handled = working.shard.handle(packed, wall_ms)
        working.stored.add(handled.entry, working.shard.state)
        out = handled.outputs
        if (pending := working.shard.pending) != working.pending:
            out.counts[f"{PENDING}{working.number}"], working.pending = pending + 1, pending
        if handled.arrival_ms:
            self._metrics.lag_ms = wall_ms - handled.arrival_ms
        yield from self._put(out)
        if handled.watermark_t is not None:
            yield from sighting_records(self._routing, out.sightings, working.number, handled.watermark_t)
        present_ms = working.present.follow(out.tables.get(TRACKS.name, ()), bool(out.counts[ACCEPTED]), wall_ms)
        waits_ms = min(filter(None, (working.shard.waits_ms, present_ms)), default=0)
        if waits_ms and not wall_ms < working.timer_ms <= wall_ms + waits_ms:
            working.timer_ms = wall_ms + waits_ms
            context.timer_service().register_processing_time_timer(working.timer_ms)

    def on_timer(self, timestamp: int, context: KeyedProcessFunction.OnTimerContext) -> Iterator[Any]:
        if context.time_domain() == TimeDomain.PROCESSING_TIME:
            yield from self.process_element(Packet().to_bytes(), context)
        else:  # an empty journal, which another version of the engine need not replay
            working = self._working.get(key := context.get_current_key()) or self._restore(key)
            working.stored.replace(working.shard.snapshot())
            working.present.flush(int(time.time() * 1000))

    def _put(self, out: Outputs) -> Iterator[Any]:
        self._metrics.count(out.counts)
        return self._outlet.put(out.tables, out.counts)

    def _restore(self, key: int) -> _Working:
        number, earlier, current = self._routing.keys.index(key), self._config.value(), list(self._configs)[-1]
        # Each shard has a limit of its own, so that they do not all take a snapshot at once.
        stored, out = StoredShard(self._states, 0.5 + 0.5 * number / self._routing.shards), Outputs()
        # A journal gives the rows that went out only under the settings that it was written with.
        shard = self._new_shard(earlier if earlier in self._configs else current)
        shard.restore(*(read := stored.read()))
        self._metrics.packets_replayed += len(read[1])
        if earlier is None and self._backfilled:
            out = shard.take_over(self._backfilled.read(f"shard-{number}"))
        present = TailPublisher(self._out, number, lambda: self._working[key].shard.tails())
        working = self._working[key] = _Working(shard, number, stored, present, [out])
        if earlier != current or not is_ipc(read[0]):
            working.shard = self._new_shard(current)
            working.shard.restore(snapshot := shard.snapshot(), [])
            stored.replace(snapshot)
            self._config.update(current)
        return working

    def _new_shard(self, config: str) -> LiveShard:
        limits = {"opening_ms": _OPENING_MS, "most_rows": MOST_ROWS // self._routing.shards}
        return LiveShard(self._configs[config], self._models, self._locate, self._awaited, **limits)

    def _locate(self, partition: int, offset: int) -> str:
        return f"{self._topic}/{partition}@{offset}"
