"""Live: the operators for the stages that see across shards: one keyed by region, and one for the whole fleet."""

import time
from abc import abstractmethod
from collections.abc import Iterator
from typing import Any, cast

import numpy as np
from pyflink.common import Types
from pyflink.datastream import KeyedProcessFunction, RuntimeContext
from pyflink.datastream.state import ValueStateDescriptor

from pipeline.engine.archive.open_rows import OpenRows
from pipeline.engine.config import PipelineConfig
from pipeline.engine.cross_shard.stages import Fleet, Region, by_region
from pipeline.engine.live.editions import Editions
from pipeline.engine.outputs import result_tables
from pipeline.engine.upgrade import version_1
from pipeline.engine.upgrade.endings import reconcile_fleet
from pipeline.engine.upgrade.inventory import Inventory
from pipeline.engine.upgrade.reconciler import Reconciler
from pipeline.event_time.gathering import Delivery
from pipeline.event_time.times import END_T, NEVER
from pipeline.events.table import EVENTS
from pipeline.output.folder import Folder
from pipeline.output.ledger import Snapshots
from pipeline.stage.outputs import Outputs
from pipeline.state.declared import load_into, state_of
from pipeline.state.stored import from_bytes, to_bytes
from udfs.outlets import StreamOutlet
from udfs.records import Routing
from udfs.uncached_list import UncachedList

_HURRY_MS = 2_000
"""What cannot wait for the watermark waits this long, since a stage takes many deliveries almost as quickly as one."""
_HURRIED = b""


def sighting_records(
    routing: Routing, sightings: list[np.ndarray], shard: int, until_t: int, has_moved: bool
) -> Iterator[Any]:
    """When the shard's watermark has moved, every region hears of it, with sightings or without."""
    for region, rows in by_region(sightings, routing.regions):
        if has_moved or len(rows):
            yield routing.to_region(region, 0, Delivery(shard, until_t, rows).to_bytes())


class _InTimeOrder(KeyedProcessFunction):
    """Advances a key's stage, once nothing earlier can come.

    Its list state is a snapshot followed by the records since, with `_HURRIED` for each call of `hurry`. Without
    one it starts from `backfilled`, if given.
    """

    stage_type: type[Region] | type[Fleet]

    def __init__(self, config: PipelineConfig, routing: Routing, backfilled: Snapshots | None) -> None:
        self._config, self._routing, self._backfilled = config, routing, backfilled

    @abstractmethod
    def take_over(self, key: int, stage: Any, backfilled: Snapshots) -> Iterator[Any]: ...

    @abstractmethod
    def advance(self, key: int, stage: Any, until_t: int) -> Iterator[Any]: ...

    @abstractmethod
    def hurry(self, key: int, stage: Any) -> Iterator[Any]: ...

    def open(self, runtime_context: RuntimeContext) -> None:
        self._stages: dict[int, Region | Fleet] = {}
        self._stored, self._hurrying = UncachedList(runtime_context, "gathered"), set[int]()

    def process_element(self, packed: bytes, context: KeyedProcessFunction.Context) -> Iterator[Any]:
        if (key := context.get_current_key()) not in self._stages:
            yield from self.restore(key, self._stored.get())
        stage = self._stages[key]
        stage.add(Delivery.from_bytes(packed))
        if (until_t := stage.gathering.watermark_t) > stage.gathering.released_t:
            yield from self.advance(key, stage, until_t)
            self.store(stage)
            return
        self._stored.add(packed)
        if stage.in_a_hurry and key not in self._hurrying:
            self._hurrying.add(key)
            context.timer_service().register_processing_time_timer(int(time.time() * 1000) + _HURRY_MS)
            context.timer_service().register_event_time_timer(END_T)  # which fires when a stop drains the job

    def on_timer(self, timestamp: int, context: KeyedProcessFunction.OnTimerContext) -> Iterator[Any]:
        if (key := context.get_current_key()) not in self._stages:
            yield from self.restore(key, self._stored.get())
        self._hurrying.discard(key)
        if self._stages[key].in_a_hurry:
            self._stored.add(_HURRIED)
            yield from self.hurry(key, self._stages[key])

    def restore(self, key: int, stored: list[bytes]) -> Iterator[Any]:
        self._stages[key] = stage = self.stage_type(self._config, self._routing.shards, live=True)
        if not stored:
            if self._backfilled:
                yield from self.take_over(key, stage, self._backfilled)
            self.store(stage)
            return
        stage.load(from_bytes(stored[0]))
        for packed in stored[1:]:
            if packed == _HURRIED:
                list(self.hurry(key, stage))  # what it gives has been sent
            else:
                stage.add(Delivery.from_bytes(version_1.delivery(packed, isinstance(stage, Fleet))))

    def store(self, stage: Region | Fleet) -> None:
        self._stored.update([to_bytes(stage.state())])


