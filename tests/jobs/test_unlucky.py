"""A live job to which everything happens: on a topic that is not keyed, so that no replay is like the first pass."""

import itertools
import json
import os
import shutil
import threading
import time
from contextlib import closing, contextmanager

from kafka import KafkaAdminClient, TopicPartition

from jobs.kafka.broker import Broker
from pipeline.report_json import reports_as_json
from tests.jobs.feed import pacers
from tests.jobs.live import Live, metrics
from tests.jobs.running import KEYS, PATIENCE_S, table, wakeline

_PARTITIONS, _DELETED_EACH = 6, 50


class Feed:
    """Deals the reports out to the partitions in turn."""

    def __init__(self, reports):
        self._messages, self.sent = iter(reports_as_json(reports)), 0

    def send(self, live, count):
        with closing(live.access.producer()) as producer:
            self._send(producer, live.topic, count)

    @contextmanager
    def flowing(self, live):
        def flow():
            with closing(live.access.producer()) as producer:
                while not over.wait(0.1):
                    self._send(producer, live.topic, 15)

        over, thread = threading.Event(), threading.Thread(target=flow)
        thread.start()
        try:
            yield
        finally:
            over.set()
            thread.join()

    def _send(self, producer, topic, count):
        for message in itertools.islice(self._messages, count):
            producer.send(topic, message, partition=self.sent % _PARTITIONS)
            self.sent += 1
        producer.flush()


def kill_between_checkpoint_and_commit(job, live, admin):
    """Returns the transaction, with rows, that the last checkpoint has left open."""
    jvm, state = next(each for each in job.processes() if each.name() == "java"), live.out / "_state"
    (checkpoints,), deadline = (state / "checkpoints").iterdir(), time.monotonic() + PATIENCE_S
    prefix = f"wakeline-{json.loads((state / 'job.json').read_text())['id']}-0-"
    while time.monotonic() < deadline:
        number = max(int(path.parent.name[4:]) for path in checkpoints.glob("chk-*/_metadata")) + 1
        give_up = time.monotonic() + 10
        while not (checkpoints / f"chk-{number}" / "_metadata").exists() and time.monotonic() < give_up:
            time.sleep(0.0002)
        jvm.suspend()
        time.sleep(0.5)
        (found,) = admin.describe_transactions([name := f"{prefix}{number}"]).values()
        is_open = "ongoing" in str(found.state).lower() and f"{live.prefix}activities" in str(found)
        if is_open and (checkpoints / f"chk-{number}" / "_metadata").exists():
            job.kill()
            return name
        jvm.resume()
    raise AssertionError("every commit was quicker than the kill")


def files_of(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file() and ".writers" not in path.parts}


def decided_or_pending(live):
    return live.counted() + live.summary().get("reports_pending", 0)


def test_nothing_is_lost_in_silence_or_doubled(tmp_path, reports, zones):
    feed = Feed(reports)
    with Broker(tmp_path / "broker", settings={"num.partitions": str(_PARTITIONS)}) as broker:
        first, admin = Live(tmp_path, broker.address, zones), KafkaAdminClient(bootstrap_servers=broker.address)
        first.access.ensure_topics([first.topic])
        feed.send(first, 9_000)
        with first.start("--shards", 4, "--step", 3) as job:
            first.until_counted(job, 5_000)
            second = Live(tmp_path, broker.address, zones, tmp_path / "second", prefix=first.prefix)
            assert "its own --topic-prefix" in wakeline(*second.arguments, status=1).stderr
            assert not second.out.exists()
            with feed.flowing(first):
                transaction = kill_between_checkpoint_and_commit(job, first, admin)
        with closing(first.access.producer(transactional_id=transaction)) as producer:
            producer.init_transactions()  # aborts it, as its timeout would
        for name, key in KEYS.items():
            sent = {tuple(row[column] for column in key[:1]) for _, row in first.messages(name)}
            assert set(table(first.out, name)[key[:1]].itertuples(index=False, name=None)) <= sent
            assert len(table(first.out, name)) <= len(first.messages(name))

        # While it is down, retention deletes input that it has not read, and its folder is copied.
        feed.send(first, _PARTITIONS * _DELETED_EACH)
        partitions = [TopicPartition(first.topic, each) for each in range(_PARTITIONS)]
        with closing(first.access.consumer()) as consumer:
            admin.delete_records(consumer.end_offsets(partitions))
        admin.close()
        original, before = files_of(first.out), first.counted()
        live = Live(tmp_path, broker.address, zones, shutil.copytree(first.out, tmp_path / "copy"), topic=first.topic)
        with live.start("--shards", 4, "--step", 10) as job:
            job.until_it_says("Resuming from .*/copy/_state/checkpoints")
            job.until(lambda: live.summary()["messages_lost"], "the loss to be counted")
            lost = live.summary()["messages_lost"]
            assert lost >= _PARTITIONS * _DELETED_EACH and job.said.count("that the job had not read") == _PARTITIONS
            job.until(lambda: metrics(job, "write tables").get("messages_lost") == str(lost), "the metric")
            feed.send(live, 3_000)
            job.until(lambda: decided_or_pending(live) + lost == feed.sent, "the counts to add up")
            assert live.counted() > before
            with feed.flowing(live):
                live.until_checkpoint(job)
                assert job.stop() == 0
        assert "Restarting" not in job.said
        live.assert_topics_agree()
        assert files_of(first.out) == original

    # The broker has lost everything, its transactions too. The new input is longer than the old, and one new output
    # takes only small messages. An older checkpoint has the newest file time.
    older = shutil.copytree(first.out / "_state" / "checkpoints", live.out / "_state" / "checkpoints" / "older")
    os.utime(next(older.rglob("_metadata")))
    settings = {"num.partitions": str(_PARTITIONS)}
    with Broker(tmp_path / "new broker", settings=settings) as broker:
        live = Live(tmp_path, broker.address, zones, live.out, topic=live.topic)
        with closing(KafkaAdminClient(bootstrap_servers=broker.address)) as admin:
            admin.create_topics({f"{live.prefix}tracks": {"configs": {"max.message.bytes": "3000"}}})
        live.access.ensure_topics([live.topic])
        before, count = decided_or_pending(live), feed.sent + 600
        feed.send(live, count)
        with live.start("--shards", 4, "--parallelism", 2) as job:
            job.until_it_says("(?s)was created again.*Resuming from .*savepoint-")
            job.until(lambda: decided_or_pending(live) == before + count, "the new topic to be read")
            live.send(pacers(reports))
            job.until(lambda: live.summary()["rows"].get("tracks"), "track pieces")
            assert job.stop() == 0
        assert "Restarting" not in job.said and live.summary()["messages_lost"] == lost
        assert any("timestamps" in row.get("omitted", ()) for _, row in live.messages("tracks"))
