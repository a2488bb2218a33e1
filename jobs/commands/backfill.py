"""`wakeline backfill`: archives in, tables out."""

import os
import sys
import time
from dataclasses import replace
from typing import Annotated

import psutil
import typer
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

from jobs.analysis import Analysis, JobSettings
from jobs.appending.checks import check_settings, earlier_ledger
from jobs.appending.planning import Plan, plan_append
from jobs.appending.taken import Taken
from jobs.flink.keying import shard_keys
from jobs.flink.running import RunningJob
from jobs.flink.session import Session, configuration_of, flink_session
from jobs.graph import analyse, keyed_step
from jobs.layers import sent
from jobs.options import Chosen, Inputs
from jobs.processes import interrupt_on_termination
from pipeline.engine.archive.reading import sources_of
from pipeline.engine.archive.shard import FIRST_SOURCE
from pipeline.engine.archive.spool import Spool
from pipeline.engine.config import PipelineConfig
from pipeline.errors import UserError
from pipeline.formats import ReadSettings, Split, Tally, say_corrections
from pipeline.output.collector import reported
from pipeline.output.counts import (
    ACCEPTED,
    BEFORE_CUT,
    BYTES_READ,
    EVENTS_OF,
    READ,
    REJECTED,
    VERTICES,
    Counts,
    refuse_if_none_accepted,
    summary_of,
    under,
)
from pipeline.output.earlier_ids import note_earlier_ids
from pipeline.output.folder import Folder
from pipeline.output.ledger import FINAL, OPEN, Books, Ledger, TakenFile
from pipeline.output.publishing import sole_writer, staged
from pipeline.output.samples import SAMPLED, Samples
from udfs.archive_outlet import DONE, PROGRESS, ArchiveOutlet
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


def command(
    inputs: Inputs,
    out: Annotated[str, typer.Option(metavar="DIR", help="For the tables: local, or s3://. New, unless --append.")],
    job: JobSettings,
    read: ReadSettings,
    config: PipelineConfig,
    chosen: Chosen,
    append: Annotated[
        bool, typer.Option("--append", help="Carry on from the results in DIR, skipping files that it has taken.")
    ] = False,
) -> None:
    """Archives in; activities, events, hauls, port calls, compressed tracks, vessel profiles and rejects out."""
    analysis = Analysis(job, config, chosen)
    backfill(inputs, read, Folder(out), analysis, append)


def backfill(inputs: list[str], read: ReadSettings, out: Folder, analysis: Analysis, append: bool = False) -> None:
    interrupt_on_termination()
    started_s = psutil.Process().create_time()
    with sole_writer(out, "wakeline backfill"):
        earlier = earlier_ledger(out, analysis, append)
        taken = Taken(earlier.files)
        plan, ledger = plan_append(inputs, read, out.location, earlier, taken), replace(earlier, files=taken.files)
        if plan is None:
            ledger.write(out)
            print(f"Nothing is new, so {out.location} is unchanged.")
            return
        check_settings(out, analysis, is_redo := plan.start.runs != earlier.runs)
        replaced = earlier.undone_by(plan.start, out, [table.name for table in analysis.tables])
        with staged(out, replaced) as staging:
            ledger = _run_plan(plan, replace(ledger, fixed=analysis.fixed), analysis, out, staging)
            counts = Counts(ledger.counts) + Counts(ledger.open_counts)
            added = counts - Counts(earlier.counts) - Counts(earlier.open_counts)
            damage = sorted(set(ledger.damage) - set(earlier.damage))
            if is_redo:
                _refuse_if_unread(damage, earlier, plan)
                note_earlier_ids(out, replaced, staging)
            else:
                refuse_if_none_accepted(added)
            staging.write_columns(analysis.tables, beside=out, but=set(replaced))
            analysis.write_zones(staging)
            replaced += ledger.unkept_snapshots(out)
            ledger.write(staging)
            about = {"damaged_files": ledger.damage, "corrections": ledger.corrections}
            staging.write_summary(summary_of(counts) | about | analysis.about)
    print(_in_words(added, counts, out, time.time() - started_s))
    Tally(damage=damage).exit_if_damaged()


def _run_plan(plan: Plan, ledger: Ledger, analysis: Analysis, out: Folder, staging: Folder) -> Ledger:
    def run(splits: list[Split], last: Ledger, start: Books, stored_in: Folder) -> Ledger:
        after = replace(last, runs=last.runs + 1, splits=last.splits + len(splits))
        after.corrections = [*start.corrections, *say_corrections(splits)]
        snapshots = start.snapshots(stored_in) if start.runs else None
        outlet = ArchiveOutlet(staging, analysis.tables, after.runs, snapshots, after.snapshots(staging))
        _run(dict(enumerate(splits, FIRST_SOURCE + last.splits)), analysis, outlet)
        _close_books(after, start, staging, {split.path: plan.files[split.path] for split in splits})
        after.keep([books for books in last.starts() if 0 < books.runs <= start.runs])
        return after

    if plan.head:
        head = run([split for split in plan.splits if split.path in plan.head], ledger, plan.start, out)
        if head.used_until_t <= plan.rest_from_t:
            staging.delete(*head.open_files)
            return run([split for split in plan.splits if split.path not in plan.head], head, head, staging)
        staging.remove()  # the other files reach back into the head's days
    return run(plan.splits, ledger, plan.start, out)


