"""A shard's notices that a track is `LOST`: where, what it was doing, and how well it had been heard."""

from collections.abc import Mapping

import numpy as np

from pipeline.activity.roles import FISHING
from pipeline.event_time.times import NEVER
from pipeline.events.notices import BACK, LOST, NO_NOTICES, OVERDUE, encoded, notices_of
from pipeline.identity.declarations import are_ships
from pipeline.kernels import kernel, part_of_kernel
from pipeline.reception.reception import JUDGED_MS
from pipeline.reception.signals import HEARD_IN, note_report, signals_of
from pipeline.stage.batch import Batch
from pipeline.state.declared import Stateful, per_track

_LAST = np.dtype(
    [
        *((name, "i8") for name in ("mmsi", "track_start", "ordinal", "name", "since")),
        ("heard_in", HEARD_IN),
        ("lat", "f8"),
        ("lon", "f8"),
        ("speed_kn", "f4"),
        ("course_deg", "f4"),
        ("ship_type", "i2"),
        ("kind", "i2"),  # of its activity
        ("news", "i1"),  # the last that was told of this silence, or 0
        *((name, "?") for name in ("ended", "elsewhere", "fishes")),
    ],
    align=True,
)


class Losses(Stateful):
    _last = per_track(_LAST)

    def __init__(self, gap_ms: int, classes: tuple[str, ...]) -> None:
        self._gap_ms = gap_ms
        self._activities = np.array([*(name.encode() for name in classes), b""])

    def follow(self, batch: Batch) -> np.ndarray:
        kinds = np.where(batch.current["kind"] >= 0, batch.current["kind"], batch.current["label"])
        self.make_room(batch.slots)
        windows, told = batch.windows, np.empty(2 * len(batch.fixes), _LAST)
        fishes = (batch.gears != "") | (batch.event_roles == FISHING)
        memory = windows.headers, windows.points, batch.fixes, batch.bounds, kinds, fishes, self._last
        return self._notices(told[: _lose(*memory, self._gap_ms, told)], windows.names)

    def pass_time(self, silent_ms: np.ndarray, names: Mapping[int, str]) -> np.ndarray:
        """`silent_ms` is how long the track in each slot has surely been silent."""
        slots = np.flatnonzero(silent_ms[: len(self._last)] >= self._gap_ms)
        slots = slots[(self._last["news"][slots] != OVERDUE) & (self._last["since"][slots] != 0)]
        self._last["news"][slots] = OVERDUE
        return self._notices(self._last[slots], names)

    def _notices(self, told: np.ndarray, names: Mapping[int, str]) -> np.ndarray:
        if not len(told) or not len(told := told[are_ships(told["name"])]):
            return NO_NOTICES
        notices = notices_of(told["news"], told)
        notices["t"] = told["since"] + np.where(told["news"] == BACK, 0, min(self._gap_ms, JUDGED_MS))
        notices["name"], notices["activity"] = encoded(told["name"], names), self._activities[told["kind"]]
        notices["signal"], notices["sparse"] = signals_of(
            np.ascontiguousarray(told["heard_in"]), told["speed_kn"].copy()
        )
        return notices


@part_of_kernel
def _know(last: np.void, header: np.void) -> None:
    last["mmsi"], last["track_start"], last["ordinal"] = header["mmsi"], header["track_start"], header["ordinal"]
    last["name"], last["ship_type"] = header["name"], header["ship_type"]


@part_of_kernel
def _move(last: np.void, fix: np.void) -> None:
    note_report(last["heard_in"], last["since"], fix["t"])
    last["since"], last["lat"], last["lon"], last["kind"] = fix["t"], fix["lat"], fix["lon"], fix["kind"]
    last["news"], last["ended"], last["elsewhere"] = 0, False, False


@kernel
def _lose(
    headers: np.ndarray,
    points: np.ndarray,
    fixes: np.ndarray,
    bounds: np.ndarray,
    kinds: np.ndarray,
    fishes: np.ndarray,
    all_last: np.ndarray,
    gap_ms: int,
    out: np.ndarray,
) -> int:
    count = 0
    for window in range(len(headers)):
        header, lead = headers[window], fixes[bounds[window]]
        last = all_last[header["slot"]]
        if header["first"] or last["since"] != lead["t"]:
            last["since"], last["speed_kn"], last["fishes"] = NEVER, 0.0, False
            _know(last, header)
            _move(last, lead)
        for index in range(bounds[window] + 1, bounds[window + 1]):
            is_gap, news = fixes[index]["silent_ms"] >= gap_ms, last["news"]
            if is_gap and not news:
                out[count] = all_last[header["slot"]]
                out[count]["news"] = LOST
                count += 1
            _move(last, fixes[index])
            if news == OVERDUE and not is_gap:  # a report came later than any before it
                out[count] = all_last[header["slot"]]
                out[count]["news"] = BACK
                count += 1
        _know(last, header)
        point = points[header["stop"] - 1]
        last["speed_kn"], last["course_deg"], last["kind"] = point["sog"], point["cog"], kinds[window]
        last["fishes"] = fishes[window]
        if header["ends"]:
            last["ended"], last["elsewhere"] = True, header["rival_ordinal"] >= 0 and header["rival_t"] > last["since"]
            last["news"] = max(last["news"], LOST)
            out[count] = all_last[header["slot"]]
            count += 1
    return count
