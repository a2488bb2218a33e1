"""Fishing hours.

These are the hours of hauls. A vessel counts as a fisher if its feed holds only fishing vessels, or if it declares
type 30. It counts as another vessel if its feed holds no fishing vessels, if it declares any other type, or if it is a
US government ship. Declared types can be false, so some "false" hours are real. Hours on fishers have no truth to
match: they show how much is lost by doubting a vessel. The baseline takes every report at 1 to 5.5 knots for fishing.

The Brier score is the mean squared error of each vessel's last `fisher_probability`, from motion alone, against its
declared type. Lower is better. Its baseline gives every vessel the share of fishers among them.
"""

from collections.abc import Iterator

import pandas as pd

from benchmarks.score.figure import Figure
from benchmarks.score.runs import Run
from models.evaluation.hauls import with_steps
from pipeline.identity.crafts import FISHING_TYPE

_US_GOVERNMENT = (3689, 3699)
"""The first digits of their MMSIs."""


def figures(run: Run) -> Iterator[Figure]:
    types, fishes = run.ship_types, run.feed.fishes
    if run.feed.every_vessel or types.empty or (fishes is None and not types.any()):
        return
    if fishes is None:
        fishers = types == FISHING_TYPE
        others = ~fishers & ((types > 0) | (types.index // 100_000).isin(_US_GOVERNMENT))
    else:
        fishers, others = pd.Series(fishes, types.index), pd.Series(not fishes, types.index)
    rows = with_steps(run.reports)
    slow = rows["hours"].where(rows["kn"].between(1, 5.5)).groupby(rows["mmsi"]).sum().reindex(types.index)
    hours = run.results.hauls.groupby("mmsi")["duration_h"].sum().reindex(types.index, fill_value=0)
    for name, group in (("False hours", others), ("Hours on fishers", fishers)):
        if group.any():
            yield Figure(name, hours[group].sum(), group.sum(), slow[group].sum(), ",.0f", against_release=True)
    if not run.declared and fishes is None and "fisher_probability" in run.results.vessels:
        errors = (run.latest("fisher_probability") - fishers)[fishers | others].dropna()
        yield Figure("Brier score", (errors**2).mean(), len(errors), fishers[errors.index].var(ddof=0))
    if run.declared and fishes is None:
        share = hours[others].sum() / (hours.sum() or 1)
        yield Figure("Share of hours on other types", share, len(types), slow[others].sum() / slow.sum(), ".1%")
