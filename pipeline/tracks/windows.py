"""The last pass: keeps each track's thinned window, and fires it."""

import math
from collections.abc import Iterator

import numpy as np

from pipeline.event_time.times import NEVER
from pipeline.geo import distance_m
from pipeline.kernels import kernel, part_of_kernel
from pipeline.rows import COARSE
from pipeline.state.declared import Stateful, array, per_track
from pipeline.tracks.batches import AFTER_FALSE, FILLED_IN, POINT, WINDOW
from pipeline.tracks.settings import TrackSettings
from pipeline.tracks.steps import (
    APPEND,
    COARSE_ERROR_M,
    END,
    INSERT,
    NONE,
    PAUSE,
    claim,
    release,
    with_free_rows,
)
from pipeline.units import HOUR_MS, MINUTE_MS

BUCKETS = 240
"""A window keeps the last report of each of this many equal spans of time."""
_WINDOWS_AT_ONCE = 2048
_PER_DEGREE = 1e7
_MISSING = 65_535

_SLIDE = np.dtype([("newest_t", "i8"), ("fired_t", "i8"), ("due_t", "i8"), ("unfired", "i4"), ("ring", "i4")])
# Windows are most of the world's state, so they are packed: 1e-7 degrees, hundredths of a knot or degree.
_PACKED = np.dtype(
    [
        ("t", "i8"),
        ("lat", "i4"),
        ("lon", "i4"),
        ("odometer_m", "f4"),
        ("sog", "u2"),
        ("cog", "u2"),
        ("heading", "u2"),
        ("nav_status", "i1"),
        ("flags", "u1"),
    ]
)


