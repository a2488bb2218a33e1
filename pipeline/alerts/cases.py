"""A vessel's repeats of one alert are one case. Only the first, or a more severe one, is raised."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from pipeline.alerts.alert import SEVERITIES
from pipeline.event_time.times import NEVER
from pipeline.identity.declarations import key_of
from pipeline.state.arrays import Arrays, chosen, with_room
from pipeline.state.declared import Stateful, array
from pipeline.tables import values_of
from pipeline.units import DAY_MS, SECOND_MS

_SO_FAR = np.dtype(
    [
        ("first_s", "i8"),
        ("events", "i8"),
        ("ended_t", "i8", len(SEVERITIES)),  # the last end of an event of each severity, or of a higher one
    ]
)
_CASE = np.dtype([("series", "i8"), ("closed", _SO_FAR), ("with_open", _SO_FAR), ("open_t", "i8")])
"""Closed versions are judged by closed ones alone, which are the same in every run. `open_t` is a start, or `NEVER`."""
_KEPT_MS = 30 * DAY_MS
"""A case is kept this long after it ended, because an event can open long after its start."""


class Cases(Stateful):
    """An event's id is its series and its start. The series names the track, the alert, and any zone or partner."""

    _cases = array(_CASE)

    def __init__(self, case_ms: int) -> None:
        self._case_ms, self._rows = case_ms, dict[int, int]()

    def columns(self, rows: pa.Table, severities: Sequence[str], most_ms: float) -> list[tuple[str, int, bool]]:
        """Each row's `case_id`, `repeats` and `is_raised`. No case outlasts a pause of `most_ms`."""
        ids, pause_ms = values_of(rows["event_id"]), min(self._case_ms, most_ms)
        starts, ends = (values_of(rows[name].cast(pa.int64())) for name in ("start", "end"))
        found = [("", 0, False)] * len(rows)
        for row in sorted(range(len(rows)), key=lambda row: (starts[row], ends[row] is not None)):
            series, level = ids[row].rpartition("-")[0], SEVERITIES.index(severities[row])
            first_s, repeats, is_raised = self._follow(key_of(series), starts[row], ends[row], level, pause_ms)
            found[row] = f"{series}-{first_s}", repeats, is_raised
        return found

    def _follow(self, series: int, start: int, end: int | None, level: int, pause_ms: float) -> tuple[int, int, bool]:
        if series not in self._rows:
            self._cases = with_room(self._cases, len(self._rows) + 1)
            self._cases[len(self._rows)] = series, (0, 0, NEVER), (0, 0, NEVER), NEVER
            self._rows[series] = len(self._rows)
        case = self._cases[self._rows[series]]
        # Live, an event may open before the fleet has closed the one before it.
        first_s, events, ended_t = case["with_open" if end is None and case["open_t"] != NEVER else "closed"].item()
        if start - ended_t[0] >= pause_ms:
            first_s, events = start // SECOND_MS, 0
        is_raised, ended_t = level > 0 and start - ended_t[level] >= pause_ms, ended_t.copy()
        ended_t[: level + 1] = np.maximum(ended_t[: level + 1], start if end is None else end)
        case["with_open" if end is None else "closed"] = first_s, events + 1, ended_t
        if end is None or case["open_t"] == start:
            case["open_t"] = start if end is None else NEVER
        return first_s, events, bool(is_raised)

    def state(self) -> Arrays:
        """Old cases are dropped only here: in between, vessels may be fed one after another, and not in time order."""
        cases = self._cases[: len(self._rows)]
        ended_t = cases["closed"]["ended_t"][:, 0]
        is_kept = (cases["open_t"] != NEVER) | (ended_t + self._case_ms + _KEPT_MS >= ended_t.max(initial=NEVER))
        if not is_kept.all():
            self.load({"cases": (cases := chosen(cases, is_kept))})
        return {"cases": cases}

    def load(self, state: Arrays) -> None:
        super().load(state)
        self._rows = {series: row for row, series in enumerate(self._cases["series"].tolist())}
