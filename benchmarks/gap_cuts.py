"""Are true silences raised, and outages not? It cuts them into a real feed, and counts the gaps above `info`.

    python -m benchmarks.gap_cuts data/noaa.parquet

No model is asked: a gap's severity rests on labels only for a vessel that fishes and declares no type.
"""

import argparse

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.given_labels import GivenLabels
from pipeline.engine.config import PipelineConfig
from pipeline.engine.runner import run_across, tracked_of
from pipeline.places.shore import shore_m
from pipeline.tracks.labels import Labels
from pipeline.units import HOUR_MS, MINUTE_MS

_CLASSES = ("anchored", "moored", "underway", "fishing")
_CUT_MS, _OUTAGE_MS, _BEFORE_MS, _AFTER_MS = 8 * HOUR_MS, 7 * HOUR_MS, 2 * HOUR_MS, HOUR_MS
_LONGEST_STEP_MS, _AT_SEA_M = 30 * MINUTE_MS, 5000


def gaps_of(reports: pa.Table) -> pd.DataFrame:
    config, notices = PipelineConfig(), []
    for tracked in tracked_of(reports, config.track):
        stage, windows = GivenLabels(_CLASSES, config), tracked.windows
        unknown = Labels(_CLASSES, np.full((len(windows), len(_CLASSES)), np.nan, np.float32))
        notices += stage.run(tracked, unknown, np.full(len(windows), "")).sightings
    events = pa.concat_tables(run_across(notices, config).tables["events"]).to_pandas()
    gaps = events[events.type == "gap"]
    opened, gaps = gaps[~gaps.is_closed].set_index("event_id").severity, gaps[gaps.is_closed]
    return gaps.assign(start=gaps.start.astype("int64"), end=gaps.end.astype("int64"), opened=gaps.event_id.map(opened))


def chosen_cuts(reports: pd.DataFrame, count: int, seed: int) -> pd.Series:
    """By MMSI, a report at sea after which to cut, in a stretch with no step of over half an hour."""
    reports = reports.sort_values(["mmsi", "t"])
    stretches = reports.t.groupby(((reports.mmsi.diff() != 0) | (reports.t.diff() > _LONGEST_STEP_MS)).cumsum())
    has_past = reports.t - stretches.transform("min") >= _BEFORE_MS
    has_future = stretches.transform("max") - reports.t >= _CUT_MS + _AFTER_MS
    fit = reports[has_past & has_future].sample(frac=0.05, random_state=seed)
    fit = fit[shore_m(fit.lat, fit.lon) >= _AT_SEA_M].drop_duplicates("mmsi")
    return fit.sample(min(count, len(fit)), random_state=seed).set_index("mmsi").t


def _raised(gaps: pd.DataFrame) -> str:
    return f"{(gaps.severity != 'info').sum()} raised; {(gaps.opened != 'info').sum()} as they opened"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("reports", help="a reports table in Parquet")
    parser.add_argument("--vessels", type=int, default=150, help="how many to cut; those that are cut hear no others")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    table = pq.read_table(options.reports)
    reports = table.select(["mmsi", "lat", "lon"]).to_pandas()
    reports["t"] = table["timestamp"].cast(pa.timestamp("ms", "UTC")).cast(pa.int64()).to_numpy()

    cuts = chosen_cuts(reports, options.vessels, options.seed)
    gaps = gaps_of(table.filter(~(reports.t - reports.mmsi.map(cuts)).between(1, _CUT_MS).to_numpy()))
    found = gaps[(gaps.start - gaps.mmsi.map(cuts)).abs() < _LONGEST_STEP_MS]
    print(f"Eight hours cut from {len(cuts)} vessels: {_raised(found)}")
    print(found.reason[found.severity == "info"].value_counts().to_string())

    start = int(np.random.default_rng(options.seed).uniform(*reports.t.quantile([0.15, 0.55])))
    gaps = gaps_of(table.filter(~(reports.t - start).between(0, _OUTAGE_MS).to_numpy()))
    # A vessel that had been silent for six hours when the feed stopped has its gap with or without the outage.
    gaps = gaps[gaps.start.between(start - 6 * HOUR_MS, start) & (gaps.end > start)]
    print(f"Seven hours cut from the feed: {len(gaps)} gaps, {_raised(gaps)}")


if __name__ == "__main__":
    main()
