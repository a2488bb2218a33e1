"""What the commands of the models that read profiles share: options, the choice of vessels, and score tables."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import orjson
import pandas as pd
import typer

from models.fleet import Fleet
from pipeline.errors import UserError
from pipeline.tables import FORMAT_VERSION

NewModel = Annotated[Path, typer.Option(help="The new model folder.")]
Model = Annotated[Path | None, typer.Option(help="A model folder. Unless set, the shipped model.")]
Activity = Annotated[Path | None, typer.Option(help="The activity model, if not the shipped one.")]
Fisher = Annotated[Path | None, typer.Option(help="A folder from `train fisher`, if not the shipped model.")]
Feeds = Annotated[
    list[str] | None,
    typer.Option(metavar="INPUT", help="Another feed, labelled like the first but sampled apart. May be repeated."),
]
FishingFeeds = Annotated[
    list[str] | None, typer.Option(metavar="INPUT", help="Another feed, all of fishing vessels. May be repeated.")
]
MerchantFeeds = Annotated[
    list[str] | None,
    typer.Option(metavar="INPUT", help="Another feed, all cargo ships and tankers. May be repeated."),
]
ScoresFolder = Annotated[Path, typer.Option(help="A new folder for the scores and plots.")]
Classes = Annotated[str | None, typer.Option(help="Use only these labels, separated by commas. The default is all.")]
GearColumn = Annotated[str, typer.Option(help="The input's column that holds each vessel's gear.")]
TypeColumn = Annotated[str, typer.Option(help="The input's column with each vessel's true AIS type code or type name.")]
Vessels = Annotated[
    str,
    typer.Option(
        metavar="test|all",
        help="test: the fifth that training never uses. Choose all if the model has seen none of these vessels.",
    ),
]


def apart(inputs: list[str], feeds: list[str] | None) -> list[list[str]]:
    """The inputs of each feed."""
    return [inputs, *([name] for name in feeds or ())]


def check_vessels(vessels: str) -> None:
    if vessels not in ("test", "all"):
        raise UserError(f"--vessels must be test or all, not {vessels!r}.")


def chosen(fleet: Fleet, vessels: str, test_fold: int) -> Fleet:
    fleet = fleet if vessels == "all" else fleet.part(test_fold, test=True)
    if fleet.labels.empty:
        raise UserError("No labelled vessel is in the test fifth. If the model has seen none, give --vessels all.")
    return fleet


def write_scores(folder: Path, scores: Mapping[str, Any]) -> None:
    content = orjson.dumps({"format_version": FORMAT_VERSION, **scores}, option=orjson.OPT_INDENT_2)
    (folder / "scores.json").write_bytes(content)


def show(title: str, rows: Mapping[str, Mapping[str, Any]], columns: list[str] | None = None) -> None:
    table = pd.DataFrame.from_dict(dict(rows), orient="index").reindex(list(rows))
    print(f"\n{title}\n{table.to_string(columns=columns, float_format='{:.3f}'.format, na_rep='-')}")


def say_written(out: Path) -> None:
    print(f"\nWrote {', '.join(sorted(path.name for path in out.iterdir()))} to {out}.")


def say_trained(kind: str, name: str, out: Path, vessels: Mapping[str, int], scored_by: str = "") -> None:
    print(f"Trained {name} on {', '.join(f'{count:,} {label}' for label, count in vessels.items())} vessels.")
    print(f"It is in {out}. A fifth of the vessels was kept for testing.")
    option = f"--{kind}-model" if scored_by else "--model"
    print(f"Next, give {option} {out} to `wakeline evaluate {scored_by or kind}`,", end=" ")
    print(f"or --{kind}-model to `backfill` or `stream`.")
