"""Writes the outbox's cuts as a live job's tables and summary, and merges the files of finished days.

A cut's files are named after it, so writing it again after a crash changes nothing.
"""

import uuid
from collections import defaultdict
from datetime import UTC, datetime
from typing import Any

import numpy as np
import pyarrow as pa

from pipeline.errors import UserError
from pipeline.output.compaction import finish_merge, merge_some
from pipeline.output.corrections import Corrections
from pipeline.output.counts import PENDING, ROWS, Counts, summary_of, under
from pipeline.output.folder import WRITER, Folder
from pipeline.output.outbox import Entry
from pipeline.output.results import unpack
from pipeline.output.written import Written, cut_name, writers_turn
from pipeline.reports import REJECTS
from pipeline.tables import Table

LOST = "lost"
"""Like those under `PENDING`, this count is a level: it replaces the one before."""
DELETED = "deleted"
"""Messages that Kafka deleted unread while the job ran. `LOST` counts those that it deleted while the job was down."""
REPLACED = "Another job has taken over this result folder"
_OWNER = f"{WRITER}/owner"
# Events and track pieces are filed under their start, so a finished day goes on gaining files.
_MERGE_AGAIN_FILES = 20
_RATE_OVER_S, _NEWEST_LABELS = 60, 15


class LiveTables:
    def __init__(self, folder: Folder, tables: list[Table], about: dict[str, Any]) -> None:
        self.folder, self._about, self.corrections = folder, about, Corrections(folder)
        self.tables = {table.name: table for table in tables}
        self._progress: list[tuple[float, int]] = []
        self._claim: bytes | None = None

    def claim(self) -> None:
        """Before a job is submitted. Workers do not hold their command's lease, so this stops those of earlier jobs."""
        self._claim = uuid.uuid4().hex.encode()
        with writers_turn(self.folder, "wakeline stream"):
            self.folder.put(_OWNER, self._claim)

    def is_replaced(self) -> bool:
        return self._claim is not None and self.folder.get(_OWNER) != self._claim

    def carry_on(self, counts: Counts, replaced: list[str]) -> bool:
        """From a backfill's counts, and its files whose rows will come anew. False if that has been done."""
        if is_first := not Written.of(self.folder).before:
            if said := (self.folder.summary() or {}).get("corrections"):
                self.corrections.keep("backfill", said)
            Written(counts=counts, replaced=replaced).save(self.folder)
        return is_first

    def write(self, cuts: dict[int, list[Entry]], *, is_last: bool = False) -> Written:
        """Those that are not yet written. Then one step of merging, so that the next cuts never wait long."""
        with writers_turn(self.folder, "wakeline stream"):
            if self.is_replaced():
                raise UserError(f"{REPLACED}, {self.folder.location}.")
            finish_merge(self.folder)
            written = Written.of(self.folder)
            if cuts := {number: entries for number, entries in cuts.items() if number >= written.before}:
                self._write_cuts(cuts, written)
            if written.before:
                self._write_summary(written, is_last)
            if cuts:
                written.save(self.folder)
            if written.to_merge and not is_last:
                name, date = written.to_merge[0].split("/date=")
                if not merge_some(self.folder, self.tables[name], date, written):
                    del written.to_merge[0]
                    written.save(self.folder)
        return written

    def _write_cuts(self, cuts: dict[int, list[Entry]], written: Written) -> None:
        counts = Counts(written.counts)
        if not written.before:
            self._take_over(written)
        for number, entries in cuts.items():
            held = defaultdict(list)
            for entry in entries:
                more, tables = unpack(entry.packed, self.tables)
                for name, count in more.items():
                    counts[name] = count if name.startswith((LOST, PENDING)) else counts[name] + count
                for name, rows in tables.items():
                    held[name].append(rows)
            for name, parts in held.items():
                table, rows = self.tables[name], pa.concat_tables(parts).combine_chunks()
                self.folder.write(table, rows, cut_name(number))
                counts[ROWS + name] += len(rows)
                times = rows[table.dated_by].cast(pa.int64()).fill_null(0).to_numpy().view("M8[ms]")
                _note_files(written, [f"{name}/date={date}" for date in np.unique(times.astype("M8[D]"))])
                if name == "activities":  # the median, since one vessel's clock can be ahead
                    newest = f"{np.sort(times[-_NEWEST_LABELS:])[min(len(times), _NEWEST_LABELS) // 2]}Z"
                    written.newest_report = max(written.newest_report or newest, newest)
        written.before, written.counts = max(cuts) + 1, counts

    def _write_summary(self, written: Written, is_last: bool) -> None:
        counts, now = Counts(written.counts), datetime.now(UTC)
        summary = summary_of(counts)
        self._progress.append((now.timestamp(), summary["reports_read"]))
        while len(self._progress) > 2 and self._progress[1][0] < now.timestamp() - _RATE_OVER_S:
            del self._progress[0]
        since_s, read = self._progress[0]
        summary |= {
            "reports_pending": sum(count - 1 for count in under(PENDING, counts).values()),
            "messages_lost": counts[LOST] + counts[DELETED],
            "corrections": self.corrections.said(),
            "newest_report": written.newest_report,
            "updated": now.isoformat(timespec="seconds"),
        }
        if len(self._progress) > 1 and not is_last:
            summary["reports_per_s"] = round((summary["reports_read"] - read) / max(now.timestamp() - since_s, 1), 1)
        self.folder.write_summary(summary | {"stopped": is_last} | self._about)

    def _take_over(self, written: Written) -> None:
        """Once in a job's life, before its first rows: deletes the files of a backfill that those replace."""
        self.folder.delete(*written.replaced)
        for name in written.replaced:
            (self.folder / name.rpartition("/")[0]).remove_if_empty()
        written.replaced = []
        self.folder.write_columns(list(self.tables.values()))


def _note_files(written: Written, days: list[str]) -> None:
    """A day is merged when the feed's date moves on, or when it is past and has gained many files."""
    today = max([written.today, *(day[-10:] for day in days if not day.startswith(REJECTS.name))])
    for day in days:
        written.added[day] = written.added.get(day, 0) + 1
    for day, files in list(written.added.items()):
        if day[-10:] < today and (today > written.today or files >= _MERGE_AGAIN_FILES):
            del written.added[day]
            written.to_merge += [day] * (day not in written.to_merge)
    written.today = today
