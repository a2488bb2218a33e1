"""The live job's latency, memory and speed: `python -m benchmarks.live --help`.

The broker, the feeder and the readers of labels share its cores.
"""

import json
import os
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from multiprocessing import get_context
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from benchmarks.live_rig import Labels, Rig, fill
from benchmarks.watching import NOAA, Watch
from benchmarks.world import FIRST_MMSI, World
from jobs.analysis import SHARDS
from jobs.kafka.broker import Broker
from pipeline.engine.packets import by_shard
from pipeline.rows import ROW

_TODAY = Path(__file__).resolve().parents[1]
_TICK_S = 0.05
_WATCH_S = 3
"""Between samples of memory, each of which walks gigabytes of page tables."""
_WARM_S, _HOT_S = 20, 30
_BACKLOG_S = 100
"""Of the feed."""


def world_of(archive: Path, vessels: int, rate: int) -> World:
    """In another process, or the archive would count as the feeder's memory."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(World.of, archive, vessels, rate).result()


def measure(
    world: World, seconds: float, scratch: Path, with_faults: bool = False, release: Path | None = None
) -> dict[str, float]:
    """`release` is a folder with another version's source, which is then run in place of this one."""
    began_s, code, run = time.time(), release.resolve() if release else _TODAY, scratch / f"live-{time.time_ns()}"
    fill(world, code, filled := run / "filled")
    found = {"vessels": world.vessels, "rate": world.rate, "fill_s": time.time() - began_s}
    found["state_gb"] = sum(path.stat().st_size for path in filled.glob("[0-9]*")) / 1e9
    with Broker(run / "broker") as broker, closing(Rig(world, code, filled, broker.address, run)) as rig:
        rig.start()
        rig.send(max(5 * world.rate, 2_000))
        rig.catch_up(rig.labels)
        _send_steadily(rig, _WARM_S)  # until the filled state has been through a checkpoint
        found |= hold_rate(rig, seconds)
        if with_faults:
            found |= {f"hot_{name}": value for name, value in hold_rate(rig, min(seconds, _HOT_S), hot=True).items()}
            found |= drain(rig, "nmea") | drain(rig, "json")
            found["restore_s"] = restore_s(rig)
        rejected = json.loads((rig.out / "summary.json").read_text())["rejected"] if with_faults else {}
    if unreadable := {"malformed", "bad_checksum", "orphan_fragment"}.intersection(rejected):
        raise RuntimeError(f"The job could not read its feed: {unreadable}")
    return {name: float(value) for name, value in found.items()} | {"took_s": time.time() - began_s}


def hold_rate(rig: Rig, seconds: float, hot: bool = False) -> dict[str, float]:
    """A report's latency runs from when it was due to be sent, so a slow feeder counts against the job."""
    with Watch(rig.job.pid, _WATCH_S) as job, Watch(os.getpid(), _WATCH_S) as everything:
        first, start_s = rig.sent, time.time()
        _send_steadily(rig, seconds, hot)
    rig.catch_up(rig.labels)

    def latencies_s(reader: Labels) -> np.ndarray:
        labels = reader.between(first, rig.sent)
        _, numbers, came_ms = labels[np.argsort(labels[:, 1])].T
        return came_ms / 1000 - start_s - (numbers - first) / rig.world.new_per_s

    latency_s = latencies_s(rig.labels)
    fifths = np.array_split(latency_s, 5)
    found = {
        "seconds": seconds,
        "p50_s": np.percentile(latency_s, 50),
        "p99_s": np.percentile(latency_s, 99),
        "first_fifth_s": np.median(fifths[0]),
        "last_fifth_s": np.median(fifths[-1]),
        "job_gb": job.peak_gb,
        "job_cores": job.cores,
        "all_gb": everything.peak_gb,
        "all_cores": everything.cores,
    }
    if not hot:
        deadline_s = time.monotonic() + 60
        while len(committed_s := latencies_s(rig.committed)) < len(latency_s):
            if time.monotonic() > deadline_s:
                raise RuntimeError("The last labels were not committed.")
            time.sleep(0.5)
        found |= {f"committed_p{rank}_s": np.percentile(committed_s, rank) for rank in (50, 99)}
    return found


def drain(rig: Rig, form: str) -> dict[str, float]:
    """From when the whole backlog is there until its last label."""
    start_s = rig.send_at_once(int(_BACKLOG_S * rig.world.new_per_s), as_json=form == "json")
    with Watch(os.getpid(), _WATCH_S) as everything:
        rig.catch_up(rig.labels)
    rate = (backlog := _BACKLOG_S * rig.world.rate) / (rig.labels.last_s - start_s)
    return {"backlog": backlog, f"drain_{form}": rate, f"drain_{form}_all_gb": everything.peak_gb}


def restore_s(rig: Rig) -> float:
    """Kill every process of the job and start it again: the time until every shard has labelled a new report."""
    rig.kill()
    first = rig.sent
    rig.send(max(2 * rig.world.rate, 20_000))
    start_ms = time.time() * 1000
    rig.start()
    rig.catch_up(rig.labels)
    while True:
        rows = np.zeros(len(labels := rig.labels.between(first, rig.sent)), ROW)
        rows["mmsi"], rows["t"] = FIRST_MMSI + labels[:, 0], labels[:, 2]
        if all(map(len, shards := by_shard(rows, SHARDS))):
            return (max(own["t"].min() for own in shards) - start_ms) / 1000
        if time.time() > rig.labels.last_s + 60:
            raise RuntimeError("A shard gave no label after the restore.")
        time.sleep(0.5)


def _send_steadily(rig: Rig, seconds: float, hot: bool = False) -> None:
    first, start_s = rig.sent, time.time()
    while (elapsed_s := time.time() - start_s) < seconds:
        rig.send(first + int(elapsed_s * rig.world.new_per_s) - rig.sent, hot)
        time.sleep(_TICK_S - (time.time() - start_s) % _TICK_S)


def command(
    vessels: int = 200_000,
    rate: Annotated[int, typer.Option(help="Reports a second.")] = 16_000,
    seconds: float = 180,
    faults: Annotated[bool, typer.Option(help="Then one loud vessel, two backlogs and a kill.")] = True,
    release: Annotated[Path | None, typer.Option(help="A folder with the release's source, to run instead.")] = None,
    archive: Annotated[Path, typer.Option(help="A day of reports, as `wakeline convert` writes it.")] = NOAA,
) -> None:
    """Prints its figures as JSON."""
    with tempfile.TemporaryDirectory(prefix="wakeline-bench-") as scratch:
        print(json.dumps(measure(world_of(archive, vessels, rate), seconds, Path(scratch), faults, release), indent=1))


if __name__ == "__main__":
    typer.run(command)
