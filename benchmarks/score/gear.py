"""Gear.

Each vessel's latest row of `vessels` is scored, and no gear counts as wrong. The baseline always says the commonest
gear. Merchant ships are those of `voyages`, and those that declare themselves cargo ships or tankers.
"""

from collections.abc import Iterator

import pandas as pd

from benchmarks.score.figure import Figure
from benchmarks.score.runs import Run
from models.evaluation.confusion import vessel_scores


def figures(run: Run) -> Iterator[Figure]:
    if run.feed.file in ("world_fishing", "tianchi"):
        truth = run.reports.group_by("mmsi").aggregate([("gear", "min")]).to_pandas().set_index("mmsi")["gear_min"]
        said, commonest = run.latest("gear")[truth.index], pd.Series(truth.mode()[0], truth.index)
        yield Figure("Macro F1", vessel_scores(truth, said)["f1"], len(truth), vessel_scores(truth, commonest)["f1"])
    merchants = run.ship_types.between(70, 89) | (run.feed.file == "voyages")
    if merchants.any():
        share = run.latest("gear")[merchants].notna().mean()
        yield Figure("Merchant ships with a gear", share, merchants.sum(), style=".1%")
    if run.feed.file == "noaa" and run.declared:
        hauls = run.results.hauls
        has_gear = hauls["mmsi"].map(run.latest("gear")).notna()
        share = hauls["duration_h"][has_gear].sum() / hauls["duration_h"].sum()
        yield Figure("Hours whose vessel has a gear", share, hauls["mmsi"].nunique(), style=".1%")
