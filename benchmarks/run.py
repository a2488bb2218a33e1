"""`make bench`: measures everything, or the parts named, and writes docs/performance.md once every part is in."""

import json
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pyarrow.parquet as pq

from benchmarks import archives, kernels, live
from benchmarks.page import page
from benchmarks.watching import NOAA
from pipeline.reports import REPORTS
from pipeline.traffic.simulator import fleet

ROOT = Path(__file__).parents[1]
RESULTS = ROOT / "out" / "bench"
PARTS: dict[str, Callable[[Path, Path], Any]] = {
    "kernels": lambda archive, scratch: kernels.measure(scratch),
    "archives": archives.measure,
    "receiver": lambda archive, scratch: live.measure(live.world_of(archive, 200, 16), 60, scratch),
    "country": lambda archive, scratch: live.measure(live.world_of(archive, 10_000, 800), 60, scratch),
    "world": lambda archive, scratch: live.measure(live.world_of(archive, 200_000, 16_000), 600, scratch, True),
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
        target = ROOT / "docs" / "performance.md" if NOAA.exists() else results / "performance.md"
        target.write_text(text := page(found, "`noaa.parquet`" if NOAA.exists() else "a simulated fleet"))
        print(f"{text}\nWrote {target}")


if __name__ == "__main__":
    main(sys.argv[1:])