class LiveRegions(_InTimeOrder):
    stage_type = Region

    def take_over(self, key: int, stage: Region, backfilled: Snapshots) -> Iterator[Any]:
        stage.load(backfilled.read(f"region-{self._routing.region_of(key)}"))
        return iter(())

    def advance(self, key: int, stage: Region, until_t: int) -> Iterator[Any]:
        found = Delivery(self._routing.region_of(key), until_t, stage.advance(until_t))
        yield self._routing.to_shard(0, 0, found.to_bytes())

    def hurry(self, key: int, stage: Region) -> Iterator[Any]:
        if len(found := stage.hurry()):
            yield self._routing.to_shard(0, 0, Delivery(self._routing.region_of(key), NEVER, found).to_bytes())


class LiveFleet(_InTimeOrder):
    """If its state is from before the job's last `upgrade`, it is reconciled with the tables in `out`."""

    stage_type = Fleet

    def __init__(
        self,
        config: PipelineConfig,
        editions: Editions,
        routing: Routing,
        backfilled: Snapshots | None,
        outlet: StreamOutlet,
        out: Folder,
        upgrade: str,
    ) -> None:
        super().__init__(config, routing, backfilled)
        self._editions, self._outlet, self._out, self._upgrade = editions, outlet, out, upgrade

    def open(self, runtime_context: RuntimeContext) -> None:
        super().open(runtime_context)
        self._outlet.open("fleet")
        self._upgraded = runtime_context.get_state(ValueStateDescriptor("upgrade", Types.STRING()))
        self._edition = runtime_context.get_state(ValueStateDescriptor("edition", Types.STRING()))
        self._reconciler = Reconciler(is_fleet=True)
        self._editions.open()

    def close(self) -> None:
        self._editions.close()

    def process_element(self, packed: bytes, context: KeyedProcessFunction.Context) -> Iterator[Any]:
        if (key := context.get_current_key()) in self._stages and self._in_use != self._editions.newest:
            self._use(self._editions.newest)
            state, self._stages[key] = self._stages[key].state(), Fleet(self._config, self._routing.shards, live=True)
            self._stages[key].load(state)
            self.store(self._stages[key])
        return super().process_element(packed, context)

    def _use(self, edition: str) -> None:
        self._config, self._in_use = self._editions.config_of(edition), edition
        self._edition.update(edition)

    def restore(self, key: int, stored: list[bytes]) -> Iterator[Any]:
        self._use(self._edition.value() or self._editions.newest)
        if stored:
            load_into({"reconciler": self._reconciler}, from_bytes(stored[0]))
        yield from super().restore(key, stored)
        if stored and (self._upgraded.value() or "") != self._upgrade:
            fleet, written = cast(Fleet, self._stages[key]), Inventory.awaited(self._out, self._upgrade)
            written.reached = {EVENTS.name: written.reached[EVENTS.name]}
            yield from self._put(
                reconcile_fleet(self._reconciler, written, fleet, self._config, self._routing.shards, live=True)
            )
            self.store(fleet)
        self._upgraded.update(self._upgrade)

    def store(self, stage: Region | Fleet) -> None:
        self._stored.update([to_bytes(stage.state() | state_of({"reconciler": self._reconciler}))])

    def take_over(self, key: int, stage: Fleet, backfilled: Snapshots) -> Iterator[Any]:
        stage.load(backfilled.read("fleet"))
        open_rows = OpenRows(result_tables(()), self._config, is_fleet=True)
        open_rows.load(backfilled.read("fleet-open-rows"))
        open_rows.resume_fleet(stage, self._routing.shards)
        self._reconciler = open_rows.reconciler
        return self._put(open_rows.announce(Outputs()))

    def advance(self, key: int, stage: Fleet, until_t: int) -> Iterator[Any]:
        return self._put(self._reconciler.revise(stage.advance(until_t), until_t))

    def hurry(self, key: int, stage: Fleet) -> Iterator[Any]:
        return self._put(self._reconciler.revise(stage.hurry(), NEVER))

    def _put(self, out: Outputs) -> Iterator[Any]:
        return self._outlet.put(out.tables, out.counts)
