"""Fishing effort or traffic density as a map."""

import io
import math
from importlib.resources import files

import numpy as np
import shapely
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter

from jobs.effort.sums import Effort
from pipeline.places.zones import Zones

_SEA, _LAND = "#eef4f8", "#d9d6cc"
_STEPS_PER_DEG = 500


def picture(effort: Effort, zones: Zones | None, kind: str) -> bytes:
    """`effort` is by cell, and not empty. `kind` is a file's ending."""
    assert effort.cell_deg
    words = effort.measure.words
    cells = effort.rows.groupby(["lat", "lon"])[effort.measure.column].sum().sort_values().reset_index(name="hours")
    lat, lon, hours = cells["lat"].to_numpy(), _unbroken(cells["lon"].to_numpy()), cells["hours"].to_numpy()
    margin = max(0.08 * max(np.ptp(lat), np.ptp(lon)), 2 * effort.cell_deg, 0.1)
    box = lon.min() - margin, max(lat.min() - margin, -90), lon.max() + margin, min(lat.max() + margin, 90)
    aspect = 1 / max(np.cos(np.radians((box[1] + box[3]) / 2)), 0.2)
    figure = Figure(
        figsize=(11, np.clip(9 * aspect * (box[3] - box[1]) / (box[2] - box[0]), 3, 10) + 1), layout="compressed"
    )
    axes = figure.add_subplot(facecolor=_SEA, xlim=box[::2], ylim=box[1::2], aspect=aspect)
    with files("jobs.console").joinpath("vendor/natural-earth.npz").open("rb") as file, np.load(file) as world:
        for layer, colour in (("land", _LAND), ("lakes", _SEA)):
            points = np.column_stack([world[f"{layer}_{axis}"].cumsum() for axis in ("lon", "lat")]) / _STEPS_PER_DEG
            rings = _in_view(np.split(points, world[f"{layer}_sizes"].cumsum()[:-1]), box)
            axes.add_collection(PolyCollection(rings, facecolors=colour, edgecolors="0.65", linewidths=0.3))
    corners = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) * effort.cell_deg / 2
    scale = LogNorm(min(np.quantile(hours, 0.25), max(hours.min(), hours.max() / 1000)) / 1.01, hours.max())
    # The edge keeps a cell visible where it is smaller than a pixel.
    squares = PolyCollection(np.column_stack([lon, lat])[:, None] + corners, cmap="magma_r", norm=scale, linewidths=0.6)
    squares.set(array=hours, edgecolor="face")
    axes.add_collection(squares)
    if zones:
        outlines = [shapely.get_coordinates(ring) for ring in shapely.get_rings(shapely.get_parts(zones.shapes))]
        outlines += [shapely.get_coordinates(line) for line in shapely.get_parts(zones.lines.shapes)]
        axes.add_collection(LineCollection(_in_view(outlines, box), colors="#1565c0", linewidths=1))
    figure.colorbar(squares, label=f"{words.capitalize()} in a cell of {effort.cell_deg:g}°", format="%g", shrink=0.8)
    axes.xaxis.set_major_formatter(FuncFormatter(lambda east, _: f"{(east + 180) % 360 - 180:g}°"))
    axes.yaxis.set_major_formatter("{x:g}°")
    first, last = effort.rows["date"].min(), effort.rows["date"].max()
    axes.set_title(f"{hours.sum():,.0f} {words}, {first}" + f" to {last}" * (last != first))
    figure.savefig(content := io.BytesIO(), format=kind, dpi=130)
    return content.getvalue()


def _unbroken(lon: np.ndarray) -> np.ndarray:
    """The map is cut where there is the widest stretch without hours, which need not be at 180 degrees."""
    used = np.unique(lon)
    west = used[np.diff(used, prepend=used[-1] - 360).argmax()]
    return np.where(lon < west, lon + 360, lon)


def _in_view(rings: list[np.ndarray], box: tuple[float, float, float, float]) -> list[np.ndarray]:
    """Each ring at every turn of the globe at which it shows. Africa and Eurasia are stored a turn to the west."""
    copies = []
    for ring in rings:
        (west, south), (east, north) = ring.min(axis=0), ring.max(axis=0)
        if north >= box[1] and south <= box[3]:
            turns = range(math.ceil((box[0] - east) / 360), math.floor((box[2] - west) / 360) + 1)
            copies += [ring + np.array([360 * turn, 0]) for turn in turns]
    return copies
