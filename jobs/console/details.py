"""What the served page asks about one vessel, port or period."""

from typing import Any

import pyarrow.compute as pc

from jobs.console.columns import Columns, columns
from jobs.console.event_search import EVENT_COLUMNS
from jobs.console.index import Index
from jobs.console.lines import label_series, line
from jobs.console.movements import of_track
from jobs.console.pictures import sheets
from pipeline.tracks.settings import TrackSettings
from pipeline.units import HOUR_MS, SECOND_MS

_MOST_ROWS = 500
_EFFORT_CELL_DEG = 0.05


def vessel(index: Index, track_id: str, since_ms: int, until_ms: int) -> dict[str, Any]:
    """Who it is, its latest calls, voyages and hauls, and what it did in a period."""
    rows, span = index.database.rows, [track_id, until_ms, since_ms]
    profile = rows("FROM fleet WHERE track_id = ?", [track_id])
    pieces, labels = of_track(index, track_id, _mmsi(index, track_id), since_ms, until_ms)
    events = rows(
        f"""SELECT {EVENT_COLUMNS} FROM events WHERE event_id IN (
        SELECT event_id FROM chosen_events WHERE (track_id = $1 OR other_track_id = $1) AND start <= $2
        ) AND start <= $2 AND until >= $3 ORDER BY start""",
        span,
    )
    found = {
        name: columns(rows(f"FROM {name} WHERE track_id = ? ORDER BY start DESC LIMIT {_MOST_ROWS}", [track_id]))
        for name in ("calls", "voyages", "hauls")
    }
    return found | {
        "profile": columns(profile),
        "events": columns(events),
        "line": line(pieces, labels, events.filter(pc.field("track_id") == track_id), index.activities),
        "labels": label_series(labels, index.activities),
    }


def picture(index: Index, track_id: str, t_ms: int) -> dict[str, Any] | None:
    """Of the label in that second."""
    window_h = index.setting("window_h", TrackSettings.window_h)
    pieces, labels = of_track(index, track_id, _mmsi(index, track_id), t_ms - int(window_h * HOUR_MS), t_ms + SECOND_MS)
    labels = labels.filter(pc.greater_equal(labels["timestamp"].cast("int64"), t_ms))
    return next(iter(sheets(labels, pieces, window_h)), None)


def event(index: Index, event_id: str) -> Columns:
    return columns(index.database.rows(f"SELECT {EVENT_COLUMNS} FROM events WHERE event_id = ?", [event_id]))


def port_calls(index: Index, port_id: str) -> Columns:
    """Those of the vessels that are there, and the latest others."""
    query = f"""FROM calls WHERE port_id = ?
        QUALIFY presence IS NOT NULL OR row_number() OVER (PARTITION BY presence ORDER BY start DESC) <= {_MOST_ROWS}"""
    return columns(index.database.rows(query, [port_id]))


def effort(index: Index, since_ms: int, until_ms: int) -> Columns:
    """Half of a haul's hours lie where it began, and half where it ended."""
    query = f"""SELECT (floor(lat / $3) + 0.5) * $3 AS lat, (floor(lon / $3) + 0.5) * $3 AS lon,
        sum(least("end", $2) - greatest(start, $1)) / {2 * HOUR_MS} AS hours
        FROM (SELECT start, "end", unnest([lat, end_lat]) AS lat, unnest([lon, end_lon]) AS lon FROM effort)
        WHERE start < $2 AND "end" > $1 GROUP BY 1, 2"""
    return columns(index.database.rows(query, [since_ms, until_ms, _EFFORT_CELL_DEG]))


def _mmsi(index: Index, track_id: str) -> int:
    found = index.database.rows("SELECT mmsi FROM fleet WHERE track_id = ?", [track_id])["mmsi"].to_pylist()
    return found[0] if found else -1
