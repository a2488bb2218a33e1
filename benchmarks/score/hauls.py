"""Hauls.

Balanced accuracy over the reports that say whether gear was being worked. For `observed_fishing` it is the mean over
the fisheries. The baseline says fishing below 0.55 of the vessel's own 90th percentile of speed; it looks ahead, and it
is told that the vessel fishes. The network alone is scored at the reports that end its windows, beside the same rule.
"""

from collections.abc import Iterator

import pandas as pd

from benchmarks.score.figure import Figure
from benchmarks.score.runs import Run
from models.evaluation.hauls import OWN_SPEED, accuracies, baselines, covered, labelled, tally

_LABEL_COLUMNS = {"observed_fishing": "label", "longliners": "fishing"}


def figures(run: Run) -> Iterator[Figure]:
    if (column := _LABEL_COLUMNS.get(run.feed.file)) is None:
        return
    rows = labelled(run.reports, column, "source" if "source" in run.reports.column_names else None)
    hauls = run.results.hauls.astype({"start": "int64", "end": "int64"})
    said, rule = tally(rows, covered(rows, hauls)), tally(rows, baselines(rows)[OWN_SPEED])
    yield Figure("Balanced accuracy", accuracies(said).mean(), len(said), accuracies(rule).mean())
    yield Figure("Vessels with no haul found", _missed(said), len(said), _missed(rule), ".0f")
    yield Figure("Hours, over the true hours", _hours_ratio(said), len(said), _hours_ratio(rule), ".2f")
    if not run.declared:
        labels = run.results.activities.dropna(subset="p_fishing")
        said_fishing = labels.filter(regex="^p_").idxmax(axis=1) == "p_fishing"
        labels = pd.DataFrame({"mmsi": labels["mmsi"], "t": labels["timestamp"].astype("int64"), "said": said_fishing})
        ends = rows.assign(rule=baselines(rows)[OWN_SPEED]).merge(labels)
        network, rule = (accuracies(tally(ends, ends[name])).mean() for name in ("said", "rule"))
        yield Figure("Balanced accuracy of the network alone", network, len(said), rule)


def _missed(tallies: pd.DataFrame) -> float:
    return ((tallies["fishing"] > 0) & (tallies["found"] == 0)).sum()


def _hours_ratio(tallies: pd.DataFrame) -> float:
    sums = tallies.groupby("source").sum()
    return (sums["said_h"] / sums["true_h"]).mean()
