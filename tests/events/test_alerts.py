"""Each alert: scenarios that must raise it, and near misses that must not."""

import numpy as np
import pytest
import shapely

from pipeline.alerts.catalogue import AlertSettings
from pipeline.places.closures import Closure
from pipeline.places.zones import Area, Zones
from pipeline.units import DEGREE_M
from tests.events.voyages import Leg, assert_spans, events_of, silence, voyage

PASSAGE, DRIFT = Leg(2, 12, "underway"), Leg(3, 1, "underway")
MILE = 1852 / DEGREE_M


def beside(metres, *legs, mmsi=2, lat=0.0, **options):
    return voyage(*legs, mmsi=mmsi, lat=lat + metres / DEGREE_M, name=f"BOAT {mmsi}", **options)


def twin(*legs, start="2024-03-01 01:00:30"):
    return voyage(*legs, lat=20, start=start)


QUAY = {"lat": 51.9, "lon": 4.48}
SWING = Leg(3, 0.1, "anchored")
SCENARIOS = {
    "gap": {
        "silent for 6 hours": ([voyage(PASSAGE, silence(6, 10), PASSAGE)], [(2, 8)]),
        "silent for less": ([voyage(PASSAGE, silence(5.9, 10), PASSAGE)], []),
        "never back": ([voyage(PASSAGE, silence(9)), beside(9000, Leg(11, 12, "underway"))], [(2, 11)]),
        "not yet for long when the input ends": ([voyage(PASSAGE), beside(9000, Leg(7.9, 12, "underway"))], []),
    },
    "loitering": {
        "adrift": ([voyage(PASSAGE, DRIFT, PASSAGE)], [(2, 5)]),
        "with a short burst": ([voyage(Leg(1.5, 1, "underway"), Leg(0.1, 4, "underway"), DRIFT)], [(0, 4.6)]),
        "too short": ([voyage(PASSAGE, Leg(1.9, 1, "underway"), PASSAGE)], []),
        "too fast": ([voyage(PASSAGE, Leg(3, 2.2, "underway"), PASSAGE)], []),
        "at anchor": ([voyage(PASSAGE, SWING, PASSAGE)], []),
        "moored": ([voyage(PASSAGE, Leg(3, 0, "moored"), PASSAGE)], []),
        "fishing": ([voyage(PASSAGE, Leg(3, 1, "fishing"), PASSAGE)], []),
        "unknown": ([voyage(Leg(3, 1, None))], []),
        "a ferry's calls": ([voyage(*[Leg(0.15, 0, "underway"), Leg(0.15, 8, "underway")] * 14)], []),
        "a harbour launch": ([voyage(*[Leg(0.3, 0, "moored"), Leg(0.05, 9, "moored")] * 14)], []),
        "getting nowhere": ([voyage(PASSAGE, Leg(3, 0, "underway"), PASSAGE)], []),
        "fast on average": ([voyage(*[Leg(0.9, 1.5, "underway"), Leg(0.15, 14, "underway")] * 4)], []),
        "until a dash": ([voyage(DRIFT, Leg(0.2, 25, "underway"), Leg(1, 1, "underway"))], [(0, 3)]),
        "slow only when heard": ([voyage(*[Leg(0.1, 1, "underway"), silence(1, 10)] * 5)], []),
    },
    "status_mismatch": {
        "moored at 10 knots": ([voyage(Leg(1, 0, "moored", status=5), Leg(2, 10, "underway", status=5))], [(1, 3)]),
        "set right in time": ([voyage(Leg(0.9, 10, "underway", status=5), Leg(2, 10, "underway", status=0))], []),
        "swinging at anchor": ([voyage(Leg(8, 0.3, "anchored", status=1))], []),
        "underway at a berth": ([voyage(Leg(7, 0, "moored", status=0))], [(0, 7)]),
        "the same for a short call": ([voyage(Leg(5, 0, "moored", status=0))], []),
        "no status": ([voyage(Leg(7, 0, "moored"), PASSAGE)], []),
    },
    "encounter": {
        "adrift together": ([voyage(DRIFT), beside(450, DRIFT)], [(0, 3)]),
        "alone at anchor": ([voyage(SWING), beside(100, SWING)], [(0, 3)]),
        "over the antimeridian": ([voyage(DRIFT, lon=179.98), beside(100, DRIFT, lon=179.982)], [(0, 3)]),
        "over a cell border": ([beside(-200, DRIFT, mmsi=1), beside(200, DRIFT)], [(0, 3)]),
        "over midnight": ([beside(m, DRIFT, mmsi=m, start="2024-03-01 22:30") for m in (1, 99)], [(22.5, 25.5)]),
        "heard twice an hour": ([voyage(DRIFT, every_s=1800), beside(300, DRIFT, every_s=1200)], [(0, 3)]),
        "too far": ([voyage(DRIFT), beside(550, DRIFT)], []),
        "too short": ([voyage(Leg(1.9, 1, "underway"), PASSAGE), beside(100, DRIFT)], []),
        "in convoy": ([voyage(Leg(3, 2.5, "underway")), beside(100, Leg(3, 2.5, "underway"))], []),
        "as still as if moored": ([voyage(Leg(3, 0, "moored")), beside(60, Leg(3, 0, "moored"))], [(0, 3)]),
        "one unheard for a while": (
            [voyage(*[DRIFT] * 3), beside(60, DRIFT, silence(2, 1), Leg(4, 1, None))],
            [(0, 9)],
        ),
        "twice": ([voyage(*[DRIFT] * 4), beside(60, DRIFT, silence(4, 1), Leg(5, 1, None))], [(0, 3), (7, 12)]),
        "at a quay": ([beside(m, Leg(3, 0, "moored"), mmsi=m, **QUAY) for m in (1, 30)], []),
        "in an anchorage": ([beside(m, SWING, mmsi=m) for m in (1, 300, 1300, 2300)], []),
        "beside a marina": (
            [beside(m, SWING if m < 500 else Leg(3, 0, "moored"), mmsi=m) for m in (1, 300, 900, 910, 920)],
            [],
        ),
    },
    "shared_mmsi": {
        "two ships": ([voyage(Leg(4, 12, "underway")), twin(PASSAGE)], [(1, 3)]),
        "one that jumped": ([voyage(Leg(1, 12, "underway")), twin(PASSAGE)], []),
        "one that jumped and came back": (
            [voyage(Leg(1, 12, "underway"), silence(2.1, 12), PASSAGE), twin(PASSAGE)],
            [],
        ),
        "a brief fault": ([voyage(Leg(4, 12, "underway")), twin(Leg(0.3, 12, "underway"))], []),
    },
}


