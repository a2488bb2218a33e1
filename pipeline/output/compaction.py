"""Merges the small files of a table's day. Call it in a `writers_turn`.

Where the file system can swap two folders, a reader sees the day before or after, whatever is killed. Elsewhere, as on
S3, the merged file comes before the small ones go, and a plan lets the next writer finish that. Either way, the
merged file is read back before any other goes.
"""

import ctypes
import json
import os
import shutil
import uuid
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from pipeline.errors import UserError
from pipeline.output.disk import sync
from pipeline.output.folder import MERGING, WRITER, Folder
from pipeline.output.ledger import FINAL, MERGED, OPEN, run_of, stem_of
from pipeline.output.numbered import numbers_of, with_numbers
from pipeline.output.written import Written
from pipeline.tables import Table

_DRAFT = f"{WRITER}/draft"
# They bound the memory and the time of one merge.
_MOST_BYTES, _MOST_FILES = 32 << 20, 1000
_S3_THREADS = 16
_AT_FDCWD, _RENAME_EXCHANGE = -100, 2


def merge_some(folder: Folder, table: Table, date: str, written: Written, runs: Sequence[int] = ()) -> int:
    """Returns how many files became one: 0 once there is nothing left to merge.

    An append can go back to any of `runs`, so the rows from before and after one are never put in the same file.
    """
    day, groups, sizes = f"{table.name}/date={date}", defaultdict[int, list[str]](list), defaultdict[int, int](int)
    for file, size in sorted(folder.sizes(day).items()):
        is_final = file.endswith(".parquet") and not file.startswith(OPEN) and not written.may_come_again(file)
        group = bisect_left(runs, run_of(file))
        has_room = sizes[group] + size <= _MOST_BYTES and len(groups[group]) < _MOST_FILES
        if is_final and size < _MOST_BYTES // 2 and has_room:
            groups[group].append(file)
            sizes[group] += size
    group, files = next(((group, files) for group, files in groups.items() if len(files) > 1), (0, []))
    if not files:
        return 0
    with ThreadPoolExecutor(1 if folder.is_local else _S3_THREADS) as pool:
        parts = list(pool.map(lambda file: folder.read_file(f"{day}/{file}"), files))
    # Today's columns, and any others that a file has.
    rows = pa.concat_tables([table.schema.empty_table(), *parts], promote_options="default")
    numbered = with_numbers(table, np.concatenate(list(map(numbers_of, files, parts))))
    if numbered is table and "mmsi" in rows.column_names:
        rows = rows.sort_by("mmsi")  # it packs better, and a query for one vessel reads less
    name = (stem_of(FINAL, max(map(run_of, files))) if group else MERGED) + uuid.uuid4().hex[:12]
    plan = {"day": day, "merged": f"{name}.parquet", "rows": len(rows), "replaces": files}
    if folder.is_local:
        (draft := folder / _DRAFT).write_day(numbered, rows, name, date)
        is_swapped = _is_whole(draft, plan) and _swap(folder / day, draft / day, set(files))
        draft.remove()
        if is_swapped:
            return len(files)
    folder.put(MERGING, json.dumps(plan).encode())
    folder.write_day(numbered, rows, name, date)
    if not finish_merge(folder):
        raise UserError(f"A merged file in {folder.location}/{day} did not read back whole. Its sources were kept.")
    return len(files)


def finish_merge(folder: Folder) -> bool:
    """Puts right what a killed merge has left. True if its merged file has replaced the sources."""
    if folder.is_local:
        (folder / _DRAFT).remove()
    if not (stored := folder.get(MERGING)):
        return False
    day = folder / (plan := json.loads(stored))["day"]
    if is_whole := _is_whole(folder, plan):
        day.delete(*plan["replaces"])
    elif set(plan["replaces"]) <= set(day.names()):
        day.delete(plan["merged"])
    else:
        raise UserError(
            f"{day.location}/{plan['merged']} is damaged, and some of the files that it replaces are gone. Restore the "
            f"day from a copy, and then delete {folder.location}/{MERGING}."
        )
    folder.delete(MERGING)
    return is_whole


def _is_whole(folder: Folder, plan: dict[str, Any]) -> bool:
    try:
        rows = len(folder.read_file(f"{plan['day']}/{plan['merged']}"))
    except (FileNotFoundError, UserError):
        return False
    return rows == plan.get("rows", rows)  # release 0.2 did not count them


def _swap(published: Folder, merged: Folder, replaced: set[str]) -> bool:
    """Link the files that stay into the draft, and let the two folders change places in one step, if that can be."""
    day, draft = Path(published.location), Path(merged.location)
    try:
        for path in day.iterdir():
            if path.name not in replaced:
                (draft / path.name).hardlink_to(path)
        shutil.copymode(day, draft)
        rename = ctypes.CDLL(None).renameat2
    except (OSError, AttributeError):
        return False
    sync([draft])
    published.check_leases()
    if rename(_AT_FDCWD, os.fsencode(draft), _AT_FDCWD, os.fsencode(day), _RENAME_EXCHANGE):
        return False
    sync([day.parent, draft.parent])
    return True
