import base64
import csv
import io
import shutil

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest
from PIL import Image
from playwright.sync_api import expect

from jobs.commands.report import command, write_report
from jobs.console import pictures
from jobs.console import results as reading
from jobs.console.content import content
from jobs.console.results import Selection, read_results
from pipeline.engine.recipe import Recipe
from pipeline.errors import UserError
from pipeline.images.track import MAP_PX, SPEED, track_images
from pipeline.output.folder import Folder
from pipeline.tracks.batches import WINDOW, Windows
from tests.compression.voyages import voyage
from tests.console.conftest import (
    DARK,
    EVENT_VERSIONS,
    FORMULA,
    GROUNDS,
    MARKUP,
    PLACE,
    REASON,
    TANKER,
    TRAWLER,
    VOYAGES,
    at,
    event,
    write_results,
)

FISHING_RGB, ANCHORED_RGB = (213, 94, 0), (0, 158, 115)


def rows(page, table="#events tbody"):
    return [row.locator("td, th").all_text_contents() for row in page.locator(f"{table} tr").all()]


def pixels_of(page, colour):
    """Where the map shows a colour, as (x, y) on the page. The legend is left out."""
    box = page.locator("#map").bounding_box()
    shown = np.asarray(Image.open(io.BytesIO(page.screenshot(clip=box | {"width": box["width"] - 160}))).convert("RGB"))
    return np.argwhere(np.abs(shown.astype(int) - colour).max(axis=2) < 45)[:, ::-1] + (box["x"], box["y"])


def test_the_overview_counts_each_event_once(report, opened):
    page = opened(report)
    assert page.locator("#counts dd").all_text_contents() == ["3", "1,023", "8", "4"]
    assert rows(page, "#fishing") == [
        ["All waters", "7.0"],
        ["Trawl", "6.0"],
        ["Longline", "1.0"],
        [GROUNDS, "3.0"],
        ["Trawl", "3.0"],
    ]
    assert page.locator("#rejected span").all_text_contents() == ["Duplicate", "6", "Jump", "1"]
    expect(page.locator("#overview")).to_contain_text("Left out: 1 alert with an innocent explanation")
    expect(page.locator("#left-out")).to_be_hidden()
    expect(page.locator("#simulated")).to_be_hidden()


FILTERS = {
    "a word of the details": ({"search": "GROUNDS fishing"}, 1),
    "a place and a severity": ({"search": "31 km high"}, 1),
    "one type": ({"type": "fishing"}, 2),
    "all alerts": ({"type": "*alerts"}, 4),
    "a name": ({"vessel": "sølvi"}, 2),
    "an MMSI and a type": ({"vessel": "111", "type": "fishing"}, 1),
    "after 6 hours, open events too": ({"from": "2023-11-15T04:14"}, 4),
    "the first half hour": ({"to": "2023-11-14T22:43"}, 4),
    "nothing": ({"search": "no such thing"}, 0),
}


def test_filters(report, opened):
    page = opened(report)
    for name, (fields, count) in FILTERS.items():
        for field, value in fields.items():
            (page.select_option if field == "type" else page.fill)(f"#{field}", value)
        expect(page.locator("#events tbody tr"), name).to_have_count(count)
        page.click("#clear")
        expect(page.locator("#events tbody tr")).to_have_count(8)
    page.click("#events th >> text=Hours")
    assert [row[5] for row in rows(page)] == ["8.0", "8.0", "6.5", "6.0", "4.0", "3.0", "2.0", "1.0"]


def test_names_stay_text_on_the_page_and_in_the_csv(report, opened):
    page = opened(report)
    assert {MARKUP, FORMULA, GROUNDS, PLACE, "High", f"Was fishing · {REASON}"} <= {
        cell for row in rows(page) for cell in row
    }
    page.mouse.move(*pixels_of(page, FISHING_RGB)[0])
    expect(page.locator(".leaflet-tooltip")).to_contain_text(MARKUP)
    page.fill("#vessel", "onerror")
    expect(page.locator("#details h2")).to_have_text(MARKUP)
    assert page.locator("body b, body img").count() == 0 and page.title() != "run"

    page.click("#clear")
    page.select_option("#type", "zone_visit")
    expect(page.locator("#events tbody tr")).to_have_count(2)
    with page.expect_download() as download:
        page.click("#save")
    saved = list(csv.DictReader(io.StringIO(download.value.path().read_text("utf-8-sig"))))
    assert [row["name"] for row in saved] == [MARKUP, '\'=HYPERLINK("x";"y");\'=1+1']
    assert (saved[1]["start"], saved[1]["end"], saved[1]["lon"][:6]) == ("2023-11-14T22:13:20.000Z", "", "-118.1")


