"""`wakeline evaluate hauls`."""

from pathlib import Path
from typing import Annotated, Any

import orjson
import typer
from rich import box
from rich.console import Console
from rich.progress import Progress
from rich.table import Table
from rich.text import Text

from jobs.analysis import Analysis, JobSettings
from jobs.commands.vessel_options import Fisher
from jobs.options import Chosen, Inputs
from models.evaluation.hauls import GRID, RATES_MIN, SERVED, evaluate
from models.folder import new_folder
from models.serving import ModelFolders, ServedModels
from pipeline.engine.config import PipelineConfig
from pipeline.fishing.settings import HaulSettings
from pipeline.formats import ReadSettings, load_reports, plan
from pipeline.tables import FORMAT_VERSION
from pipeline.tracks.settings import TrackSettings


def command(
    inputs: Inputs,
    hauls: HaulSettings,
    track: TrackSettings,
    read: ReadSettings,
    chosen: Chosen,
    label_column: Annotated[
        str, typer.Option(help="Says `fishing` or `not_fishing`, or true or false. Any other value is not scored.")
    ] = "label",
    source_column: Annotated[
        str | None, typer.Option(help="Names each report's fishery. Unless set, `source` if the input has it.")
    ] = None,
    model: Annotated[Path | None, typer.Option(help="A folder from `train activity`.")] = None,
    fisher_model: Fisher = None,
    cross_validate: Annotated[
        bool, typer.Option(help="Also choose the settings again without each vessel and each source. Much slower.")
    ] = False,
    out: Annotated[Path, typer.Option(help="A new folder for scores.json.")] = Path("hauls-evaluation"),
) -> None:
    """Score the hauls that the jobs would write against reports that say when gear was worked.

    Gives balanced accuracy and hours for each fishery, on thinned feeds too, beside two speed rules.
    """
    config = Analysis(JobSettings(model=model), PipelineConfig(track, hauls=hauls), chosen, say=lambda _: None).config
    grid = GRID if cross_validate else []
    if source_column is None and all("source" in getattr(split.layout, "names", ()) for split in plan(inputs, read)):
        source_column = "source"
    with new_folder(out) as folder, Progress(transient=True) as progress:
        task = progress.add_task("Evaluating", total=len(RATES_MIN) * (1 + len(grid)))
        reports = load_reports(inputs, read, keep=[label_column, *filter(None, [source_column])])
        models = ServedModels(ModelFolders(model, fisher=fisher_model))
        rates = evaluate(reports, label_column, source_column, config, models, grid, lambda: progress.advance(task))
        scores = {"format_version": FORMAT_VERSION, "model": models.name, "settings": config.settings(), "rates": rates}
        options = orjson.OPT_INDENT_2 | orjson.OPT_SERIALIZE_NUMPY
        (folder / "scores.json").write_bytes(orjson.dumps(scores, option=options))
    print("Balanced accuracy over the labelled reports, and the hauls' hours over the true hours.")
    for rate, methods in rates.items():
        _show(rate, methods)
    print(f"Wrote scores.json to {out}.")


def _show(rate: str, methods: dict[str, Any]) -> None:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    table.add_column(rate.capitalize(), overflow="fold")
    for heading in (*methods, "hours"):
        table.add_column(heading, justify="right", max_width=9)
    for source, own in methods[SERVED]["sources"].items():
        accuracies = (method["sources"][source]["balanced_accuracy"] for method in methods.values())
        table.add_row(Text(source), *(f"{each:.3f}" for each in accuracies), f"{own['hours_ratio']:.2f}")
    table.add_row("Mean", *(f"{method['balanced_accuracy']:.3f}" for method in methods.values()))
    Console().print(table)
