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
from pipeline.engine.live.editions import Editions
from pipeline.engine.live.shard import LiveShard
from pipeline.engine.packets import Packet, shards_of
from pipeline.engine.upgrade import version_1
from pipeline.engine.upgrade.inventory import Inventory
from pipeline.event_time.alignment import MOST_ROWS
from pipeline.event_time.times import END_T, NEVER
from pipeline.output.counts import ACCEPTED, PENDING
from pipeline.output.folder import Folder
from pipeline.output.ledger import Snapshots
from pipeline.stage.outputs import Outputs
from pipeline.whereabouts.tails import TailPublisher
from udfs.cross_shard_live import sighting_records
from udfs.outlets import StreamOutlet
from udfs.records import Routing
from udfs.stored_shard import ShardStates, StoredShard
from udfs.track_metrics import TrackMetrics

_OPENING_MS = 2_000
"""A new job's first rows wait this long, for partitions that were empty when it was submitted."""
_BACKLOG_MS, _FEW_VESSELS = 2_000, 1_000
"""While any shard with more vessels has just been restored, or lags by this much, the present is not published."""
_TURN_S = 0.001
"""A slot's operators are threads of one process. Each call to the JVM waits this long for Python's lock, twice."""


@dataclass
class _Working:
    """The working copy of what is in Flink's state."""

    shard: LiveShard
    number: int
    stored: StoredShard
    present: TailPublisher
    edition: str
    resumed: list[Outputs]
    """What an upgrade or carrying on from a backfill gave, until it has been put out."""
    timer_ms: int = 0
    pending: int = -1
    watermark_t: int = NEVER
    is_stopping: bool = False


class TrackLive(KeyedProcessFunction):
    """A shard with no state in Flink starts from `backfilled`, if given.

    One whose state is from before the job's last `upgrade` is reconciled with the tables in `out`.
    """

    def __init__(
        self,
        editions: Editions,
        folders: ModelFolders,
        topic: str,
        awaited: tuple[int, ...],
        routing: Routing,
        outlet: StreamOutlet,
        out: Folder,
        upgrade: str,
        backfilled: Snapshots | None = None,
    ) -> None:
        self._editions, self._folders, self._topic, self._awaited = editions, folders, topic, awaited
        self._upgrade = upgrade
        self._routing, self._outlet, self._out, self._backfilled = routing, outlet, out, backfilled

    def open(self, runtime_context: RuntimeContext) -> None:
        sys.setswitchinterval(_TURN_S)
        self._outlet.open("track")
        self._states = ShardStates(runtime_context)
        self._upgraded = runtime_context.get_state(ValueStateDescriptor("upgrade", Types.STRING()))
        self._edition = runtime_context.get_state(ValueStateDescriptor("edition", Types.STRING()))
        self._editions.open()
        self._models = ServedModels(self._folders)
        self._working, self._busy_until_ms = dict[int, _Working](), 0
        self._metrics = TrackMetrics(
            runtime_context.get_metrics_group(),
            self._models,
            lambda: sum(working.shard.vessels for working in list(self._working.values())),
        )

    def close(self) -> None:
        self._editions.close()

    def process_element(self, packed: bytes, context: KeyedProcessFunction.Context) -> Iterator[Any]:
        if (key := context.get_current_key()) not in self._working:
            # Flink's own watermark moves only when a stop drains the job, so this fires just before the savepoint.
            context.timer_service().register_event_time_timer(END_T)
            yield from self._put(self._restore(key).resumed.pop())
        working, wall_ms = self._working[key], int(time.time() * 1000)
        if working.edition != (edition := self._editions.newest):
            # So a journal has seen one edition only, and a restore replays it with that one.
            working.shard.use(self._editions.config_of(edition))
            working.stored.replace(working.shard.snapshot())
            self._edition.update(edition)
            working.edition = edition
        handled = working.shard.handle(packed, wall_ms)
        if working.is_stopping:  # a timer can still fire between the stop's snapshot and its savepoint
            working.stored.replace(working.shard.snapshot())
        else:
            working.stored.add(handled.entry, working.shard.state)
        out = handled.outputs
        if (pending := working.shard.pending) != working.pending:
            out.counts[f"{PENDING}{working.number}"], working.pending = pending + 1, pending
        if handled.arrival_ms:
            self._metrics.lag_ms = wall_ms - handled.arrival_ms
        is_behind = not working.timer_ms or 0 < handled.arrival_ms < wall_ms - _BACKLOG_MS
        if is_behind and working.shard.vessels > _FEW_VESSELS:
            self._busy_until_ms = wall_ms + _BACKLOG_MS
        working.present.put_off(self._busy_until_ms, wall_ms)
        yield from self._put(out)
        if handled.watermark_t is not None:
            has_moved, working.watermark_t = handled.watermark_t != working.watermark_t, handled.watermark_t
            yield from sighting_records(self._routing, out.sightings, working.number, handled.watermark_t, has_moved)
        present_ms = working.present.follow(out.tables.get(TRACKS.name, ()), bool(out.counts[ACCEPTED]), wall_ms)
        waits_ms = min(filter(None, (working.shard.waits_ms, present_ms)), default=0)
        if waits_ms and not wall_ms < working.timer_ms <= wall_ms + waits_ms:
            working.timer_ms = wall_ms + waits_ms
            context.timer_service().register_processing_time_timer(working.timer_ms)

    def on_timer(self, timestamp: int, context: KeyedProcessFunction.OnTimerContext) -> Iterator[Any]:
        if context.time_domain() == TimeDomain.PROCESSING_TIME:
            yield from self.process_element(Packet().to_bytes(), context)
        elif working := self._working.get(context.get_current_key()):  # an empty journal makes an upgrade exact
            working.stored.replace(working.shard.snapshot())
            working.is_stopping = True
            working.present.flush(int(time.time() * 1000))

    def _put(self, out: Outputs) -> Iterator[Any]:
        self._metrics.count(out.counts)
        return self._outlet.put(out.tables, out.counts)

    def _restore(self, key: int) -> _Working:
        number, shards = self._routing.keys.index(key), self._routing.shards
        # Each shard has a limit of its own, so that they do not all take a snapshot at once.
        stored, out = StoredShard(self._states, 0.5 + 0.5 * number / shards), Outputs()
        limits = {"opening_ms": _OPENING_MS, "most_rows": MOST_ROWS // shards}
        self._edition.update(edition := self._edition.value() or self._editions.newest)
        shard = LiveShard(self._editions.config_of(edition), self._models, self._locate, self._awaited, **limits)
        snapshot, journal = stored.read()
        self._metrics.packets_replayed += len(journal)
        if snapshot and (self._upgraded.value() or "") == self._upgrade:
            shard.restore(snapshot, journal)
        else:
            if snapshot or journal:
                inventory = Inventory.awaited(self._out, self._upgrade)
                own = inventory.of_vessels(lambda mmsis: shards_of(mmsis, shards) == number)
                out = shard.upgrade(snapshot, map(version_1.journal_entry, journal), own)
                # Today's rules may hold back more reports than the old ones did, or fewer.
                out.counts[ACCEPTED] += inventory.pending.get(str(number), shard.pending) - shard.pending
            elif self._backfilled:
                out = shard.take_over(self._backfilled.read(f"shard-{number}"))
            stored.replace(shard.snapshot())
            self._upgraded.update(self._upgrade)
        present = TailPublisher(self._out, number, shard.tails)
        working = self._working[key] = _Working(shard, number, stored, present, edition, [out])
        return working

    def _locate(self, partition: int, offset: int) -> str:
        return f"{self._topic}/{partition}@{offset}"
