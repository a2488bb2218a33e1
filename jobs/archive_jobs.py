"""A backfill's jobs on Flink. It has one, or two when it redoes days."""

import os
import socket
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from urllib.parse import urlsplit

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

from jobs.analysis import Analysis
from jobs.flink.keying import shard_keys
from jobs.flink.running import RunningJob
from jobs.flink.session import Session, configuration_of, flink_session
from jobs.graph import analyse, keyed_step
from jobs.layers import sent
from pipeline.engine.archive.reading import sources_of
from pipeline.engine.archive.spool import Spool
from pipeline.formats import Split
from pipeline.output.collector import reported
from pipeline.output.counts import (
    ACCEPTED,
    BYTES_READ,
    READ,
    REJECTED,
    under,
)
from pipeline.output.folder import Folder
from udfs.archive_outlet import PROGRESS, ArchiveOutlet
from udfs.cross_shard_archive import ArchiveFleet, ArchiveRegions
from udfs.read_archives import ReadArchives
from udfs.records import Routing
from udfs.track_archive import TrackArchive

_MOST_DEFAULT_WORKERS = 8
_SETTINGS = {
    "execution.runtime-mode": "BATCH",
    "execution.batch.adaptive.auto-parallelism.enabled": "false",
    "restart-strategy.type": "none",
    # A record is some 300 kB, and a worker's whole bundle waits in its memory.
    "python.fn-execution.bundle.size": "64",
}
# A slot's stages then share one Python process, where each would start its own. It needs a slot for every worker.
_ALL_STAGES_AT_ONCE = {"execution.batch-shuffle-mode": "ALL_EXCHANGES_PIPELINED", "jobmanager.scheduler": "Default"}


class ArchiveJobs:
    def __init__(self, session: Session, analysis: Analysis) -> None:
        env, self._session, self._has_run = session.env, session, False
        self._config, self._models = sent(session, analysis.config), analysis.send_models(session)
        cores = min(len(os.sched_getaffinity(0)), _MOST_DEFAULT_WORKERS)
        room = cores if session.is_embedded else session.rest.call("/overview")["slots-available"]
        self._workers = analysis.job.parallelism or max(1, min(room, analysis.shards))
        env.set_parallelism(self._workers).set_max_parallelism(analysis.shards)
        session.make_room_for(self._workers)
        if session.is_embedded or self._workers <= room:
            env.configure(configuration_of(_ALL_STAGES_AT_ONCE))
        self._routing = Routing(shard_keys(analysis.shards), is_live=False)

    def run(self, splits: dict[int, Split], outlet: ArchiveOutlet) -> None:
        self._build(splits, outlet)
        self._wait_for_port()
        running = RunningJob.submit(self._session, f"wakeline backfill {outlet.staging.location}")
        try:
            print(f"Flink web UI: {running.page}\nLog: {self._session.log}", file=sys.stderr)
            _follow(running, outlet.staging, sum(split.size_bytes for split in splits.values()))
        except BaseException:
            running.cancel()
            raise
        self._has_run = True

    def _wait_for_port(self) -> None:
        """An embedded Flink shuts down a moment after its job, and the next one takes its port."""
        with suppress(OSError):
            while self._has_run and self._session.is_embedded:
                socket.create_connection(("127.0.0.1", urlsplit(self._session.rest.url).port or 0)).close()
                time.sleep(0.05)

    def _build(self, splits: dict[int, Split], outlet: ArchiveOutlet) -> None:
        session, config, routing, workers = self._session, self._config, self._routing, self._workers
        spool = Spool(session.scratch if session.is_embedded else None)
        starts = [routing.to_worker(each, workers) for each in range(workers)]
        started = session.env.from_collection(starts, routing.record_type).name("start")
        packets = keyed_step(started, "read", ReadArchives(splits, workers, spool, routing, outlet), routing)
        track = TrackArchive(config, self._models, sources_of(splits), spool, routing, outlet)
        analyse(packets, track, ArchiveRegions(config, routing, outlet), ArchiveFleet(config, routing, outlet), routing)


@contextmanager
def archive_jobs(analysis: Analysis) -> Iterator[ArchiveJobs]:
    with flink_session("backfill", analysis.job.cluster, _SETTINGS) as session:
        yield ArchiveJobs(session, analysis)


def _follow(running: RunningJob, staging: Folder, size_bytes: int) -> None:
    columns = TextColumn("{task.description}"), BarColumn(), TaskProgressColumn(), TextColumn("{task.fields[note]}")
    with Progress(*columns, TimeElapsedColumn(), console=Console(stderr=True), refresh_per_second=2) as progress:
        reading, tracking = (progress.add_task(name, total=None, note="") for name in ("Reading", "Analysing"))
        has_finished = False
        while not has_finished:
            for _ in range(10):
                time.sleep(0.05)
                if has_finished := running.has_finished():
                    break
            staging.check_leases()
            counts = reported(staging, PROGRESS)[0]
            done = min(counts[READ], counts[ACCEPTED] + sum(under(REJECTED, counts).values()))
            progress.update(reading, total=size_bytes, completed=counts[BYTES_READ], note=f"{counts[READ]:,} reports")
            if counts[BYTES_READ] >= size_bytes:
                progress.update(tracking, total=counts[READ], completed=done, note=f"{done:,} reports")
