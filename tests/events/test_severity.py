"""What an alert is worth: scenarios with the severity and a part of the reason that they must get."""

import re
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest
import shapely

from benchmarks.given_labels import GivenLabels
from pipeline.alerts.catalogue import ALERTS
from pipeline.engine.config import PipelineConfig
from pipeline.places.closures import Closure
from pipeline.places.zones import Area, Zones
from pipeline.reception.signals import ABRUPT, FADING, FAINT, HEARD_IN, STEADY, note_report, signals_of
from pipeline.tracks.batches import track_ids
from pipeline.units import MINUTE_MS
from pipeline.vessels.table import VESSELS
from tests.events.test_alerts import DRIFT, PASSAGE, QUAY, beside
from tests.events.voyages import CLASSES, Leg, all_versions, events_of, labelled, silence, voyage

FISHER, TUG, YACHT, PASSENGER, CARGO, TANKER, OTHER = 30, 52, 37, 60, 70, 80, 90
TOW, STEAM, STILL = Leg(3, 3, "fishing"), Leg(3, 12, "underway"), Leg(3, 0, "anchored")
FADES = [silence(0.2, 12), Leg(0.02, 12, "underway")]
CLOSED = Zones((Area("Bank", shapely.box(0.2, 0.9, 0.3, 1.1), Closure()),))


def others(*legs, lon=0.15):
    """Heard all day unless `legs` say otherwise, too far apart to meet."""
    legs = legs or [Leg(16, 0, "anchored")]
    return [voyage(*legs, mmsi=10 + n, lat=0.02 * n + 0.02, lon=lon, every_s=300) for n in range(6)]


def dark(*legs, ship_type=CARGO, **options):
    return voyage(*legs, ship_type=ship_type, **options)


FAR_OFF, AHEAD = others(lon=20), others(lon=1.0)
OUTAGE = others(STILL, silence(7), STILL)
SCENARIOS = {
    "gap": {
        "fishing among others": ([dark(TOW, ship_type=FISHER), *others()], "low", "hears others well"),
        "fishing, with no declared type": ([dark(TOW, ship_type=0), *others()], "low", "A fishing vessel"),
        "steaming away from them": ([dark(STEAM, ship_type=FISHER), *others(lon=0.5)], "info", "may have left"),
        "fishing alone": ([dark(TOW, ship_type=FISHER), *FAR_OFF], "info", "may have left its range"),
        "where others are heard": ([dark(STEAM), *AHEAD], "low", "hears others well"),
        "away from them": ([dark(STEAM), *others(lon=0.5)], "info", "may have left its range"),
        "alone, and soon back": ([dark(STEAM, silence(8, 12), STEAM), *FAR_OFF], "low", "without fading"),
        "fading": ([dark(STEAM, *FADES), *AHEAD], "info", "fading"),
        "thinning out": ([dark(STEAM, silence(0.08, 12), Leg(0.02, 12, "underway")), *AHEAD], "info", "fading"),
        "a hole, at anchor": ([dark(STILL, silence(0.2), Leg(0.02, 0, "anchored")), *others()], "low", "others well"),
        "heard briefly": ([dark(Leg(0.5, 0, "anchored")), *others()], "info", "faint"),
        "in an outage": ([dark(TOW, silence(7), TOW, ship_type=FISHER), *OUTAGE], "info", "hardly any"),
        "in a local outage": ([dark(TOW, silence(7), TOW), *OUTAGE, FAR_OFF[0].assign(mmsi=99)], "info", "hardly any"),
        "in port": ([dark(Leg(3, 0, "moored"), silence(8), STILL, **QUAY), *FAR_OFF], "info", "in port"),
        "a yacht": ([dark(STEAM, ship_type=YACHT), *AHEAD], "info", "yacht"),
    },
    "loitering": {
        "a tanker at sea": ([dark(DRIFT, ship_type=TANKER)], "low", "A tanker drifted"),
        "off a port": ([dark(DRIFT, lat=18.62, lon=-66.12)], "info", "wait for a berth"),
        "a tug": ([dark(DRIFT, ship_type=TUG)], "info", "a tug"),
        "a cruise ship": ([dark(DRIFT, ship_type=PASSENGER)], "info", "timetable"),
    },
    "encounter": {
        f"{one} with {other} at {metres} m": (
            [dark(leg, ship_type=one), beside(metres, leg, ship_type=other)], severity, words
        )
        for one, other, metres, leg, severity, words in [
            (TANKER, TANKER, 60, STILL, "high", "side by side"),
            (TANKER, TANKER, 450, STILL, "low", "450 m apart"),
            (CARGO, FISHER, 60, DRIFT, "high", "transshipment"),
            (YACHT, CARGO, 60, DRIFT, "low", "A yacht and a cargo ship"),
            (TUG, TANKER, 60, DRIFT, "info", "daily work"),
            (YACHT, YACHT, 60, STILL, "info", "yachts"),
            (PASSENGER, OTHER, 60, STILL, "info", "work site"),
            (FISHER, FISHER, 300, DRIFT, "info", "shared a ground"),
        ]
    },
}  # fmt: skip


