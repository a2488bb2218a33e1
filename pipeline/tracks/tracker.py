"""The tracker: rows in; windows, settled points and rejects out."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from pipeline.event_time.overlap import HEARD
from pipeline.event_time.times import END_T, NEVER
from pipeline.identity.registry import Registry
from pipeline.places.shore import ShoreSearch
from pipeline.rows import NO_ROWS, ROW, TICK, Names, by_vessel, take
from pipeline.state.arrays import Arrays, chosen, runs_of
from pipeline.state.declared import Stateful, array
from pipeline.tracks.association import MAX_UNASSOCIATED, STEPS_A_ROW, TRACK, VESSEL, place
from pipeline.tracks.batches import POINT, RUN, WINDOW, Settled, Windows
from pipeline.tracks.quarantine import HELD, sift
from pipeline.tracks.reorder import ReorderBuffer
from pipeline.tracks.settings import TrackSettings
from pipeline.tracks.steps import (
    DUPLICATE,
    INSERT,
    LIMITS,
    NONE,
    REDUNDANT,
    REFUSE,
    SIFTED,
    STEP,
    with_free_rows,
)
from pipeline.tracks.windows import SlidingWindows
from pipeline.units import DAY_MS, HOUR_MS, KNOT_M_PER_S, MINUTE_MS

BEACON_MMSIS = (970_000_000, 975_000_000)
_STEPS_AT_ONCE = 65_536
_WHOLE_ROW = f"V{ROW.itemsize}"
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
    """Each report's `STEP`, for stages that cannot wait for a window. It comes once, no later than its window."""
    silent_ms: np.ndarray = field(default_factory=lambda: np.zeros(0, np.int64))
    """By slot, how long each track has surely been silent, or 0. Only the last batch of `pass_time` has it."""
    beacons: np.ndarray = field(default_factory=lambda: NO_ROWS)
    """Each `ROW` of a distress beacon as it came, with its ticks. An alert cannot wait until it has a track."""

    @property
    def listed(self) -> np.ndarray:
        """Which rejects are worth a row each. The others say nothing new, and can be much of a feed."""
        return (self.reasons != DUPLICATE) & (self.reasons != REDUNDANT)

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
    _unassociated = array(ROW, shape=(0, MAX_UNASSOCIATED))  # for each vessel that has any
    _tracks = array(TRACK)
    _free = array(np.int32, shape=(1,))
    _held = array(HELD)
    _free_held = array(np.int32, shape=(1,))
    _late_t = array(np.int64, shape=(1,))  # of the newest report that came late

    def __init__(self, settings: TrackSettings) -> None:
        silence_ms = settings.silence_h * HOUR_MS
        pause_ms, forget_ms = min(settings.step_min * MINUTE_MS, silence_ms), settings.forget_days * DAY_MS
        max_m_per_ms = settings.max_speed_kn * KNOT_M_PER_S / 1000
        limits = pause_ms, *settings.lateness, silence_ms, max(forget_ms, silence_ms), max_m_per_ms
        self._limits: np.ndarray = np.array([limits], LIMITS)
        self._reorder, self._windows = ReorderBuffer(self._limits), SlidingWindows(settings)
        self._mmsis = np.zeros(0, np.int64)  # those of `_vessels`, which are in this order
        self._registry = Registry(int(self._limits["forget_ms"][0]))
        self._shore, self._held_reports = ShoreSearch.of(), 0
        self.names: Names = {}

    def __len__(self) -> int:
        return len(self._mmsis)

    @property
    def sources(self) -> np.ndarray:
        """For each vessel, the source of its last position."""
        return self._vessels["source"]

    @property
    def pending(self) -> int:
        """Reports that are neither accepted nor rejected yet."""
        return int(self._vessels["unassociated_count"][self._with_unassociated].sum()) + self._held_reports

    @property
    def _with_unassociated(self) -> np.ndarray:
        return self._mmsis.searchsorted(self._unassociated["mmsi"][:, 0])

    def heard_t(self, mmsis: np.ndarray) -> np.ndarray:
        """When each vessel was last heard, or `NEVER`."""
        found, known = self._find(mmsis)
        times = np.full(len(mmsis), NEVER)
        times[known] = self._vessels["heard_t"][found[known]]
        return times

    def newest_reports(self) -> np.ndarray:
        """`HEARD` for each vessel. A static message counts only for one that has given no position."""
        heard, position_t = np.zeros(len(self), HEARD), self._vessels["watch"]["seen_t"]
        heard["mmsi"], heard["t"] = self._mmsis, np.where(position_t > 0, position_t, self._vessels["heard_t"])
        return heard

    def unsettled(self) -> Settled:
        """What would settle if the input ended now. Nothing changes."""
        owners, ordinals = np.nonzero(self._vessels["slots"] != NONE)
        runs = np.zeros(len(owners), RUN)
        runs["slot"] = slots = self._vessels["slots"][owners, ordinals]
        points, lengths = self._reorder.waiting(slots)
        runs["mmsi"], runs["ordinal"] = self._mmsis[owners], ordinals
        runs["track_start"], runs["ends"] = self._tracks["track_start"][slots], True
        runs["start"], runs["stop"] = lengths.cumsum() - lengths, lengths.cumsum()
        return Settled(runs[lengths > 0], points)

    def feed(self, rows: np.ndarray, names: Names, feed_t: np.ndarray = _NO_CLOCKS) -> Iterator[Tracked]:
        """`feed_t` is how far each source had got before the rows: it shows which vessels are always behind."""
        self.names.update(names)
        rows = by_vessel(rows)
        self._registry.identify(rows, self.names)
        is_first, run = runs_of(rows["mmsi"])
        return self._run(rows, self._enrol(rows["mmsi"][is_first])[run], feed_t)

    def pass_time(self, feed_t: int | np.ndarray) -> Iterator[Tracked]:
        """Close what has gone silent, and forget what has long been so. One time for all vessels, or one each."""
        now_t = feed_t - self._vessels["lag_ms"] - self._limits["lateness_ms"]
        final_t = np.minimum(now_t, feed_t - self._limits["max_late_ms"])
        yield from self._tick(now_t, final_t)
        # If no report has come late for a day, a silence is measured without waiting for late ones.
        silent_ms = self._silent_ms(np.where(now_t - self._late_t < DAY_MS, final_t, now_t))
        self._forget(final_t)
        yield replace(_NOTHING, silent_ms=silent_ms)

    def finish(self) -> Iterator[Tracked]:
        end_t = np.full(len(self), END_T)
        yield from self._tick(end_t, end_t)
        self._forget(end_t)

    def parts(self) -> dict[str, Stateful]:
        return {"reorder": self._reorder, "windows": self._windows, "registry": self._registry}

    def state(self) -> Arrays:
        texts = np.array([text.encode() for text in self.names.values()], np.bytes_)
        return super().state() | {"name_keys": np.array(list(self.names), np.int64), "name_texts": texts}

    def load(self, state: Arrays) -> None:
        super().load(state)
        self._mmsis, self._held_reports = self._vessels["mmsi"].copy(), int(self._vessels["watch"]["reports"].sum())
        if len(self._unassociated) == len(self):
            self._unassociated = chosen(self._unassociated, self._vessels["unassociated_count"] > 0)
        self._registry.adopt(self._mmsis, self._vessels["name"], self._vessels["heard_t"])
        if "name_keys" in state:
            self.names = dict(zip(state["name_keys"].tolist(), map(bytes.decode, state["name_texts"]), strict=True))

    def _tick(self, now_t: np.ndarray, final_t: np.ndarray) -> Iterator[Tracked]:
        ticks = np.zeros(len(self), ROW)
        ticks["mmsi"], ticks["t"], ticks["record_number"], ticks["flags"] = self._mmsis, now_t, final_t, TICK
        return self._run(ticks, np.arange(len(self)), _NO_CLOCKS)

    def _silent_ms(self, clock_t: np.ndarray) -> np.ndarray:
        vessels, silent_ms = self._vessels, np.zeros(len(self._tracks), np.int64)
        decided = (vessels["unassociated_count"] == 0) & (vessels["watch"]["length"] == 0)
        owners, ordinals = np.nonzero((vessels["slots"] != NONE) & decided[:, None])
        slots = vessels["slots"][owners, ordinals]
        heard_t = np.maximum(self._tracks["newest"]["t"][slots], self._tracks["false_until_t"][slots])
        silent_ms[slots] = np.maximum(clock_t[owners] - heard_t, 0)
        return silent_ms

    def _forget(self, final_t: np.ndarray) -> None:
        old = np.flatnonzero(final_t - self._vessels["heard_t"] > self._limits["forget_ms"])
        if len(old):
            self._unassociated = chosen(self._unassociated, ~np.isin(self._with_unassociated, old))
            self._held_reports -= int(self._vessels["watch"]["reports"][old].sum())
            self._vessels, self._mmsis = np.delete(self._vessels, old), np.delete(self._mmsis, old)
            self._registry.keep(self._mmsis)
        if len(old) or len(self.names) > 3 * len(self):
            counts = self._vessels["unassociated_count"][self._with_unassociated]
            is_waiting = np.arange(MAX_UNASSOCIATED) < counts[:, None]
            held = np.delete(self._held["row"]["name"], self._free_held[1 : self._free_held[0] + 1])
            in_use = self._registry.keys, self._vessels["name"], self._unassociated["name"][is_waiting], held
            keys = np.unique(np.concatenate(in_use)).tolist()
            self.names = {key: self.names[key] for key in keys if key in self.names}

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
        return self._mmsis.searchsorted(mmsis)

    def _run(self, rows: np.ndarray, vessel_of: np.ndarray, feed_t: np.ndarray) -> Iterator[Tracked]:
        first, stop = self._mmsis.searchsorted(BEACON_MMSIS)
        if first < stop and (is_beacon := (vessel_of >= first) & (vessel_of < stop)).any():
            yield replace(_NOTHING, beacons=take(rows, is_beacon))
        sifted, count = np.empty(len(rows) + len(self._held) - self._free_held[0], SIFTED), 0
        heard, held_reports = vessel_of[runs_of(vessel_of)[0]], self._vessels["watch"]["reports"]
        self._held_reports -= int(held_reports[heard].sum())
        while len(rows):
            self._held, self._free_held = with_free_rows(self._held, self._free_held, 16)
            memory = self._vessels, self._held, self._free_held, self._late_t, self._limits
            taken, made = sift(*memory, rows, vessel_of, feed_t, sifted[count:])
            rows, vessel_of, count = rows[taken:], vessel_of[taken:], count + made
        self._held_reports += int(held_reports[heard].sum())
        yield from self._place(sifted[:count], heard)

    def _place(self, rows: np.ndarray, heard: np.ndarray) -> Iterator[Tracked]:
        """`heard` are the indices of the rows' vessels."""
        while len(rows):
            steps, count = np.empty(min(2 * len(rows), _STEPS_AT_ONCE) + STEPS_A_ROW, STEP), 0
            unassociated, waiting = np.empty((len(self), MAX_UNASSOCIATED), ROW), self._with_unassociated
            unassociated.view(np.uint8)[waiting] = self._unassociated.view(np.uint8)
            while len(rows) and count + STEPS_A_ROW <= len(steps):
                self._tracks, self._free = with_free_rows(self._tracks, self._free, 2)
                memory = self._vessels, unassociated, self._tracks, self._free, self._limits, self._shore
                taken, made = place(*memory, rows, steps[count:])
                rows, count = rows[taken:], count + made
            self._keep_unassociated(unassociated, np.union1d(waiting, heard))
            if count:
                yield from self._follow(steps[:count])

    def _keep_unassociated(self, of_all: np.ndarray, vessels: np.ndarray) -> None:
        counts = self._vessels["unassociated_count"][vessels]
        self._unassociated = chosen(of_all, vessels[counts > 0])
        self._unassociated.view(_WHOLE_ROW)[np.arange(MAX_UNASSOCIATED) >= counts[counts > 0, None]] = b""

    def _follow(self, steps: np.ndarray) -> Iterator[Tracked]:
        settled = self._reorder.follow(steps, len(self._tracks))
        actions = steps["action"]
        refused = np.flatnonzero(actions == REFUSE)
        rejects = steps["row"][refused] if len(refused) else NO_ROWS
        accepted = np.count_nonzero(actions <= INSERT) - len(refused)
        rest = Tracked(_NOTHING.windows, settled, rejects, steps["reason"][refused], accepted, steps)
        for headers, points in self._windows.follow(steps, len(self._tracks)):
            yield replace(rest, windows=Windows(headers, points, self.names))
            rest = _NOTHING
