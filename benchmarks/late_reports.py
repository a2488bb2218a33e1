"""What late reports cost a live job, on real tracks and without Flink: `python -m benchmarks.late_reports INPUT...`.

Reports are delayed by 30 to 120 minutes, each on its own, and go through a live shard and the stages across vessels.
The events are compared with those of the same reports in an archive.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated

import numpy as np
import pandas as pd
import pyarrow as pa
import typer

import wakeline
from jobs.options import Inputs
from models.serving import ModelFolders, ServedModels
from pipeline.engine.config import PipelineConfig
from pipeline.engine.cross_shard.stages import Fleet, Region, by_region
from pipeline.engine.live.partitioning import Partitioner, Read
from pipeline.engine.live.shard import LiveShard
from pipeline.event_time.gathering import Delivery
from pipeline.formats import ReadSettings, load_reports
from pipeline.output.counts import REJECTED, Counts
from pipeline.reports import REJECTS, REPORTS, STATICS, Decoded
from pipeline.units import DAY_MS, MINUTE_MS

WITHIN = pd.Timedelta(minutes=15)
_BATCH_MS = 5 * MINUTE_MS
_PACERS = 300
"""Vessels that report a day after the rest, so that the feed's clock closes all that is open."""

Choice = Callable[[np.ndarray, np.ndarray, np.random.Generator], tuple[np.ndarray, np.ndarray, np.ndarray]]
"""From MMSIs and times: which reports are heard, which of them are late, and whose events are compared."""


def _a_third(mmsi: np.ndarray, t: np.ndarray, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    return np.ones(len(t), bool), random.random(len(t)) < 1 / 3, np.unique(mmsi)


def _by_satellite(mmsi: np.ndarray, t: np.ndarray, _: np.random.Generator) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Every other vessel is heard once in ten minutes, and always late."""
    late = np.isin(mmsi, far := np.unique(mmsi)[::2])
    return ~late | ~pd.DataFrame({"mmsi": mmsi, "slice": t // (10 * MINUTE_MS)}).duplicated().to_numpy(), late, far


FEEDS: dict[str, Choice] = {"a third late": _a_third, "by satellite alone": _by_satellite}


@dataclass(frozen=True)
class Trial:
    late_share: float
    """Of the delayed vessels' reports, those rejected as `late`."""
    events: pd.DataFrame
    """The archive's. `found` says that the live job has one of that vessel and type whose start and end are near."""
    live: pd.DataFrame
    extra_gaps: int


def run_live(reports: pa.Table, arrival_t: np.ndarray) -> tuple[pd.DataFrame, Counts]:
    """The newest version of each event, and the counts."""
    config, order, counts, found = PipelineConfig(), np.argsort(arrival_t, kind="stable"), Counts(), []
    shard, partitioner = LiveShard(config, ServedModels(ModelFolders()), "{}@{}".format), Partitioner(1)
    region, fleet = Region(config, 1, live=True), Fleet(config, 1, live=True)
    reports = reports.take(order).append_column("record_number", pa.array(np.arange(len(order))))
    _, starts, sizes = np.unique(arrival_t[order] // _BATCH_MS, return_index=True, return_counts=True)
    for start, size in zip(starts, sizes, strict=True):
        batch = Decoded(reports.slice(start, size), STATICS.schema.empty_table(), REJECTS.schema.empty_table())
        wall_ms = int(arrival_t[order[start + size - 1]])
        for _, packet in partitioner.packets({0: Read(batch)}, wall_ms, wall_ms):
            handled = shard.handle(packet, wall_ms)
            counts.update(handled.outputs.counts)
            found += handled.outputs.tables.get("events", [])
            if (until_t := handled.watermark_t) is not None:
                region.add(Delivery(0, until_t, next(by_region(handled.outputs.sightings, 1))[1]))
                fleet.add(Delivery(0, until_t, region.advance(until_t)))
                found += fleet.advance(until_t).tables.get("events", [])
    return pa.concat_tables(found).to_pandas().sort_values("version").drop_duplicates("event_id", keep="last"), counts


def is_among(events: pd.DataFrame, others: pd.DataFrame) -> pd.Series:
    pairs = events.reset_index().merge(others, on=["mmsi", "type"], suffixes=("", "_other"))
    starts_near = (pairs["start"] - pairs["start_other"]).abs() <= WITHIN
    ends_apart = (pairs["end"] - pairs["end_other"]).abs() > WITHIN
    return events.index.to_series().isin(pairs["index"][starts_near & ~ends_apart])


def trial(reports: pa.Table, choice: Choice, seed: int = 0) -> Trial:
    random, t = np.random.default_rng(seed), reports["timestamp"].cast(pa.int64()).to_numpy()
    heard, late, compared = choice(mmsi := reports["mmsi"].to_numpy(), t, random)
    arrival_t = (t + late * random.integers(30 * MINUTE_MS, 120 * MINUTE_MS, len(t)))[heard]
    pacer_t, on_land = np.full(_PACERS, t.max() + DAY_MS), np.full(_PACERS, 25.0)
    pacers = REPORTS.rows(mmsi=np.arange(1, _PACERS + 1), timestamp=pacer_t, lat=on_land, lon=on_land)
    reports = pa.concat_tables([REPORTS.conform(reports).filter(heard), pacers])
    live, counts = run_live(reports, np.append(arrival_t, pacer_t))
    live, events = (each[each["mmsi"].isin(compared)] for each in (live, wakeline.analyse(reports).events))
    return Trial(
        counts[REJECTED + "late"] / np.count_nonzero(np.isin(mmsi[heard], compared)),
        events.assign(found=is_among(events, live)),
        live,
        int((~is_among(live[live["type"] == "gap"], events)).sum()),
    )


def main(inputs: Inputs, every: Annotated[int, typer.Option(help="Take one vessel in this many.")] = 10) -> None:
    reports = load_reports(inputs, ReadSettings())
    mmsi = reports["mmsi"].to_numpy()
    for name, choice in FEEDS.items():
        result = trial(reports.filter(np.isin(mmsi, np.unique(mmsi)[::every])), choice)
        found = result.events["found"][result.events["type"] != "gap"]
        print(
            f"{name}: {result.late_share:.2%} late; {found.mean():.1%} of {len(found):,} events other than gaps found"
        )
        print(f"{result.extra_gaps} extra gaps\n{result.events.groupby('type')['found'].agg(['size', 'mean'])}")


if __name__ == "__main__":
    typer.run(main)