def _refuse_if_unread(damage: list[str], earlier: Ledger, plan: Plan) -> None:
    """A redo must not replace rows with less than their files gave the first time."""
    known = {(file.path, file.digest) for file in earlier.files if file.run}
    again = tuple(path + end for path, file in plan.files.items() if (path, file.digest) in known for end in ":/")
    if unread := next((each for each in damage if each.startswith(again)), None):
        raise UserError(f"A file that was taken can no longer be read, so nothing was changed. {unread}.")


def _run(splits: dict[int, Split], analysis: Analysis, outlet: ArchiveOutlet) -> None:
    with flink_session("backfill", analysis.job.cluster, _SETTINGS) as session:
        _build(session, splits, analysis, outlet)
        running = RunningJob.submit(session, f"wakeline backfill {outlet.staging.location}")
        try:
            print(f"Flink web UI: {running.page}\nLog: {session.log}", file=sys.stderr)
            _follow(running, outlet.staging, sum(split.size_bytes for split in splits.values()))
        except BaseException:
            running.cancel()
            raise


def _build(session: Session, splits: dict[int, Split], analysis: Analysis, outlet: ArchiveOutlet) -> None:
    env, job, config = session.env, analysis.job, sent(session, analysis.config)
    cores = min(len(os.sched_getaffinity(0)), _MOST_DEFAULT_WORKERS)
    room = cores if session.is_embedded else session.rest.call("/overview")["slots-available"]
    workers = job.parallelism or max(1, min(room, analysis.shards))
    env.set_parallelism(workers).set_max_parallelism(analysis.shards)
    if session.is_embedded or workers <= room:
        env.configure(configuration_of(_ALL_STAGES_AT_ONCE))
    routing = Routing(shard_keys(analysis.shards), is_live=False)
    spool = Spool(session.scratch if session.is_embedded else None)

    starts = env.from_collection([routing.to_worker(each, workers) for each in range(workers)], routing.record_type)
    packets = keyed_step(starts.name("start"), "read", ReadArchives(splits, workers, spool, routing, outlet), routing)
    track = TrackArchive(config, analysis.send_models(session), sources_of(splits), spool, routing, outlet)
    analyse(packets, track, ArchiveRegions(config, routing, outlet), ArchiveFleet(config, routing, outlet), routing)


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
            counts = reported(staging, PROGRESS)[0]
            done = min(counts[READ], counts[ACCEPTED] + sum(under(REJECTED, counts).values()))
            progress.update(reading, total=size_bytes, completed=counts[BYTES_READ], note=f"{counts[READ]:,} reports")
            if counts[BYTES_READ] >= size_bytes:
                progress.update(tracking, total=counts[READ], completed=done, note=f"{done:,} reports")


def _close_books(ledger: Ledger, start: Books, staging: Folder, files: dict[str, TakenFile]) -> None:
    """Adds what the workers have reported of a run to the books that it started from."""
    (final, damage), (ledger.open_counts, _) = reported(staging, DONE, FINAL), reported(staging, DONE, OPEN)
    ledger.counts, ledger.damage = Counts(start.counts) + final, sorted({*start.damage, *damage})
    counts = Counts(ledger.counts) + Counts(ledger.open_counts)
    if (accounted := summary_of(counts)["reports_read"]) != counts[READ] or not final:
        raise UserError(
            f"{counts[READ]:,} reports were read, but {accounted:,} are accounted for. "
            "On a cluster, every worker must see the same input and output folders."
        )
    ledger.open_files = [name for name in staging.names(recursive=True) if f"/{OPEN}" in name and "date=" in name]
    ledger.note_cut(staging)
    samples = Samples.reported(staging)
    for path, file in files.items():
        file.run, file.samples = ledger.runs, samples.by_path[path]
    for reports in (DONE, PROGRESS, SAMPLED):
        (staging / reports).remove()


def _in_words(added: Counts, counts: Counts, out: Folder, seconds: float) -> str:
    def listed(numbers: dict[str, int]) -> str:
        return ", ".join(f"{count:,} {name}" for name, count in numbers.items()) or "none"

    rows, events = Counts(summary_of(counts)["rows"]), under(EVENTS_OF, counts)
    innocent, kept = events.pop("info", 0), counts[VERTICES] / max(1, counts[ACCEPTED])
    lines = [
        f"Read {added[READ]:,} reports in {seconds:.0f} s and accepted {added[ACCEPTED]:,}.",
        f"  rejected    {listed(under(REJECTED, added))}",
        added[BEFORE_CUT]
        and f"              {added[BEFORE_CUT]:,} of the late are strays, dated before the end of the earlier results",
        counts[READ] > added[READ] and f"The folder now has the results of {counts[READ]:,} reports.",
        f"  activities  {rows['activities']:,} windows",
        f"  events      {listed(events)}",
        innocent and f"              and {innocent:,} alerts with an innocent explanation (severity info)",
        f"  hauls       {rows['hauls']:,}, with {summary_of(counts).get('fishing_h', 0):,.1f} fishing hours",
        f"  calls       {rows['port_calls']:,} port calls, {rows['voyages']:,} voyages",
        f"  tracks      {rows['tracks']:,} pieces, with {kept:.1%} of the points",
        f"  vessels     {rows['vessels']:,} profile versions",
        f"Results are in {out.location}",
    ]
    return "\n".join(line for line in lines if isinstance(line, str))
