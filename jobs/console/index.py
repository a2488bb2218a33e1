"""A result folder as tables to query, kept up with the folder as files come and go.

Small tables are copied. Of labels and tracks it keeps each vessel's last position, and which file holds whom and when.
Days are read newest first, so that the present can be shown while the past is still being read.
"""

import re
import time
from collections import defaultdict
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from jobs.console.copies import COPIES, PIECES, Copy
from jobs.console.database import Cursor, Database
from jobs.console.partings import LOOK_BACK_MS, partings
from jobs.console.piece_cache import PieceCache
from pipeline.activity.settings import EventSettings
from pipeline.alerts.catalogue import ALERTS
from pipeline.compression.table import TRACKS
from pipeline.engine.config import PipelineConfig
from pipeline.errors import UserError
from pipeline.output.earlier_ids import earlier_ids
from pipeline.output.folder import Folder
from pipeline.tracks.labels import UNKNOWN
from pipeline.units import HOUR_MS
from pipeline.whereabouts.areas import with_boxes
from pipeline.whereabouts.selection import EVERYTHING, LATEST_MS, Selection, day_of, touching
from pipeline.whereabouts.tails import PRESENT, read_tails, tail_files, with_tails

_DERIVED = Path(__file__).with_name("derived.sql").read_text()
_DEFAULTS = PipelineConfig().settings()
_FILE = re.compile(r"(\w+)/date=\d{4}-\d\d-\d\d/[^/]+")
_BATCH_BYTES, _BATCH_FILES = 32 << 20, 500
_FILTERED_BYTES = 2 << 20
_SHOW_EVERY_S = 5.0
_NO_PIECES = with_boxes(TRACKS.schema.empty_table())
_RENAMED = pa.schema([("event_id", pa.string()), ("new_id", pa.string())])
_TABLES = """
CREATE TABLE holds (day INTEGER, table_name TEXT, file INTEGER, mmsi BIGINT, first_ms BIGINT, last_ms BIGINT);
CREATE TABLE verdicts (number INTEGER, event_id TEXT, status TEXT, note TEXT, reviewed BIGINT, seen INTEGER);
"""
_OPEN_ENCOUNTERS = """SELECT event_id, track_id, other_track_id, greatest(start, (SELECT max(last_ms) FROM holds) - ?)
    AS since FROM event_rows WHERE type = 'encounter' AND other_track_id IS NOT NULL
    QUALIFY NOT bool_or(is_closed) OVER (PARTITION BY event_id)"""
