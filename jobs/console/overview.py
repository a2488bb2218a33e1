"""What the page opens with: totals, ports and the fleet. Totals cover the whole folder, whatever the filters."""

from typing import Any

import orjson

from jobs.console.columns import Columns, columns
from jobs.console.copies import OTHERS
from jobs.console.index import Index
from pipeline.alerts.catalogue import ALERTS
from pipeline.tables import TIME, Table

_FLEET = """SELECT track_id, mmsi, name, timestamp, lat, lon, sog, cog, heading, activity, flag, imo, call_sign,
    vessel_id, vessel_type, declared_type, track_id IN (
        SELECT track_id FROM chosen_events WHERE type = 'type_mismatch' AND severity IS DISTINCT FROM 'info'
    ) AS mismatch FROM fleet"""
_TOTALS = {
    "events": """SELECT type,
        count(DISTINCT coalesce(case_id, event_id)) FILTER (severity IS DISTINCT FROM 'info') AS count,
        count(DISTINCT coalesce(case_id, event_id)) FILTER (severity = 'info') AS explained
        FROM chosen_events WHERE is_alert GROUP BY ALL ORDER BY count DESC, type""",
    "hours": """SELECT type, sum(hours_within(start, until, since_ms, until_ms)) AS hours
        FROM spans, run WHERE NOT is_alert GROUP BY type ORDER BY hours DESC""",
    "fishing": """SELECT zone, type, gear, sum("end" - start) / 3600e3 AS hours
        FROM (FROM effort UNION ALL BY NAME FROM fished WHERE zone IS NOT NULL) GROUP BY ALL
        ORDER BY zone NULLS FIRST, type, hours DESC""",
    # A wait that had begun when the vessel was first heard was longer than it seems. ports.js does this for a period.
    "ports": """SELECT port_id, mode(port) AS port, mode(country) AS country, mode(unlocode) AS unlocode,
        arg_max(lat, start) AS lat, arg_max(lon, start) AS lon, count(*) AS calls,
        count(waited_h) FILTER (NOT began_before) AS arrivals, count(wait_h) AS waits,
        median(wait_h) AS median_wait_h, max(wait_h) AS longest_wait_h
        FROM (SELECT *, CASE WHEN waited_h > 0 AND NOT began_before THEN waited_h END AS wait_h FROM calls)
        GROUP BY port_id ORDER BY calls DESC, port_id""",
    "period": """SELECT greatest(since_ms, least((SELECT min(first_ms) FROM holds), (SELECT min(timestamp) FROM fleet)))
        AS first, least(until_ms, newest_ms) AS last FROM newest, run WHERE newest_ms IS NOT NULL""",
}
_ZONES = "zones.geojson"
_MOST_CELLS = 100_000
_FEED = ("updated", "stopped", "reports_per_s", "messages_lost", "reports_read", "rejected")


def overview(index: Index) -> dict[str, Any]:
    return {name: columns(index.database.rows(query)) for name, query in _TOTALS.items()} | {
        "title": index.folder.location.rsplit("/", 1)[-1],
        "simulated": bool(index.summary.get("simulated")),
        "model": index.summary.get("model"),
        "window_h": index.setting("window_h"),
        "silence_h": index.setting("silence_h"),
        "activities": index.activities,
        "alerts": [{"name": alert.name, "title": alert.title, "meaning": alert.meaning} for alert in ALERTS],
        "times": {copy.table.name: _times(copy.table) for copy in OTHERS},
        "has_counts": len(index.database.rows("FROM usual_rows LIMIT 1")) > 0,
        "zones_bytes": index.folder.sizes("").get(_ZONES, 0),
    }


def _times(table: Table) -> list[str]:
    """Its columns that hold times, with the one that dates a row first."""
    return list(dict.fromkeys([table.dated_by, *(column.name for column in table.columns if column.type == TIME)]))


def fleet(index: Index) -> Columns:
    return columns(index.database.rows(_FLEET))


def usual(index: Index) -> Columns:
    """For the busiest cells: how many vessels passed, and how many fell silent there."""
    query = """SELECT lat, lon, coalesce(sum(count_sum) FILTER (habit = 'passage'), 0)::BIGINT AS passages,
        coalesce(sum(count_sum) FILTER (habit = 'gap'), 0)::BIGINT AS silences
        FROM usual_rows GROUP BY ALL ORDER BY passages DESC LIMIT ?"""
    return columns(index.database.rows(query, [_MOST_CELLS]))


def zones(index: Index) -> dict[str, Any] | None:
    return orjson.loads(index.folder.get(_ZONES) or b"null")


def feed(index: Index) -> dict[str, Any]:
    """Whether the job is alive, and whether all of its output has been read."""
    return {name: index.summary.get(name) for name in _FEED} | {
        "days_left": index.days_left,
        "problems": list(index.problems.values()),
    }
