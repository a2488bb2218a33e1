from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pytest
from pytest import approx

import wakeline
from pipeline.engine.config import PipelineConfig
from pipeline.geo import distance_m
from pipeline.reports import REPORTS
from pipeline.tracks.settings import TrackSettings
from pipeline.units import HOUR_MS
from tests.engine.archives import Archive, archived
from tests.engine.test_live import Feed, berthed
from tests.places.routes import (
    BARBOURS_CUT,
    BOLIVAR_ROADS,
    BREST,
    DOUARNENEZ,
    FERRY,
    FISHER,
    FREEPORT,
    GALVESTON,
    HOUSTON_ROADS,
    ILE_LONGUE,
    SINCO,
    START,
    THE_GULF,
    TUG,
    UNNAMED_COVE,
    YACHT,
    Route,
    calls_of,
    hours_at,
    tables_of,
)

OFF_GALVESTON, IN_GALVESTON_CHANNEL = (29.24, -94.72), (29.313, -94.785)
BEYOND_HOUSTON_ROADS, OFF_PORT_HEDLAND, LANVEOC_PIER = (29.082, -94.706), (-20.135, 118.523), (48.2919, -4.4668)
WILD_COVE, THE_SOUND = (53.0665, -129.1155), (53.03, -129.164)
GROUND, TOWED = (28.9, -94.5), (28.9, -94.3)
CASES = Path(__file__).with_name("cases")


def to_houston():
    route = Route(FREEPORT).stay(3).sail(HOUSTON_ROADS).stay(10, "anchored").sail(BOLIVAR_ROADS).stay(2, "anchored")
    return route.sail(SINCO).stay(8).sail(BARBOURS_CUT).stay(5).sail(THE_GULF)


def test_a_call_joins_the_wait_the_berths_and_the_shift():
    calls, voyages = tables_of(to_houston())
    left, (waiting, berthing, call) = calls.iloc[1], (row for _, row in calls[2:].iterrows())
    assert (left.port, left.began_before, left.previous_port, left.cut_short) == ("Freeport", True, None, False)
    assert (call.port, call.unlocode, call.country, call.previous_port) == ("Houston", "USHOU", "USA", "Freeport")
    assert (call["name"], call.flag, call.berths, call.began_before, call.cut_short) == ("ALBA", "USA", 2, False, False)
    assert [call.waited_h, call.anchored_h, call.moored_h] == approx([12, 12, 13], abs=0.3)
    assert (call.lat, call.lon) == approx(SINCO, abs=0.001)
    assert [(row.version, row.berths, row.is_closed) for row in (waiting, berthing, call)] == [
        (1, 0, False), (2, 1, False), (3, 2, True)
    ]  # fmt: skip
    assert waiting.call_id == berthing.call_id == call.call_id and pd.isna([waiting.berthed, berthing.end]).all()

    (voyage,) = voyages.itertuples()
    assert (voyage.from_port, voyage.to_port, voyage.start, voyage.end) == ("Freeport", "Houston", left.end, call.start)
    assert voyage.distance_m == approx(distance_m(*FREEPORT, *HOUSTON_ROADS), rel=0.02)
    assert (voyage.fishing_h, voyage.silent_h) == (0, 0)


def trip(ship_type, to, label="underway"):
    return Route(GALVESTON, ship_type).stay(2).sail(to, 5, label)


