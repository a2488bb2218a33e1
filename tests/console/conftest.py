"""One browser for all tests, and the page in both its forms."""

import io
import shutil
from contextlib import contextmanager
from urllib.parse import urlencode

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright

from jobs.commands.report import write_report
from jobs.console.server import serving
from tests.console.scene import write_scene

FORMS = ["served", "report"]
_FLAGS = ["--disable-gpu", "--disable-quic", "--enable-unsafe-swiftshader"]


class Console:
    """A page, and what a reader does with it."""

    def __init__(self, page, address):
        self.page, self.address = page, address

    def settle(self):
        self.page.wait_for_selector("body[aria-busy=false]")
        return self.page

    def open(self, **view):
        self.page.goto(f"{self.address}#{urlencode(view)}")
        return self.settle()

    def look_at(self, position, zoom, **view):
        return self.open(map=f"{zoom}/{position['lat']}/{position['lon']}", **view)

    def middle(self):
        box = self.page.locator("#map").bounding_box()
        return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2

    def click_map(self):
        self.page.mouse.click(*self.middle())
        return self.settle()

    def rows(self, table="#rows tbody"):
        self.settle()
        return self.page.locator(f"{table} tr").evaluate_all(
            "rows => rows.map(r => [...r.cells].map(c => c.textContent))"
        )

    def column(self, heading):
        [headings] = self.rows("#rows thead")
        return [row[headings.index(heading)] for row in self.rows()]

    def saved(self, button):
        with self.settle().expect_download() as download:
            self.page.click(button)
        return download.value.path()

    def pixels(self, colour, within=40):
        """Where the middle of the map, clear of its controls, shows a colour: (x, y) from the very middle."""
        self.settle().wait_for_selector("#map[aria-busy=false]")
        x, y = self.middle()
        shot = self.page.screenshot(clip={"x": x - 200, "y": y - 80, "width": 400, "height": 160})
        shown = np.asarray(Image.open(io.BytesIO(shot)).convert("RGB")).astype(int)
        return np.argwhere(np.abs(shown - colour).max(axis=2) < within)[:, ::-1] - (200, 80)


@pytest.fixture(scope="package")
def browser():
    found = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if not found:
        pytest.skip("no Chromium on PATH")
    expect.set_options(timeout=60_000)  # a busy machine is no failure
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=found, args=_FLAGS)


@contextmanager
def opened(browser, address, expected=()):
    """Far from UTC. It fails on any script error, and on any request to another address, which it never sends."""
    context = browser.new_context(viewport={"width": 1100, "height": 680}, timezone_id="Asia/Tokyo")
    context.set_default_timeout(60_000)
    page, faults = context.new_page(), []
    page.on("pageerror", lambda error: faults.append(str(error)))
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    context.route(
        lambda url: url.startswith("http") and not url.startswith(address),
        lambda route: faults.append(route.request.url) or route.abort(),
    )
    yield Console(page, address)
    context.close()
    assert not [fault for fault in faults if not any(each in fault for each in expected)]


@pytest.fixture(scope="package")
def scene(tmp_path_factory):
    return write_scene(tmp_path_factory.mktemp("scene"))


@contextmanager
def shown(form, browser, folder, scratch):
    if form == "served":
        with serving(folder, port=0) as address, opened(browser, address) as console:
            yield console
    else:
        write_report(folder.location, scratch / "report.html")
        with opened(browser, (scratch / "report.html").as_uri()) as console:
            yield console


@pytest.fixture(scope="module", params=FORMS)
def console(request, browser, scene, tmp_path_factory):
    with shown(request.param, browser, scene, tmp_path_factory.mktemp("report")) as console:
        yield console
