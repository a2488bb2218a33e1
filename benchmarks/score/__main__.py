"""Runs each form of each feed once, asks every family for its figures, and prints them."""

import multiprocessing
from collections.abc import Mapping
from concurrent.futures import ProcessPoolExecutor
from dataclasses import asdict
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Annotated, Any

import pandas as pd
import typer

from benchmarks.recipes import DATA, ROOT
from benchmarks.score import (
    activity,
    alerts,
    fishing_hours,
    gear,
    hauls,
    headlines,
    one_story,
    page,
    ports,
    trouble,
    vessel_type,
)
from benchmarks.score.runs import FEEDS, RATES_MIN, Feed, runs_of

FAMILIES: dict[str, ModuleType] = {
    "fishing_hours": fishing_hours,
    "hauls": hauls,
    "gear": gear,
    "vessel_type": vessel_type,
    "activity": activity,
    "one_story": one_story,
    "ports": ports,
    "alerts": alerts,
    "trouble": trouble,
}


def measure(
    feed: Feed, data: Path, families: list[str], rates: tuple[int, ...], settings: Mapping[str, Path]
) -> list[Any]:
    return [
        {"family": name, "feed": feed.name, "shown": "declared" if run.declared else "motion", "minutes": run.minutes}
        | asdict(figure)
        for run in runs_of(feed, data, rates[:1] if feed.every_vessel else rates, settings)
        for name in families
        for figure in FAMILIES[name].figures(run)
    ]


def main(
    data: Annotated[Path, typer.Option(help="The folder of the files in docs/data.md.")] = DATA,
    feeds: Annotated[str, typer.Option(help="Only these, with commas between.")] = "",
    families: Annotated[str, typer.Option(help=f"Only some of {', '.join(FAMILIES)}.")] = "",
    rates: Annotated[str, typer.Option(help="Only some of 0, 1, 10 and 60 minutes.")] = "",
    release: Annotated[bool, typer.Option(help="This is a checkout of release 0.2: record its figures.")] = False,
    workers: int = 2,
) -> None:
    """Only a run of everything writes docs/scores.md, and the rows in README.md."""
    chosen = [feed for feed in FEEDS if not feeds or feed.file in feeds.split(",")]
    names = families.split(",") if families else list(FAMILIES)
    if unknown := {*filter(None, feeds.split(",")), *names} - {*(feed.file for feed in FEEDS), *FAMILIES}:
        raise typer.BadParameter(f"There is no feed or family {', '.join(sorted(unknown))}.")
    minutes = tuple(map(int, rates.split(","))) if rates else RATES_MIN
    work = partial(measure, data=data, families=names, rates=minutes, settings={})
    with ProcessPoolExecutor(workers, multiprocessing.get_context("fork")) as pool:
        measured = pd.DataFrame([row for rows in pool.map(work, chosen) for row in rows])
    if measured.empty:
        raise typer.BadParameter("These families have no figures for these feeds.")
    if release:
        page.record(page.RELEASE, measured)
    else:
        measured.loc[measured["feed"].isin([feed.name for feed in FEEDS if feed.every_vessel]), "value"] = None
    text = page.table(measured.sort_values("family", key=lambda names: names.map(list(FAMILIES).index), kind="stable"))
    print(text.to_string(index=False))
    if not (feeds or families or rates or release):
        (ROOT / "docs" / "scores.md").write_text(page.page(text, FAMILIES))
        (ROOT / "README.md").write_text(headlines.in_readme((ROOT / "README.md").read_text(), measured))


if __name__ == "__main__":
    typer.run(main)
