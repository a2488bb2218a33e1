"""`backfill --append` on Flink. Every way of cutting a feed is tried without Flink, in tests/engine."""

import json
import shutil
import tarfile
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest

import wakeline as api
from jobs.commands.compact import command as compact
from pipeline.output import compaction
from pipeline.output.folder import Folder
from tests.engine.test_live import berthed
from tests.engine.test_live_tables import Killed
from tests.jobs.mishaps import results_in, scatter
from tests.jobs.running import KEYS, Command, sorted_rows, table, wakeline

pytest_plugins = ["tests.jobs.s3"]
RESULTS = [name for name in KEYS if name != "rejects"]  # a reject names its own file


def parts_of(reports, shares, folder):
    folder.mkdir()
    for number, (start, stop) in enumerate(
        pairwise([0, *(int(share * len(reports)) for share in shares), len(reports)])
    ):
        pq.write_table(reports[start:stop], path := folder / f"day-{number}.parquet")
        yield path


def test_appends_on_s3_equal_one_run_despite_a_kill(tmp_path, bucket, reports, zones, backfilled):
    out, days = f"{bucket}/out", parts_of(reports, [0.8], tmp_path / "days")
    arguments = "backfill", tmp_path / "days", "--out", out, "--zones", zones, "--shards", 2, "--append"
    first = next(days)
    wakeline(*arguments, "--parallelism", 1)
    earlier = table(out, "events")

    next(days)
    with Command(tmp_path, *arguments) as killed:
        killed.job_url()
        killed.freeze_flink()  # the refusal waits for a heartbeat, and the job would end sooner
        assert "Another `wakeline backfill`" in wakeline(*arguments, status=1).stderr
        killed.kill()
    pd.testing.assert_frame_equal(table(out, "events"), earlier)

    assert f"Already taken, and skipped: {first}" in wakeline(*arguments).stderr
    for name in RESULTS:
        pd.testing.assert_frame_equal(table(out, name), table(backfilled, name), check_exact=True)
    summary, expected = Folder(out).summary(), Folder(str(backfilled)).summary()
    assert summary == expected
    assert not Folder(out).stagings()

    shutil.copy(first, tmp_path / "days" / "under another name.parquet")
    assert "Nothing is new" in wakeline(*arguments).stdout
    assert "--shards was 2, not 3" in wakeline(*arguments, "--shards", 3, status=1).stderr


def test_late_and_grown_files_give_the_tables_of_one_run(tmp_path, reports, zones, backfilled):
    """The middle day gets a second source after the last day, in a half compacted folder. Then the last day grows."""
    days, out, count = tmp_path / "days", tmp_path / "out", len(reports)
    arguments = "backfill", days, "--out", out, "--shards", 2, "--parallelism", 1, "--append"
    first, middle, last = reports[: count // 4], reports[count // 4 : count // 2], reports[count // 2 :]
    from_space = np.arange(len(middle)) % 3 == 0
    days.mkdir()
    pq.write_table(first, days / "1.parquet")
    wakeline(*arguments, "--zones", zones)
    (days / "1.parquet").unlink()  # its snapshot is enough
    pq.write_table(middle.filter(~from_space), days / "2.parquet")
    pq.write_table(last[:-500], days / "3.parquet")
    wakeline(*arguments, "--zones", zones)

    def killed_before_sources_go(folder, *names, delete=Folder.delete):
        if names[0].startswith("part-00002"):
            raise Killed
        delete(folder, *names)

    scatter(str(out))
    with pytest.MonkeyPatch.context() as patch, pytest.raises(Killed):
        patch.setattr(compaction, "_swap", lambda *_: False)
        patch.setattr(Folder, "delete", killed_before_sources_go)
        compact(str(out))

    pq.write_table(middle.filter(from_space), days / "satellite.parquet")
    (days / "2.parquet").rename(tmp_path / "moved.parquet")
    before = results_in(str(out))
    assert "moved, changed or deleted" in wakeline(*arguments, "--zones", zones, status=1).stderr
    assert "were made with --zones" in wakeline(*arguments, tmp_path / "moved.parquet", status=1).stderr
    assert results_in(str(out)) == before
    assert "must be redone" in wakeline(*arguments, tmp_path / "moved.parquet", "--zones", zones).stderr

    (tmp_path / "moved.parquet").unlink()  # the redo has left a snapshot after the middle day
    pq.write_table(last, days / "3.parquet")
    assert "3.parquet has grown" in wakeline(*arguments, "--zones", zones).stderr
    for name in RESULTS:
        pd.testing.assert_frame_equal(table(out, name), table(backfilled, name), check_exact=True)
    assert Folder(str(out)).summary() == Folder(str(backfilled)).summary()


def test_a_folder_of_the_first_release_opens_but_takes_no_append(tmp_path, archive):
    with tarfile.open(Path(__file__).with_name("stored") / "tables-1.tar.xz") as stored:
        stored.extractall(tmp_path, filter="data")
    said = wakeline("backfill", archive, "--out", tmp_path, "--append", status=1).stderr
    assert "holds no state" in said and "into a new folder" in said
    assert len(api.open(tmp_path).events) == json.loads((tmp_path / "summary.json").read_text())["rows"]["events"]


def test_a_folder_of_format_version_2_takes_an_append(tmp_path):
    """It holds three ships' first 600 minutes at their berths."""
    with tarfile.open(Path(__file__).with_name("stored") / "tables-2.tar.xz") as stored:
        stored.extractall(out := tmp_path / "out", filter="data")
    pq.write_table(berthed([1, 2, 3], range(600, 700)), tmp_path / "next.parquet")
    wakeline("backfill", tmp_path / "next.parquet", "--out", out, "--append")
    results = api.open(out)
    assert results.events["duration_h"].tolist() == pytest.approx([699 / 60] * 3)
    assert results.tracks["input_points"].sum() == results.summary["reports_accepted"] == 2_100


def test_brest_in_three_appends_equals_one_run(tmp_path, shared):
    reports = pq.read_table(shared / "data" / "brest.parquet").sort_by("timestamp")
    for day in parts_of(reports, [0.31, 0.64], tmp_path / "days"):
        wakeline("backfill", day, "--out", tmp_path / "out", "--append")
    one_run = api.analyse(shared / "data" / "brest.parquet")
    for name in RESULTS:
        rows = sorted_rows(pd.read_parquet(tmp_path / "out" / name).drop(columns="date"), name)
        rows = rows.drop_duplicates("track_id", keep="last", ignore_index=True) if name == "vessels" else rows
        pd.testing.assert_frame_equal(rows, one_run.table(name), check_exact=True)
    assert Folder(str(tmp_path / "out")).summary() == one_run.summary