def test_a_click_on_the_map_shows_the_vessel(report, opened):
    page = opened(report)
    page.mouse.click(*pixels_of(page, FISHING_RGB)[0])
    details = page.locator("#details")
    for text in (MARKUP, "Fishing (80 %)", "Trawl (70 %)", "contradicts", "redrawn from the compressed track"):
        expect(details).to_contain_text(text)
    expect(page.locator("#picture canvas")).to_have_count(3)
    assert "L" in page.get_attribute("#speed", "d")
    page.click("#timeline", position={"x": 62, "y": 100})
    expect(page.locator("#label")).to_have_text("Underway (90 %) at 2023-11-14 22:43")
    page.click("[aria-label='Later label']")
    expect(page.locator("#label")).to_contain_text("23:13")
    page.click("#back")
    page.uncheck(".legend >> text=Fishing")
    assert not len(pixels_of(page, FISHING_RGB))


def test_a_picture_is_close_to_what_the_model_saw(results):
    packed = content(read_results(Folder(str(results)), Selection()), 4.0)
    track, labels, png = packed["pictures"]["sheets"][0]
    assert (track, labels) == (0, list(range(16)))
    last = np.split(np.asarray(Image.open(io.BytesIO(base64.b64decode(png)))), 16)[-1][:MAP_PX, :MAP_PX]
    heads = np.zeros(1, WINDOW)
    heads["stop"] = len(VOYAGES[TRAWLER])
    seen, shown = track_images(Windows(heads, VOYAGES[TRAWLER]), 4.0)[0][0, ..., SPEED] > 0, last.min(axis=2) < 255
    assert (seen & shown).sum() / (seen | shown).sum() > 0.9


def test_it_says_what_it_leaves_out(results, opened, monkeypatch, tmp_path, capsys):
    monkeypatch.setattr(reading, "MOST_WEIGHT", 1)
    monkeypatch.setattr(pictures, "MOST_TRACK_IMAGES", 2)
    write_report(str(results), tmp_path / "r.html")
    assert "room for 1 of 3 vessels" in capsys.readouterr().out
    page = opened(tmp_path / "r.html")
    expect(page.locator("#left-out")).to_contain_text("leave out 2 vessels and 4 events")
    assert rows(page, "#fishing")[0] == ["All waters", "7.0"]
    page.click("#events tbody >> text=Underway")
    expect(page.locator("#picture canvas")).to_have_count(3)
    page.click("[aria-label='Earlier label']")
    expect(page.locator("#picture")).to_contain_text(
        f"left out. For more images, run wakeline report with --mmsi {TRAWLER}"
    )


def test_a_period_and_a_vessel_can_be_chosen(results, opened, tmp_path):
    command(str(results), tmp_path / "r.html", since=pd.Timestamp(at(4), unit="ms").isoformat(), mmsi=[TRAWLER, DARK])
    page = opened(tmp_path / "r.html")
    expect(page.locator("#left-out")).to_contain_text("Only MMSI 111, 333 from 2023-11-15 02:13 UTC")
    assert [row[-1] for row in rows(page, "#fishing")] == ["4.0", "4.0", "1.0", "1.0"]


