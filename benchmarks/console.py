"""`wakeline serve` in Chromium, on copies of one day's results: as a large fleet, and as a long history."""

import json
import re
import shutil
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median
from urllib.request import Request, urlopen

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from playwright.sync_api import Page, sync_playwright

from benchmarks.watching import WAKELINE, Watch, run_watched
from pipeline.engine.outputs import result_tables
from pipeline.output.folder import Folder
from pipeline.tables import TIME
from pipeline.units import DAY_MS, HOUR_MS

_FLEET_COPIES, _DAYS, _TRIES = 20, 30, 5
_OTHER_MMSIS = 1_000_003
_IDS = ("event_id", "call_id", "voyage_id")
_NO_GPU = ["--disable-gpu", "--enable-unsafe-swiftshader"]
_IS_SHOWN = "([part, text]) => document.querySelector(`body[aria-busy=false] ${part}`)?.textContent.includes(text)"


def measure(archive: Path, scratch: Path) -> dict[str, dict[str, float]]:
    run_watched(WAKELINE, "backfill", archive, "--out", scratch / "day")
    day = Folder(str(scratch / "day"))
    copies = {"fleet": [(0, copy) for copy in range(_FLEET_COPIES)], "month": [(days, 0) for days in range(_DAYS)]}
    return {name: _use(_copied(day, Folder(str(scratch / name)), shifts), day) for name, shifts in copies.items()}


def _copied(day: Folder, out: Folder, shifts: list[tuple[int, int]]) -> Folder:
    """Each shift is a number of days later, and a number of other fleets."""
    summary = day.summary() or {}
    for table in result_tables(tuple(summary["classes"])):
        if rows := day.read(table.name):
            for days, fleets in shifts:
                columns = {name: _shifted(name, rows[name], days, fleets) for name in rows.column_names}
                out.write(table, table.rows(**columns), f"part-{days}-{fleets}")
    out.write_summary(summary)
    return out


def _shifted(name: str, column: pa.ChunkedArray, days: int, fleets: int) -> pa.ChunkedArray | pa.Array:
    if column.type == TIME:
        return pc.add(column.cast(pa.int64()), days * DAY_MS).cast(TIME)
    if column.type == pa.list_(TIME):
        lists = column.combine_chunks()
        return pa.ListArray.from_arrays(lists.offsets, _shifted(name, lists.values, days, fleets))
    if name.endswith("mmsi"):
        return pc.add(column, fleets * _OTHER_MMSIS)
    if name in _IDS or name.endswith("track_id"):
        return pc.binary_join_element_wise(column, f"{fleets}-{days}" if name in _IDS else f"{fleets}", "-")
    return column


def _use(folder: Folder, day: Folder) -> dict[str, float]:
    vessels = np.random.default_rng(0).choice((day.read("hauls") or day.read("vessels") or {})["mmsi"], 2 * _TRIES)
    start_s = time.perf_counter()
    server = subprocess.Popen([WAKELINE, "serve", folder.location, "--port", "0"], stdout=subprocess.PIPE, text=True)
    try:
        with Watch(server.pid) as watch, sync_playwright() as playwright:
            assert server.stdout
            (address,) = re.findall(r"http://\S+", server.stdout.readline())
            found = {"start_s": time.perf_counter() - start_s}
            while _status(address)["days_left"]:
                time.sleep(0.2)
            found["all_days_s"] = time.perf_counter() - start_s
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=_NO_GPU)
            page = browser.new_page(viewport={"width": 1400, "height": 850})
            found["first_view_s"] = _seconds(page, lambda: page.goto(address), "#rows tbody tr")
            found["vessels"] = float(page.locator("#figures dd").first.inner_text().replace(",", ""))
            found["search_s"] = median(_search_s(page, mmsi) for mmsi in vessels[:_TRIES])
            found["vessel_s"] = median(_vessel_s(page, mmsi) for mmsi in vessels[_TRIES:])
            found["moment_s"] = median(_there_s(page, hour, "moment") for hour in range(_TRIES))
            found["period_s"] = median(_there_s(page, hour, "period") for hour in range(_TRIES))
    finally:
        server.terminate()
        server.wait()
    return found | {"gb": watch.peak_gb}


def _status(address: str) -> dict[str, float]:
    with urlopen(Request(f"{address}api/status", b"{}", {"X-Wakeline": "1"})) as answer:
        return json.load(answer)


def _search_s(page: Page, mmsi: int) -> float:
    return _seconds(page, lambda: page.fill("#q", str(mmsi)), "#panel", str(mmsi))


def _vessel_s(page: Page, mmsi: int) -> float:
    return _seconds(page, lambda: page.evaluate(f"location.hash = 'vessel={mmsi}'"), "#vessel", str(mmsi))


def _there_s(page: Page, hour: int, when: str) -> float:
    """Who was within 5 km of a point in the entrance to Houston, which is another each time."""
    t = int(page.get_attribute("#slider", "max") or 0) - (1 + hour) * HOUR_MS
    view = f"at=29.35,-94.{70 + hour}&within=5000&when={when}" + f"&t={t}" * (when == "moment")
    return _seconds(page, lambda: page.evaluate(f"location.hash = '{view}'"), "#panel", f"94°{(70 + hour) * 0.6:.2f}")


def _seconds(page: Page, act: Callable[[], object], part: str, text: str = "") -> float:
    """Until the lists and the panel are there. The map then draws, without a GPU, and that is left out."""
    start_s = time.perf_counter()
    act()
    while not page.evaluate(_IS_SHOWN, [part, text]):  # Playwright's own waits look only twice a second
        if time.perf_counter() > start_s + 60:
            raise RuntimeError(f"{part} did not show {text}.")
        time.sleep(0.02)
    seconds = time.perf_counter() - start_s
    page.wait_for_selector("#map[aria-busy=false]", timeout=120_000)
    return seconds
