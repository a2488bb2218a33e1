"""Scores the `hauls` table against reports that say whether gear was being worked."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from models.activity.labels import class_name
from models.evaluation.served import covering, served
from pipeline.engine.config import PipelineConfig
from pipeline.engine.stages import Models
from pipeline.errors import UserError
from pipeline.units import DEGREE_M, HOUR_MS, KNOT_M_PER_S, MINUTE_MS, SECOND_MS

RATES_MIN = {"as reported": 0, "one report in 10 minutes": 10, "one report an hour": 60}
GRID = [
    {"haul_speed_share": share, "haul_min": shortest, "haul_still_h": still}
    for share, shortest, still in product((0.5, 0.6, 0.7), (5.0, 10.0, 20.0), (0.0, 12.0))
]
"""The settings that are chosen again without each vessel, and without each source."""
SERVED = "hauls"
_TRUTHS = dict.fromkeys(("fishing", "true", "yes", "1"), 1.0) | dict.fromkeys(("not_fishing", "false", "no", "0"), 0.0)
_TALLIES = ["fishing", "found", "idle", "spared", "true_h", "said_h"]


def evaluate(
    reports: pa.Table,
    labels: pd.Series,
    sources: pd.Series,
    config: PipelineConfig,
    models: Models,
    grid: list[dict[str, Any]],
    on_run: Callable[[], None],
) -> dict[str, Any]:
    """By rate, method and source. A thinned feed is scored at the reports that it keeps."""
    rows = reports.select(["mmsi", "lat", "lon", "sog"]).to_pandas()
    rows["t"], rows["source"] = reports["timestamp"].cast(pa.int64()).to_numpy(), sources.fillna("unknown").astype(str)
    rows["truth"] = labels.map({label: _TRUTHS.get(class_name(label)) for label in labels.unique()}).astype(float)
    if rows["truth"].nunique() < 2:
        raise UserError("Some reports must be labelled `fishing` (or true) and some `not_fishing` (or false).")
    rows, scores = rows.sort_values(["mmsi", "t"]), {}
    for rate, minutes in RATES_MIN.items():
        kept = rows[~rows.assign(t=rows["t"] // (minutes * MINUTE_MS or 1)).duplicated(["mmsi", "t"])]
        feed, kept = reports.take(kept.index.to_numpy()), _with_steps(kept, config.track.silence_h)
        tallies = []
        for settings in ({}, *grid):
            (hauls,) = served(feed, replace(config, hauls=replace(config.hauls, **settings)), models, ["hauls"])
            tallies.append(_tally(kept, covering(kept, hauls, "end").notna()))
            on_run()
        methods = {SERVED: tallies[0], **dict(_chosen_without(tallies[1:]))}
        methods |= {name: _tally(kept, said) for name, said in _baselines(kept).items()}
        scores[rate] = {name: _by_source(tally) for name, tally in methods.items()}
    return scores


def _with_steps(rows: pd.DataFrame, silence_h: float) -> pd.DataFrame:
    """A report stands for half of the step on either side of it, unless that is a silence."""
    steps = rows.groupby("mmsi")[["t", "lat", "lon"]].diff()
    east = ((steps["lon"] + 180) % 360 - 180) * np.cos(np.radians(rows["lat"]))
    step_kn = np.hypot(east, steps["lat"]) * DEGREE_M / steps["t"] * SECOND_MS / KNOT_M_PER_S
    step_h = (steps["t"] / HOUR_MS).where(lambda hours: hours <= silence_h, 0)
    return rows.assign(kn=rows["sog"].fillna(step_kn), hours=(step_h + step_h.shift(-1, fill_value=0)) / 2)


def _baselines(rows: pd.DataFrame) -> dict[str, pd.Series]:
    """The second looks ahead, over all of a vessel's reports."""
    fast_kn = rows["kn"].where(rows["kn"] > 0.3).groupby(rows["mmsi"]).transform("quantile", 0.9)
    return {"0.3 to 4.5 knots": rows["kn"].between(0.3, 4.5), "own-speed rule": rows["kn"] < 0.55 * fast_kn}


def _tally(rows: pd.DataFrame, said: pd.Series) -> pd.DataFrame:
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


def _accuracies(tally: pd.DataFrame) -> pd.Series:
    """Balanced, by source. NaN for a source with one kind of label only."""
    sums = tally.groupby("source").sum()
    return (sums["found"] / sums["fishing"] + sums["spared"] / sums["idle"]) / 2


def _chosen_without(tallies: list[pd.DataFrame]) -> Iterator[tuple[str, pd.DataFrame]]:
    """Each vessel, and then each source, with the settings that are best on all the others."""
    for level, name in (("mmsi", "vessel left out"), ("source", "source left out")) if tallies else ():
        groups, parts = tallies[0].index.get_level_values(level), []
        for group in groups.unique() if groups.nunique() > 1 else ():
            on_others = [_accuracies(tally[groups != group]).mean() for tally in tallies]
            parts.append(tallies[int(np.nan_to_num(on_others).argmax())][groups == group])
        if parts:
            yield name, pd.concat(parts)


def _by_source(tally: pd.DataFrame) -> dict[str, Any]:
    sums, accuracies = tally.groupby("source").sum(), _accuracies(tally)
    scores = sums[["true_h", "said_h"]].assign(
        balanced_accuracy=accuracies,
        sensitivity=sums["found"] / sums["fishing"],
        specificity=sums["spared"] / sums["idle"],
        hours_ratio=sums["said_h"] / sums["true_h"],
        vessels=tally.groupby("source").size(),
    )
    return {"balanced_accuracy": accuracies.mean(), "sources": scores.to_dict("index")}
