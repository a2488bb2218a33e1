"""A shard's notices that a vessel is `HEARD`, in each half hour, and that it is `BACK` from a silence."""

import numpy as np

from pipeline.events.notices import BACK, HEARD, NO_NOTICES, notices_of
from pipeline.identity.declarations import are_ships
from pipeline.kernels import kernel, part_of_kernel
from pipeline.reception.reception import CELL_DEG, MOST_SPELLS, SPELL_MS
from pipeline.state.declared import Stateful, per_track
from pipeline.tracks.steps import APPEND, INSERT
from pipeline.units import MINUTE_MS

_CLEAR_MS = 10 * MINUTE_MS
"""A vessel is heard clearly if no step of its last spell was longer."""
_TIMES = np.dtype([("heard_t", "i8"), ("back_t", "i8"), ("patchy", "?")], align=True)
_TOLD = np.dtype(
    [
        *((name, "i8") for name in ("news", "t", "since", "mmsi", "track_start", "ordinal", "name", "spells")),
        ("lat", "f8"),
        ("lon", "f8"),
        ("clear", "?"),
    ],
    align=True,
)


class Hearings(Stateful):
    _times = per_track(_TIMES)

    def __init__(self, gap_ms: int) -> None:
        self._gap_ms = gap_ms

    def follow(self, steps: np.ndarray, slots: int) -> np.ndarray:
        self.make_room(slots)
        told = np.empty(2 * len(steps), _TOLD)
        if not (count := _hear(steps, self._times, self._gap_ms, told)):
            return NO_NOTICES
        # A virtual aid is sent from elsewhere, and an aircraft is heard far beyond any ship.
        told = told[:count][are_ships(told["name"][:count]) | (told["news"][:count] == BACK)]
        return notices_of(told["news"], told)


@part_of_kernel
def _tell(told: np.void, news: int, step: np.void, since: int) -> None:
    row, told["news"], told["since"], told["spells"], told["clear"] = step["row"], news, since, 1, False
    told["mmsi"], told["track_start"], told["ordinal"] = row["mmsi"], step["track_start"], step["ordinal"]
    told["t"], told["lat"], told["lon"], told["name"] = row["t"], row["lat"], row["lon"], row["name"]


@part_of_kernel
def _place(told: np.void, is_clear: bool) -> None:
    told["lat"], told["lon"] = np.rint(told["lat"] / CELL_DEG) * CELL_DEG, np.rint(told["lon"] / CELL_DEG) * CELL_DEG
    told["clear"] = is_clear


@part_of_kernel
def _absorbs(earlier: np.void, told: np.void) -> bool:
    """Most vessels lie still, and one notice does for all their spells in a batch."""
    is_alike = earlier["news"] == HEARD and earlier["name"] == told["name"] and earlier["clear"] == told["clear"]
    is_next = earlier["t"] // SPELL_MS + earlier["spells"] == told["t"] // SPELL_MS and earlier["spells"] < MOST_SPELLS
    goes_on = is_alike and is_next and earlier["lat"] == told["lat"] and earlier["lon"] == told["lon"]
    earlier["spells"] += goes_on
    return goes_on


@kernel
def _hear(steps: np.ndarray, all_times: np.ndarray, gap_ms: int, out: np.ndarray) -> int:
    count = 0
    for step in steps:
        if step["action"] != APPEND and step["action"] != INSERT:
            continue
        times, t, since = all_times[step["slot"]], step["row"]["t"], 0
        if step["action"] == INSERT:  # a late report may shorten the silence
            is_back = t < times["back_t"]
        else:
            if step["first"]:
                times["heard_t"] = times["back_t"] = 0
            # Windows are thinned, so `Losses` may take a step for a little longer than it was.
            is_back = not step["first"] and (step["resumes"] or t - times["heard_t"] >= gap_ms // 2)
            since = step["unheard_t"]
            times["patchy"] |= t - times["heard_t"] > _CLEAR_MS
            if t // SPELL_MS != times["heard_t"] // SPELL_MS:
                _tell(out[count], HEARD, step, since)
                _place(out[count], not times["patchy"])
                times["patchy"] = False
                if count == 0 or not _absorbs(out[count - 1], out[count]):
                    count += 1
            times["heard_t"] = t
        if is_back:
            _tell(out[count], BACK, step, since)
            times["back_t"] = t
            count += 1
    return count
