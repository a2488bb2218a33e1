"""Live: the operators for the stages that see across shards: one keyed by region, and one for the whole fleet."""

from abc import abstractmethod
from collections.abc import Iterator
from typing import Any

import numpy as np
from pyflink.datastream import KeyedProcessFunction, RuntimeContext
from pyflink.datastream.state import ListStateDescriptor

from pipeline.engine.archive.open_rows import OpenRows
from pipeline.engine.config import PipelineConfig
from pipeline.engine.cross_shard.stages import Fleet, Region, by_region
from pipeline.engine.outputs import result_tables
from pipeline.event_time.gathering import Delivery
from pipeline.output.ledger import Snapshots
from pipeline.stage.outputs import Outputs
from pipeline.state import version_1
from pipeline.state.stored import from_bytes, to_bytes
from udfs.outlets import StreamOutlet
from udfs.records import BYTES, Routing


def sighting_records(routing: Routing, sightings: list[np.ndarray], shard: int, until_t: int) -> Iterator[Any]:
    """Every region hears how far the shard has got, with sightings or without."""
    for region, rows in by_region(sightings, routing.regions):
        yield routing.to_region(region, 0, Delivery(shard, until_t, rows).to_bytes())


class _InTimeOrder(KeyedProcessFunction):
    """Advances a key's stage, once nothing earlier can come.

    Its list state is a snapshot followed by the records since. Without one it starts from `backfilled`, if given.
    """

    stage_type: type[Region] | type[Fleet]
    rows_in_version_1: np.dtype

    def __init__(self, config: PipelineConfig, routing: Routing, backfilled: Snapshots | None) -> None:
        self._config, self._routing, self._backfilled = config, routing, backfilled

    @abstractmethod
    def take_over(self, key: int, stage: Any, backfilled: Snapshots) -> Iterator[Any]: ...

    @abstractmethod
    def advance(self, key: int, stage: Any, until_t: int) -> Iterator[Any]: ...

    def open(self, runtime_context: RuntimeContext) -> None:
        self._stages: dict[int, Region | Fleet] = {}
        self._stored = runtime_context.get_list_state(ListStateDescriptor("gathered", BYTES))

    def process_element(self, packed: bytes, context: KeyedProcessFunction.Context) -> Iterator[Any]:
        if (key := context.get_current_key()) not in self._stages:
            yield from self._restore(key)
        stage = self._stages[key]
        stage.add(Delivery.from_bytes(packed, self.rows_in_version_1))
        if (until_t := stage.gathering.watermark_t) > stage.gathering.released_t:
            yield from self.advance(key, stage, until_t)
            self._stored.update([to_bytes(stage.state())])
        else:
            self._stored.add(packed)

    def _restore(self, key: int) -> Iterator[Any]:
        self._stages[key] = stage = self.stage_type(self._config, self._routing.shards, live=True)
        if stored := list(self._stored.get()):
            stage.load(from_bytes(stored[0]))
            for packed in stored[1:]:
                stage.add(Delivery.from_bytes(packed, self.rows_in_version_1))
            return
        if self._backfilled:
            yield from self.take_over(key, stage, self._backfilled)
        self._stored.update([to_bytes(stage.state())])


class LiveRegions(_InTimeOrder):
    stage_type, rows_in_version_1 = Region, version_1.SIGHTING

    def take_over(self, key: int, stage: Region, backfilled: Snapshots) -> Iterator[Any]:
        stage.load(backfilled.read(f"region-{self._routing.region_of(key)}"))
        return iter(())

    def advance(self, key: int, stage: Region, until_t: int) -> Iterator[Any]:
        found = Delivery(self._routing.region_of(key), until_t, stage.advance(until_t))
        yield self._routing.to_shard(0, 0, found.to_bytes())


class LiveFleet(_InTimeOrder):
    stage_type, rows_in_version_1 = Fleet, version_1.PAIR

    def __init__(
        self, config: PipelineConfig, routing: Routing, backfilled: Snapshots | None, outlet: StreamOutlet
    ) -> None:
        super().__init__(config, routing, backfilled)
        self._outlet = outlet

    def open(self, runtime_context: RuntimeContext) -> None:
        super().open(runtime_context)
        self._outlet.open("fleet")

    def take_over(self, key: int, stage: Fleet, backfilled: Snapshots) -> Iterator[Any]:
        stage.load(backfilled.read("fleet"))
        open_rows = OpenRows(result_tables(()))
        open_rows.load(backfilled.read("fleet-open-rows"))
        open_rows.announce(out := Outputs())
        return self._outlet.put(out.tables, out.counts)

    def advance(self, key: int, stage: Fleet, until_t: int) -> Iterator[Any]:
        out = stage.advance(until_t)
        return self._outlet.put(out.tables, out.counts)
