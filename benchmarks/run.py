"""`make bench`: measures everything, or the parts named, and writes docs/performance.md once every part is in."""

import json
import os
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pyarrow.parquet as pq

from benchmarks import archives, console, kernels, live
from benchmarks.bench_formats import tagged_nmea
from benchmarks.page import page
from benchmarks.release import TODAY, release
from benchmarks.watching import NOAA, run_watched
from pipeline.reports import REPORTS
from pipeline.traffic.simulator import fleet

RESULTS = TODAY / "out" / "bench"
_WORLD = 200_000, 16_000


def _nmea(_: Path, scratch: Path) -> dict[str, float]:
    (path := scratch / "log.nmea").write_text("\n".join([*tagged_nmea()[1] * 10, ""]))
    command = sys.executable, "-P", TODAY / "benchmarks" / "read_rate.py", path
    return {
        name: float(run_watched(*command, env=os.environ | {"PYTHONPATH": str(code)})[1])
        for name, code in (("release", release()), ("today", TODAY))
    }


PARTS: dict[str, Callable[[Path, Path], Any]] = {
    "kernels": lambda archive, scratch: kernels.measure(scratch),
    "nmea": _nmea,
    "archives": archives.measure,
    "console": console.measure,
    "country": lambda archive, scratch: live.measure(live.world_of(archive, 10_000, 800), 60, scratch),
    "world": lambda archive, scratch: live.measure(live.world_of(archive, *_WORLD), 600, scratch, True),
    "release": lambda archive, scratch: live.measure(live.world_of(archive, *_WORLD), 60, scratch, True, release()),
}


def main(wanted: list[str]) -> None:
    if unknown := set(wanted) - set(PARTS):
        sys.exit(f"No part is called {', '.join(unknown)}. The parts are {', '.join(PARTS)}.")
    results = RESULTS if NOAA.exists() else RESULTS / "simulated"
    results.mkdir(parents=True, exist_ok=True)
    for name in wanted or PARTS:
        with tempfile.TemporaryDirectory(prefix="wakeline-bench-") as scratch:
            archive = NOAA
            if not NOAA.exists():
                print(f"{NOAA} is absent, so this runs on a simulated fleet.")
                pq.write_table(fleet(1_000, 24).select(REPORTS.schema.names), archive := Path(scratch, "fleet.parquet"))
            print(f"Measuring: {name}", flush=True)
            (results / f"{name}.json").write_text(measured := json.dumps(PARTS[name](archive, Path(scratch)), indent=1))
            if wanted:
                print(measured, flush=True)
    found = {path.stem: json.loads(path.read_text()) for path in results.glob("*.json")}
    if set(PARTS) <= set(found):
        target = TODAY / "docs" / "performance.md" if NOAA.exists() else results / "performance.md"
        target.write_text(text := page(found, "`noaa.parquet`" if NOAA.exists() else "a simulated fleet"))
        print(f"{text}\nWrote {target}")


if __name__ == "__main__":
    main(sys.argv[1:])
