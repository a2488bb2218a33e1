"""Live: the track operator. Its keyed state is a snapshot of the shard and a journal of the packets since."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from pyflink.common import Types
from pyflink.datastream import KeyedProcessFunction, RuntimeContext
from pyflink.datastream.state import ValueStateDescriptor

from models.serving import ModelFolders, ServedModels
from pipeline.engine.live import LiveShard
from pipeline.engine.packets import Packet
from pipeline.engine.recipe import Recipe
from pipeline.tracks.ahead import HOLD_MS
from udfs.across_live import sighting_records
from udfs.outlets import StreamOutlet
from udfs.records import Routing
from udfs.stored_shard import ShardStates, StoredShard
from udfs.track_metrics import TrackMetrics


@dataclass
class _Working:
    """The working copy of what is in Flink's state."""

    shard: LiveShard
    number: int
    stored: StoredShard
    timer_ms: int = 0


class TrackLive(KeyedProcessFunction):
    """`recipes` are those that the job has run with, by fingerprint; the last is today's."""

    def __init__(
        self,
        recipes: dict[str, Recipe],
        folders: ModelFolders,
        topic: str,
        awaited: tuple[int, ...],
        routing: Routing,
        outlet: StreamOutlet,
    ) -> None:
        self._recipes, self._folders, self._topic, self._awaited = recipes, folders, topic, awaited
        self._routing, self._outlet = routing, outlet

    def open(self, runtime_context: RuntimeContext) -> None:
        self._outlet.open("track")
        self._states = ShardStates(runtime_context)
        self._recipe = runtime_context.get_state(ValueStateDescriptor("recipe", Types.STRING()))
        self._models = ServedModels(self._folders)
        self._working: dict[int, _Working] = {}
        self._metrics = TrackMetrics(
            runtime_context.get_metrics_group(),
            self._models,
            lambda: sum(working.shard.vessels for working in list(self._working.values())),
        )

    def process_element(self, packed: bytes, context: KeyedProcessFunction.Context) -> Iterator[Any]:
        key, wall_ms = context.get_current_key(), int(time.time() * 1000)
        working = self._working.get(key) or self._restore(key)
        handled = working.shard.handle(packed, wall_ms)
        working.stored.add(handled.entry, working.shard.snapshot)
        out = handled.outputs
        self._metrics.count(out.counts)
        if handled.arrival_ms:
            self._metrics.lag_ms = wall_ms - handled.arrival_ms
        yield from self._outlet.put(out.tables, out.counts)
        if handled.sighted_t is not None:
            yield from sighting_records(self._routing, out.sightings, working.number, handled.sighted_t)
        if working.shard.is_waiting and working.timer_ms <= wall_ms:
            working.timer_ms = wall_ms + HOLD_MS
            context.timer_service().register_processing_time_timer(working.timer_ms)

    def on_timer(self, timestamp: int, context: KeyedProcessFunction.OnTimerContext) -> Iterator[Any]:
        return self.process_element(Packet().to_bytes(), context)

    def _restore(self, key: int) -> _Working:
        number, earlier, current = self._routing.keys.index(key), self._recipe.value(), list(self._recipes)[-1]
        # Each shard has a limit of its own, so that they do not all take a snapshot at once.
        stored = StoredShard(self._states, 0.5 + 0.5 * number / self._routing.shards)
        # A journal gives the rows that went out only under the settings that it was written with.
        shard = self._new_shard(earlier if earlier in self._recipes else current)
        shard.restore(*stored.read())
        working = self._working[key] = _Working(shard, number, stored)
        if earlier != current:
            working.shard = self._new_shard(current)
            working.shard.restore(snapshot := shard.snapshot(), [])
            stored.replace(snapshot)
            self._recipe.update(current)
        return working

    def _new_shard(self, recipe: str) -> LiveShard:
        return LiveShard(self._recipes[recipe], self._models, self._locate, self._awaited)

    def _locate(self, partition: int, offset: int) -> str:
        return f"{self._topic}/{partition}@{offset}"
