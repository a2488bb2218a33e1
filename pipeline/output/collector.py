"""One worker's share of the output of a run over files: rows gathered into large files, and its counts."""

import json
from collections import defaultdict
from collections.abc import Callable, Mapping

import pyarrow as pa
import pyarrow.compute as pc

from pipeline.output.counts import EVENTS_OF, ROWS, VERTICES, Counts, count_values
from pipeline.output.folder import Folder
from pipeline.tables import Table

_FILE_BYTES = 24 << 20


def closed_rows(tables: Mapping[str, list[pa.Table]], counts: Counts) -> dict[str, pa.Table]:
    """What an archive's tables hold of these rows: the last version of each. They are added to `counts`."""
    kept = {}
    for name, parts in tables.items():
        rows = pa.concat_tables(parts)
        kept[name] = rows = rows.filter(rows["is_closed"]) if "is_closed" in rows.column_names else rows
        if name == "events":
            is_info = pc.equal(rows["severity"], "info").fill_null(False)
            count_values(counts, EVENTS_OF, pc.if_else(is_info, "info", rows["type"]))
        if name == "tracks":
            counts[VERTICES] += pc.sum(pc.list_value_length(rows["timestamps"])).as_py()
        counts[ROWS + name] += len(rows)
    return kept


class Collector:
    """Its files' names begin with `stem`. `write` takes the folder, a table, rows and a name for their files."""

    def __init__(
        self, folder: Folder, stem: str, tables: list[Table], write: Callable[..., None] = Folder.write
    ) -> None:
        self._write_rows = write
        self.counts = Counts()
        self.damage: list[str] = []
        self._folder, self._stem, self._tables = folder, stem, {table.name: table for table in tables}
        self._held: defaultdict[str, list[pa.Table]] = defaultdict(list)
        self._held_bytes, self._files = Counts(), 0

    def add(self, tables: Mapping[str, list[pa.Table]], counts: Counts, damage: list[str]) -> None:
        self.counts.update(counts)
        self.damage += [each for each in damage if each not in self.damage]
        for name, rows in closed_rows(tables, self.counts).items():
            self._held[name].append(rows)
            self._held_bytes[name] += rows.get_total_buffer_size()
            if self._held_bytes[name] > _FILE_BYTES:
                self._write(name)

    def flush(self) -> None:
        for name in list(self._held):
            self._write(name)

    def report(self, under: str) -> None:
        self._folder.put(f"{under}/{self._stem}.json", json.dumps([self.counts, self.damage]).encode())

    def _write(self, name: str) -> None:
        rows = pa.concat_tables(self._held.pop(name))
        self._write_rows(self._folder, self._tables[name], rows, f"{self._stem}-{self._files}")
        self._files += 1
        del self._held_bytes[name]


def reported(folder: Folder, under: str, stem: str = "") -> tuple[Counts, list[str]]:
    """The counts of all collectors whose stem begins so, and the files that they found damaged."""
    counts, damage = Counts(), set()
    for name in folder.names(under):
        if name.startswith(f"{under}/{stem}"):
            more_counts, more_damage = json.loads(folder.get(name) or b"")
            counts.update(more_counts)
            damage.update(more_damage)
    return counts, sorted(damage)
