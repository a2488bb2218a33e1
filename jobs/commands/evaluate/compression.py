"""`wakeline evaluate compression`: every method on the same tracks, as a table and a plot."""

import io
from pathlib import Path
from typing import Annotated, Any

import pandas as pd
import typer
from rich.console import Console
from rich.progress import Progress
from rich.table import Table

from jobs.options import Inputs
from pipeline.compression import METHODS, CompressionSettings
from pipeline.compression.settings import BOUNDED_TOLERANCE_M
from pipeline.engine.comparison import Score, bytes_on_disk, labels_of, some_vessels
from pipeline.engine.runner import tracked_of
from pipeline.errors import UserError
from pipeline.formats import ReadSettings, load_reports
from pipeline.output.publishing import new_results
from pipeline.tracks.settings import TrackSettings

# Figure 20 and table 7 of the paper: percent of points kept, and of labels unchanged.
PAPER = {"dp": (6, 65), "tr": (8, 69), "sp": (20, 74), "hd": (41, 93), "sp-hd": (46, 86)}


def command(
    inputs: Inputs,
    reading: ReadSettings,
    out: Annotated[str, typer.Option(help="A new folder for the plot and the figures.")] = "compression-evaluation",
    method: Annotated[list[str] | None, typer.Option(help="Only this method. May be repeated.")] = None,
    tolerance_m: Annotated[
        float, typer.Option(help="For bounded, and a second run of dp and tr.")
    ] = BOUNDED_TOLERANCE_M,
    vessels: Annotated[int | None, typer.Option(min=1, help="Only this many vessels, chosen at random.")] = None,
    model: Annotated[Path | None, typer.Option(help="An activity model folder, in place of the shipped one.")] = None,
) -> None:
    """Compare the compression methods: points kept, bytes, error, speed, and activity labels that stay the same."""
    scores = _contenders(method or list(METHODS), tolerance_m)
    with new_results(out, "wakeline evaluate compression") as folder:
        reports = load_reports(inputs, reading)
        reports = some_vessels(reports, vessels) if vessels else reports
        from models.activity.classifier import ActivityModel

        classifier = ActivityModel(model)
        tracking, labelled = TrackSettings(window_h=classifier.window_h), []
        with Progress(console=Console(stderr=True), transient=True) as progress:
            task = progress.add_task("Compressing and labelling", total=len(reports))
            for tracked in tracked_of(reports, tracking):
                if tracked.accepted:
                    labelled.append(labels_of(tracked.windows, classifier.predict))
                    for score in scores.values():
                        score.add(tracked.settled, labelled[-1], classifier.predict, tracking)
                progress.advance(task, tracked.accepted + len(tracked.rejects))
        if not labelled:
            raise UserError(f"{', '.join(inputs)}: no usable reports.")
        figures = {name: score.figures() for name, score in scores.items()}
        about = {
            "reports": next(iter(scores.values())).reports,
            "bytes_uncompressed": bytes_on_disk(reports),
            "labels": pd.concat(labelled)["activity"].value_counts().to_dict(),
            "model": classifier.name,
        }
        folder.write_summary({**about, "methods": figures})
        folder.put("compression.png", _plot(figures))
    _print(about, figures)
    print(f"The plot is {out}/compression.png; summary.json beside it has the figures by activity too.")


def _contenders(methods: list[str], tolerance_m: float) -> dict[str, Score]:
    scores = {}
    for method in methods:
        if method != "bounded":
            scores[method] = Score(CompressionSettings(method=method))
        if "tolerance_m" in METHODS[method]:
            scores[f"{method} {tolerance_m:g} m"] = Score(CompressionSettings(method=method, tolerance_m=tolerance_m))
    return scores


def _print(about: dict[str, Any], figures: dict[str, dict[str, Any]]) -> None:
    table = Table("Method", box=None, pad_edge=False)
    headings = (
        "Points\nkept",
        "Size\nMB",
        "Mean\nerror m",
        "Largest\nerror m",
        "Million\npoints/s",
        "Labels\nunchanged",
    )
    for heading in headings:
        table.add_column(heading, justify="right")
    for name, row in figures.items():
        table.add_row(
            name,
            f"{row['points_kept']:.1%}",
            f"{row['bytes'] / 1e6:.2f}",
            f"{row['mean_error_m']:,.1f}",
            f"{row['largest_error_m']:,.1f}",
            f"{row['points_per_second'] / 1e6:.1f}",
            f"{row['labels_unchanged']:.1%}",
        )
    print(f"{about['reports']:,} reports, {about['bytes_uncompressed'] / 1e6:.2f} MB as Parquet.")
    print(f"{sum(about['labels'].values()):,} labels by {about['model']}.")
    Console().print(table)


def _plot(figures: dict[str, dict[str, Any]]) -> bytes:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(12, 1.3 + 0.4 * len(figures)), layout="constrained")
    colours = ["#0072b2" if name.startswith("bounded") else "#a9b4bd" for name in figures]
    panels = (
        ("points_kept", "Points kept, %", 100, "{:.1f}"),
        ("labels_unchanged", "Labels unchanged, %", 100, "{:.1f}"),
        ("largest_error_m", "Largest error, m", 1, "{:,.0f}"),
        ("bytes", "Size, MB", 1e-6, "{:.2f}"),
    )
    for index, axes in enumerate(figure.subplots(1, len(panels), sharey=True)):
        key, title, scale, shown = panels[index]
        values = [row[key] * scale for row in figures.values()]
        axes.bar_label(axes.barh(list(figures), values, color=colours, height=0.55), fmt=shown, padding=3)
        axes.set_title(title, loc="left", fontsize=11)
        axes.spines[["top", "right"]].set_visible(False)
        if key == "largest_error_m":
            axes.set_xscale("symlog", linthresh=10)
        axes.margins(x=0.25)
        marks = [(PAPER[name][index], row + 0.4) for row, name in enumerate(figures) if index < 2 and name in PAPER]
        if marks:
            label = "The paper, on its own data and model" if index == 0 else None
            axes.plot(*zip(*marks, strict=True), "^", color="#d55e00", markersize=6, label=label)
    axes.invert_yaxis()
    if PAPER.keys() & figures:
        figure.legend(loc="outside lower left", frameon=False)
    content = io.BytesIO()
    figure.savefig(content, format="png", dpi=100)
    return content.getvalue()
