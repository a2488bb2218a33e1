"""`wakeline backfill`: archives in, tables out."""

import os
import sys
import time
from typing import Annotated

import psutil
import typer
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

from jobs.analysis import Analysis, JobSettings
from jobs.flink.keying import shard_keys
from jobs.flink.running import RunningJob
from jobs.flink.session import Session, configuration_of, flink_session
from jobs.flink.workers import WorkerWatch
from jobs.graph import analyse, keyed_step
from jobs.options import Inputs
from jobs.processes import interrupt_on_termination
from pipeline.compression.settings import CompressionSettings
from pipeline.engine.recipe import Recipe
from pipeline.errors import UserError
from pipeline.events.activity.settings import EventSettings
from pipeline.events.alerts.settings import AlertSettings
from pipeline.formats import ReadSettings, Split, Tally, plan
from pipeline.output.collector import PROGRESS, collected
from pipeline.output.counts import ACCEPTED, BYTES_READ, EVENTS_OF, READ, REJECTED, VERTICES, Counts, summary_of, under
from pipeline.output.folder import Folder, staged
from pipeline.profiles.settings import ProfileSettings
from pipeline.tracks.settings import TrackSettings
from udfs.outlets import FolderOutlet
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


def command(
    inputs: Inputs,
    out: Annotated[str, typer.Option(metavar="DIR", help="A new folder for the tables: local, or s3://.")],
    job: JobSettings,
    read: ReadSettings,
    track: TrackSettings,
    compression: CompressionSettings,
    events: EventSettings,
    alerts: AlertSettings,
    profiles: ProfileSettings,
) -> None:
    """Archives in; activities, events, compressed tracks, vessel profiles and rejects out."""
    Folder(out).refuse_if_used()
    backfill(plan(inputs, read), out, Analysis(job, Recipe(track, compression, events, alerts, profiles)))


def backfill(splits: list[Split], out: str, analysis: Analysis) -> None:
    interrupt_on_termination()
    started_s = psutil.Process().create_time()
    with staged(out) as staging:
        with flink_session("backfill", analysis.job.cluster, _SETTINGS) as session:
            _build(session, splits, analysis, staging)
            running = RunningJob.submit(session, f"wakeline backfill {staging.location}")
            try:
                print(f"Flink web UI: {running.page}\nLog: {session.log}", file=sys.stderr)
                _follow(running, session, staging, sum(split.size_bytes for split in splits))
            except BaseException:
                running.cancel()
                raise
        counts, damage = collected(staging)
        summary = summary_of(counts) | {"damaged_files": damage} | analysis.about
        if summary["reports_read"] != counts[READ]:
            raise UserError(
                f"{counts[READ]:,} reports were read, but {summary['reports_read']:,} are accounted for. "
                "On a cluster, every worker must see the same input and output folders."
            )
        (staging / PROGRESS).remove()
        staging.write_if_absent(analysis.tables)
        analysis.write_zones(staging)
        staging.write_summary(summary)
    print(_in_words(counts, Folder(out), time.time() - started_s))
    Tally(damage=damage).exit_if_damaged()


def _build(session: Session, splits: list[Split], analysis: Analysis, staging: Folder) -> None:
    env, job = session.env, analysis.job
    cores = min(len(os.sched_getaffinity(0)), _MOST_DEFAULT_WORKERS)
    room = cores if session.is_embedded else session.rest.call("/overview")["slots-available"]
    workers = job.parallelism or max(1, min(room, job.shards))
    env.set_parallelism(workers).set_max_parallelism(job.shards)
    if session.is_embedded or workers <= room:
        env.configure(configuration_of(_ALL_STAGES_AT_ONCE))
    routing, outlet = Routing(shard_keys(job.shards), is_live=False), FolderOutlet(staging, analysis.tables)

    starts = env.from_collection([routing.to_worker(each, workers) for each in range(workers)], routing.record_type)
    packets = keyed_step(starts.name("start"), "read", ReadArchives(splits, workers, routing, outlet), routing)
    track = TrackArchive(analysis.recipe, analysis.send_models(session), splits, routing, outlet)
    analyse(packets, track, analysis.recipe, routing, outlet)


def _follow(running: RunningJob, session: Session, staging: Folder, size_bytes: int) -> None:
    workers = WorkerWatch(lambda: session.rest.busy_slots(running.id))
    columns = TextColumn("{task.description}"), BarColumn(), TaskProgressColumn(), TextColumn("{task.fields[note]}")
    with Progress(*columns, TimeElapsedColumn(), console=Console(stderr=True), refresh_per_second=2) as progress:
        reading, tracking = (progress.add_task(name, total=None, note="") for name in ("Reading", "Analysing"))
        has_finished = False
        while not has_finished:
            for _ in range(5):
                time.sleep(0.1)
                if has_finished := running.has_finished():
                    break
            workers.check()
            counts = collected(staging)[0]
            done = counts[ACCEPTED] + sum(under(REJECTED, counts).values())
            progress.update(reading, total=size_bytes, completed=counts[BYTES_READ], note=f"{counts[READ]:,} reports")
            if counts[BYTES_READ] >= size_bytes:
                progress.update(tracking, total=counts[READ], completed=done, note=f"{done:,} reports")


def _in_words(counts: Counts, out: Folder, seconds: float) -> str:
    def listed(numbers: dict[str, int]) -> str:
        return ", ".join(f"{count:,} {name}" for name, count in numbers.items()) or "none"

    summary = summary_of(counts)
    read, rows, kept = summary["reports_read"], Counts(summary["rows"]), counts[VERTICES] / max(1, counts[ACCEPTED])
    return (
        f"Read {read:,} reports in {seconds:.0f} s and accepted {counts[ACCEPTED]:,}.\n"
        f"  rejected    {listed(summary['rejected'])}\n"
        f"  activities  {rows['activities']:,} windows\n"
        f"  events      {listed(under(EVENTS_OF, counts))}\n"
        f"  tracks      {rows['tracks']:,} pieces, with {kept:.1%} of the points\n"
        f"  vessels     {rows['vessels']:,} profile versions\n"
        f"Results are in {out.location}"
    )
