"""Samples of the real files, through the whole engine."""

import numpy as np
import pyarrow.parquet as pq
import pytest

import wakeline
from benchmarks.late_reports import FEEDS, trial
from tests.events.contradictions import contradictions

ONE_IN = {
    "noaa": 100,
    "brest": 15,
    "voyages": 60,
    "world_fishing": 60,
    "tianchi": 150,
    "longliners": 10,
    "danish_fishing": 5,
    "observed_fishing": 3,
}
AT_A_BERTH = [338301642, 367743310, 367533330, 338034287]
TWO_TRIPS, OFF_OVERNIGHT, SHARED, ERRANT_STAMP = 367601980, 367001740, 338189586, 366997780


def sample(path, one_in=0, mmsis=()):
    mmsis = mmsis or np.unique(pq.read_table(path, columns=["mmsi"])["mmsi"])[::one_in]
    return pq.read_table(path, filters=[("mmsi", "in", list(mmsis))])


@pytest.mark.parametrize("name", ONE_IN)
def test_no_event_contradicts_its_own_columns(shared, name):
    events = wakeline.analyse(sample(shared / "data" / f"{name}.parquet", ONE_IN[name])).events
    assert len(events) > 20 and contradictions(events) == {}


@pytest.fixture(scope="module")
def troublesome(shared):
    mmsis = [*AT_A_BERTH, TWO_TRIPS, OFF_OVERNIGHT, SHARED, ERRANT_STAMP]
    events = wakeline.analyse(sample(shared / "data" / "noaa.parquet", mmsis=mmsis)).events.sort_values("start")
    assert contradictions(events) == {}
    return dict(list(events[events.type != "gap"].groupby("mmsi")))


@pytest.mark.parametrize("mmsi", AT_A_BERTH)
def test_scatter_at_a_berth_is_no_distance_no_loitering_and_no_second_ship(troublesome, mmsi):
    events = troublesome[mmsi]
    assert set(events.type) - {"false_position"} == {"moored"} and events.track_id.nunique() == 1
    assert events.distance_m.sum() < 1000 and set(events.severity.dropna()) <= {"info"}


def test_short_trips_and_a_night_switched_off(troublesome):
    assert list(troublesome[TWO_TRIPS].type) == ["moored", "underway"] * 2 + ["moored"]
    assert troublesome[OFF_OVERNIGHT].query("type == 'moored'").duration_h.max() > 15


def test_a_tug_that_leaps_once_and_sails_back_hours_later_is_believed(troublesome):
    assert "false_position" not in set(troublesome[ERRANT_STAMP].type)


@pytest.mark.parametrize("feed, least_found", [("a third late", 0.93), ("by satellite alone", 0.85)])
def test_late_reports_are_used_and_make_no_gap(shared, feed, least_found):
    """A sample this small scatters by some per cent about the figures in the docs."""
    result = trial(sample(shared / "data" / "noaa.parquet", 50), FEEDS[feed])
    assert result.late_share < 0.01 and result.extra_gaps == 0
    assert result.events.query("type != 'gap'").found.mean() >= least_found
