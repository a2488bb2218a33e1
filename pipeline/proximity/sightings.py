"""Where slow vessels were at the times of a fixed grid, so that the positions of different vessels can be compared.

It works from the tracker's steps, since a window may be half an hour in coming.
"""

from collections.abc import Mapping

import numpy as np

from pipeline.event_time.watermarks import GRID_MS, SIGHTING_LAG_MS
from pipeline.events.notices import NO_NOTICES, SIGHTED, encoded, notices_of
from pipeline.geo import turn_deg
from pipeline.identity.declarations import are_ships, declared_numbers
from pipeline.kernels import kernel
from pipeline.places.ports import ASHORE_M
from pipeline.places.shore import shore_m
from pipeline.state.arrays import chosen, runs_of
from pipeline.state.declared import Stateful, per_track
from pipeline.tracks.steps import APPEND
from pipeline.tracks.stopped import STOPPED_KN, speed_kn

_SPOT_DEG = 0.001
_REPORT = np.dtype([("t", "i8"), ("lat", "f8"), ("lon", "f8"), ("odometer_m", "f8")])
_SEEN = np.dtype(
    [
        *_REPORT.descr,
        *((name, "i8") for name in ("mmsi", "track_start", "ordinal", "name", "ship_type")),
        ("resting", "?"),
    ],
    align=True,
)


class Sightings(Stateful):
    _newest = per_track(_REPORT)

    def __init__(self, slow_kn: float) -> None:
        self._speed_kn = float(slow_kn)

    def follow(self, steps: np.ndarray, slots: int, names: Mapping[int, str]) -> np.ndarray:
        self.make_room(slots)
        seen = np.empty(len(steps) * (SIGHTING_LAG_MS // GRID_MS), _SEEN)
        if not (count := _sight(steps, self._newest, self._speed_kn, seen)):
            return NO_NOTICES
        seen = seen[:count]
        wanted, resting = are_ships(seen["name"]), np.flatnonzero(seen["resting"])
        wanted[resting[_at_berths(seen["lat"][resting], seen["lon"][resting])]] = False
        if not wanted.any():
            return NO_NOTICES
        notices = notices_of(SIGHTED, seen := chosen(seen, wanted))
        notices["name"] = encoded(seen["name"], names)
        notices["imo"] = declared_numbers("imo", seen["name"], names, 0)
        return notices


def _at_berths(lat: np.ndarray, lon: np.ndarray) -> np.ndarray:
    """A vessel's sightings follow each other, mostly on one spot, which is looked up once."""
    spots = np.rint(lat / _SPOT_DEG) + 1j * np.rint(lon / _SPOT_DEG)
    is_new, run = runs_of(spots)
    spots = spots[is_new] * _SPOT_DEG
    return (shore_m(spots.real, spots.imag, most_m=2 * ASHORE_M) < ASHORE_M)[run]


@kernel
def _sight(steps: np.ndarray, newest: np.ndarray, slow_kn: float, out: np.ndarray) -> int:
    count = 0
    for step in steps:
        if step["action"] != APPEND:
            continue
        row, before = step["row"], newest[step["slot"]]
        step_ms = row["t"] - before["t"]
        kn = speed_kn(row["sog"], step["odometer_m"] - before["odometer_m"], step_ms)
        if not step["first"] and step_ms <= SIGHTING_LAG_MS and kn < slow_kn:
            for t in range(before["t"] - before["t"] % GRID_MS + GRID_MS, row["t"] + 1, GRID_MS):
                seen, share = out[count], (t - before["t"]) / step_ms
                seen["t"], seen["mmsi"] = t, row["mmsi"]
                seen["track_start"], seen["ordinal"] = step["track_start"], step["ordinal"]
                seen["lat"] = before["lat"] + share * (row["lat"] - before["lat"])
                seen["lon"] = turn_deg(before["lon"] + share * turn_deg(row["lon"] - before["lon"]))
                seen["odometer_m"] = before["odometer_m"] + share * (step["odometer_m"] - before["odometer_m"])
                seen["name"], seen["ship_type"], seen["resting"] = row["name"], row["ship_type"], kn < STOPPED_KN
                count += 1
        before["t"], before["lat"], before["lon"] = row["t"], row["lat"], row["lon"]
        before["odometer_m"] = step["odometer_m"]
    return count
