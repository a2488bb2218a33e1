"""How well activity events are timed, on real tracks: `python -m benchmarks.event_timing INPUT...`.

Clear arrivals, departures and trawlers' turns are found by the rules below in the raw reports, with hindsight and
without labels. The events come from the tracker, the shipped model and `Events`, as in the jobs. Only
the model's test vessels are used.
"""

from collections import defaultdict
from collections.abc import Iterator
from typing import Annotated

import numpy as np
import pandas as pd
import pyarrow as pa
import typer

import wakeline
from jobs.options import Inputs
from models.activity.examples import TEST, VALIDATION, part_of
from pipeline.formats import ReadSettings, load_reports
from pipeline.units import DEGREE_M, MINUTE_MS

STAYS = ("anchored", "moored")


def _minutes(times: pd.Series) -> np.ndarray:
    return times.astype("int64").to_numpy() / MINUTE_MS


def _apart_m(track: np.ndarray, lat: float, lon: float) -> np.ndarray:
    east = (track["lon"] - lon + 180) % 360 - 180
    return DEGREE_M * np.hypot(track["lat"] - lat, east * np.cos(np.radians(lat)))


def _around(track: np.ndarray, t: float, before_min: float, after_min: float) -> np.ndarray | None:
    """The reports of that time, unless the vessel went unheard for more than 15 minutes of it."""
    part = track[track["t"].searchsorted(t - before_min) : track["t"].searchsorted(t + after_min)]
    return part if np.diff(part["t"], prepend=t - before_min, append=t + after_min).max() <= 15 else None


def arrivals(track: np.ndarray) -> Iterator[tuple[str, float]]:
    """After an hour of sailing over 3 km, two hours at rest. In a track that runs backwards, these are departures."""
    resting = track["sog"] < 0.5
    for index in np.flatnonzero(resting[1:] & ~resting[:-1]) + 1:
        stop = track[index]
        around = _around(track, stop["t"], 60, 120)
        if around is None:
            continue
        before, after = around[around["t"] < stop["t"]], around[around["t"] >= stop["t"]]
        sailed = (before["sog"] >= 0.5).all() and _apart_m(before, stop["lat"], stop["lon"]).max() > 3000
        if not sailed or (after["sog"] < 0.5).mean() < 0.9 or _apart_m(after, stop["lat"], stop["lon"]).max() > 1000:
            continue
        yield "first report under 0.5 kn", stop["t"]
        # A second opinion that uses no speed, and so shares no threshold with the events.
        berth = after[after["t"] > stop["t"] + 60]
        from_berth_m = _apart_m(around, np.median(berth["lat"]), np.median(berth["lon"]))
        if from_berth_m[-len(berth) :].max() < 25:
            yield "first report within 25 m of the berth", around["t"][np.argmax(from_berth_m < 25)]


def turns(track: np.ndarray) -> Iterator[float]:
    """Between two tows of 45 minutes at 2 to 5 knots, the direction of travel reverses."""
    t, last = track["t"], -np.inf
    for middle in np.arange(t[0] + 60, t[-1] - 60, 10):
        around = _around(track, middle, 60, 60) if middle > last + 60 else None
        if around is None:
            continue
        tows = around[around["t"] < middle - 15], around[around["t"] > middle + 15]
        if all(len(tow) > 2 and ((tow["sog"] >= 2) & (tow["sog"] <= 5)).all() for tow in tows):
            squeeze = np.cos(np.radians(around["lat"][0]))
            ways = [complex(np.diff(tow["lat"]).sum(), np.diff(tow["lon"]).sum() * squeeze) for tow in tows]
            if min(map(abs, ways)) * DEGREE_M > 2000 and abs(np.angle(ways[0] / ways[1], deg=True)) > 135:
                last = middle
                yield middle


def events_and_labels(reports: pa.Table) -> tuple[pd.DataFrame, pd.DataFrame]:
    results = wakeline.analyse(reports)
    return results.events[results.events.severity.isna()], results.activities


def score(reports: pd.DataFrame, events: pd.DataFrame, activities: pd.DataFrame, with_turns: bool) -> None:
    errors_min: dict[tuple[str, str], list[list[float]]] = defaultdict(list)
    spanned, changes = [], 0
    events_of, labels_of = dict(list(events.groupby("mmsi"))), dict(list(activities.groupby("mmsi")))
    for mmsi, rows in reports.dropna(subset="sog").sort_values("timestamp").groupby("mmsi"):
        track = np.asarray(rows[["lat", "lon", "sog"]].assign(t=_minutes(rows.timestamp)).to_records(index=False))
        backwards = track[::-1].copy()
        backwards["t"] *= -1
        own, labels = events_of.get(mmsi, events[:0]), labels_of.get(mmsi, activities[:0])
        stays, staying = own[own.type.isin(STAYS)], np.diff(labels.activity.isin(STAYS).to_numpy(int))
        changes += np.count_nonzero(labels.activity.to_numpy()[1:] != labels.activity.to_numpy()[:-1])
        for moment, sign, source, column in (("arrival", 1, track, "start"), ("departure", -1, backwards, "end")):
            candidates = _minutes(stays[column]), _minutes(labels.timestamp)[1:][staying == sign]
            for rule, t in arrivals(source):
                errors_min[moment, rule].append([np.abs(c - sign * t).min(initial=np.inf) for c in candidates])
        fishing = own[own.type == "fishing"]
        starts, ends = _minutes(fishing.start), _minutes(fishing.end)
        for t in turns(track) if with_turns else ():
            before, after = (starts <= t - 30) & (ends >= t - 30), (starts <= t + 30) & (ends >= t + 30)
            spanned += [bool((before & after).any())] * bool(before.any())
    for (moment, rule), pairs in sorted(errors_min.items()):
        ours, by_labels = np.array(pairs).T
        median, most = np.quantile(ours, [0.5, 0.9], method="higher")
        print(
            f"  {len(ours):5,} {moment}s ({rule}): median {median:.1f} min, 90 % within {most:.1f}, "
            f"{np.mean(ours <= 10):.1%} within 10, {np.mean(ours > 60):.1%} missed; "
            f"the label's change: median {np.quantile(by_labels, 0.5, method='higher'):.1f}"
        )
    print(f"  {changes:,} changes of label, {len(events) - events.track_id.nunique():,} of event")
    if spanned:
        print(f"  {len(spanned):,} turns in a fishing event; it goes on through {np.mean(spanned):.1%}")


def main(
    inputs: Inputs,
    validation: Annotated[bool, typer.Option(help="For tuning: use the validation vessels instead.")] = False,
    sparse: Annotated[bool, typer.Option(help="Give the pipeline a report in 10 minutes, and no speed.")] = False,
    trawlers: Annotated[bool, typer.Option(help="All vessels fish: score their turns too.")] = False,
) -> None:
    for source in inputs:
        table = load_reports([source], ReadSettings())
        table = table.filter(part_of(table["mmsi"].to_numpy()) == (VALIDATION if validation else TEST))
        reports = table.select(["mmsi", "timestamp", "lat", "lon", "sog"]).to_pandas()
        if sparse:
            again = reports.assign(slot=_minutes(reports.timestamp) // 10).duplicated(["mmsi", "slot"])
            table = table.filter(~again.to_numpy()).drop_columns(["sog", "cog", "heading"])
        print(f"{source}: {reports.mmsi.nunique():,} vessels")
        score(reports, *events_and_labels(table), trawlers)


if __name__ == "__main__":
    typer.run(main)
