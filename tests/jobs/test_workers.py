"""Python workers of an embedded Flink."""

from types import SimpleNamespace

import pytest

from jobs.flink.rest import WORKER_DIED, cause_in
from jobs.live.disks import why_checkpoints_fail
from pipeline.output.folder import Folder
from tests.jobs.mishaps import QuietDeath, users_folder
from tests.jobs.running import Command


def test_a_backfill_ends_when_a_worker_dies_with_its_last_data_unsent(tmp_path, archive):
    death, out = QuietDeath(tmp_path), tmp_path / "out"
    death.order()
    with Command(
        tmp_path, "backfill", archive, "--out", out, "--parallelism", 1, env=death.env, cwd=users_folder(tmp_path)
    ) as job:
        job.until_it_says("The job failed: a Python worker died")
        assert job.process.wait() == 1
        assert not job.processes()


@pytest.mark.parametrize(("free_mb", "fault"), [(40, "has only 40 MB free"), (40_000, None)])
def test_a_disk_that_is_nearly_full_is_named_when_checkpoints_fail(tmp_path, monkeypatch, free_mb, fault):
    monkeypatch.setattr("shutil.disk_usage", lambda _: SimpleNamespace(free=free_mb << 20))
    assert why_checkpoints_fail([Folder(str(tmp_path))]) == (fault and f"the disk of {tmp_path} {fault}")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("trace", "cause"),
    [
        ("java.lang.InterruptedException\n\tat a.B.c(B.java:1)", WORKER_DIED),
        ("a.Outer: x\nCaused by: java.io.IOException: No space left\n\tat a.B.c", "IOException: No space left"),
        ("a.Timeout: no answer\n\tat a.B.c\n\t\t... 23 more", "Timeout: no answer"),
        ("Failed to start remote bundle\nTraceback (most recent call last):\nKeyError: 'a'", "KeyError: 'a'"),
    ],
)
def test_the_cause_is_found_in_a_trace(trace, cause):
    assert cause_in(trace) == cause
