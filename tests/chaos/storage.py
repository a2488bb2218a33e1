"""Interrupts appends, a redo and compaction while they write, on a local disk and on S3."""

import signal
import time
from contextlib import suppress
from itertools import count
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq

from tests.jobs.feed import fleet_reports
from tests.jobs.mishaps import results_in, scatter
from tests.jobs.running import Command, wakeline
from tests.jobs.s3 import serving

_OPTIONS = "--shards", 2, "--parallelism", 1, "--append"


class Saboteur:
    def __init__(self, work, s3, random, tries):
        self._work, self._s3, self._random, self._tries = work, s3, random, tries
        self.hits = 0

    def faults_of(self, out, *arguments):
        """Runs a command again until it ends. Meanwhile, readers must see the results before it or those after."""
        before, seen = results_in(out), []
        for _ in range(self._tries):
            how = self._random.choice([signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
            with Command(self._work, *arguments) as command:
                (self._on_s3 if out.startswith("s3://") else self._on_disk)(command, out, int(how))
            if command.process.returncode == 0:
                break
            self.hits += 1
            seen.append(results_in(out))
            print(f"{arguments[0]} on {out}: {signal.Signals(how).name}", flush=True)
        wakeline(*arguments)
        after = results_in(out)
        if any(each not in (before, after) for each in seen):
            yield f"{out}: an interrupted {arguments[0]} left rows that are neither those before it nor those after"

    def _on_s3(self, command, _, how):
        """During a request that changes a file. Half of the tries wait for the results to be published."""
        writes, chosen, is_early = count(), self._random.integers(12), self._random.random() < 0.5

        def before(request):
            path = request["PATH_INFO"]
            if request["REQUEST_METHOD"] == "GET" or "/.writers" in path or not (is_early or "/.staging" not in path):
                return
            if request["REQUEST_METHOD"] != "HEAD" and next(writes) == chosen:
                command.process.send_signal(how)
                time.sleep(0.05)

        self._s3.before = before
        command.process.wait()
        self._s3.before = lambda request: None

    def _on_disk(self, command, out, how):
        """Just after a run's results are whole, or a merged file has been begun."""
        while command.process.poll() is None:
            with suppress(OSError):
                if any(Path(out).glob(".staging-*/.whole")) or Path(out, "_state/writer/draft").exists():
                    time.sleep(self._random.uniform(0, 0.005))
                    command.process.send_signal(how)
                    break
            time.sleep(0.0005)
        command.process.wait()


def storage_faults(work, random, tries):
    reports = fleet_reports()
    first, second = reports[: len(reports) // 2], reports[len(reports) // 2 :]
    is_late = np.arange(len(second)) % 3 == 0
    days = {work / "1.parquet": first, work / "2.parquet": second.filter(~is_late)}
    days[work / "satellite.parquet"] = second.filter(is_late)
    for path, rows in days.items():
        pq.write_table(rows, path)
    wakeline("backfill", *days, "--out", one_run := str(work / "one run"), *_OPTIONS)
    with serving() as s3:
        saboteur = Saboteur(work, s3, random, tries)
        for out in (str(work / "appended"), f"{s3.bucket}/appended"):
            wakeline("backfill", next(iter(days)), "--out", out, *_OPTIONS)
            for day in list(days)[1:]:
                yield from saboteur.faults_of(out, "backfill", day, "--out", out, *_OPTIONS)
                scatter(out)
                yield from saboteur.faults_of(out, "compact", out)
            if results_in(out) != results_in(one_run):
                yield f"{out}: the tables are not those of one run"
    if not saboteur.hits:
        yield "no command was interrupted"
