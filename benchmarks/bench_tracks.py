"""Speed of the tracker on one core."""

from itertools import chain

import numpy as np
from pytest_benchmark.fixture import BenchmarkFixture

from pipeline.rows import to_rows
from pipeline.tracks.settings import TrackSettings
from pipeline.tracks.tracker import Tracker
from pipeline.traffic.simulator import fleet


def test_clean_and_window(benchmark: BenchmarkFixture) -> None:
    rows, names = to_rows(fleet(300, 12))

    def run() -> None:
        tracker = Tracker(TrackSettings())
        batches = (tracker.feed(part, names) for part in np.array_split(rows, len(rows) // 30_000))
        assert sum(tracked.accepted for tracked in chain.from_iterable(batches)) > 0.99 * len(rows)

    benchmark.pedantic(run, rounds=3, warmup_rounds=1)
    if benchmark.stats:
        benchmark.extra_info.update(per_second=len(rows) / benchmark.stats["min"], unit="reports")
