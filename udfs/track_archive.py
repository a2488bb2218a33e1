"""Backfill: the track operator. Flink gives it one shard after another, each in time order."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from pyflink.datastream import KeyedProcessFunction, RuntimeContext

from models.serving import ModelFolders, ServedModels
from pipeline.engine.archive.shard import ArchiveShard, Sources
from pipeline.engine.archive.spool import Spool
from pipeline.engine.config import PipelineConfig
from pipeline.engine.cross_shard.stages import by_region
from pipeline.engine.packets import Packet
from pipeline.event_time.timeline import HOUR
from pipeline.event_time.times import END_T
from pipeline.stage.outputs import Outputs
from udfs.archive_outlet import ArchiveOutlet
from udfs.cross_shard_archive import archive_record
from udfs.records import START_T, Routing
from udfs.track_metrics import TrackMetrics


class TrackArchive(KeyedProcessFunction):
    """Batch execution takes no checkpoints, so a shard's state is in the result folder, and not in Flink."""

    def __init__(
        self,
        config: PipelineConfig,
        folders: ModelFolders,
        sources: Sources,
        spool: Spool,
        routing: Routing,
        outlet: ArchiveOutlet,
    ) -> None:
        self._config, self._folders, self._sources = config, folders, sources
        self._spool, self._routing, self._outlet = spool, routing, outlet

    def open(self, runtime_context: RuntimeContext) -> None:
        subtask = runtime_context.get_index_of_this_subtask()
        self._outlet.open(f"track{subtask}")
        self._shards_left = self._routing.shards_of(subtask, runtime_context.get_number_of_parallel_subtasks())
        self._models, self._key, self._has_ended = ServedModels(self._folders), -1, False
        self._shard = ArchiveShard(self._config, self._models, {})
        self._metrics = TrackMetrics(
            runtime_context.get_metrics_group(), self._models, lambda: len(self._shard.engine.tracker)
        )

    def process_element(self, packed: bytes, context: KeyedProcessFunction.Context) -> Iterator[Any]:
        if (key := context.get_current_key()) != self._key:
            self._key, self._name, self._has_ended = key, f"shard-{self._routing.keys.index(key)}", False
            self._shard = ArchiveShard(self._config, self._models, self._sources)
            self._outlet.restore(self._name, self._shard)
        if (at_t := context.timestamp()) == START_T:
            self._shard.expect(np.frombuffer(packed, HOUR))
        elif at_t != END_T:
            yield from self._pass_on(self._shard.add(Packet.from_bytes(self._spool.received(packed))))
        elif not self._has_ended:  # every reader sends an end, and the first one is enough
            self._has_ended = True
            yield from self._end()

    def _end(self) -> Iterator[Any]:
        yield from self._pass_on(self._shard.pause())
        self._outlet.save(self._name, self._shard)
        yield from self._pass_on(self._shard.finish(), is_final=False)
        for region, nothing in by_region([], self._routing.regions):
            yield self._routing.to_region(region, *archive_record(nothing, self._shard.watermark_t, is_final=True))
            yield self._routing.to_region(region, END_T, b"")
        self._shards_left -= 1
        if not self._shards_left:
            self._outlet.close()

    def _pass_on(self, out: Outputs, is_final: bool = True) -> Iterator[Any]:
        self._metrics.count(out.counts)
        self._outlet.put(out, is_final=is_final)
        for region, rows in by_region(out.sightings, self._routing.regions):
            if len(rows):
                yield self._routing.to_region(region, *archive_record(rows, self._shard.watermark_t, is_final))
