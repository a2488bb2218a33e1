"""Speed of vessel profiles, with the shipped models, on a simulated fleet."""

from dataclasses import replace

import numpy as np
import pytest
from pytest_benchmark.fixture import BenchmarkFixture

from models.evaluation.rows import EVERY_TRACK
from models.profiled import versions_of
from models.serving import ModelFolders, ServedModels
from pipeline.engine.config import PipelineConfig
from pipeline.engine.runner import windows_of
from pipeline.rows import NO_ROWS
from pipeline.stage.batch import Batch
from pipeline.stage.outputs import Outputs
from pipeline.tracks.settings import TrackSettings
from pipeline.tracks.tracker import Tracked
from pipeline.traffic.simulator import fleet
from pipeline.vessels.stage import VesselProfiles


@pytest.fixture(scope="module")
def models() -> ServedModels:
    return ServedModels(ModelFolders())


def _record(benchmark: BenchmarkFixture, count: int, unit: str) -> None:
    if benchmark.stats:
        benchmark.extra_info.update(per_second=count / benchmark.stats.stats.median, unit=unit)


@pytest.mark.parametrize("size", [2, 2000], ids=["live", "backfill"])
def test_profiles(benchmark: BenchmarkFixture, models: ServedModels, size: int) -> None:
    """Tallies, models and rows, with a gear for every track."""
    whole = list(windows_of(fleet(100, 24), TrackSettings()))[: 3 if size == 2 else None]
    setup, empty = PipelineConfig(profiles=EVERY_TRACK).setup(models), Tracked.of_rejects(NO_ROWS, 0)
    calls = [[batch.select(slice(first, first + size)) for first in range(0, len(batch), size)] for batch in whole]

    def run() -> None:
        for parts in calls:
            stage = VesselProfiles(setup)
            for part in parts:
                stage.feed(Batch(replace(empty, windows=part), {}, setup.gazetteer, Outputs()))

    benchmark.pedantic(run, rounds=3, warmup_rounds=1)
    _record(benchmark, sum(map(len, whole)), "windows")


def test_profile_models(benchmark: BenchmarkFixture, models: ServedModels) -> None:
    evidence = np.concatenate([each.view(np.uint8).reshape(len(each), -1) for each, _ in versions_of(fleet(100, 24))])
    benchmark.pedantic(models.profiler.score, (evidence,), rounds=5)
    _record(benchmark, len(evidence), "profiles")
