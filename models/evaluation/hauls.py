"""Scores the `hauls` table against reports that say whether gear was being worked."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from models.activity.labels import class_name
from models.degraded import thinned
from models.evaluation.tables import tables_of
from pipeline.engine.config import PipelineConfig
from pipeline.errors import UserError
from pipeline.stage.models import Models
from pipeline.tracks.settings import TrackSettings
from pipeline.units import DEGREE_M, HOUR_MS, KNOT_M_PER_S, SECOND_MS

RATES_MIN = {"as reported": 0, "one report in 10 minutes": 10, "one report an hour": 60}
GRID = [
    {"haul_speed_share": share, "haul_min": shortest, "haul_still_h": still}
    for share, shortest, still in product((0.5, 0.6, 0.7), (5.0, 10.0, 20.0), (0.0, 12.0))
]
"""The settings that are chosen again without each vessel, and without each source."""
SERVED, OWN_SPEED = "hauls", "own-speed rule"
_TRUTHS = dict.fromkeys(("fishing", "true", "yes", "1"), 1.0) | dict.fromkeys(("not_fishing", "false", "no", "0"), 0.0)
_TALLIES = ["fishing", "found", "idle", "spared", "true_h", "said_h"]


def evaluate(
    reports: pa.Table,
    label_column: str,
    source_column: str | None,
    config: PipelineConfig,
    models: Models,
    grid: list[dict[str, Any]],
    on_run: Callable[[], None],
) -> dict[str, Any]:
    """By rate, method and source. A thinned feed is scored at the reports that it keeps."""
    reports, scores = reports.sort_by([("mmsi", "ascending"), ("timestamp", "ascending")]), {}
    if labelled(reports, label_column, source_column)["truth"].nunique() < 2:
        raise UserError("Some reports must be labelled `fishing` (or true) and some `not_fishing` (or false).")
    for rate, minutes in RATES_MIN.items():
        feed = thinned(reports, minutes) if minutes else reports
        rows, tallies = labelled(feed, label_column, source_column), []
        for settings in ({}, *grid):
            (hauls,) = tables_of(feed, replace(config, hauls=replace(config.hauls, **settings)), models, ["hauls"])
            tallies.append(tally(rows, covered(rows, hauls)))
            on_run()
        methods = {SERVED: tallies[0], **dict(_chosen_without(tallies[1:]))}
        methods |= {name: tally(rows, said) for name, said in baselines(rows).items()}
        scores[rate] = {name: _by_source(each) for name, each in methods.items()}
    return scores


def with_steps(reports: pa.Table) -> pd.DataFrame:
    """Each report's `mmsi`, `t`, speed `kn` and `hours`: half of the step on either side, unless that is a silence."""
    rows = reports.select(["mmsi", "lat", "lon"]).to_pandas().assign(t=reports["timestamp"].cast(pa.int64()).to_numpy())
    steps = rows.groupby("mmsi")[["t", "lat", "lon"]].diff()
    east = ((steps["lon"] + 180) % 360 - 180) * np.cos(np.radians(rows["lat"]))
    kn = np.hypot(east, steps["lat"]) * DEGREE_M / steps["t"] * SECOND_MS / KNOT_M_PER_S
    step_h = (steps["t"] / HOUR_MS).where(lambda hours: hours <= TrackSettings().silence_h, 0)
    kn = reports["sog"].to_pandas().fillna(kn) if "sog" in reports.column_names else kn
    return rows.assign(kn=kn, hours=(step_h + step_h.shift(-1, fill_value=0)) / 2)


def labelled(reports: pa.Table, label_column: str, source_column: str | None) -> pd.DataFrame:
    """`with_steps`, with each report's `source` and its `truth`: 1, 0 or NaN."""
    labels = reports[label_column].to_pandas()
    truth = labels.map({label: _TRUTHS.get(class_name(label)) for label in labels.unique()}).astype(float)
    source = reports[source_column].to_pandas().fillna("unknown").astype(str) if source_column else "all"
    return with_steps(reports).assign(truth=truth, source=source)


def covered(rows: pd.DataFrame, hauls: pd.DataFrame) -> pd.Series:
    """Whether each `mmsi` and `t` is in a haul. Times are in milliseconds."""
    ordered = rows[["mmsi", "t"]].astype("int64").sort_values("t", kind="stable")
    spans = hauls[["mmsi", "start", "end"]].astype("int64").sort_values("start")
    found = pd.merge_asof(ordered, spans, left_on="t", right_on="start", by="mmsi").set_axis(ordered.index)
    return (found["t"] <= found["end"]).reindex(rows.index)


def baselines(rows: pd.DataFrame) -> dict[str, pd.Series]:
    """The second looks ahead, over all of a vessel's reports."""
    fast_kn = rows["kn"].where(rows["kn"] > 0.3).groupby(rows["mmsi"]).transform("quantile", 0.9)
    return {"0.3 to 4.5 knots": rows["kn"].between(0.3, 4.5), OWN_SPEED: rows["kn"] < 0.55 * fast_kn}


def tally(rows: pd.DataFrame, said: pd.Series) -> pd.DataFrame:
    fishing, idle = rows["truth"] == 1, rows["truth"] == 0
    counts = (
        fishing,
        fishing & said,
        idle,
        idle & ~said,
        fishing * rows["hours"],
        said * (fishing | idle) * rows["hours"],
    )
    return pd.concat(counts, axis=1, keys=_TALLIES).groupby([rows["source"], rows["mmsi"]]).sum()


def accuracies(tallies: pd.DataFrame) -> pd.Series:
    """Balanced, by source. NaN for a source with one kind of label only."""
    sums = tallies.groupby("source").sum()
    return (sums["found"] / sums["fishing"] + sums["spared"] / sums["idle"]) / 2


def _chosen_without(tallies: list[pd.DataFrame]) -> Iterator[tuple[str, pd.DataFrame]]:
    """Each vessel, and then each source, with the settings that are best on all the others."""
    for level, name in (("mmsi", "vessel left out"), ("source", "source left out")) if tallies else ():
        groups, parts = tallies[0].index.get_level_values(level), []
        for group in groups.unique() if groups.nunique() > 1 else ():
            on_others = [accuracies(each[groups != group]).mean() for each in tallies]
            parts.append(tallies[int(np.nan_to_num(on_others).argmax())][groups == group])
        if parts:
            yield name, pd.concat(parts)


def _by_source(tallies: pd.DataFrame) -> dict[str, Any]:
    sums, balanced = tallies.groupby("source").sum(), accuracies(tallies)
    scores = sums[["true_h", "said_h"]].assign(
        balanced_accuracy=balanced,
        sensitivity=sums["found"] / sums["fishing"],
        specificity=sums["spared"] / sums["idle"],
        hours_ratio=sums["said_h"] / sums["true_h"],
        vessels=tallies.groupby("source").size(),
    )
    return {"balanced_accuracy": balanced.mean(), "sources": scores.to_dict("index")}
