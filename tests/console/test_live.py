"""The page beside a real broker and job, which `wakeline watch` starts, on a feed in real time."""

import threading
import time

import numpy as np
from playwright.sync_api import expect

from pipeline.report_json import reports_as_json
from pipeline.reports import REPORTS
from pipeline.units import MINUTE_MS
from tests.console.conftest import opened
from tests.feeds.servers import websocket_server
from tests.jobs.running import Command

RULE = """import wakeline

@wakeline.rule("fast_ship", lasting_min=10, severity="high", reason="It ran at over 25 knots.")
def fast_ship(r):
    return r.sog > 25
"""


def test_a_running_job_shows_the_newest_position_and_a_new_alert_whole(browser, tmp_path):
    """A ship has sailed north for two hours, and no piece of its track is finished. Then it reports once more."""
    now_ms, minutes = int(time.time()) * 1000, np.arange(-120, 1)
    who = {"mmsi": [219000001] * len(minutes), "name": ["EIDER"] * len(minutes), "sog": [30] * len(minutes)}
    where = {"lat": 56 + minutes / 120, "lon": [4.0] * len(minutes)}
    *earlier, newest = reports_as_json(REPORTS.rows(**who, **where, timestamp=now_ms + minutes * MINUTE_MS))
    is_due = threading.Event()

    def feed(connection):
        for message in earlier:
            connection.send(message)
        is_due.wait()
        connection.send(newest)
        for _ in connection:
            pass

    (tmp_path / "rules.py").write_text(RULE)
    options = "--port", 0, "--shards", 1, "--checkpoint-s", 1, "--write-every-s", 0.5, "--rules", tmp_path / "rules.py"
    with (
        websocket_server(feed) as source,
        Command(tmp_path, "watch", f"ws://{source}", "--out", tmp_path / "out", *options) as job,
        opened(browser, job.until_it_says(r"The console is at (\S+)")[1]) as console,
    ):
        try:
            page = console.open()
            job.until(lambda: page.locator("#rows >> text=Fast ship").count(), "the alert")
            page.click("#rows >> text=Fast ship")
            expect(page.locator("#picture canvas")).to_have_count(2)
            assert len(console.pixels((0, 114, 178))) > 50
            console.open(tab="vessels")
            expect(page.locator("#rows")).to_contain_text("55°59.50")
        finally:
            is_due.set()
        expect(page.locator("#rows")).to_contain_text("56°00.00")
        expect(page.locator("#state")).to_have_text("Live")
        assert not [path for path in (tmp_path / "out").glob("tracks/*/*") if "columns" not in path.name]
