"""Crossings of lines, zones that are crossed between two reports, cables, and speed limits."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import shapely

import wakeline
from pipeline.engine.config import PipelineConfig
from pipeline.places.zones import load_zones
from tests.engine.archives import Archive, archived
from tests.events.voyages import START, Leg, voyage

CASES = Path(__file__).with_name("cases")
CARGO = 70


def track(*legs, lat=45.0, lon=-20.0, mmsi=227000001, ship_type=CARGO, **options):
    return voyage(*legs, mmsi=mmsi, lat=lat, lon=lon, ship_type=ship_type, **options).drop(columns=["label", "gear"])


def steam(hours, knots=12, course=90):
    return Leg(hours, knots, "underway", course)


@pytest.fixture
def zones(tmp_path):
    def write(*features):
        listed = [
            {"type": "Feature", "properties": own, "geometry": shape.__geo_interface__} for own, shape in features
        ]
        (path := tmp_path / "zones.geojson").write_text(json.dumps({"type": "FeatureCollection", "features": listed}))
        return path

    return write


def events(results, kind):
    return results.events[results.events.type == kind]


def meridian(lon, **properties):
    return {"name": "Gate"} | properties, shapely.LineString([(lon, 44), (lon, 46)])


def test_a_crossing_is_timed_between_its_two_reports_and_has_a_direction(zones):
    there_and_back = track(steam(2), steam(2, course=270), every_s=1200)
    rows = wakeline.analyse(there_and_back, zones=zones(meridian(-19.7))).crossings
    hours = 0.3 / (there_and_back.lon.iloc[3] + 20)
    expected = pd.Timestamp(START, tz="UTC") + pd.to_timedelta([hours, 4 - hours], "h")
    assert (abs(rows.timestamp - expected) < pd.Timedelta(seconds=1)).all()
    assert list(rows.direction) == ["left_to_right", "right_to_left"] and list(rows.cog.round()) == [90, 270]
    assert rows[["line", "sog", "step_min", "flag"]].drop_duplicates().values.tolist() == [["Gate", 12, 20, "FRA"]]
    np.testing.assert_allclose(rows.lon, -19.7)


@pytest.mark.parametrize("lon", [179.99, -179.99])
@pytest.mark.parametrize("course", [90, 270])
def test_a_leg_across_the_antimeridian_crosses_only_what_is_there(lon, course, zones):
    reports = track(steam(2, course=course), lon=179.75 if course == 90 else -179.75, every_s=1800)
    rows = wakeline.analyse(reports, zones=zones(meridian(lon), meridian(0, name="Greenwich"))).crossings
    assert list(rows.line) == ["Gate"] and rows.lon[0] == pytest.approx(lon)


def test_a_report_on_the_line_or_a_leg_through_its_vertex_is_one_crossing(zones):
    reports = track(steam(2), every_s=600).assign(lat=45.0)
    bent = {"name": "Bent"}, shapely.LineString([(-19.8, 44), (-19.7, 45), (-19.8, 46)])
    rows = wakeline.analyse(reports, zones=zones(meridian(reports.lon.iloc[3]), bent, bent)).crossings
    assert sorted(rows.line) == ["Bent", "Gate"]


@pytest.mark.parametrize("seed", range(2))
def test_crossings_and_visits_agree_with_shapely_however_the_input_is_cut(seed, zones):
    random = np.random.default_rng(seed)
    tracks = [
        track(*(steam(1, course=each) for each in random.uniform(0, 360, 20)), mmsi=227000001 + number, every_s=1200)
        for number in range(6)
    ]
    line = shapely.LineString(np.column_stack([random.uniform(-20.4, -19.6, 6), np.linspace(44.5, 45.5, 6)]))
    strip = shapely.box(-21, 45.05, -19, 45.052)
    config = PipelineConfig(zones=load_zones(zones(({"name": "Line"}, line), ({"name": "Strip"}, strip))))
    reports = pa.Table.from_pandas(pd.concat(tracks).sort_values("timestamp"), preserve_index=False)
    whole, cut = archived(reports, config), Archive(config).append(reports[:170]).append(reports[170:]).results
    assert whole.rows("crossings") == cut.rows("crossings") and whole.rows("events") == cut.rows("events")
    rows, visits = whole.rows("crossings").to_pandas(), whole.last_versions("events").to_pandas()
    visits = visits[visits.type == "zone_visit"]
    assert len(rows) > 5 < len(visits)
    for own in tracks:
        points, mmsi = own[["lon", "lat"]].to_numpy(), own.mmsi.iloc[0]
        legs = shapely.linestrings(np.stack([points[:-1], points[1:]], axis=1))
        expected = sorted(shapely.get_coordinates(shapely.intersection(legs, line)).tolist())
        found = sorted(rows[rows.mmsi == mmsi][["lon", "lat"]].values.tolist())
        np.testing.assert_allclose(found, expected, atol=1e-9)
        for leg in np.flatnonzero(shapely.intersects(legs, strip)):
            during = (visits.start <= own.timestamp.iloc[leg + 1]) & (visits.end >= own.timestamp.iloc[leg])
            assert (during & (visits.mmsi == mmsi)).any()
    np.testing.assert_allclose(visits.lat, 45.051, atol=0.00101)


def test_a_ship_that_crosses_a_cable_between_two_reports():
    over_line, over_corridor = (
        wakeline.analyse(CASES / "cable-crossing.csv", zones=CASES / f"cable-{name}.geojson")
        for name in ("line", "corridor")
    )
    (crossing,), (visit,) = over_line.crossings.itertuples(), events(over_corridor, "zone_visit").itertuples()
    assert visit.start < crossing.timestamp < visit.end and visit.distance_m == pytest.approx(1100, abs=150)


def test_no_visit_is_assumed_of_a_silence(zones):
    reports = track(steam(1), Leg(5, 12, None, silent=True), steam(1))
    results = wakeline.analyse(reports, zones=zones(({}, shapely.box(-19.3, 44, -19.2, 46)), meridian(-19.25)))
    assert events(results, "zone_visit").empty and results.crossings.step_min[0] > 300


@pytest.mark.parametrize(
    ("legs", "ship_type", "every_s", "expected"),
    [
        ([steam(5)], CARGO, 60, []),
        ([steam(9, 6)], CARGO, 60, []),
        ([steam(2), steam(3, 6.5)], CARGO, 60, ["low"]),
        ([steam(2), steam(3, 6.5)], CARGO, 1500, ["low"]),
        ([steam(2), steam(8, 1.5)], CARGO, 60, ["high"]),
        ([steam(2), steam(8, 1.5)], 52, 60, ["info"]),
    ],
    ids=["at full speed", "a slow ship", "slowed", "slowed, heard seldom", "adrift", "a tug"],
)
def test_slow_over_a_cable(legs, ship_type, every_s, expected, zones):
    path = zones(meridian(-19.3, name="Link", kind="cable"), meridian(-19.31))
    found = events(wakeline.analyse(track(*legs, ship_type=ship_type, every_s=every_s), zones=path), "slow_over_line")
    assert list(found.severity) == expected and set(found.zone) <= {"Link"}


@pytest.mark.parametrize(
    ("knots", "length_m", "properties", "expected"),
    [
        (9.9, 200, {}, []),
        (10.3, 200, {}, ["info"]),
        (12, None, {}, ["low"]),
        (18, 200, {}, ["high"]),
        (12, 200, {"min_length_m": 19.8}, ["low"]),
        (12, 15, {"min_length_m": 19.8}, []),
        (12, 200, {"speed_from": "11-01", "speed_to": "04-30"}, ["low"]),
        (12, 200, {"speed_from": "04-01", "speed_to": "07-31"}, []),
    ],
)
def test_speeding(knots, length_m, properties, expected, zones):
    path = zones(({"name": "Whales", "max_speed_kn": 10} | properties, shapely.box(-19.8, 44, -19.5, 46)))
    reports = track(steam(0.5, 20), steam(3, knots)).assign(length_m=np.float32(length_m or "nan"))
    reports.loc[reports.index[70], "sog"] = max(knots, 14 * (knots < 10))  # one wrong speed
    found = events(wakeline.analyse(reports.assign(lon=reports.lon - 0.1), zones=path), "speeding")
    assert list(found.severity) == expected
    assert found.max_speed_kn.tolist() == pytest.approx([knots] * len(expected))
    assert found.reason.str.contains(f"{knots:.1f} knots in Whales.* 10\\.").all()
