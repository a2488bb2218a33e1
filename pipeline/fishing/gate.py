"""Which vessels fish. Any ship can go slowly, so the less a vessel says that it fishes, the more must show it."""

import math

import numpy as np
import pyarrow as pa

from pipeline.kernels import compiled, part_of_kernel
from pipeline.state.declared import Stateful, per_track
from pipeline.tracks.batches import Windows
from pipeline.units import DAY_MS, HOUR_MS, MINUTE_MS
from pipeline.vessels.table import CLAIM
from pipeline.vessels.vessel_types import VESSEL_TYPES

NO_FISHER, SUSPECTED, FISHER = range(3)
"""A suspected vessel's slow spells are followed, and become hauls only if it proves a fisher before they end."""
STANDING = np.dtype([("rank", "i1"), ("only_at_sea", "?"), ("only_towing", "?"), ("on_passage", "?")])
"""Tugs crawl along rivers, and supply boats keep station at sea. Neither counts for a vessel that may be one.

`on_passage` is the activity model's certainty that the vessel is underway, which is how corrections reach hauls.
"""

_NO_VERDICT, _NOT_FISHER, _MAYBE_SHIP, _UNSURE, _LIKE_FISHER, _SURELY_FISHER = range(6)
_FISHING = VESSEL_TYPES.index("fishing")
_SHIPS = tuple(VESSEL_TYPES.index(name) for name in ("cargo", "tanker", "tug"))
"""Small fishing boats move like ferries, so that type does not speak against fishing."""
_PLEASURE = VESSEL_TYPES.index("pleasure")
_UNLIKE, _SURELY = 0.2, 0.85
"""Memberships of fishing."""
_FISHING_TYPE, _DREDGER_TYPE, _OTHER_TYPES, _FISHING_STATUS = 30, 33, 90, 7
_OTHER_WORK = (1, 2, 3, 4, 5, 6, 11, 12)
"""Statuses: at anchor, not under command, restricted, constrained by draught, moored, aground, towing, pushing."""
_DECLARED_MS, _UNDECLARED_MS, _CONTRARY_MS = 1 * MINUTE_MS, 5 * MINUTE_MS, 2 * HOUR_MS
"""How much fishing the activity model must have seen of a declared fisher, an unknown vessel and another type."""
_LEAST_BELIEF = 0.1
"""Else a slow passage of some days would add up to fishing."""
_MEMORY_MS = 2 * DAY_MS
_LONGEST_VOTE_MS = HOUR_MS

_TRACK = np.dtype([("t", "i8"), ("believed_ms", "f4"), ("verdict", "i1"), ("said_so", "?")], align=True)


class FishingVesselGate(Stateful):
    """If the activity model has no class for fishing, only vessels that say so fish."""

    _tracks = per_track(_TRACK)

    def __init__(self, model_knows_fishing: bool) -> None:
        self._declared_ms = _DECLARED_MS if model_knows_fishing else 0

    def feed(self, windows: Windows, beliefs: np.ndarray, vessels: pa.Table | None, is_due: np.ndarray) -> np.ndarray:
        """Each window's `STANDING`. `beliefs` is its probability of fishing; `vessels` has a row for each `is_due`."""
        self.make_room(int(windows.headers["slot"].max(initial=-1)) + 1)
        verdicts, standings = np.zeros(len(windows), np.int8), np.zeros(len(windows), STANDING)
        if vessels is not None:
            verdicts[is_due] = _verdicts(np.column_stack([vessels[f"m_{name}"].to_numpy() for name in VESSEL_TYPES]))
        _judge(windows.headers, windows.points, beliefs, verdicts, self._declared_ms, self._tracks, standings)
        return standings


@compiled
def _verdicts(memberships: np.ndarray) -> np.ndarray:
    verdicts = np.full(len(memberships), _NO_VERDICT, np.int8)
    for row in range(len(memberships)):
        fisher, best = memberships[row, _FISHING], memberships[row].argmax()
        is_claimed = memberships[row, best] >= CLAIM
        if is_claimed and best == _FISHING:
            verdicts[row] = _SURELY_FISHER if fisher >= _SURELY else _LIKE_FISHER
        elif is_claimed and fisher < _UNLIKE and (best in _SHIPS or best == _PLEASURE):
            verdicts[row] = _NOT_FISHER
        elif is_claimed and best in _SHIPS:
            verdicts[row] = _MAYBE_SHIP
        elif fisher >= 0:
            verdicts[row] = _UNSURE
    return verdicts


@compiled
def _judge(
    headers: np.ndarray,
    points: np.ndarray,
    beliefs: np.ndarray,
    verdicts: np.ndarray,
    declared_ms: int,
    tracks: np.ndarray,
    standings: np.ndarray,
) -> None:
    for window in range(len(headers)):
        header, belief, verdict, standing = headers[window], beliefs[window], verdicts[window], standings[window]
        track, last = tracks[header.slot], points[header.stop - 1]
        if header.first:
            track.t, track.believed_ms, track.verdict, track.said_so = header.track_start, 0.0, _NO_VERDICT, False
        if belief >= 0:
            step_ms = min(last.t - track.t, _LONGEST_VOTE_MS)
            gain_ms = belief * step_ms if belief >= _LEAST_BELIEF else 0.0
            track.t, track.believed_ms = last.t, track.believed_ms * math.exp(-step_ms / _MEMORY_MS) + gain_ms
        # The run home makes a trawler less like one, but no less of one.
        if verdict != _NO_VERDICT and (track.verdict, verdict) != (_SURELY_FISHER, _LIKE_FISHER):
            track.verdict = verdict
        does_other_work = False
        for point in points[min(header.first_new, header.stop - 1) : header.stop]:
            track.said_so |= point.nav_status == _FISHING_STATUS
            does_other_work |= point.nav_status in _OTHER_WORK
        is_unknown = not 0 < header.ship_type < 100
        if header.ship_type == _FISHING_TYPE or (track.said_so and (is_unknown or header.ship_type >= _OTHER_TYPES)):
            standing.rank = _rank(track, declared_ms)
        elif does_other_work or track.verdict == _NOT_FISHER or header.ship_type == _DREDGER_TYPE:
            standing.rank = NO_FISHER
        elif is_unknown:
            standing.rank = _rank(track, declared_ms if track.verdict >= _LIKE_FISHER else _UNDECLARED_MS)
            standing.only_at_sea = track.verdict == _MAYBE_SHIP
        elif track.verdict == _SURELY_FISHER or belief >= 0.5:
            standing.rank = _rank(track, _CONTRARY_MS) if track.verdict == _SURELY_FISHER else SUSPECTED
            standing.only_at_sea = standing.only_towing = True


@part_of_kernel
def _rank(track: np.record, needed_ms: int) -> int:
    return FISHER if track.believed_ms >= needed_ms else SUSPECTED
