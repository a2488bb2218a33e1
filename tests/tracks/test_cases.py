"""Tracks with faults that have been reported in public, through the whole engine and the shipped models."""

from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import wakeline

CASES = Path(__file__).with_name("cases")


def case(name):
    return pd.read_csv(CASES / f"{name}.csv", parse_dates=["timestamp"])


@cache
def results_of(name):
    return wakeline.analyse(CASES / f"{name}.csv")


def story(results):
    return list(results.events.sort_values(["mmsi", "start"]).type)


def hours(times):
    return list((times - pd.Timestamp("2024-03-15", tz="UTC")) / pd.Timedelta("1h"))


def test_a_ship_that_reports_no_speed_while_it_sails_is_under_way():
    results = results_of("speed-zero-moving")
    assert story(results) == ["underway"] and results.rejects.empty
    assert results.events.mean_speed_kn[0] == pytest.approx(11, abs=0.1)


def test_a_last_fix_that_is_repeated_with_its_speed_is_a_stay():
    results = results_of("stuck-speed-at-berth")
    last = results.events.sort_values("start").tail(1)
    assert last.type.item() in ("moored", "anchored") and last.distance_m.item() == 0
    assert hours(last.start) == pytest.approx([2], abs=0.15) and "false_position" not in story(results)


@pytest.mark.parametrize(
    "name, activity, span_h, words",
    [
        ("frozen-position", "underway", (3.15, 7.95), "froze"),
        ("spoofed-to-one-point", "underway", (3, 6.45), "leapt 24"),
        ("ring-spoof", "moored", (4.05, 6.9), "ring"),
    ],
)
def test_false_positions_are_an_alert_and_the_true_track_goes_on(name, activity, span_h, words):
    results, ships = results_of(name), case(name).mmsi.nunique()
    assert story(results) == [activity, "false_position"] * ships and results.events.track_id.nunique() == ships
    alerts = results.events[results.events.type == "false_position"]
    np.testing.assert_allclose(np.transpose([hours(alerts.start), hours(alerts.end)]), [span_h] * ships)
    assert alerts.reason.str.contains(words).all() and "info" not in set(alerts.severity)
    assert set(results.rejects.reason) == {"false_position"}


@pytest.mark.parametrize(
    "name, kinds", [("net-buoys", {"gear"}), ("aid-and-aircraft", {"aid", "base_station", "aircraft"})]
)
def test_what_is_no_ship_has_no_events(name, kinds):
    assert set(results_of(name).vessels.kind) == kinds and results_of(name).events.empty


def reports_at(mmsi, minutes, lat, lon, sog=0.0, day=0):
    times = pd.Timestamp("2024-03-15", tz="UTC") + pd.to_timedelta(np.array(minutes) + 1440 * day, "min")
    return pd.DataFrame({"mmsi": mmsi, "timestamp": times, "lat": lat, "lon": lon, "sog": sog})


@pytest.mark.parametrize("boats, in_turn", [(12, True), (500, True), (500, False)])
def test_many_boats_on_one_mmsi_are_an_alert(boats, in_turn):
    random, boat = np.random.default_rng(1), np.tile(np.arange(boats), 40)
    minutes = 3 * (np.arange(40).repeat(boats) + (boat / boats if in_turn else random.random(len(boat))))
    lat, lon = random.uniform(-20, 20, boats), random.uniform(-140, -100, boats)
    assert "shared_mmsi" in story(wakeline.analyse(reports_at(412000001, minutes, lat[boat], lon[boat])))


ROADS, AIRPORT, RIVER_BERTH = (31.45, 32.33), (33.8183, 35.4908), (51.25, 4.38)


def spoofed(mmsi, day=0, silent_min=240, comes_back=True):
    """It waits off Port Said, and lies for 16 hours on Beirut's airport."""
    parts = [(range(0, 300, 3), *ROADS), (range(300 + silent_min, 1260 + silent_min, 3), *AIRPORT)]
    parts += [(range(1260 + 2 * silent_min, 1500 + 2 * silent_min, 3), *ROADS)] * comes_back
    return pd.concat([reports_at(mmsi, *part, day=day) for part in parts])


@pytest.mark.parametrize("silent_min, comes_back", [(3, True), (240, True), (240, False)])
def test_a_leap_onto_land_makes_no_port_call(silent_min, comes_back):
    results = wakeline.analyse(spoofed(232000001, silent_min=silent_min, comes_back=comes_back))
    (alert,) = results.events.query("type == 'false_position'").itertuples()
    assert "onto land" in alert.reason and alert.duration_h == pytest.approx(16, abs=0.1)
    assert (results.port_calls.lat < 32).all() and results.events.track_id.nunique() == 1
    assert results.summary["rejected"] == {"false_position": 320}


def test_the_point_is_remembered_for_the_next_ship():
    events = wakeline.analyse(pd.concat([spoofed(232000001), spoofed(538000002, day=12)])).events
    first, second = events.query("type == 'false_position'").sort_values("start").reason
    assert "other vessel" not in first and "spoofing" in second and "1 other vessel" in second


def test_a_ship_that_sails_unheard_to_a_berth_up_a_river_is_believed():
    parts = reports_at(244000001, range(0, 120, 3), 51.5, 2.9), reports_at(244000001, range(480, 900, 3), *RIVER_BERTH)
    results = wakeline.analyse(pd.concat(parts))
    assert results.rejects.empty and results.port_calls.berths.max() == 1


def test_one_wild_fix_at_sea_does_not_make_a_berth_up_a_river_false():
    parts = (range(0, 120, 3), *RIVER_BERTH), ([3000], 81.25, 4.38), (range(5800, 6200, 3), *RIVER_BERTH)
    assert wakeline.analyse(pd.concat([reports_at(244000001, *part) for part in parts])).rejects.empty
