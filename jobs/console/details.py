"""What the served page asks about one vessel, port or period."""

from typing import Any

import pyarrow.compute as pc

from jobs.console.columns import Columns, columns
from jobs.console.copies import OTHERS
from jobs.console.index import Index
from jobs.console.lines import label_series, line
from jobs.console.movements import of_track
from jobs.console.pictures import sheets
from pipeline.units import HOUR_MS, SECOND_MS

CALL_COLUMNS = """track_id, mmsi, name, port_id, port, start, berthed, "end", lat, lon, waited_h, began_before,
    cut_short, may_go_on"""
_MOST_ROWS = 500
_EFFORT_CELL_DEG = 0.05


def vessel(index: Index, track_id: str, since_ms: int, until_ms: int) -> dict[str, Any]:
    """Who it is, its latest rows in each table, and what it did in a period."""
    rows, span = index.database.rows, [track_id, until_ms, since_ms]
    pieces, labels = of_track(index, track_id, since_ms, until_ms)
    events = rows(
        """FROM events WHERE event_id IN (
        SELECT event_id FROM chosen_events WHERE (track_id = $1 OR other_track_id = $1) AND start <= $2
        ) AND start <= $2 AND until >= $3 ORDER BY start""",
        span,
    )

    def latest(table: str, by: str = "start") -> Columns:
        return columns(rows(f'FROM {table} WHERE track_id = ? ORDER BY "{by}" DESC LIMIT {_MOST_ROWS}', [track_id]))

    activities = events.filter((pc.field("track_id") == track_id) & ~pc.field("is_alert"))
    return {name: latest(name) for name in ("calls", "voyages", "hauls")} | {
        "others": {copy.table.name: latest(copy.into, copy.table.dated_by) for copy in OTHERS},
        "profile": latest("fleet", "timestamp"),
        "events": columns(events),
        "line": line(pieces, labels, activities, index.activities),
        "labels": label_series(labels, index.activities),
    }


def picture(index: Index, track_id: str, t_ms: int) -> dict[str, Any] | None:
    """Of the label in that second."""
    window_h = index.setting("window_h")
    pieces, labels = of_track(index, track_id, t_ms - int(window_h * HOUR_MS), t_ms + SECOND_MS)
    labels = labels.filter(pc.greater_equal(labels["timestamp"].cast("int64"), t_ms))
    return next(iter(sheets(labels, pieces, window_h)), None)


def event(index: Index, event_id: str) -> Columns:
    query = """SELECT *, greatest(1, (SELECT count(*) FROM chosen_events AS alike WHERE alike.case_id = events.case_id))
        AS case_size FROM events WHERE event_id = ?"""
    return columns(index.database.rows(query, [event_id]))


def verdicts(index: Index, event_id: str) -> Columns:
    """All that has been said of an alert, in order."""
    query = "SELECT status, note, reviewed, seen FROM reviews WHERE event_id = ? ORDER BY number"
    return columns(index.database.rows(query, [event_id]))


def calls(index: Index, port_id: str, since_ms: int, until_ms: int) -> Columns:
    """Those that may reach into a period: of all ports, or the latest of one."""
    query = f"""SELECT {CALL_COLUMNS} FROM calls WHERE $1 IN ('', port_id) AND start <= $3
        AND (may_go_on OR "end" >= $2) ORDER BY start DESC {f"LIMIT {_MOST_ROWS}" if port_id else ""}"""
    return columns(index.database.rows(query, [port_id, since_ms, until_ms]))


def effort(index: Index, since_ms: int, until_ms: int) -> Columns:
    """Half of a haul's hours lie where it began, and half where it ended."""
    query = f"""SELECT (floor(lat / $3) + 0.5) * $3 AS lat, (floor(lon / $3) + 0.5) * $3 AS lon,
        sum(least("end", $2) - greatest(start, $1)) / {2 * HOUR_MS} AS hours
        FROM (SELECT start, "end", unnest([lat, end_lat]) AS lat, unnest([lon, end_lon]) AS lon FROM effort)
        WHERE start < $2 AND "end" > $1 GROUP BY 1, 2"""
    return columns(index.database.rows(query, [since_ms, until_ms, _EFFORT_CELL_DEG]))
