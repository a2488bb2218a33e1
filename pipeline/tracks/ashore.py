"""A leap from the sea onto land. Spoofers put ships on airports, often for longer than `quarantine` can wait.

Rivers and docks count as land, so land alone proves nothing. But no ship gets there faster than it can sail. The track
remembers such a point, and its reports from there are false.
"""

import numpy as np

from pipeline.kernels import part_of_kernel
from pipeline.places.shore import ShoreSearch, is_inland
from pipeline.tracks.steps import FIX, leap_m, metres_between, set_fix
from pipeline.units import DAY_MS, MINUTE_MS

LANDING = np.dtype([("at", FIX), ("reports", "i8")])
"""`at` has the time 0 if there is none. `reports` counts those of a run that is still going on."""
_INLAND_M, _SAME_PLACE_M = 500.0, 3_000.0
_ESTABLISHED_MS = 30 * MINUTE_MS
_REMEMBERED_MS = 7 * DAY_MS
"""After this the place is believed: the boat may have gone there by road."""


@part_of_kernel
def is_ashore(limits: np.void, track: np.void, row: np.void, shore: ShoreSearch) -> bool:
    """Whether a report is at the track's false landing. It may be the one that makes it."""
    newest, at = track["newest"], track["landing"]["at"]
    if row["t"] - at["t"] < _REMEMBERED_MS and metres_between(at, row) < _SAME_PLACE_M:
        if metres_between(at, newest) > 2 * _SAME_PLACE_M and is_inland(row["lat"], row["lon"], 0.0, shore):
            return True
        if track["landing"]["reports"]:
            return True
    if not leaps_from(limits, track, row) or not _is_established(limits, track):
        return False
    if not is_inland(row["lat"], row["lon"], _INLAND_M, shore) or is_inland(
        newest["lat"], newest["lon"], _INLAND_M, shore
    ):
        return False
    set_fix(at, row)
    return True


@part_of_kernel
def _is_established(limits: np.void, track: np.void) -> bool:
    """A young track, or one whose last report stands alone, may itself be what is false."""
    newest, previous, kn = track["newest"], track["previous"], np.fmax(track["newest_kn"], 0.0)
    step_ms = newest["t"] - previous["t"]
    follows_on = step_ms < DAY_MS and metres_between(previous, newest) <= leap_m(limits, step_ms, kn, kn)
    return follows_on and newest["t"] - track["track_start"] >= _ESTABLISHED_MS


@part_of_kernel
def leaps_from(limits: np.void, track: np.void, row: np.void) -> bool:
    """A speed that is not reported counts as 0 here."""
    kn = np.fmax(np.fmax(track["newest_kn"], row["sog"]), 0.0)
    apart_m = metres_between(track["newest"], row)
    return apart_m > _SAME_PLACE_M and apart_m > leap_m(limits, row["t"] - track["newest"]["t"], kn, kn)
