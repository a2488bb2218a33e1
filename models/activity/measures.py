"""Plain measures of windows, for the labelling rules and the baselines. The network sees none of them."""

from functools import cached_property

import numpy as np

from pipeline.tracks.batches import Windows
from pipeline.units import DEGREE_M, HOUR_MS, KNOT_M_PER_S, MINUTE_MS

STILL_KN = 1.0
NOW_MS = 10 * MINUTE_MS
SETTLING_MS = 15 * MINUTE_MS
"""After it stops, a ship is still warping in or paying out chain."""
DRIFT_M = 800.0
"""No anchor chain allows a wider swing."""


class Motion:
    """Every measure has one value a window. No window may be empty."""

    def __init__(self, windows: Windows) -> None:
        points = self.points = windows.points
        self.start, self.stop = windows.headers["start"], windows.headers["stop"]
        self.last = self.stop - 1
        self._sog = np.nan_to_num(points["sog"]).astype(float)
        # It never runs backwards from one track to the next, so one search finds a moment in every window.
        self._clock = np.cumsum(np.abs(np.diff(points["t"], prepend=points["t"][:1])))
        self._north = points["lat"] * DEGREE_M
        turns = (np.diff(points["lon"], prepend=points["lon"][:1]) + 180) % 360 - 180
        self._lon_m = np.cumsum(turns) * DEGREE_M
        self._shrink = np.cos(np.radians(points["lat"][self.last]))

    def since(self, age_ms: float) -> np.ndarray:
        """Index of each window's first point that is at most this old."""
        return np.maximum(self._clock.searchsorted(self._clock[self.last] - int(age_ms)), self.start)

    def reduced(self, ufunc: np.ufunc, values: np.ndarray, first: np.ndarray) -> np.ndarray:
        """Over the points from `first` to the window's end."""
        order = np.argsort(first, kind="stable")  # Else `reduceat` also walks the long way from each end to the next.
        result = np.empty(len(first), values.dtype)
        bounds = np.column_stack([first, self.stop])[order].ravel()
        result[order] = ufunc.reduceat(np.append(values, values[-1:]), bounds)[::2]
        return result

    def mean(self, values: np.ndarray, first: np.ndarray) -> np.ndarray:
        return self.reduced(np.add, values.astype(float), first) / (self.stop - first)

    def age_ms(self, first: np.ndarray) -> np.ndarray:
        return self._clock[self.last] - self._clock[first]

    def mean_kn(self, first: np.ndarray) -> np.ndarray:
        return self.mean(self._sog, first)

    def deviation_kn(self, first: np.ndarray) -> np.ndarray:
        return np.sqrt((self.mean(self._sog**2, first) - self.mean_kn(first) ** 2).clip(0))

    def moved_m(self, first: np.ndarray) -> np.ndarray:
        east = (self._lon_m[self.last] - self._lon_m[first]) * self._shrink
        return np.hypot(east, self._north[self.last] - self._north[first])

    def box_m(self, first: np.ndarray) -> np.ndarray:
        """The diagonal of the box around the points."""
        east, north = (
            self.reduced(np.maximum, axis, first) - self.reduced(np.minimum, axis, first)
            for axis in (self._lon_m, self._north)
        )
        return np.hypot(east * self._shrink, north)

    @cached_property
    def now(self) -> np.ndarray:
        """Where the last 10 minutes begin, or the last step if that is longer."""
        return np.maximum(np.minimum(self.since(NOW_MS), self.last - 1), self.start)

    @cached_property
    def now_kn(self) -> np.ndarray:
        return self.mean_kn(self.since(NOW_MS))

    @cached_property
    def last_kn(self) -> np.ndarray:
        return self._sog[self.last]

    @cached_property
    def progress_kn(self) -> np.ndarray:
        """Over the ground, from positions alone: some transmitters report a speed of 0 all the way."""
        return self.moved_m(self.now) * 1000 / self.age_ms(self.now).clip(1) / KNOT_M_PER_S

    @cached_property
    def moving(self) -> np.ndarray:
        return (self.last_kn >= STILL_KN) & (self.now_kn >= STILL_KN)

    @cached_property
    def slow(self) -> np.ndarray:
        return (self.last_kn < STILL_KN) & (self.now_kn < STILL_KN) & (self.progress_kn < STILL_KN)

    @cached_property
    def settled(self) -> np.ndarray:
        """Index of the first point of the stop that the window ends in, without its first quarter of an hour."""
        under_power = np.where(self._sog >= 1.5 * STILL_KN, np.arange(len(self._sog)), -1)
        arrival = np.maximum.accumulate(under_power)[self.last]
        after = self._clock.searchsorted(self._clock[arrival] + SETTLING_MS)
        return np.where(arrival < self.start, self.start, np.minimum(after, self.last))

    @cached_property
    def stop_box_m(self) -> np.ndarray:
        return self.box_m(self.settled)

    @cached_property
    def drifting(self) -> np.ndarray:
        lately = np.maximum(self.settled, self.since(2 * HOUR_MS))
        return self.slow & (self.moved_m(lately) > DRIFT_M) & (self.progress_kn > 0.2)

    @cached_property
    def still(self) -> np.ndarray:
        return self.slow & ~self.drifting

    @cached_property
    def swing(self) -> tuple[np.ndarray, np.ndarray]:
        """During the stop: the heading's standard deviation in degrees, and how well it explains the position.

        A ship at anchor points at its anchor, so its position and its heading are opposed: that correlation is near
        1. Both are NaN without a heading on nine points in ten.
        """
        heading, first = np.radians(self.points["heading"].astype(float)), self.settled
        known = np.isfinite(heading)
        share = self.mean(known, first)
        share[share < 0.9] = np.nan

        def mean(values: np.ndarray) -> np.ndarray:
            return self.mean(np.where(known, values, 0), first) / share

        spread = scatter = opposed = np.zeros(len(first))
        for axis, scale, bow in ((self._lon_m, self._shrink, np.sin(heading)), (self._north, 1, np.cos(heading))):
            # Leaving out every jump between tracks keeps the squares small enough to subtract.
            step = np.diff(axis, prepend=axis[:1])
            axis = np.cumsum(np.where(np.abs(step) < DRIFT_M, step, 0))
            spread = spread + mean(bow**2) - mean(bow) ** 2
            scatter = scatter + (mean(axis**2) - mean(axis) ** 2) * scale**2
            opposed = opposed - (mean(axis * bow) - mean(axis) * mean(bow)) * scale
        return np.degrees(np.sqrt(spread.clip(0))), opposed / np.sqrt((spread * scatter).clip(1e-6))
