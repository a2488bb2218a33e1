"""`wakeline evaluate activity`."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import orjson
import pandas as pd
import pyarrow as pa
import typer
from rich import box
from rich.console import Console
from rich.progress import Progress
from rich.table import Table
from rich.text import Text

from jobs.options import Inputs
from models.activity.classifier import ActivityModel
from models.activity.description import NETWORKS, SPENT, Description
from models.activity.examples import PAPER_WINDOWS_A_CLASS, TEST, VALIDATION, part_of
from models.activity.labels import LabelledReports, LabelSettings
from models.activity.settings import FittingSettings, TrainingSettings
from models.devices import claim_gpu
from models.evaluation.tables import tables_of
from models.folder import new_folder
from models.native_log import native_log_hidden
from models.serving import ModelFolders, ServedModels
from pipeline.engine.config import PipelineConfig
from pipeline.errors import UserError
from pipeline.formats import ReadSettings
from pipeline.settings import setting
from pipeline.tables import FORMAT_VERSION
from pipeline.tracks.settings import TrackSettings


@dataclass(frozen=True)
class PaperSettings(FittingSettings):
    cross_validate: str | None = setting(
        None, "Instead of scoring a model, train this network in five folds, as the paper does.", choices=NETWORKS
    )
    window_h: float = setting(8.0, "Length of the window in those folds. The paper's is 8.", low=0.25, high=48)
    windows_per_class: int = setting(PAPER_WINDOWS_A_CLASS, "How many to draw for those folds.", low=5, high=100_000)


def command(
    inputs: Inputs,
    labels: LabelSettings,
    paper: PaperSettings,
    read: ReadSettings,
    model: Annotated[Path | None, typer.Option(help="A model folder. Unless set, the shipped model.")] = None,
    vessels: Annotated[
        str,
        typer.Option(
            metavar="test|validation|all",
            help="test: the fifth that training never uses. Choose all if the model has seen none of these vessels.",
        ),
    ] = TEST,
    out: Annotated[Path, typer.Option(help="A new folder for the scores and plots.")] = Path("activity-evaluation"),
) -> None:
    """Score an activity model against labels, a speed rule, a random forest and an SVM.

    Writes scores.json, plots of confusion, ROC and calibration, and a sheet of the worst mistakes.
    """
    if vessels not in (TEST, VALIDATION, "all"):
        raise UserError(f"--vessels must be one of test, validation, all, not {vessels!r}.")
    if paper.cross_validate and model:
        raise UserError("--cross-validate trains networks of its own, so it takes no --model.")
    if not paper.cross_validate and paper != PaperSettings():
        raise UserError("The paper settings apply only with --cross-validate. A model has its own window.")
    from models.activity.evaluation import evaluate
    from models.activity.plots import write_plots

    with new_folder(out) as folder, Progress(transient=True) as progress:
        task = progress.add_task("Evaluating", total=1)
        if paper.cross_validate:
            reports = LabelledReports(inputs, read, labels)
            claim_gpu()
            with native_log_hidden():
                from models.activity.folds import cross_validate
            fitting = {name: getattr(paper, name) for name in asdict(FittingSettings())}
            settings = TrainingSettings(network=paper.cross_validate, **fitting)
            result = cross_validate(
                reports, paper.window_h, paper.windows_per_class, settings, lambda share: progress.advance(task, share)
            )
            description = Description(result.classes, paper.window_h, settings.network)
        else:
            classifier = ActivityModel(model)
            description, reports = classifier.description, LabelledReports(inputs, read, labels)
            every = reports.vessels()
            parts = part_of(every, description.training.get("test_fold", 0))
            chosen = (
                every
                if vessels == "all"
                else np.setdiff1d(every[parts == vessels], description.training.get(SPENT, []))
            )
            config, models = (
                PipelineConfig(TrackSettings(window_h=description.window_h)),
                ServedModels(ModelFolders(model)),
            )

            def serve(shown: pa.Table) -> pd.DataFrame:
                return tables_of(shown, config, models, ["activities"])[0]

            result = evaluate(
                classifier, reports, chosen, serve, lambda count: progress.advance(task, count / len(every))
            )
        options = orjson.OPT_INDENT_2 | orjson.OPT_SERIALIZE_NUMPY
        scores = {"format_version": FORMAT_VERSION, **result.scores}
        (folder / "scores.json").write_bytes(orjson.dumps(scores, option=options))
        if len(result.truth):
            write_plots(result, description, folder)
    _show(scores, "" if paper.cross_validate or vessels == "all" else f"{vessels} ")
    print(f"Wrote {', '.join(sorted(path.name for path in out.iterdir()))} to {out}.")


def _show(scores: dict[str, Any], part: str) -> None:
    from models.activity.scores import SERVED

    print(f"Model {scores['model']}, on {scores['vessels']:,} {part}vessels.")
    if "methods" in scores:
        columns = {"Windows": "windows", "Precision": "precision", "Recall": "recall", "F1": "f1"}
        headline = scores["methods"].get(SERVED, scores["methods"]["model"])
        _table(f"Labels from {scores['labels']}", columns, headline["classes"])
        _table("Mean over those classes", columns, scores["methods"])
        if SERVED in scores["methods"]:
            print("The classes are as served: with the declared type, place and hauls, but not the crew's status.")
            print("`model` is the network alone, from motion. So are the plots, and the rows that are not `served`.")
        print(f"Calibration error: {scores['calibration_error']:.3f}")
    else:
        print(f"No window has a label from {scores['labels']}, so there are no class scores or plots.")
    if scores.get("fishing"):
        columns = {"Windows": "windows", "Served": "served", "No type": "served_untyped", "Network": "said"}
        _table("Share called fishing", columns, scores["fishing"])
    if first := scores.get("first_label"):
        print(f"First label: median {first['median_min']:.0f} minutes, {first['within_30_min']:.0%} within 30.")


def _table(title: str, columns: dict[str, str], rows: dict[str, dict[str, Any]]) -> None:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    table.add_column(Text(title))
    for heading in columns:
        table.add_column(heading, justify="right", no_wrap=True)
    for name, row in rows.items():
        cells = (format(row[key], "," if key == "windows" else ".3f") for key in columns.values())
        table.add_row(Text(name), *cells)
    Console().print(table)
