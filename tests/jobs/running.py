"""Running `wakeline` as a user does, and reading what it made."""

import json
import os
import re
import signal
import subprocess
import sys
import time
import urllib.request
import uuid
from contextlib import closing, suppress
from pathlib import Path

import pandas as pd
import psutil
from kafka import TopicPartition

from jobs.flink.patches.worker_order import BOOT
from jobs.kafka.access import KafkaAccess
from jobs.processes import kill_trees
from pipeline.engine.outputs import result_tables
from pipeline.output.folder import Folder

WAKELINE = str(Path(sys.executable).with_name("wakeline"))
KEYS = {table.name: list(table.key) for table in result_tables(())}
PATIENCE_S = 300
FORK_SERVER = "jobs.flink.patches.fork_server"


def wakeline(*arguments, status=0, env=None, cwd=None):
    command, environment = [WAKELINE, *map(str, arguments)], os.environ | (env or {})
    done = subprocess.run(command, capture_output=True, text=True, timeout=600, env=environment, cwd=cwd)
    assert done.returncode == status, done.stdout + done.stderr
    return done


def until(condition, what, patience_s=PATIENCE_S):
    deadline = time.monotonic() + patience_s
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what() if callable(what) else what}"
        time.sleep(0.3)
    return result


def get_json(url):
    with urllib.request.urlopen(url, timeout=30) as response:
        return json.load(response)


def runs(process, module):
    try:
        return process is not None and module in process.cmdline()
    except psutil.Error:
        return False


def is_worker(process):
    with suppress(psutil.Error):
        return runs(process, BOOT) or (runs(process, FORK_SERVER) and runs(process.parent(), FORK_SERVER))
    return False


class Command:
    """A `wakeline` command in the background. Its descendants are known by a mark in their environment."""

    def __init__(self, folder, *arguments, env=None, cwd=None):
        self._mark = uuid.uuid4().hex
        self._said = folder / f"said-{self._mark}.txt"
        with self._said.open("w") as said:
            environment = os.environ | (env or {}) | {"WAKELINE_TEST_MARK": self._mark}
            command = [WAKELINE, *map(str, arguments)]
            self.process = subprocess.Popen(command, stdout=said, stderr=said, env=environment, cwd=cwd)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()

    @property
    def said(self):
        return self._said.read_text()

    def until(self, condition, what):
        def holds():
            has_ended = self.process.poll() is not None
            result = condition()
            assert result or not has_ended, self.said
            return result

        return until(holds, lambda: f"{what}:\n{self.said}")

    def until_it_says(self, pattern):
        return self.until(lambda: re.search(pattern, self.said), pattern)

    def job_url(self):
        page = self.until_it_says(r"Flink web UI: (\S+)/#/job/running/(\w+)")
        return f"{page[1]}/jobs/{page[2]}"

    def processes(self):
        found = psutil.process_iter(["environ", "status"])
        marked = (each for each in found if (each.info["environ"] or {}).get("WAKELINE_TEST_MARK") == self._mark)
        return [each for each in marked if each.info["status"] != psutil.STATUS_ZOMBIE]

    def workers(self):
        return [each for each in self.processes() if is_worker(each)]

    def kill_workers(self):
        kill_trees(self.workers())

    def freeze_flink(self):
        """The job gets no further, while the command itself lives on."""
        for each in self.processes():
            if each.pid != self.process.pid:
                with suppress(psutil.NoSuchProcess):
                    each.suspend()

    def stop(self, how=signal.SIGTERM):
        self.process.send_signal(how)
        return self.process.wait(PATIENCE_S)

    def stop_as_systemd_does(self):
        for each in self.processes():
            with suppress(psutil.NoSuchProcess):
                each.terminate()
        return self.process.wait(PATIENCE_S)

    def kill(self):
        kill_trees(found := self.processes())
        self.process.wait()
        until(lambda: not self.processes(), f"the end of {found}")


def sorted_rows(frame, name):
    return frame.sort_values(KEYS[name], ignore_index=True)


def table(folder, name):
    rows = Folder(str(folder)).read(name)
    return pd.DataFrame(columns=[*KEYS[name], "mmsi"]) if rows is None else sorted_rows(rows.to_pandas(), name)


def committed(address, topic, properties=None):
    """Every committed message, as key and row."""
    access = KafkaAccess(address, properties)
    with closing(access.consumer(isolation_level="read_committed", enable_auto_commit=False)) as consumer:
        consumer.assign(partitions := [TopicPartition(topic, each) for each in consumer.partitions_for_topic(topic)])
        consumer.seek_to_beginning()
        ends, found = consumer.end_offsets(partitions), []
        while any(consumer.position(each) < ends[each] for each in partitions):
            found += [message for batch in consumer.poll(timeout_ms=200).values() for message in batch]
    return [(message.key, json.loads(message.value)) for message in found]
