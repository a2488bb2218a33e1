"""Reads the alerts of a result folder as they are written."""

import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from pipeline.alerts.catalogue import ALERTS
from pipeline.errors import UserError
from pipeline.events.table import EVENTS
from pipeline.output.earlier_ids import earlier_ids
from pipeline.output.folder import SUMMARY, Folder

_LIST_ANYWAY_S = 60


class NewAlerts:
    """A file never changes, so each is read once. Compaction and appends bring rows again, in files of new names.

    A file that cannot be read holds up no other. It is named once, and tried again whenever the folder is listed.
    """

    def __init__(self, folder: Folder, say: Callable[[str], None]) -> None:
        self._folder, self._say, self._seen = folder, say, set[str]()
        self._summary: dict[str, Any] | None = None
        self._listed_s = 0.0
        self.unreadable = set[str]()
        self.earlier_ids: dict[str, list[str]] = {}
        """The ids that an alert had before its day was redone."""

    def start_over(self) -> None:
        """The next `read` gives all alerts again."""
        self._seen, self._summary = set(), None

    def read(self) -> pa.Table:
        """In the order of their versions."""
        parts, unreadable = [EVENTS.schema.empty_table()], dict[str, Exception]()
        try:
            summary = self._folder.summary()
        except UserError as error:
            summary, unreadable[SUMMARY] = {}, error
        if summary is not None and (summary != self._summary or time.monotonic() - self._listed_s > _LIST_ANYWAY_S):
            files = set(self._folder.files(EVENTS.name))
            with suppress(ValueError):  # if the record is damaged, such an alert is sent again
                self.earlier_ids = earlier_ids(self._folder)
            for name in files - self._seen:
                try:
                    parts.append(_alerts_in(EVENTS.conform(self._folder.read_file(name)), summary.get("classes", [])))
                except FileNotFoundError:
                    raise
                except (UserError, OSError, pa.ArrowException, StopIteration) as error:  # the last: no known column
                    unreadable[name] = error
            for name in unreadable.keys() - self.unreadable:
                self._say(f"Going on without {name}: {unreadable[name] or 'it holds no events'}")
            self._seen, self.unreadable = files - unreadable.keys(), set(unreadable)
            self._summary, self._listed_s = summary, time.monotonic()
        return pa.concat_tables(parts).sort_by("version")


def _alerts_in(events: pa.Table, activities: list[str]) -> pa.Table:
    """The rows with a severity. Release 0.1 gave its alerts none: they are known by their types, and count as low."""
    types = pa.array([alert.name for alert in ALERTS if alert.name not in activities], pa.string())
    rows = events.filter(pc.field("severity").is_valid() | pc.field("type").isin(types))
    return rows.set_column(rows.column_names.index("severity"), "severity", rows["severity"].fill_null("low"))
