"""Every track's running profile, and when it is classified."""

from collections.abc import Callable, Collection

import numpy as np
import pyarrow as pa

from pipeline.identity.declarations import KIND_SHIFT, Texts, are_ships, fields_of, key_of
from pipeline.kernels import compiled
from pipeline.state.arrays import Arrays, concatenated
from pipeline.state.declared import Stateful, per_track
from pipeline.tracks.batches import Windows
from pipeline.tracks.labels import Labels
from pipeline.units import DAY_MS, MINUTE_MS
from pipeline.vessels.evidence import pack
from pipeline.vessels.gears import keep_gears
from pipeline.vessels.settings import ProfileSettings
from pipeline.vessels.table import CLAIM, FISHING, Verdicts
from pipeline.vessels.tallies import AXIS_PLAN, MEASURES
from pipeline.vessels.update import GAP_MS, MOTION, TRACE_COLUMNS, add_points
from pipeline.vessels.vessel_types import VESSEL_TYPES

TYPE_AFTER_MOVING = 20
GEAR_AFTER_STEPS = 12
FISHING_CODE = 30
GROWTH = 3
"""A profile is classified again when its moving fixes, or its minutes of fishing, have grown by this factor."""

PROFILE = np.dtype(
    [
        ("motion", MOTION),
        ("window_t", "i8"),
        ("row_t", "i8"),  # of the last row written; before the first, the track's start
        ("identity", "i8"),  # its key, in the last row
        ("who", "i8"),  # see `_who`; in the last row
        ("fishing_min", "f4"),
        ("next_fishing_min", "f4"),
        ("next_moving", "i4"),
        ("gear", "i4"),  # see `keep_gears`
        ("ship_type", "i2"),  # in the last row
        ("has_row", "?"),
        ("wants_type", "?"),
        ("wants_gear", "?"),
    ],
    align=True,
)
_DUE_AT_ONCE = 32


class Profiles(Stateful):
    """`trace_steps` is for a gear model that reads the track itself; the others need none kept."""

    _profiles = per_track(PROFILE)
    _traces = per_track(np.float32)

    def __init__(
        self, verdicts: Verdicts, settings: ProfileSettings, fishing_classes: Collection[str], trace_steps: int = 0
    ) -> None:
        self._fishing_classes = fishing_classes
        self._verdicts, self._gear_after_min = verdicts, float(settings.gear_after_min)
        self._gear_names = np.array(["", *verdicts.gears])
        self._traces = np.zeros((0, trace_steps, TRACE_COLUMNS), np.float32)

    def feed(
        self, windows: Windows, labels: Labels, score: Callable[[np.ndarray, Windows], np.ndarray]
    ) -> tuple[pa.Table | None, np.ndarray, np.ndarray]:
        """The `vessels` rows that fell due; for each window its track's gear so far, or ""; and which have a row."""
        headers = np.ascontiguousarray(windows.headers)
        if not len(headers):
            return None, self._gear_names[:0], np.zeros(0, bool)
        slots = headers["slot"]
        self.make_room(int(slots.max()) + 1)
        fishing = np.array([*(name.lower() in self._fishing_classes for name in labels.classes), False])[labels.index]
        gears, is_due = np.empty(len(headers), np.int32), np.zeros(len(headers), bool)
        who = self._profiles["who"][slots]
        changed = np.flatnonzero(headers["first"] | (headers["name"] != self._profiles["identity"][slots]))
        who[changed] = _who(headers["name"][changed], windows.names)
        parts, done, count = [], 0, 0
        while done < len(headers):
            room = min(len(headers) - done, _DUE_AT_ONCE + count)
            due, traces = np.empty(room, PROFILE), np.empty((room, *self._traces.shape[1:]), np.float32)
            done, found = _advance(
                self._profiles, self._traces, headers, windows.points, fishing, who,
                self._gear_after_min, done, due, traces, is_due,
            )  # fmt: skip
            parts.append((due[:found], traces[:found]))
            count += found
        due = concatenated([part for part, _ in parts])
        scores = np.zeros((0, len(VESSEL_TYPES) + len(self._verdicts.gears)), np.float32)
        if count:
            scores = score(pack(due, np.concatenate([part for _, part in parts])), windows.select(is_due))
            scores = np.where(are_ships(headers["name"][is_due])[:, None], scores, np.float32(np.nan))
            scores[~self._fishes(due, scores), len(VESSEL_TYPES) :] = np.nan
        ages_ms = due["motion"]["fix_t"] - due["motion"]["origin_t"]
        keep_gears(headers, is_due, scores[:, len(VESSEL_TYPES) :].copy(), ages_ms, self._profiles["gear"], gears)
        rows = self._verdicts.rows(headers[is_due], due, scores, gears[is_due], windows.names) if count else None
        return rows, self._gear_names[gears], is_due

    def _fishes(self, due: np.ndarray, scores: np.ndarray) -> np.ndarray:
        """What a vessel declares is one witness, its labels a second and its type a third. Another type takes two."""
        seen, claimed = due["fishing_min"] >= self._gear_after_min, scores[:, FISHING] >= CLAIM
        cases = (due["ship_type"] == FISHING_CODE) | (self._gear_after_min == 0), due["ship_type"] <= 0
        return np.select(cases, (True, seen | claimed), seen & claimed)

    def state(self) -> Arrays:
        return super().state() | {"gear_names": self._gear_names}

    def load(self, state: Arrays) -> None:
        """The models may have changed since: gears are matched by name, and traces that were not kept start empty."""
        trace_shape, codes = self._traces.shape[1:], {name: code for code, name in enumerate(self._gear_names)}
        super().load(state)
        renumbered = np.array([codes.get(name, 0) for name in state.get("gear_names", self._gear_names)])
        self._profiles["gear"] = renumbered[self._profiles["gear"]]
        if self._traces.shape[1:] != trace_shape:
            self._traces = np.full((len(self._profiles), *trace_shape), np.nan, np.float32)


