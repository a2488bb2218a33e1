"""A live job under test, with a topic and an output folder of its own."""

import uuid
from contextlib import closing
from pathlib import Path
from urllib.parse import quote

import pandas as pd

from jobs.kafka.access import KafkaAccess
from jobs.kafka.feeder import Feeder
from pipeline.output.folder import Folder
from pipeline.output.ledger import FINAL
from tests.jobs.feed import FIRST_PACER, pacers
from tests.jobs.running import KEYS, Command, committed, get_json, sorted_rows, table, wakeline

COMPARED = ("activities", "events", "tracks", "vessels")
WITH_RULES = "--rules", Path(__file__).with_name("rules.py")


def built_in_rows(folder, name):
    rows = table(folder, name)
    return rows[rows["type"] != "brisk"].reset_index(drop=True).infer_objects() if "type" in rows else rows


def assert_the_rules_ran(folder, rule_events):
    events = table(folder, "events")
    closed = events[(events["type"] == "brisk") & events["is_closed"]]
    columns = ["event_id", "start", "end", "severity", "reason", "place"]
    assert sorted(closed[columns].values.tolist()) == sorted(rule_events[columns].values.tolist())
    (failure,) = Folder(str(folder)).summary()["failed_rules"]
    assert "The rule broken stopped" in failure


def closed_live(backfilled, name):
    """A backfill closes the gap of a vessel that has not returned when the input ends. Live it stays open."""
    rows = table(backfilled, name)
    if name == "events":
        rows = rows[(rows["type"] != "gap") | rows["end_lat"].notna()].reset_index(drop=True).infer_objects()
    return rows


def metrics(job, operator):
    """Summed over the operator's tasks."""
    vertices, prefix = get_json(job.job_url())["vertices"], f"{operator.replace(' ', '_')}."
    vertex = next(each["id"] for each in vertices if each["name"].startswith(operator))
    url = f"{job.job_url()}/vertices/{vertex}/subtasks/metrics"
    if not (names := [each["id"] for each in get_json(url) if each["id"].startswith(prefix)]):
        return {}
    sums = get_json(f"{url}?agg=sum&get={quote(','.join(names))}")
    return {each["id"].removeprefix(prefix): f"{each['sum']:.0f}" for each in sums}


class Live:
    def __init__(self, folder, address, zones, out=None, properties=None, topic=None, prefix=None):
        self.folder, self.address, self.properties = folder, address, properties
        self.out, self.topic = out or folder / "out", topic or f"ais-{uuid.uuid4().hex[:8]}"
        self.access, self.prefix = KafkaAccess(address, properties), prefix or f"{self.topic}."
        self._backfilled = {}
        self.arguments = [
            *("stream", "--kafka", address, "--topic", self.topic, "--out", self.out, "--zones", zones),
            *("--topic-prefix", self.prefix, "--checkpoint-s", 2, "--write-every-s", 0.5),
            *(["--kafka-properties", properties] if properties else []),
        ]

    def start(self, *more, env=None):
        return Command(self.folder, *self.arguments, *more, env=env)

    def send(self, reports, rate=None):
        with closing(Feeder(self.access, self.topic, rate)) as feeder:
            feeder.send(reports)

    def counted(self):
        return self.summary().get("reports_read", 0)

    def summary(self):
        return Folder(str(self.out)).summary() or {}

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
        rows = built_in_rows(self.out, name)
        rows = rows[~rows["mmsi"].between(FIRST_PACER, FIRST_PACER + 10**6)]
        return (rows[rows["is_closed"]] if "is_closed" in rows else rows).reset_index(drop=True).infer_objects()

    def backfill(self, archive, *options):
        """For the job to carry on from."""
        wakeline("backfill", archive, "--out", self.out, *options)
        for name in KEYS:
            final = [pd.read_parquet(path)[KEYS[name]] for path in self.out.glob(f"{name}/*/{FINAL}*")]
            self._backfilled[name] = {key for rows in final for key in rows.itertuples(index=False, name=None)}

    def live_rows(self, name):
        rows, backfilled = table(self.out, name), self._backfilled.get(name, ())
        is_live = [key not in backfilled for key in rows[KEYS[name]].itertuples(index=False, name=None)]
        return rows.loc[is_live].reset_index(drop=True).infer_objects()

    def messages(self, name):
        return committed(self.address, self.prefix + name, self.properties)

    def assert_topics_agree(self):
        """Tables, committed messages and the summary hold the same rows, each once."""
        for name, key in KEYS.items():
            written, sent = self.live_rows(name), pd.DataFrame([row for _, row in self.messages(name)])
            assert len(written) == len(sent), name
            assert len(whole := table(self.out, name)) == self.summary()["rows"].get(name, 0), name
            assert not whole.duplicated(key).any()
            plain = [column for column in sent if not sent[column].map(type).isin([list, dict]).any()]
            if plain:
                sent = sorted_rows(sent[plain].astype(written[plain].dtypes), name)
                pd.testing.assert_frame_equal(sent.where(sent.notna()), written[plain].where(written[plain].notna()))

    def assert_equals(self, backfilled):
        """The tables hold the backfill's rows, and the topics hold the tables' rows, each once."""
        for name in COMPARED:
            pd.testing.assert_frame_equal(self.final_rows(name), closed_live(backfilled, name), check_exact=True)
        self.assert_topics_agree()
        events = self.live_rows("events")
        opened, closed = (events[events["is_closed"] == is_closed] for is_closed in (False, True))
        assert set(closed["event_id"]) <= set(opened["event_id"])
        assert set(opened.loc[~opened["event_id"].isin(closed["event_id"]), "type"]) <= {"gap"}
