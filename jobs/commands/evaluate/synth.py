"""`wakeline evaluate synth`."""

from pathlib import Path
from typing import Annotated, Any

import orjson
import pandas as pd
import typer
from rich import box
from rich.console import Console
from rich.progress import Progress
from rich.table import Table

from jobs.commands.synth.fit import fit_with_progress, read_traffic
from jobs.commands.synth.options import Inland, Seed
from jobs.options import Inputs
from models.folder import new_folder
from models.synth.model import SynthModel
from models.synth.settings import SynthSettings
from pipeline.formats import ReadSettings
from pipeline.tables import FORMAT_VERSION

PAPER_TYPES = ["cargo", "pleasure"]


def command(
    inputs: Inputs,
    read: ReadSettings,
    model: Annotated[
        Path | None, typer.Option(help="What `synth fit` wrote for this input. Unless set, a default one is fitted.")
    ] = None,
    types: Annotated[
        list[str] | None,
        typer.Option("--type", help="A vessel type; may be repeated. Unless set, cargo and pleasure, or else all."),
    ] = None,
    out: Annotated[Path, typer.Option(help="A new folder for the scores and pictures.")] = Path("synth-evaluation"),
    inland: Inland = False,
    seed: Seed = 0,
) -> None:
    """Compare synthetic traffic with real traffic, and with a Gaussian mixture.

    Writes scores.json, the loss curves, the distributions and a map. The model's box and held-out vessels apply.
    """
    fitted = SynthModel.load(model) if model else None
    if fitted and types:
        fitted.types_named(types)
    settings = fitted.settings if fitted else SynthSettings()
    from models.synth.evaluation import evaluate
    from models.synth.pictures import write_pictures

    with new_folder(out) as folder, Progress(transient=True) as progress:
        traffic, reports = read_traffic(inputs, read, settings, progress)
        fitted = fitted or fit_with_progress(traffic, settings, progress)
        names = fitted.types_named(types or (PAPER_TYPES if {*PAPER_TYPES} <= {*fitted.days} else fitted.days))
        task = progress.add_task("", total=None)
        result = evaluate(
            fitted, traffic, reports, names, inland, seed, lambda stage: progress.update(task, description=stage)
        )
        scores = {"format_version": FORMAT_VERSION, "design": settings.design, **result.scores}
        (folder / "scores.json").write_bytes(
            orjson.dumps(scores, option=orjson.OPT_INDENT_2 | orjson.OPT_SERIALIZE_NUMPY)
        )
        write_pictures(result, fitted.losses, folder)
    _show(scores)
    print(f"Wrote {', '.join(sorted(path.name for path in out.iterdir()))} to {out}.")


def _show(scores: dict[str, Any]) -> None:
    print("Days are scored against the training days. The column `real` scores the unseen vessels' days that way.")
    for name, days in scores["days"].items():
        frame = pd.concat([pd.DataFrame(scores[part][name]) for part in ("likeness", "land")])
        _table(f"{name}: {days['training']:,} training days, {days['unseen']:,} unseen", frame)
    if "f1" in scores:
        frame = pd.DataFrame({source: pd.DataFrame(f1).unstack() for source, f1 in scores["f1"].items()})
        _table("F1 on unseen, if trained on", frame.set_axis(frame.index.map(", ".join)))
    else:
        print("Train-on-synthetic scores need two vessel types to tell apart.")


def _table(title: str, frame: pd.DataFrame) -> None:
    table = Table(title, box=box.SIMPLE_HEAD, pad_edge=False)
    for source in frame:
        table.add_column(source, justify="right", no_wrap=True)
    for measure, row in frame.iterrows():
        digits = 0 if measure == "copied rows" or "median" in measure else 3
        table.add_row(measure, *("" if pd.isna(value) else f"{value:,.{digits}f}" for value in row))
    Console().print(table)
