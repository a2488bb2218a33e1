"""Every track's running profile, and the moments at which a copy of it is shown to the models."""

from dataclasses import dataclass

import numpy as np

from pipeline.identity.declarations import KIND_SHIFT, Texts, fields_of, key_of
from pipeline.kernels import compiled
from pipeline.places.gazetteer import Gazetteer
from pipeline.state.arrays import Arrays, concatenated
from pipeline.state.compressed_rows import CompressedRows
from pipeline.state.declared import Stateful, per_track
from pipeline.tracks.batches import Windows
from pipeline.units import DAY_MS
from pipeline.vessels.gears import keep_gears
from pipeline.vessels.slow import HARBOUR, WATERS, slow_minutes
from pipeline.vessels.tallies import AXIS_PLAN, MEASURES
from pipeline.vessels.update import MOTION, TRACE_COLUMNS, add_points

TYPE_AFTER_MOVING = 20
GEAR_AFTER_STEPS = 12
GROWTH = 3
"""A profile gets a new row when its moving fixes have grown by this factor."""
_LOOK_AFTER_MIN, _LOOK_GROWTH = 15.0, 1.3
"""It is also copied when its slow time outside harbours has grown by so many minutes, and by this factor."""

PROFILE = np.dtype(
    [
        ("motion", MOTION),
        ("window_t", "i8"),
        ("row_t", "i8"),  # of the last row that fell due; before the first, the track's start
        ("identity", "i8"),  # its key, in that row
        ("who", "i8"),  # see `_who`; in that row
        ("slow_min", "f4", WATERS),
        ("looked_min", "f4"),  # the slow minutes outside harbours, at the last copy
        ("next_moving", "i4"),
        ("gear", "i4"),  # see `keep_gears`
        ("ship_type", "i2"),  # in that row
        ("has_row", "?"),
        ("is_due", "?"),  # this copy is for a row
        ("wants_type", "?"),
        ("wants_gear", "?"),
    ],
    align=True,
)
_COPIES_AT_ONCE = 32


@dataclass(frozen=True)
class Copies:
    """Profiles as they were after some of a batch's windows."""

    windows: np.ndarray
    """Indices, in order."""
    profiles: np.ndarray
    traces: np.ndarray


