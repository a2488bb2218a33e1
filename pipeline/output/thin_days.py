"""Days with few rows. A Parquet file costs some kilobytes and a wait for the disk, however little it holds.

So the workers of a backfill put such days aside, a month to a file, and the command then gives each day one file.
"""

import os
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyarrow as pa

from pipeline.output.disk import sync_all
from pipeline.output.folder import FEW_ROWS, Folder, in_days
from pipeline.output.ledger import FINAL, OPEN, stem_of
from pipeline.state.stored import table_array, table_in
from pipeline.tables import Table

_ASIDE = ".thin-days"
_THREADS = 8
# Syncing a whole disk also waits for what others have written, so it pays only for many files.
_MOST_SYNCED_SINGLY = 20


def write_or_put_aside(staging: Folder, table: Table, rows: pa.Table, name: str) -> None:
    rows, days, starts, counts = in_days(table, rows)
    is_thin = counts <= FEW_ROWS
    for day, start, count in zip(days[~is_thin], starts[~is_thin], counts[~is_thin], strict=True):
        staging.write_day(table, rows.slice(start, count), name, str(day))
    thin, months = rows.filter(is_thin.repeat(counts)), days[is_thin].astype("M8[M]").repeat(counts[is_thin])
    for month, start, count in zip(*np.unique(months, return_index=True, return_counts=True), strict=True):
        stored = table_array(thin.slice(start, count)).tobytes()
        staging.unsynced().put(f"{_ASIDE}/{table.name}/{month}/{name}", stored)


def write_thin_days(staging: Folder, tables: list[Table], run: int) -> None:
    by_name, months = {table.name: table for table in tables}, defaultdict(list)
    for name in staging.names(_ASIDE, recursive=True):
        _, table, month, file = name.split("/")
        months[table, month, OPEN if file.startswith(OPEN) else FINAL].append(name)

    in_bulk = staging.is_local and len(months) > _MOST_SYNCED_SINGLY
    target = staging.unsynced() if in_bulk else staging

    def write(key: tuple[str, str, str]) -> None:
        staging.check_leases()
        rows = [table_in(np.frombuffer(staging.get(name) or b"", np.uint8)) for name in months[key]]
        target.write(by_name[key[0]], pa.concat_tables(rows), f"{stem_of(key[2], run)}all")

    # Threads that wait for no disk or bucket gain nothing beyond the cores.
    with ThreadPoolExecutor(min(_THREADS, len(os.sched_getaffinity(0))) if in_bulk else _THREADS) as pool:
        list(pool.map(write, months))
    (staging / _ASIDE).remove()
    if in_bulk:
        sync_all(staging.location)
