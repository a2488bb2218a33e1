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
