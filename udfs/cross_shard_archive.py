"""Backfill: the operators for the stages that see across shards. A key's records come sorted by their first time."""

from abc import abstractmethod
from collections.abc import Iterator
from typing import Any

import numpy as np
from pyflink.datastream import KeyedProcessFunction, RuntimeContext

from pipeline.engine.archive.open_rows import OpenRows
from pipeline.engine.config import PipelineConfig
from pipeline.engine.cross_shard.stages import Fleet, Region
from pipeline.event_time.gathering import Delivery
from pipeline.event_time.times import END_T, NEVER
from pipeline.state.declared import Stateful
from udfs.archive_outlet import ArchiveOutlet
from udfs.records import AFTER_CUT_T, CUT_T, Routing

_BATCH_ROWS = 100_000


def archive_record(rows: np.ndarray, watermark_t: int, is_final: bool) -> tuple[int, bytes]:
    """Its time and payload. One with no rows marks the cut: all that is final has been sent."""
    t = int(rows["t"].min(initial=CUT_T)) if is_final else AFTER_CUT_T
    return t, Delivery(0, watermark_t, rows).to_bytes()


class _ToTheCutAndOn(KeyedProcessFunction):
    """Advances as far as no later input can change, stores the state, and then advances to the end.

    Every sender marks the cut and the end, and the first of each mark is enough.
    """

    stage_type: type[Region] | type[Fleet]

    def __init__(self, config: PipelineConfig, routing: Routing, outlet: ArchiveOutlet) -> None:
        self._config, self._routing, self._outlet = config, routing, outlet

    @abstractmethod
    def stored(self) -> dict[str, Stateful]: ...

    @abstractmethod
    def advance(self, until_t: int, at_t: int) -> Iterator[Any]: ...

    def resume(self) -> None:
        """After the stored state is loaded."""

    def open(self, runtime_context: RuntimeContext) -> None:
        self._key = -1

    def process_element(self, packed: bytes, context: KeyedProcessFunction.Context) -> Iterator[Any]:
        if (key := context.get_current_key()) != self._key:
            self._key, self._at_t = key, NEVER
            self._stage: Any = self.stage_type(self._config, self._routing.shards)
            for name, stage in self.stored().items():
                self._outlet.restore(name, stage)
            self.resume()
        at_t, gathering = context.timestamp(), self._stage.gathering
        is_first, self._at_t = at_t != self._at_t, at_t
        if packed:
            self._stage.add(delivery := Delivery.from_bytes(packed))
            self._watermark_t = max(delivery.until_t, gathering.released_t)
        if at_t < CUT_T:
            if gathering.new_rows > _BATCH_ROWS and (until_t := min(at_t, self._watermark_t)) > gathering.released_t:
                yield from self.advance(until_t, at_t)
        elif is_first and at_t == CUT_T:
            yield from self.advance(self._watermark_t, at_t)
            for name, stage in self.stored().items():
                self._outlet.save(name, stage)
        elif is_first and at_t == END_T:
            yield from self.advance(END_T, at_t)


class ArchiveRegions(_ToTheCutAndOn):
    stage_type = Region

    def stored(self) -> dict[str, Stateful]:
        return {f"region-{self._routing.region_of(self._key)}": self._stage}

    def advance(self, until_t: int, at_t: int) -> Iterator[Any]:
        if len(found := self._stage.advance(until_t)):
            yield self._routing.to_shard(0, *archive_record(found, self._watermark_t, is_final=at_t != END_T))
        if at_t == CUT_T:
            yield self._routing.to_shard(0, *archive_record(found[:0], self._watermark_t, is_final=True))
        if at_t == END_T:
            yield self._routing.to_shard(0, END_T, b"")


class ArchiveFleet(_ToTheCutAndOn):
    stage_type = Fleet

    def open(self, runtime_context: RuntimeContext) -> None:
        super().open(runtime_context)
        self._outlet.open("fleet")
        self._open_rows = OpenRows(self._outlet.tables, self._config, is_fleet=True)

    def stored(self) -> dict[str, Stateful]:
        return {"fleet": self._stage, "fleet-open-rows": self._open_rows}

    def resume(self) -> None:
        self._open_rows.resume_fleet(self._stage, self._routing.shards)

    def advance(self, until_t: int, at_t: int) -> Iterator[Any]:
        self._outlet.put(self._open_rows.note(self._stage.advance(until_t), self._watermark_t), is_final=at_t != END_T)
        if at_t == END_T:
            self._outlet.close()
        return iter(())
