"""Writes a live job's tables so that, whatever crashes, each row is in them once.

Files are numbered, and the next number is part of the job's state. After a restore, files from that number on hold
rows that the job is about to make again, so their keys are read and those rows are skipped.
"""

import hashlib
import re
import uuid
from collections import defaultdict
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Any

import numpy as np
import pyarrow as pa

from pipeline.output.counts import ROWS, Counts, summary_of
from pipeline.output.folder import Folder
from pipeline.output.results import unpack
from pipeline.state.arrays import Arrays
from pipeline.tables import Table
from pipeline.units import DAY_MS

_NUMBERED = re.compile(r"/(\d{10})-\w+\.parquet$")


class LiveTables:
    def __init__(self, folder: Folder, tables: list[Table], about: dict[str, Any]) -> None:
        self._folder, self._about = folder, about
        self._tables = {table.name: table for table in tables}
        self._written = {table.name: np.zeros(0, np.int64) for table in tables}
        self._counts, self._next_number, self._skip_until_ms = Counts(), 0, 0

    def recover(self, wall_ms: int) -> None:
        """Call once, after `load` if there is a state."""
        numbers = []
        for name, table in self._tables.items():
            keys = [self._written[name]]
            for file in self._folder.names(name, recursive=True):
                if (match := _NUMBERED.search(file)) and int(match[1]) >= self._next_number:
                    numbers.append(int(match[1]))
                    keys.append(_keys(self._folder.read_file(file, list(table.key)), table))
            self._written[name] = np.concatenate(keys)
        if numbers:
            self._next_number, self._skip_until_ms = max(numbers) + 1, wall_ms + DAY_MS

    def write(self, results: Iterable[bytes], wall_ms: int) -> None:
        held = defaultdict(list)
        for result in results:
            counts, tables = unpack(result, self._tables)
            self._counts.update(counts)
            for name, rows in tables.items():
                held[name].append(rows)
        # The random part keeps a worker that has not yet noticed its end from overwriting its successor's file.
        file = f"{self._next_number:010d}-{uuid.uuid4().hex[:8]}"
        self._next_number += 1
        for name, parts in held.items():
            table, rows, written = self._tables[name], pa.concat_tables(parts).combine_chunks(), self._written[name]
            self._counts[ROWS + name] += len(rows)
            if len(written):
                keys = _keys(rows, table)
                rows = rows.filter(~np.isin(keys, written))
                self._written[name] = written[~np.isin(written, keys) & (wall_ms < self._skip_until_ms)]
            self._folder.write(table, rows, file)
        updated = datetime.fromtimestamp(wall_ms // 1000, UTC).isoformat()
        self._folder.write_summary(summary_of(self._counts) | {"updated": updated} | self._about)

    def state(self) -> Arrays:
        return {
            "numbers": np.array([self._next_number, self._skip_until_ms]),
            "count_names": np.array(list(self._counts), np.str_),
            "counts": np.array(list(self._counts.values()), np.int64),
            **{f"written/{name}": keys for name, keys in self._written.items()},
        }

    def load(self, state: Arrays) -> None:
        self._next_number, self._skip_until_ms = state["numbers"].tolist()
        self._counts = Counts(dict(zip(state["count_names"].tolist(), state["counts"].tolist(), strict=True)))
        self._written = {name: state.get(f"written/{name}", none) for name, none in self._written.items()}


def _keys(rows: pa.Table, table: Table) -> np.ndarray:
    columns = (rows[name] for name in table.key)
    values = [(each.cast(pa.int64()) if pa.types.is_timestamp(each.type) else each).to_pylist() for each in columns]
    digests = (hashlib.blake2b(repr(key).encode(), digest_size=8).digest() for key in zip(*values, strict=True))
    return np.frombuffer(b"".join(digests), np.int64)
