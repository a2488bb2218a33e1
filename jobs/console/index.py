"""A result folder as tables to query, kept up with the folder as files come and go.

Small tables are copied. Of labels and tracks it keeps each vessel's last position, and which file holds whom and when.
Days are read newest first, so that the present can be shown while the past is still being read.
"""

import re
import time
from collections import defaultdict
from collections.abc import Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from jobs.console.copies import LABELS, PIECES, UNLABELLED_PIECES, WHOLE, Copy
from jobs.console.database import Cursor, Database
from pipeline.activity.settings import EventSettings
from pipeline.alerts import catalogue
from pipeline.errors import UserError
from pipeline.output.folder import Folder
from pipeline.tables import TIME
from pipeline.tracks.labels import UNKNOWN
from pipeline.tracks.settings import TrackSettings
from pipeline.units import DAY_MS, HOUR_MS
from pipeline.whereabouts.selection import EVERYTHING, Selection

ALERTS = tuple(alert.name for alert in catalogue.ALERTS)
_DERIVED = Path(__file__).with_name("derived.sql").read_text()
_FILE = re.compile(r"date=(\d{4}-\d\d-\d\d)/[^/]+\.parquet")
_BATCH_BYTES, _BATCH_FILES = 32 << 20, 500
_SHOW_EVERY_S = 5.0
_TABLES = """
CREATE TABLE holds (day INTEGER, table_name TEXT, file INTEGER, mmsi BIGINT, first_ms BIGINT, last_ms BIGINT);
CREATE TABLE verdicts (event_id TEXT, status TEXT, note TEXT, reviewed BIGINT);
CREATE TABLE fishing_classes (name TEXT);
CREATE MACRO is_fishing(type) AS type IN (SELECT name FROM fishing_classes);
"""
Files = dict[str, int]
"""Sizes in bytes, by name within the folder."""


