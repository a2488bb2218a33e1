"""What holds for both forms of the page, and then for each alone. One file, so that one worker starts one browser."""

import csv
import io
import re
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from playwright.sync_api import expect

from jobs.commands.report import write_report
from jobs.console import offline, pictures
from jobs.console.server import serving
from models.activity.ranges import read_ranges
from pipeline.output.folder import Folder
from tests.console.conftest import opened
from tests.console.scene import (
    CARGO_1,
    CARGO_11,
    CROSSER,
    DARK,
    FERRY,
    FORMULA,
    GROUNDS,
    MARKUP,
    PLACE,
    REASON,
    SHELF,
    TANKER,
    TRAWLER,
    at,
    event,
    track,
    where,
    write_live,
    write_scene,
)

UNDERWAY, FISHING, LAND, SEA = (0, 114, 178), (213, 94, 0), (247, 243, 232), (201, 223, 236)


def test_the_queue_is_in_order_of_severity_with_reasons_and_places(console):
    page = console.open()
    assert console.column("Type") == ["Fishing in a closed zone", "Gap", "Encounter"]
    assert console.column("Severity") == ["High", "High", "Low"]
    assert console.column("Reason")[1] == REASON and console.column("Place")[1] == PLACE
    assert console.column("End") == ["2023-11-15 03:13", "2023-11-15 05:43", "Still open"]
    assert console.column("Hours") == ["3.0", "6.5", "2.0"]
    expect(page.locator("#rejected")).to_have_text("1,605 rejected, of 4,605 reports.")


def test_the_view_survives_going_back_and_reloading(console):
    page = console.open(tab="events")
    page.select_option("#type", "fishing")
    console.settle().click("#rows tbody tr")
    address = console.settle().url
    console.settle().click("#clear")
    assert len(console.rows()) == 9
    for again in (page.go_back, page.reload):
        again()
        assert console.column("Vessel") == [MARKUP, "SØLVI"]
        assert page.text_content("#vessel") == MARKUP and page.input_value("#type") == "fishing"
        assert page.url == address and "map=" in address


def test_a_click_on_the_map_opens_what_is_under_it(console):
    console.look_at(where(CARGO_11, 8), 12)
    assert console.click_map().text_content("#vessel") == "SIM CARGO 11"  # not the ferry that passed over it
    console.look_at(where(CARGO_1, 8), 12)
    assert sorted(console.click_map().locator(".choices a").all_text_contents()) == ["SIM CARGO 1", "SIM CARGO 10"]
    console.look_at(where(DARK, 1), 12)
    expect(console.click_map().locator("#event")).to_contain_text(REASON)
    console.look_at(where(TRAWLER, 4.1), 12)
    console.pixels(FISHING)
    console.page.mouse.move(*console.middle())
    for zone in (GROUNDS, SHELF):
        expect(console.page.locator("#tip")).to_contain_text(f"Zone: {zone}")
    page = console.click_map()
    expect(page.locator("#panel")).to_contain_text("Timeline, at 2023-11-15 02:19")
    assert page.text_content("#label") == "Fishing (90 %) at 2023-11-15 02:13"


def test_a_row_or_a_band_opens_that_activity_and_moment(console):
    page = console.open(event=f"{TRAWLER}-fishing")
    assert page.text_content("#label") == "Fishing (90 %) at 2023-11-15 03:13"
    page.click("#timeline .labels >> nth=3")
    assert console.settle().text_content("#label") == "Underway (90 %) at 2023-11-15 00:13"
    page.click("#later")
    assert console.settle().text_content("#label") == "Fishing (90 %) at 2023-11-15 00:43"


def test_the_image_has_a_key_a_scale_named_rows_and_a_time_axis(console):
    page = console.open(vessel=TRAWLER)
    assert page.locator("#picture figcaption").all_text_contents()[1] == "The last 1 h, 6.0 km across."
    assert page.text_content("#speed-key") == "Knots from02468101214161820+"
    assert {"Speed", "Turning", "−4.0 h", "label"} <= set(page.locator("#strip text").all_text_contents())  # noqa: RUF001
    assert "TurningHow sharply its track bent." in page.text_content("#row-key")
    assert page.text_content("#decided-by") == "The “Haul” override changed the network's answer."


