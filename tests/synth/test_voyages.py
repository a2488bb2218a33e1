"""On an invented map: open sea, with a wall of land from north to south that can be rounded at either end."""

from random import Random
from types import SimpleNamespace

import numpy as np
import pytest

from pipeline.traffic.simulator import START_MS
from pipeline.traffic.simulator.transponder import transmit
from pipeline.traffic.synth.days import on_sphere
from pipeline.traffic.synth.voyages import DAY_S, voyage
from pipeline.traffic.synth.waters import Waters, cells_of, centres_of, wrapped


def chart(middle_lon=0.0, inland=False, canal_only=False):
    def is_land(lat, lon):
        lat, lon = centres_of(cells_of(lat, lon))
        return (np.abs(lat) < 0.2) & (np.abs(wrapped(lon - middle_lon)) < 0.03)

    lat, lon = (axis.ravel() for axis in np.mgrid[-0.4:0.4:0.004, -0.4:0.4:0.004])
    used = np.abs(lat) < 0.003 if canal_only else ~is_land(lat, lon + middle_lon)
    return Waters(np.unique(cells_of(lat[used], lon[used] + middle_lon)), is_land, inland), is_land


def sail(waters, vessel_type, avg_sog, start, end, cruise_kn=10.0):
    ends = {"start_lat": start[0], "start_lon": start[1], "end_lat": end[0], "end_lon": end[1]}
    day = SimpleNamespace(vessel_type=vessel_type, avg_sog=avg_sog, hours=24.0, cruise_kn=cruise_kn, **ends)
    vessel = voyage(day, 100_000_001, waters, Random(1))
    return vessel and transmit([vessel], DAY_S, 0, START_MS).to_pandas()


def miss_m(row, place):
    return np.linalg.norm(on_sphere(row["lat"], row["lon"]) - on_sphere(*place))


@pytest.mark.parametrize("middle_lon", [0.0, 180.0])
def test_a_ship_sails_round_the_land_and_arrives(middle_lon):
    waters, is_land = chart(middle_lon)
    start, end = (0.05, wrapped(middle_lon - 0.25)), (0.05, wrapped(middle_lon + 0.25))
    rows = sail(waters, "cargo", 2.0, start, end)
    assert is_land(rows["lat"].to_numpy(), rows["lon"].to_numpy()).mean() < 0.005
    assert rows["lat"].max() > 0.2
    assert miss_m(rows.iloc[0], start) < 700 and miss_m(rows.iloc[-1], end) < 700
    assert rows.query("activity == 'underway'")["sog"].median() == pytest.approx(10, abs=0.3)


@pytest.mark.parametrize(("inland", "crosses"), [(False, False), (True, True)])
def test_a_canal_that_the_shoreline_lacks_is_sailed_only_inland(inland, crosses):
    rows = sail(chart(inland=inland, canal_only=True)[0], "cargo", 2.0, (0, -0.25), (0, 0.25))
    assert (rows["lon"].max() > 0.2) == crosses


@pytest.mark.parametrize(
    ("vessel_type", "avg_sog", "start", "activities"),
    [
        pytest.param("pleasure", 0.0, (0, -0.01), {"moored"}, id="a start on land moves to a berth"),
        pytest.param("tanker", 0.1, (0, -0.3), {"anchored"}, id="at rest in open water"),
        pytest.param("passenger", 4.0, (0, -0.01), {"moored", "underway", "anchored"}, id="round trips"),
        pytest.param("fishing", 2.5, (0, -0.01), {"moored", "underway", "fishing"}, id="a fishing trip"),
    ],
)
def test_a_day_that_ends_where_it_began(vessel_type, avg_sog, start, activities):
    waters, is_land = chart()
    rows = sail(waters, vessel_type, avg_sog, start, start)
    assert set(rows["activity"]) == activities
    assert is_land(rows["lat"].to_numpy(), rows["lon"].to_numpy()).mean() < 0.005
    over_time = rows.resample("5min", on="timestamp")["sog"].mean().mean()
    assert over_time == pytest.approx(avg_sog, rel=0.25, abs=0.15)


@pytest.mark.parametrize("start", [(0.3, 0.3), (1.0, 1.0)], ids=["from the lanes", "far from them"])
def test_open_sea_is_sailed_where_no_real_vessel_was(start):
    rows = sail(chart()[0], "cargo", 9.0, start, (2, 2))
    assert miss_m(rows.iloc[-1], (2, 2)) < 3000 and set(rows["activity"]) == {"underway"}


def test_a_start_far_from_any_water_is_given_up():
    desert = Waters(np.empty(0, np.int64), lambda lat, lon: np.ones(len(lat), bool), False)
    assert sail(desert, "cargo", 5.0, (3, 3), (0, 0.3)) is None
    assert sail(desert, "cargo", 0.0, (0, 0), (0, 0)) is None
