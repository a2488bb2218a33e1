"""Alerts.

These figures use every vessel of each feed that covers an area, with its declarations and at its own rate. They count
from the fifth day, so that the feed has taught what is usual. A shorter feed counts its last day. A vessel-day is a
vessel that is heard on a day in UTC. Every type of alert counts, by its last version. It is *raised* if `is_raised` is
true. "With repeats" also counts the later events of a case that are above `info`, as release 0.2 did.

The cuts remove seven hours from up to 150 vessels, once each. Each is 5 km or more offshore, and is otherwise heard at
least every half hour, from two hours before the cut to one hour after. A feed with fewer than ten such vessels has no
figure. The outage removes seven hours from all vessels. The rules were tuned on all these feeds but `british_columbia`.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from benchmarks.score.figure import Figure
from benchmarks.score.runs import Run
from pipeline.places.shore import shore_m

_HOUR, _HISTORY = pd.Timedelta(hours=1), pd.Timedelta(days=4)
_CUT, _LONGEST_STEP = 7 * _HOUR, _HOUR / 2
_AT_SEA_M, _FEWEST_CUTS, _MOST_CUTS = 5000, 10, 150


def figures(run: Run) -> Iterator[Figure]:
    if not run.feed.is_area or not run.declared or run.minutes:
        return
    reports = run.whole_feed.select(["mmsi", "timestamp", "lat", "lon"]).to_pandas()
    days = reports["timestamp"].dt.floor("D")
    first = min(days.min() + _HISTORY, days.max())
    counted = reports[days >= first]
    vessels, vessel_days = counted["mmsi"].nunique(), counted.groupby(["mmsi", days]).ngroups
    alerts = _alerts(run).query("start >= @first")
    for name, column in (("Raised", "is_raised"), ("With repeats", "is_above_info")):
        yield Figure(f"{name}, in 1,000 vessel-days", 1000 * alerts[column].sum() / vessel_days, vessels, style=".1f")

    if len(cuts := chosen_cuts(reports, first)) >= _FEWEST_CUTS:
        gaps = _gaps(run, reports["timestamp"] - cuts.reindex(reports["mmsi"]).array)
        is_cut = (gaps["start"] - cuts.reindex(gaps["mmsi"]).array).abs() < _LONGEST_STEP
        yield Figure("Seven-hour cuts raised", gaps["is_raised"][is_cut].sum() / len(cuts), len(cuts), style=".0%")

    start = counted["timestamp"].quantile(0.4)
    gaps = _gaps(run, reports["timestamp"] - start)
    # A vessel that had been silent for six hours when the feed stopped has its gap with or without the outage.
    gaps = gaps[gaps["start"].between(start - 6 * _HOUR, start) & (gaps["end"] > start)]
    yield Figure("Gaps above `info` in an outage", gaps["is_above_info"].sum(), len(gaps), style=".0f")


def chosen_cuts(reports: pd.DataFrame, first: pd.Timestamp, seed: int = 0) -> pd.Series:
    """By MMSI, the time of the report after which to cut."""
    reports = reports[reports["lat"].abs() <= 90].sort_values(["mmsi", "timestamp"])
    times = reports["timestamp"]
    stretches = times.groupby(((reports["mmsi"].diff() != 0) | (times.diff() > _LONGEST_STEP)).cumsum())
    has_past, has_future = (
        times - stretches.transform("min") >= 2 * _HOUR,
        stretches.transform("max") - times >= 8 * _HOUR,
    )
    fit = reports[has_past & has_future & (times >= first)].sample(frac=0.05, random_state=seed)
    fit = fit[shore_m(fit["lat"], fit["lon"]) >= _AT_SEA_M].drop_duplicates("mmsi")
    return fit.sample(min(_MOST_CUTS, len(fit)), random_state=seed).set_index("mmsi")["timestamp"]


def _gaps(run: Run, since_cut: pd.Series) -> pd.DataFrame:
    is_cut = since_cut.between(pd.Timedelta(0), _CUT, inclusive="right").to_numpy()
    return _alerts(replace(run, whole_feed=run.whole_feed.filter(np.logical_not(is_cut)))).query("type == 'gap'")


def _alerts(run: Run) -> pd.DataFrame:
    events = pd.DataFrame(run.whole_results.events)
    alerts = events[events["severity"].notna()].assign(is_above_info=lambda rows: rows["severity"] != "info")
    return alerts.assign(is_raised=alerts.get("is_raised", alerts["is_above_info"]).astype(bool))
