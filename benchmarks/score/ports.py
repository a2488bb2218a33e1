"""Port calls and trips.

A place with no name is one that is only described, such as "harbour 37 km S of Brest". A wait is an hour or more at
anchor by a cargo ship, a tanker or a ship of `voyages`. Fishing hours are those of `hauls`. Nobody has labelled these
feeds' calls, so the figures say how much is covered, and not how much is right.
"""

from collections.abc import Iterator

import pandas as pd

from benchmarks.score.figure import Figure
from benchmarks.score.runs import Run


def figures(run: Run) -> Iterator[Figure]:
    if not run.declared or run.feed.every_vessel:
        return
    calls, hauls = run.results.port_calls, run.results.hauls
    if len(calls) and (run.feed.is_area or run.feed.file == "danish_fishing"):
        vessels = calls["mmsi"].nunique()
        yield Figure(
            "Calls at a place with no name", calls["port"].str.match(r"harbour \d").mean(), vessels, style=".1%"
        )
        yield Figure("Calls of zero seconds", (calls["duration_h"] == 0).sum(), vessels, style=".0f")
    if len(hauls) and run.feed.fishes:
        share = run.results.voyages["fishing_h"].sum() / hauls["duration_h"].sum()
        yield Figure("Fishing hours in a trip", share, hauls["mmsi"].nunique(), style=".1%")
    waits = run.results.events.query("type == 'anchored' and duration_h >= 1")
    waits = waits[waits["mmsi"].map(run.ship_types).between(70, 89) | (run.feed.file == "voyages")]
    if len(waits):
        yield Figure("Hours of waits in a call", _share_in_calls(waits, calls), waits["mmsi"].nunique(), style=".1%")


def _share_in_calls(waits: pd.DataFrame, calls: pd.DataFrame) -> float:
    pairs = waits.merge(calls[["track_id", "start", "end"]], on="track_id", suffixes=("", "_call"))
    inside = pairs[(pairs["start"] < pairs["end_call"]) & (pairs["start_call"] < pairs["end"])]
    return inside.drop_duplicates("event_id")["duration_h"].sum() / waits["duration_h"].sum()
