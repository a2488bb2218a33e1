"""A live job with default settings, its feeder, and two readers of its labels."""

import os
import pickle
import subprocess
import sys
import threading
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import orjson
import psutil
from confluent_kafka import OFFSET_BEGINNING, Consumer, Producer, TopicPartition

from benchmarks.world import FIRST_MMSI, PARTITIONS, World
from benchmarks.world_messages import HOT_MMSI, messages, partition_of
from jobs.kafka.access import KafkaAccess
from jobs.processes import kill_trees

_TOPIC, _LABELS = "ais", "wakeline.activities"
_SENT_AT_ONCE = 20_000
_PATIENCE_S = 600


class Labels(threading.Thread):
    """Notes for each label its vessel, the number of its report, and when it came."""

    def __init__(self, world: World, address: str, isolation: str) -> None:
        super().__init__(daemon=True)
        options = {"group.id": isolation, "isolation.level": isolation, "enable.auto.commit": False}
        self._world, self._consumer = world, Consumer({"bootstrap.servers": address, **options})
        self._consumer.assign([TopicPartition(_LABELS, each, OFFSET_BEGINNING) for each in range(PARTITIONS)])
        self._batches, self._is_done = [np.zeros((0, 3), np.int64)], False
        self.newest = np.full(PARTITIONS, -1)
        self.last_s = 0.0
        self.start()

    def run(self) -> None:
        while not self._is_done:
            if (first := self._consumer.poll(0.2)) is None:
                continue
            polled, now_s = [first, *self._consumer.consume(20_000, 0)], time.time()
            rows = [orjson.loads(message.value() or b"") for message in polled if not message.error()]
            if rows := [row for row in rows if row["mmsi"] != HOT_MMSI]:
                vessel = np.array([row["mmsi"] for row in rows]) - FIRST_MMSI
                t = np.array([row["timestamp"][:-1] for row in rows], "M8[ms]").view(np.int64)
                numbers = self._world.number_of(vessel, t)
                self._batches.append(np.column_stack([vessel, numbers, np.full(len(rows), int(now_s * 1000))]))
                np.maximum.at(self.newest, partition_of(FIRST_MMSI + vessel), numbers)
                self.last_s = now_s
        self._consumer.close()

    def between(self, first: int, stop: int) -> np.ndarray:
        labels = np.concatenate(list(self._batches))
        return labels[(first <= labels[:, 1]) & (labels[:, 1] < stop)]

    def close(self) -> None:
        self._is_done = True
        self.join()


def fill(world: World, code: Path, folder: Path) -> None:
    """With the engine in the folder `code`, and these benchmarks."""
    folder.mkdir(parents=True)
    (folder / "world.pickle").write_bytes(pickle.dumps(world))
    (folder / "zones.geojson").write_bytes(orjson.dumps(world.zones()))
    (folder / "benchmarks").symlink_to(Path(__file__).resolve().parent)
    cores, environment = len(os.sched_getaffinity(0)), os.environ | {"PYTHONPATH": f"{folder}{os.pathsep}{code}"}
    command = [sys.executable, "-P", "-m", "benchmarks.filling", str(folder)]
    shares = ((str(core), str(cores)) for core in range(cores))
    fillers = [subprocess.Popen([*command, *share], env=environment | {"OMP_NUM_THREADS": "1"}) for share in shares]
    if any([filler.wait() for filler in fillers]):  # noqa: C419
        raise RuntimeError("The shards could not be filled.")


class Rig:
    """The job is that of the folder `code`, and starts from what `fill` has left in `filled`."""

    def __init__(self, world: World, code: Path, filled: Path, address: str, scratch: Path) -> None:
        KafkaAccess(address).ensure_topics([_TOPIC, _LABELS])
        self.world, self.sent, self.out = world, 0, scratch / "out"
        self._code, self._address, self._log = code, address, scratch / "job.txt"
        self._producer = Producer({"bootstrap.servers": address, "linger.ms": 5})
        self.labels, self.committed = (Labels(world, address, each) for each in ("read_uncommitted", "read_committed"))
        self._command = [sys.executable, "-P", "-m", "benchmarks.filled_stream", str(filled), "stream"]
        self._command += ["--kafka", address, "--topic", _TOPIC, "--out", str(self.out)]
        self._command += ["--zones", str(filled / "zones.geojson")]

    def start(self) -> None:
        with self._log.open("a") as log:
            environment = os.environ | {"TMPDIR": str(self._log.parent), "PYTHONPATH": str(self._code)}
            self.job = psutil.Popen(self._command, stdout=log, stderr=log, env=environment, cwd=self._code)

    def kill(self) -> None:
        kill_trees([self.job])
        if "Restarting" in self._log.read_text():
            raise RuntimeError(f"The job restarted:\n{self._log.read_text()}")

    def close(self) -> None:
        with closing(self.labels), closing(self.committed):
            self._producer.flush(10)
            self.kill()

    def send(self, count: int, hot: bool = False) -> None:
        self._produce(self._producer, count, hot=hot)

    def send_at_once(self, count: int, as_json: bool) -> float:
        """In one transaction, so that the job finds them all waiting. Returns when that was."""
        self._producer.flush()
        producer = Producer({"bootstrap.servers": self._address, "transactional.id": "backlog", "linger.ms": 50})
        producer.init_transactions()
        producer.begin_transaction()
        self._produce(producer, count, as_json=as_json)
        producer.flush()
        start_s = time.time()
        producer.commit_transaction()
        return start_s

    def catch_up(self, labels: Labels) -> None:
        """Until every partition's last moments have given a label, as about one report in 40 does, and no more come."""
        deadline_s, slack = time.monotonic() + _PATIENCE_S, 1_000 + self.world.rate // 10
        while labels.newest.min() < max(self.sent - slack, 0) or time.time() < labels.last_s + 2:
            if self.job.poll() is not None or time.monotonic() > deadline_s:
                raise RuntimeError(f"The job did not catch up:\n{self._log.read_text()}")
            time.sleep(0.1)

    def _produce(self, producer: Producer, count: int, **kind: bool) -> None:
        for start in range(self.sent, self.sent + count, _SENT_AT_ONCE):
            if len(producer) > 2 * _SENT_AT_ONCE:
                producer.flush()
            batch = messages(self.world, start, min(start + _SENT_AT_ONCE, self.sent + count), **kind)
            for value, partition in zip(*batch, strict=True):
                producer.produce(_TOPIC, value, None, partition)
            producer.poll(0)
        self.sent += count
