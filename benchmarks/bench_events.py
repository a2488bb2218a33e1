"""Speed of events and alerts on a simulated fleet. Their timing on real tracks is measured by event_timing.py."""

import numpy as np
import pytest
import shapely
from pytest_benchmark.fixture import BenchmarkFixture

from benchmarks.given_labels import GivenLabels
from pipeline.engine.config import PipelineConfig
from pipeline.engine.runner import run_across, tracked_of, windows_of
from pipeline.places.closures import Closure
from pipeline.places.zones import Area, Zones
from pipeline.tracks.batches import Windows
from pipeline.tracks.labels import Labels
from pipeline.tracks.settings import TrackSettings
from pipeline.traffic.simulator import fleet

CLASSES = ("anchored", "moored", "fishing", "underway")
Batch = tuple[Windows, Labels, np.ndarray]


def _labelled(windows: Windows) -> Batch:
    by_speed = np.eye(len(CLASSES), dtype=np.float32)[np.digitize(windows.last_points["sog"], [0.1, 1, 5.5])]
    return windows, Labels(CLASSES, by_speed), np.full(len(windows), "trawl")


@pytest.fixture(scope="module")
def batches() -> list[Windows]:
    return list(windows_of(fleet(150, 12), TrackSettings()))


def _zones(batches: list[Windows], count: int) -> Zones:
    """Circles of 256 vertices. Twenty are on the fleet's tracks, so that most windows are near one."""
    centres = np.random.default_rng(0).choice(batches[0].points, count)
    centres["lon"][20:] += np.linspace(5, 120, len(centres[20:]))
    circles = shapely.buffer(shapely.points(centres["lon"], centres["lat"]), 0.05, quad_segs=64)
    return Zones(tuple(Area(f"zone {number}", circle, Closure()) for number, circle in enumerate(circles)))


def _measure(benchmark: BenchmarkFixture, batches: list[Windows], zones: Zones, count: int, unit: str) -> None:
    labelled = list(map(_labelled, batches))

    def run() -> None:
        stage = GivenLabels(CLASSES, PipelineConfig(zones=zones))
        for batch in labelled:
            stage.run(*batch)

    benchmark.pedantic(run, rounds=3, warmup_rounds=1)
    _record(benchmark, count, unit)


def _record(benchmark: BenchmarkFixture, count: int, unit: str) -> None:
    if benchmark.stats:
        benchmark.extra_info.update(per_second=count / benchmark.stats.stats.median, unit=unit)


@pytest.mark.parametrize("zones", [0, 20], ids=["no zones", "20 zones"])
def test_backfill_batches(benchmark: BenchmarkFixture, batches: list[Windows], zones: int) -> None:
    _measure(benchmark, batches, _zones(batches, zones), sum(map(len, batches)), "windows")


@pytest.mark.parametrize("zones", [0, 20, 2000], ids=["no zones", "20 zones", "2,000 zones"])
def test_live_calls_of_two_windows(benchmark: BenchmarkFixture, batches: list[Windows], zones: int) -> None:
    calls = [batches[0].select(slice(first, first + 2)) for first in range(0, min(len(batches[0]), 2000), 2)]
    _measure(benchmark, calls, _zones(batches, zones), len(calls), "calls")


def test_encounters(benchmark: BenchmarkFixture) -> None:
    """With gaps, which are found in the same pass."""
    notices = []
    for tracked in tracked_of(fleet(150, 12), TrackSettings()):
        notices += GivenLabels(CLASSES, PipelineConfig()).run(tracked, *_labelled(tracked.windows)[1:]).sightings
    benchmark.pedantic(run_across, (notices, PipelineConfig()), rounds=5, warmup_rounds=1)
    _record(benchmark, sum(map(len, notices)), "notices")
