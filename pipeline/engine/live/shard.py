"""A shard of a live feed. It is a function of its packets, so a snapshot and a journal of packets rebuild it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import cast

import numpy as np
import orjson
import pyarrow as pa

from pipeline.compression.stage import Compression
from pipeline.engine.archive.shard import FIRST_SOURCE, ArchiveShard, Sources
from pipeline.engine.config import PipelineConfig
from pipeline.engine.live.journal import Entry, JournalledModels
from pipeline.engine.packets import Packet, names_in
from pipeline.engine.stages import Engine
from pipeline.engine.upgrade.endings import reconcile_engine
from pipeline.engine.upgrade.inventory import Inventory
from pipeline.engine.upgrade.reconciler import Reconciler
from pipeline.event_time import watermarks
from pipeline.event_time.alignment import TICK_MS, UNKNOWN, PartitionAlignment
from pipeline.event_time.clocks import FeedClocks
from pipeline.event_time.far_future import HOLD_MS, FarFutureGate
from pipeline.event_time.overlap import Overlap
from pipeline.event_time.times import END_T, NEVER
from pipeline.events.notices import NO_NOTICES, NOTICE, PARCEL, SAILED
from pipeline.output.counts import OVERLAP, REJECTED, STATICS, count_values
from pipeline.reports import REJECTS
from pipeline.rows import STATIC, Locate, Names, take
from pipeline.stage.models import Models
from pipeline.stage.outputs import Outputs
from pipeline.state.arrays import Arrays, chosen, concatenated, conformed
from pipeline.state.declared import Stateful, number
from pipeline.state.stored import from_bytes, json_array, table_in, to_bytes
from pipeline.tracks.steps import FUTURE_TIME
from pipeline.tracks.tracker import Tracked
from pipeline.units import MINUTE_MS

_LEGS_WAIT_MS = 10_000


@dataclass(frozen=True)
class Handled:
    outputs: Outputs
    """Its notices are left to gather until `watermark_t` is given."""
    watermark_t: int | None
    """No sighting before this time is still to come. It is given when it has moved, or when notices cannot wait."""
    entry: bytes
    """For the journal."""
    arrival_ms: int


class LiveShard(Stateful):
    _swept_minutes = number(NEVER)
    _watermark_t = number(NEVER)
    _legs_since_ms = number(END_T)

    def __init__(
        self, config: PipelineConfig, models: Models, locate: Locate, awaited: tuple[int, ...] = (), **alignment: int
    ) -> None:
        """`awaited` partitions hold messages that the job has yet to see. `alignment` has its limits."""
        self._config, self._models, self._locate_message = config, JournalledModels(models), locate
        self._engine, self._gate = Engine(config, self._models, self._locate), FarFutureGate(config.track.lateness)
        self._clocks, self._alignment, self._overlap = (
            FeedClocks(awaited),
            PartitionAlignment(awaited, **alignment),
            Overlap(),
        )
        self._settling_ms = watermarks.settling_ms(config.track.lateness)
        self._reconciler, self._sightings = Reconciler(), [NO_NOTICES]
        self._names: Names = {}  # of the rows that wait
        self._sources: Sources = {}

    @property
    def vessels(self) -> int:
        return len(self._engine.tracker)

    @property
    def pending(self) -> int:
        """Reports that are neither accepted nor rejected yet."""
        ahead = int(np.count_nonzero(self._gate.held["flags"] & STATIC == 0)) if self._gate.holds else 0
        return ahead + self._alignment.reports + self._engine.tracker.pending

    @property
    def waits_ms(self) -> int:
        """If it holds reports that only time can decide on: how soon it wants an empty packet, to tell it the time."""
        return TICK_MS if self._alignment.holds else HOLD_MS if self._gate.holds else 0

    def handle(self, packed: bytes, wall_ms: int) -> Handled:
        packet = Packet.from_bytes(packed)
        outputs, watermark_t = self._step(packet, wall_ms)
        entry = Entry(packet, wall_ms, self._models.take_answers())
        return Handled(outputs, watermark_t, entry.to_bytes(), packet.arrival_ms)

    def use(self, config: PipelineConfig) -> None:
        """Goes on with other zones, places, registry or lists. Take a snapshot afterwards, in place of the journal."""
        state, self._config = self._engine.state(), config
        self._engine = Engine(config, self._models, self._locate)
        self._engine.load(state)

    def tails(self) -> pa.Table | None:
        """The newest part of each track, which no row of `tracks` has yet."""
        return cast(Compression, self._engine.parts()[Compression.name]).tails(self._engine.tracker.unsettled())

    def take_over(self, backfilled: Arrays) -> Outputs:
        """Carry on from an `ArchiveShard`'s state. It gives the events that are open, and uses the last rows."""
        archive, out = ArchiveShard(self._config, self._models, {}), Outputs()
        archive.load(backfilled)
        self._engine.load(archive.engine.state())
        rows, self._names, self._sources = archive.unused_rows, archive.names, archive.sources
        self._overlap, self._reconciler = archive.overlap, archive.open_rows.reconciler
        self._gate.held = take(rows, ahead := rows["t"] > archive.cut_t)
        self._engine.run(self._engine.tracker.feed(take(rows, ~ahead), self._names), out)
        return self._first_output(archive.open_rows.announce(out))

    def upgrade(self, snapshot: bytes | None, journal: Iterable[bytes], written: Inventory) -> Outputs:
        """In place of `restore`, for state that another engine built. It gives what the tables lack."""
        if snapshot:
            self.load(from_bytes(snapshot))
        self._reconciler, replayed = Reconciler(), Outputs()
        for out in self._replayed(journal):
            replayed.sightings += [chosen(notices, notices["news"] == PARCEL) for notices in out.sightings]
            for name, parts in out.tables.items():
                replayed.tables[name] += parts
        out = reconcile_engine(self._reconciler, written, self._engine, self._config, self._models, replayed)
        return self._first_output(out)

    def parts(self) -> dict[str, Stateful]:
        before_the_engine = {"overlap": self._overlap, "gate": self._gate, "alignment": self._alignment}
        return before_the_engine | {"engine": self._engine, "clocks": self._clocks, "reconciler": self._reconciler}

    def state(self) -> Arrays:
        self._names = names_in(concatenated([self._gate.held, self._alignment.held]), self._names)
        texts = json_array([list(self._names.items()), list(self._sources.items())])
        return super().state() | {"sightings": concatenated(self._sightings), "texts": texts}

    def load(self, state: Arrays) -> None:
        super().load(state)
        self._sightings = [conformed(state.get("sightings", self._sightings[0]), NOTICE)]
        if "texts" in state:
            self._names, self._sources = map(dict, orjson.loads(state["texts"].tobytes()))

    def snapshot(self) -> bytes:
        return to_bytes(self.state())

    def restore(self, snapshot: bytes | None, journal: Iterable[bytes]) -> None:
        if snapshot:
            self.load(from_bytes(snapshot))
        for _ in self._replayed(journal):
            pass

    def _replayed(self, journal: Iterable[bytes]) -> Iterator[Outputs]:
        for stored in journal:
            entry = Entry.from_bytes(stored)
            self._models.remind(entry.answers)
            yield self._step(entry.packet, entry.wall_ms)[0]
            self._models.take_answers()

    def _first_output(self, out: Outputs) -> Outputs:
        """Its notices go with those of the next packet."""
        self._models.take_answers()
        self._sightings, out.sightings = (
            [concatenated([*self._sightings, *(conformed(each, NOTICE) for each in out.sightings)])],
            [],
        )
        return out

    def _step(self, packet: Packet, wall_ms: int) -> tuple[Outputs, int | None]:
        out, tracker, before_t = Outputs(), self._engine.tracker, self._now_t()
        rows = self._without_overlap(packet, out)
        out.counts[STATICS] += int(np.count_nonzero(rows["flags"] & STATIC))
        silent = [each.partition for each in packet.progress if each.standing == UNKNOWN]
        self._clocks.set(packet.clocks, silent, wall_ms)
        self._names |= packet.names
        rows, ahead = self._gate.sift(rows, self._clocks.highest_t, tracker.heard_t, wall_ms)
        if len(ahead):
            tracker.names |= names_in(ahead, self._names)
            self._engine.run([Tracked.of_rejects(take(ahead, ahead["flags"] & STATIC == 0), FUTURE_TIME)], out)
        rows = self._alignment.sift(rows, packet.progress, packet.is_mixed, wall_ms)
        names, self._names = (names_in(rows, self._names), self._names) if self.waits_ms else (self._names, {})
        if len(rows):
            self._engine.run(tracker.feed(rows, names, before_t), out)
        watermark_t = self._pass_time(out)
        self._reconciler.revise(out, int(before_t.min()))
        if watermark_t is None and self._is_in_a_hurry(out, wall_ms):
            watermark_t = self._watermark_t
        self._sightings += out.sightings
        out.sightings = []
        if watermark_t is not None:
            out.sightings, self._sightings, self._legs_since_ms = self._sightings, [NO_NOTICES], END_T
        return out, watermark_t

    def _is_in_a_hurry(self, out: Outputs, wall_ms: int) -> bool:
        """An alert does not wait for the watermark to move. Ships' legs come all the time, so they wait a little."""
        new = [notices["news"] for notices in (*self._sightings[-1:], *out.sightings)]
        if any((news == SAILED).any() for news in new):
            self._legs_since_ms = min(self._legs_since_ms, wall_ms)
        return wall_ms - self._legs_since_ms >= _LEGS_WAIT_MS or any((news == PARCEL).any() for news in new)

    def _without_overlap(self, packet: Packet, out: Outputs) -> np.ndarray:
        """The packet's new rows. Its new rejects go to `out`."""
        rows = packet.rows
        if packet.rejects:
            rejects = table_in(np.frombuffer(packet.rejects, np.uint8))
            out.counts[OVERLAP] += int((known := self._overlap.among_rejects(rejects)).sum())
            out.add(REJECTS, rejects := rejects.filter(~known))
            count_values(out.counts, REJECTED, rejects["reason"])
        if (known := self._overlap.among(rows)).any():
            out.counts[OVERLAP] += int(np.count_nonzero(known & (rows["flags"] & STATIC == 0)))
            rows = take(rows, ~known)
        return rows

    def _now_t(self) -> np.ndarray:
        """By partition."""
        return np.minimum(self._clocks.now_t(), self._alignment.until_t)

    def _pass_time(self, out: Outputs) -> int | None:
        now_t, tracker = self._now_t(), self._engine.tracker
        minutes = int((np.maximum(now_t, 0) // MINUTE_MS).sum())
        if minutes == self._swept_minutes:
            return None
        self._swept_minutes, slowest_t = minutes, int(now_t.min())
        self._overlap.pass_time(slowest_t)
        # A vessel that was last heard in an archive may be in any partition.
        self._engine.run(tracker.pass_time(np.append(now_t, slowest_t).take(tracker.sources, mode="clip")), out)
        watermark_t = watermarks.watermark_t(slowest_t, self._settling_ms)
        if watermark_t <= self._watermark_t:
            return None
        self._watermark_t = watermark_t
        return watermark_t

    def _locate(self, source: int, number: int) -> str:
        return self._locate_message(source, number) if source < FIRST_SOURCE else f"{self._sources[source]}{number}"
