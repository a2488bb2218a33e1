"""`wakeline backfill`: archives in, tables out."""

import sys
import time
from dataclasses import replace
from typing import Annotated

import psutil
import typer

from jobs.analysis import Analysis, JobSettings
from jobs.appending.checks import check_settings, earlier_ledger, files_given
from jobs.appending.planning import Plan, plan_append
from jobs.appending.taken import Taken
from jobs.archive_jobs import ArchiveJobs, archive_jobs
from jobs.options import Chosen, Inputs
from jobs.processes import interrupt_on_termination
from pipeline.engine.archive.shard import FIRST_SOURCE
from pipeline.engine.config import PipelineConfig
from pipeline.errors import UserError
from pipeline.formats import ReadSettings, Split, Tally, say_corrections
from pipeline.output.collector import reported
from pipeline.output.counts import (
    ACCEPTED,
    BEFORE_CUT,
    EVENTS_OF,
    READ,
    REJECTED,
    VERTICES,
    Counts,
    failures_in,
    refuse_if_none_accepted,
    summary_of,
    under,
)
from pipeline.output.earlier_ids import note_earlier_ids
from pipeline.output.folder import Folder
from pipeline.output.ledger import FINAL, OPEN, Books, Ledger, TakenFile
from pipeline.output.publishing import sole_writer, staged
from pipeline.output.samples import SAMPLED, Samples
from pipeline.output.thin_days import write_thin_days
from pipeline.tables import Table
from udfs.archive_outlet import DONE, PROGRESS, ArchiveOutlet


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
        check_settings(out, earlier, analysis, is_redo := plan.start.runs != earlier.runs)
        replaced = earlier.undone_by(plan.start, out, [table.name for table in analysis.tables])
        ledger.fixed, ledger.given = analysis.fixed, files_given(analysis)
        with staged(out, replaced) as staging:
            with archive_jobs(analysis) as jobs:
                ledger = _run_plan(plan, ledger, jobs, analysis.tables, out, staging)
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
    for failure in failures_in(added):
        print(failure, file=sys.stderr)
    print(_in_words(added, counts, out, time.time() - started_s))
    Tally(damage=damage).exit_if_damaged()


def _run_plan(
    plan: Plan, ledger: Ledger, jobs: ArchiveJobs, tables: list[Table], out: Folder, staging: Folder
) -> Ledger:
    def run(splits: list[Split], last: Ledger, start: Books, stored_in: Folder) -> Ledger:
        after = replace(last, runs=last.runs + 1, splits=last.splits + len(splits))
        after.corrections = [*start.corrections, *say_corrections(splits)]
        snapshots = start.snapshots(stored_in) if start.runs else None
        outlet = ArchiveOutlet(staging, tables, after.runs, snapshots, after.snapshots(staging))
        jobs.run(dict(enumerate(splits, FIRST_SOURCE + last.splits)), outlet)
        write_thin_days(staging, tables, after.runs)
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
