"""Backfill: the track operator. Flink gives it one shard after another, each in time order."""

from collections.abc import Iterator
from typing import Any

from pyflink.datastream import KeyedProcessFunction, RuntimeContext

from models.serving import ModelFolders, ServedModels
from pipeline.engine.across import END_T
from pipeline.engine.archive import ArchiveShard
from pipeline.engine.outputs import Outputs
from pipeline.engine.packets import Packet
from pipeline.engine.recipe import Recipe
from pipeline.engine.stages import Engine
from pipeline.formats import Split
from udfs.encounters import sighting_records
from udfs.outlets import FolderOutlet
from udfs.records import Routing
from udfs.track_metrics import TrackMetrics


class TrackArchive(KeyedProcessFunction):
    """Batch execution takes no checkpoints, and a failed task starts over, so a shard's state is never stored."""

    def __init__(
        self, recipe: Recipe, folders: ModelFolders, splits: list[Split], routing: Routing, outlet: FolderOutlet
    ) -> None:
        self._recipe, self._folders, self._splits = recipe, folders, splits
        self._routing, self._outlet = routing, outlet

    def open(self, runtime_context: RuntimeContext) -> None:
        subtask = runtime_context.get_index_of_this_subtask()
        self._outlet.open(f"track{subtask}")
        self._shards_left = self._routing.shards_of(subtask, runtime_context.get_number_of_parallel_subtasks())
        self._models, self._key = ServedModels(self._folders), None
        self._start_shard()
        self._metrics = TrackMetrics(
            runtime_context.get_metrics_group(), self._models, lambda: len(self._engine.tracker)
        )

    def process_element(self, packed: bytes, context: KeyedProcessFunction.Context) -> Iterator[Any]:
        if context.timestamp() != END_T:
            yield from self._pass_on(self._shard.add(Packet.from_bytes(packed)))
        elif context.get_current_key() != self._key:  # every reader sends an end, and the first one is enough
            self._key = context.get_current_key()
            yield from self._pass_on(self._shard.finish())
            yield from (self._routing.to_region(region, END_T, b"") for region in range(self._routing.regions))
            self._start_shard()
            self._shards_left -= 1
            if not self._shards_left:
                self._outlet.flush()

    def _start_shard(self) -> None:
        self._engine = Engine(self._recipe, self._models, lambda split, position: self._splits[split].locate(position))
        self._shard = ArchiveShard(self._engine)

    def _pass_on(self, out: Outputs) -> Iterator[Any]:
        self._metrics.count(out.counts)
        yield from self._outlet.put(out.tables, out.counts)
        if out.sightings:
            yield from sighting_records(self._routing, out.sightings)