@pytest.mark.parametrize(("alert", "name"), [(alert, name) for alert in SCENARIOS for name in SCENARIOS[alert]])
def test_alerts(alert, name):
    voyages, expected = SCENARIOS[alert][name]
    rows = events_of(*voyages)
    within_min = 10.1 if alert == "encounter" else 3
    assert_spans(rows[rows.type == alert], [(alert, *hours) for hours in expected], within_min)


@pytest.mark.parametrize("label", ["in_port", None])
def test_a_marina_raises_nothing_under_a_model_that_knows_no_stays(label):
    boats = [beside(metres, Leg(4, 0, label), mmsi=metres) for metres in range(10, 60, 10)]
    assert set(events_of(*boats, classes=("in_port", "at_sea")).type) <= {"in_port"}


def zone(closure=None, name="Bank", west=6, east=15):
    """From `west` to `east` miles along the equator."""
    return Area(name, shapely.box(west * MILE, -MILE, east * MILE, MILE), closure)


TOW = Leg(7, 3, "fishing")
ON_THE_BORDER = [Leg(0.5, 12, "underway"), *[Leg(0.1, 1, "underway", c) for c in (90, 270, 270, 90)] * 5]
ZONE_SCENARIOS = {
    "zone_visit": {
        "through": ([zone()], voyage(PASSAGE), [(0.5, 1.25)]),
        "past": ([zone()], voyage(PASSAGE, lat=1.01 * MILE), []),
        "overlapping zones": ([zone(), zone(name="Reef", west=12, east=18)], voyage(PASSAGE), [(0.5, 1.25), (1, 1.5)]),
        "two features of one zone": ([zone(), zone(west=12, east=18)], voyage(PASSAGE), [(0.5, 1.5)]),
        "there and back": ([zone()], voyage(PASSAGE, Leg(2, 12, "underway", 270)), [(0.5, 1.25), (2.75, 3.5)]),
        "lying on the border": ([zone()], voyage(*ON_THE_BORDER), [(0.5, 2.3)]),
        "falls silent inside": ([zone()], voyage(Leg(1, 12, "underway")), [(0.5, 1)]),
    },
    "zone_fishing": {
        "closed": ([zone(Closure())], voyage(TOW), [(2, 5)]),
        "open": ([zone()], voyage(TOW), []),
        "slow passage": ([zone(Closure())], voyage(Leg(7, 3, "underway")), []),
        "a tanker that looks like fishing": ([zone(Closure())], voyage(TOW, ship_type=80), []),
        "passage after fishing": ([zone(Closure())], voyage(Leg(1.9, 3, "fishing"), PASSAGE), []),
        "fishing outside": ([zone(Closure())], voyage(TOW, lat=1.01 * MILE), []),
        "in season": ([zone(Closure(1101, 301))], voyage(TOW), [(2, 5)]),
        "a day after the season": ([zone(Closure(1101, 229))], voyage(TOW), []),
        "the season begins": ([zone(Closure(302, 601))], voyage(TOW, start="2024-03-01 21:00"), [(24, 26)]),
        "another year's closure": ([zone(Closure(2023_01_01, 2023_12_31))], voyage(TOW), []),
        "banned gear": ([zone(Closure(gears=("trawl",)))], voyage(TOW, gear="trawl"), [(2, 5)]),
        "allowed gear": ([zone(Closure(gears=("trawl",)))], voyage(TOW, gear="longline"), []),
        "unknown gear": ([zone(Closure(gears=("trawl",)))], voyage(TOW), []),
    },
}


