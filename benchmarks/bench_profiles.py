"""Speed of vessel profiles, with the shipped models, on a simulated fleet."""

import numpy as np
import pytest
from pytest_benchmark.fixture import BenchmarkFixture

from models.profiled import EVERY_TRACK, unlabelled
from models.profiler import Profiler
from pipeline.engine.runner import windows_of
from pipeline.tracks.batches import Windows
from pipeline.tracks.settings import TrackSettings
from pipeline.traffic.simulator import fleet


@pytest.fixture(scope="module")
def batches() -> list[Windows]:
    return list(windows_of(fleet(100, 24), TrackSettings()))


@pytest.fixture(scope="module")
def profiler() -> Profiler:
    return Profiler()


def _record(benchmark: BenchmarkFixture, count: int, unit: str) -> None:
    if benchmark.stats:
        benchmark.extra_info.update(per_second=count / benchmark.stats.stats.median, unit=unit)


@pytest.mark.parametrize("size", [2, 2000], ids=["live", "backfill"])
def test_profiles(benchmark: BenchmarkFixture, batches: list[Windows], profiler: Profiler, size: int) -> None:
    """Tallies, models and rows, with a gear for every track."""
    whole = batches[:3] if size == 2 else batches
    calls = [[batch.select(slice(first, first + size)) for first in range(0, len(batch), size)] for batch in whole]

    def run() -> None:
        for parts in calls:
            profiles = profiler.new_profiles(EVERY_TRACK)
            for part in parts:
                profiles.feed(part, unlabelled(part), profiler.score)

    benchmark.pedantic(run, rounds=3, warmup_rounds=1)
    _record(benchmark, sum(map(len, whole)), "windows")


def test_profile_models(benchmark: BenchmarkFixture, batches: list[Windows], profiler: Profiler) -> None:
    shown = []

    def keep(evidence: np.ndarray, _: Windows) -> np.ndarray:
        shown.append(evidence)
        return profiler.score(evidence)

    for batch in batches:
        profiler.new_profiles(EVERY_TRACK).feed(batch, unlabelled(batch), keep)
    evidence = np.concatenate(shown)
    benchmark.pedantic(profiler.score, (evidence,), rounds=5)
    _record(benchmark, len(evidence), "profiles")
