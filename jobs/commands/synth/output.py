"""A Parquet file that appears whole or not at all."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pyarrow.parquet as pq

from pipeline.errors import UserError
from pipeline.tables import Table


@contextmanager
def new_parquet(out: Path, table: Table) -> Iterator[pq.ParquetWriter]:
    if out.suffix.lower() != ".parquet":
        raise UserError(f"{out}: the output is a Parquet file, so its name must end in .parquet.")
    if out.exists():
        raise UserError(f"{out} exists, and Wakeline overwrites nothing. Choose another --out.")
    out.parent.mkdir(parents=True, exist_ok=True)
    hidden = out.with_name(f".{out.name}.{uuid.uuid4().hex[:8]}.partial")
    try:
        with pq.ParquetWriter(hidden, table.schema, compression="zstd") as writer:
            yield writer
        hidden.rename(out)
    finally:
        hidden.unlink(missing_ok=True)
