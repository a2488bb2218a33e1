"""`wakeline convert`: any input as one reports table."""

import os
import signal
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import pyarrow as pa
import pyarrow.parquet as pq
import typer
from rich.console import Console
from rich.progress import Progress

from jobs.options import Inputs
from pipeline.errors import UserError
from pipeline.formats import ReadSettings, Split, Tally, columns_in_words, plan, read, say_corrections
from pipeline.formats.declared import Declared
from pipeline.reports import NAME, PARTICULARS, REPORTS, Decoded

ROW_GROUP_ROWS = 250_000
_REPEATED = [column.name for column in (NAME, *PARTICULARS)]


def command(
    inputs: Inputs,
    out: Annotated[Path, typer.Option(metavar="FILE.parquet", help="The file to write. It must not exist.")],
    reading: ReadSettings,
) -> None:
    """Write any input as a reports table, in the order in which it is read, without starting Flink.

    Exits with status 3 if a file was damaged; what could be read of it is kept.
    """
    _check_is_free(out)
    splits, tally, declared = plan(inputs, reading), Tally(), Declared()
    for line in columns_in_words(splits):
        print(line)
    batches = tally.count(read_with_progress(splits))
    tables = (declared.fill(batch.reports.select(REPORTS.schema.names), batch.statics) for batch in batches)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(128 + signal.SIGTERM))
    with (
        _published(out) as hidden,
        pq.ParquetWriter(
            hidden, REPORTS.schema, compression="zstd", use_dictionary=_REPEATED, write_page_checksum=True
        ) as writer,
    ):
        for group in _row_groups(tables):
            writer.write_table(group)
        tally.refuse_if_none_accepted()
    print(f"{tally.summary()}\nWrote {out}.")
    tally.exit_if_damaged()


def read_with_progress(splits: list[Split]) -> Iterator[Decoded]:
    say_corrections(splits)
    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as progress:
        task = progress.add_task("Reading", total=sum(split.size_bytes for split in splits) if splits[1:] else None)
        for split in splits:
            yield from read(split)
            progress.advance(task, split.size_bytes)


def _row_groups(tables: Iterable[pa.Table]) -> Iterator[pa.Table]:
    held, count = [], 0
    for table in filter(len, tables):
        held.append(table)
        count += len(table)
        if count >= ROW_GROUP_ROWS:
            yield pa.concat_tables(held)
            held, count = [], 0
    if held:
        yield pa.concat_tables(held)


def _check_is_free(out: Path) -> None:
    if str(out).startswith("s3:/"):
        raise UserError("--out is a local file for this command.")
    if out.suffix.lower() in (".csv", ".json", ".jsonl"):
        raise UserError(f"{out}: the output is Parquet. Give a name that ends in .parquet.")
    if os.path.lexists(out):
        raise UserError(f"{out} already exists. Give a new name.")


@contextmanager
def _published(out: Path) -> Iterator[Path]:
    """A hidden file that becomes `out` if the block succeeds."""
    hidden = out.with_name(f".{out.name}.{os.getpid()}.part")
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        hidden.touch()
    except OSError as error:
        raise UserError(f"Cannot write {out}: {error.strerror}.") from error
    try:
        yield hidden
        _check_is_free(out)
        hidden.rename(out)
    finally:
        hidden.unlink(missing_ok=True)
