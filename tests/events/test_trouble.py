"""Ships in trouble. A track is written as speeds, courses and headings at some minutes, and is smooth in between."""

import json

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import shapely

from benchmarks.score.planted import Stretch
from pipeline.alerts.close_pass import ClosePass
from pipeline.alerts.distress import Distress
from pipeline.alerts.dragging import Dragging
from pipeline.alerts.drifting import Drifting
from pipeline.alerts.event_rows import EventRows
from pipeline.alerts.incidents import ShipLegs
from pipeline.alerts.sudden_stop import SuddenStop
from pipeline.engine.config import PipelineConfig
from pipeline.engine.cross_shard.stages import Fleet, Region, by_region
from pipeline.engine.stages import Engine
from pipeline.event_time.gathering import Delivery
from pipeline.event_time.times import END_T, NEVER
from pipeline.event_time.watermarks import settling_ms, watermark_t
from pipeline.events.notices import NOTICE, SAILED
from pipeline.events.table import EVENTS
from pipeline.places.zones import load_zones
from pipeline.proximity.approaches import approaches
from pipeline.rows import STATIC, to_rows
from pipeline.stage.outputs import Outputs
from pipeline.state.stored import from_bytes, to_bytes
from pipeline.units import DEGREE_M, KNOT_M_PER_S, MINUTE_MS
from tests.events.voyages import Leg, events_of, voyage

START = pd.Timestamp("2024-03-01", tz="UTC")
OCEAN, SUEZ_BANK, OFF_NORWAY, QUAY = (40.0, -40.0), (30.0176, 32.580), (58.3, 5.4), (51.9546, 4.0561)
STAGES = ShipLegs, Distress, SuddenStop, ClosePass, Drifting, Dragging, EventRows
SART = 970_123_456


def ship(*marks, mmsi=211_000_001, at=OCEAN, at_min=0, every_s=10, day=0, shift_m=0, **declared):
    """A mark is minute, knots, course and perhaps heading. The ship is `at` that place in that minute."""
    minutes, knots, course, heading = np.array([(*mark, mark[2])[:4] for mark in marks], float).T
    grid = np.arange(minutes[-1] * 60) / 60
    knots, course, heading = (np.interp(grid, minutes, values) for values in (knots, course, heading))
    way = (knots * KNOT_M_PER_S * np.exp(1j * np.radians(90 - course))).cumsum()
    first = pd.Series({"timestamp": START + pd.Timedelta(days=day), "lat": at[0], "lon": at[1]})
    track = Stretch(first, way - way[round(at_min * 60)] + shift_m, heading)
    reports = track.reports(mmsi, every_s, np.random.default_rng(mmsi))
    return reports.assign(lon=(reports.lon + 180) % 360 - 180, **{"ship_type": 70, **declared})


def saying(reports, status, from_min):
    is_set = reports.timestamp >= START + pd.Timedelta(minutes=from_min)
    return reports.assign(nav_status=np.where(is_set, status, reports.get("nav_status", 0)))