SCENARIOS = {
    "passing a port": (lambda: Route(THE_GULF).sail(GALVESTON).sail(THE_GULF), []),
    "taking a pilot in the roads": (
        lambda: Route(THE_GULF).sail(HOUSTON_ROADS).stay(0.6, "anchored").sail(THE_GULF), []
    ),
    "a ship held as briefly as in a lock": (lambda: Route(THE_GULF).sail(GALVESTON).stay(0.7).sail(THE_GULF), []),
    "a ferry that stays as long": (
        lambda: Route(THE_GULF, 60).sail(GALVESTON).stay(0.7).sail(THE_GULF), [("Galveston", 1)]
    ),
    "waiting off Galveston for Houston": (
        lambda: Route(BOLIVAR_ROADS).stay(5, "anchored").sail(SINCO).stay(3), [("Houston", 1)]
    ),
    "waiting off Houston for Galveston": (
        lambda: Route(HOUSTON_ROADS).stay(5, "anchored").sail(GALVESTON).stay(3), [("Galveston", 1)]
    ),
    "only at anchor": (lambda: Route(HOUSTON_ROADS).stay(5, "anchored").sail(THE_GULF), [("Houston", 0)]),
    "at anchor on the open sea": (lambda: Route(THE_GULF).stay(5, "anchored"), []),
    "just beyond the listed roads": (lambda: Route(BEYOND_HOUSTON_ROADS).stay(5, "anchored"), [("Houston", 0)]),
    "a yacht there": (lambda: Route(BEYOND_HOUSTON_ROADS, YACHT).stay(8, "anchored"), []),
    "a long wait, with no type": (lambda: Route(OFF_PORT_HEDLAND, 0).stay(8, "anchored"), [("Port Hedland", 0)]),
    "a boat of no type under an island": (lambda: Route((33.479, -118.544), 0).stay(8, "anchored"), []),
    "a yacht switched off in a wild cove": (
        lambda: Route((53.056, -129.13), YACHT).sail(WILD_COVE, 4).stay(0.05).silent(13).stay(0.05).sail(THE_SOUND), []
    ),
    "a short wait, with no type": (lambda: Route(OFF_PORT_HEDLAND, 0).stay(3, "anchored"), []),
    "at a pier that is mapped as land": (
        lambda: Route(BREST, 0).sail(LANVEOC_PIER).stay(2.5).sail(BREST), [("Lanvéoc", 1)]
    ),
    "one slow report at the quay": (lambda: Route(OFF_GALVESTON, FISHER).sail(GALVESTON).stay(0.05), []),
    "switched off, and away at once": (
        lambda: Route(GALVESTON, FISHER).stay(1).silent(9).stay(0.05).sail(THE_GULF, 35), [("Galveston", 1)]
    ),
    "a ferry, from its second stop at each pier": (
        lambda: Route(BREST, FERRY).shuttle(ILE_LONGUE, 6).sail(ILE_LONGUE), [("Roscanvel", 1), ("Brest", 1)] * 2
    ),
    "an undeclared one, from its third": (
        lambda: Route(BREST, 0).shuttle(ILE_LONGUE, 6).sail(ILE_LONGUE), [("Roscanvel", 1), ("Brest", 1)]
    ),
    "a tug that stops as often": (lambda: Route(BREST, TUG).shuttle(ILE_LONGUE, 6).sail(ILE_LONGUE), []),
    "a ferry that stops as often at sea": (lambda: Route(GROUND, FERRY).shuttle(TOWED, 6).sail(TOWED), []),
    "from one port to the next": (
        lambda: Route(GALVESTON).stay(3).sail(SINCO).stay(3), [("Galveston", 1), ("Houston", 1)]
    ),
    "out to anchor and back to the berth": (
        lambda: Route(SINCO).stay(3).sail(HOUSTON_ROADS).stay(5, "anchored").sail(SINCO).stay(3), [("Houston", 2)]
    ),
    "a tug's job in its harbour": (
        lambda: trip(TUG, IN_GALVESTON_CHANNEL).sail(GALVESTON, 5).stay(2), [("Galveston", 1)]
    ),
    "a day's sail": (lambda: trip(YACHT, OFF_GALVESTON).sail(GALVESTON).stay(2), [("Galveston", 1)] * 2),
    "angling in the outer roads": (
        lambda: trip(YACHT, HOUSTON_ROADS).stay(3, "anchored").sail(GALVESTON).stay(2), [("Galveston", 1)] * 2
    ),
}  # fmt: skip


@pytest.mark.parametrize("name", SCENARIOS)
def test_what_is_a_call(name):
    route, expected = SCENARIOS[name]
    calls, voyages = tables_of(route())
    closed = calls[calls.is_closed]
    assert list(zip(closed.port, closed.berths, strict=True)) == expected
    assert set(calls.call_id) == set(closed.call_id) and len(voyages) == max(len(expected) - 1, 0)


def test_a_boat_that_is_switched_off_at_its_berth_has_one_call():
    (call,) = calls_of(
        Route(OFF_GALVESTON, FISHER).sail(GALVESTON).stay(1).silent(60).stay(1).sail(THE_GULF)
    ).itertuples()
    assert (call.port, call.berths, call.began_before, call.cut_short) == ("Galveston", 1, False, False)
    assert [call.duration_h, call.moored_h] == approx([62, 62], abs=0.2)


def test_a_boat_that_switches_off_as_it_berths_has_a_call():
    (call,) = calls_of(Route(OFF_GALVESTON, FISHER).sail(GALVESTON).stay(0.1)).itertuples()
    assert (call.port, call.berths, call.cut_short) == ("Galveston", 1, True)


def test_a_trip_has_the_hours_of_its_hauls():
    ground, towed = (28.9, -94.5), (28.9, -94.3)
    route = Route(GALVESTON, FISHER).stay(2).sail(ground, 9).sail(towed, 3, "fishing").sail(ground, 3, "fishing")
    calls, voyages = tables_of(route.sail(GALVESTON, 9).stay(3))
    assert calls.is_closed.sum() == 2 and voyages.fishing_h.tolist() == approx([7], abs=0.5)


def at_sea(route):
    return route.sail(GROUND, 9).sail(TOWED, 3, "fishing").sail(GROUND, 3, "fishing").sail(HOUSTON_ROADS, 9)


