"""`wakeline compress`: the jobs' cleaning and compression, without Flink and without models."""

import signal
import sys
from collections.abc import Iterator
from dataclasses import asdict
from typing import Annotated

import numpy as np
import typer
from rich.console import Console
from rich.progress import Progress

from jobs.options import Inputs
from pipeline.compression import TRACKS, CompressionSettings, Compressor
from pipeline.engine.packets import rows_of
from pipeline.engine.spill import whole_vessels
from pipeline.formats import ReadSettings, Split, Tally, plan, read
from pipeline.output.collector import PROGRESS, Collector
from pipeline.output.counts import ACCEPTED, REJECTED, STATICS, VERTICES, summary_of
from pipeline.output.folder import staged
from pipeline.reports import REJECTS
from pipeline.tracks.ahead import lone_at_end
from pipeline.tracks.rows import STATIC, Names, reject_rows, take
from pipeline.tracks.settings import TrackSettings
from pipeline.tracks.steps import DUPLICATE, FUTURE_TIME, REASONS
from pipeline.tracks.tracker import Tracked, Tracker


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
    splits, tally, console = plan(inputs, reading), Tally(), Console(stderr=True)
    names: Names = {}
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(128 + signal.SIGTERM))  # so that `staged` cleans up
    with staged(out) as folder, Progress(console=console, transient=True, disable=not console.is_terminal) as progress:
        collector = Collector(folder, "part", [TRACKS, REJECTS])
        read_task, task = progress.add_task("Reading", total=len(splits)), progress.add_task("Compressing", total=None)

        def rows_read() -> Iterator[np.ndarray]:
            for source, split in enumerate(splits):
                for decoded in tally.count(read(split)):
                    rows, more_names = rows_of(decoded, source)
                    names.update(more_names)
                    if len(decoded.rejects):
                        collector.add(REJECTS.name, decoded.rejects)
                    yield rows
                progress.advance(read_task)
            progress.update(task, total=tally.accepted + tally.statics)

        for rows in whole_vessels(rows_read()):
            compressor = Compressor(compression)
            for tracked in _tracked(rows, tracking):
                _count(tracked, collector, names, splits)
                if tracks := compressor.feed(tracked.settled):
                    collector.add(TRACKS.name, tracks)
            progress.advance(task, len(rows))
        collector.counts.update({STATICS: tally.statics} | {REJECTED + why: n for why, n in tally.rejected.items()})
        collector.flush()
        (folder / PROGRESS).remove()
        folder.write_if_absent([TRACKS, REJECTS])
        summary, vertices = summary_of(collector.counts), collector.counts[VERTICES]
        settings = asdict(tracking) | asdict(compression)
        folder.write_summary(summary | {"vertices": vertices, "damaged_files": tally.damage, "settings": settings})

    accepted, rejected = summary["reports_accepted"], summary["rejected"]
    print(f"Read {summary['reports_read']:,} reports: {accepted:,} accepted, {sum(rejected.values()):,} rejected.")
    for reason, count in rejected.items():
        print(f"  {count:>11,}  {reason}")
    print(f"{compression.method} kept {vertices:,} points ({vertices / max(accepted, 1):.1%}). Wrote {out}.")
    tally.exit_if_damaged()


def _tracked(rows: np.ndarray, settings: TrackSettings) -> Iterator[Tracked]:
    lone = lone_at_end(rows, lambda mmsis: np.zeros(len(mmsis), bool)) & (rows["flags"] & STATIC == 0)
    tracker = Tracker(settings)
    yield Tracked.of_rejects(take(rows, lone), FUTURE_TIME)
    yield from tracker.feed(take(rows, ~lone), {})
    yield from tracker.finish()


def _count(tracked: Tracked, collector: Collector, names: Names, splits: list[Split]) -> None:
    collector.counts[ACCEPTED] += int(tracked.accepted)
    collector.counts.update(REJECTED + REASONS[reason] for reason in tracked.reasons.tolist())
    if (kept := tracked.reasons != DUPLICATE).any():
        reasons = [REASONS[reason] for reason in tracked.reasons[kept].tolist()]
        rejects = reject_rows(take(tracked.rejects, kept), reasons, names, lambda source, at: splits[source].locate(at))
        collector.add(REJECTS.name, rejects)
