"""A live job under test, with a topic and an output folder of its own."""

import uuid
from contextlib import closing

import pandas as pd

from jobs.kafka.access import KafkaAccess
from jobs.kafka.feeder import Feeder
from pipeline.output.folder import Folder
from tests.jobs.feed import FIRST_PACER, pacers
from tests.jobs.running import KEYS, Command, committed, get_json, sorted_rows, table

COMPARED = ("activities", "events", "tracks", "vessels")


def closed_live(backfilled, name):
    """A backfill closes the gap of a vessel that has not returned when the input ends. Live it stays open."""
    rows = table(backfilled, name)
    if name == "events":
        rows = rows[(rows["type"] != "gap") | rows["end_lat"].notna()].reset_index(drop=True).infer_objects()
    return rows


class Live:
    def __init__(self, folder, address, zones, out=None, properties=None):
        self.folder, self.address, self.properties = folder, address, properties
        self.out, self.topic = out or folder / "out", f"ais-{uuid.uuid4().hex[:8]}"
        self.access = KafkaAccess(address, properties)
        self.arguments = [
            *("stream", "--kafka", address, "--topic", self.topic, "--out", self.out, "--zones", zones),
            *("--topic-prefix", f"{self.topic}.", "--checkpoint-s", 2, "--write-every-s", 0.5),
            *(["--kafka-properties", properties] if properties else []),
        ]

    def start(self, *more, env=None):
        return Command(self.folder, *self.arguments, *more, env=env)

    def send(self, reports, rate=None):
        with closing(Feeder(self.access, self.topic, rate)) as feeder:
            feeder.send(reports)

    def counted(self):
        return (Folder(str(self.out)).summary() or {}).get("reports_read", 0)

    def until_counted(self, job, count):
        job.until(lambda: self.counted() >= count, f"{count} reports to be counted")

    def until_checkpoint(self, job):
        def newest():
            return (get_json(f"{job.job_url()}/checkpoints")["latest"]["completed"] or {}).get("id", 0)

        before = newest()
        job.until(lambda: newest() > before + 1, "a checkpoint")

    def finish(self, job, reports, backfilled):
        """Close everything with later reports, and wait until it has all been written and committed."""
        self.send(pacers(reports))
        wanted = {name: len(closed_live(backfilled, name)) for name in COMPARED}
        job.until(lambda: all(len(self.final_rows(name)) >= wanted[name] for name in COMPARED), "the last rows")
        self.until_checkpoint(job)

    def final_rows(self, name):
        rows = table(self.out, name)
        rows = rows[~rows["mmsi"].between(FIRST_PACER, FIRST_PACER + 10**6)]
        return (rows[rows["is_closed"]] if "is_closed" in rows else rows).reset_index(drop=True).infer_objects()

    def messages(self, name):
        return committed(self.address, f"{self.topic}.{name}", self.properties)

    def assert_equals(self, backfilled):
        """The tables hold the backfill's rows, and the topics hold the tables' rows, each once."""
        for name in COMPARED:
            pd.testing.assert_frame_equal(self.final_rows(name), closed_live(backfilled, name), check_exact=True)
        for name, key in KEYS.items():
            written, sent = table(self.out, name), pd.DataFrame([row for _, row in self.messages(name)])
            assert not written.duplicated(key).any()
            plain = [column for column in written if column not in ("geometry", "timestamps", "speeds")]
            plain = [column for column in plain if sent[column].map(type).ne(list).all()]
            sent = sorted_rows(sent[plain].astype(written[plain].dtypes), name)
            pd.testing.assert_frame_equal(sent, written[plain])
        events = table(self.out, "events")
        opened, closed = (events[events["is_closed"] == is_closed] for is_closed in (False, True))
        assert set(closed["event_id"]) <= set(opened["event_id"])
        assert set(opened.loc[~opened["event_id"].isin(closed["event_id"]), "type"]) <= {"gap"}
