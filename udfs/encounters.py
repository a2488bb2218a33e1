"""The operators for the stages that see across shards: one keyed by region, and one for the whole fleet."""

from abc import abstractmethod
from collections.abc import Iterator
from typing import Any

import numpy as np
from pyflink.datastream import KeyedProcessFunction, RuntimeContext
from pyflink.datastream.state import ListStateDescriptor

from pipeline.engine.across import END_T, Fleet, Region, by_region
from pipeline.engine.gathering import Delivery
from pipeline.engine.recipe import Recipe
from pipeline.state import version_1
from pipeline.state.stored import from_bytes, to_bytes
from udfs.outlets import Outlet
from udfs.records import BYTES, Routing

_ARCHIVE_BATCH_ROWS = 100_000


def sighting_records(routing: Routing, sightings: list[np.ndarray], shard: int = 0, until_t: int = 0) -> Iterator[Any]:
    """Live, every region hears how far the shard has got, with sightings or without."""
    for region, rows in by_region(sightings, routing.regions):
        if routing.is_live or len(rows):
            packed = Delivery(shard, until_t, rows).to_bytes()
            yield routing.to_region(region, int(rows["t"].min(initial=END_T)), packed)


class _InTimeOrder(KeyedProcessFunction):
    """Advances a key's stage, once nothing earlier can come.

    Live, its list state is a snapshot followed by the records since. A backfill's records come sorted by first time.
    """

    stage_type: type[Region] | type[Fleet]
    rows_in_version_1: np.dtype

    def __init__(self, recipe: Recipe, routing: Routing) -> None:
        self._recipe, self._routing = recipe, routing

    @abstractmethod
    def advance(self, key: int, stage: Any, until_t: int) -> Iterator[Any]: ...

    def open(self, runtime_context: RuntimeContext) -> None:
        self._stages: dict[int, Region | Fleet] = {}
        self._stored = runtime_context.get_list_state(ListStateDescriptor("gathered", BYTES))

    def process_element(self, packed: bytes, context: KeyedProcessFunction.Context) -> Iterator[Any]:
        key = context.get_current_key()
        if key not in self._stages:
            self._stages[key] = self.stage_type(self._recipe, self._routing.shards)
            if self._routing.is_live:
                self._restore(self._stages[key])
        stage = self._stages[key]
        if packed:
            stage.add(Delivery.from_bytes(packed, self.rows_in_version_1))
        if self._routing.is_live:
            until_t = stage.gathering.complete_t
        else:
            is_due = context.timestamp() == END_T or stage.gathering.new_rows > _ARCHIVE_BATCH_ROWS
            until_t = context.timestamp() if is_due else stage.gathering.released_t
        if until_t > stage.gathering.released_t:
            yield from self.advance(key, stage, until_t)
            if self._routing.is_live:
                self._stored.update([to_bytes(stage.state())])
        elif self._routing.is_live:
            self._stored.add(packed)

    def _restore(self, stage: Region | Fleet) -> None:
        if not (stored := list(self._stored.get())):
            self._stored.update([to_bytes(stage.state())])
            return
        stage.load(from_bytes(stored[0]))
        for packed in stored[1:]:
            stage.add(Delivery.from_bytes(packed, self.rows_in_version_1))


class FindClosePairs(_InTimeOrder):
    stage_type, rows_in_version_1 = Region, version_1.SIGHTING

    def advance(self, key: int, stage: Region, until_t: int) -> Iterator[Any]:
        found = stage.advance(until_t)
        if self._routing.is_live or len(found):
            packed = Delivery(self._routing.region_of(key), until_t, found).to_bytes()
            yield self._routing.to_shard(0, int(found["t"].min(initial=END_T)), packed)
        if until_t == END_T:
            yield self._routing.to_shard(0, END_T, b"")


class JoinEncounters(_InTimeOrder):
    stage_type, rows_in_version_1 = Fleet, version_1.PAIR

    def __init__(self, recipe: Recipe, routing: Routing, outlet: Outlet) -> None:
        super().__init__(recipe, routing)
        self._outlet = outlet

    def open(self, runtime_context: RuntimeContext) -> None:
        super().open(runtime_context)
        self._outlet.open("encounters")

    def advance(self, key: int, stage: Fleet, until_t: int) -> Iterator[Any]:
        out = stage.advance(until_t)
        yield from self._outlet.put(out.tables, out.counts)
        if until_t == END_T:
            self._outlet.flush()
