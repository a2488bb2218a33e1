"""The events that pass the page's filters. static/offline_search.js does the same within a report."""

from collections.abc import Iterator
from typing import Any, Literal

import msgspec

from jobs.console.columns import Columns, columns
from jobs.console.database import Database
from pipeline.whereabouts.selection import EARLIEST_MS, LATEST_MS

EVENT_COLUMNS = "* EXCLUDE (is_alert)"
_PAGE_ROWS, _MOST_MARKS, _EXPORT_ROWS = 100, 30_000, 10_000
_TEXT = """lower(replace(
    concat_ws(' ', name, mmsi, other_name, other_mmsi, type, severity, zone, gear, place, reason, note), '_', ' '))"""
_RANK = "CASE WHEN NOT is_alert THEN 4 WHEN severity = 'high' THEN 0 WHEN severity = 'info' THEN 3 ELSE 1 END"
_MARK = "event_id, track_id, other_track_id, type, severity, start, until, lat, lon"


class Filter(msgspec.Struct):
    type: str = ""
    """One type, or `alerts` for all of those."""
    severity: str = ""
    """One, or `any`. By default all but `info`."""
    status: str = ""
    zone: str = ""
    words: list[str] = []
    tracks: list[str] = []
    since: int = EARLIEST_MS
    until: int = LATEST_MS
    sort: Literal["severity", "start", "end", "type", "name", "hours", "fishing_h", "distance_m", "place", "status"] = (
        "start"
    )
    descending: bool = True
    page: int = 0
    marks_activities: bool = False

    def where(self) -> tuple[str, list[Any]]:
        """The user's text is only ever a parameter."""
        tests: list[tuple[str, list[Any]]] = [('start < ? AND coalesce("end" >= ?, true)', [self.until, self.since])]
        if not self.severity:
            tests.append(("severity IS DISTINCT FROM 'info'", []))
        if self.type == "alerts":
            tests.append(("is_alert", []))
        for name, anything in (("type", "alerts"), ("severity", "any"), ("status", ""), ("zone", "")):
            if getattr(self, name) not in ("", anything):
                tests.append((f"{name} = ?", [getattr(self, name)]))
        if self.tracks:
            tests.append(("(list_contains(?, track_id) OR list_contains(?, other_track_id))", [self.tracks] * 2))
        tests += [(f"contains({_TEXT}, ?)", [word]) for word in self.words]
        return " AND ".join(test for test, _ in tests), [value for _, values in tests for value in values]

    @property
    def sorted_by(self) -> str:
        return _RANK if self.sort == "severity" else f'"{self.sort}"'

    def order(self, by: str) -> str:
        return f"{by} {'DESC' if self.descending else 'ASC'} NULLS LAST, start DESC, event_id"


def find_events(database: Database, wanted: Filter) -> dict[str, Any]:
    """A page of rows, and where to mark the map: the alerts among all rows, and their activities if asked."""
    where, values = wanted.where()
    with database.transaction() as cursor:
        cursor.execute(
            f"""CREATE TEMP TABLE found AS SELECT {_MARK}, is_alert, fishing_h, {wanted.sorted_by} AS sorted_by
            FROM events WHERE {where}""",
            values,
        )
        [(count, fishing_h)] = cursor.execute("SELECT count(*), sum(fishing_h) FROM found").fetchall()
        page = max(0, min(wanted.page, (count - 1) // _PAGE_ROWS))
        query = f"SELECT event_id FROM found ORDER BY {wanted.order('sorted_by')} LIMIT {_PAGE_ROWS} OFFSET ?"
        ids = [event_id for (event_id,) in cursor.execute(query, [page * _PAGE_ROWS]).fetchall()]
        rows = cursor.sql(
            f"""SELECT {EVENT_COLUMNS} FROM events WHERE event_id IN (SELECT unnest(?::TEXT[]))
            ORDER BY {wanted.order(wanted.sorted_by)}""",
            params=[ids],
        ).to_arrow_table()
        marks = cursor.sql(
            f"SELECT {_MARK} FROM found WHERE is_alert OR ? ORDER BY start DESC LIMIT {_MOST_MARKS}",
            params=[wanted.marks_activities],
        ).to_arrow_table()
    found = {"count": count, "fishing_h": fishing_h, "page": page, "all_marked": len(marks) < _MOST_MARKS}
    return found | {"rows": columns(rows), "marks": columns(marks)}


def all_events(database: Database, wanted: Filter) -> Iterator[Columns]:
    where, values = wanted.where()
    with database.transaction() as cursor:
        query = f"SELECT {EVENT_COLUMNS} FROM events WHERE {where} ORDER BY {wanted.order(wanted.sorted_by)}"
        yield from map(columns, cursor.sql(query, params=values).to_arrow_reader(_EXPORT_ROWS))
