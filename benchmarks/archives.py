"""The backfill of every feed, beside the release and its own ceiling; and the same feeds through the Python API."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import mean

import pyarrow.compute as pc
import pyarrow.parquet as pq

from benchmarks.inputs import DAY, Figures, Inputs
from benchmarks.release import VERSIONS, python, wakeline
from benchmarks.watching import Watch

COMPARED = ("world_fishing", "tianchi", "wind_installers")
"""The feeds that the release runs too, besides the day."""
_COPIES, _TURNS = 10, 2
_DAY_MS = 86_400_000


def results_of(inputs: Inputs, version: str) -> Path:
    """The day's. They are made here only if `day` has not run."""
    if not (out := inputs.scratch / f"{DAY}-{version}").exists():
        wakeline(version, "backfill", inputs.feed(), "--out", out)
    return out


def backfill(version: str, archive: Path, out: Path, *options: str | Path) -> dict[str, float]:
    """The whole command, and what it leaves in `out`."""
    watch = wakeline(version, "backfill", archive, "--out", out, *options)
    files = [path.stat() for path in out.rglob("*") if path.is_file()]
    reports = json.loads((out / "summary.json").read_text())["reports_read"]
    return {
        "reports": reports,
        "seconds": watch.seconds,
        "rate": reports / watch.seconds,
        "gb": watch.peak_gb,
        "files": len(files),
        "mb": sum(file.st_size for file in files) / 1e6,
        "disk_mb": sum(file.st_blocks for file in files) * 512 / 1e6,
    }


def analyse(archive: Path) -> Watch:
    return python("today", "-c", "import sys, wakeline; wakeline.analyse(sys.argv[1])", archive)[0]


def day(inputs: Inputs) -> Figures:
    runs: dict[str, list[dict[str, float]]] = {version: [] for version in VERSIONS}
    for _ in range(1 if inputs.is_tiny else _TURNS):
        for version, own in runs.items():
            shutil.rmtree(out := inputs.scratch / f"{DAY}-{version}", ignore_errors=True)
            own.append(backfill(version, inputs.feed(), out))
            yield version, {name: mean(run[name] for run in own) for name in own[0]} | {"turns": len(own)}


def feed(inputs: Inputs, name: str) -> Figures:
    if name in inputs.names():
        for version in VERSIONS if name in COMPARED else ["today"]:
            yield version, backfill(version, inputs.feed(name), out := inputs.scratch / f"{name}-{version}")
            shutil.rmtree(out)


def ten_days(inputs: Inputs) -> Figures:
    """Copies of the day, each two days later than the last and with other MMSIs."""
    (folder := inputs.scratch / "copies").mkdir()
    reports = pq.read_table(inputs.feed())
    for copy in range(_COPIES):
        times = pc.add(reports["timestamp"].cast("int64"), copy * 2 * _DAY_MS).cast(reports["timestamp"].type)
        shifted = reports.drop_columns(["mmsi", "timestamp"]).append_column("timestamp", times)
        shifted = shifted.append_column("mmsi", pc.bit_wise_xor(reports["mmsi"].cast("int64"), copy << 24))
        pq.write_table(shifted, folder / f"{copy}.parquet", row_group_size=500_000)
    for version in VERSIONS:
        yield version, backfill(version, folder, out := inputs.scratch / f"copies-{version}")
        shutil.rmtree(out)


def ceiling(inputs: Inputs) -> Figures:
    """Each version has a `benchmarks.ceiling` of its own."""
    for version in VERSIONS:
        yield version, float(python(version, "-m", "benchmarks.ceiling", inputs.feed(), OMP_NUM_THREADS="1")[1])


def api(inputs: Inputs) -> Figures:
    """Two feeds at a time, because `analyse` works on one core."""
    with ThreadPoolExecutor(2) as pool:
        for name, watch in zip(inputs.names(), pool.map(analyse, map(inputs.feed, inputs.names())), strict=True):
            yield name, {"seconds": watch.seconds, "gb": watch.peak_gb}


def report(inputs: Inputs) -> Figures:
    for version in VERSIONS:
        page = inputs.scratch / f"report-{version}.html"
        yield version, wakeline(version, "report", results_of(inputs, version), "--out", page).seconds


def designs(inputs: Inputs) -> Figures:
    for name in ("paper_design", "plain_job"):
        yield name, float(python("today", "-m", f"benchmarks.{name}", inputs.feed())[1])
