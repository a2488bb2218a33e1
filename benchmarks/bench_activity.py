"""Speed of drawing and classifying windows of a simulated fleet, on one core."""

from collections.abc import Callable

import pytest
from pytest_benchmark.fixture import BenchmarkFixture

from models.activity.classifier import ActivityModel, has_enough
from pipeline.activity.images.paper import paper_images
from pipeline.activity.images.track import track_images
from pipeline.engine.runner import windows_of
from pipeline.tracks.batches import Windows
from pipeline.tracks.settings import TrackSettings
from pipeline.traffic.simulator import fleet


@pytest.fixture(scope="module")
def windows() -> Windows:
    batch = next(windows_of(fleet(150, 12), TrackSettings()))
    return batch.select(has_enough(batch))


def _measure(benchmark: BenchmarkFixture, work: Callable[[Windows], object], windows: Windows, size: int) -> None:
    parts = [windows.select(slice(first, first + size)) for first in range(0, len(windows), size)]

    def run() -> None:
        for part in parts:
            work(part)

    benchmark.pedantic(run, rounds=5, warmup_rounds=1)
    if benchmark.stats:
        benchmark.extra_info.update(per_second=len(windows) / benchmark.stats["min"], unit="windows")


def test_draw_default_image(benchmark: BenchmarkFixture, windows: Windows) -> None:
    _measure(benchmark, lambda part: track_images(part, TrackSettings().window_h), windows, 64)


def test_draw_paper_image(benchmark: BenchmarkFixture, windows: Windows) -> None:
    _measure(benchmark, paper_images, windows.select(slice(512)), 16)


@pytest.mark.parametrize("batch", [2, 2000], ids=["2 at a time", "2,000 at a time"])
def test_draw_and_classify(benchmark: BenchmarkFixture, windows: Windows, batch: int) -> None:
    _measure(benchmark, ActivityModel().predict, windows, batch)