def versions(*tracks, batch_s=None, zones=None, regions=2, restores=False):
    """With `batch_s` it runs as the live job does, and `written` is the feed's time when each row came out."""
    reports = pd.concat(tracks).sort_values("timestamp", kind="stable")
    rows, names = to_rows(pa.Table.from_pandas(reports, preserve_index=False))
    rows["flags"][np.isnan(rows["lat"])] = STATIC
    config, live, found = PipelineConfig(zones=zones), bool(batch_s), []

    def built():
        across = [Region(config, 1, live) for _ in range(regions)]
        return Engine(config, None, lambda *_: "", STAGES), Fleet(config, regions, live), *across

    def pass_on(out, t):
        until_t = END_T if t == END_T else watermark_t(t, settling_ms(config.track.lateness))
        moves = until_t > fleet.gathering.released_t
        for number, notices in by_region(out.sightings, regions):
            (region := across[number]).add(Delivery(0, NEVER, notices))
            fleet.add(Delivery(number, NEVER, region.advance(until_t) if moves else region.hurry()))
        tables = out.tables["events"] + (fleet.advance(until_t) if moves else fleet.hurry()).tables["events"]
        found.extend(table.to_pandas().assign(written=t) for table in tables)

    engine, fleet, *across = built()
    for part in np.split(rows, np.flatnonzero(np.diff(rows["t"] // (batch_s * 1000))) + 1) if live else []:
        engine.run(engine.tracker.feed(part, names), out := Outputs())
        engine.run(engine.tracker.pass_time(part["t"][-1]), out)
        pass_on(out, part["t"][-1])
        if restores:
            states = [to_bytes(each.state()) for each in (engine, fleet, *across)]
            engine, fleet, *across = stages = built()
            for stage, state in zip(stages, states, strict=True):
                stage.load(from_bytes(state))
    engine.run(engine.tracker.feed(rows[: 0 if live else None], names), out := Outputs())
    engine.run(engine.tracker.finish(), out)
    pass_on(out, END_T)
    found = pd.concat(found) if found else EVENTS.schema.empty_table().to_pandas().assign(written=0)
    assert found.groupby("event_id").version.agg(list).tolist() == [[1, 2]] * found.event_id.nunique()
    return found.sort_values(["start", "event_id", "version"], ignore_index=True)


def alerts(*tracks, **options):
    rows = versions(*tracks, **options)
    assert rows.groupby("event_id").reason.nunique().le(1).all()
    return rows[rows.is_closed]


def verdicts(*tracks, **options):
    return [f"{row.severity} {row.type}" for row in alerts(*tracks, **options).itertuples()]


def minute_of(times):
    return ((times - START) / pd.Timedelta(minutes=1)).tolist()


GROUNDS = (0, 12, 0), (30, 12, 0), (30.7, 0, 0), (50, 0, 0)
BERTHS = (0, 12, 0), (30, 12, 0), (40, 5, 0), (55, 0, 0), (80, 0, 0)
BREAKS_DOWN = (0, 12, 0), (30, 12, 0), (50, 1.6, 90, 0), (110, 1.6, 90, 0)
DRAGS = (0, 0, 180, 0), (120, 0, 180, 0), (122, 0.7, 180, 0), (182, 0.7, 180, 0), (184, 0, 180, 0), (300, 0, 180, 0)
NORTH, EAST = ((0, 12, 0), (20, 12, 0)), ((0, 10, 90), (20, 10, 90))


@pytest.mark.parametrize("every_s", [10, 180])
@pytest.mark.parametrize("missing", [[], ["heading"], ["sog", "cog"], ["sog", "cog", "heading", "ship_type"]])
def test_a_grounding_is_found_whatever_is_missing_and_a_berthing_is_not(every_s, missing):
    grounds, berths = (
        ship(*marks, at=SUEZ_BANK, at_min=45, every_s=every_s).drop(columns=missing) for marks in (GROUNDS, BERTHS)
    )
    (stop,) = alerts(grounds).itertuples()
    assert (stop.type, stop.severity, stop.cut_short) == ("sudden_stop", "high", True)
    assert 30 <= minute_of(pd.Series([stop.start]))[0] <= 34
    assert verdicts(berths) == []


@pytest.mark.parametrize("every_s", [120, 240, 360])
def test_a_canal_grounding_shows_in_bare_positions_stamped_to_the_minute_and_its_convoy_does_not(every_s):
    weighs = (0, 0, 0), (60, 0, 0), (80, 8, 0)
    grounds, follows = ((110, 13, 0), (120, 13, 0), (120.7, 0, 0)), ((120, 9, 0), (134, 0, 0))
    tracks = [
        ship(*weighs, *end, (180, 0, 0), at=SUEZ_BANK, at_min=170, every_s=every_s, mmsi=mmsi, shift_m=-2000j * astern)
        for mmsi, end, astern in [(211_000_001, grounds, 0), *((211_000_001 + n, follows, n) for n in range(1, 6))]
    ]
    bare = pd.concat(tracks)[["mmsi", "timestamp", "lat", "lon"]]
    found = alerts(bare.assign(timestamp=bare.timestamp.dt.floor("min")))
    assert found[["mmsi", "type", "severity"]].to_numpy().tolist() == [[211_000_001, "sudden_stop", "high"]]


def test_what_is_sudden_depends_on_size_status_and_what_the_vessel_has_shown():
    firm = (0, 10, 0), (30, 10, 0), (34, 0, 0), (50, 0, 0)
    assert verdicts(ship(*firm, length_m=300.0)) == ["high sudden_stop"]
    assert verdicts(ship(*firm, length_m=80.0)) == []
    assert verdicts(saying(ship(*firm, length_m=80.0), 6, from_min=40)) == ["high sudden_stop"]
    assert verdicts(ship(*firm, length_m=80.0, nav_status=6)) == []
    trawler = (0, 9, 0), (30, 9, 0), (30.7, 0, 0), (50, 0, 0)
    assert verdicts(ship(*trawler, ship_type=0)) == ["info sudden_stop"]
    launch = (0, 0, 0), (5, 0, 0), (5.7, 12, 0), *GROUNDS[1:]
    assert verdicts(ship(*launch, ship_type=0)) == verdicts(ship(*GROUNDS, ship_type=37)) == []


def test_a_false_speed_is_no_stop_and_does_not_hide_a_later_one():
    reports = ship(*GROUNDS)
    reports.loc[60:78, "sog"] = 0.0
    assert minute_of(alerts(reports).start) == [pytest.approx(31, abs=1)]


def test_the_real_drift_is_high_and_its_near_miss_is_quiet(shared):
    found = alerts(pd.read_parquet(shared / "data" / "incidents.parquet"))
    assert found[["mmsi", "type", "severity"]].to_numpy().tolist() == [[538004030, "drifting", "high"]]
    assert found.start.iloc[0] < pd.Timestamp("2014-09-28 16:50Z") < found.end.iloc[0]


def test_a_drift_is_judged_by_what_lies_to_leeward(tmp_path):
    assert verdicts(ship(*BREAKS_DOWN)) == ["info drifting"]
    assert verdicts(saying(ship(*BREAKS_DOWN), 2, from_min=35)) == ["low drifting"]
    assert verdicts(ship(*BREAKS_DOWN, at=(-24.5, 13.8))) == ["low drifting"]
    (row,) = alerts(ship(*BREAKS_DOWN, at=(58.5, 5.55), at_min=50)).itertuples()
    assert row.severity == "high" and "reaches the shore" in row.reason
    for west, expected in ((-39.9, "high"), (-40.1, "low")):  # the second holds the ship already
        (path := tmp_path / "farm.geojson").write_text(shapely.to_geojson(shapely.box(west, 39.9, -39.8, 40.1)))
        assert verdicts(ship(*BREAKS_DOWN, at_min=50, nav_status=2), zones=load_zones(path)) == [f"{expected} drifting"]


def test_a_drag_towards_a_cable_is_high_and_towards_a_gate_is_not(tmp_path):
    line = shapely.LineString([(5.3, 58.27), (5.5, 58.27)]).__geo_interface__
    for kind, expected in (("cable", "high"), ("gate", "low")):
        feature = {"type": "Feature", "properties": {"name": "N", "kind": kind}, "geometry": line}
        (path := tmp_path / "line.geojson").write_text(json.dumps(feature))
        assert verdicts(ship(*DRAGS, at=OFF_NORWAY, nav_status=1), zones=load_zones(path)) == [f"{expected} dragging"]


def test_a_liner_adrift_is_no_crew_boat_at_work():
    assert verdicts(ship(*BREAKS_DOWN, ship_type=60, length_m=230.0, at=(-24.5, 13.8))) == ["low drifting"]
    assert verdicts(ship(*BREAKS_DOWN, ship_type=60, at=(-24.5, 13.8))) == ["info drifting"]
    assert verdicts(ship(*BREAKS_DOWN, ship_type=60, at=(58.5, 5.55), at_min=50)) == ["high drifting"]


def test_a_long_drift_is_raised_again_when_the_shore_comes_near():
    reports = ship(*BREAKS_DOWN[:3], (800, 1.6, 90, 0), at=(58.5, 5.05), at_min=50, every_s=60)
    found = alerts(reports)
    assert found.severity.tolist()[1:] == ["high"] and found.severity.iloc[0] != "high"
    assert found.end.iloc[0] == found.start.iloc[1]


def test_slow_steaming_and_a_stuck_compass_are_no_drift_and_no_heading_only_delays_one():
    assert verdicts(ship((0, 12, 0), (30, 2, 0), (90, 2, 0))) == []
    assert verdicts(ship((0, 12, 0, 90), (30, 4, 0, 90), (90, 4, 0, 90))) == []
    assert verdicts(ship(*BREAKS_DOWN, at=(58.5, 5.55), at_min=50).drop(columns="heading")) == ["high drifting"]


def test_drifting_where_others_have_drifted_is_usual():
    waiting = [ship(*BREAKS_DOWN, mmsi=211_000_001 + day, day=day, every_s=60, nav_status=2) for day in range(3)]
    assert verdicts(*waiting) == ["low drifting", "low drifting", "info drifting"]


@pytest.mark.parametrize("every_s", [10, 180])
@pytest.mark.parametrize("missing", [[], ["heading"], ["nav_status"], ["sog", "cog", "ship_type"]])
def test_a_drag_of_1300_m_is_found(every_s, missing):
    (drag,) = alerts(ship(*DRAGS, at=OFF_NORWAY, nav_status=1, every_s=every_s).drop(columns=missing)).itertuples()
    assert (drag.type, drag.severity, drag.cut_short) == ("dragging", "low", False)
    assert minute_of(pd.Series([drag.start, drag.end])) == pytest.approx([123, 181], abs=9)


@pytest.mark.parametrize(
    ("marks", "at"),
    [
        ([(0, 0, 90, 0), (120, 0, 90, 0), (121, 0.7, 90, 0), (170, 0.7, -90, -180), (171, 0, -90, -180)], OFF_NORWAY),
        ([(0, 0, 0), (120, 0, 0), (125, 1.5, 0), (160, 1.5, 0), (165, 0, 0)], OFF_NORWAY),
        ([(0, 0, 0), (120, 0, 0), (135, 10, 0)], OFF_NORWAY),
        (DRAGS[:-1], QUAY),
    ],
    ids=["turn of the tide", "moves ahead", "weighs anchor", "shifts berth"],
)
def test_ordinary_moves_from_rest_are_no_drag(marks, at):
    reports = ship(*marks, (240, *marks[-1][1:]), at=at, nav_status=1, every_s=60)
    assert verdicts(reports) == verdicts(reports.drop(columns="nav_status")) == []


def crossing(miss_m, every_s=10, at=OCEAN, other=EAST, **declared):
    one = ship(*NORTH, at=at, at_min=10, every_s=every_s, name="ALBA")
    return one, ship(*other, at=at, at_min=10, every_s=every_s, mmsi=211_000_002, shift_m=miss_m, **declared)


@pytest.mark.parametrize("every_s", [10, 180])
@pytest.mark.parametrize("at", [OCEAN, (-20.0, 179.9999), (0.0, 0.0)])
def test_a_crossing_is_one_event_by_how_close_it_was(every_s, at):
    assert verdicts(*crossing(0, every_s, at)) == ["high close_pass"]
    (near,) = alerts(*crossing(170, every_s, at, name="BELLA")).itertuples()
    assert (near.severity, near.name, near.other_name, near.other_mmsi) == ("low", "ALBA", "BELLA", 211_000_002)
    assert near.separation_m == pytest.approx(170 * 12 / np.hypot(12, 10), abs=15)
    assert verdicts(*crossing(500, every_s, at)) == []


def test_ships_that_collide_and_lock_together_are_high_and_a_pilot_is_nothing():
    overtaken, overtakes = ((0, 6, 10), (10, 6, 10), (11, 1, 40), (20, 1, 40)), ((0, 13, 0), (10, 13, 0), (11, 1, 40))
    tracks = ship(*overtaken, at_min=10), ship(*overtakes, (20, 1, 40), at_min=10, mmsi=211_000_002, shift_m=-70j)
    assert "high close_pass" in verdicts(*tracks)
    assert verdicts(*crossing(0, ship_type=50)) == []
    assert verdicts(*crossing(80, at=(58.5, 5.6), other=((0, 10, 180), (20, 10, 180)))) == ["info close_pass"]


def test_the_grid_finds_the_approaches_that_comparing_every_pair_does():
    random, legs = np.random.default_rng(0), np.zeros(150, NOTICE)
    course, legs["to_ms"] = random.uniform(0, 360, len(legs)), random.integers(30_000, 400_000, len(legs))
    legs["news"], legs["mmsi"], legs["t"] = SAILED, np.arange(len(legs)), random.integers(0, 200_000, len(legs))
    legs["speed_kn"] = legs["to_kn"] = random.uniform(5, 30, len(legs))
    legs["course_deg"] = legs["to_deg"] = course
    legs["lat"], legs["lon"], legs["length_m"] = *random.uniform(0, 0.06, (2, len(legs))), 300
    sailed_deg = legs["speed_kn"] * KNOT_M_PER_S * legs["to_ms"] / 1000 / DEGREE_M
    legs["to_lat"] = legs["lat"] + sailed_deg * np.cos(np.radians(course))
    legs["to_lon"] = legs["lon"] + sailed_deg * np.sin(np.radians(course))
    t = np.arange(0, 600_000, 500)
    share = (t - legs["t"][:, None]) / legs["to_ms"][:, None]
    start, end = legs["lon"] + 1j * legs["lat"], legs["to_lon"] + 1j * legs["to_lat"]
    at = np.where((share >= 0) & (share <= 1), start[:, None] + share * (end - start)[:, None], np.nan) * DEGREE_M
    expected = set()
    for one in range(len(legs)):
        apart = np.abs(at[one + 1 :] - at[one])
        was_clear = apart[np.arange(len(apart)), np.isfinite(apart).argmax(axis=1)] > 250
        is_least = (apart[:, 1:-1] < apart[:, :-2]) & (apart[:, 1:-1] <= apart[:, 2:]) & (apart[:, 1:-1] < 150)
        expected |= {(one, one + 1 + other) for other in np.flatnonzero(is_least.any(axis=1) & was_clear)}
    found = approaches(legs, 0, 1, 3)
    found_pairs = set(found[["one", "other"]].tolist())
    assert len(expected) > 30 and len(expected - found_pairs) == 0 and found["separation_m"].max() < 450


def beacon(*messages, mmsi=SART):
    """A message is minute, status, whether it has a position, and perhaps a text."""
    rows = pd.DataFrame([(*each, None)[:4] for each in messages], columns=["minute", "nav_status", "has_fix", "name"])
    place = {axis: np.where(rows.has_fix, value, np.nan) for axis, value in zip(("lat", "lon"), OCEAN, strict=True)}
    return rows.assign(mmsi=mmsi, timestamp=START + pd.to_timedelta(rows.minute, "min"), **place)


@pytest.mark.parametrize(
    ("messages", "expected"),
    [
        ([(0, 14, True)], ["high"]),
        ([(0, -1, True)], ["high"]),
        ([(0, 15, True), (1, 15, True)], ["info"]),
        ([(0, -1, False, "SART ACTIVE")], ["high"]),
        ([(0, -1, False, "MOB TEST")], ["info"]),
        ([(0, 15, True, "SART TEST"), (1, 14, True), (2, 15, True)], ["info", "high"]),
        ([(0, 14, False), (0.01, 14, True), (2, 14, False)], ["high", "high"]),
        ([(0, 14, True), (50, 14, True), (200, 14, True)], ["high", "high"]),
        ([(0, -1, True, "NET BUOY 88%")], []),
    ],
)
def test_a_beacon_counts_from_its_first_message(messages, expected):
    assert alerts(beacon(*messages)).severity.tolist() == expected
    opened = versions(beacon(*messages), batch_s=1).query("version == 1")
    assert (abs(opened.written - opened.start.astype("int64")) <= 1000).all()
    assert opened.is_raised.tolist() == [severity == "high" for severity in expected]


def test_a_ship_that_sets_the_status_of_a_beacon_is_none():
    assert verdicts(beacon((0, 14, True), mmsi=211_000_001)) == []


def test_live_each_opens_with_its_evidence_and_gives_the_rows_of_one_run_even_through_restores():
    tracks = [
        ship(*GROUNDS, mmsi=211_000_011, at=(41, -40)),
        ship(*BREAKS_DOWN, mmsi=211_000_012, at=(42, -40)),
        ship(*DRAGS, mmsi=211_000_013, at=OFF_NORWAY, every_s=30, nav_status=1),
        ship((0, 12, 0), (2000, 12, 0), mmsi=211_000_014, at=(30, -30), every_s=3600),  # keeps the feed going
        *crossing(0),
        beacon((3, 14, True), (4, 14, True)),
    ]
    whole, live = versions(*tracks, regions=1), versions(*tracks, batch_s=20)
    for other in (live, versions(*tracks, batch_s=1900, restores=True)):
        pd.testing.assert_frame_equal(other.drop(columns="written"), whole.drop(columns="written"))
    opened = live[~live.is_closed].set_index("type").written
    # The drift is under 5 knots from minute 43.5. The drag starts at 120 m from the berth, and takes 300 m more.
    evidence_min = {"distress": 3, "close_pass": 10, "sudden_stop": 32.7, "drifting": 53.5, "dragging": 140.4}
    assert ((opened - START.value // 10**6) / MINUTE_MS).to_dict() == pytest.approx(evidence_min, abs=1)
    assert (live.query("is_closed").written < END_T).all()  # a silence closes them


def test_an_event_has_the_highest_speed_of_its_own_time():
    legs = Leg(1, 15, "underway"), Leg(7, 9, "underway"), Leg(5, 0, "moored"), Leg(2, 18, "underway")
    found = events_of(voyage(*legs)).set_index("type")
    assert found.max_speed_kn["underway"].tolist() == [15, 18] and found.max_speed_kn["moored"] == 0
    loitering = events_of(voyage(Leg(1, 1, "underway"), Leg(2, 1.8, "underway"), Leg(1, 12, "underway")))
    assert loitering.query("type == 'loitering'").max_speed_kn.tolist() == [pytest.approx(1.8)]