class Index:
    def __init__(self, folder: Folder, selection: Selection = EVERYTHING) -> None:
        self.folder, self.selection, self.database = folder, selection, Database()
        self.summary: dict[str, Any] = {}
        self.version = 0
        """One more each time that queries can give something new."""
        self.days_left = 0
        self.problems: dict[str, str] = {}
        """Why a file was left out, by its name."""
        self.activities = [UNKNOWN, "underway", "fishing", "anchored", "moored"]
        """The usual ones first, so that each keeps its colour; then those of the user's own model."""
        self.pool = ThreadPoolExecutor(4 if folder.is_local else 16)
        self._read: defaultdict[tuple[Copy, int], Files] = defaultdict(dict)
        self._files: list[tuple[str, int]] = []
        self._has_hauls = self._is_behind = False
        with self.database.transaction() as cursor:
            cursor.execute(f"{_TABLES} CREATE MACRO is_alert(type) AS type IN {ALERTS}")
            for copy in (LABELS, *WHOLE):
                cursor.register("batch", copy.kept(copy.conform(copy.table.schema.empty_table())))
                cursor.execute(f"CREATE TABLE {copy.into} AS SELECT 0 AS day, * FROM batch")

    def setting(self, name: str, default: Any) -> Any:
        return self.summary.get("settings", {}).get(name, default)

    def refresh(self) -> Iterator[None]:
        """Reads what has changed. It pauses whenever there is more to show, and at least once."""
        self.summary = self.folder.summary() or {}
        while (yield from self._read_changes()):
            pass
        if self._is_behind or not self.version:
            self._derive()
        yield

    def _read_changes(self) -> Generator[None, None, bool]:
        """True if a file was merged meanwhile. The next listing then has its rows."""
        is_outdated = False
        listed = self._listed()
        changed = defaultdict(list)
        for copy, day in listed.keys() | self._read.keys():
            if listed.get((copy, day), {}) != self._read.get((copy, day), {}):
                changed[day].append(copy)
        self.problems = {name: why for name, why in self.problems.items() if any(name in f for f in listed.values())}
        show_at = time.monotonic() + _SHOW_EVERY_S * bool(self.version)
        for self.days_left, day in reversed(list(enumerate(sorted(changed)))):
            for copy in changed[day]:
                try:
                    self._read_day(copy, day, listed.get((copy, day), {}))
                except FileNotFoundError:
                    is_outdated = True
            if self.days_left and time.monotonic() >= show_at:
                self._derive()
                yield
                show_at = time.monotonic() + _SHOW_EVERY_S
        return is_outdated

    def read_all(self) -> None:
        for _ in self.refresh():
            pass

    def files(self, table: str, since_ms: int, until_ms: int, mmsi: int | None = None) -> list[tuple[str, int, int]]:
        """Those of labels or tracks that reach into a period, newest first: name, bytes and last time."""
        found = self.database.rows(
            """SELECT file, max(last_ms) AS last_ms FROM holds
            WHERE table_name = $1 AND last_ms >= $2 AND first_ms <= $3 AND ($4 IS NULL OR mmsi = $4)
            GROUP BY file ORDER BY 2 DESC""",
            [table, since_ms, until_ms, mmsi],
        )
        return [(*self._files[row["file"]], row["last_ms"]) for row in found.to_pylist()]

    def close(self) -> None:
        self.pool.shutdown(cancel_futures=True)
        self.database.close()

    def _listed(self) -> dict[tuple[Copy, int], Files]:
        copies = (LABELS, PIECES, *WHOLE)
        sizes = self.pool.map(lambda copy: self.folder.sizes(copy.table.name, recursive=True), copies)
        tables = dict(zip(copies, sizes, strict=True))
        if not tables[LABELS] and "updated" not in self.summary:
            tables[UNLABELLED_PIECES] = tables.pop(PIECES)
        self._has_hauls = any(files for copy, files in tables.items() if copy.into == "haul_rows")
        listed: defaultdict[tuple[Copy, int], Files] = defaultdict(dict)
        for copy, files in tables.items():
            for name, size in files.items():
                if (match := _FILE.fullmatch(name)) and self._needs(copy, day := _day(match[1])):
                    listed[copy, day][f"{copy.table.name}/{name}"] = size
        return listed

    def _needs(self, copy: Copy, day: int) -> bool:
        """A row is filed under its start. Only labels and pieces have a longest duration."""
        longest_h = max(self.setting("piece_h", 24), self.setting("hold_h", 24)) + self.setting("silence_h", 48)
        reach_ms = DAY_MS + (copy is not LABELS) * longest_h * HOUR_MS
        is_over = copy.span is not None and day * DAY_MS + reach_ms <= self.selection.since_ms
        return not is_over and (day * DAY_MS < self.selection.until_ms or copy.into == "profile_rows")

    def _read_day(self, copy: Copy, day: int, files: Files) -> None:
        """If a file has gone, rows may have gone with it, so the day is read anew."""
        known = self._read[copy, day]
        with self.database.transaction() as cursor:
            if not known.items() <= files.items():
                known = {}
                cursor.execute("DELETE FROM holds WHERE day = ? AND table_name = ?", [day, copy.table.name])
                if copy.into:
                    cursor.execute(f"DELETE FROM {copy.into} WHERE day = ?", [day])
            is_first = not known
            for names in _batches({name: size for name, size in files.items() if name not in known}):
                parts = dict(zip(names, self.pool.map(lambda name: self._rows(copy, name), names), strict=True))
                if parts := {name: rows for name, rows in parts.items() if rows}:
                    if copy.span:
                        self._note_vessels(cursor, copy, day, parts, files)
                    if copy.into:
                        _merge(cursor, copy, day, copy.kept(pa.concat_tables(parts.values())), is_first)
                    is_first = False
        self._read[copy, day], self._is_behind = files, True

    def _rows(self, copy: Copy, name: str) -> pa.Table | None:
        try:
            rows = copy.conform(self.folder.read_file(name, copy.columns))
        except UserError as error:
            self.problems = self.problems | {name: str(error)}
            return None
        if self.selection.mmsis:
            columns = {"mmsi", "other_mmsi"}.intersection(rows.column_names)
            rows = rows.filter(np.any([np.isin(rows[each].to_numpy(), self.selection.mmsis) for each in columns], 0))
        if copy.span and self.selection != EVERYTHING:
            since, until = (pa.scalar(ms, TIME) for ms in (self.selection.since_ms, self.selection.until_ms))
            rows = rows.filter((pc.field(copy.span[1]) >= since) & (pc.field(copy.span[0]) < until))
        return rows

    def _note_vessels(self, cursor: Cursor, copy: Copy, day: int, parts: dict[str, pa.Table], sizes: Files) -> None:
        assert copy.span
        spans = []
        for name, rows in parts.items():
            first, last = (rows[column].cast(pa.int64()) for column in copy.span)
            file = np.full(len(rows), len(self._files), np.int32)
            spans.append(pa.table({"file": file, "mmsi": rows["mmsi"], "first_ms": first, "last_ms": last}))
            self._files.append((name, sizes[name]))
        cursor.register("batch", pa.concat_tables(spans))
        cursor.execute(
            "INSERT INTO holds SELECT ?, ?, file, mmsi, min(first_ms), max(last_ms) FROM batch GROUP BY file, mmsi",
            [day, copy.table.name],
        )

    def _derive(self) -> None:
        classes = [name.strip() for name in self.setting("fishing_classes", EventSettings.fishing_classes).split(",")]
        silence_ms = self.setting("silence_h", TrackSettings.silence_h) * HOUR_MS
        with self.database.transaction() as cursor:
            cursor.execute("DELETE FROM fishing_classes; INSERT INTO fishing_classes SELECT unnest(?)", [classes])
            cursor.execute(
                """CREATE OR REPLACE TABLE period AS
                SELECT ?::BIGINT AS since_ms, ?::BIGINT AS until_ms, ? AS silence_ms, ? AS has_hauls""",
                [self.selection.since_ms, self.selection.until_ms, silence_ms, self._has_hauls],
            )
            cursor.execute(_DERIVED)
            seen = cursor.execute("SELECT activity FROM fleet UNION SELECT type FROM event_rows").fetchall()
        names = {name for (name,) in seen} | set(self.summary.get("classes", ()))
        self.activities += sorted(names - {None, *self.activities, *ALERTS})
        self.version, self._is_behind = self.version + 1, False