def verdicts(alert, voyages, **options):
    rows = events_of(*(each.assign(lat=each.lat + (each.lat < 1)) for each in voyages), **options)  # off Null Island
    return list(rows[(rows.type == alert) & (rows.mmsi == 1)][["severity", "reason"]].itertuples(index=False))


@pytest.mark.parametrize(("alert", "name"), [(alert, name) for alert in SCENARIOS for name in SCENARIOS[alert]])
def test_severity(alert, name):
    voyages, severity, words = SCENARIOS[alert][name]
    (found,) = verdicts(alert, voyages)
    assert found.severity == severity and words in found.reason, found


def test_a_fishing_vessel_that_falls_silent_near_a_closed_zone_ranks_high():
    (found,) = verdicts("gap", [dark(TOW, ship_type=FISHER), *others()], zones=CLOSED)
    assert found.severity == "high" and "Bank" in found.reason


def test_a_gap_that_passes_the_threshold_during_an_outage_opens_as_info():
    rows = all_versions(dark(STILL), *others(Leg(8.2, 0, "anchored"), silence(7), STILL))
    assert list(rows[(rows.type == "gap") & (rows.mmsi == 1)].severity) == ["info", "info"]


@pytest.mark.parametrize("alert", ALERTS)
def test_every_alert_has_a_last_rule_and_every_reason_is_one_sentence(alert):
    assert alert.severities[-1].applies(None)
    for sentence in (alert.meaning, *(re.sub("{.*?}", "X", rule.reason) for rule in alert.severities)):
        assert sentence[0].isupper() and sentence.endswith(".") and ". " not in sentence


@pytest.mark.parametrize(
    ("minutes", "signal", "sparse"),
    [
        (range(200), ABRUPT, False),
        (range(0, 200, 3), ABRUPT, False),
        (range(0, 200, 20), ABRUPT, True),
        ([*range(200), 205], STEADY, False),
        ([*range(200), 212], FADING, False),
        ([*range(100), *range(140, 200)], FAINT, True),
        ([*range(200), *range(900, 930)], FAINT, True),
        ([minute for minute in range(700) if minute % 60 < 8], STEADY, True),
    ],
)
def test_signals(minutes, signal, sparse):
    heard_in, times = np.zeros(1, HEARD_IN), np.array(minutes) * MINUTE_MS
    for before_t, t in zip([-(10**12), *times.tolist()], times.tolist(), strict=False):
        note_report(heard_in[0], before_t, t)
    assert [each[0] for each in signals_of(heard_in, np.full(1, 10, np.float32))] == [signal, sparse]


def mismatches(track, *profiles):
    """The alert's versions, if these profiles fall due in turn, an hour apart and each in a batch of its own."""
    (windows, labels, gears), config, found = labelled([track]), PipelineConfig(), []
    stage = GivenLabels(CLASSES, config)
    due = dict(zip(range(3, 99, 2), profiles, strict=False))
    for number in range(len(windows)):
        one, vessels = windows.select(part := slice(number, number + 1)), None
        if number in due:
            values = {"mismatch": True, "vessel_type": "fishing", "moving_fixes": 200, "fishing_min": 0} | due[number]
            vessels = VESSELS.rows(
                mmsi=[1],
                track_id=track_ids(one.headers),
                timestamp=one.last_points["t"],
                **{name: [value] for name, value in values.items()},
            )
        out = stage.run(one, replace(labels, probabilities=labels.probabilities[part]), gears[part], vessels)
        found += out.tables["events"]
    rows = pa.concat_tables(found).to_pylist()
    return [(row["version"], row["severity"]) for row in rows if row["type"] == "type_mismatch"]


def test_a_type_mismatch_is_one_alert_that_more_evidence_can_raise_or_withdraw():
    yacht = dark(PASSAGE, TOW, ship_type=YACHT)
    assert mismatches(yacht, {}, {}) == [(1, "low"), (2, "low")]
    assert mismatches(yacht, {}, {"fishing_min": 150}) == [(1, "low"), (2, "high")]
    assert mismatches(yacht, {}, {"mismatch": False}) == [(1, "low"), (2, "info")]
    assert mismatches(yacht, {"moving_fixes": 40}, {"mismatch": None}) == []


def test_a_ship_that_never_left_its_berth_is_no_mismatch():
    assert mismatches(dark(Leg(5, 0, "moored")), {}, {}) == []
