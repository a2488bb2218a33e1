"""`wakeline compress`: the jobs' cleaning and compression, without Flink and without models."""

import signal
import sys
from dataclasses import asdict
from typing import Annotated

import typer
from rich.console import Console
from rich.progress import Progress

from jobs.options import Inputs
from pipeline.compression import TRACKS, CompressionSettings
from pipeline.engine.config import PipelineConfig
from pipeline.engine.runner import run
from pipeline.formats import ReadSettings, Tally, plan, say_corrections
from pipeline.output.collector import Collector
from pipeline.output.counts import BYTES_READ, READ, VERTICES, refuse_if_none_accepted, summary_of
from pipeline.output.publishing import new_results
from pipeline.reports import REJECTS
from pipeline.stage.outputs import Outputs
from pipeline.tracks.settings import TrackSettings


def command(
    inputs: Inputs,
    out: Annotated[str, typer.Option(metavar="DIR", help="A new folder for tracks, rejects and summary.json.")],
    compression: CompressionSettings,
    tracking: TrackSettings,
    reading: ReadSettings,
) -> None:
    """Clean and compress tracks without starting Flink. The rows are those that backfill writes.

    Exits with status 3 if a file was damaged; what could be read of it is kept.
    """
    splits, console = plan(inputs, reading, out=out), Console(stderr=True)
    corrections = say_corrections(splits)
    progress = Progress(console=console, transient=True, disable=not console.is_terminal)
    read_task = progress.add_task("Reading", total=sum(split.size_bytes for split in splits))
    task = progress.add_task("Compressing", total=None)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(128 + signal.SIGTERM))  # so that what it staged is removed
    with new_results(out, "wakeline compress") as staging, progress:
        collector = Collector(staging, "part", [TRACKS, REJECTS])
        counts = collector.counts

        def put(outputs: Outputs) -> None:
            collector.add(outputs.tables, outputs.counts, outputs.damage)
            progress.update(read_task, completed=counts[BYTES_READ])
            progress.update(task, total=counts[READ], completed=summary_of(counts)["reports_read"])

        run(splits, PipelineConfig(tracking, compression), None, put)
        refuse_if_none_accepted(counts)
        collector.flush()
        staging.write_columns([TRACKS, REJECTS])
        summary, vertices, settings = summary_of(counts), counts[VERTICES], asdict(tracking) | asdict(compression)
        about = {"damaged_files": collector.damage, "corrections": corrections, "settings": settings}
        staging.write_summary(summary | {"vertices": vertices} | about)

    accepted, rejected = summary["reports_accepted"], summary["rejected"]
    print(f"Read {summary['reports_read']:,} reports: {accepted:,} accepted, {sum(rejected.values()):,} rejected.")
    for reason, count in rejected.items():
        print(f"  {count:>11,}  {reason}")
    print(f"{compression.method} kept {vertices:,} points ({vertices / max(accepted, 1):.1%}). Wrote {out}.")
    Tally(damage=collector.damage).exit_if_damaged()