def _merge(cursor: Cursor, copy: Copy, day: int, rows: pa.Table, is_first: bool) -> None:
    cursor.register("batch", rows)
    same = " AND ".join(["old.day = $1", *(f'old."{name}" = batch."{name}"' for name in copy.key)])
    by = "timestamp" if copy.into == "positions" else copy.newest_by
    if is_first:
        cursor.execute(f"INSERT INTO {copy.into} SELECT $1, * FROM batch", [day])
        return
    cursor.execute(f'DELETE FROM {copy.into} AS old USING batch WHERE {same} AND old."{by}" < batch."{by}"', [day])
    cursor.execute(f"INSERT INTO {copy.into} SELECT $1, * FROM batch ANTI JOIN {copy.into} AS old ON {same}", [day])


def _batches(files: Files) -> Iterator[list[str]]:
    batch, batch_bytes = list[str](), 0
    for name, size in sorted(files.items()):
        if batch and (batch_bytes + size > _BATCH_BYTES or len(batch) == _BATCH_FILES):
            yield batch
            batch, batch_bytes = [], 0
        batch.append(name)
        batch_bytes += size
    if batch:
        yield batch


def _day(date: str) -> int:
    return int(np.datetime64(date, "D").astype(np.int64))


def refuse_if_no_results(folder: Folder) -> None:
    if not {"summary.json", "activities", "events", "tracks", "_state"}.intersection(folder.names()):
        raise UserError(f"{folder.location} holds no results. Give the --out folder of backfill, stream or compress.")
