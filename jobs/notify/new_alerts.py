"""Reads the alerts of a result folder as they are written."""

import time

import pyarrow as pa
import pyarrow.compute as pc

from pipeline.events.table import EVENTS
from pipeline.output.folder import Folder

_LIST_ANYWAY_S = 60


class NewAlerts:
    """A file never changes, so each is read once. Compaction and appends bring rows again, in files of new names."""

    def __init__(self, folder: Folder) -> None:
        self._folder, self._seen = folder, set[str]()
        self._summary, self._listed_s = None, 0.0

    def read(self) -> pa.Table:
        """In the order of their versions. An alert from before there were severities is `low`."""
        summary, parts = self._folder.summary(), [EVENTS.schema.empty_table()]
        if summary and (summary != self._summary or time.monotonic() - self._listed_s > _LIST_ANYWAY_S):
            files = {name for name in self._folder.names(EVENTS.name, recursive=True) if name.endswith(".parquet")}
            is_alert = ~pc.field("type").isin(pa.array(summary.get("classes", []), pa.string()))
            parts += [EVENTS.conform(self._folder.read_file(name)).filter(is_alert) for name in files - self._seen]
            self._seen, self._summary, self._listed_s = files, summary, time.monotonic()  # type: ignore[assignment]
        rows = pa.concat_tables(parts).sort_by("version")
        return rows.set_column(rows.column_names.index("severity"), "severity", rows["severity"].fill_null("low"))
