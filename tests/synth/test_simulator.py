import numpy as np
import pytest
import shapely

from pipeline.reports import REPORTS
from pipeline.traffic.simulator import START_MS, fleet
from pipeline.traffic.simulator.demo import demo_fleet, demo_zones
from pipeline.traffic.simulator.itinerary import HOUR_S, Itinerary
from pipeline.traffic.simulator.transponder import transmit
from pipeline.traffic.synth.days import on_sphere
from pipeline.traffic.synth.waters import land_shapes
from pipeline.units import KNOT_M_PER_S


def with_steps(table):
    frame = table.to_pandas().sort_values(["mmsi", "timestamp"])
    frame["step_s"] = frame.groupby("mmsi")["timestamp"].diff().dt.total_seconds()
    frame["step_m"] = np.linalg.norm(np.diff(on_sphere(frame["lat"], frame["lon"]), axis=0, prepend=0), axis=1)
    frame["step_kn"] = frame["step_m"] / frame["step_s"] / KNOT_M_PER_S
    return frame


@pytest.fixture(scope="module")
def day():
    return with_steps(fleet(24, 30))


def test_a_seed_decides_everything():
    assert fleet(8, 1, seed=3) == fleet(8, 1, seed=3) != fleet(8, 1, seed=4)


@pytest.mark.parametrize("hours", [0.5, 20])
def test_reports_come_in_time_order_inside_the_period(hours):
    table = fleet(5, hours, start_ms=START_MS + 1000)
    times = table["timestamp"].cast("int64").to_numpy() - START_MS - 1000
    assert table.column_names == [*REPORTS.schema.names, "activity", "gear"]
    assert times[0] >= 0 and times[-1] < hours * 3_600_000 and (np.diff(times) >= 0).all()
    assert set(table["activity"].to_pylist()) == {"moored", "anchored", "underway", "fishing"}


def test_no_vessels_give_an_empty_table():
    assert len(fleet(0, 1)) == 0


def test_mmsis_have_nine_digits_and_belong_to_no_country(day):
    assert all(len(str(mmsi)) == 9 and str(mmsi).startswith("10") for mmsi in day["mmsi"].unique())


def test_speed_and_course_agree_with_the_positions(day):
    assert day["step_s"].min() >= 1 and day["step_kn"].max() < 25
    moving = day[(day["sog"] > 5) & (day["step_s"] <= 30)]
    assert (moving["step_kn"] - moving["sog"]).abs().median() < 0.5
    east = (day["lon"].diff() * np.cos(np.radians(day["lat"]))).loc[moving.index]
    course = np.degrees(np.arctan2(east, day["lat"].diff().loc[moving.index]))
    assert ((course - moving["cog"] + 180) % 360 - 180).abs().median() < 3


@pytest.mark.parametrize(
    ("activity", "knots", "seconds"),
    [("moored", (0, 0.05), 180), ("anchored", (0.05, 0.4), 180), ("fishing", (2, 4), 10), ("underway", (8, 17), 10)],
)
def test_each_activity_has_its_speed_and_report_rate(day, activity, knots, seconds):
    rows = day[day["activity"] == activity]
    assert knots[0] <= rows["sog"].median() <= knots[1]
    assert rows["step_s"].median() == seconds


def test_vessels_change_activity(day):
    assert (day.groupby("mmsi")["activity"].nunique() > 1).mean() > 0.8


def test_an_anchored_ship_swings_on_its_chain_with_its_bow_to_the_anchor():
    ship = Itinerary(100_000_001, "SIM", 70, (0.0, 0.0), clock_s=-HOUR_S)
    ship.anchor(14 * HOUR_S, 200)
    rows = transmit([ship], 12 * HOUR_S, 0, START_MS).to_pandas()
    to_anchor = -(rows["lat"] + 1j * rows["lon"]).to_numpy() * 111_195
    assert np.abs(to_anchor).min() > 150 and np.abs(to_anchor).max() < 215
    assert np.ptp(np.unwrap(np.angle(to_anchor))) > 1.5
    assert np.cos(np.angle(to_anchor) - np.radians(rows["heading"])).min() > 0.99


def test_a_leg_crosses_the_antimeridian_the_short_way():
    ship = Itinerary(100_000_001, "SIM", 70, (60.0, 179.9))
    ship.go((60.0, -179.9), 12)
    rows = with_steps(transmit([ship], HOUR_S, 0, START_MS))
    assert rows["lon"].abs().between(179.89, 180).all() and rows["lon"].min() < 0 and rows["step_kn"].max() < 15


@pytest.mark.parametrize(
    "make", [demo_fleet, lambda: fleet(120, 24), lambda: fleet(3000, 0.1)], ids=["demo", "a day", "many coasts"]
)
def test_the_fleet_is_on_the_water(make):
    table = make()
    assert land_shapes()(table["lat"].to_numpy()[::7], table["lon"].to_numpy()[::7]).mean() < 1e-4


def test_the_demo_stages_its_stories():
    rows = with_steps(demo_fleet())
    story = {name.removeprefix("SIM "): frame for name, frame in rows.groupby("name")}
    assert story["GOES DARK"]["step_s"].max() > 6 * HOUR_S
    assert story["TWIN"]["mmsi"].nunique() == 1 and story["TWIN"]["step_m"][1:].max() > 100_000
    assert (story["SAYS MOORED"]["nav_status"] == 5).all() and story["SAYS MOORED"]["sog"].median() > 10
    assert set(story["TRAWLING YACHT"][["ship_type", "activity"]].itertuples(index=False)) == {(37, "fishing")}

    def by_minute(name):
        return story[name].resample("1min", on="timestamp")[["lat", "lon", "sog"]].first()

    assert (by_minute("LOITERER")["sog"] < 2).sum() > 240
    reefer, catcher = by_minute("MEETING REEFER"), by_minute("MEETING CATCHER")
    apart = on_sphere(reefer["lat"], reefer["lon"]) - on_sphere(catcher["lat"], catcher["lon"])
    assert (np.linalg.norm(apart, axis=1) < 500).sum() > 240
    (closed,) = (zone for zone in demo_zones()["features"] if zone["properties"].get("closed"))
    towing = story["POACHER"].query("activity == 'fishing'")
    assert shapely.contains_xy(shapely.geometry.shape(closed["geometry"]), towing["lon"], towing["lat"]).mean() > 0.9
