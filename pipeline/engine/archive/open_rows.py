"""A backfill writes only closed events. It keeps the open ones, for a live job that carries on from it to announce."""

from collections.abc import Callable

import pyarrow as pa
import pyarrow.compute as pc

from pipeline.engine.config import PipelineConfig
from pipeline.engine.cross_shard.stages import Fleet
from pipeline.engine.stages import Engine
from pipeline.engine.upgrade.build import build_of
from pipeline.engine.upgrade.endings import reconcile_engine, reconcile_fleet
from pipeline.engine.upgrade.inventory import Inventory, has_versions, still_open
from pipeline.engine.upgrade.reconciler import Reconciler
from pipeline.engine.upgrade.rows import parcels_in
from pipeline.event_time.times import NEVER
from pipeline.events.table import EVENTS
from pipeline.stage.models import Models
from pipeline.stage.outputs import Outputs
from pipeline.state.arrays import Arrays
from pipeline.state.declared import Stateful, number
from pipeline.state.stored import table_array, table_in
from pipeline.tables import Table

_PARTS_AT_ONCE = 64


class OpenRows(Stateful):
    """It also sees to it that they are closed if a later run has other code or settings."""

    _build = number(0)

    def __init__(self, tables: list[Table], config: PipelineConfig, is_fleet: bool = False) -> None:
        self._tables = {table.name: table for table in tables if has_versions(table)}
        self._parts = {name: [table.schema.empty_table()] for name, table in self._tables.items()}
        self._config, self.reconciler, self._resumed = config, Reconciler(is_fleet), Outputs()

    def resume_engine(self, engine: Engine, models: Models) -> None:
        """After both are loaded."""
        self._resume(lambda own: reconcile_engine(self.reconciler, own, engine, self._config, models, Outputs()))

    def resume_fleet(self, fleet: Fleet, shards: int) -> None:
        self._resume(lambda own: reconcile_fleet(self.reconciler, own, fleet, self._config, shards, live=False))

    def note(self, out: Outputs, now_t: int) -> Outputs:
        self.reconciler.revise(out, now_t)
        resumed, self._resumed = self._resumed, Outputs()
        out.sightings += resumed.sightings
        for name, parts in self._parts.items():
            if name in resumed.tables:
                out.tables[name][:0] = resumed.tables[name]
            parts += out.tables.get(name, [])
            if len(parts) > _PARTS_AT_ONCE:
                self._still_open(name)
        if closed := [row["event_id"] for row in parcels_in(out) if row["is_closed"]]:  # the fleet writes these
            self._parts[EVENTS.name] = [self._still_open(EVENTS.name).filter(~pc.field("event_id").isin(closed))]
        return out

    def announce(self, out: Outputs) -> Outputs:
        """Puts the open rows before those of `out`, which are the first of a live job."""
        announced = {name: self._still_open(name) for name in self._tables}
        self.note(out, NEVER)
        for name, rows in announced.items():
            if len(rows):
                out.tables[name].insert(0, rows)
        return out

    def parts(self) -> dict[str, Stateful]:
        return {"reconciler": self.reconciler}

    def state(self) -> Arrays:
        self._build = build_of(self._config)
        return super().state() | {name: table_array(self._still_open(name)) for name in self._tables}

    def load(self, state: Arrays) -> None:
        super().load(state)
        self._parts |= {
            name: [table.conform(table_in(state[name]))] for name, table in self._tables.items() if name in state
        }

    def _resume(self, reconcile: Callable[[Inventory], Outputs]) -> None:
        if self._build != build_of(self._config):
            open_rows = {name: self._still_open(name) for name in self._tables}
            if any(open_rows.values()):
                self._resumed = reconcile(Inventory(open_rows))

    def _still_open(self, name: str) -> pa.Table:
        self._parts[name] = [
            rows := still_open(self._tables[name], pa.concat_tables(self._parts[name])).combine_chunks()
        ]
        return rows
