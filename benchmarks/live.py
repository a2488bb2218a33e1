"""The live job with default settings. The broker, the feeder and the reader of labels share its cores."""

import os
import subprocess
import sys
import threading
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import orjson
import psutil
import pyarrow as pa

from benchmarks.watching import Watch
from benchmarks.world import FIRST_MMSI, SHARDS, World, fill_shards
from jobs.kafka.access import KafkaAccess
from jobs.kafka.broker import Broker
from jobs.kafka.feeder import Feeder
from jobs.processes import kill_trees
from pipeline.engine.packets import by_shard
from pipeline.tracks.rows import ROW

_TICK_S = 0.05
_BACKLOG = 4_000_000
_PATIENCE_S = 600


class Labels(threading.Thread):
    """Reads labels without waiting for commits, and notes each one's MMSI, its report's time and when it came."""

    def __init__(self, access: KafkaAccess) -> None:
        super().__init__(daemon=True)
        access.ensure_topics(["wakeline.activities"])
        self._consumer = access.consumer(auto_offset_reset="earliest", check_crcs=False, fetch_min_bytes=1)
        self._consumer.subscribe(["wakeline.activities"])
        self._batches, self.newest_ms, self.is_done = [np.zeros((0, 3), np.int64)], 0, False

    def run(self) -> None:
        while not self.is_done:
            polled = self._consumer.poll(timeout_ms=200, max_records=20_000)
            now_ms, rows = int(time.time() * 1000), [orjson.loads(m.value) for batch in polled.values() for m in batch]
            if rows:
                times = np.array([row["timestamp"][:-1] for row in rows], "M8[ms]").view(np.int64)
                self._batches.append(
                    np.column_stack([[row["mmsi"] for row in rows], times, np.full(len(rows), now_ms)])
                )
                self.newest_ms = max(self.newest_ms, int(times.max()))
        self._consumer.close()

    def since(self, report_ms: int) -> np.ndarray:
        labels = np.concatenate(list(self._batches))
        return labels[labels[:, 1] >= report_ms]


class Rig:
    def __init__(self, world: World, filled: Path, access: KafkaAccess, scratch: Path) -> None:
        self.world, self.sent, self._log = world, 0, scratch / "job.txt"
        self.feeder, self.labels = Feeder(access, "ais"), Labels(access)
        self._command = [sys.executable, "-m", "benchmarks.filled_stream", str(filled), "stream"]
        self._command += ["--kafka", access.address, "--topic", "ais", "--out", str(scratch / "out")]
        self.labels.start()

    @property
    def next_ms(self) -> int:
        return int(self.world.due_ms(np.array(self.sent)))

    def start(self) -> None:
        with self._log.open("a") as log:
            environment = os.environ | {"TMPDIR": str(self._log.parent)}
            self.job = psutil.Popen(self._command, stdout=log, stderr=subprocess.STDOUT, env=environment)

    def kill(self) -> None:
        kill_trees([self.job])
        if "Restarting" in self._log.read_text():
            raise RuntimeError(f"The job restarted:\n{self._log.read_text()}")

    def close(self) -> None:
        self.labels.is_done = True
        self.labels.join()
        self.feeder.close()
        self.kill()

    def send(self, count: int, hot: bool = False) -> None:
        for start in range(self.sent, self.sent + count, 100_000):
            reports = self.world.reports(start, min(start + 100_000, self.sent + count))
            self.feeder.send(_half_from_one_vessel(reports) if hot else reports)
        self.sent += count

    def catch_up(self) -> None:
        """Until there is a label from the feed's last moments. A vessel in 30 fires at each turn."""
        deadline_s, slack_ms = time.monotonic() + _PATIENCE_S, 500 + 300_000 // self.world.rate
        while self.labels.newest_ms < self.next_ms - slack_ms:
            if self.job.poll() is not None or time.monotonic() > deadline_s:
                raise RuntimeError(f"The job did not catch up:\n{self._log.read_text()}")
            time.sleep(0.1)

    def hold_rate(self, seconds: float, hot: bool = False) -> dict[str, float]:
        """A report's latency runs from when it was due to be sent, so a slow feeder counts against the job."""
        first, first_ms, start_s = self.sent, self.next_ms, time.time()
        with Watch(self.job.pid) as job, Watch(os.getpid()) as everything:
            while (elapsed_s := time.time() - start_s) < seconds:
                self.send(first + int(elapsed_s * self.world.rate) - self.sent, hot)
                time.sleep(_TICK_S - (time.time() - start_s) % _TICK_S)
        self.catch_up()
        time.sleep(2)
        labels = self.labels.since(first_ms)
        latency_s = (labels[:, 2] - start_s * 1000 - (labels[:, 1] - first_ms)) / 1000
        fifths = np.array_split(latency_s[np.argsort(labels[:, 1])], 5)
        return {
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

    def recover(self) -> dict[str, float]:
        """Kill every process of the job, let a backlog build up, and start it again."""
        self.kill()
        first_ms = self.next_ms
        self.send(_BACKLOG)
        start_ms = time.time() * 1000
        self.start()
        with Watch(os.getpid()) as everything:
            self.catch_up()
        end_ms, labels = time.time() * 1000, self.labels.since(first_ms)
        rows = np.zeros(len(labels), ROW)
        rows["mmsi"], rows["t"] = labels[:, 0], labels[:, 2]
        flowing_ms = max(own["t"].min() for own in by_shard(rows, SHARDS))
        later = np.count_nonzero(labels[:, 2] > flowing_ms) / len(labels)
        return {
            "restore_s": (flowing_ms - start_ms) / 1000,
            "drain": later * _BACKLOG * 1000 / (end_ms - flowing_ms),
            "drain_all_gb": everything.peak_gb,
        }


def _half_from_one_vessel(reports: pa.Table) -> pa.Table:
    """Every other report becomes that of one vessel, each at a new position."""
    hot, t = np.arange(len(reports)) % 2 == 0, reports["timestamp"].cast("int64").to_numpy()
    own = {"mmsi": FIRST_MMSI - 1, "lat": -40 + t % 10**7 * 5e-8, "lon": np.arange(len(t)) * 1e-7}
    for name, values in own.items():
        mixed = pa.array(np.where(hot, values, reports[name].to_numpy()))
        reports = reports.set_column(reports.schema.get_field_index(name), name, mixed)
    return reports


def measure(world: World, seconds: float, scratch: Path, with_faults: bool = False) -> dict[str, float]:
    if not (filled := scratch / f"filled-{world.vessels}").exists():
        fill_shards(world, filled, len(os.sched_getaffinity(0)))
    run = scratch / f"live-{time.time_ns()}"
    with Broker(run / "broker") as broker, closing(Rig(world, filled, KafkaAccess(broker.address), run)) as rig:
        rig.start()
        rig.send(max(10 * world.rate, 2_000))
        rig.catch_up()
        rig.hold_rate(max(20, 1_000 / world.rate))  # until the filled state has been through a checkpoint
        found = rig.hold_rate(seconds) | {"vessels": world.vessels, "rate": world.rate}
        found["state_gb"] = sum(path.stat().st_size for path in filled.iterdir()) / 1e9
        if with_faults:
            found |= rig.recover()
            time.sleep(15)
            found |= {f"hot_{name}": value for name, value in rig.hold_rate(60, hot=True).items()}
    return {name: float(value) for name, value in found.items()}
