"""Python workers of an embedded Flink."""

import pytest

from jobs.flink.rest import WORKER_DIED, cause_in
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
