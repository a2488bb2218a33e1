"""Each change in `jobs/flink/patches` takes effect. A worker's death is in `test_workers` and `test_cluster`."""

import json
import os
import re
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from kafka import KafkaAdminClient, TopicPartition

from jobs.flink.janino import class_path, compiled_jar, pyflink_jar
from jobs.flink.patches.channels import SOURCES
from jobs.java import java_program
from pipeline.report_json import reports_as_json
from tests.jobs.live import Live, metrics
from tests.jobs.running import FORK_SERVER, runs, table


def python(script):
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=False)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout.strip()


def test_a_worker_has_the_real_print_once_it_has_a_function():
    script = """
import builtins, pickle, argparse, cloudpickle
from pyflink.fn_execution.beam.beam_sdk_worker_main import CustomPrint
from jobs.flink.patches.real_print import with_real_print
pickled, real = cloudpickle.dumps(with_real_print(argparse.Namespace(a=1))), print
builtins.print = CustomPrint(print).print
real(pickle.loads(pickled), print is real)
"""
    assert python(script) == "Namespace(a=1) True"


def test_a_session_imports_no_beam_and_ends_without_a_word():
    script = """
import gc, sys
from jobs.flink.session import flink_session, java_gateway
from pyflink.common import Configuration
with flink_session("test", None, {}) as session:
    from pyflink.fn_execution import PYFLINK_CYTHON_ENABLED
    kept = Configuration()
print("apache_beam" in sys.modules, java_gateway._gateway._gateway_client.is_connected)
del kept, session
gc.collect()
"""
    assert python(script) == "False False"


@pytest.mark.parametrize("field", ["keyedStateStore", "keyedStateBackend", "rocksDBResourceGuard"])
def test_the_guard_fails_loudly_if_flink_has_no_such_field(tmp_path, monkeypatch, field):
    source = SOURCES[0].read_text().replace(f'"{field}"', '"renamed"')
    main = "public static void main(String[] none) {}\n    static void putInto"
    (path := tmp_path / SOURCES[0].name).write_text(source.replace("static void putInto", main))
    monkeypatch.setenv("WAKELINE_CACHE", str(tmp_path))
    classes = class_path(compiled_jar("renamed", [path], pyflink_jar()), pyflink_jar())
    command = [java_program(), "-cp", classes, "org.apache.beam.sdk.fn.server.GuardedHandlers"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode and "has no field renamed" in done.stderr


def assert_the_jvm_is_patched(job, jvm):
    command, environment = jvm.cmdline(), jvm.environ()
    entries = command[command.index("-cp") + 1].split(os.pathsep)
    assert Path(entries[0]).name.startswith("channels-") and all(entries)
    assert not re.search("BytecodeVerification|noverify|verify:none", f"{command} {environment['JDK_JAVA_OPTIONS']}")
    listening = {each.laddr.ip for each in jvm.net_connections() if each.status == "LISTEN"}
    assert listening <= {"127.0.0.1", "::ffff:127.0.0.1"}
    assert "requests for state hold RocksDB open" in Path(re.search(r"Log: (.*)", job.said)[1]).read_text()
    assert job.workers() and all(runs(worker, FORK_SERVER) for worker in job.workers())


def test_a_running_job_meets_more_partitions_deleted_input_and_a_broken_disk(tmp_path, broker, reports, zones):
    live, messages = Live(tmp_path, broker, zones), reports_as_json(reports[:6_000])
    partition = TopicPartition(live.topic, 0)

    def send(first, end):
        """In transactions, whose markers leave gaps in the offsets that are no losses."""
        for start in range(first, end, 500):
            producer.begin_transaction()
            for message in messages[start : start + 500]:
                producer.send(live.topic, message, partition=0)
            producer.commit_transaction()

    def accounted_for():
        summary = live.summary()
        return sum(summary.get(name, 0) for name in ("reports_read", "reports_pending", "messages_lost"))

    live.access.ensure_topics([live.topic])
    with (
        closing(KafkaAdminClient(bootstrap_servers=broker)) as admin,
        closing(live.access.producer(transactional_id=live.topic)) as producer,
        closing(live.access.consumer()) as consumer,
        live.start("--shards", 2, "--step", 3, "--checkpoint-s", 1) as job,
    ):
        job.job_url()
        admin.create_partitions({f"{live.prefix}receipts": 5})
        producer.init_transactions()
        send(0, 2_000)
        job.until(lambda: accounted_for() == 2_000, "the first reports")
        jvm = next(each for each in job.processes() if each.name() == "java")
        assert_the_jvm_is_patched(job, jvm)
        assert live.summary()["messages_lost"] == 0

        # The fetch that was waiting when the job froze takes a few messages. Kafka deletes the next 1,500.
        jvm.suspend()
        send(2_000, 2_500)
        with closing(live.access.producer()) as plain:
            for message in messages[2_500:4_000]:
                plain.send(live.topic, message, partition=0)
        admin.delete_records(consumer.end_offsets([partition]))
        send(4_000, 6_000)
        jvm.resume()
        job.until(lambda: accounted_for() >= 6_000, "the counts to add up")
        lost = live.summary()["messages_lost"]
        assert 1_500 <= lost <= 2_002 and accounted_for() <= 6_002  # a deleted marker cannot be told from a message
        job.until_it_says(f"{lost:,} messages are lost so far")
        job.until(lambda: metrics(job, "write tables").get("messages_lost") == str(lost), "the metric")

        (checkpoints,) = (live.out / "_state" / "checkpoints").iterdir()
        jvm.suspend()
        aside = checkpoints.rename(tmp_path / "aside")
        checkpoints.touch()
        jvm.resume()
        job.until_it_says(f"A checkpoint failed, and {checkpoints} cannot be written to")
        checkpoints.unlink()
        aside.rename(checkpoints)
        live.until_checkpoint(job)
        assert job.stop() == 0
        ends = consumer.end_offsets([TopicPartition(f"{live.prefix}receipts", each) for each in range(1, 5)])
    assert not any(ends.values()) and len(table(live.out, "activities")) > 100
    assert json.loads((live.out / "summary.json").read_text())["messages_lost"] == lost
    live.assert_topics_agree()
