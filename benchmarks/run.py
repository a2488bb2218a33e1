"""`make bench`: measures speed, beside the last release, and writes docs/performance.md."""

import json
import os
import shutil
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Annotated

import psutil
import typer

from benchmarks.inputs import Inputs
from benchmarks.page import page
from benchmarks.parts import in_order, optional
from benchmarks.release import KERNELS, OUT, TODAY
from benchmarks.watching import NOAA
from jobs.processes import kill_trees

_PATIENCE_S = 600


def _run(name: str, inputs: Inputs, results: Path) -> None:
    """In a process of its own, so that a part neither stops the next one nor counts towards its memory."""
    start_s, figures = time.monotonic(), results / f"{name}.json"
    figures.write_text("{}")
    command = [sys.executable, "-m", "benchmarks.parts", name, figures, inputs.scratch, str(int(inputs.is_tiny))]
    part = psutil.Popen(command, env=os.environ | ({"NUMBA_CACHE_DIR": str(KERNELS)} if KERNELS.exists() else {}))
    try:
        has_failed = part.wait(_PATIENCE_S) != 0
    except psutil.TimeoutExpired:
        has_failed = True
    finally:
        kill_trees([part])
    outcome = {"part_s": time.monotonic() - start_s, "has_failed": has_failed}
    figures.write_text(json.dumps(json.loads(figures.read_text()) | outcome, indent=1))
    print(f"{name} {'FAILED after' if has_failed else 'took'} {outcome['part_s']:.0f} s.", flush=True)


def command(
    parts: Annotated[list[str] | None, typer.Argument(help="Only these. The rest of the last run is kept.")] = None,
    tiny: Annotated[bool, typer.Option(help="On tiny inputs, to see that it works. It writes to out/bench.")] = False,
) -> None:
    """The page is written anew after each part. A whole run first forgets every earlier figure."""
    results = OUT / ("tiny" if tiny else "figures" if NOAA.exists() else "simulated")
    target = (TODAY / "docs" if NOAA.exists() and not tiny else results) / "performance.md"
    with tempfile.TemporaryDirectory(prefix="wakeline-bench-") as scratch:
        groups = in_order(inputs := Inputs(Path(scratch), tiny))
        known = [name for group in groups for name in group] + optional()
        if unknown := set(parts or ()) - set(known):
            sys.exit(f"No part is called {', '.join(unknown)}. The parts are {', '.join(known)}.")
        if not parts:
            shutil.rmtree(results, ignore_errors=True)
        results.mkdir(parents=True, exist_ok=True)
        if not NOAA.exists():
            print(f"{NOAA} is absent, so this runs on a simulated fleet.")
        inputs.feed()
        for group in [[name] for name in parts] if parts else groups:
            with ThreadPoolExecutor() as pool:
                list(pool.map(partial(_run, inputs=inputs, results=results), group))
            found = {path.stem: json.loads(path.read_text()) for path in results.glob("*.json")}
            try:
                target.write_text(page(found, inputs))
            except Exception as error:  # the figures are saved, and the parts to come still matter
                found["page"] = {"has_failed": True}
                print(f"The page could not be written: {error!r}", flush=True)
    print(f"The page is {target}, and its figures are in {results}.")
    if failed := [name for name, figures in found.items() if figures.get("has_failed")]:
        sys.exit(f"These failed: {', '.join(failed)}.")


if __name__ == "__main__":
    typer.run(command)
