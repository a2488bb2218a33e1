"""The same track as another feed would have recorded it.

In public data each class comes mostly from one source. Without these changes a network learns the source's report
rate and rounding, and fails on other waters.
"""

import numpy as np
import pandas as pd

from pipeline.compression import CompressionSettings, Compressor
from pipeline.compression.expand import expand
from pipeline.tracks.batches import POINT, RUN, SOG_DERIVED, Settled, Windows
from pipeline.units import DEGREE_M, HOUR_MS, MINUTE_MS

_BYTES = np.dtype((np.void, POINT.itemsize))  # NumPy copies these many times faster than it copies records.


def _owners(windows: Windows) -> np.ndarray:
    return np.repeat(np.arange(len(windows)), windows.headers["stop"] - windows.headers["start"])


def _packed(headers: np.ndarray, points: np.ndarray, counts: np.ndarray) -> Windows:
    headers = headers.copy()
    headers["stop"] = np.cumsum(counts)
    headers["start"] = headers["first_new"] = headers["stop"] - counts
    return Windows(headers, points)


def compacted(windows: Windows) -> Windows:
    """A copy in which each window has points of its own, end to end. The other functions here need that."""
    counts = windows.headers["stop"] - windows.headers["start"]
    index = np.arange(counts.sum()) + np.repeat(windows.headers["stop"] - np.cumsum(counts), counts)
    return _packed(windows.headers, windows.points.view(_BYTES)[index].view(POINT), counts)


def joined(parts: list[Windows]) -> Windows:
    headers = np.concatenate([part.headers for part in parts], dtype=parts[0].headers.dtype)
    points = np.concatenate([part.points.view(_BYTES) for part in parts]).view(POINT)
    return _packed(headers, points, headers["stop"] - headers["start"])


def _only(windows: Windows, keep: np.ndarray) -> Windows:
    keep[windows.headers["stop"] - 1] = True
    counts = np.bincount(_owners(windows)[keep], minlength=len(windows))
    return _packed(windows.headers, windows.points.view(_BYTES)[keep].view(POINT), counts)


def _ages_ms(windows: Windows, owners: np.ndarray) -> np.ndarray:
    times = windows.points["t"]
    return times[windows.headers["stop"] - 1][owners] - times


def thinned(windows: Windows, interval_ms: np.ndarray | int) -> Windows:
    """At most one report in each interval, counted back from the window's end."""
    owners = _owners(windows)
    beat = _ages_ms(windows, owners) // np.broadcast_to(interval_ms, len(windows))[owners]
    return _only(windows, beat != np.roll(beat, -1))


def without(windows: Windows, speed: np.ndarray | bool, heading: np.ndarray | bool) -> Windows:
    """The default image ignores a speed that was not reported, and no image shows the course."""
    points, owners = windows.points.view(_BYTES).copy().view(POINT), _owners(windows)
    points["flags"][np.broadcast_to(speed, len(windows))[owners]] |= SOG_DERIVED
    points["heading"][np.broadcast_to(heading, len(windows))[owners]] = np.nan
    return Windows(windows.headers, points)


def median_kn(windows: Windows) -> np.ndarray:
    return pd.Series(windows.points["sog"]).groupby(_owners(windows)).median().to_numpy()


def rebuilt(windows: Windows) -> Windows:
    """As it would be read back from compressed tracks: straight between a few vertices, with no jitter."""
    runs = np.zeros(len(windows), RUN)
    runs["mmsi"] = runs["slot"] = np.arange(len(windows))
    runs["start"], runs["stop"], runs["ends"] = windows.headers["start"], windows.headers["stop"], True
    tracks = Compressor(CompressionSettings()).feed(Settled(runs, windows.points))
    if tracks is None:
        return windows
    reports = expand(tracks)
    points = np.zeros(len(reports), POINT)
    points["t"] = reports["timestamp"].cast("int64").to_numpy()
    for name in ("lat", "lon", "sog", "heading"):
        points[name] = reports[name].to_numpy()
    return _packed(windows.headers, points, np.bincount(reports["mmsi"].to_numpy(), minlength=len(windows)))


def augmented(windows: Windows, random: np.random.Generator) -> Windows:
    windows, count = compacted(windows), len(windows)

    def chance(share: float) -> np.ndarray:
        return random.random(count) < share

    def between(low: float, high: float) -> np.ndarray:
        return np.exp(random.uniform(np.log(low), np.log(high), count))

    owners = _owners(windows)
    ages = _ages_ms(windows, owners)
    span = ages[windows.headers["start"]]
    known_for = np.where(chance(0.15), between(12 * MINUTE_MS, 4 * HOUR_MS), np.inf)
    gap_from, gap = random.random(count) * span, chance(0.1) * between(15 * MINUTE_MS, 2.5 * HOUR_MS)
    in_gap = (ages > gap_from[owners]) & (ages < (gap_from + gap)[owners])
    windows = _only(windows, (ages <= known_for[owners]) & ~in_gap)
    interval = np.where(chance(0.4), random.choice([2, 3, 5, 5, 10, 10, 10, 15, 30], count) * MINUTE_MS, 1)
    windows = thinned(windows, np.where(np.minimum(known_for, span) >= 2 * interval, interval, 1))

    owners, points, last = _owners(windows), windows.points, windows.headers["stop"] - 1
    lat, lon = points["lat"], points["lon"]
    east = ((lon - lon[last][owners] + 180) % 360 - 180) * np.cos(np.radians(lat[last]))[owners]
    place = (east * np.where(chance(0.5), -1, 1)[owners] + 1j * (lat - lat[last][owners])) * DEGREE_M
    place *= np.exp(2j * np.pi * random.random(count))[owners]
    place += (chance(0.15) * between(1, 5))[owners] * random.standard_normal(2 * len(place)).view(complex)
    grid_m = np.select([chance(0.06), chance(0.5)], [between(80, 185), 1.1], 0.1)[owners]
    place = np.round(place / grid_m + random.random(2 * count).view(complex)[owners]) * grid_m
    points["lat"], points["lon"], points["sog"] = place.imag / DEGREE_M, place.real / DEGREE_M, points["sog"].round(1)
    return without(windows, speed=chance(0.25), heading=chance(0.55))
