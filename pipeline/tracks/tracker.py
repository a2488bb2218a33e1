"""The tracker: rows in; windows, settled points and rejects out."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from pipeline.state.arrays import Arrays
from pipeline.state.declared import Stateful, array
from pipeline.tracks.association import LIMITS, MAX_STRAYS, STEPS_A_ROW, TICK, TRACK, VESSEL, place
from pipeline.tracks.batches import POINT, RUN, WINDOW, Settled, Windows
from pipeline.tracks.reorder import ReorderBuffer
from pipeline.tracks.rows import NO_ROWS, ROW, Names, by_vessel
from pipeline.tracks.settings import TrackSettings
from pipeline.tracks.steps import APPEND, INSERT, NEVER, NONE, STEP, with_free_rows
from pipeline.tracks.windows import SlidingWindows
from pipeline.units import DAY_MS, HOUR_MS, KNOT_M_PER_S, MINUTE_MS

END_OF_TIME = 2**59
_STEPS_AT_ONCE = 32_768
_NO_CLOCKS = np.zeros(0, np.int64)


@dataclass(frozen=True)
class Tracked:
    windows: Windows
    settled: Settled
    rejects: np.ndarray
    reasons: np.ndarray
    """For each reject, an index into `REASONS`."""
    accepted: int
    steps: np.ndarray = field(default_factory=lambda: np.zeros(0, STEP))
    """For stages that cannot wait for a window. Each step is in one batch, no later than the windows that it fires."""

    @classmethod
    def of_rejects(cls, rows: np.ndarray, reason: int) -> "Tracked":
        return replace(_NOTHING, rejects=rows, reasons=np.full(len(rows), reason, np.int8))


_NOTHING = Tracked(
    Windows(np.zeros(0, WINDOW), np.zeros(0, POINT)),
    Settled(np.zeros(0, RUN), np.zeros(0, POINT)),
    NO_ROWS,
    np.zeros(0, np.int8),
    0,
)


class Tracker(Stateful):
    _vessels = array(VESSEL)
    _strays = array(ROW, shape=(0, MAX_STRAYS))
    _tracks = array(TRACK)
    _free = array(np.int32, shape=(1,))

    def __init__(self, settings: TrackSettings) -> None:
        lateness_ms, silence_ms = int(settings.lateness_min * MINUTE_MS), settings.silence_h * HOUR_MS
        pause_ms, forget_ms = min(settings.step_min * MINUTE_MS, silence_ms), settings.forget_days * DAY_MS
        max_m_per_ms = settings.max_speed_kn * KNOT_M_PER_S / 1000
        limits = pause_ms, lateness_ms, silence_ms, max(forget_ms, silence_ms), max_m_per_ms
        self._limits: np.ndarray = np.array([limits], LIMITS)
        self._reorder, self._windows = ReorderBuffer(lateness_ms, max_m_per_ms), SlidingWindows(settings)
        self._mmsis = np.zeros(0, np.int64)  # those of `_vessels`, which are in this order
        self.names: Names = {}

    def __len__(self) -> int:
        return len(self._mmsis)

    @property
    def sources(self) -> np.ndarray:
        """For each vessel, the source of its last message."""
        return self._vessels["source"]

    def heard_t(self, mmsis: np.ndarray) -> np.ndarray:
        """When each vessel was last heard, or `NEVER`."""
        found, known = self._find(mmsis)
        times = np.full(len(mmsis), NEVER)
        times[known] = self._vessels["heard_t"][found[known]]
        return times

    def feed(self, rows: np.ndarray, names: Names, feed_t: np.ndarray = _NO_CLOCKS) -> Iterator[Tracked]:
        """`feed_t` is how far each source had got before the rows: it shows which vessels are always behind."""
        self.names.update(names)
        rows = by_vessel(rows)
        return self._run(rows, self._enrol(rows["mmsi"]), feed_t)

    def pass_time(self, feed_t: int | np.ndarray) -> Iterator[Tracked]:
        """Close what has gone silent, and forget what has long been so. One time for all vessels, or one each."""
        vessels, ticks = self._vessels, np.zeros(len(self), ROW)
        ticks["t"], ticks["flags"] = feed_t - vessels["lag_ms"] - self._limits["lateness_ms"], TICK
        yield from self._run(ticks, np.arange(len(self)), _NO_CLOCKS)
        old = np.flatnonzero(ticks["t"] - vessels["heard_t"] > self._limits["forget_ms"])
        if len(old):
            self._vessels, self._mmsis = np.delete(vessels, old), np.delete(self._mmsis, old)
            self._strays = np.delete(self._strays.view(np.uint8), old, axis=0).view(ROW)
        if len(self.names) > 2 * len(self):
            self.names = {key: self.names[key] for key in self._vessels["name"].tolist() if key in self.names}

    def finish(self) -> Iterator[Tracked]:
        return self.pass_time(END_OF_TIME)

    def parts(self) -> dict[str, Stateful]:
        return {"reorder": self._reorder, "windows": self._windows}

    def state(self) -> Arrays:
        texts = np.array([text.encode() for text in self.names.values()], np.bytes_)
        return super().state() | {"name_keys": np.array(list(self.names), np.int64), "name_texts": texts}

    def load(self, state: Arrays) -> None:
        super().load(state)
        self._mmsis = self._vessels["mmsi"].copy()
        if "name_keys" in state:
            self.names = dict(zip(state["name_keys"].tolist(), map(bytes.decode, state["name_texts"]), strict=True))

    def _find(self, mmsis: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        found = self._mmsis.searchsorted(mmsis)
        return found, self._mmsis.take(found, mode="clip") == mmsis if len(self) else np.zeros(len(mmsis), bool)

    def _enrol(self, mmsis: np.ndarray) -> np.ndarray:
        found, known = self._find(mmsis)
        if known.all():
            return found
        unknown = np.unique(mmsis[~known])
        new, places = np.zeros(len(unknown), VESSEL), self._mmsis.searchsorted(unknown)
        new["mmsi"], new["newest_t"], new["heard_t"], new["slots"] = unknown, NEVER, NEVER, NONE
        self._vessels, self._mmsis = np.insert(self._vessels, places, new), np.insert(self._mmsis, places, unknown)
        self._strays = np.insert(self._strays.view(np.uint8), places, 0, axis=0).view(ROW)
        return self._mmsis.searchsorted(mmsis)

    def _run(self, rows: np.ndarray, vessel_of: np.ndarray, feed_t: np.ndarray) -> Iterator[Tracked]:
        while len(rows):
            steps, count = np.empty(min(2 * len(rows), _STEPS_AT_ONCE) + STEPS_A_ROW, STEP), 0
            while len(rows) and count + STEPS_A_ROW <= len(steps):
                self._tracks, self._free = with_free_rows(self._tracks, self._free, 2)
                memory = self._vessels, self._strays, self._tracks, self._free, self._limits
                taken, made = place(*memory, rows, vessel_of, feed_t, steps[count:])
                rows, vessel_of, count = rows[taken:], vessel_of[taken:], count + made
            if count:
                yield from self._follow(steps[:count])

    def _follow(self, steps: np.ndarray) -> Iterator[Tracked]:
        settled = self._reorder.follow(steps, len(self._tracks))
        actions = steps["action"]
        refused = np.flatnonzero(actions < APPEND)
        rejects = steps["row"][refused] if len(refused) else NO_ROWS
        accepted = np.count_nonzero(actions <= INSERT) - len(refused)
        rest = Tracked(_NOTHING.windows, settled, rejects, actions[refused], accepted, steps)
        for heads, points in self._windows.follow(steps, len(self._tracks)):
            yield replace(rest, windows=Windows(heads, points, self.names))
            rest = _NOTHING
