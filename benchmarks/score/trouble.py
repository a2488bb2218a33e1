"""Ships in trouble.

Only `low` and `high` alerts count as raised. The feeds are taken as ordinary traffic, so all five alerts together
should be rare in them. A vessel-day is a vessel that is heard on a date. The rules were adjusted after looking
at what every feed raised, so these rates are not those of unseen waters.

The drags, stops and near collisions are not real: they are planted in real tracks of merchant ships, by
`benchmarks/score/planted.py`, and reported at the interval that the figure names. For them, "Vessels" counts accidents.
They are planted in the test vessels, with another seed than the one that the rules were tuned with.
"""

import warnings
from collections.abc import Iterator

import pandas as pd

import wakeline
from benchmarks.score.figure import Figure
from benchmarks.score.planted import Plant, drags, near_collisions, planted, stops
from benchmarks.score.runs import DECLARED, Run

ALERTS = ["drifting", "dragging", "sudden_stop", "close_pass", "distress"]
_PLANTS: dict[str, tuple[str, Plant, list[str]]] = {
    "drags": ("dragging", drags, []),
    "stops": ("sudden_stop", stops, []),
    "stops with no reported speed": ("sudden_stop", stops, ["sog", "cog"]),
    "near collisions": ("close_pass", near_collisions, []),
}
_SEED, _DRIFTS, _DOES_NOT = 2027, 538004030, 212123000


def figures(run: Run) -> Iterator[Figure]:
    if run.feed.file == "incidents":
        events = run.whole_results.events
        drifting = events[events["type"] == "drifting"]
        is_right = _DRIFTS in raised(drifting)["mmsi"].to_numpy(), _DOES_NOT not in drifting["mmsi"].to_numpy()
        yield Figure("Real drift found, and its near miss not", sum(is_right), 2, style=".0f")
    elif not run.minutes and not run.feed.every_vessel:
        yield from _on_ordinary_traffic(run)
        if run.feed.file in ("noaa", "santa_barbara", "voyages"):
            yield from on_planted(run.reports.to_pandas(), run.declared, _SEED)


def raised(events: pd.DataFrame) -> pd.DataFrame:
    return events[events["type"].isin(ALERTS) & events["severity"].isin(["low", "high"])]


def _on_ordinary_traffic(run: Run) -> Iterator[Figure]:
    reports, results = (run.whole_feed, run.whole_results) if run.feed.is_area else (run.reports, run.results)
    heard = reports.select(["mmsi", "timestamp"]).to_pandas()
    days = len(heard.assign(timestamp=heard["timestamp"].dt.floor("D")).drop_duplicates())
    if days:
        events, vessels = results.events[results.events["type"].isin(ALERTS)], heard["mmsi"].nunique()
        yield Figure("Raised in 1,000 vessel-days", 1000 * len(raised(events)) / days, vessels, style=".1f")
        yield Figure("The same with `info`", 1000 * len(events) / days, vessels, style=".1f")


def on_planted(reports: pd.DataFrame, declared: bool, seed: int) -> Iterator[Figure]:
    if "ship_type" in reports:
        reports = reports[reports["ship_type"].between(70, 89)]
    ships = reports[reports["lat"].abs() <= 90].drop_duplicates(["mmsi", "timestamp"])
    ships = ships.sort_values(["mmsi", "timestamp"], ignore_index=True)
    for name, (alert, plant, dropped) in _PLANTS.items():
        for every_s, interval in ((10, "10 s"), (180, "3 min")):
            tracks, began = planted(plant, ships, every_s, seed)
            if len(began):
                shown = tracks.drop(columns=[*dropped, *DECLARED * (not declared)], errors="ignore")
                with warnings.catch_warnings(action="ignore"):
                    events = raised(wakeline.analyse(shown).events)
                events = events[events["type"] == alert]
                off = (events["start"] - began.reindex(events["mmsi"]).array).abs()
                found = events["mmsi"][off < pd.Timedelta(minutes=60 if alert == "dragging" else 7)].nunique()
                yield Figure(f"Planted {name} found, {interval} apart", found / len(began), len(began), style=".0%")
