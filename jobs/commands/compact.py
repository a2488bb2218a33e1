"""`wakeline compact`: fewer and larger files, with the same rows."""

import time
from datetime import UTC, datetime
from typing import Annotated

import typer

from pipeline.engine.outputs import result_tables
from pipeline.errors import UserError
from pipeline.output.compaction import finish_merge, merge_some
from pipeline.output.folder import STATE, Folder
from pipeline.output.ledger import Ledger
from pipeline.output.publishing import sole_writer
from pipeline.output.written import Written, writers_turn

_COMMAND = "wakeline compact"


def command(
    results: Annotated[str, typer.Argument(metavar="DIR", help="The --out folder of a job: local, or s3://.")],
) -> None:
    """Merge the small files of every day before today, in UTC. A live job does this by itself as it goes.

    If it is killed, run it again.
    """
    folder, today = Folder(results), datetime.now(UTC).date().isoformat()
    folder.refuse_if_file()
    tables = result_tables(tuple((folder.summary() or {}).get("classes", ())))
    if not {table.name for table in tables}.intersection(folder.names()):
        raise UserError(f"{folder.location} holds no results. Give the --out folder of backfill, stream or compress.")
    with sole_writer(folder, _COMMAND):
        ledger = None if Written.of(folder).before else Ledger.of(folder)  # a live job's folder takes no append
        runs = [books.runs for books in ledger.starts() if books.runs] if ledger else []
        for table in tables:
            dates = [day.partition("/date=")[2] for day in folder.names(table.name)]
            before = len(folder.names(table.name, recursive=True))
            finished = [date for date in dates if date and date < today]
            while finished:
                with writers_turn(folder, _COMMAND):
                    finish_merge(folder)
                    written, end_s = Written.of(folder), time.monotonic() + 5
                    while finished and time.monotonic() < end_s:
                        if not merge_some(folder, table, finished[0], written, runs):
                            del finished[0]
                if finished:
                    time.sleep(0.3)  # a job on a cluster may be waiting for its turn
            if dates:
                print(f"{table.name}: {before:,} files, now {len(folder.names(table.name, recursive=True)):,}")
        (folder / STATE).remove_if_empty()