def test_search(console):
    page = console.open(tab="vessels")
    for typed, found in (
        ("sim cargo 1", "SIM CARGO 1"),
        (f"MMSI {FERRY}", f"MMSI {FERRY}"),
        ("IMO 9074729", MARKUP),
        ("000000333", "SØLVI"),
        ("cargo 10", "SIM CARGO 10"),
        ("cargo 1", "SIM CARGO 1"),
    ):
        page.fill("#q", typed)
        expect(page.locator("#vessel")).to_have_text(found)
    page.fill("#q", "Flying Dutchman")
    expect(page.locator("#panel")).to_contain_text("is called “Flying Dutchman”. The data gives no name for 1 vessel.")
    expect(page.locator("#vessel")).to_have_count(0)
    console.open(tab="vessels", q="SIM CARGO 1")
    assert console.column("Name")[0] == "SIM CARGO 1" and len(console.rows()) == 3
    console.open(tab="events", q="000000333", type="anchored")
    assert not console.rows()
    page.click("#hint >> text=Search without them")
    assert console.column("Type") == ["Gap", "Fishing"]


FILTERS = {
    "words of the details": ({"q": "GROUNDS fishing"}, 1),
    "a place and a severity": ({"q": "31 km high"}, 1),
    "a name, as the other vessel too": ({"q": "sim cargo 11"}, 1),
    "a quote": ({"q": "mary's", "severity": "any"}, 1),
    "a wildcard": ({"q": "%"}, 0),
    "a zone": ({"zone": GROUNDS, "severity": "any"}, 2),
    "after six hours, open events too": ({"from": "2023-11-15 04:14"}, 6),
    "up to a date, which counts": ({"to": "2023-11-14"}, 5),
    "from later than to": ({"from": "2023-11-15 03:00", "to": "2023-11-15 02:00"}, 0),
    "a date that is none": ({"to": "2023-02-30"}, 9),
}


def test_filters(console):
    for name, (view, count) in FILTERS.items():
        page = console.open(tab="events", map="3/0/0", **view)
        assert len(console.rows()) == count, name
        assert ("From must be earlier" in page.text_content("#mistake")) == (name == "from later than to")
    expect(page.locator("#mistake")).to_contain_text("“2023-02-30” is not used")
    page.click("#rows th >> text=/^Hours/")
    assert console.column("Hours") == ["1.0", "2.0", "2.0", "3.0", "5.5", "6.0", "6.5", "8.0", "8.0"]


def test_the_map_and_the_csv_follow_the_filters(console):
    page = console.look_at(where(TRAWLER, 2), 10, tab="events")
    assert len(console.pixels(UNDERWAY, 70)) and len(console.pixels(FISHING, 70))
    page.select_option("#type", "underway")
    assert len(console.pixels(UNDERWAY, 70)) and not len(console.pixels(FISHING, 70))
    page.fill("#from", "2023-11-16")
    assert not len(console.pixels(UNDERWAY, 70)) and not console.rows()

    console.look_at(where(TRAWLER, 2), 10, tab="events", q="catalina", to="2023-11-14", type="anchored")
    [row] = csv.DictReader(io.StringIO(console.saved("#save").read_text("utf-8-sig")))
    assert (row["name"], row["start"], row["end"]) == ('\'=HYPERLINK("x";"y");\'=1+1', "2023-11-14T22:13:20.000Z", "")
    console.open(q="nothing like this")
    assert console.saved("#save").read_text("utf-8-sig").split() == [",".join(row)]


def test_an_encounter_names_and_links_both_ships(console):
    page = console.open(event=f"{TANKER}-encounter")
    assert page.locator("#event dd a").all_text_contents() == [FORMULA, "SIM CARGO 11"]
    for mmsi, colour in ((TANKER, (51, 34, 136)), (CARGO_11, (230, 159, 0))):
        console.look_at(where(mmsi, 6), 14, event=f"{TANKER}-encounter")
        assert len(console.pixels(colour))
    page.click("#event >> text=SIM CARGO 11")
    assert console.settle().text_content("#vessel") == "SIM CARGO 11"
    assert page.locator("body b, body img").count() == 0 and page.title() != "run"


