"""Poorer copies of vessels' tracks, so that a model learns vessels and not the feed that they came from."""

import numpy as np
import pandas as pd
import pyarrow as pa

from pipeline.reports import REPORTS
from pipeline.units import DAY_MS, MINUTE_MS

FIRST_MMSI = 200_000_000
"""Copies are numbered from here, so that each is a ship of its own."""
INTERVALS_MIN = (0, 0, 1, 3, 5, 10, 10, 15, 20, 30, 60)
SHORTEST_DAYS, LONGEST_DAYS = 0.5, 14
"""Of an excerpt. That of a longer track may be as long as the track, because a live job follows a vessel for years."""
DROPPED = {"sog": 0.25, "cog": 0.3, "heading": 0.6}
"""The share of poorer copies that lose each column."""
ROUNDED_SHARE, ROUNDED_DECIMALS = 0.1, 3
STRETCH = 0.12
"""The spread of the factor on distances and speeds. A fishery of a few boats then stands for many like it."""
_COLUMNS = ("lat", "lon", "sog", "cog", "heading")


def thinned(reports: pa.Table, minutes: float) -> pa.Table:
    """Each vessel's first report in each interval."""
    intervals = reports["timestamp"].cast(pa.int64()).to_numpy() // int(minutes * MINUTE_MS)
    return reports.filter(~pd.DataFrame({"mmsi": reports["mmsi"], "t": intervals}).duplicated().to_numpy())


def copies(
    reports: pa.Table, mmsis: np.ndarray, is_poorer: np.ndarray, random: np.random.Generator, stretch: float = STRETCH
) -> tuple[pa.Table, np.ndarray]:
    """A copy of the motion of each of `mmsis`, and the median minutes between its reports.

    A plain copy is the track as reported. A poorer copy is an excerpt, which is also
    thinned, stretched, rounded and robbed of columns at random.
    """
    owners, times = reports["mmsi"].to_numpy(), reports["timestamp"].cast(pa.int64()).to_numpy()
    order = np.lexsort((times, owners))
    order = order[((np.abs(reports["lat"]) <= 90) & (np.abs(reports["lon"]) <= 180))[order]]
    owners, times = owners[order], times[order]
    kept, intervals_min = [], np.zeros(len(mmsis))
    for number, (first, stop) in enumerate(zip(*map(owners.searchsorted, [mmsis] * 2, ("left", "right")), strict=True)):
        rows = first + _excerpt(times[first:stop], is_poorer[number], random)
        intervals_min[number] = np.median(np.diff(times[rows])) / MINUTE_MS if len(rows) > 1 else np.inf
        kept.append(rows)
    sizes = np.array(list(map(len, kept)))
    rows, copy, starts = np.concatenate(kept), np.arange(len(mmsis)).repeat(sizes), sizes.cumsum() - sizes
    columns = {name: reports[name].to_numpy()[order[rows]] for name in _COLUMNS}

    def drawn(share: float) -> np.ndarray:
        return (is_poorer & (random.random(len(mmsis)) < share))[copy]

    extra = (is_poorer * np.expm1(random.normal(0, stretch, len(mmsis))))[copy]
    is_rounded = drawn(ROUNDED_SHARE)
    for name in ("lat", "lon"):
        moved = columns[name] + extra * _wrapped(columns[name] - columns[name][starts[copy]])
        columns[name] = np.where(is_rounded, moved.round(ROUNDED_DECIMALS), moved)
    columns["lon"], columns["sog"] = _wrapped(columns["lon"]), (columns["sog"] * (1 + extra)).astype(np.float32)
    for name, share in DROPPED.items():
        columns[name] = np.where(drawn(share), np.float32(np.nan), columns[name])
    return REPORTS.rows(mmsi=FIRST_MMSI + copy, timestamp=times[rows], **columns), intervals_min


def _excerpt(times: np.ndarray, is_poorer: bool, random: np.random.Generator) -> np.ndarray:
    if not is_poorer or not len(times):
        return np.arange(len(times))
    longest_ms = max(LONGEST_DAYS * DAY_MS, times[-1] - times[0])
    length_ms = int(np.exp(random.uniform(*np.log([SHORTEST_DAYS * DAY_MS, longest_ms]))))
    start = random.choice(times) - random.integers(length_ms)
    start = max(min(start, times[-1] - length_ms), times[0])
    rows = np.arange(*times.searchsorted([start, start + length_ms + 1]))
    if minutes := random.choice(INTERVALS_MIN):
        intervals = (times[rows] + random.integers(DAY_MS)) // (minutes * MINUTE_MS)
        return rows[np.diff(intervals, prepend=-1) > 0]
    return rows


def _wrapped(degrees: np.ndarray) -> np.ndarray:
    return (degrees + 180) % 360 - 180
