"""Reports simulated a second on one core."""

from typing import Any

import pytest

from pipeline.traffic.simulator import fleet


@pytest.mark.parametrize(("vessels", "hours"), [(500, 12), (20_000, 0.25)], ids=["long tracks", "many vessels"])
def test_simulate(benchmark: Any, vessels: int, hours: float) -> None:
    reports = benchmark.pedantic(fleet, (vessels, hours), rounds=3)
    benchmark.extra_info.update(per_second=len(reports) / benchmark.stats["median"], unit="reports")
