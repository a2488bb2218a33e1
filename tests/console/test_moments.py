"""Any moment, in both forms of the page: on the small fleet, on a model and rules of a user's, and on real days."""

import numpy as np
import pandas as pd
import pyarrow.compute as pc
import pytest
from playwright.sync_api import expect

import wakeline
from pipeline.engine.outputs import result_tables
from pipeline.formats import ReadSettings, load_reports
from pipeline.output.folder import Folder
from pipeline.whereabouts.areas import Polygon
from pipeline.whereabouts.tables import stored_tables
from tests.console.conftest import FORMS, shown
from tests.console.scene import (
    ABOUT,
    CARGO_1,
    CARGO_10,
    CARGO_11,
    DARK,
    FERRY,
    FORMULA,
    TRAWLER,
    at,
    call,
    event,
    profile,
    span,
    track,
    where,
    write_live,
    write_scene,
)
from tests.engine.archives import archived, models

UNDERWAY, FISHING, WAITING = (0, 114, 178), (213, 94, 0), (122, 62, 0)


def test_the_map_and_the_lists_show_a_moment_and_play_on(console):
    page = console.look_at(where(TRAWLER, 1), 12, tab="vessels", sort="mmsi")
    page.fill("#moment", "2023-11-14 23:13:20")
    page.press("#moment", "Enter")
    assert console.column("Activity")[:3] == ["Underway", "Anchored", "Fishing"]
    assert console.column("Heading")[-1] == "090°" and "8 vessels at 2023-11-14 23:13" in page.text_content("#found")
    assert np.abs(console.pixels(UNDERWAY)).max(axis=1).min() < 4
    page.select_option("#pace", "3600")
    page.click("#play")
    expect(page.locator("#found")).to_contain_text("6 vessels at 2023-11-15")
    expect(page.locator("#play")).to_have_text("Play")
    expect(page.locator("#moment")).to_have_value("2023-11-15 06:13:20")
    page.press("#slider", "Home")
    expect(page.locator("#found")).to_contain_text("at 2023-11-14 22:13")
    page.click("#latest")
    assert len(console.column("Last activity")) == 8
    assert console.open(event=f"{DARK}-gap").input_value("#moment") == "2023-11-14 23:13:20"


def test_a_period_has_the_vessels_calls_and_hours_that_lie_in_it(console):
    period = {"from": "2023-11-15 00:00", "to": "2023-11-15 01:43:20", "map": "3/0/0"}
    page = console.open(tab="vessels", sort="name", **period)
    assert [mmsi for mmsi in console.column("MMSI") if mmsi != "222"] == ["111", "555", "601", "610", "611", str(FERRY)]
    console.open(tab="events", type="fishing", **period)
    assert console.column("Fishing hours") == ["1.0"]
    assert page.text_content("#found") == "1 event, 1.0 fishing hours in that period"
    console.open(tab="ports", to="2023-11-14 22:30", map="3/0/0")
    assert console.rows() == [["Long Beach", "", "1", "1", "0", ""]]
    console.open(tab="ports", map="3/0/0")
    assert console.rows() == [["Long Beach", "", "3", "1", "1", "2.0"]]


def test_a_filter_shows_vessels_where_they_did_that(console):
    console.look_at(where(TRAWLER, 0), 12, tab="events", type="underway", **{"tracks-layer": "off"})
    assert len(console.pixels(UNDERWAY))
    assert console.click_map().text_content("#label").startswith("Underway")


def test_who_was_there_by_click_coordinates_or_area(console):
    page = console.look_at({"lat": 33.7403, "lon": -118.2}, 14, t=at(1.26), **{"vessels-layer": "off"})
    console.click_map()
    assert [row[0] for row in console.rows("#there tbody")] == [f"MMSI {FERRY}"]
    page.fill("#q", "33°44.4'N 118°15'W")
    expect(page.locator("#there")).to_contain_text("SIM CARGO 11")
    page.select_option("#when", "period")
    saved = pd.read_csv(console.saved("#save-there")).set_index("mmsi")
    assert sorted(saved.index) == [CARGO_11, FERRY]
    assert pd.Timestamp(saved["timestamp"][FERRY]).round("s") == pd.Timestamp("2023-11-14T23:13:20Z")

    console.look_at(where(FERRY, 2), 11, when="period")
    page.click("#draw")
    for corner in ((-90, -30), (90, -30), (0, 40)):
        page.mouse.click(*np.add(console.middle(), corner))
    page.click("#draw")
    assert [row[0] for row in console.rows("#there tbody")] == [f"MMSI {FERRY}"]


def test_density_and_reception_are_layers(console):
    for layer, tip in (("density", "40 passages"), ("reception", "4 of 40 passing vessels fell silent")):
        page = console.look_at({"lat": 33.025, "lon": -118.975}, 11, **{f"{layer}-layer": "on"})
        console.pixels(WAITING)
        page.mouse.move(*np.add(console.middle(), len(layer)))
        expect(page.locator("#tip")).to_have_text(f"{tip} in this 0.05° cell")


def test_lines_are_drawn_and_any_table_is_on_a_vessels_page(console):
    page = console.look_at({"lat": 33.65, "lon": -117.85}, 12)
    assert np.ptp(console.pixels((106, 61, 154))[:, 1]) > 100
    page.mouse.move(*console.middle())
    expect(page.locator("#tip")).to_have_text("Cable: Cable A")
    console.open(vessel=track(FERRY))
    assert console.rows("section:has(h3:text('Crossings')) tbody")[0][:3] == ["2023-11-15 00:13", "<i>Gate</i>", "10.0"]


