"""What the page opens with: totals, ports and the fleet. Totals cover the whole folder, whatever the filters."""

from typing import Any

import orjson

from jobs.console.columns import Columns, columns
from jobs.console.index import ALERTS, Index
from pipeline.tracks.settings import TrackSettings

_FLEET = """SELECT track_id, mmsi, name, timestamp, lat, lon, sog, activity, flag, imo, call_sign, vessel_id,
    vessel_type, declared_type, mismatch FROM fleet"""
_TOTALS = {
    "events": """SELECT type, count(*) FILTER (severity IS DISTINCT FROM 'info') AS count,
        count(*) FILTER (severity = 'info') AS explained FROM chosen_events GROUP BY type ORDER BY 2 DESC, 1""",
    "fishing": """SELECT NULL AS zone, NULL AS type, gear, sum("end" - start) / 3600e3 AS hours FROM effort GROUP BY ALL
        UNION ALL SELECT zone, type, gear, sum(hours) FROM fished WHERE zone IS NOT NULL GROUP BY ALL
        ORDER BY zone NULLS FIRST, type, hours DESC""",
    # A wait that had begun when the vessel was first heard was longer than it seems.
    "ports": """SELECT port_id, mode(port) AS port, mode(country) AS country, mode(unlocode) AS unlocode,
        arg_max(lat, start) AS lat, arg_max(lon, start) AS lon, count(*) AS calls,
        count(*) FILTER (presence = 'waiting') AS waiting, count(*) FILTER (presence = 'berth') AS berthed,
        count(waited_h) FILTER (NOT began_before) AS arrivals, count(wait_h) AS waits,
        median(wait_h) AS median_wait_h, max(wait_h) AS longest_wait_h
        FROM (SELECT *, CASE WHEN waited_h > 0 AND NOT began_before THEN waited_h END AS wait_h FROM calls)
        GROUP BY port_id ORDER BY calls DESC, port_id""",
    "period": """SELECT least((SELECT min(first_ms) FROM holds), (SELECT min(timestamp) FROM fleet)) AS first,
        newest_ms AS last FROM newest""",
}
_ZONES = "zones.geojson"
_FEED = ("updated", "stopped", "newest_report", "reports_per_s", "messages_lost", "reports_read", "rejected")


def overview(index: Index) -> dict[str, Any]:
    return {name: columns(index.database.rows(query)) for name, query in _TOTALS.items()} | {
        "title": index.folder.location.rsplit("/", 1)[-1],
        "simulated": bool(index.summary.get("simulated")),
        "model": index.summary.get("model"),
        "window_h": index.setting("window_h", TrackSettings.window_h),
        "activities": index.activities,
        "alerts": ALERTS,
        "zones_bytes": index.folder.sizes("").get(_ZONES, 0),
    }


def fleet(index: Index) -> Columns:
    return columns(index.database.rows(_FLEET))


def zones(index: Index) -> dict[str, Any] | None:
    return orjson.loads(index.folder.get(_ZONES) or b"null")


def feed(index: Index) -> dict[str, Any]:
    """Whether the job is alive, and whether all of its output has been read."""
    return {name: index.summary.get(name) for name in _FEED} | {
        "days_left": index.days_left,
        "problems": list(index.problems.values()),
    }