def _who(keys: np.ndarray, texts: Texts) -> list[int]:
    """Changes with the name, the IMO number or the kind, and when a field is first known; not with each voyage."""
    found = {0: 0}
    for key in set(keys.tolist()) - {0}:
        name, imo, *others = fields_of(texts.get(key, ""))
        found[key] = key_of(f"{name}/{imo}/{key >> KIND_SHIFT}/{bytes(map(bool, others)).hex()}")
    return [found[key] for key in keys.tolist()]


@compiled
def _advance(
    profiles: np.ndarray,
    traces: np.ndarray,
    headers: np.ndarray,
    points: np.ndarray,
    fishing: np.ndarray,
    who: np.ndarray,
    gear_after_min: float,
    start: int,
    due: np.ndarray,
    due_traces: np.ndarray,
    is_due: np.ndarray,
) -> tuple[int, int]:
    """Takes windows from `start` until they end or `due` is full. Gives the next window and the number found due."""
    values, bins = np.empty(MEASURES, np.float32), np.empty(len(AXIS_PLAN), np.int64)
    found = 0
    for index in range(start, len(headers)):
        if found == len(due):
            return index, found
        header = headers[index]
        profile, trace = profiles[header.slot], traces[header.slot]
        if header.first or profile.next_moving == 0:  # or the stored state had no profiles
            gear, profiles[header.slot] = profile.gear, _BLANK[0]
            profile.gear = gear  # of the slot's earlier track, whose last windows may be in this batch
            profile.window_t, profile.row_t = header.track_start, header.track_start - 1
            profile.next_moving, profile.next_fishing_min = TYPE_AFTER_MOVING, gear_after_min
            for step in range(len(trace)):
                trace[step, 0] = np.nan
        if header.first_new < header.stop:
            add_points(profile.motion, trace, points[header.first_new : header.stop], values, bins)
            now = points[header.stop - 1].t
            if fishing[index]:
                since = max(profile.window_t, points[header.first_new].t - GAP_MS)
                profile.fishing_min += (now - since) / MINUTE_MS
            profile.window_t = now

        motion = profile.motion
        profile.wants_type = motion.moving >= TYPE_AFTER_MOVING
        seen_fishing = profile.fishing_min >= gear_after_min
        may_fish = profile.wants_type and (header.ship_type <= 0 or header.ship_type == FISHING_CODE)
        profile.wants_gear = motion.steps >= GEAR_AFTER_STEPS and (seen_fishing or may_fish)
        # A static message may follow the last position, whose row has been written.
        declared_since = header.ends and header.name != profile.identity
        if (profile.window_t > profile.row_t or declared_since) and (
            header.ends
            or who[index] != profile.who
            or motion.moving >= profile.next_moving
            or (profile.wants_gear and profile.fishing_min >= profile.next_fishing_min)
            or profile.window_t - profile.row_t >= DAY_MS
            or (profile.has_row and header.ship_type != profile.ship_type)
        ):
            profile.row_t, profile.has_row = max(profile.window_t, profile.row_t + 1), True
            profile.ship_type, profile.identity, profile.who = header.ship_type, header.name, who[index]
            while profile.next_moving <= motion.moving:
                profile.next_moving *= GROWTH
            if profile.wants_gear and seen_fishing:
                profile.next_fishing_min = GROWTH * max(profile.fishing_min, 10.0)
            due[found], is_due[index] = profile, True
            for step in range(len(trace)):
                for column in range(TRACE_COLUMNS):
                    due_traces[found, step, column] = trace[step, column]
            found += 1
    return len(headers), found


_BLANK = np.zeros(1, PROFILE)
