"""Where vessels held their course and speed over three reports, their positions show what both were."""

from dataclasses import dataclass

import numpy as np

from pipeline.units import DEGREE_M, HOUR_MS, KNOT_M_PER_S, MINUTE_MS, SECOND_MS

# Shorter legs are mostly the error of their times and positions. Longer ones hide turns, even in VMS.
_SHORTEST_MS, _LONGEST_MS = 30 * SECOND_MS, 2.2 * HOUR_MS
_SLOWEST_KN, _FASTEST_KN = 2, 50
_STEADY = 0.15
_MOST_RUNS_A_VESSEL = 10


@dataclass(frozen=True)
class Runs:
    rows: np.ndarray
    """Three a run."""
    vessels: np.ndarray
    speed_kn: np.ndarray
    course_deg: np.ndarray
    legs: int
    leaps: int
    """How many legs no ship could have sailed."""

    def weights(self, used: np.ndarray) -> np.ndarray:
        """They add up to 1. One vessel with a faulty instrument must not outvote the others."""
        _, vessel_of, counts = np.unique(self.vessels[used], return_inverse=True, return_counts=True)
        weights = np.minimum(_MOST_RUNS_A_VESSEL / counts, 1)[vessel_of]
        return weights / weights.sum()


def one_a_minute(mmsi: np.ndarray, times: np.ndarray, usable: np.ndarray) -> np.ndarray:
    """Rows by vessel and time."""
    rows = np.flatnonzero(usable & np.isfinite(mmsi) & np.isfinite(times))
    rows = rows[np.lexsort((times[rows], mmsi[rows]))]
    return rows[(np.diff(mmsi[rows], prepend=-1) != 0) | (np.diff(times[rows] // MINUTE_MS, prepend=-1) != 0)]


def steady_runs(rows: np.ndarray, mmsi: np.ndarray, times: np.ndarray, lat: np.ndarray, lon: np.ndarray) -> Runs:
    rows = rows[(np.abs(lat[rows]) <= 90) & (np.abs(lon[rows]) <= 360)]
    mmsi, lat, elapsed_ms = mmsi[rows], lat[rows], np.diff(times[rows])
    is_leg = (np.diff(mmsi) == 0) & (elapsed_ms >= _SHORTEST_MS) & (elapsed_ms <= _LONGEST_MS)
    east = ((np.diff(lon[rows]) + 180) % 360 - 180) * np.cos(np.radians(lat[1:] + lat[:-1]) / 2)
    # As complex numbers, so that one comparison covers both speed and course.
    legs_kn = (np.diff(lat) + 1j * east) * (DEGREE_M * SECOND_MS / KNOT_M_PER_S) / np.where(is_leg, elapsed_ms, np.nan)
    mean_kn = (legs_kn[1:] + legs_kn[:-1]) / 2
    speed_kn = np.abs(mean_kn)
    is_steady = (np.abs(np.diff(legs_kn)) < _STEADY * speed_kn) & (speed_kn >= _SLOWEST_KN) & (speed_kn <= _FASTEST_KN)
    first = np.flatnonzero(is_steady)
    legs, leaps = np.count_nonzero(is_leg), np.count_nonzero(np.abs(legs_kn) > 4 * _FASTEST_KN)
    course_deg = np.degrees(np.angle(mean_kn[first]))
    return Runs(rows[first[:, None] + np.arange(3)], mmsi[first], speed_kn[first], course_deg, legs, leaps)
