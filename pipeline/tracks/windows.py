"""The last pass: keeps each track's thinned window, and fires it."""

import math
from collections.abc import Iterator

import numpy as np

from pipeline.event_time.times import NEVER
from pipeline.geo import distance_m
from pipeline.kernels import kernel, part_of_kernel
from pipeline.rows import COARSE
from pipeline.state import packed_lists as lists
from pipeline.state.declared import Stateful, per_track
from pipeline.tracks.batches import AFTER_FALSE, FILLED_IN, POINT, WINDOW
from pipeline.tracks.settings import TrackSettings
from pipeline.tracks.steps import APPEND, COARSE_ERROR_M, END, INSERT, NONE, PAUSE
from pipeline.units import HOUR_MS, MINUTE_MS

BUCKETS = 240
"""A window keeps the last report of each of this many equal spans of time."""
_WINDOWS_AT_ONCE, _POINTS_AT_ONCE = 32_768, 600_000
"""Every batch costs the stages some milliseconds, so one holds many windows if they are short."""
_PER_DEGREE = 1e7
_MISSING = 65_535
_ODOMETER_HELD = 256

_SLIDE = np.dtype([("newest_t", "i8"), ("fired_t", "i8"), ("due_t", "i8"), ("unfired", "i4")])
# Windows are most of the world's state, so their rows are narrow: 1e-7 degrees, hundredths of a knot or degree.
_KEPT = lists.packable(
    np.dtype(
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
)


class SlidingWindows(Stateful):
    _slides = per_track(_SLIDE)
    _newest = per_track(_KEPT)  # apart from the earlier reports, since the next one of its bucket takes its place
    _earlier = per_track(lists.list_of(_KEPT))
    _pool = lists.pool()

    def __init__(self, settings: TrackSettings) -> None:
        self._limits = int(settings.window_h * HOUR_MS) // BUCKETS, settings.step, int(settings.step_min * MINUTE_MS)

    def follow(self, steps: np.ndarray, slots: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Heads and points of the windows that fire, in one batch or more."""
        self.make_room(slots)
        unpacked = np.empty(BUCKETS + 2, _KEPT)
        while True:
            # Far more room than most batches need, but the system gives memory only to the part that is written.
            headers = np.empty(min(len(steps), _WINDOWS_AT_ONCE), WINDOW)
            points = np.empty(min(len(headers) * (BUCKETS + 1), _POINTS_AT_ONCE), POINT)
            used = np.zeros(2, np.int64)
            while True:
                memory = self._slides, self._newest, self._earlier, self._pool, unpacked
                steps = steps[_slide(steps, *memory, *self._limits, headers, points, used) :]
                if not len(steps) or _is_full(headers, points, used):
                    break
                self._pool = lists.grown(self._pool)
            yield headers[: used[0]], points[: used[1]]
            if not len(steps):
                return


@part_of_kernel
def _is_full(headers: np.ndarray, points: np.ndarray, used: np.ndarray) -> bool:
    return used[0] == len(headers) or used[1] + BUCKETS + 1 > len(points)


@part_of_kernel
def _hundredths(value: float) -> int:
    return _MISSING if math.isnan(value) else min(_MISSING - 1, int(value * 100.0 + 0.5))


@part_of_kernel
def _units(hundredths: int) -> float:
    return math.nan if hundredths == _MISSING else hundredths * 0.01


@part_of_kernel
def _set(kept: np.void, step: np.void, replaces: bool) -> None:
    row, after_false = step["row"], kept["flags"] & AFTER_FALSE if replaces else 0
    kept["t"], kept["odometer_m"], kept["nav_status"] = row["t"], step["odometer_m"], row["nav_status"]
    kept["lat"], kept["lon"] = math.floor(row["lat"] * _PER_DEGREE + 0.5), math.floor(row["lon"] * _PER_DEGREE + 0.5)
    kept["sog"], kept["cog"] = _hundredths(row["sog"]), _hundredths(row["cog"])
    kept["heading"] = _hundredths(row["heading"])
    kept["flags"] = row["flags"] | after_false | (FILLED_IN if step["action"] == INSERT else 0)


@part_of_kernel
def _is_sharpened(kept: np.void, row: np.void) -> bool:
    """A precise report shows that the coarse ones around it were the same place."""
    if not kept["flags"] & COARSE:
        return False
    return distance_m(kept["lat"] / _PER_DEGREE, kept["lon"] / _PER_DEGREE, row["lat"], row["lon"]) < COARSE_ERROR_M


@part_of_kernel
def _append(
    pool: np.ndarray, earlier: np.void, newest: np.void, unpacked: np.ndarray, step: np.void, bucket_ms: int
) -> bool:
    """Returns whether the report took the place of the newest one."""
    row = step["row"]
    bucket, stays = row["t"] // bucket_ms, not step["resumes"]
    if step["resumes"]:
        lists.clear(pool, earlier)
    elif step["sharpens"]:
        count, stays = lists.unpack(pool, earlier, unpacked), not _is_sharpened(newest, row)
        lists.clear(pool, earlier)
        for index in range(count):
            if not _is_sharpened(unpacked[index], row):
                lists.push(pool, earlier, unpacked[index])
    replaces = stays and newest["t"] >= bucket * bucket_ms
    if stays and not replaces:
        lists.push(pool, earlier, newest)
    _set(newest, step, replaces)
    start_t = (bucket - BUCKETS) * bucket_ms
    while earlier["length"] > BUCKETS or (earlier["length"] and earlier["oldest"]["t"] < start_t):
        lists.drop_oldest(pool, earlier)
    return replaces


@part_of_kernel
def _fill_in(
    pool: np.ndarray, earlier: np.void, newest: np.void, unpacked: np.ndarray, step: np.void, bucket_ms: int
) -> None:
    t = step["row"]["t"]
    bucket_t = t - t % bucket_ms
    if not 0 < newest["t"] // bucket_ms - t // bucket_ms <= BUCKETS:
        return
    count, place = lists.unpack(pool, earlier, unpacked), 0
    while place < count and unpacked[place]["t"] < bucket_t:
        place += 1
    replaces = place < count and unpacked[place]["t"] < bucket_t + bucket_ms
    if replaces and unpacked[place]["t"] >= t:
        return
    late = unpacked[place if replaces else count]
    _set(late, step, replaces)
    lists.replace(pool, earlier, unpacked[:place])
    lists.push(pool, earlier, late)
    lists.extend(pool, earlier, unpacked[place + replaces : count])
    if earlier["length"] > BUCKETS:  # only if the window's length has been changed
        lists.drop_oldest(pool, earlier)


@part_of_kernel
def _put(point: np.void, kept: np.void) -> None:
    point["t"], point["lat"], point["lon"] = kept["t"], kept["lat"] / _PER_DEGREE, kept["lon"] / _PER_DEGREE
    point["sog"], point["cog"], point["heading"] = _units(kept["sog"]), _units(kept["cog"]), _units(kept["heading"])
    point["odometer_m"], point["ship_type"] = kept["odometer_m"], 0
    point["nav_status"], point["flags"] = kept["nav_status"], kept["flags"]


@part_of_kernel
def _gather(kept_rows: np.ndarray, start_t: int, points: np.ndarray, stop: int) -> tuple[int, int]:
    """Returns where the points now stop, and the flags that any had. None is `FILLED_IN` any longer."""
    odometer_m, flags = np.float32(0.0), 0
    for index in range(len(kept_rows)):
        kept = kept_rows[index]
        if kept["t"] < start_t:
            continue
        _put(points[stop], kept)
        if kept["odometer_m"] < odometer_m:  # a late report has only an estimate, which must not turn it back
            points[stop]["odometer_m"], flags = odometer_m, flags | _ODOMETER_HELD
        odometer_m, flags = points[stop]["odometer_m"], flags | kept["flags"]
        kept["flags"] &= 255 - FILLED_IN
        stop += 1
    return stop, flags


@kernel
def _slide(
    steps: np.ndarray,
    slides: np.ndarray,
    all_newest: np.ndarray,
    all_earlier: np.ndarray,
    pool: np.ndarray,
    unpacked: np.ndarray,
    bucket_ms: int,
    every: int,
    every_ms: int,
    headers: np.ndarray,
    points: np.ndarray,
    used: np.ndarray,
) -> int:
    """Take steps until `headers`, `points` or `pool` runs short, and say how many. `used` counts headers and points.

    While a track's reports only add to its last window, they are put after it, and the next window shares its points.
    """
    growing, stop = NONE, 0
    for number in range(len(steps)):
        step = steps[number]
        if step["slot"] == NONE:
            continue
        slide, row, action = slides[step["slot"]], step["row"], step["action"]
        newest, earlier = all_newest[step["slot"]], all_earlier[step["slot"]]
        if _is_full(headers, points, used) or not lists.has_room(pool, earlier, BUCKETS + 2):
            return number
        if step["slot"] != growing or action == INSERT:
            growing = NONE
        if action == APPEND:
            if step["first"]:
                slide["fired_t"] = NEVER
            if step["resumes"]:
                slide["due_t"], slide["unfired"] = row["t"] + every_ms // 2, 0
            slide["newest_t"] = row["t"]
            stop -= _append(pool, earlier, newest, unpacked, step, bucket_ms)
            is_added = growing != NONE and used[1] <= stop < len(points) and not (step["resumes"] or step["sharpens"])
            if is_added and newest["odometer_m"] >= points[stop - 1]["odometer_m"]:
                _put(points[stop], newest)
                stop += 1
            else:
                growing = NONE
        elif action == INSERT:
            _fill_in(pool, earlier, newest, unpacked, step, bucket_ms)
        if action <= INSERT:
            slide["unfired"] += 1
            # A late report fires nothing: it shows in the next window.
            if action == INSERT or (slide["unfired"] < every and row["t"] < slide["due_t"]):
                continue
        if action == PAUSE and slide["fired_t"] == slide["newest_t"]:
            continue
        header, rival = headers[used[0]], step["rival"]
        start, start_t = used[1], slide["newest_t"] - BUCKETS * bucket_ms
        if growing == NONE:
            count = lists.unpack(pool, earlier, unpacked)
            unpacked[count] = newest
            stop, flags = _gather(unpacked[: count + 1], start_t, points, start)
            if flags & FILLED_IN:
                lists.replace(pool, earlier, unpacked[:count])
            growing = NONE if flags & (FILLED_IN | _ODOMETER_HELD) else step["slot"]
        else:
            start = max(headers[used[0] - 1]["start"], stop - earlier["length"] - 1)
            while points[start]["t"] < start_t:
                start += 1
        first_new = stop
        while first_new > start and points[first_new - 1]["t"] > slide["fired_t"]:
            first_new -= 1
        header["start"], header["first_new"], header["stop"] = start, first_new, stop
        used[0], used[1] = used[0] + 1, stop
        header["mmsi"], header["name"], header["ship_type"] = row["mmsi"], row["name"], row["ship_type"]
        header["track_start"], header["ordinal"], header["slot"] = step["track_start"], step["ordinal"], step["slot"]
        header["rival_start"], header["rival_ordinal"] = step["rival_start"], step["rival_ordinal"]
        header["rival_t"], header["rival_lat"], header["rival_lon"] = rival["t"], rival["lat"], rival["lon"]
        header["first"], header["ends"] = slide["fired_t"] == NEVER, action == END
        slide["fired_t"], slide["due_t"], slide["unfired"] = slide["newest_t"], slide["newest_t"] + every_ms, 0
        if action == END:
            lists.clear(pool, earlier)
            growing = NONE
    return len(steps)
