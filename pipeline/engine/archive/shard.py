"""A shard of an archive: merges runs of rows into time order, and feeds them to the engine in large batches.

It stops short of the archive's end by the lateness, and its state is taken there, with the last rows still unused.
Only then does it use them and close what is open. So a later run merges its input with those rows, as one run would.
"""

from collections.abc import Iterator

import numpy as np
import orjson

from pipeline.engine.archive.open_rows import OpenRows
from pipeline.engine.config import PipelineConfig
from pipeline.engine.outputs import result_tables
from pipeline.engine.packets import Packet, names_in
from pipeline.engine.stages import Engine
from pipeline.event_time import timeline, watermarks
from pipeline.event_time.far_future import far_future_at_end
from pipeline.event_time.overlap import Overlap
from pipeline.event_time.times import NEVER
from pipeline.output.counts import BEFORE_CUT
from pipeline.rows import NO_ROWS, ROW, STATIC, Names, take
from pipeline.stage.models import Models
from pipeline.stage.outputs import Outputs
from pipeline.state.arrays import Arrays, concatenated, conformed
from pipeline.state.declared import Stateful, array, number
from pipeline.state.stored import json_array
from pipeline.tracks.steps import FUTURE_TIME, LATE
from pipeline.tracks.tracker import Tracked, Tracker
from pipeline.units import DAY_MS, HOUR_MS, MINUTE_MS

FIRST_SOURCE = 1 << 20
"""Splits of files are numbered from here on, through all appends. Lower sources are Kafka partitions."""
Sources = dict[int, str]
"""What stands before a record's number, to say where it stood."""
_BATCH_ROWS = 130_000


def track_to_the_end(tracker: Tracker, rows: np.ndarray, names: Names, believed_until_t: int) -> Iterator[Tracked]:
    """Tracks an archive's last rows, or all of them, and ends every track."""
    tracker.names |= names
    if (far := far_future_at_end(rows, believed_until_t, tracker.heard_t)).any():
        yield Tracked.of_rejects(take(rows, far), FUTURE_TIME)
        rows = take(rows, ~far)
    yield from tracker.feed(rows, {})
    yield from tracker.finish()


class ArchiveShard(Stateful):
    """Call `expect`; `add` each packet, in the order of their first rows' times; then `pause`, and `finish`."""

    _hours = array(timeline.HOUR)
    cut_t = number(NEVER)
    used_until_t = number(NEVER)
    """The rows before this time have been used, and no others. It is the same in every shard."""

    def __init__(self, config: PipelineConfig, models: Models, sources: Sources) -> None:
        self.sources = dict(sources)
        self.engine = Engine(config, models, lambda source, number: f"{self.sources[source]}{number}")
        self.open_rows = OpenRows(result_tables(models.classes), config)
        self._models = models
        self.names: Names = {}
        self._runs, self._until_batch = [NO_ROWS], _BATCH_ROWS
        self._last_cut_t = self._earliest_t = NEVER
        track = config.track
        self.overlap = Overlap()
        """What the runs before this one had."""
        self._lateness_ms, self._forget_ms = track.lateness.longest_ms, int(track.forget_days * DAY_MS)
        self._delay_ms = watermarks.archive_delay_ms(
            track.lateness, track.silence_h * HOUR_MS, track.step_min * MINUTE_MS
        )

    @property
    def unused_rows(self) -> np.ndarray:
        return concatenated(self._runs)

    @property
    def watermark_t(self) -> int:
        """After `pause`: no sighting before this time is still to come, in this run or a later one."""
        return watermarks.watermark_t(self.used_until_t, self._delay_ms)

    def expect(self, hours: np.ndarray) -> None:
        """A part of the timeline of this run's input, over all shards."""
        self._hours = timeline.joined([self._hours, hours])
        self.cut_t = timeline.cut_t(self._hours, self._last_cut_t)
        self.used_until_t = max(self._earliest_t, self.cut_t - self._lateness_ms)

    def add(self, packet: Packet) -> Outputs:
        out, rows = Outputs(), packet.rows
        self.names |= packet.names
        if rows["t"][0] < self._earliest_t:
            late = (rows["t"] < self._earliest_t) & (rows["flags"] & STATIC == 0) & self.overlap.among(rows)
            self.engine.tracker.names |= packet.names
            self.engine.run([Tracked.of_rejects(take(rows, late), LATE)], out)
            out.counts[BEFORE_CUT] += int(late.sum())
            rows = take(rows, ~late)
        self._runs.append(rows)
        self._until_batch -= len(rows)
        if self._until_batch <= 0:  # nothing still to come is earlier than this packet
            self._use(min(packet.rows["t"][0], self.used_until_t), out)
        return self.open_rows.note(out, self._earliest_t)

    def pause(self) -> Outputs:
        """The last rows that no later input can change. The state to carry on from is the one after this."""
        self._use(self.used_until_t, out := Outputs())
        self.engine.run(self.engine.tracker.pass_time(self.used_until_t), out)
        return self.open_rows.note(out, self._earliest_t)

    def finish(self) -> Outputs:
        """The rows that hold if the archive ends here."""
        out, believed_t = Outputs(), timeline.believed_until_t(self._hours)
        self.engine.run(track_to_the_end(self.engine.tracker, self.unused_rows, self.names, believed_t), out)
        self.engine.finish(out)
        return self.open_rows.reconciler.revise(out, self._earliest_t)

    def parts(self) -> dict[str, Stateful]:
        return {"engine": self.engine, "open_rows": self.open_rows}

    def state(self) -> Arrays:
        state = super().state() | {"hours": timeline.from_t(self._hours, self.cut_t), "rows": self.unused_rows}
        waiting = [np.unique(rows["source"]) for rows in state.values() if "record_number" in (rows.dtype.names or ())]
        sources = [(source, self.sources[source]) for source in set(np.concatenate(waiting).tolist()) & {*self.sources}]
        return state | {"names": json_array(list(self.names.items())), "sources": json_array(sources)}

    def load(self, state: Arrays) -> None:
        super().load(state)
        self._runs, self._last_cut_t, self._earliest_t = [conformed(state["rows"], ROW)], self.cut_t, self.used_until_t
        self.names = dict(orjson.loads(state["names"].tobytes()))
        self.sources |= dict(orjson.loads(state["sources"].tobytes()))
        self.open_rows.resume_engine(self.engine, self._models)
        heard = self.engine.tracker.newest_reports()
        self.overlap.begin(heard, self.used_until_t - self._forget_ms, self.cut_t, self.unused_rows)

    def _use(self, before_t: int, out: Outputs) -> None:
        rows, tracker = self.unused_rows, self.engine.tracker
        if (ready := rows["t"] < before_t).any():
            self.engine.run(tracker.feed(used := take(rows, ready), self.names), out)
            self.engine.run(tracker.pass_time(used["t"].max()), out)
            rows = take(rows, ~ready)
        self._runs, self.names = [rows], names_in(rows, self.names)
        self._until_batch = max(_BATCH_ROWS, len(rows))
