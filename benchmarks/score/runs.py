"""The feeds, and one pass of the engine over one form of a feed."""

import warnings
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

import wakeline
from models.activity.examples import TEST, part_of
from models.degraded import thinned
from pipeline.identity.crafts import FISHING_TYPE
from wakeline.results import Results

RATES_MIN = (0, 1, 10, 60)
"""One report in so many minutes. 0 keeps every report."""
MOTION = ("mmsi", "timestamp", "lat", "lon", "sog", "cog", "heading")
DECLARED = ("ship_type", "nav_status", "name", "imo", "call_sign", "length", "beam", "draught", "destination")


@dataclass(frozen=True)
class Feed:
    file: str
    fishes: bool | None = None
    """Whether its vessels fish, if they are all alike. Otherwise their declared types say."""
    is_area: bool = False
    """It holds every vessel heard in an area, so silences and meetings in it mean something."""
    every_vessel: bool = False
    """It has too few test vessels, so all are scored, but only with models that never saw the feed."""

    @property
    def name(self) -> str:
        return f"{self.file}, all" if self.every_vessel else self.file


FEEDS = (
    Feed("noaa", is_area=True),
    Feed("santa_barbara", is_area=True),
    Feed("british_columbia", is_area=True),
    Feed("brest", is_area=True),
    Feed("voyages", fishes=False),
    Feed("wind_installers", fishes=False),
    Feed("incidents", fishes=False),
    Feed("world_fishing", fishes=True),
    Feed("danish_fishing", fishes=True),
    Feed("tianchi", fishes=True),
    Feed("longliners", fishes=True),
    Feed("longliners", fishes=True, every_vessel=True),
    Feed("observed_fishing", fishes=True),
    Feed("observed_fishing", fishes=True, every_vessel=True),
)


@dataclass(frozen=True)
class Run:
    """The engine runs when `results` or `whole_results` is first read, and then only once for all figures."""

    feed: Feed
    whole_feed: pa.Table
    """Every vessel and every column, with the labels."""
    declared: bool
    """Whether the engine is shown what vessels declare. If not, it has their motion alone."""
    minutes: int
    settings: Mapping[str, Path] = field(default_factory=dict)

    @cached_property
    def reports(self) -> pa.Table:
        """Of the scored vessels, thinned, with the labels."""
        mmsis = self.whole_feed["mmsi"].unique().to_numpy()
        scored = mmsis if self.feed.every_vessel else mmsis[part_of(mmsis) == TEST]
        return self._thinned(self.whole_feed.filter(pc.is_in(self.whole_feed["mmsi"], pa.array(scored))))

    @cached_property
    def results(self) -> Results:
        """Of the scored vessels."""
        return self._analysed(self.reports)

    @cached_property
    def whole_results(self) -> Results:
        """Of every vessel, for figures that need the traffic around the scored ones. It takes five times as long."""
        return self._analysed(self._thinned(self.whole_feed))

    @cached_property
    def ship_types(self) -> pd.Series:
        """By MMSI, the type that each scored vessel declares in the feed, whether or not the engine saw it. Else 0."""
        mmsis = self.reports["mmsi"].to_numpy()
        given = self.reports["ship_type"].fill_null(0).to_numpy() if "ship_type" in self.reports.column_names else 0
        return pd.Series(given, mmsis).groupby(level=0).max()

    def latest(self, column: str) -> pd.Series:
        """By MMSI, that column of each scored vessel's latest row of `vessels`."""
        rows = self.results.vessels.sort_values("timestamp").drop_duplicates("mmsi", keep="last")
        return rows.set_index("mmsi")[column].reindex(self.ship_types.index)

    def _thinned(self, reports: pa.Table) -> pa.Table:
        return thinned(reports, self.minutes) if self.minutes else reports

    def _analysed(self, reports: pa.Table) -> Results:
        columns = MOTION + DECLARED * self.declared
        shown = reports.select([name for name in reports.column_names if name in columns])
        if self.declared and self.feed.fishes and "ship_type" not in shown.column_names:
            shown = shown.append_column("ship_type", [np.full(len(shown), FISHING_TYPE, np.int16)])
        with warnings.catch_warnings(action="ignore"):
            return wakeline.analyse(shown, **self.settings)


def runs_of(feed: Feed, data: Path, rates_min: tuple[int, ...], settings: Mapping[str, Path]) -> Iterator[Run]:
    reports = pq.read_table(data / f"{feed.file}.parquet")
    for declared in (False, True):
        yield from (Run(feed, reports, declared, minutes, settings) for minutes in rates_min)
