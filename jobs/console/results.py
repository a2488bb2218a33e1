"""What a report shows of a result folder: the chosen period and vessels, up to what a browser opens quickly."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import orjson
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from jobs.console.period import Period
from pipeline.compression import TRACKS
from pipeline.errors import UserError
from pipeline.events.table import EVENTS
from pipeline.output.folder import Folder
from pipeline.tables import TIME, Table
from pipeline.tracks.labels import ACTIVITIES, UNKNOWN

ALERTS = (
    *("gap", "loitering", "encounter", "zone_visit", "zone_fishing"),
    *("status_mismatch", "type_mismatch", "shared_mmsi", "false_position"),
)
MOST_WEIGHT = 2_500_000
"""A vertex or a label weighs 1, and an event `_EVENT_WEIGHT`. A day of US waters weighs about half of this."""
_EVENT_WEIGHT = 10


@dataclass(frozen=True)
class Selection:
    since: pd.Timestamp | None = None
    until: pd.Timestamp | None = None
    mmsis: tuple[int, ...] = ()

    def of(self, rows: pa.Table) -> pa.Table:
        """Rows of the vessels that touch the period. An event that is still open reaches to the present."""
        first, last = ("start", "end") if "start" in rows.column_names else ("timestamp", "timestamp")
        if self.since is not None:
            rows = rows.filter((pc.field(last) >= pa.scalar(self.since, TIME)) | pc.field(last).is_null())
        if self.until is not None:
            rows = rows.filter(pc.field(first) < pa.scalar(self.until, TIME))
        return _of_vessels(rows, self.mmsis) if self.mmsis else rows


@dataclass(frozen=True)
class Results:
    summary: dict[str, Any]
    zones: dict[str, Any] | None
    rejected: dict[str, int]
    all_events: pd.DataFrame
    """The last version of each, of vessels left out too. `until` is `end`, or how far an open one is known to go."""
    explained: pd.DataFrame
    """Alerts of severity `info`, which are in no other field."""
    profiles: pd.DataFrame
    """The last version for each track."""
    events: pd.DataFrame
    labels: pd.DataFrame
    tracks: pa.Table
    vessel_count: int
    shown_count: int


def read_results(folder: Folder, selection: Selection, fishing_classes: tuple[str, ...] = ("fishing",)) -> Results:
    summary = folder.summary()
    if summary is None and not {"activities", "events", "tracks"}.intersection(folder.names()):
        raise UserError(f"{folder.location} holds no results. Give the --out folder of backfill, stream or compress.")
    period = Period(folder, selection.since, selection.until, (summary or {}).get("settings", {}))
    versions = _joined(EVENTS, period.events()).to_pandas()
    last_versions = versions.sort_values("version").drop_duplicates("event_id", keep="last")
    events = selection.of(pa.Table.from_pandas(last_versions, EVENTS.schema, preserve_index=False)).to_pandas()
    is_explained = events["severity"] == "info"
    events, explained = events[~is_explained].reset_index(drop=True), events[is_explained].reset_index(drop=True)

    # The large tables are read twice, a file at a time, so that memory follows what is shown.
    weights: Counter[int] = Counter((events["mmsi"].value_counts() * _EVENT_WEIGHT).to_dict())
    newest = [events.groupby("track_id")["start"].max()]
    for part in period.activities(["mmsi", "track_id", "timestamp"]):
        labels = selection.of(part).to_pandas()
        weights.update(labels["mmsi"].value_counts().to_dict())
        newest.append(labels.groupby("track_id")["timestamp"].max())
    for part in map(selection.of, period.tracks(["mmsi", "start", "end", "report_counts"])):
        sizes = pd.Series(pc.list_value_length(part["report_counts"]).to_numpy(), part["mmsi"].to_numpy())
        weights.update(sizes.groupby(level=0).sum().to_dict())
    if selection != Selection() and not weights:
        raise UserError(f"{folder.location} has nothing for that period and those vessels.")
    known_until = pd.concat(newest).groupby(level=0).max()
    for rows in (events, explained):
        rows["until"] = rows["end"].fillna(known_until.reindex(rows["track_id"]).set_axis(rows.index))
    shown = _most_wanted(weights, events, fishing_classes)

    def shown_rows(table: Table, read: Callable[[list[str]], Iterator[pa.Table]]) -> pa.Table:
        return _joined(table, (_of_vessels(selection.of(part), shown) for part in read(table.schema.names)))

    zones = folder.get("zones.geojson")
    return Results(
        summary or {},
        orjson.loads(zones) if zones else None,
        summary["rejected"] if summary and "rejected" in summary else _rejects_by_reason(period),
        events,
        explained,
        _last_profiles(period.vessels(events["start"])),
        events[events["mmsi"].isin(shown) | events["other_mmsi"].isin(shown)],
        shown_rows(ACTIVITIES, period.activities).to_pandas(),
        shown_rows(TRACKS, period.tracks),
        len(weights),
        len(shown),
    )


def activity_names(results: Results) -> list[str]:
    """The usual ones first, so that each keeps its colour; then those of the user's own model."""
    usual = [UNKNOWN, "underway", "fishing", "anchored", "moored"]
    return usual + sorted({*results.labels["activity"], *results.all_events["type"]} - {*usual, *ALERTS})


def _most_wanted(weights: Counter[int], events: pd.DataFrame, fishing_classes: tuple[str, ...]) -> tuple[int, ...]:
    """Vessels with alerts come first, then those that fished."""
    alerted, fished = (set(events["mmsi"][events["type"].isin(types)]) for types in (ALERTS, fishing_classes))
    order = sorted(weights, key=lambda mmsi: (mmsi not in alerted, mmsi not in fished, mmsi))
    fitting = int(np.searchsorted(np.cumsum([weights[mmsi] for mmsi in order]), MOST_WEIGHT, "right"))
    return tuple(order[: max(fitting, 1)])


def _of_vessels(rows: pa.Table, mmsis: tuple[int, ...]) -> pa.Table:
    wanted = np.isin(rows["mmsi"].to_numpy(), mmsis)
    if "other_mmsi" in rows.column_names:
        wanted |= np.isin(rows["other_mmsi"].fill_null(-1).to_numpy(), mmsis)
    return rows.filter(wanted)


def _joined(table: Table, parts: Iterable[pa.Table]) -> pa.Table:
    return pa.concat_tables([table.schema.empty_table(), *parts], promote_options="default")


def _last_profiles(parts: Iterable[pa.Table]) -> pd.DataFrame:
    if not (found := list(parts)):
        return pd.DataFrame({"gear": []}, pd.Index([], name="track_id"), dtype=object)
    versions = pa.concat_tables(found, promote_options="default")
    last = versions.sort_by("timestamp").to_pandas().drop_duplicates("track_id", keep="last")
    return last.set_index("track_id")


def _rejects_by_reason(period: Period) -> dict[str, int]:
    return dict(Counter(reason for part in period.rejects(["reason"]) for reason in part[0].to_pylist()))
