"""A shard of a live feed. It is a function of its packets, so a snapshot and a journal of packets rebuild it."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from pipeline.engine.clocks import FeedClocks
from pipeline.engine.journal import Entry, JournalledModels
from pipeline.engine.outputs import Outputs
from pipeline.engine.packets import Packet
from pipeline.engine.recipe import Recipe
from pipeline.engine.stages import Engine, Models
from pipeline.events.encounters.proximity import GRID_MS, SIGHTING, SIGHTING_LAG_MS
from pipeline.output.counts import REJECTED, STATICS, count_values
from pipeline.reports import REJECTS
from pipeline.state.arrays import Arrays, concatenated, conformed
from pipeline.state.declared import Stateful, number
from pipeline.state.stored import from_bytes, table_in, to_bytes
from pipeline.tracks.ahead import AheadGate
from pipeline.tracks.rows import STATIC, Locate, take
from pipeline.tracks.steps import FUTURE_TIME, NEVER
from pipeline.tracks.tracker import Tracked
from pipeline.units import MINUTE_MS


@dataclass(frozen=True)
class Handled:
    outputs: Outputs
    """Its sightings are left to gather until `sighted_t` moves."""
    sighted_t: int | None
    """If it has moved: no sighting before this time is still to come."""
    entry: bytes
    """For the journal."""
    arrival_ms: int


class LiveShard(Stateful):
    _swept_minutes = number(NEVER)
    _sighted_t = number(NEVER)

    def __init__(self, recipe: Recipe, models: Models, locate: Locate, awaited: tuple[int, ...] = ()) -> None:
        self._models = JournalledModels(models)
        self._engine, self._gate, self._clocks = (
            Engine(recipe, self._models, locate),
            AheadGate(recipe.track.max_late_h),
            FeedClocks(awaited),
        )
        self._sighting_delay_ms = int((2 * recipe.track.step_min + recipe.track.lateness_min) * MINUTE_MS)
        self._sightings = [np.zeros(0, SIGHTING)]

    @property
    def vessels(self) -> int:
        return len(self._engine.tracker)

    @property
    def is_waiting(self) -> bool:
        """It holds a report that only time can decide on. An empty packet tells it the time."""
        return self._gate.holds

    def handle(self, packed: bytes, wall_ms: int) -> Handled:
        packet = Packet.from_bytes(packed)
        outputs, sighted_t = self._step(packet, wall_ms)
        entry = Entry(packet, wall_ms, self._models.take_answers())
        return Handled(outputs, sighted_t, entry.to_bytes(), packet.arrival_ms)

    def parts(self) -> dict[str, Stateful]:
        return {"engine": self._engine, "gate": self._gate, "clocks": self._clocks}

    def state(self) -> Arrays:
        return super().state() | {"sightings": concatenated(self._sightings)}

    def load(self, state: Arrays) -> None:
        super().load(state)
        self._sightings = [conformed(state.get("sightings", self._sightings[0]), SIGHTING)]

    def snapshot(self) -> bytes:
        return to_bytes(self.state())

    def restore(self, snapshot: bytes | None, journal: Iterable[bytes]) -> None:
        if snapshot:
            self.load(from_bytes(snapshot))
        for stored in journal:
            entry = Entry.from_bytes(stored)
            self._models.remind(entry.answers)
            self._step(entry.packet, entry.wall_ms)
            self._models.take_answers()

    def _step(self, packet: Packet, wall_ms: int) -> tuple[Outputs, int | None]:
        out, tracker = Outputs(), self._engine.tracker
        if packet.rejects:
            out.add(REJECTS, rejects := table_in(np.frombuffer(packet.rejects, np.uint8)))
            count_values(out.counts, REJECTED, rejects["reason"])
        out.counts[STATICS] += int(np.count_nonzero(packet.rows["flags"] & STATIC))
        before_t = self._clocks.now_t()
        self._clocks.set(packet.clocks, wall_ms)
        tracker.names.update(packet.names)
        rows, ahead = self._gate.sift(packet.rows, self._clocks.highest_t, tracker.heard_t, wall_ms)
        if len(ahead):
            self._engine.run([Tracked.of_rejects(take(ahead, ahead["flags"] & STATIC == 0), FUTURE_TIME)], out)
        if len(rows):
            self._engine.run(tracker.feed(rows, {}, before_t), out)
        sighted_t = self._pass_time(out)
        self._sightings += out.sightings
        out.sightings = []
        if sighted_t is not None:
            out.sightings, self._sightings = self._sightings, [np.zeros(0, SIGHTING)]
        return out, sighted_t

    def _pass_time(self, out: Outputs) -> int | None:
        now_t, tracker = self._clocks.now_t(), self._engine.tracker
        minutes = int((np.maximum(now_t, 0) // MINUTE_MS).sum())
        if minutes == self._swept_minutes:
            return None
        self._swept_minutes = minutes
        self._engine.run(tracker.pass_time(now_t.take(tracker.sources, mode="clip")), out)
        sighted_t = (int(now_t.min()) - self._sighting_delay_ms - SIGHTING_LAG_MS) // GRID_MS * GRID_MS
        if sighted_t <= self._sighted_t:
            return None
        self._sighted_t = sighted_t
        return sighted_t
