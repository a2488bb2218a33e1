"""`wakeline synth tracks`."""

from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

import typer
from rich.progress import Progress

from jobs.commands.synth.options import Inland, Model, Out, Seed
from jobs.commands.synth.output import new_parquet
from models.synth.model import SynthModel
from models.synth.tracks import TrackMaker
from pipeline.traffic.simulator.itinerary import MOST_VESSELS
from pipeline.traffic.simulator.transponder import SIMULATED
from pipeline.units import SECOND_MS


def command(
    model: Model,
    types: Annotated[
        list[str] | None,
        typer.Option("--type", help="A vessel type; may be repeated. Unless set, all, mixed as the real traffic was."),
    ] = None,
    count: Annotated[int, typer.Option(min=1, max=MOST_VESSELS, help="How many vessels, for one day each.")] = 200,
    out: Out = Path("synthetic-tracks.parquet"),
    date: Annotated[datetime, typer.Option(formats=["%Y-%m-%d"], help="The UTC day.")] = datetime(2024, 6, 3),
    every_s: Annotated[
        int, typer.Option(min=0, max=600, help="At most one report in this many seconds. 0 keeps the rates of AIS.")
    ] = 0,
    inland: Inland = False,
    seed: Seed = 0,
) -> None:
    """Write a day of synthetic tracks as a reports table, with each report's true activity and gear."""
    fitted, reports = SynthModel.load(model), 0
    names = fitted.types_named(types) if types else list(fitted.days)
    with new_parquet(out, SIMULATED) as writer, Progress(transient=True) as progress:
        task = progress.add_task("Sailing", total=count)
        maker = TrackMaker(fitted, inland, seed)
        start_ms = int(date.replace(tzinfo=UTC).timestamp()) * SECOND_MS
        for vessels, table in maker.batches(names, count, start_ms, every_s):
            writer.write_table(table)
            reports += len(table)
            progress.advance(task, vessels)
    print(f"Wrote {reports:,} synthetic reports of {count:,} vessels to {out}.")
    if maker.redrawn:
        hint = "" if inland else " --inland adds the rivers and lakes."
        print(f"{maker.redrawn:,} sampled days began too far from water and were drawn again.{hint}")
