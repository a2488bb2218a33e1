"""Asks a shard's engine or the fleet what it holds open, and starts a `Reconciler` with the answer."""

import numpy as np

from pipeline.engine.config import PipelineConfig
from pipeline.engine.cross_shard.stages import Fleet
from pipeline.engine.stages import Engine
from pipeline.engine.upgrade.inventory import Inventory
from pipeline.engine.upgrade.reconciler import FLEET_TYPES, Reconciler
from pipeline.engine.upgrade.rows import rows_in
from pipeline.event_time.times import END_T
from pipeline.event_time.watermarks import settling_ms
from pipeline.events.table import EVENTS
from pipeline.stage.models import Models
from pipeline.stage.outputs import Outputs
from pipeline.state.stored import from_bytes, to_bytes


def reconcile_engine(
    reconciler: Reconciler,
    written: Inventory,
    engine: Engine,
    config: PipelineConfig,
    models: Models,
    replayed: Outputs,
) -> Outputs:
    copy, ending = Engine(config, models, lambda source, number: ""), Outputs()
    copy.load(from_bytes(to_bytes(engine.state())))
    copy.run(copy.tracker.finish(), ending)
    copy.finish(ending)
    heard = engine.tracker.newest_reports()
    now_t = int(np.quantile(heard["t"], 0.75)) if len(heard) else 0  # not the newest, whose clock may be wrong
    heard_t = dict(heard.tolist())
    return reconciler.begin(written, replayed, ending, now_t, lambda mmsi: heard_t.get(mmsi, now_t))


def reconcile_fleet(
    reconciler: Reconciler, written: Inventory, fleet: Fleet, config: PipelineConfig, shards: int, live: bool
) -> Outputs:
    copy = Fleet(config, shards)  # a live one would look ahead, and open again what it has just closed
    copy.load(from_bytes(to_bytes(fleet.state())))
    now_t = fleet.gathering.released_t + (settling_ms(config.track.lateness) if live else 0)
    ending = copy.advance(END_T)
    # A shard's alert that waits here for its final severity looks open in the tables, so its shard closes it again.
    waiting = [
        row for row in rows_in(ending.tables[EVENTS.name]) if row["is_closed"] and row["type"] not in FLEET_TYPES
    ]
    out = reconciler.begin(written, Outputs(), ending, now_t, lambda mmsi: now_t)
    were_written = {row["event_id"] for row in rows_in([written.open_rows[EVENTS.name]])} if live else set()
    reconciler.supersede([row["event_id"] for row in waiting if row["event_id"] in were_written])
    return out
