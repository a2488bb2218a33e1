"""The live writer without Flink: its outbox under crashes and aborted transactions, and the merging of its files."""

import pickle
import random
from collections import Counter
from contextlib import suppress

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from jobs.commands.compact import command as compact
from pipeline.errors import UserError
from pipeline.output import compaction
from pipeline.output.counts import Counts
from pipeline.output.folder import Folder
from pipeline.output.last_rows import leave_last_rows, write_last_rows
from pipeline.output.live_tables import LiveTables
from pipeline.output.numbered import _keys, roll_back
from pipeline.output.outbox import Entry, Kind, Outbox
from pipeline.output.results import pack, unpack
from pipeline.output.written import Written
from pipeline.reports import REJECTS
from pipeline.state.stored import to_bytes
from pipeline.tracks.labels import ACTIVITIES
from pipeline.units import DAY_MS

pytest_plugins = ["tests.jobs.s3"]
TABLES = {table.name: table for table in (ACTIVITIES, REJECTS)}


class Killed(Exception):
    pass


def labels(*ids, day=0):
    return ACTIVITIES.rows(track_id=list(map(str, ids)), timestamp=[day * DAY_MS] * len(ids))


def result(*ids, day=0):
    return pack({"activities": labels(*ids, day=day)}, Counts(accepted=len(ids)))


def ids_in(folder):
    rows = folder.read("activities")
    return sorted(map(int, rows["track_id"].to_pylist())) if rows else []


def kill_after(monkeypatch, changes):
    """Lets that many files be written or deleted."""
    left = [changes]
    for name, act in {"put": Folder.put, "delete": Folder.delete}.items():

        def mortal(folder, *arguments, act=act):
            if not folder.location.endswith(".writers"):
                left[0] -= 1
                if left[0] < 0:
                    raise Killed
            act(folder, *arguments)

        monkeypatch.setattr(Folder, name, mortal)