@pytest.mark.parametrize(("alert", "name"), [(a, name) for a in ZONE_SCENARIOS for name in ZONE_SCENARIOS[a]])
def test_zone_alerts(alert, name):
    areas, track, expected = ZONE_SCENARIOS[alert][name]
    rows = events_of(track, zones=Zones(tuple(areas)))
    rows = rows[rows.type == alert]
    assert_spans(rows, [(alert, *hours) for hours in expected], within_min=15 if "border" in name else 3)
    assert set(rows.zone) <= {area.name for area in areas}


def only(kind, *voyages, **options):
    rows = events_of(*voyages, **options)
    (row,) = rows[rows.type == kind].itertuples()
    return row


def test_a_gap_says_where_how_far_and_after_what():
    gap = only("gap", voyage(Leg(3, 3, "fishing"), silence(10, 6), PASSAGE))
    measured = (gap.lon / MILE, gap.end_lon / MILE, gap.distance_m / 1852, gap.mean_speed_kn)
    assert measured == pytest.approx((9, 69, 60, 6), rel=0.01)
    assert (gap.previous_activity, gap.version) == ("fishing", 2)


def test_a_gap_with_no_return_has_no_distance():
    gap = only("gap", voyage(PASSAGE), beside(9000, Leg(11, 12, "underway")))
    assert gap.cut_short and np.isnan([gap.end_lat, gap.distance_m, gap.mean_speed_kn]).all()


def test_a_gap_can_be_shorter_than_the_silence_that_ends_events():
    gap = only("gap", voyage(PASSAGE, silence(1.5, 12), PASSAGE), alerts=AlertSettings(gap_h=1))
    assert (gap.duration_h, gap.previous_activity) == (pytest.approx(1.5, abs=0.02), "underway")


def test_an_encounter_names_both():
    met = only("encounter", voyage(DRIFT, name="É" * 30), beside(200, DRIFT))
    assert (met.mmsi, met.name, met.other_mmsi, met.other_name) == (1, "É" * 20, 2, "BOAT 2")
    assert (met.separation_m, met.mean_speed_kn) == pytest.approx((200, 1), rel=0.03)


def test_an_encounter_is_cut_short_by_a_silence_and_not_by_parting():
    stays = beside(200, DRIFT, DRIFT, DRIFT)
    assert only("encounter", voyage(DRIFT, silence(5, 12), PASSAGE), stays).cut_short
    assert not only("encounter", voyage(DRIFT, PASSAGE), stays).cut_short


def test_a_shared_mmsi_gives_both_places():
    both = only("shared_mmsi", voyage(Leg(4, 12, "underway")), twin(PASSAGE))
    assert (both.lat, both.other_lat) == pytest.approx((20, 0), abs=0.01)
    assert both.other_track_id == "1-1709251200" != both.track_id


def test_zone_fishing_and_mismatch_say_what_was_wrong():
    track = voyage(Leg(7, 3, "fishing", status=1), gear="trawl", ship_type=30)
    assert only("zone_fishing", track, zones=Zones((zone(Closure()),))).gear == "trawl"
    assert only("status_mismatch", track).nav_status == 1
