"""Any series of appends gives the tables of one run."""

import json
from functools import cache
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pipeline.engine.config import PipelineConfig
from pipeline.engine.outputs import result_tables
from pipeline.output.counts import BEFORE_CUT
from pipeline.places.zones import load_zones
from pipeline.reports import REPORTS
from pipeline.state.stored import from_bytes
from pipeline.units import DAY_MS, HOUR_MS
from tests.engine.archives import Archive, archived
from tests.engine.test_live import START_MS, berthed
from tests.jobs.feed import fleet_reports, write_zones

TABLES = [table.name for table in result_tables(())]


@cache
def two_days():
    """The demo's fleet, and the same again after a night of silence, so that cuts fall long after the start too."""
    day = REPORTS.conform(fleet_reports())
    day = day.filter((np.arange(len(day)) % 3 == 0) | (day["lat"].to_numpy() == 10))
    later = day["timestamp"].cast(pa.int64()).to_numpy() + 20 * HOUR_MS
    return pa.concat_tables([day, day.set_column(1, "timestamp", pa.array(later, day["timestamp"].type))])


@pytest.fixture(scope="module")
def config(tmp_path_factory):
    return PipelineConfig(zones=load_zones(write_zones(tmp_path_factory.mktemp("zones") / "zones.geojson")))


@pytest.fixture(scope="module")
def one_run(config):
    results = archived(two_days(), config)
    assert {"gap", "encounter", "zone_visit", "fishing"} <= set(results.rows("events")["type"].to_pylist())
    assert results.rows("hauls")["event_id"].null_count < len(results.rows("hauls"))
    return results


def assert_same(results, expected):
    for name in TABLES:
        assert results.last_versions(name).equals(expected.last_versions(name)), name
    assert results.counts == expected.counts


@settings(max_examples=6)
@given(shares=st.lists(st.floats(0.01, 0.99), min_size=2, max_size=5), shards=st.sampled_from([1, 3]))
def test_a_feed_cut_at_any_moments_gives_the_tables_of_one_run(config, one_run, shares, shards):
    reports, archive = two_days(), Archive(config, shards)
    for start, stop in pairwise(sorted({0, *(int(share * len(reports)) for share in shares), len(reports)})):
        archive.append(reports[start:stop])
    assert_same(archive.results, one_run)


def test_reports_from_before_the_cut_are_used_within_the_lateness_and_else_counted():
    minutes = np.arange(1000)
    overdue, delayed = minutes == 100, (minutes > 430) & (minutes % 7 == 0)
    first = (minutes < 600) & ~overdue & ~delayed
    results = Archive().append(berthed([1, 2], minutes[first])).append(berthed([1, 2], minutes[~first])).results
    assert (results.rejected, results.counts[BEFORE_CUT]) == ({"late": 2}, 2)
    assert json.loads(results.rows("rejects")["raw"][0].as_py())["mmsi"] in (1, 2)
    expected = archived(berthed([1, 2], minutes[~overdue]))
    assert all(results.rows(name).equals(expected.rows(name)) for name in ("activities", "tracks"))


@pytest.mark.parametrize("ahead_days", [20, 1000])
def test_a_wrong_date_in_one_file_makes_no_later_file_late(ahead_days):
    wrong = berthed([2], [0], START_MS + ahead_days * DAY_MS)
    first, second = pa.concat_tables([berthed(range(1, 4), range(600)), wrong]), berthed(range(1, 4), range(600, 900))
    assert_same(Archive().append(first).append(second).results, archived(pa.concat_tables([first, second])))


def test_the_state_does_not_grow_with_the_history():
    archive, sizes = Archive(), []
    for day in range(8):
        archive.append(berthed(range(1, 4), range(0, 1440, 5), START_MS + day * DAY_MS))
        sizes.append(sum(map(len, archive.stored.values())))
    assert max(sizes[4:]) < 1.1 * max(sizes[:4])


@pytest.mark.parametrize("shards", [1, 32])
def test_a_vessel_that_reports_once_a_decade_loses_nothing_if_others_report_then(shards):
    decades = [START_MS - 7300 * DAY_MS, START_MS - 3650 * DAY_MS, START_MS]
    reports = [berthed([9], range(100), decades[0]), *(berthed([1, 2], [0], start_ms) for start_ms in decades)]
    assert Archive(shards=shards).append(pa.concat_tables(reports)).results.rejected == {}


def day_with_a_wrong_clock(day, wrong_ms, right=(1, 2, 3)):
    """Ship 9 has the wrong clock. It reports the most, so counting reports alone would take it for the fleet."""
    start_ms = START_MS + day * DAY_MS
    own = berthed([9], range(1440), start_ms + wrong_ms)
    return pa.concat_tables([berthed(right, range(0, 1440, 10), start_ms), own])


@pytest.mark.parametrize("ahead_ms", [8 * HOUR_MS, 30 * DAY_MS])
def test_one_ship_whose_clock_is_ahead_changes_nothing_in_daily_appends(ahead_ms):
    days, archive = [day_with_a_wrong_clock(day, ahead_ms) for day in range(3)], Archive(shards=2)
    for day in days:
        archive.append(day)
    assert archive.results.rejected == {}
    assert_same(archive.results, archived(pa.concat_tables(days)))


@pytest.mark.parametrize("behind_ms", [8 * HOUR_MS, 10 * DAY_MS])
def test_one_ship_whose_clock_is_behind_loses_nothing_in_daily_appends(behind_ms):
    days, archive = [day_with_a_wrong_clock(day, -behind_ms) for day in range(3)], Archive()
    for day in days:
        archive.append(day)
    assert sum(archive.results.rows("tracks")["input_points"].to_pylist()) == sum(map(len, days))


def test_the_cut_follows_a_fleet_that_has_shrunk_for_good():
    archive = Archive().append(berthed(range(1, 9), range(0, 1440, 10)))
    for day in range(1, 11):
        archive.append(berthed([1], range(0, 1440, 10), START_MS + day * DAY_MS))
    assert from_bytes(archive.stored["shard-0"])["cut_t"] > START_MS + 10 * DAY_MS
