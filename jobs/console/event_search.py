"""The events that pass the page's filters. static/offline_search.js does the same within a report."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal

import msgspec

from jobs.console.columns import Columns, columns
from jobs.console.database import Database
from pipeline.whereabouts.selection import EARLIEST_MS, LATEST_MS

Time = Annotated[int, msgspec.Meta(ge=EARLIEST_MS, le=LATEST_MS)]
_PAGE_ROWS, _MOST_MARKS, _EXPORT_ROWS = 100, 30_000, 10_000
_TEXT = """lower(replace(concat_ws(
    ' ', name, printf('%09d', mmsi), other_name, printf('%09d', other_mmsi),
    type, severity, zone, gear, place, reason, note
), '_', ' '))"""
_SORT_KEYS = {
    "severity": "CASE WHEN is_alert THEN rank_of(severity) ELSE 4 END",
    "name": "coalesce(name, printf('~%019d', mmsi))",
}
_MARK = "event_id, track_id, other_track_id, type, is_alert, severity, start, until, lat, lon"


class Filter(msgspec.Struct):
    kind: Literal["", "alert", "activity"] = ""
    type: str = ""
    severity: str = ""
    """One, or `any`. By default all but `info`."""
    status: str = ""
    zone: str = ""
    case_id: str = ""
    words: list[str] = []
    tracks: list[str] = []
    since: Time = EARLIEST_MS
    until: Time = LATEST_MS
    sort: Literal["severity", "start", "end", "type", "name", "hours", "fishing_h", "distance_m", "place", "status"] = (
        "start"
    )
    descending: bool = True
    page: int = 0
    marks_activities: bool = False
    by_case: bool = False
    """Whether the repeats of a case are one row: the newest of the most severe."""

    @property
    def events(self) -> str:
        return f"events_in({self.since:d}::BIGINT, {self.until:d}::BIGINT)"

    def where(self) -> tuple[str, list[Any]]:
        """The user's text is only ever a parameter."""
        tests: list[tuple[str, list[Any]]] = [
            ('start < ? AND coalesce("end" >= ?, true) AND ?', [self.until, self.since, self.since < self.until])
        ]
        if not self.severity:
            tests.append(("severity IS DISTINCT FROM 'info'", []))
        if self.kind:
            tests.append(("is_alert = ?", [self.kind == "alert"]))
        for name in ("type", "severity", "status", "zone", "case_id"):
            if getattr(self, name) not in ("", "any" if name == "severity" else ""):
                tests.append((f"{name} = ?", [getattr(self, name)]))
        if self.tracks:
            tests.append(("(list_contains(?, track_id) OR list_contains(?, other_track_id))", [self.tracks] * 2))
        tests += [(f"contains({_TEXT}, ?)", [word]) for word in self.words]
        return " AND ".join(test for test, _ in tests), [value for _, values in tests for value in values]

    @property
    def sorted_by(self) -> str:
        return _SORT_KEYS.get(self.sort, f'"{self.sort}"')

    def order(self, by: str) -> str:
        return f"{by} {'DESC' if self.descending else 'ASC'} NULLS LAST, start DESC, event_id"


def find_events(database: Database, wanted: Filter) -> dict[str, Any]:
    """A page of rows, and where to mark the map: the alerts among all rows, and their activities if asked."""
    where, values = wanted.where()
    by_case = """SELECT *, count(*) OVER same AS case_size FROM found
        WINDOW same AS (PARTITION BY coalesce(case_id, event_id))
        QUALIFY row_number() OVER (same ORDER BY rank_of(severity), start DESC) = 1"""
    listed = f"({by_case if wanted.by_case else 'SELECT *, 1 AS case_size FROM found'})"
    with database.transaction() as cursor:
        cursor.execute(
            f"""CREATE TEMP TABLE found AS SELECT {_MARK}, case_id, fishing_h, {wanted.sorted_by} AS sorted_by
            FROM {wanted.events} WHERE {where}""",
            values,
        )
        [(count, hours, fishing_h)] = cursor.execute(
            f"SELECT (SELECT count(*) FROM {listed}), sum(hours_within(start, until, ?, ?)), sum(fishing_h) FROM found",
            [wanted.since, wanted.until],
        ).fetchall()
        page = max(0, min(wanted.page, (count - 1) // _PAGE_ROWS))
        query = (
            f"SELECT event_id, case_size FROM {listed} ORDER BY {wanted.order('sorted_by')} LIMIT {_PAGE_ROWS} OFFSET ?"
        )
        sizes = dict(cursor.execute(query, [page * _PAGE_ROWS]).fetchall())
        rows = cursor.sql(
            f"""FROM {wanted.events} WHERE event_id IN (SELECT unnest(?::TEXT[]))
            ORDER BY {wanted.order(wanted.sorted_by)}""",
            params=[list(sizes)],
        ).to_arrow_table()
        marks = cursor.sql(
            f"SELECT {_MARK} FROM found WHERE is_alert OR ? ORDER BY start DESC LIMIT {_MOST_MARKS}",
            params=[wanted.marks_activities],
        ).to_arrow_table()
    found = {"count": count, "hours": hours, "fishing_h": fishing_h, "page": page}
    counted = columns(rows) | {"case_size": [sizes[event_id] for event_id in rows["event_id"].to_pylist()]}
    return found | {"rows": counted, "marks": columns(marks), "all_marked": len(marks) < _MOST_MARKS}


def all_events(database: Database, wanted: Filter) -> Iterator[Columns]:
    """The first batch is empty, so that the columns are known even if there is no other."""
    where, values = wanted.where()
    with database.transaction() as cursor:
        query = f"FROM {wanted.events} WHERE {where} ORDER BY {wanted.order(wanted.sorted_by)}"
        batches = cursor.sql(query, params=values).to_arrow_reader(_EXPORT_ROWS)
        yield columns(batches.schema.empty_table())
        yield from map(columns, batches)
