"""The live files of format version 1. They were numbered, and written before any checkpoint covered them.

So a job that resumes from such a state first takes out of the tables what that state will give again. A file that was
merged from numbered ones says in its metadata which rows had which number.
"""

import hashlib
import json
import re
from dataclasses import replace

import numpy as np
import pyarrow as pa

from pipeline.output.counts import Counts
from pipeline.output.folder import Folder
from pipeline.output.ledger import MERGED
from pipeline.state.stored import from_bytes
from pipeline.tables import Table

_NUMBERED, _NUMBERS_KEY, _NONE = re.compile(r"(\d{10})-\w+\.parquet"), b"wakeline.file_numbers", -1


def numbers_of(file: str, rows: pa.Table) -> np.ndarray:
    """For each row, the number of the file that it was first written to."""
    if runs := (rows.schema.metadata or {}).get(_NUMBERS_KEY):
        return np.repeat(*json.loads(runs))
    return np.full(len(rows), int(match[1]) if (match := _NUMBERED.fullmatch(file)) else _NONE, np.int32)


def with_numbers(table: Table, numbers: np.ndarray) -> Table:
    if (numbers == _NONE).all():
        return table
    starts = np.flatnonzero(np.diff(numbers, prepend=_NONE - 1))
    runs = [numbers[starts].tolist(), np.diff(starts, append=len(numbers)).tolist()]
    return replace(table, metadata={**table.metadata, _NUMBERS_KEY: json.dumps(runs).encode()})


def roll_back(folder: Folder, tables: list[Table], writer_state: bytes | None) -> Counts:
    """Returns the counts of what stays. Doing it twice does no harm."""
    state = from_bytes(writer_state) if writer_state else {}
    next_number = int(state["numbers"][0]) if state else 0
    for table in tables:
        # Rows from before an earlier restore, which that writer would have skipped when they came again.
        awaited = state.get(f"written/{table.name}", np.zeros(0, np.int64))
        for name in sorted(folder.names(table.name, recursive=True), key=lambda name: name.split("/")[-1])[::-1]:
            match = _NUMBERED.fullmatch(file := name.split("/")[-1])
            if not (file.startswith(MERGED) or (match and (len(awaited) or int(match[1]) >= next_number))):
                continue
            numbers = numbers_of(file, rows := folder.read_file(name))
            stays = numbers < next_number
            if len(awaited):
                keys = _keys(rows, table)
                stays &= ~np.isin(keys, awaited)
                awaited = awaited[~np.isin(awaited, keys)]
            if not stays.any():
                folder.delete(name)
            elif not stays.all():
                date, kept = name.split("/")[1].removeprefix("date="), with_numbers(table, numbers[stays])
                folder.write_day(kept, rows.filter(stays), file.removesuffix(".parquet"), date)
    return Counts(dict(zip(state["count_names"].tolist(), state["counts"].tolist(), strict=True)) if state else {})


def _keys(rows: pa.Table, table: Table) -> np.ndarray:
    columns = (rows[name] for name in table.key)
    values = [(each.cast(pa.int64()) if pa.types.is_timestamp(each.type) else each).to_pylist() for each in columns]
    digests = (hashlib.blake2b(repr(key).encode(), digest_size=8).digest() for key in zip(*values, strict=True))
    return np.frombuffer(b"".join(digests), np.int64)
