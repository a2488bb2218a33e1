"""Draws each trouble alert that a feed raises: its track with the heading, and its speed.

python -m benchmarks.plot_trouble ../shared/data/noaa.parquet noaa.png
"""

from pathlib import Path

import numpy as np
import pandas as pd
import typer
from matplotlib.figure import Figure

import wakeline
from benchmarks.score.trouble import raised
from pipeline.units import DEGREE_M

_COLUMNS = 8


def drawn(events: pd.DataFrame, reports: pd.DataFrame) -> Figure:
    rows = max(1, -(-len(events) // _COLUMNS))
    figure = Figure((2.5 * _COLUMNS, 3.6 * rows), layout="constrained")
    axes = figure.subplots(2 * rows, _COLUMNS, height_ratios=[2, 1] * rows)
    for number, event in enumerate(events.itertuples()):
        chart, speeds = axes[number // _COLUMNS * 2 :, number % _COLUMNS][:2]
        around_min = 120 if event.type in ("drifting", "dragging") else 10
        minutes = (reports["timestamp"] - event.start) / pd.Timedelta(minutes=1)
        lasted_min = min(event.duration_h * 60, 3 * around_min)
        is_shown = minutes.between(-around_min, lasted_min + around_min) & (reports["lat"].abs() <= 90)
        for _, own in reports[is_shown & reports["mmsi"].isin([event.mmsi, event.other_mmsi])].groupby("mmsi"):
            east = (own["lon"] - event.lon) * np.cos(np.radians(event.lat)) * DEGREE_M / 1000
            north, some = (own["lat"] - event.lat) * DEGREE_M / 1000, slice(None, None, len(own) // 20 + 1)
            chart.plot(east, north, ".-", markersize=2, linewidth=0.5)
            if "heading" in own:
                bow = np.radians(own["heading"].where(own["heading"] < 360))[some]
                chart.quiver(east[some], north[some], np.sin(bow), np.cos(bow), width=0.005, scale=15)
            speeds.plot(minutes[own.index], own["sog"].where(own["sog"] < 102), ".-", markersize=2, linewidth=0.5)
        chart.plot(0, 0, "r+")
        chart.axis("equal")
        chart.set_title(f"{event.severity} {event.type} {event.mmsi}", fontsize=9)
        speeds.axvspan(0, lasted_min, color="red", alpha=0.1)
    figure.supxlabel("Above: kilometres from the start. Below: knots by minutes from the start.")
    return figure


def main(feed: Path, image: Path) -> None:
    drawn(raised(wakeline.analyse(feed).events), pd.read_parquet(feed)).savefig(image, dpi=80)


if __name__ == "__main__":
    typer.run(main)