def test_totals_lead_to_that_many_rows_and_one_figure(console):
    page = console.open(tab="events", map="3/0/0", severity="high", to="2023-11-14")
    assert console.rows("#fishing") == [
        *(["All waters", "5.0"], ["Trawl", "4.0"], ["Longline", "1.0"]),
        *([f"{GROUNDS}, while closed", "2.0"], ["Trawl", "2.0"], [SHELF, "3.5"], ["Trawl", "3.5"]),
    ]
    page.click(".bars a >> text=/^Fishing$/")
    assert console.column("Fishing hours") == ["4.0", "1.0"]
    assert page.locator("section:has(h3:text('Hours by activity')) .bars").inner_text().split() == [
        *("Underway", "10", "Anchored", "8", "Fishing", "7", "Moored", "6")
    ]
    page.click("#fishing >> text=while closed")
    assert console.column("Fishing hours") == ["2.0"] and "Trawl" in console.column("Details")[0]
    page.click("#rows tbody tr")
    shown = console.settle().text_content("#panel")
    assert "Fishing hours2.0" in shown and "Trawl (70 %)" in shown and "Longline" not in shown


def test_the_speed_breaks_in_a_silence_and_a_spike_does_not_flatten_it(console):
    page = console.open(vessel=track(FERRY))
    before, after = (re.findall(r"([\d.]+) [\d.]+", part) for part in page.get_attribute("#speed", "d").split("M")[1:])
    assert float(after[0]) - float(before[-1]) == pytest.approx(308 * 58 / 480, abs=1)
    assert "12 kn" in page.locator("#timeline text").all_text_contents()
    assert page.text_content(".spike") == "100.0 kn"


def test_a_vessel_leads_to_its_port(console):
    page = console.open(vessel=TRAWLER)
    assert [row[-1] for row in console.rows("#panel section:has(h3:text('Hauls')) tbody")] == ["2.5", "1.5"]
    page.click("#panel >> text=Long Beach")
    assert console.rows("section:has(h3:text('Waiting at anchor (1)')) tbody") == [[FORMULA, "2023-11-14 22:43", "7.5"]]
    assert [row[0] for row in console.rows("section:has(h3:text('At a berth')) tbody")] == ["SIM CARGO 1"]
    expect(page.locator("#panel")).to_contain_text("Median wait2.0 h")
    page.click("#panel >> text=SIM CARGO 1")
    assert console.settle().text_content("#vessel") == "SIM CARGO 1"
    for heading in ("Long Beach", MARKUP, "Overview"):
        page.click("#close")
        assert console.settle().text_content("#panel h2") == heading


def test_a_track_across_180_degrees_is_drawn_in_one_piece(console):
    console.open(vessel=CROSSER)
    across = np.unique(console.pixels(UNDERWAY)[:, 0])
    assert np.ptp(across) > 300 and np.diff(across).max() < 10


def test_a_harbour_has_its_shore_and_fishing_its_layer(console):
    console.look_at({"lat": 33.757, "lon": -118.25}, 16)  # Terminal Island, which the world's coast lacks
    assert len(console.pixels(LAND, 5)) > 60_000
    console.look_at({"lat": 33.73, "lon": -118.2}, 16)
    assert len(console.pixels(SEA, 5)) > 60_000
    console.look_at(where(DARK, 0), 12, **{"effort-layer": "on"})
    console.pixels(SEA)
    console.page.mouse.move(*np.add(console.middle(), (15, 15)))
    expect(console.page.locator("#tip")).to_contain_text("1.0 fishing hours in this 0.05° cell")


def test_all_is_within_reach_in_small_windows_and_by_keyboard(console):
    page = console.open(tab="events", vessel=TRAWLER)
    usual = page.viewport_size
    for width, height in ((1093, 500), (1366, 650), (768, 1024)):
        page.set_viewport_size({"width": width, "height": height})
        for part in ("#rows tbody tr >> nth=6", "#vessel", "#save", "#map", "#slider"):
            expect(page.locator(part)).to_be_in_viewport(ratio=0.3)
        scale, credit = (page.locator(f".maplibregl-ctrl-{name}").bounding_box() for name in ("scale", "attrib"))
        assert scale["x"] + scale["width"] < credit["x"]
        assert height == 500 or page.locator(".scrolls").evaluate("list => list.scrollWidth <= list.clientWidth")
    page.set_viewport_size(usual)
    console.open(tab="events")
    for key in ("/", *["Tab"] * 12, "ArrowDown", "Enter"):
        page.keyboard.press(key)
    assert "event=601-moored" in console.settle().url
    for _ in range(2):
        page.keyboard.press("Tab")
    expect(page.locator("#close")).to_be_focused()


