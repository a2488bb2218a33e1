"""What the feed teaches about a place, and how a vessel's repeats become one case."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import wakeline
from pipeline.alerts.cases import Cases
from pipeline.alerts.catalogue import AlertSettings
from pipeline.events.parcels import packed, records_of, tables_of, unpacked
from pipeline.events.spans import with_facts
from pipeline.events.table import EVENTS
from pipeline.geo import distance_m
from pipeline.state.stored import from_bytes, to_bytes
from pipeline.units import DAY_MS, HOUR_MS
from pipeline.usual import counts
from pipeline.usual.cells import Grid
from pipeline.usual.counts import Counts
from pipeline.usual.habit import ANYONE, Habit
from pipeline.usual.passages import PASSAGES
from pipeline.usual.questions import QUESTION
from tests.events.test_alerts import DRIFT, QUAY
from tests.events.test_severity import CARGO, CLOSED, FISHER, STEAM, STILL, TANKER, TOW, others
from tests.events.voyages import START, Leg, events_of, silence, voyage

WEST = Leg(3, 12, "underway", 270)
MOORED = Leg(3, 0, "moored")


def on(day, *legs, mmsi=1, ship_type=TANKER, lat=1.0, **options):
    start = str(pd.Timestamp(START) + pd.Timedelta(days=day))
    return voyage(*legs, mmsi=mmsi, ship_type=ship_type, lat=lat, start=start, **{"every_s": 120, **options})


def alerts(kind, *voyages, **options):
    """Those of vessel 1."""
    rows = events_of(*voyages, **options)
    return rows[(rows.type == kind) & (rows.mmsi == 1)]


def drifters(day, count=2, **options):
    return [on(day, DRIFT, mmsi=2 + number, lat=1.05 + number / 20, **options) for number in range(count)]


@pytest.mark.parametrize(
    ("earlier", "severity", "words"),
    [
        (drifters(39), "info", "That is usual here. In recent weeks, 2 other vessels loitered here."),
        (drifters(20), "info", "usual"),
        (drifters(39, count=1), "low", "1 other vessel loitered"),
        (drifters(40), "low", "known to wait."),  # on the same day
        (drifters(0), "low", "known to wait."),  # forgotten
        (drifters(39, lon=1), "low", "known to wait."),
        (drifters(39, ship_type=FISHER), "low", "known to wait."),
        ([on(day, DRIFT) for day in range(25, 31)], "low", "no other vessel loitered"),  # only itself
    ],
)
def test_loitering_is_usual_where_others_of_its_kind_lately_loitered(earlier, severity, words):
    last = alerts("loitering", *earlier, on(40, DRIFT)).iloc[-1]
    assert (last.severity, last.is_raised) == (severity, severity == "low") and words in last.reason, last.reason


@pytest.mark.parametrize(("legs", "lon", "severity"), [((STEAM,), 0, "info"), ((WEST,), 1.2, "low")])
def test_a_silence_is_usual_where_others_on_that_heading_were_lost(legs, lon, severity):
    earlier = [on(0, *legs, mmsi=mmsi, lon=lon, lat=1 + mmsi / 100) for mmsi in (2, 3)]
    far_off = on(0, Leg(48, 0, "anchored"), mmsi=9, lon=20, every_s=600)
    gap = alerts("gap", *earlier, far_off, on(1, STEAM, silence(8, 12), STEAM)).iloc[0]
    assert gap.severity == severity, gap.reason


def test_a_lone_ship_that_falls_silent_where_many_passed_unbroken_is_raised():
    lane = [on(0, STEAM, STEAM, mmsi=mmsi, every_s=600) for mmsi in range(10, 70)]
    far_off = on(0, Leg(48, 0, "anchored"), mmsi=9, lon=20, every_s=600)
    assert list(alerts("gap", far_off, on(1, STEAM)).severity) == ["info"]
    (gap,) = alerts("gap", *lane, far_off, on(1, STEAM)).itertuples()
    assert gap.is_raised and "In 60 recent passages here, no other vessel fell silent." in gap.reason


def test_an_outage_makes_no_silence_usual():
    stopped = [each.assign(lat=each.lat + 1) for each in others(STILL, silence(9), Leg(36, 0, "anchored"))]
    (gap,) = alerts("gap", *stopped, on(1, STILL, lon=0.15, lat=1.07)).itertuples()
    assert gap.reason.endswith("where the feed hears others well.")


@pytest.mark.parametrize(("ship_type", "apart_deg", "severity"), [(TANKER, 0.0005, "high"), (CARGO, 0.003, "info")])
def test_a_transfer_between_tankers_stays_high_where_meetings_are_usual(ship_type, apart_deg, severity):
    pairs = [
        on(day, STILL, mmsi=7 - 2 * day + side, ship_type=ship_type, lat=1 + side * apart_deg)
        for day in range(4)
        for side in (0, 1)
    ]
    (meeting,) = alerts("encounter", *pairs).itertuples()
    assert meeting.severity == severity and "6 other vessels" in meeting.reason


def test_going_dark_by_a_closed_zone_stays_high_however_many_do_it():
    heard = [each.assign(lat=each.lat + 1) for each in others(Leg(48, 0, "anchored"))]
    dark = [on(int(mmsi == 1), TOW, mmsi=mmsi, ship_type=FISHER, lat=1 + mmsi / 100) for mmsi in range(1, 5)]
    (gap,) = alerts("gap", *heard, *dark, zones=CLOSED).itertuples()
    assert gap.severity == "high" and "3 other vessels fell silent" in gap.reason


def test_a_fishing_vessel_that_leaves_its_berth_unheard_is_raised():
    events = wakeline.analyse(Path(__file__).with_name("cases") / "dark-from-port.csv").events
    (gap,) = events[events["type"] == "gap"].itertuples()
    assert gap.is_raised and "sailed unheard" in gap.reason and "187 km" in gap.reason


@pytest.mark.parametrize(
    ("ship_type", "sailed_h", "neighbours", "severity"),
    [
        (FISHER, 7, [Leg(13, 0, "anchored")], "low"),
        (FISHER, 1, [Leg(13, 0, "anchored")], "info"),
        (CARGO, 7, [Leg(13, 0, "anchored")], "info"),
        (FISHER, 7, [STILL, silence(7), STILL], "info"),  # the feed was down
    ],
)
def test_only_a_fishing_vessel_that_could_have_been_heard_leaving_sailed_unheard(
    ship_type, sailed_h, neighbours, severity
):
    legs = MOORED, silence(7.01 - sailed_h), Leg(sailed_h, 9, None, 0, silent=True), TOW
    around = [each.assign(lat=each.lat + QUAY["lat"] + 0.2) for each in others(*neighbours, lon=QUAY["lon"] - 0.3)]
    assert list(alerts("gap", on(0, *legs, ship_type=ship_type, **QUAY), *around).severity) == [severity]


def test_repeats_are_one_case_until_a_week_passes_without_one():
    spells = [on(day, DRIFT) for day in (0, 1, 6, 12, 20)]
    rows = alerts("loitering", *spells)
    assert list(rows.case_id) == [rows.event_id.iloc[0]] * 4 + [rows.event_id.iloc[4]]
    assert list(rows.repeats) == [0, 1, 2, 3, 0] and set(rows.severity) == {"low"}
    assert list(rows.is_raised) == [True, False, False, False, True]
    assert alerts("loitering", *spells, alerts=AlertSettings(case_days=0)).is_raised.all()


def test_a_users_rule_has_cases_too():
    reports = pd.concat([on(day, STEAM) for day in range(3)]).drop(columns=["label", "gear"])
    events = wakeline.analyse(reports, rules=[wakeline.rule("fast")(lambda r: r.sog > 10)]).events
    rows = events[events["type"] == "fast"]
    assert list(rows.is_raised) == [True, False, False] and rows.case_id.nunique() == 1


def raised(*versions):
    """Versions as day, severity and whether closed, with the state going through bytes after each."""
    cases, found = Cases(7 * DAY_MS), []
    for day, severity, is_closed in versions:
        end = [day * DAY_MS + HOUR_MS if is_closed else None]
        rows = EVENTS.rows(event_id=[f"1-0-gap-{day}"], start=[day * DAY_MS], end=end)
        found.append(cases.columns(rows, [severity], np.inf)[0][2])
        stored, cases = to_bytes(cases.state()), Cases(7 * DAY_MS)
        cases.load(from_bytes(stored))
    return found


def test_only_a_more_severe_repeat_is_raised():
    severities = "info", "low", "low", "high", "low", "high"
    assert raised(*((day, each, True) for day, each in enumerate(severities))) == [0, 1, 0, 1, 0, 0]


def test_innocent_events_do_not_keep_a_case_quiet():
    assert raised((0, "low", True), (5, "info", True), (10, "low", True)) == [1, 0, 1]


def test_an_event_that_closed_as_innocent_hides_no_later_one():
    assert raised((0, "low", False), (0, "info", True), (1, "low", False), (1, "low", True)) == [1, 0, 1, 1]


def test_a_repeat_that_opens_before_the_first_has_closed_is_not_raised():
    assert raised((0, "low", False), (1, "low", False), (0, "low", True), (1, "low", True)) == [1, 0, 1, 0]


@pytest.mark.parametrize(("lat", "lon"), [(0, 0), (60, 179.99), (-75, -180), (10, 180), (89.99, 20), (-90, 0)])
def test_a_search_finds_the_cells_around_it(lat, lon):
    random, grid = np.random.default_rng(0), Grid("any", 0.05)
    lats, lons = (
        np.clip(lat + random.uniform(-0.5, 0.5, 3000), -90, 90),
        (lon + random.uniform(179, 181, 3000)) % 360 - 180,
    )
    lats[0], lons[0] = lat, lon
    apart_m = np.array([distance_m(lat, lon, *each) for each in zip(lats, lons, strict=True)])
    is_found = np.isin(grid.cells(lats, lons), grid.around(lat, lon, 20_000))
    assert is_found[apart_m < 15_000].all() and not is_found[apart_m > 25_000].any()


def test_the_counts_are_bounded_and_keep_the_busiest_cells(monkeypatch):
    monkeypatch.setattr(counts, "MOST_COUNTS", 100)
    kept, lon = Counts(), np.append(np.arange(80) / 10, np.full(70, -5.0))
    for day in (1, 2, 3):
        kept.add(PASSAGES.marks(np.full(len(lon), day * DAY_MS), ANYONE, np.where(lon < 0, 0.0, day), lon, 0))
        kept.add_day(kept.take_days(day + 1))
    question = np.zeros(1, QUESTION)[0]
    question["lon"], question["day"] = -5, 4
    assert len(kept.state()["counts"]) == 100 and not len(kept.state()["marks"])
    assert kept.usual(Habit("any", "did"), question).passages == pytest.approx(
        70 * (1 + 0.5 ** (1 / 14) + 0.5 ** (2 / 14))
    )


def test_a_day_with_too_many_passages_keeps_the_same_coastal_ones_however_they_came(monkeypatch):
    monkeypatch.setattr(counts, "MOST_COUNTS", 100)
    monkeypatch.setattr(counts, "_FEW_MARKS", 10)
    lon = np.random.default_rng(0).uniform(-35, -10, 3000)  # from the middle of the Atlantic to Ireland
    marks, found = PASSAGES.marks(np.full(len(lon), DAY_MS), ANYONE, np.full(len(lon), 53.0), lon, 0), []
    for parts in (1, 300):
        kept = Counts()
        for part in np.array_split(marks, parts):
            kept.add(part)
            assert len(kept.state()["marks"]) <= 160
        found.append(kept.take_days(2))
    assert found[0].tolist() == found[1].tolist() and len(found[0]) == 100
    assert PASSAGES.grid.centres(found[0]["key"])[1].min() > -16


def test_the_table_counts_each_vessel_once_in_each_cell_that_it_crosses():
    reports = pd.concat([on(0, STEAM, mmsi=mmsi, lat=1.02, lon=0.01) for mmsi in (1, 2, 3)])
    usual = wakeline.analyse(reports.drop(columns=["label", "gear"])).usual
    assert usual[["habit", "kind", "lat", "count"]].drop_duplicates().to_numpy().tolist() == [
        ["passage", "merchant", 1.025, 3]
    ]
    np.testing.assert_allclose(usual.lon, 0.075 + 0.05 * np.arange(12))


def test_a_parcel_keeps_a_row_and_its_facts():
    rows = EVENTS.rows(version=[1, 2], name=['Å "\n\0 ' * 30, None], start=[5, 5], mean_speed_kn=[None, 8.6])
    rows = with_facts(rows, known_t=[7, 7], nothing=pa.nulls(2), odd=[np.inf, 1.0])
    ((alert, back),) = tables_of(unpacked(packed(records_of("gap", rows))))
    assert alert == "gap" and back.to_pylist() == rows.to_pylist()
