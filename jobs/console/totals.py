"""The report's sums. They cover every vessel of the selection, also those that the page has no room to draw."""

from typing import Any

import pandas as pd

from jobs.console.results import ALERTS, Results, Selection

_HOUR = pd.Timedelta(hours=1)


def totals(results: Results, selection: Selection, fishing_classes: tuple[str, ...]) -> dict[str, Any]:
    # Fishing in a zone is measured by visits, also those that are no cause for an alert.
    kinds = [results.all_events, results.explained] if len(results.explained) else [results.all_events]
    events = pd.concat(kinds, ignore_index=True)
    if selection.since is not None:
        events["start"] = events["start"].clip(lower=selection.since)
    if selection.until is not None:
        events["until"] = events["until"].clip(upper=selection.until)
    events["hours"] = ((events["until"] - events["start"]) / _HOUR).clip(lower=0)
    is_alert = events["type"].isin(ALERTS)

    fishing = events[events["type"].isin(fishing_classes)]
    # An event has the gear as known when it closed. A profile may have learnt it since.
    gear = fishing["gear"].where(fishing["gear"].notna(), fishing["track_id"].map(results.profiles["gear"]))
    fishing = fishing.assign(gear=gear.where(gear.notna(), "unknown"))
    visits = events.loc[events["type"] == "zone_visit", ["track_id", "zone", "start", "until"]]
    pairs = fishing[["track_id", "gear", "start", "until"]].merge(visits, on="track_id")
    overlap = pairs[["until_x", "until_y"]].min(axis=1) - pairs[["start_x", "start_y"]].max(axis=1)
    pairs = pairs.assign(hours=pd.to_timedelta(overlap) / _HOUR).query("hours > 0")
    return {
        "activityHours": _hours_by(events[~is_alert], "type"),
        "alertCounts": list(events["type"][is_alert & (events["severity"] != "info")].value_counts().items()),
        "explainedCount": len(results.explained),
        "gearHours": _hours_by(fishing, "gear"),
        "zoneHours": [(zone, _hours_by(pairs[pairs["zone"] == zone], "gear")) for zone, _ in _hours_by(pairs, "zone")],
        "rejected": sorted(results.rejected.items(), key=lambda item: -item[1]),
    }


def _hours_by(rows: pd.DataFrame, column: str) -> list[tuple[str, float]]:
    """Pairs rather than a mapping: a key may be the user's text, and in JavaScript some keys are special."""
    return list(rows.groupby(column)["hours"].sum().round(3).sort_values(ascending=False).items())