def test_the_online_map_asks_a_server_that_needs_no_referer(console):
    page, asked = console.look_at(where(TRAWLER, 2), 5), []
    cors = {"Access-Control-Allow-Origin": "*"}
    listing = {"tiles": ["https://tiles.openfreemap.org/{z}/{x}/{y}.pbf"], "maxzoom": 14}
    page.context.route("**/*.pbf", lambda route: asked.append(route.request.url) or route.fulfill(headers=cors))
    page.context.route("https://tiles.openfreemap.org/planet", lambda route: route.fulfill(json=listing, headers=cors))
    page.locator("#legend").evaluate("legend => legend.open = true")
    page.check("#show-online")
    while not asked:
        page.wait_for_event("request", lambda request: ".pbf" in request.url)
    page.uncheck("#show-online")
    page.click("#legend summary")
    assert asked[0].startswith("https://tiles.openfreemap.org/5/")


def test_a_watch(browser, tmp_path):
    """A job starts, an officer works on its queue, and then things go wrong."""
    with serving(folder := Folder(str(tmp_path)), port=0) as address, opened(browser, address) as console:
        page = console.open()
        expect(page.locator("#state")).to_have_text("Starting")
        write_scene(tmp_path)
        expect(page.locator("#rows tbody tr")).to_have_count(3)
        expect(page.locator("#state")).to_have_text("Live")
        page.click("#rows >> text=Gap")
        console.settle().fill("#note", MARKUP)
        loitering = event(FERRY, "loitering", 7, None, severity="low")
        write_live(folder, {"events": [loitering]}, reports_per_s=12.5, simulated=False)
        expect(page.locator("#rows tbody tr")).to_have_count(4)
        expect(page.locator("#figures")).to_contain_text("Reports/s12.5")
        for elsewhere in ("#earlier", "#timeline .labels >> nth=0"):
            page.click(elsewhere)
            assert console.settle().input_value("#note") == MARKUP
        colleague = {"type": "alert", "event_id": f"{DARK}-gap", "status": "acknowledged", "note": "Called.", "seen": 0}
        assert page.request.post(f"{address}api/review", data=colleague, headers={"X-Wakeline": "1"}).ok
        page.click("#dismissed")
        expect(page.locator("#event .warning >> nth=0")).to_contain_text("Two people reviewed this")
        expect(page.locator("#verdicts li")).to_contain_text(["Called.", MARKUP])
        expect(page.locator("#rows tbody tr")).to_have_count(3)

        console.open(vessel=TRAWLER, t=at(1)).click("#wrong")
        page.select_option("#really", "fishing")
        page.click("#correct")
        expect(page.locator("#corrections")).to_be_in_viewport()
        [corrected] = read_ranges(console.saved("#export"))[["mmsi", "end", "label"]].values.tolist()
        assert corrected == [TRAWLER, at(2), "fishing"]

        page.click("#corrections >> text=Withdraw")
        expect(page.locator("#corrections")).to_have_count(0)

        console.open(status="dismissed", map="3/0/0")
        assert console.column("Status") == [f"Dismissed: Called. | {MARKUP}"]
        now = datetime.now(UTC)
        for state, summary in {
            "Silent": {"reports_per_s": 0},
            "Behind": {"reports_per_s": 9},
            "Stalled": {"updated": (now - timedelta(minutes=10)).isoformat()},
        }.items():
            folder.write_summary(folder.summary() | summary)
            expect(page.locator("#state")).to_have_text(state)
            expect(page.locator("#notice")).to_contain_text("The map is not the present.")
        page.route("**/api/status", lambda route: route.fulfill(body="gone"))
        expect(page.locator("#state")).to_have_text("No contact")


def test_a_report_says_what_it_leaves_out(browser, scene, monkeypatch, tmp_path, capsys):
    monkeypatch.setattr(offline, "MOST_WEIGHT", 1)
    monkeypatch.setattr(pictures, "MOST_TRACK_IMAGES", 2)
    write_report(scene.location, tmp_path / "r.html")
    assert "no room for the tracks and events of 7 vessels" in capsys.readouterr().out
    with opened(browser, (tmp_path / "r.html").as_uri()) as console:
        page = console.open(event=f"{TRAWLER}-underway")
        expect(page.locator("#notice")).to_contain_text("no tracks and events of 7 vessels")
        expect(page.locator("#picture canvas")).to_have_count(2)
        page.click("#earlier")
        expect(page.locator("#panel")).to_contain_text("This report has no image for this label")