class Job:
    """Flink and Kafka as the outbox sees them. No two passes over the input give the same rows."""

    def __init__(self, folder):
        self.tables, self.made = LiveTables(folder, list(TABLES.values()), {}), 0
        self.topic, self.receipts, self.saved = [], [], ({}, 0, 0, [])
        self.restore()

    def restore(self):
        stored, confirmed, self.heard, rows = self.saved
        self.stored, self.rows, self.transaction = dict(stored), list(rows), []
        self.outbox = Outbox(stored.items(), confirmed, self.stored.__setitem__, self.stored.pop)
        self.outbox.cover_all()

    def add(self, kind, packed=b""):
        ids = unpack(packed, TABLES)[1]["activities"]["track_id"].to_pylist() if packed else []
        self.transaction.append((list(map(int, ids)), (self.outbox.add(kind, packed), self.outbox.run)))

    def label(self):
        self.made += 1
        self.rows.append(self.made)
        self.add(Kind.RESULT, result(self.made, day=self.made // 12 - (self.made % 5 == 0)))

    def cut(self):
        self.add(Kind.CUT if self.outbox.uncut_bytes else Kind.PROBE)

    def checkpoint(self, commits=True):
        self.saved = dict(self.stored), self.outbox.confirmed, self.heard, list(self.rows)
        for ids, receipt in self.transaction * commits:
            self.topic += ids
            self.receipts.append(receipt)
        self.transaction = []

    def expire(self):
        self.checkpoint(commits=False)

    def hear(self):
        for receipt in self.receipts[self.heard : self.heard + 4]:
            self.heard += 1
            for packed in self.outbox.confirm(*receipt):
                self.add(Kind.RESENT, packed)

    def write(self):
        self.outbox.forget(before := Written.of(self.tables.folder).before)
        self.tables.write(self.outbox.cuts(before))

    def stop(self):
        self.checkpoint()
        leave_last_rows(self.tables.folder, 0, self.outbox)
        assert write_last_rows(self.tables, 0) and ids_in(self.tables.folder) == self.rows
        self.restore()


@pytest.mark.parametrize("seed", range(8))
def test_files_hold_only_covered_rows_and_in_the_end_tables_and_topics_agree(tmp_path, seed):
    folder, choices, counted = Folder(str(tmp_path)), random.Random(seed), 0
    job = Job(folder)
    steps = {"label": 8, "cut": 4, "checkpoint": 3, "expire": 1, "hear": 5, "write": 3, "restore": 1, "stop": 0.3}
    for step in choices.choices(list(steps), list(steps.values()), k=200):
        with pytest.MonkeyPatch.context() as patch:
            if choices.random() < 0.3:
                kill_after(patch, choices.randrange(5))
            try:
                getattr(job, step)()
            except Killed:
                job.restore()
        if step in ("write", "stop"):
            assert not Counter(ids_in(folder)) - Counter(job.saved[3])
            assert counted <= (counted := (folder.summary() or {}).get("reports_read", 0))
    while job.outbox.awaits_receipt or job.outbox.uncut_bytes:
        job.cut()
        job.checkpoint()
        while job.heard < len(job.receipts):
            job.hear()
    job.write()
    assert ids_in(folder) == sorted(job.topic) == job.rows != []
    assert folder.summary()["reports_read"] == folder.summary()["rows"]["activities"] == len(job.rows)
    job.write()
    assert all(entry.kind in (Kind.PROBE, Kind.RESENT) for entry in job.outbox.entries.values())


def test_a_state_that_its_topics_have_overtaken_is_refused(tmp_path):
    job = Job(Folder(str(tmp_path)))
    stale = job.saved
    job.label()
    job.checkpoint()
    job.saved = stale
    job.restore()
    job.label()
    with pytest.raises(UserError, match="its topics hold later rows"):
        job.hear()


def test_a_live_job_merges_finished_days_and_lists_no_others(tmp_path, monkeypatch):
    folder, listed = Folder(str(tmp_path)), []
    tables, days = LiveTables(folder, [ACTIVITIES], {}), [1] * 5 + [2] * 3 + [1] * 20
    sizes = Folder.sizes
    monkeypatch.setattr(Folder, "sizes", lambda folder, day, **how: listed.append(day) or sizes(folder, day, **how))
    for number, day in enumerate(days):
        written = tables.write({number: [Entry(Kind.RESULT, 0, result(number, day=day))]})
        while written.to_merge:
            written = tables.write({})
        if number == 7:
            assert len(folder.names("activities/date=1970-01-02")) == 1
    assert [len(folder.names(f"activities/date=1970-01-0{day}")) for day in (2, 3)] == [1, 3]
    assert set(listed) == {"activities/date=1970-01-02"} and ids_in(folder) == list(range(len(days)))


def test_the_workers_of_an_earlier_job_write_no_more(tmp_path):
    earlier, later = (LiveTables(Folder(str(tmp_path)), [ACTIVITIES], {}) for _ in range(2))
    earlier.claim()
    worker = pickle.loads(pickle.dumps(earlier))
    worker.write({0: [Entry(Kind.RESULT, 0, result(0))]})
    later.claim()
    with pytest.raises(UserError, match="Another job has taken over"):
        worker.write({1: [Entry(Kind.RESULT, 0, result(99))]})
    later.write({1: [Entry(Kind.RESULT, 0, result(1))]})
    assert ids_in(later.folder) == [0, 1]


def test_pending_reports_and_lost_messages_are_levels(tmp_path):
    levels = [{"pending/0": 6, "pending/1": 3, "lost": 4}, {"pending/0": 1, "lost": 9}]
    cuts = {number: [Entry(Kind.UNSENT, 0, pack({}, Counts(each)))] for number, each in enumerate(levels)}
    LiveTables(folder := Folder(str(tmp_path)), [], {}).write(cuts)
    assert (folder.summary()["reports_pending"], folder.summary()["messages_lost"]) == (2, 9)


def test_compact_keeps_rows_and_leaves_the_files_that_will_be_replaced(tmp_path, capsys):
    folder, day = Folder(str(tmp_path)), tmp_path / "activities" / "date=1970-01-01"
    Written(before=5).save(folder)
    for number, name in enumerate(["part-a", "live-000000000004", "live-000000000005", "open-a"]):
        folder.write(ACTIVITIES, labels(number), name)
    older = labels(4).drop_columns("confidence").append_column("p_custom", pa.array([0.5], pa.float32()))
    pq.write_table(older, day / "a.parquet")
    folder.write(ACTIVITIES, labels(5, day=100_000), "not-over")
    folder.write(ACTIVITIES, labels(6, day=100_000), "not-over-either")
    compact(str(tmp_path))
    assert capsys.readouterr().out == "activities: 7 files, now 5\n"
    unfinished, merged, still_open = sorted(path.name for path in day.iterdir())
    assert (unfinished, still_open) == ("live-000000000005.parquet", "open-a.parquet")
    assert {"confidence", "p_custom"} <= set(pd.read_parquet(day / merged))
    assert duckdb.sql(f"SELECT count(*) FROM '{tmp_path}/activities/*/*.parquet'").fetchall() == [(7,)]
    assert ids_in(folder) == list(range(7))
    with pytest.raises(UserError, match="holds no results"):
        compact(str(tmp_path / "nothing"))


@pytest.mark.parametrize("place", ["local", "no swap", "s3"])
def test_a_killed_compact_loses_and_doubles_no_row(tmp_path, request, monkeypatch, place):
    root = request.getfixturevalue("bucket") if place == "s3" else str(tmp_path)
    if place == "no swap":
        monkeypatch.setattr(compaction, "_swap", lambda *_: False)
    for changes in [2] if place == "s3" else range(8):
        folder = Folder(f"{root}/{changes}")
        for number in range(5):
            folder.write(ACTIVITIES, labels(number, day=number // 3), f"part-{number}")
        with pytest.MonkeyPatch.context() as patch, suppress(Killed):
            kill_after(patch, changes)
            compact(folder.location)
        assert ids_in(folder) == list(range(5))
        compact(folder.location)
        assert ids_in(folder) == list(range(5)) and len(folder.names("activities", recursive=True)) == 2


@pytest.mark.parametrize("is_merged", [False, True])
def test_rows_that_a_state_of_version_1_will_give_again_are_taken_back(tmp_path, is_merged):
    folder = Folder(str(tmp_path))
    for number, ids in enumerate([(0, 1), (2, 3), (4,), (5,)]):
        folder.write(ACTIVITIES, labels(*ids), f"{number:010d}-abcd")
    if is_merged:
        compact(str(tmp_path))
    state = {"numbers": [2, 0], "count_names": ["accepted"], "counts": [3]}
    state = {name: np.array(values) for name, values in state.items()}
    for _ in range(2):
        stored = to_bytes(state | {"written/activities": _keys(labels(3), ACTIVITIES)})
        assert roll_back(folder, [ACTIVITIES], stored) == {"accepted": 3}
        assert ids_in(folder) == [0, 1, 2]
