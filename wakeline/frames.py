"""Tables in memory as input. They go through a Parquet file, and so get all that the readers do for files."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from pipeline.errors import UserError

Paths = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]
Frame = pd.DataFrame | pa.Table
THE_FRAME = "the frame"


def is_frame(reports: object) -> bool:
    return isinstance(reports, pd.DataFrame) or hasattr(reports, "__arrow_c_stream__")


def paths_of(reports: Paths) -> list[str]:
    given = [reports] if isinstance(reports, str | os.PathLike) or not isinstance(reports, Sequence) else reports
    if not given or not all(isinstance(each, str | os.PathLike) for each in given):
        raise TypeError(f"Give a pandas, GeoPandas or Arrow table, or one or more paths; not {reports!r:.80}.")
    return [os.fspath(each) for each in given]


@contextmanager
def as_file(frame: Any) -> Iterator[str]:
    """Errors in the block speak of the frame, not of the file."""
    with TemporaryDirectory(prefix="wakeline-frame-") as scratch:
        path = str(Path(scratch, "frame.parquet"))
        pq.write_table(_from_pandas(frame) if isinstance(frame, pd.DataFrame) else pa.table(frame), path)
        try:
            yield path
        except UserError as error:
            raise UserError(str(error).replace(path, THE_FRAME)) from None


def _from_pandas(frame: pd.DataFrame) -> pa.Table:
    """The index can hold the time or the vessel, as in MovingPandas."""
    columns = {str(name): _column(values) for name, values in frame.items()}
    for level, name in enumerate(frame.index.names):
        values = frame.index.get_level_values(level).to_series()
        if name is not None:
            columns.setdefault(str(name), _column(values))
        elif isinstance(frame.index, pd.DatetimeIndex):
            columns.setdefault("timestamp", _column(values))
    return pa.table(columns)


def _column(values: Any) -> pa.Array:
    if hasattr(values, "to_wkb"):
        values = (values.to_crs(4326) if values.crs else values).to_wkb()
    try:
        column = pa.array(values, from_pandas=True)
    except (pa.ArrowException, OverflowError):  # numbers and text in one column, as from a spreadsheet
        column = pa.array(values.astype("string"), from_pandas=True)
    return column.dictionary_decode() if pa.types.is_dictionary(column.type) else column
