"""Both jobs on a standalone cluster with two TaskManagers, started from flink-conf/."""

import os
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pandas as pd
import psutil
import pyarrow.parquet as pq
import pytest

from jobs.flink.rest import ENDED, WORKER_DIED, Rest
from jobs.processes import free_port, kill_trees
from models.activity.description import SHIPPED
from tests.jobs.live import COMPARED, WITH_RULES, Live, assert_the_rules_ran, built_in_rows
from tests.jobs.mishaps import QuietDeath, users_folder
from tests.jobs.running import Command, get_json, is_worker, runs, table, until, wakeline

CONF = Path(__file__).parents[2] / "flink-conf"
TASK_MANAGER = "org.apache.flink.runtime.taskexecutor.TaskManagerRunner"


class Cluster:
    def __init__(self, logs):
        self.address, self.logs = f"127.0.0.1:{free_port()}", logs
        self.death, self.folder = QuietDeath(logs), users_folder(logs)
        self.env = os.environ | {
            **self.death.env,
            "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
            "FLINK_LOG_DIR": str(logs),
        }
        ports = [f"-Drest.port={self.address.split(':')[1]}", f"-Djobmanager.rpc.port={free_port()}"]
        quick = [
            "-Denv.java.opts.taskmanager=-XX:TieredStopAtLevel=1",
            "-Denv.java.opts.jobmanager=-XX:TieredStopAtLevel=1",
        ]
        impatient = "-Dcluster.registration.initial-timeout=1ms"  # so each registers more than once, as under load
        command = [CONF / "cluster", *ports, *quick, impatient, f"-Dpython.executable={sys.executable}"]
        self.process = psutil.Popen(command, env=self.env, cwd=self.folder, stdout=subprocess.PIPE, text=True)

    def overview(self):
        return get_json(f"http://{self.address}/overview")

    def hold_back_a_task_manager(self):
        """Until the other has joined."""

        def has_a_slot():
            with suppress(OSError):
                return self.overview()["slots-total"]

        def task_managers():
            return [each for each in self.process.children() if runs(each, TASK_MANAGER)]

        late = until(task_managers, "a TaskManager's JVM")[0]
        late.suspend()
        until(has_a_slot, "the other TaskManager to join")
        late.resume()

    def flink(self, *arguments):
        command = [CONF / "flink", "run", "-m", self.address, *map(str, arguments)]
        done = subprocess.run(command, env=self.env, cwd=self.folder, capture_output=True, text=True, timeout=600)
        assert done.returncode == 0, done.stdout + done.stderr

    def workers(self):
        return list(filter(is_worker, self.process.children(recursive=True)))

    def failures(self):
        """Of the job that is running."""
        rest = Rest(f"http://{self.address}")
        (job,) = (each["jid"] for each in rest.call("/jobs/overview")["jobs"] if each["state"] not in ENDED)
        return [cause for _, cause in rest.failures(job)]

    def busy_task_managers(self):
        java = (
            each
            for each in self.process.children(recursive=True)
            if each.status() != "zombie" and each.name() == "java"
        )
        return [each for each in java if any(map(is_worker, each.children(recursive=True)))]


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    started = Cluster(tmp_path_factory.mktemp("cluster"))
    try:
        started.hold_back_a_task_manager()
        assert f"--cluster {started.address}" in started.process.stdout.readline()
        started.slots_when_ready = started.overview()["slots-available"]
        yield started
    finally:
        kill_trees([started.process])


def test_the_cluster_is_ready_only_when_a_late_task_manager_has_joined(cluster):
    assert cluster.slots_when_ready == 2


def test_a_backfill_by_flink_run_and_an_append_by_address_equal_one_run(
    tmp_path, cluster, reports, zones, backfilled, rule_events
):
    pq.write_table(reports[:20_000], first := tmp_path / "first.parquet")
    pq.write_table(reports[20_000:], second := tmp_path / "second.parquet")
    options = ["--out", out := tmp_path / "out", "--zones", zones, "--model", shutil.copytree(SHIPPED, tmp_path / "m")]
    options += WITH_RULES
    cluster.flink("-pym", "jobs.cli", "backfill", first, *options)
    (job,) = get_json(f"http://{cluster.address}/jobs/overview")["jobs"]
    assert max(each["parallelism"] for each in get_json(f"http://{cluster.address}/jobs/{job['jid']}")["vertices"]) == 2

    options += ["--append", "--cluster", cluster.address, "--parallelism", 1]
    with Command(tmp_path, "backfill", first, second, *options, cwd=cluster.folder) as job:
        assert set(job.until(lambda: [each.cmdline()[0] for each in cluster.workers()], "a worker")) == {sys.executable}
        assert job.process.wait() == 0, job.said
    for name in COMPARED:
        pd.testing.assert_frame_equal(built_in_rows(out, name), table(backfilled, name), check_exact=True)
    assert_the_rules_ran(out, rule_events)


def test_stream_outlives_its_client_a_worker_and_a_task_manager(
    tmp_path, cluster, broker, reports, zones, backfilled, rule_events
):
    live = Live(tmp_path, broker, zones)
    live.arguments += WITH_RULES
    live.send(reports[:15_000])
    cluster.flink("--detached", "-pym", "jobs.cli", *live.arguments)
    until(lambda: live.counted() >= 14_000, "the first reports")
    assert {each.cmdline()[0] for each in cluster.workers()} == {sys.executable}
    sockets = [each for manager in cluster.busy_task_managers() for each in manager.net_connections()]
    assert {each.laddr.ip for each in sockets if each.status == "LISTEN"} == {"127.0.0.1"}
    cluster.death.order()  # with no command there to watch
    live.send(reports[15_000:20_000])
    assert until(cluster.failures, "the dead worker to be noticed") == [WORKER_DIED]

    with live.start("--cluster", cluster.address) as job:
        job.until_it_says("on the cluster already")
        live.until_counted(job, 19_000)
        live.until_checkpoint(job)
        live.send(reports[20_000:30_000])
        live.until_counted(job, 22_000)
        kill_trees(cluster.busy_task_managers()[:1])
        live.send(reports[30_000:])
        job.until(lambda: job.said.count("Restarting from the last checkpoint") > 1, "a second restart")
        until(lambda: cluster.overview()["taskmanagers"] == 1, "the loss to be noticed")
        live.finish(job, reports, backfilled)
        assert job.stop() == 0
    live.assert_equals(backfilled)
    assert_the_rules_ran(live.out, rule_events)


def test_a_backfill_ends_when_a_worker_dies_with_its_last_data_unsent(tmp_path, cluster, archive):
    cluster.death.order()
    failed = wakeline("backfill", archive, "--cluster", cluster.address, "--out", tmp_path / "out", status=1)
    assert f"The job failed: {WORKER_DIED}" in failed.stderr
