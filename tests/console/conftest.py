"""A small result folder whose every figure can be checked by eye, and a browser."""

import json
import shutil

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

from jobs.commands.report import write_report
from pipeline.compression import TRACKS, CompressionSettings, Compressor
from pipeline.events.table import EVENTS
from pipeline.output.folder import Folder
from pipeline.profiles.table import VESSELS
from pipeline.reports import REJECTS
from pipeline.tracks.batches import track_id
from pipeline.tracks.labels import ACTIVITIES
from pipeline.units import HOUR_MS
from tests.compression.voyages import START_MS, run, voyage

MARKUP = "</script><img src=x onerror=\"document.title='run'\">"
FORMULA = '=HYPERLINK("x";"y");=1+1'
TRAWLER, TANKER, DARK = 111, 222, 333
NAMES = {TRAWLER: MARKUP, TANKER: FORMULA, DARK: "SØLVI"}
GROUNDS = "<b>Grounds</b>"
REASON, PLACE = "It fell silent <b>while fishing</b>.", "31 km SE of <img src=x>"
MINUTES = np.arange(8 * 60 + 1)
VOYAGES = {
    TRAWLER: voyage(100 * MINUTES, 2000 * np.sin(MINUTES / 20), lat=33.5, lon=-118.9, sog=4),
    TANKER: voyage(150 * np.cos(MINUTES / 99), 150 * np.sin(MINUTES / 99), lat=33.69, lon=-118.15, sog=0.1),
    DARK: voyage(90 * MINUTES[:61], lat=33.3, lon=-118.8, sog=3),
}


def at(hours):
    return None if hours is None else START_MS + int(hours * HOUR_MS)


def event(mmsi, kind, start_h, end_h, **more):
    place = VOYAGES[mmsi][int(start_h * 60)]
    known = {"mmsi": mmsi, "track_id": track_id(mmsi, START_MS, 0), "name": NAMES[mmsi], "type": kind}
    known |= {"event_id": f"{mmsi}-{kind}-{start_h}", "version": 2 if end_h else 1, "is_closed": bool(end_h)}
    return {**known, "start": at(start_h), "end": at(end_h), "lat": place["lat"], "lon": place["lon"], **more}


# As live output has them: the trawler's fishing in both versions, and the tanker's stay still open.
EVENT_VERSIONS = [
    event(TRAWLER, "underway", 0, 2),
    event(TRAWLER, "fishing", 2, 8),
    event(TRAWLER, "fishing", 2, None),
    event(TRAWLER, "zone_visit", 1, 5, zone=GROUNDS),
    event(TRAWLER, "zone_fishing", 2, 5, zone=GROUNDS),
    event(TANKER, "anchored", 0, None),
    event(TANKER, "zone_visit", 0, None, zone="Port"),
    event(DARK, "fishing", 0, 1, gear="longline"),
    event(DARK, "gap", 1, 7.5, previous_activity="fishing", duration_h=6.5, distance_m=18520.0)
    | {"severity": "high", "reason": REASON, "place": PLACE},
    event(TANKER, "loitering", 1, 4, severity="info", reason="It lay in an anchorage."),
]


def zone(name, west, south, east, north, **properties):
    ring = [[west, south], [east, south], [east, north], [west, north], [west, south]]
    geometry = {"type": "MultiPolygon", "coordinates": [[ring]]}
    return {"type": "Feature", "properties": {"name": name, **properties}, "geometry": geometry}


def write_results(path, voyages=VOYAGES, events=EVENT_VERSIONS, model="activity-default-test"):
    folder = Folder(str(path))

    def write(table, rows, name="part"):
        folder.write(table, table.schema.empty_table().from_pylist(rows, table.schema), name)

    for mmsi, points in voyages.items():
        folder.write(TRACKS, Compressor(CompressionSettings()).feed(run(points, mmsi=mmsi)), str(mmsi))
        labels = [
            {"mmsi": mmsi, "track_id": track_id(mmsi, START_MS, 0), "timestamp": int(point["t"]), "model": model}
            | {"lat": point["lat"], "lon": point["lon"], "sog": float(point["sog"]), "confidence": 0.9}
            | {"activity": "anchored" if mmsi == TANKER else "underway" if mmsi == TRAWLER and i < 4 else "fishing"}
            for i, point in enumerate(points[30::30])
        ]
        write(ACTIVITIES, labels, str(mmsi))
    write(EVENTS, events)
    first = {"mmsi": TRAWLER, "track_id": track_id(TRAWLER, START_MS, 0), "timestamp": at(3)}
    last = {"timestamp": at(8), "vessel_type": "fishing", "vessel_type_confidence": 0.8, "declared_type": "pleasure"}
    write(VESSELS, [first | last | {"gear": "trawl", "gear_confidence": 0.7, "mismatch": True}, first])
    write(REJECTS, [{"reason": "jump", "source": "a.csv, line 2", "timestamp": at(0)}])
    zones = [zone(GROUNDS, -118.84, 33.4, -118.58, 33.6, closed=True), zone("Port", -118.3, 33.65, -118.1, 33.8)]
    folder.put("zones.geojson", json.dumps({"type": "FeatureCollection", "features": zones}).encode())
    folder.write_summary({"reports_read": 1030, "reports_accepted": 1023, "rejected": {"duplicate": 6, "jump": 1}})
    return path


@pytest.fixture(scope="session")
def results(tmp_path_factory):
    return write_results(tmp_path_factory.mktemp("results"))


@pytest.fixture(scope="session")
def report(results, tmp_path_factory):
    out = tmp_path_factory.mktemp("report") / "report.html"
    write_report(str(results), out)
    return out


@pytest.fixture(scope="module")
def browser():
    found = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if not found:
        pytest.skip("no Chromium on PATH")
    expect.set_options(timeout=60_000)  # a busy machine is no failure
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=found, args=["--disable-gpu", "--disable-quic"])


@pytest.fixture
def opened(browser):
    """Opens a report offline, far from UTC. The test fails on any script error or request."""
    context = browser.new_context(offline=True, viewport={"width": 1400, "height": 900}, timezone_id="Asia/Tokyo")
    context.set_default_timeout(120_000)
    faults = []

    def open_report(path):
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.on("request", lambda request: request.url.startswith("http") and faults.append(request.url))
        page.goto(path.as_uri())
        page.wait_for_selector("body[data-state=ready]")
        return page

    yield open_report
    context.close()
    assert not faults
