"""Merges the small files of a table's day. Call it in a `writers_turn`.

Where the file system can swap two folders, a reader sees the day before or after, whatever is killed. Elsewhere, as on
S3, the merged file comes before the small ones go, and a plan lets the next writer finish that.
"""

import ctypes
import json
import os
import shutil
import uuid
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pyarrow as pa

from pipeline.output.folder import Folder
from pipeline.output.ledger import OPEN
from pipeline.output.numbered import MERGED, numbers_of, with_numbers
from pipeline.output.written import WRITER, Written
from pipeline.tables import Table

_PLAN, _DRAFT = f"{WRITER}/merging.json", f"{WRITER}/draft"
# They bound the memory and the time of one merge.
_MOST_BYTES, _MOST_FILES = 32 << 20, 1000
_S3_THREADS = 16
_AT_FDCWD, _RENAME_EXCHANGE = -100, 2


def merge_some(folder: Folder, table: Table, date: str, written: Written) -> int:
    """Returns how many files became one: 0 once there is nothing left to merge."""
    day, files, size = f"{table.name}/date={date}", list[str](), 0
    for file, file_size in sorted(folder.sizes(day).items()):
        is_final = file.endswith(".parquet") and not file.startswith(OPEN) and not written.may_come_again(file)
        if is_final and file_size < _MOST_BYTES // 2 and size + file_size <= _MOST_BYTES and len(files) < _MOST_FILES:
            files.append(file)
            size += file_size
    if len(files) < 2:
        return 0
    with _pool(folder) as pool:
        parts = list(pool.map(lambda file: folder.read_file(f"{day}/{file}"), files))
    # Today's columns, and any others that a file has.
    rows = pa.concat_tables([table.schema.empty_table(), *parts], promote_options="default")
    numbered = with_numbers(table, np.concatenate(list(map(numbers_of, files, parts))))
    if numbered is table and "mmsi" in rows.column_names:
        rows = rows.sort_by("mmsi")  # it packs better, and a query for one vessel reads less
    name = MERGED + uuid.uuid4().hex[:12]
    if folder.is_local:
        (draft := folder / _DRAFT).write_day(numbered, rows, name, date)
        is_swapped = _swap(Path(folder.location, day), Path(draft.location, day), set(files))
        draft.remove()
        if is_swapped:
            return len(files)
    folder.put(_PLAN, json.dumps({"day": day, "merged": f"{name}.parquet", "replaces": files}).encode())
    folder.write_day(numbered, rows, name, date)
    finish_merge(folder)
    return len(files)


def finish_merge(folder: Folder) -> None:
    """Puts right what a killed merge has left."""
    if folder.is_local:
        (folder / _DRAFT).remove()
    if stored := folder.get(_PLAN):
        plan = json.loads(stored)
        if plan["merged"] in folder.sizes(plan["day"]):
            with _pool(folder) as pool:
                list(pool.map((folder / plan["day"]).delete, plan["replaces"]))
        folder.delete(_PLAN)


def _pool(folder: Folder) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(1 if folder.is_local else _S3_THREADS)


def _swap(day: Path, draft: Path, replaced: set[str]) -> bool:
    """Link the files that stay into the draft, and let the two folders change places in one step, if that can be."""
    try:
        for path in day.iterdir():
            if path.name not in replaced:
                (draft / path.name).hardlink_to(path)
        shutil.copymode(day, draft)
        rename = ctypes.CDLL(None).renameat2
    except (OSError, AttributeError):
        return False
    return rename(_AT_FDCWD, os.fsencode(draft), _AT_FDCWD, os.fsencode(day), _RENAME_EXCHANGE) == 0
