"""`wakeline synth days`."""

from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from jobs.commands.synth.options import Model, Out, Seed
from jobs.commands.synth.output import new_parquet
from models.synth.model import SynthModel
from pipeline.traffic.synth.days import VESSEL_DAYS

DAYS_AT_ONCE = 100_000


def command(
    model: Model,
    vessel_type: Annotated[str, typer.Option("--type", help="cargo, tanker, passenger, tug, fishing or pleasure.")],
    count: Annotated[int, typer.Option(min=1, max=100_000_000, help="How many vessel-days.")] = 1000,
    out: Out = Path("synthetic-days.parquet"),
    seed: Seed = 0,
) -> None:
    """Sample vessel-days: avg_sog, start_lat, end_lat, start_lon and end_lon."""
    fitted, random = SynthModel.load(model), np.random.default_rng(seed)
    name = fitted.type_named(vessel_type)
    with new_parquet(out, VESSEL_DAYS) as writer:
        for done in range(0, count, DAYS_AT_ONCE):
            days = fitted.sample(name, min(DAYS_AT_ONCE, count - done), random)
            writer.write_table(VESSEL_DAYS.rows(**{column: days[column] for column in VESSEL_DAYS.schema.names}))
    print(f"Wrote {count:,} synthetic {name} vessel-days to {out}.")
