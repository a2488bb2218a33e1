"""Anchored, moored and underway.

Macro F1 of the labels against the crews' status, where the speed agrees with it. The engine is not shown the status.
`voyages` has no true moored labels. The baseline says underway from 1 knot, moored if the vessel kept within 50 m in
that two-hour period, and otherwise anchored.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from sklearn.metrics import f1_score

from benchmarks.score.figure import Figure
from benchmarks.score.runs import Run
from pipeline.units import DEGREE_M

_STATUSES = {"brest": {0: "underway", 1: "anchored", 5: "moored"}, "voyages": {0: "underway", 1: "anchored"}}


def figures(run: Run) -> Iterator[Figure]:
    if run.declared or run.feed.file not in _STATUSES:
        return
    rows = run.reports.select(["mmsi", "timestamp", "lat", "sog", "nav_status"]).to_pandas()
    rows["truth"], moves = rows["nav_status"].map(_STATUSES[run.feed.file]), rows["sog"] >= 1
    lats = rows.groupby(["mmsi", rows["timestamp"].dt.floor("2h")])["lat"]
    is_held = (lats.transform("max") - lats.transform("min")) * DEGREE_M < 50
    rows["rule"] = np.select([moves, is_held], ["underway", "moored"], "anchored")
    rows = rows[rows["truth"].notna() & (moves == (rows["truth"] == "underway"))]
    labels = run.results.activities.query("activity != 'unknown'").drop(columns=["lat", "sog"])
    rows = labels.merge(rows.drop_duplicates(["mmsi", "timestamp"]), on=["mmsi", "timestamp"])
    network = rows.filter(regex="^p_").fillna(0).idxmax(axis=1).str.removeprefix("p_")
    for name, said in (("Macro F1", rows["activity"]), ("Macro F1 of the network alone", network)):
        yield Figure(name, _f1(rows["truth"], said), rows["mmsi"].nunique(), _f1(rows["truth"], rows["rule"]))


def _f1(truth: pd.Series, said: pd.Series) -> float:
    return f1_score(truth, said, labels=truth.unique(), average="macro")
