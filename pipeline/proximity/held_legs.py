"""The legs that a region has searched, and that one still to come may overlap.

A live region holds half an hour of them, and gets a few more several times a second. So adding some copies none of
the others, and only those around the new ones are searched again.
"""

import numpy as np

from pipeline.events.notices import NOTICE
from pipeline.proximity.approaches import AROUND, cells_of
from pipeline.state.arrays import Arrays, chosen, conformed, with_room
from pipeline.state.declared import Stateful, array

_FIELDS = (
    *("t", "mmsi", "track_start", "ordinal", "lat", "lon", "speed_kn", "course_deg"),
    *("to_ms", "to_lat", "to_lon", "to_kn", "to_deg", "length_m", "beam_m", "ship_type", "copy", "name"),
)
HELD_LEG = np.dtype([(name, NOTICE[name]) for name in _FIELDS], align=True)
"""What a notice says of a leg."""
_BUCKETS = 1_000_003
"""Cells are hashed to so many. Two that share one cost only a search that finds nothing."""


class HeldLegs(Stateful):
    _held = array(HELD_LEG)

    def __init__(self) -> None:
        self._count = self._indexed = 0
        self._owners = self._buckets = np.zeros(0, np.int32)

    def around(self, new: np.ndarray) -> np.ndarray:
        """Those that may come near the new ones, and some more."""
        if len(new) * len(AROUND) >= self._count:
            held = self._held[: self._count]
            return chosen(held, held["t"] + held["to_ms"] > new["t"].min())
        owners, cells = cells_of(self._held[self._indexed : self._count])
        self._owners = np.append(self._owners, (owners + self._indexed).astype(np.int32))
        self._buckets, self._indexed = np.append(self._buckets, (cells % _BUCKETS).astype(np.int32)), self._count
        is_wanted = np.zeros(_BUCKETS, bool)
        is_wanted[(cells_of(new)[1][:, None] + AROUND) % _BUCKETS] = True
        return chosen(self._held, np.unique(self._owners[is_wanted.take(self._buckets)]))

    def add(self, new: np.ndarray) -> None:
        self._held = with_room(self._held, self._count + len(new))
        self._held[self._count : self._count + len(new)] = new
        self._count += len(new)

    def forget(self, before_t: int) -> None:
        held = self._held[: self._count]
        self._hold(chosen(held, held["t"] + held["to_ms"] > before_t))

    def state(self) -> Arrays:
        return {"held": self._held[: self._count]}

    def load(self, state: Arrays) -> None:
        self._hold(conformed(state.get("held", self._held), HELD_LEG))

    def _hold(self, legs: np.ndarray) -> None:
        self._held, self._count, self._indexed = legs, len(legs), 0
        self._owners, self._buckets = self._owners[:0], self._buckets[:0]
