import numpy as np
import pandas as pd
import pytest

from models.synth.encoding import encode
from pipeline.errors import UserError
from pipeline.reports import REPORTS
from pipeline.traffic.synth.days import FEATURES, Box, displacement_m, reach_m
from pipeline.traffic.synth.traffic import is_unseen, traffic_of
from pipeline.units import DAY_MS, MINUTE_MS


def reports(lat, lon, mmsi=244_000_001, ship_type=70, sog=None):
    """One a minute, from three minutes before a midnight."""
    times = 19_000 * DAY_MS + (np.arange(len(lat)) - 3) * MINUTE_MS
    count = len(lat)
    return REPORTS.rows(mmsi=[mmsi] * count, timestamp=times, lat=lat, lon=lon, sog=sog, ship_type=[ship_type] * count)


def test_a_track_is_cut_at_midnight_and_a_jump_is_left_out():
    lat = [50.000, 50.001, 50.002, 50.003, 50.004, 50.005, 10.0]
    days = traffic_of(reports(lat, [4.0] * 7, sog=[3.0, 4, 5, 1, 2, 3, 50]), None, 0).days
    assert days[FEATURES].to_numpy().tolist() == [[4, 50.000, 50.002, 4, 4], [2, 50.003, 50.005, 4, 4]]
    assert days["vessel_type"].tolist() == ["cargo", "cargo"]


def test_held_out_vessels_leave_no_trace_in_the_waters():
    mmsis = np.arange(244_000_000, 244_001_000)
    unseen = is_unseen(mmsis, 0.2)
    assert 0.15 < unseen.mean() < 0.25
    track = ([50.0, 50.001], [4.0, 4.0])
    assert len(traffic_of(reports(*track, mmsi=mmsis[unseen][0]), None, 0.2).used) == 0
    assert len(traffic_of(reports(*track, mmsi=mmsis[~unseen][0]), None, 0.2).used) == 1


@pytest.mark.parametrize(("text", "kept"), [("-10,-1,10,1", [0]), ("170 -1 -170 1", [-179, 179]), ("-10,5,10,6", [])])
def test_a_box_keeps_what_is_inside(text, kept):
    assert Box.parse(text).crop(reports([0.0] * 3, [-179.0, 0.0, 179.0]))["lon"].to_pylist() == kept


@pytest.mark.parametrize("text", ["1,2,3", "a,b,c,d", "48,-125,49,-122", "0,5,1,4", "nan,0,1,1"])
def test_a_bad_box_is_explained(text):
    with pytest.raises(UserError, match="WEST,SOUTH,EAST,NORTH"):
        Box.parse(text)


def test_an_empty_box_says_where_the_reports_are():
    with pytest.raises(UserError, match=r"4\.00,50\.00,4\.00,50\.00"):
        traffic_of(reports([50.0], [4.0]), Box.parse("0,0,1,1"), 0)


def days_around(lon):
    random = np.random.default_rng(0)
    sog = random.choice([0, 0.02, 12], 80) * random.uniform(0.5, 1, 80)
    start = random.normal([55, lon], 0.5, (80, 2))
    end = start + random.uniform(-0.05, 0.05, (80, 2)) * (sog[:, None] + 0.001)
    lons = (np.array([start[:, 1], end[:, 1]]) + 180) % 360 - 180
    days = pd.DataFrame(np.column_stack([sog, start[:, 0], end[:, 0], *lons]), columns=FEATURES)
    return days.assign(hours=random.uniform(12, 24, 80), vessel_type=["cargo", "tug"] * 40)


@pytest.mark.parametrize(("by_area", "lon"), [(True, 4), (True, 180), (False, 4)])
def test_decoding_undoes_encoding(by_area, lon):
    days = days_around(lon)
    encoding, rows, areas = encode(days, by_area, 0)
    np.testing.assert_allclose(encoding.decode(rows.astype(float), areas)[FEATURES], days[FEATURES], atol=1e-4)


def test_whatever_the_generator_says_a_day_ends_within_reach():
    encoding, rows, areas = encode(days_around(180), True, 0)
    days = encoding.decode(np.random.default_rng(0).normal(0, 30, rows.shape), areas)
    assert (days["avg_sog"] >= 0).all() and (days[["start_lon", "end_lon"]].abs() <= 180).all(axis=None)
    assert (displacement_m(days) <= 1.03 * reach_m(days["avg_sog"])).all()
