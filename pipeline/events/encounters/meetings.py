"""`encounter`: two slow vessels stay close for long, neither moored nor in a crowd.

Sightings go through `route`, then `close_pairs` in each region, then one `Encounters`. None of this imports Numba.
"""

import numpy as np
import pyarrow as pa

from pipeline.events.alerts.settings import AlertSettings
from pipeline.events.encounters.proximity import GRID_MS, PAIR, SIGHTING, SIGHTING_LAG_MS, close_pairs, route
from pipeline.events.spans import SPAN, span_rows
from pipeline.state.declared import Stateful, array
from pipeline.tracks.batches import track_ids
from pipeline.units import HOUR_MS

__all__ = ["GRID_MS", "PAIR", "SIGHTING", "SIGHTING_LAG_MS", "Encounters", "close_pairs", "route"]

_LONGEST_STEP_MS = 4 * GRID_MS
"""A pair may be missing at three grid times in a row: ships drift apart for a moment, and reports get lost."""
_MEETING = np.dtype([("first", PAIR), ("last", PAIR), ("sum_m", "f8"), ("count", "i8"), ("announced", "?")])


class Encounters(Stateful):
    _meetings = array(_MEETING)

    def __init__(self, settings: AlertSettings) -> None:
        self._shortest_ms = settings.encounter_h * HOUR_MS

    def feed(self, pairs: np.ndarray, until_ms: int) -> pa.Table | None:
        """Take all pairs before `until_ms` that were not given earlier, in any order."""
        opened, closed = [], []
        pairs = pairs[np.argsort(pairs["t"])]
        for at_once in np.split(pairs, np.flatnonzero(np.diff(pairs["t"])) + 1) if len(pairs) else []:
            closed.append(self._expire(at_once["t"][0]))
            opened.append(self._meet(at_once))
        closed.append(self._expire(until_ms))
        return _rows(np.concatenate([self._meetings[:0], *opened]), np.concatenate(closed), cut_short=False)

    def finish(self) -> pa.Table | None:
        """Close what is open, at the end of the input."""
        closed, self._meetings = self._meetings[self._meetings["announced"]], self._meetings[:0]
        return _rows(closed[:0], closed, cut_short=True)

    def _expire(self, now_ms: int) -> np.ndarray:
        meetings: np.ndarray = self._meetings
        over = meetings["last"]["t"] + _LONGEST_STEP_MS < now_ms
        self._meetings = meetings[~over]
        return meetings[over & meetings["announced"]]

    def _meet(self, pairs: np.ndarray) -> np.ndarray:
        """Add one grid time's pairs, and return the meetings that have just become encounters."""
        known = {key: row for row, key in enumerate(_keys(self._meetings["first"]))}
        rows = np.array([known.setdefault(key, len(known)) for key in _keys(pairs)])
        meetings = np.concatenate([self._meetings, np.zeros(len(known) - len(self._meetings), _MEETING)])
        new = rows >= len(self._meetings)
        meetings["first"][rows[new]], meetings["last"][rows] = pairs[new], pairs
        meetings["sum_m"][rows] += pairs["separation_m"]
        meetings["count"][rows] += 1
        due = ~meetings["announced"] & (meetings["last"]["t"] - meetings["first"]["t"] >= self._shortest_ms)
        meetings["announced"] |= due
        self._meetings = meetings
        return meetings[due]


def _keys(pairs: np.ndarray) -> list[tuple[int, ...]]:
    fields = [pairs[side][name].tolist() for side in ("one", "other") for name in ("mmsi", "born", "ordinal")]
    return list(zip(*fields, strict=True))


def _rows(opened: np.ndarray, closed: np.ndarray, cut_short: bool) -> pa.Table | None:
    meetings = np.concatenate([opened, closed])
    if not len(meetings):
        return None
    first, last, spans = meetings["first"], meetings["last"], np.zeros(len(meetings), SPAN)
    spans[["start", "lat", "lon", "start_m"]] = first["one"][["t", "lat", "lon", "odometer_m"]]
    spans[["end", "end_lat", "end_lon", "end_m"]] = last["one"][["t", "lat", "lon", "odometer_m"]]
    spans["closed"][len(opened) :], spans["cut_short"], spans["confidence"] = True, cut_short, np.nan
    others = track_ids(first["other"])
    return span_rows(
        spans,
        first["one"],
        _names(last["one"]),
        [f"encounter-{other}" for other in others],
        type=["encounter"] * len(spans),
        other_mmsi=first["other"]["mmsi"],
        other_track_id=others,
        other_name=_names(last["other"]),
        other_lat=first["other"]["lat"],
        other_lon=first["other"]["lon"],
        separation_m=(meetings["sum_m"] / meetings["count"]).astype(np.float32),
    )


def _names(sightings: np.ndarray) -> list[str | None]:
    # A name that was too long for its field may have been cut within a character.
    return [name.decode(errors="ignore") or None for name in sightings["name"].tolist()]