class SlidingWindows(Stateful):
    _slides = per_track(_SLIDE)
    # A ring is addressed by bucket number, so a late report finds its place at once.
    _rings = array(_PACKED, shape=(0, BUCKETS + 1))
    _free = array(np.int32, shape=(1,))

    def __init__(self, settings: TrackSettings) -> None:
        self._limits = int(settings.window_h * HOUR_MS) // BUCKETS, settings.step, int(settings.step_min * MINUTE_MS)

    def follow(self, steps: np.ndarray, slots: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Heads and points of the windows that fire, in one batch or more."""
        self.make_room(slots)
        while True:
            # Steps bound the windows loosely, and pages that are never written cost nothing.
            headers = np.empty(min(len(steps), _WINDOWS_AT_ONCE), WINDOW)
            points = np.empty(len(headers) * (BUCKETS + 1), POINT)
            used = np.zeros(2, np.int64)
            while len(steps) and used[0] < len(headers):
                self._rings, self._free = with_free_rows(self._rings, self._free, 1)
                steps = steps[
                    _slide(steps, self._slides, self._rings, self._free, *self._limits, headers, points, used) :
                ]
            yield headers[: used[0]], points[: used[1]]
            if not len(steps):
                return


@part_of_kernel
def _hundredths(value: float) -> int:
    return _MISSING if math.isnan(value) else min(_MISSING - 1, int(value * 100.0 + 0.5))


@part_of_kernel
def _units(hundredths: int) -> float:
    return math.nan if hundredths == _MISSING else hundredths / 100.0


@part_of_kernel
def _keep(ring: np.ndarray, step: np.void, bucket_ms: int) -> None:
    row = step["row"]
    if step["action"] == APPEND and (step["resumes"] or step["sharpens"]):
        for index in range(len(ring)):
            old = ring[index]
            # A precise report shows that the coarse ones around it were the same place.
            if step["resumes"] or (
                old["flags"] & COARSE
                and distance_m(old["lat"] / _PER_DEGREE, old["lon"] / _PER_DEGREE, row["lat"], row["lon"])
                < COARSE_ERROR_M
            ):
                old["t"] = NEVER
    kept = ring[row["t"] // bucket_ms % (BUCKETS + 1)]
    if kept["t"] < row["t"]:
        after_false = kept["flags"] & AFTER_FALSE if row["t"] - kept["t"] < bucket_ms else 0
        kept["t"], kept["odometer_m"] = row["t"], step["odometer_m"]
        kept["lat"], kept["lon"] = (
            math.floor(row["lat"] * _PER_DEGREE + 0.5),
            math.floor(row["lon"] * _PER_DEGREE + 0.5),
        )
        kept["sog"], kept["cog"] = _hundredths(row["sog"]), _hundredths(row["cog"])
        kept["heading"], kept["nav_status"], kept["flags"] = (
            _hundredths(row["heading"]),
            row["nav_status"],
            row["flags"] | after_false | (FILLED_IN if step["action"] == INSERT else 0),
        )


@part_of_kernel
def _gather(ring: np.ndarray, slide: np.void, bucket_ms: int, header: np.void, points: np.ndarray, stop: int) -> int:
    start_t, odometer_m = slide["newest_t"] - BUCKETS * bucket_ms, np.float32(0.0)
    header["start"] = header["first_new"] = stop
    place = slide["newest_t"] // bucket_ms % (BUCKETS + 1)
    for _ in range(BUCKETS + 1):
        place = 0 if place == BUCKETS else place + 1
        kept = ring[place]
        if kept["t"] < start_t:
            continue
        point = points[stop]
        point["t"], point["lat"], point["lon"] = kept["t"], kept["lat"] / _PER_DEGREE, kept["lon"] / _PER_DEGREE
        point["sog"], point["cog"], point["heading"] = _units(kept["sog"]), _units(kept["cog"]), _units(kept["heading"])
        # A late report has only an estimate, which must not turn the odometer back.
        point["odometer_m"] = odometer_m = max(odometer_m, kept["odometer_m"])
        point["ship_type"], point["nav_status"], point["flags"] = 0, kept["nav_status"], kept["flags"]
        kept["flags"] &= 255 - FILLED_IN
        stop += 1
        if kept["t"] <= slide["fired_t"]:
            header["first_new"] = stop
    header["stop"] = stop
    return stop


@kernel
def _slide(
    steps: np.ndarray,
    slides: np.ndarray,
    rings: np.ndarray,
    free: np.ndarray,
    bucket_ms: int,
    every: int,
    every_ms: int,
    headers: np.ndarray,
    points: np.ndarray,
    used: np.ndarray,
) -> int:
    """Take steps until `headers` or `free` runs short, and say how many. `used` counts headers and points."""
    for number in range(len(steps)):
        step = steps[number]
        if step["slot"] == NONE:
            continue
        slide, row, action = slides[step["slot"]], step["row"], step["action"]
        if used[0] == len(headers) or free[0] == 0:
            return number
        if action == APPEND:
            if step["first"]:
                slide["fired_t"] = NEVER
            if step["resumes"]:
                slide["ring"], slide["due_t"], slide["unfired"] = claim(free), row["t"] + every_ms // 2, 0
            slide["newest_t"] = row["t"]
        if action <= INSERT:
            _keep(rings[slide["ring"]], step, bucket_ms)
            slide["unfired"] += 1
            # A late report fires nothing: it shows in the next window.
            if action == INSERT or (slide["unfired"] < every and row["t"] < slide["due_t"]):
                continue
        if action == PAUSE and slide["fired_t"] == slide["newest_t"]:
            continue
        header, rival = headers[used[0]], step["rival"]
        used[0], used[1] = used[0] + 1, _gather(rings[slide["ring"]], slide, bucket_ms, header, points, used[1])
        header["mmsi"], header["name"], header["ship_type"] = row["mmsi"], row["name"], row["ship_type"]
        header["track_start"], header["ordinal"], header["slot"] = step["track_start"], step["ordinal"], step["slot"]
        header["rival_start"], header["rival_ordinal"] = step["rival_start"], step["rival_ordinal"]
        header["rival_t"], header["rival_lat"], header["rival_lon"] = rival["t"], rival["lat"], rival["lon"]
        header["first"], header["ends"] = slide["fired_t"] == NEVER, action == END
        slide["fired_t"], slide["due_t"], slide["unfired"] = slide["newest_t"], slide["newest_t"] + every_ms, 0
        if action == END:
            release(free, slide["ring"])
    return len(steps)
