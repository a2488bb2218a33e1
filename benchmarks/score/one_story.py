"""One story for each moment.

How often the tables disagree: a haul that is not wholly inside a `fishing` event, and a label that is not the activity
event of its moment. A label is written at once, while an event's start and end are settled afterwards.
"""

from collections.abc import Iterator

import pandas as pd

from benchmarks.score.figure import Figure
from benchmarks.score.runs import Run

_ACTIVITIES = ("underway", "anchored", "moored", "fishing")


def figures(run: Run) -> Iterator[Figure]:
    if not run.declared or run.feed.every_vessel or not len(run.reports):
        return
    events, hauls = run.results.events, run.results.hauls
    events = events.loc[events["type"].isin(_ACTIVITIES), ["track_id", "type", "start", "end"]].sort_values("start")
    if len(hauls):
        outside = _event_at(hauls, "start", events).eval("type != 'fishing' or late")
        yield Figure("Hauls outside a fishing event", outside.mean(), hauls["mmsi"].nunique(), style=".1%")
    labels = run.results.activities.query("activity != 'unknown'")
    labels = _event_at(labels.assign(end=labels["timestamp"]), "timestamp", events)
    labels = labels[labels["type"].notna() & ~labels["late"]]
    differs = labels["activity"] != labels["type"]
    yield Figure("Labels unlike their event", differs.mean(), labels["mmsi"].nunique(), style=".1%")


def _event_at(rows: pd.DataFrame, time: str, events: pd.DataFrame) -> pd.DataFrame:
    """`rows` with the `type` of the event that began last, and whether they end too `late` to be inside it."""
    events = events.rename(columns={"start": "event_start", "end": "event_end"})
    found = pd.merge_asof(rows.sort_values(time), events, left_on=time, right_on="event_start", by="track_id")
    return found.assign(late=found["end"] > found["event_end"])
