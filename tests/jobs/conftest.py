import pyarrow.parquet as pq
import pytest

from tests.jobs.feed import fleet_reports, write_zones
from tests.jobs.live import WITH_RULES
from tests.jobs.running import wakeline
from wakeline import analyse


@pytest.fixture(scope="session")
def reports():
    return fleet_reports()


@pytest.fixture(scope="session")
def zones(tmp_path_factory):
    return write_zones(tmp_path_factory.mktemp("zones") / "zones.geojson")


@pytest.fixture(scope="session")
def archive(tmp_path_factory, reports):
    pq.write_table(reports, path := tmp_path_factory.mktemp("archive") / "fleet.parquet")
    return path


@pytest.fixture(scope="session")
def backfilled(tmp_path_factory, archive, zones):
    """The result that every other way of running must equal."""
    out = tmp_path_factory.mktemp("backfilled") / "out"
    wakeline("backfill", archive, "--out", out, "--zones", zones, "--parallelism", 1)
    return out


@pytest.fixture(scope="session")
def rule_events(archive):
    """What the user's rule finds without Flink."""
    with pytest.warns(UserWarning, match="The rule broken stopped"):
        events = analyse(archive, rules=WITH_RULES[1]).events
    found = events[events["type"] == "brisk"]
    assert len(found) > 3
    return found
