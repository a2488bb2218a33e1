"""The backfill beside the release, the paper's design, a plain PyFlink job and its own ceiling; and start-up times."""

import shutil
from pathlib import Path
from statistics import median

import pyarrow.compute as pc
import pyarrow.parquet as pq

from benchmarks.release import TODAY, release, run_in
from benchmarks.watching import Watch
from pipeline.output.folder import Folder

_COPIES, _SMALL_REPORTS = 10, 3_000


def measure(archive: Path, scratch: Path) -> dict[str, float]:
    no_kernels = {"NUMBA_CACHE_DIR": str(scratch / "kernels")}
    found = {"first_demo_s": run_in(TODAY, "jobs.cli", "demo", "--out", scratch / "first", **no_kernels)[0].seconds}
    pq.write_table(pq.read_table(archive)[:_SMALL_REPORTS], small := scratch / "small.parquet")
    for number, code in enumerate((TODAY, release())):  # each compiles into its usual place, if it must
        run_in(code, "jobs.cli", "demo", "--out", scratch / f"warm-{number}")
    _in_turn("warm", small, 1, scratch)
    found["demo_s"] = run_in(TODAY, "jobs.cli", "demo", "--out", scratch / "again")[0].seconds
    for name in ("paper_design", "plain_job"):
        found[name] = float(run_in(TODAY, f"benchmarks.{name}", archive)[1])
    found |= _in_turn("small", small, 3, scratch) | _in_turn("day", archive, 3, scratch)
    found["ceiling"] = float(run_in(TODAY, "benchmarks.ceiling", archive, OMP_NUM_THREADS="1")[1])
    return found | _in_turn("ten_days", _shifted_copies(archive, scratch / "copies"), 1, scratch)


def _in_turn(name: str, inputs: Path, turns: int, scratch: Path) -> dict[str, float]:
    """Medians of whole commands."""
    today: list[Watch] = []
    released: list[Watch] = []
    for _ in range(turns):
        for code, watches in ((release(), released), (TODAY, today)):
            shutil.rmtree(out := scratch / "out", ignore_errors=True)
            watches.append(run_in(code, "jobs.cli", "backfill", inputs, "--out", out)[0])
    reports, seconds = (Folder(str(out)).summary() or {})["reports_read"], median(watch.seconds for watch in today)
    return {
        name: reports / seconds,
        f"{name}_reports": reports,
        f"{name}_s": seconds,
        f"{name}_gb": max(watch.peak_gb for watch in today),
        f"{name}_release_s": median(watch.seconds for watch in released),
    }


def _shifted_copies(archive: Path, folder: Path) -> Path:
    """Each two days later than the last, with other MMSIs."""
    folder.mkdir()
    reports = pq.read_table(archive)
    for copy in range(_COPIES):
        times = pc.add(reports["timestamp"].cast("int64"), copy * 2 * 86_400_000).cast(reports["timestamp"].type)
        shifted = reports.drop_columns(["mmsi", "timestamp"]).append_column("timestamp", times)
        shifted = shifted.append_column("mmsi", pc.bit_wise_xor(reports["mmsi"].cast("int64"), copy << 24))
        pq.write_table(shifted, folder / f"{copy}.parquet", row_group_size=500_000)
    return folder
