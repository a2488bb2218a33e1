"""Voyages written as legs, through the whole engine with the shipped models."""

import numpy as np
import pandas as pd
import pytest

import wakeline
from pipeline.fishing.speeds import BIN_KN, BINS, CREEPS, TOWS, UNKNOWN, count, working_kn
from tests.events.voyages import START, Leg, silence, voyage

FISHING, CARGO = 30, 70
SKAGEN = {"lat": 57.717, "lon": 10.59}


def sail(hours, knots, course=90, status=None):
    return Leg(hours, knots, None, course, status)


def tows(knots=3, status=None):
    return [sail(1, knots, course, status) for course in (0, 170, 10)]


def string(course):
    return sail(0.5, 0.7, course), sail(0.25, 7, course + 100)


OUT, TRAWL = sail(1, 10), [sail(1, 10), *tows(), sail(1, 10)]
POTS, STRINGS = [sail(1, 7), *string(0), *string(90)], [(1, 1.5), (1.75, 2.25)]
LONGLINE = [sail(3, 7), sail(3, 0.8, 180), sail(7, 3, 270)]
DREDGE = [sail(0.025, 2, course) for course in (0, 180) * 60]
SCENES = {
    "a tow": (TRAWL, {}, [(1, 4)]),
    "one report an hour": (TRAWL, {"every_s": 3600}, [(0.5, 3.5)]),
    "no declared type": ([OUT, *tows(), *tows(), *tows(), OUT], {"ship_type": 0}, [(1, 10)]),
    "across the antimeridian": (TRAWL, {"lat": 45, "lon": 179.83}, [(1, 4)]),
    "strings of pots": ([*POTS, *string(200)], {}, [*STRINGS, (2.5, 3)]),
    "a spurt is no break": ([OUT, *tows(), sail(1 / 60, 8), *tows(), OUT], {}, [(1, 7.02)]),
    "a silence is one": ([OUT, *tows(), silence(5), *tows(), OUT], {}, [(1, 4), (9, 12)]),
    "slowing for five minutes": ([OUT, sail(5 / 60, 3), OUT], {}, []),
    "a trawler that then drifts": ([OUT, *tows(), sail(3, 0.8), OUT], {}, [(1, 4)]),
    "a netter that lies to its net": ([*POTS, sail(1.5, 0), OUT], {}, [*STRINGS, (2.5, 4)]),
    "and one that stays a day": ([*POTS, sail(20, 0), OUT], {}, STRINGS),
    "and one that drifts between hauls": ([*POTS, sail(6, 0.3), *POTS], {}, [*STRINGS, (9.5, 10), (10.25, 10.75)]),
    "a night at anchor before a tow": ([sail(11, 0.1), sail(0.3, 8), *tows(), OUT], {}, [(11.3, 14.3)]),
    "a longliner sets, soaks and hauls": (LONGLINE, {"gear": "longline"}, [(0, 13)]),
    "a dredger that keeps to one spot": ([OUT, *DREDGE, OUT], {}, [(1, 4)]),
    "leaving a harbour slowly": ([sail(1, 0), sail(0.5, 2.5, 120), OUT], SKAGEN, []),
    "switching off on the way in": ([sail(0.6, 10), sail(0.25, 3)], {"lat": 56.1, "lon": 7.9}, []),
    "a cargo ship": (TRAWL, {"ship_type": CARGO}, []),
    "a survey": ([OUT, *tows(status=3), OUT], {"ship_type": 0}, []),
    "a status of fishing": ([OUT, *tows(status=7), OUT], {"ship_type": 90}, [(1, 4)]),
    "a net buoy": ([sail(6, 1.2)], {"name": "NET-07 80%"}, []),
}  # fmt: skip
MMSIS = {name: 219_000_001 + number for number, name in enumerate(SCENES)}


def reports_of(names):
    usual = {"ship_type": FISHING, "lat": 56, "lon": 7.3}
    fleet = [voyage(*SCENES[name][0], mmsi=MMSIS[name], **usual | SCENES[name][1]) for name in names]
    return pd.concat(fleet).drop(columns="label")


@pytest.fixture(scope="module")
def results():
    return wakeline.analyse(reports_of(SCENES))


def hours(rows):
    return (rows[["start", "end"]] - pd.Timestamp(START, tz="UTC")).to_numpy() / np.timedelta64(1, "h")


@pytest.mark.parametrize("name", SCENES)
def test_hauls(results, name):
    found = hours(results.hauls[results.hauls.mmsi == MMSIS[name]])
    np.testing.assert_allclose(found, np.reshape(SCENES[name][2], (-1, 2)), atol=2 / 60)


def test_every_table_tells_the_same(results):
    hauls, events = results.hauls, results.events[results.events.type == "fishing"]
    joined = hauls.merge(events, on="event_id", suffixes=("", "_event"))
    assert len(joined) == len(hauls) and (joined.start < joined.end_event).all()
    labelled = set(results.activities.query("activity == 'fishing'").mmsi)
    # A label cannot know that the boat is about to switch off.
    assert set(events.mmsi) == set(hauls.mmsi) == labelled - {MMSIS["switching off on the way in"]}
    assert results.summary["fishing_h"] == pytest.approx(hauls.duration_h.sum(), abs=0.01)
    assert results.vessels.fishing_min.sum() / 60 == pytest.approx(hauls.duration_h.sum())
    assert set(hauls.flag) == {"DNK"} and hauls.confidence.between(0.5, 1).all()
    assert hauls[hauls.mmsi == MMSIS["a tow"]].distance_m.item() == pytest.approx(9 * 1852, rel=0.03)
    np.testing.assert_allclose(results.activities.filter(regex="^p_").dropna().sum(axis=1), 1, atol=1e-5)


def test_positions_outrank_one_slow_report():
    reports = voyage(sail(3, 11), every_s=600, lat=45, lon=-30).drop(columns=["label", "gear"])
    assert wakeline.analyse(
        reports.assign(sog=np.where(np.arange(len(reports)) == 9, 3, 11)), fishing_vessels="all"
    ).hauls.empty


def test_a_feed_of_fishing_vessels_needs_no_evidence():
    assert len(wakeline.analyse(reports_of(["a cargo ship"]), fishing_vessels="all").hauls) == 1


@pytest.mark.parametrize(
    ("minutes_at", "least_kn", "most_kn", "manner"),
    [
        ({}, -np.inf, 4.9, UNKNOWN),
        ({6: 60}, -np.inf, 3.7, UNKNOWN),
        ({7: 60, 0.6: 60}, -np.inf, 2, CREEPS),
        ({10: 60, 3.3: 200, 3.6: 200, 1: 100}, 2.75, 4, TOWS),
        ({11.5: 300, 6.3: 400, 6.6: 400}, 5.75, 7, TOWS),  # a beam trawler
        ({3.3: 9000}, 2.75, 4, TOWS),  # never seen steaming, and for longer than is remembered
    ],
)
def test_a_vessels_own_speeds(minutes_at, least_kn, most_kn, manner):
    minutes = np.zeros(BINS, np.uint16)
    for knots, spent in minutes_at.items():
        for _ in range(spent // 20):
            count(minutes, knots, 20)
    assert working_kn(minutes, 0.6) == pytest.approx((least_kn, most_kn, manner), abs=1.1 * BIN_KN)


def test_a_survey_ship_does_not_fish(shared):
    results = wakeline.analyse(shared / "cases/tracks/survey-lines.csv")
    assert results.hauls.empty and set(results.events.type) == {"underway"}