@pytest.mark.parametrize("form", FORMS)
def test_a_users_model_and_rules_cases_and_ships_that_left(form, browser, tmp_path):
    folder = write_scene(tmp_path / "results")
    repeats = [
        event(FERRY, "fast_inshore", hour, hour + 0.5, severity=severity, event_id=f"fast-{hour}", case_id="fast-1")
        for hour, severity in enumerate(("low", "high", "low"), 1)
    ]
    rows = {
        "vessels": [profile(DARK, 2, mismatch=True)],  # with no alert, since there is an innocent explanation
        "events": [
            *repeats,
            event(TRAWLER, "type_mismatch", 0, 8, severity="low"),
            *(
                event(CARGO_1, "anchored", 0, 1, event_id=f"unnamed-{mmsi}")
                | {"mmsi": mmsi, "track_id": f"{mmsi}-0", "name": None}
                for mmsi in (30, 200, 4)
            ),
            event(CARGO_10, "gap", 0, 4),
            event(CARGO_11, "Towing", 0, 4),
        ],
        "hauls": [span(CARGO_11, 1, 2)],
        # Neither call has closed, but one ship is under way and the other lies 40 km from where it waited.
        "port_calls": [call(FERRY, 0, None, berthed=at(0)), call(CARGO_11, 0, None, lat=33.4)],
    }
    settings = ABOUT["settings"] | {"fishing_classes": "Fishing, TOWING"}
    write_live(folder, rows, classes=[*ABOUT["classes"], "gap", "Towing"], settings=settings)
    with shown(form, browser, folder, tmp_path) as console:
        page = console.open(map="3/0/0")
        assert console.column("Type")[1:] == ["Fast inshore × 3", "Gap", "Encounter", "Type mismatch"]  # noqa: RUF001
        page.select_option("#type", label="Gap (activity)")
        assert console.column("Vessel") == ["SIM CARGO 10"]
        page.select_option("#type", "Towing")
        assert console.column("Fishing hours") == ["1.0"]
        console.open(tab="events", type="anchored", sort="name", map="3/0/0")
        assert console.column("Vessel") == [FORMULA, "MMSI 4", "MMSI 30", "MMSI 200"]
        console.open(tab="vessels", only="mismatch", map="3/0/0")
        assert console.column("MMSI") == [str(TRAWLER)]
        console.open(event="fast-1").click("#event >> text=3 times in all")
        assert len(console.rows()) == 3
        if form == "served":
            page.click("#dismissed")
            expect(page.locator("#verdicts li")).to_have_count(1)
            console.open(type="fast_inshore", map="3/0/0")
            assert console.column("Severity") == ["High"] and console.column("Type") == ["Fast inshore"]
        console.open(port="long-beach", map="11/33.69/-118.15")
        assert [row[0] for row in console.rows("section:has(h3:text-matches('anchor|a berth')) tbody")] == [
            *(FORMULA, "SIM CARGO 1")
        ]
        assert len(console.pixels(WAITING))


@pytest.fixture(scope="module")
def days(shared, tmp_path_factory):
    """One in eight of the vessels that were off southern California for four days."""
    reports = load_reports([str(shared / "data" / "santa_barbara.parquet")], ReadSettings())
    results = archived(reports.filter(pc.bit_wise_and(pc.divide(reports["mmsi"], 10), 7).to_numpy() == 0))
    folder = Folder(str(tmp_path_factory.mktemp("days")))
    for table in result_tables(models().classes):
        folder.write(table, results.last_versions(table.name), "0")
    folder.write_summary(ABOUT | {"reports_read": len(reports)})
    return folder


@pytest.mark.parametrize("form", FORMS)
def test_on_real_days_the_page_answers_as_python_does(form, browser, days, tmp_path, monkeypatch):
    monkeypatch.setattr("jobs.console.pictures.MOST_TRACK_IMAGES", 50)
    results, midnight = wakeline.open(days.location), pd.Timestamp("2018-06-03", tz="UTC")
    with shown(form, browser, days, tmp_path) as console:
        expected = results.at(midnight).sort_values("mmsi")
        page = console.open(tab="vessels", sort="mmsi", t=midnight.value // 10**6)
        assert len(expected) > 5 and console.column("MMSI") == expected["mmsi"].astype(str).tolist()
        assert console.column("Activity") == expected["activity"].str.capitalize().tolist()

        corners = (33.2, -120.5), (34.5, -120.5), (33.8, -119), (33.9, -118.5)
        console.open(at=";".join(f"{lat},{lon}" for lat, lon in corners), when="period", map="3/0/0")
        saved = pd.read_csv(console.saved("#save-there")).sort_values("track_id")
        visits = stored_tables(days).positions(0, 2**42, Polygon(corners)).sort_by("track_id").to_pandas()
        assert len(visits) > 5 and saved["track_id"].tolist() == visits["track_id"].tolist()
        assert np.abs(saved[["lat", "lon"]].to_numpy() - visits[["lat", "lon"]].to_numpy()).max() < 1e-3

        longest = results.events.query("severity.isna()").sort_values("duration_h").iloc[-1]
        console.open(event=longest["event_id"])
        days_shown = [text for text in page.locator("#timeline text").all_text_contents() if text.startswith("06-")]
        assert longest["duration_h"] > 48 and len(days_shown) >= 2