def test_a_late_period_needs_no_early_day_but_for_the_events_that_last_into_it(tmp_path, monkeypatch):
    hours = np.arange(10 * 24)
    stay = voyage(np.zeros(len(hours)), lat=33.69, lon=-118.15, sog=0.1)
    stay["t"] = at(0) + hours * (at(1) - at(0))
    events = [
        *(event(TANKER, kind, 0, end_h) for kind, end_h in [("anchored", None), ("anchored", 239), ("gap", 30)]),
        *(
            event(TANKER, kind, 2, end_h)
            for kind, end_h in [("zone_visit", None), ("loitering", None), ("loitering", 9)]
        ),
        event(TANKER, "loitering", 3, 60) | {"start": at(50)},
    ]
    folder = Folder(str(write_results(tmp_path, {TANKER: stay}, events)))
    selection = Selection(pd.Timestamp(at(8 * 24 + 2), unit="ms", tz="UTC"))  # just after midnight on the 23rd
    from_all_days = read_results(folder, selection)
    folder.write_summary(folder.summary() | {"settings": Recipe().settings()})
    opened, read_file = [], Folder.read_file
    monkeypatch.setattr(Folder, "read_file", lambda *given: opened.append(given[1:]) or read_file(*given))
    found = read_results(folder, selection)

    assert sorted(found.events["type"]) == ["anchored", "zone_visit"]
    assert found.tracks == from_all_days.tracks and found.tracks["start"][0].as_py() < selection.since.floor("D")
    assert found.labels["timestamp"].tolist() == [pd.Timestamp(at(210), unit="ms", tz="UTC")]
    days = {(name.split("/")[0], name.split("/")[1][-2:]) for name, columns in opened if columns != ["event_id", "end"]}
    assert {day for table, day in days if table == "tracks"} == {"22", "23", "24"}
    assert {day for table, day in days if table == "activities"} == {"23"}
    assert {day for table, day in days if table == "events"} == {"14", "15"}


def test_files_with_fewer_columns_and_a_state_folder_do_no_harm(results, tmp_path):
    older = shutil.copytree(results, tmp_path / "older")
    for path in [*older.glob("events/*/*.parquet"), *older.glob("vessels/*/*.parquet")]:
        rows = pq.ParquetFile(path).read()
        kept = [name for name in rows.column_names if name not in ("severity", "reason", "place", "flag", "imo")]
        pq.write_table(rows[:1].select(kept), path)
        pq.write_table(rows[1:], path.with_name("newer.parquet"))
    Folder(str(older)).put("_state/events/date=2023-11-14/a.parquet", b"not a table")
    found, expected = (read_results(Folder(str(each)), Selection()) for each in (older, results))
    assert sorted(found.events["event_id"]) == sorted(expected.events["event_id"])
    assert len(found.events) == len(EVENT_VERSIONS) - 2 and found.profiles["gear"].tolist() == ["trawl"]
    write_report(str(older), tmp_path / "r.html")


ABSENT = {
    "the output of compress": (["activities", "events", "vessels"], "Overview"),
    "live, before any piece of track": (["tracks", "vessels", "summary.json", "zones.geojson"], "Jump"),
    "only events": (["tracks", "activities", "rejects"], "Gap"),
    "no rows at all": (["tracks", "activities", "events", "vessels", "rejects"], "No tracks"),
}


@pytest.mark.parametrize(("absent", "text"), ABSENT.values(), ids=ABSENT)
def test_any_table_may_be_absent(absent, text, results, opened, tmp_path):
    write_report(
        str(shutil.copytree(results, tmp_path / "in", ignore=shutil.ignore_patterns(*absent))), tmp_path / "r.html"
    )
    page = opened(tmp_path / "r.html")
    expect(page.locator("body > :not(script)", has_text=text)).to_have_count(1)
    if text != "No tracks":
        page.fill("#vessel", str(TANKER))
        expect(page.locator("#timeline")).to_be_visible()


def test_a_track_across_180_degrees_is_drawn_in_one_piece(opened, tmp_path):
    crossing = voyage(300 * np.arange(200), 100 * np.arange(200), lat=-30, lon=179.7)
    write_results(tmp_path / "in", {TANKER: crossing}, [], "activity-vgg16-test")
    write_report(str(tmp_path / "in"), tmp_path / "r.html")
    page = opened(tmp_path / "r.html")
    across = np.unique(pixels_of(page, ANCHORED_RGB)[:, 0])
    assert np.ptp(across) > 500 and np.diff(across).max() < 10
    page.fill("#vessel", str(TANKER))
    expect(page.locator("#picture canvas")).to_have_attribute("width", "224")


def test_mistakes_get_a_message(results, report, tmp_path):
    out = tmp_path / "r.html"
    for message, arguments in {
        "already exists": (str(results), report),
        "holds no results": (str(tmp_path / "missing"), out),
        "--since must be a time": (str(results), out, "05/03/2024"),
        "has nothing for that period": (str(results), out, None, "2001-01-01"),
    }.items():
        with pytest.raises(UserError, match=message):
            command(*arguments)
    assert not out.exists()
