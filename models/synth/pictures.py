"""The evaluation's three pictures: losses, distributions, and a map of real beside synthetic."""

from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from models.synth.evaluation import GAN, MIXTURE, REAL, Evaluation
from pipeline.traffic.synth.days import FEATURES, displacement_m
from pipeline.traffic.synth.waters import land_cells, wrapped

COLOURS = {REAL: "#555555", GAN: "#0072b2", MIXTURE: "#e69f00"}
TYPE_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
CLOSE_UP_DEG = 1.0


def write_pictures(evaluation: Evaluation, losses: np.ndarray, folder: Path) -> None:
    pictures = {"losses": _losses(losses), "distributions": _distributions(evaluation), "map": _map(evaluation)}
    for name, figure in pictures.items():
        figure.savefig(folder / f"{name}.png", dpi=100)


def _losses(losses: np.ndarray) -> Figure:
    figure = Figure((7, 3.2), layout="constrained")
    axes = figure.subplots()
    axes.plot(losses[:, 0], losses[:, 1], color=COLOURS[MIXTURE], label="discriminator")
    axes.plot(losses[:, 0], losses[:, 2], color=COLOURS[GAN], label="generator")
    axes.axhline(np.log(2), color=COLOURS[REAL], linestyle=":", label="real and synthetic cannot be told apart")
    axes.set(xlabel="batches", ylabel="binary cross-entropy")
    figure.legend(loc="outside upper center", ncols=3, frameon=False)
    return figure


def _distributions(evaluation: Evaluation) -> Figure:
    types, columns = list(evaluation.days[REAL]), [*FEATURES, "start to end, log10 m"]
    figure = Figure((15, 2.5 * len(types)), layout="constrained")
    for name, row in zip(types, figure.subplots(len(types), len(columns), squeeze=False), strict=True):
        days = {
            source: by_type[name].assign(**{columns[-1]: np.log10(displacement_m(by_type[name]) + 1)})
            for source, by_type in evaluation.days.items()
        }
        for column, axes in zip(columns, row, strict=True):
            bins = np.histogram_bin_edges(days[REAL][column].quantile([0.005, 0.995]), 30)
            for source, frame in days.items():
                style = {"histtype": "stepfilled", "alpha": 0.3} if source == REAL else {"histtype": "step"}
                weights = np.full(len(frame), 1 / len(frame))
                axes.hist(frame[column], bins, weights=weights, color=COLOURS[source], label=source, **style)  # type: ignore[arg-type]
            axes.set_xlabel(column)
        row[0].set_ylabel(f"share of {name} days")
    figure.axes[0].legend(frameon=False)
    return figure


def _map(evaluation: Evaluation) -> Figure:
    """Above, days as the paper draws them, from start to end. Below, reports where they are thickest."""
    real = pd.concat(evaluation.days[REAL].values())
    middle = np.degrees(np.angle(np.exp(1j * np.radians(real["start_lon"])).mean()))
    south, north = np.add(real["start_lat"].quantile([0.01, 0.99]).to_numpy(), [-0.1, 0.1])
    west, east = middle + np.add(np.quantile(wrapped(real["start_lon"] - middle), [0.01, 0.99]), [-0.1, 0.1])
    points = pd.concat(evaluation.points[REAL].values())
    # The square degree in which reports fill the most different places: many routes, not one crowded marina.
    places = points.round(2).drop_duplicates()
    lat, lon = places.groupby([places["lat"] // 1, places["lon"] // 1]).transform("mean").mode().iloc[0]
    half = min(CLOSE_UP_DEG, (north - south) / 2)
    wide = half * 1.6 / np.cos(np.radians(lat))

    figure = Figure((13, 8.4), layout="constrained")
    for (above, below), source, word in zip(figure.subplots(2, 2).T, (REAL, GAN), ("Real", "Synthetic"), strict=True):
        _coast(above, west, south, east, north, f"{word} vessel-days")
        _coast(below, lon - wide, lat - half, lon + wide, lat + half, f"{word} reports")
        for (name, days), colour in zip(evaluation.days[source].items(), TYPE_COLOURS, strict=False):
            days = days.head(len(evaluation.days[REAL][name]))
            x = middle + wrapped(days["start_lon"] - middle)
            ends = [x, days["start_lat"], x + wrapped(days["end_lon"] - days["start_lon"]), days["end_lat"]]
            lines = np.column_stack(ends).reshape(-1, 2, 2)
            above.add_collection(LineCollection(list(lines), colors=colour, linewidths=0.5))
            above.plot(*lines[:, 1].T, ".", color=colour, markersize=2, label=name)
            seen = evaluation.points[source][name]
            below.plot(lon + wrapped(seen["lon"] - lon), seen["lat"], ".", color=colour, markersize=1.5)
    figure.axes[0].legend(markerscale=5, loc="lower left")
    return figure


def _coast(axes: Axes, west: float, south: float, east: float, north: float, title: str) -> None:
    lon, lat = np.meshgrid(np.linspace(west, east, 600), np.linspace(south, north, 400))
    land = land_cells()(lat.ravel(), lon.ravel()).reshape(lat.shape)
    axes.imshow(land, cmap="Greys", vmin=0, vmax=5, origin="lower", extent=(west, east, south, north))
    axes.set(xlim=(west, east), ylim=(south, north), title=title, aspect=1 / np.cos(np.radians((south + north) / 2)))
