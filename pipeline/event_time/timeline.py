"""When an archive's reports were made, hour by hour, over all its vessels. It shows where the archive really ends."""

from collections.abc import Sequence

import numpy as np

from pipeline.event_time.far_future import MONTHS_MS
from pipeline.event_time.times import NEVER
from pipeline.rows import STATIC
from pipeline.state.arrays import concatenated
from pipeline.units import DAY_MS, HOUR_MS

HOUR = np.dtype([(name, "i8") for name in ("newest_t", "reports", "lowest_mmsi", "highest_mmsi", "vessel_bits")])
"""Each vessel sets one of the `vessel_bits`, so they count a small fleet, and add up over files."""
NO_HOURS = np.zeros(0, HOUR)
_MOST_LONE_REPORTS, _MOST_LONE_SHARE = 7, 0.2
_VESSEL_BITS = 61
_MOST_REPORTS_AHEAD = 1_000_000
"""Reports after the cut wait in memory and in the state. There may be this many, or a day's worth if that is more."""


def hours_of(rows: np.ndarray) -> np.ndarray:
    is_report = rows["flags"] & STATIC == 0
    mmsi = rows["mmsi"][is_report]
    return _summed(rows["t"][is_report], np.ones(len(mmsi), np.int64), mmsi, mmsi, 1 << mmsi % _VESSEL_BITS)


def joined(parts: Sequence[np.ndarray]) -> np.ndarray:
    hours = concatenated([NO_HOURS, *parts])
    return _summed(*(hours[name] for name in HOUR.names or ()))


def believed_until_t(hours: np.ndarray) -> int:
    """The archive's newest time, leaving out a few lone reports that are dated months after all the others."""
    believed, lone = len(hours), 0
    most = min(_MOST_LONE_REPORTS, _MOST_LONE_SHARE * hours["reports"].sum())
    for start in _leaps(hours, MONTHS_MS):
        part = hours[start:believed]
        lone += part["reports"].sum()
        if lone > most or part["lowest_mmsi"].min() != part["highest_mmsi"].max():
            break
        believed = start
    return int(hours["newest_t"][believed - 1]) if believed else NEVER


def cut_t(hours: np.ndarray, last_cut_t: int) -> int:
    """Where the next input is expected to go on: where most of the fleet stops.

    That is the first hour after which no hour has more than half its vessels or half its reports. What follows comes
    from wrong clocks, or from a fleet that has shrunk. A cut that is too early costs memory, but changes no result.
    """
    hours = hours[(hours["newest_t"] >= last_cut_t) & (hours["newest_t"] <= believed_until_t(hours))]
    if not len(hours):
        return last_cut_t
    times, reports = hours["newest_t"], hours["reports"]
    vessels = np.bitwise_count(hours["vessel_bits"]).astype(np.int64)
    drops = (2 * _later(np.maximum, vessels) <= vessels) | (2 * _later(np.maximum, reports) <= reports)
    drops &= times[-1] - times > HOUR_MS  # the input's last hour is seldom whole
    most_ahead = np.maximum(reports * (DAY_MS // HOUR_MS), np.where(times > last_cut_t, _MOST_REPORTS_AHEAD, 0))
    return int(times[drops & (_later(np.add, reports) <= most_ahead)].min(initial=times[-1]))


def _later(combine: np.ufunc, values: np.ndarray) -> np.ndarray:
    """For each value, those after it, combined."""
    return np.append(combine.accumulate(values[:0:-1])[::-1], 0)


def from_t(hours: np.ndarray, t: int) -> np.ndarray:
    """Joins the hours before `t` into one, so that the stored timeline does not grow with the history."""
    earlier = int(np.count_nonzero(hours["newest_t"] < t))
    kept = hours[max(earlier - 1, 0) :].copy()
    if earlier:
        kept["reports"][0] = hours["reports"][:earlier].sum()
    return kept


def _leaps(hours: np.ndarray, least_ms: int) -> list[int]:
    """The hours that follow a leap, last first."""
    return (np.flatnonzero(np.diff(hours["newest_t"]) > least_ms) + 1)[::-1].tolist()


def _summed(*columns: np.ndarray) -> np.ndarray:
    """From the columns of `HOUR`, in which an hour may have many rows."""
    times, _, lowest, highest, _ = columns
    if not len(times):
        return NO_HOURS
    number = times // HOUR_MS
    number -= number.min()
    if number.max() > len(number):
        number = np.unique(number, return_inverse=True)[1]
    sums = np.zeros((len(columns), number.max() + 1), np.int64)
    sums[0], sums[2], sums[3] = NEVER, highest.max(), lowest.min()
    combined = (np.maximum, np.add, np.minimum, np.maximum, np.bitwise_or)
    for combine, own, values in zip(combined, sums, columns, strict=True):
        combine.at(own, number, values)
    return np.ascontiguousarray(sums.T[sums[1] > 0]).view(HOUR)[:, 0]