@pytest.mark.parametrize("leaves", [None, "Galveston"])
@pytest.mark.parametrize("arrives", [None, "Galveston"])
def test_a_trip_needs_no_call_at_either_end(leaves, arrives):
    route = at_sea(Route(GALVESTON, FISHER).stay(2) if leaves else Route(HOUSTON_ROADS, FISHER))
    end_h = route.sail(GALVESTON, 9).hours if arrives else route.hours
    (trip,) = tables_of(route.stay(3) if arrives else route)[1].itertuples()
    assert (trip.from_port, trip.to_port, trip.name, trip.fishing_h) == (leaves, arrives, "ALBA", approx(7, abs=0.5))
    assert (hours_at(trip.start), hours_at(trip.end)) == approx((2 if leaves else 0, end_h), abs=0.1)


def test_a_ferry_within_one_port_makes_voyages():
    calls, voyages = tables_of(Route(GALVESTON, FERRY).shuttle((29.3275, -94.772), 6).sail(OFF_GALVESTON))
    assert calls[calls.is_closed].port.tolist() == ["Galveston"] * 4 and len(voyages) == 3


def test_a_harbour_takes_the_name_of_its_town_and_keeps_its_id():
    (call,) = calls_of(Route(DOUARNENEZ, FISHER).stay(2)).itertuples()
    assert (call.port, call.country, call.port_id) == ("Douarnenez", "FRA", "harbour-48.075N-4.325W")


def test_a_yacht_in_a_wild_cove_is_at_anchor_and_makes_no_harbour():
    results = wakeline.analyse(CASES / "anchored-in-cove.csv")
    assert results.events.type.tolist() == ["underway", "anchored", "underway"] and results.port_calls.empty


@pytest.mark.parametrize("left_out", [[], ["sog", "cog"]])
def test_a_ferry_that_leaves_reception_at_speed_has_not_stopped(left_out):
    events = wakeline.analyse(pd.read_csv(CASES / "out-of-range-and-back.csv").drop(columns=left_out)).events
    stays = events[events.type.isin(["moored", "anchored"])]
    assert stays.lat.tolist() == approx([1.2703] * 2, abs=0.0002) and stays.duration_h.sum() < 1.5


def test_a_voyage_counts_its_silences():
    route = Route(GALVESTON, FISHER).stay(1).silent(10).stay(1).sail(HOUSTON_ROADS).silent(9, (28.8, -95.1))
    calls, voyages = tables_of(route.sail(FREEPORT).stay(1).silent(20).stay(1))
    (voyage,) = voyages.itertuples()
    assert (voyage.silent_h, hours_at(voyage.start)) == approx((9, 12), abs=0.1)
    assert voyage.distance_m > distance_m(*GALVESTON, *FREEPORT) and calls.cut_short.iloc[-1]


def test_an_unknown_harbour_has_a_stable_id_and_a_description():
    lat, lon = UNNAMED_COVE
    one, other = (calls_of(Route(at, FISHER).stay(2)).iloc[0] for at in (UNNAMED_COVE, (lat + 0.001, lon + 0.003)))
    assert one.port_id == other.port_id == "harbour-29.575N-94.275W"
    assert one.port.startswith("harbour ") and " km " in one.port and one.unlocode is None


@pytest.fixture(scope="module")
def traffic():
    boat = Route(GALVESTON, FISHER, 366_000_002).stay(2).silent(9).stay(1).sail(HOUSTON_ROADS).silent(5)
    routes = to_houston(), boat.sail(GALVESTON).stay(3), Route(SINCO, TUG, 366_000_003).stay(2)
    lost = at_sea(at_sea(Route(HOUSTON_ROADS, FISHER, 366_000_004)).silent(22.5))
    routes += lost, Route(BREST, FERRY, 366_000_005).shuttle(ILE_LONGUE, 22).sail(ILE_LONGUE)
    return pa.concat_tables(REPORTS.conform(route.reports()) for route in routes).sort_by("timestamp")


def test_live_appended_and_in_one_run_give_the_same_calls(traffic):
    config = PipelineConfig(TrackSettings(forget_days=1))
    whole, archive, feed = archived(traffic, config), Archive(config, 2), Feed(config)
    for part in np.array_split(np.arange(len(traffic)), 5):
        archive.append(traffic.take(part))
        feed.send(traffic.take(part)).take_snapshot()
        feed.crash()
    feed.send(berthed([9], range(0, 1800, 10), traffic["timestamp"][-1].value + HOUR_MS), batch=10)
    assert (len(whole.last_versions("port_calls")), len(whole.rows("voyages"))) == (5 + 20, 2 + 2 + 19)
    for name in ("port_calls", "voyages"):
        assert archive.results.rows(name).equals(whole.rows(name))
        assert feed.rows(name).filter(pc.field("mmsi") != 9).equals(whole.rows(name))
    assert whole.rows("port_calls")["start"][0].as_py() == START
