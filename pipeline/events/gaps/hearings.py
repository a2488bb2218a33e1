"""A shard's notices that a vessel is `HEARD`, once each half hour, and that it is `BACK` from a silence."""

import numpy as np

from pipeline.events.alerts.settings import AlertSettings
from pipeline.events.gaps.reception import SPELL_MS
from pipeline.events.notices import BACK, HEARD, NO_NOTICES, notices_of
from pipeline.identity.declarations import are_ships
from pipeline.kernels import kernel, part_of_kernel
from pipeline.state.declared import Stateful, per_track
from pipeline.tracks.steps import APPEND, INSERT
from pipeline.units import HOUR_MS

_TIMES = np.dtype([("heard_t", "i8"), ("back_t", "i8")])
_TOLD = np.dtype(
    [
        *((name, "i8") for name in ("news", "t", "since", "mmsi", "born", "ordinal", "name")),
        ("lat", "f8"),
        ("lon", "f8"),
    ]
)


class Hearings(Stateful):
    _times = per_track(_TIMES)

    def __init__(self, settings: AlertSettings) -> None:
        self._gap_ms = round(settings.gap_h * HOUR_MS)

    def follow(self, steps: np.ndarray) -> np.ndarray:
        self.make_room(int(steps["slot"].max()) + 1)
        told = np.empty(2 * len(steps), _TOLD)
        told = told[: _hear(steps, self._times, self._gap_ms, told)]
        # A virtual aid is sent from elsewhere, and an aircraft is heard far beyond any ship.
        told = told[are_ships(told["name"]) | (told["news"] == BACK)]
        return notices_of(told["news"], told) if len(told) else NO_NOTICES


@part_of_kernel
def _tell(told: np.void, news: int, step: np.void, since: int) -> None:
    row, told["news"], told["since"] = step["row"], news, since
    told["mmsi"], told["born"], told["ordinal"] = row["mmsi"], step["born"], step["ordinal"]
    told["t"], told["lat"], told["lon"], told["name"] = row["t"], row["lat"], row["lon"], row["name"]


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
            if t // SPELL_MS != times["heard_t"] // SPELL_MS:
                _tell(out[count], HEARD, step, since)
                count += 1
            times["heard_t"] = t
        if is_back:
            _tell(out[count], BACK, step, since)
            times["back_t"] = t
            count += 1
    return count
