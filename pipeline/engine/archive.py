"""A shard of an archive: merges runs of rows into time order and feeds them to the engine in large batches."""

import numpy as np

from pipeline.engine.outputs import Outputs
from pipeline.engine.packets import Packet
from pipeline.engine.stages import Engine
from pipeline.state.arrays import concatenated
from pipeline.tracks.ahead import LAST_ROWS, lone_at_end
from pipeline.tracks.rows import NO_ROWS, STATIC, Names, take
from pipeline.tracks.steps import FUTURE_TIME, NEVER
from pipeline.tracks.tracker import Tracked

_BATCH_ROWS = 30_000


class ArchiveShard:
    """Packets must come in the order of their first rows' times."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._runs = [NO_ROWS]
        self._names: Names = {}
        self._until_batch = _BATCH_ROWS

    def add(self, packet: Packet) -> Outputs:
        out = Outputs()
        self._runs.append(packet.rows)
        self._names |= packet.names
        self._until_batch -= len(packet.rows)
        if self._until_batch <= 0:
            rows = concatenated(self._runs)
            # Nothing still to come is earlier than this packet. The last rows stay, in case they end the archive.
            before_t = min(packet.rows["t"][0], np.partition(rows["t"], -LAST_ROWS)[-LAST_ROWS])
            ready = rows["t"] < before_t
            self._feed(take(rows, ready), out)
            self._runs = [rest := take(rows, ~ready)]
            self._names = {key: self._names[key] for key in np.unique(rest["name"]).tolist() if key}
            self._until_batch = max(_BATCH_ROWS, len(rest))
        return out

    def finish(self) -> Outputs:
        out, rows, tracker = Outputs(), concatenated(self._runs), self._engine.tracker
        lone = lone_at_end(rows, lambda mmsis: tracker.heard_t(mmsis) != NEVER) & (rows["flags"] & STATIC == 0)
        tracker.names |= self._names
        self._engine.run([Tracked.of_rejects(take(rows, lone), FUTURE_TIME)], out)
        self._feed(take(rows, ~lone), out)
        self._engine.run(tracker.finish(), out)
        return out

    def _feed(self, rows: np.ndarray, out: Outputs) -> None:
        if len(rows):
            self._engine.run(self._engine.tracker.feed(rows, self._names), out)
            self._engine.run(self._engine.tracker.pass_time(rows["t"].max()), out)
