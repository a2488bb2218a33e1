"""Slow ships that do not fish, and real vessels that were once judged wrongly, with the shipped models."""

import json
from pathlib import Path

import pandas as pd
import pyarrow.parquet as pq
import pytest
from shapely.geometry import box, mapping

import wakeline
from pipeline.traffic.simulator.demo import demo_fleet

CASES = Path(__file__).with_name("cases")


@pytest.mark.parametrize(
    ("name", "activities"),
    [
        ("holding-off-port", ["underway"]),
        ("untyped-anchorage", ["underway", "anchored", "underway"]),
        ("untyped-passage", ["underway"]),
        ("slow-tow", ["underway"]),
    ],
)
def test_slow_is_not_fishing(name, activities):
    results = wakeline.analyse(CASES / f"{name}.csv")
    events = results.events.sort_values("start")
    assert events.type[events.severity.isna()].tolist() == activities
    assert results.hauls.empty and results.vessels.gear.isna().all()
    assert "fishing" not in set(results.activities.activity) and "type_mismatch" not in set(events.type)


def test_leaving_port_slowly_is_no_haul():
    results = wakeline.analyse(CASES / "slow-out-of-port.csv", zones=CASES / "slow-out-of-port.geojson")
    assert results.hauls.start.dt.strftime("%H:%M").tolist() == ["08:48"]
    assert "zone_fishing" not in set(results.events.type)


def analysed(shared, feed, *mmsis):
    return wakeline.analyse(pq.read_table(shared / "data" / f"{feed}.parquet", filters=[("mmsi", "in", mmsis)]))


def test_a_trawler_that_declares_itself_a_tug_is_caught_and_a_towing_tug_is_not(shared):
    caught = analysed(shared, "noaa", 367092740)
    assert caught.hauls.duration_h.sum() > 5 and caught.vessels.mismatch.item()
    assert analysed(shared, "british_columbia", 316100812).hauls.empty


def test_a_night_at_anchor_is_no_haul(shared):
    assert (analysed(shared, "noaa", 367684870).hauls.start > pd.Timestamp("2020-01-01 11:30", tz="UTC")).tolist() == [
        True
    ]


def test_an_alert_in_a_zone_closed_to_trawls_begins_with_the_first_haul_and_not_when_the_gear_is_known(tmp_path):
    zone = {"type": "Feature", "geometry": mapping(box(-126, 47, -124, 49)), "properties": {"closed_gears": "trawl"}}
    (tmp_path / "zone.geojson").write_text(json.dumps({"type": "FeatureCollection", "features": [zone]}))
    reports = demo_fleet().to_pandas().query("name == 'SIM POACHER'")[["mmsi", "timestamp", "lat", "lon", "sog"]]
    results = wakeline.analyse(reports.assign(ship_type=30), zones=tmp_path / "zone.geojson")
    began = results.events.query("type == 'zone_fishing'").start.min()
    assert abs(began - results.hauls.start.min()) < pd.Timedelta(minutes=3)
