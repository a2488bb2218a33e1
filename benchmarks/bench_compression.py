"""Points compressed a second on one core, from settled points to Arrow rows, beside MovingPandas."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
import pytest
import shapely

from pipeline.compression import METHODS, CompressionSettings, Compressor
from pipeline.engine.runner import settled_of
from pipeline.tracks.batches import POINT, RUN, Settled
from pipeline.tracks.settings import TrackSettings
from pipeline.traffic.simulator import fleet
from pipeline.units import DEGREE_M, SECOND_MS

TOLERANCE_M = 25.0


@pytest.fixture(scope="module")
def batches() -> list[Settled]:
    return list(settled_of(fleet(vessels=200, hours=12), TrackSettings()))


def measure(benchmark: Any, work: Callable[[], object], points: int, rounds: int = 5) -> None:
    benchmark.pedantic(work, rounds=rounds, warmup_rounds=1)
    benchmark.extra_info.update(per_second=points / benchmark.stats["median"], unit="points")


@pytest.mark.parametrize("method", METHODS)
def test_compress(benchmark: Any, batches: list[Settled], method: str) -> None:
    tolerance_m = TOLERANCE_M if "tolerance_m" in METHODS[method] else None
    compressor = Compressor(CompressionSettings(method=method, tolerance_m=tolerance_m))
    points = sum(len(settled.points) for settled in batches)
    measure(benchmark, lambda: [compressor.feed(settled) for settled in batches], points)


def test_bounded_as_called_live(benchmark: Any) -> None:
    """6,000 tracks, in calls of 100 runs with one point each. Most calls complete a piece, as at the world's rate."""
    random, tracks, minutes = np.random.default_rng(0), 6000, 200
    points, headers = np.zeros((minutes, tracks), POINT), np.zeros(tracks, RUN)
    points["t"], points["sog"] = np.arange(minutes)[:, None] * 60 * SECOND_MS, 10
    points["lat"] = np.cumsum(random.normal(300, random.uniform(5, 80, tracks), points.shape), axis=0) / DEGREE_M
    headers["mmsi"] = headers["slot"] = headers["start"] = np.arange(tracks)
    headers["stop"] = np.arange(tracks) + 1

    def feed_all() -> None:
        compressor = Compressor(CompressionSettings())
        for minute in points:
            for first in range(0, tracks, 100):
                compressor.feed(Settled(headers[first : first + 100], minute))

    measure(benchmark, feed_all, points.size, rounds=1)


def test_movingpandas_time_ratio(benchmark: Any, batches: list[Settled]) -> None:
    """The first 600 points of some of the same tracks. Longer tracks would be slower for it."""
    with warnings.catch_warnings(action="ignore"):
        import geopandas
        import movingpandas

    headers, trajectories = batches[0].headers, []
    for track in np.unique(headers["slot"])[:4]:
        runs = headers[headers["slot"] == track]
        points = np.concatenate([batches[0].points[run["start"] : run["stop"]] for run in runs])[:600]
        places, times = shapely.points(points["lon"], points["lat"]), pd.to_datetime(points["t"], unit="ms")
        frame = geopandas.GeoDataFrame(geometry=places, index=times, crs="EPSG:4326")
        trajectories.append(movingpandas.Trajectory(frame.to_crs(frame.estimate_utm_crs()), track))
    generalizers = [movingpandas.TopDownTimeRatioGeneralizer(trajectory) for trajectory in trajectories]
    count = sum(len(trajectory.df) for trajectory in trajectories)
    measure(benchmark, lambda: [generalizer.generalize(TOLERANCE_M) for generalizer in generalizers], count, rounds=1)