Files = dict[str, int]
"""Sizes in bytes, by name within the folder."""
Keep = Callable[[pa.Table], pa.Table]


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
        self.tails, self.tail_files = _NO_PIECES, list[str]()
        """A live job's present."""
        self.pool, self._pieces = ThreadPoolExecutor(4 if folder.is_local else 16), PieceCache(folder)
        self._read: defaultdict[tuple[Copy, int], Files] = defaultdict(dict)
        self._files: list[tuple[str, int]] = []
        self._has_hauls = self._is_behind = False
        with self.database.transaction() as cursor:
            cursor.execute(_TABLES)
            for copy in COPIES:
                cursor.register("batch", copy.kept(copy.conform(copy.table.schema.empty_table())))
                cursor.execute(f"CREATE TABLE {copy.into} AS SELECT 0 AS day, * FROM batch")

    def setting(self, name: str) -> Any:
        return self.summary.get("settings", {}).get(name, _DEFAULTS[name])

    def refresh(self) -> Iterator[None]:
        """Reads what has changed. It pauses whenever there is more to show, and at least once."""
        self.summary = self.folder.summary() or {}
        self._read_tails()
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
        names = {PRESENT}.union(*listed.values())
        self.problems = {name: why for name, why in self.problems.items() if name in names}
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

    def pieces(
        self, first_ms: int, last_ms: int, keep: Keep, mmsi: int | None = None, most_bytes: float = np.inf
    ) -> pa.Table:
        """Those that reach into a period, the present included. Only what is kept of each file stays in memory.

        Files are read newest first, until they have `most_bytes`. An `mmsi` only spares the files that lack it.
        """

        def kept(pieces: pa.Table) -> pa.Table:
            return keep(touching(self.selection.of_vessels(pieces), first_ms, last_ms))

        files = self.files(TRACKS.name, first_ms, last_ms, mmsi)
        files = files[: int(np.searchsorted(np.cumsum([size for _, size, _ in files]), most_bytes)) + 1]
        # A live job's files are many and small, and filtering each alone would take far longer than reading it.
        batches = _batches({name: size for name, size, _ in files}, _FILTERED_BYTES)
        parts = self.pool.map(lambda names: kept(pa.concat_tables(map(self._pieces.read, names))), batches)
        return with_tails(pa.concat_tables([_NO_PIECES, *parts]), kept(self.tails))

    def close(self) -> None:
        self.pool.shutdown(cancel_futures=True)
        self._pieces.keep_only(())
        self.database.close()

    def _read_tails(self) -> None:
        if (files := tail_files(self.folder)) != self.tail_files:
            self.tail_files, self._is_behind = files, True
            self.problems = {name: why for name, why in self.problems.items() if name != PRESENT}
            try:
                self.tails = with_boxes(self.selection.in_period(self.selection.of_vessels(read_tails(self.folder))))
            except UserError as error:
                self.problems = self.problems | {PRESENT: str(error)}

    def _listed(self) -> dict[tuple[Copy, int], Files]:
        copies, settings = {copy.table.name: copy for copy in COPIES}, self.summary.get("settings", {})
        files = self.folder.files(*copies)
        self._pieces.keep_only(files.keys())
        self._has_hauls = any(name.startswith("hauls/") for name in files)
        listed: defaultdict[tuple[Copy, int], Files] = defaultdict(dict)
        for name, size in files.items():
            if match := _FILE.fullmatch(name):
                copy, day = copies[match[1]], day_of(name)
                if copy.into == "profile_rows" or self.selection.needs(copy.table, day, settings):
                    listed[copy, day][name] = size
        return listed

    def _read_day(self, copy: Copy, day: int, files: Files) -> None:
        """If a file has gone, rows may have gone with it, so the day is read anew."""
        known = self._read[copy, day]
        with self.database.transaction() as cursor:
            if not known.items() <= files.items():
                known = {}
                cursor.execute("DELETE FROM holds WHERE day = ? AND table_name = ?", [day, copy.table.name])
                cursor.execute(f"DELETE FROM {copy.into} WHERE day = ?", [day])
            is_first = not known
            for names in _batches({name: size for name, size in files.items() if name not in known}):
                parts = dict(zip(names, self.pool.map(lambda name: self._rows(copy, name), names), strict=True))
                if parts := {name: rows for name, rows in parts.items() if rows}:
                    if copy.span:
                        self._note_vessels(cursor, copy, day, parts, files)
                    _merge(cursor, copy, day, copy.kept(pa.concat_tables(parts.values())), is_first)
                    is_first = False
        self._read[copy, day], self._is_behind = files, True

    def _rows(self, copy: Copy, name: str) -> pa.Table | None:
        try:
            rows = (
                self._pieces.read(name) if copy is PIECES else copy.conform(self.folder.read_file(name, copy.columns))
            )
        except UserError as error:
            self.problems = self.problems | {name: str(error)}
            return None
        return self.selection.of_vessels(self.selection.in_period(rows) if copy.span else rows)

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
        classes = [*self.activities, *self.summary.get("classes", ())]
        fishing = sorted(EventSettings(fishing_classes=self.setting("fishing_classes")).fishing_names)
        alerts = sorted({alert.name for alert in ALERTS} - set(classes))
        gap_ms = round(self.setting("gap_h") * HOUR_MS)
        renamed = [{"event_id": was, "new_id": now} for now, ids in earlier_ids(self.folder).items() for was in ids]
        encounters = self.database.rows(_OPEN_ENCOUNTERS, [LOOK_BACK_MS])
        meeting = pc.field("track_id").isin(
            pa.chunked_array(
                [*encounters["track_id"].chunks, *encounters["other_track_id"].chunks], pa.string()
            ).unique()
        )
        since_ms = min(encounters["since"].to_pylist(), default=LATEST_MS)
        pieces = self.pieces(since_ms, LATEST_MS, lambda pieces: pieces.filter(meeting))
        with self.database.transaction() as cursor:
            cursor.register("new_partings", partings(encounters, pieces, self.setting("encounter_m")))
            cursor.register("new_renamed", pa.Table.from_pylist(renamed, _RENAMED))
            cursor.register("tail_fixes", PIECES.kept(self.tails))
            cursor.execute(
                """CREATE OR REPLACE TABLE run AS SELECT ?::BIGINT AS since_ms, ?::BIGINT AS until_ms, ? AS has_hauls,
                ?::TEXT[] AS fishing_classes, ?::TEXT[] AS only_alerts, ? AS gap_ms""",
                [self.selection.since_ms, self.selection.until_ms, self._has_hauls, fishing, alerts, gap_ms],
            )
            cursor.execute(_DERIVED)
            query = "SELECT activity FROM fleet UNION SELECT type FROM chosen_events WHERE NOT is_alert"
            seen = cursor.execute(query).fetchall()
        self.activities += sorted({*classes, *(name for (name,) in seen)} - {None, *self.activities})
        self.version, self._is_behind = self.version + 1, False


def _merge(cursor: Cursor, copy: Copy, day: int, rows: pa.Table, is_first: bool) -> None:
    cursor.register("batch", rows)
    same = " AND ".join(["old.day = $1", *(f'old."{name}" = batch."{name}"' for name in copy.key)])
    by = copy.newest_by
    if is_first or not copy.key:
        cursor.execute(f"INSERT INTO {copy.into} SELECT $1, * FROM batch", [day])
        return
    cursor.execute(f'DELETE FROM {copy.into} AS old USING batch WHERE {same} AND old."{by}" < batch."{by}"', [day])
    cursor.execute(f"INSERT INTO {copy.into} SELECT $1, * FROM batch ANTI JOIN {copy.into} AS old ON {same}", [day])


def _batches(files: Files, most_bytes: int = _BATCH_BYTES) -> Iterator[list[str]]:
    batch, batch_bytes = list[str](), 0
    for name, size in sorted(files.items()):
        if batch and (batch_bytes + size > most_bytes or len(batch) == _BATCH_FILES):
            yield batch
            batch, batch_bytes = [], 0
        batch.append(name)
        batch_bytes += size
    if batch:
        yield batch


def refuse_if_no_results(folder: Folder) -> None:
    if not {"summary.json", "activities", "events", "tracks", "_state"}.intersection(folder.names()):
        raise UserError(f"{folder.location} holds no results. Give the --out folder of backfill, stream or compress.")