class Profiles(Stateful):
    """`trace_steps` is for a gear model that reads the track itself; the others need none kept."""

    _traces = per_track(np.float32)

    def __init__(self, gazetteer: Gazetteer, gears: tuple[str, ...] = (), trace_steps: int = 0) -> None:
        self._gazetteer, self.gear_names = gazetteer, np.array(["", *gears])
        self._traces = np.zeros((0, trace_steps, TRACE_COLUMNS), np.float32)
        self._stored = CompressedRows("profiles", PROFILE)

    def advance(self, windows: Windows, may_fish: np.ndarray) -> Copies:
        """Slow time calls for a copy only in windows whose vessel `may_fish`."""
        headers, slots = windows.headers, windows.headers["slot"]
        self.make_room(int(slots.max()) + 1)
        slots, self._places = np.unique(slots, return_inverse=True)
        self._profiles = self._stored.open(slots)
        who = self._profiles["who"][self._places]
        changed = np.flatnonzero(headers["first"] | (headers["name"] != self._profiles["identity"][self._places]))
        who[changed] = _who(headers["name"][changed], windows.names)
        minutes, waters = slow_minutes(windows, self._gazetteer)
        parts, done, count, is_copied = [], 0, 0, np.zeros(len(headers), bool)
        while done < len(headers):
            room = min(len(headers) - done, _COPIES_AT_ONCE + count)
            copies, traces = np.empty(room, PROFILE), np.empty((room, *self._traces.shape[1:]), np.float32)
            done, found = _advance(
                self._profiles, self._places, self._traces, headers, windows.points, minutes, waters, may_fish, who,
                done, copies, traces, is_copied,
            )  # fmt: skip
            parts.append((copies[:found], traces[:found]))
            count += found
        profiles, traces = concatenated([part for part, _ in parts]), np.concatenate([part for _, part in parts])
        return Copies(np.flatnonzero(is_copied), profiles, traces)

    def gears(self, headers: np.ndarray, has_row: np.ndarray, scores: np.ndarray, profiles: np.ndarray) -> np.ndarray:
        """After `advance`: each window's index into `gear_names`. `scores` and `profiles` are for those with a row."""
        gears, ages_ms = np.empty(len(headers), np.int32), profiles["motion"]["fix_t"] - profiles["motion"]["origin_t"]
        keep_gears(headers, self._places, has_row, np.ascontiguousarray(scores), ages_ms, self._profiles, gears)
        return gears

    def state(self) -> Arrays:
        return super().state() | self._stored.state() | {"gear_names": self.gear_names}

    def load(self, state: Arrays) -> None:
        """The models may have changed since: gears are matched by name, and traces that were not kept start empty."""
        trace_shape, codes = self._traces.shape[1:], {name: code for code, name in enumerate(self.gear_names)}
        super().load(state)
        self._stored.load(state)
        renumbered = np.array([codes.get(name, 0) for name in state.get("gear_names", self.gear_names)])
        if (renumbered != np.arange(len(renumbered))).any():
            profiles = self._stored.open_all()
            profiles["gear"] = renumbered[profiles["gear"]]
        if self._traces.shape[1:] != trace_shape:
            self._traces = np.full((len(self._traces), *trace_shape), np.nan, np.float32)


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
    places: np.ndarray,
    traces: np.ndarray,
    headers: np.ndarray,
    points: np.ndarray,
    slow_min: np.ndarray,
    waters: np.ndarray,
    may_fish: np.ndarray,
    who: np.ndarray,
    start: int,
    copies: np.ndarray,
    copied_traces: np.ndarray,
    is_copied: np.ndarray,
) -> tuple[int, int]:
    """Takes windows from `start` until they end or `copies` is full. Gives the next window and the number copied."""
    values, bins = np.empty(MEASURES, np.float32), np.empty(len(AXIS_PLAN), np.int64)
    found = 0
    for index in range(start, len(headers)):
        if found == len(copies):
            return index, found
        header = headers[index]
        profile, trace = profiles[places[index]], traces[header.slot]
        if header.first or profile.next_moving == 0:  # or the stored state had no profiles
            gear, profiles[places[index]] = profile.gear, _BLANK[0]
            profile.gear = gear  # of the slot's earlier track, whose last windows may be in this batch
            profile.window_t, profile.row_t = header.track_start, header.track_start - 1
            profile.next_moving = TYPE_AFTER_MOVING
            for step in range(len(trace)):
                trace[step, 0] = np.nan
        if header.first_new < header.stop:
            add_points(profile.motion, trace, points[header.first_new : header.stop], values, bins)
            profile.window_t = points[header.stop - 1].t
            profile.slow_min[waters[index]] += slow_min[index]

        motion, at_sea_min = profile.motion, profile.slow_min[HARBOUR + 1 :].sum()
        profile.wants_type, profile.wants_gear = motion.moving >= TYPE_AFTER_MOVING, motion.steps >= GEAR_AFTER_STEPS
        # A static message may follow the last position, whose row has been written.
        declared_since = header.ends and header.name != profile.identity
        profile.is_due = (profile.window_t > profile.row_t or declared_since) and (
            header.ends
            or who[index] != profile.who
            or motion.moving >= profile.next_moving
            or profile.window_t - profile.row_t >= DAY_MS
            or (profile.has_row and header.ship_type != profile.ship_type)
        )
        if profile.is_due:
            profile.row_t, profile.has_row = max(profile.window_t, profile.row_t + 1), True
            profile.ship_type, profile.identity, profile.who = header.ship_type, header.name, who[index]
            while profile.next_moving <= motion.moving:
                profile.next_moving *= GROWTH
        has_grown = at_sea_min >= max(profile.looked_min + _LOOK_AFTER_MIN, profile.looked_min * _LOOK_GROWTH)
        if profile.is_due or (has_grown and may_fish[index]):
            profile.looked_min = at_sea_min
            copies[found], is_copied[index] = profile, True
            for step in range(len(trace)):
                for column in range(TRACE_COLUMNS):
                    copied_traces[found, step, column] = trace[step, column]
            found += 1
    return len(headers), found


_BLANK = np.zeros(1, PROFILE)
