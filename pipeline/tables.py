"""How a table is declared. Its Parquet schema, its JSON messages and docs/tables.md derive from the declaration."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa

FORMAT_VERSION = 2
FORMAT_VERSION_KEY = b"wakeline.format_version"
_FEW_ROWS = 64
TIME = pa.timestamp("ms", tz="UTC")


@dataclass(frozen=True)
class Column:
    name: str
    type: pa.DataType
    meaning: str


@dataclass(frozen=True)
class Table:
    name: str
    row: str
    """What one row is."""
    columns: tuple[Column, ...]
    key: tuple[str, ...] = ()
    """The columns that tell one row from every other."""
    dated_by: str = "timestamp"
    """The column that picks the row's `date=` folder."""
    metadata: Mapping[bytes, bytes] = field(default_factory=dict)

    @cached_property
    def schema(self) -> pa.Schema:
        metadata = {FORMAT_VERSION_KEY: str(FORMAT_VERSION).encode(), **self.metadata}
        return pa.schema([(column.name, column.type) for column in self.columns], metadata)

    def with_columns(self, *columns: Column) -> "Table":
        return replace(self, columns=self.columns + columns)

    def conform(self, stored: pa.Table) -> pa.Table:
        """Rows that were stored earlier, with today's columns. Those that they lack are null."""
        return self.rows(**{name: stored[name] for name in stored.column_names if name in self.schema.names})

    def rows(self, **values: Any) -> pa.Table:
        """Rows from one array or list a column. NaN becomes null, and so does a column that is left out."""
        count = len(next(iter(values.values())))
        arrays = [_column(values.pop(column.name, None), column.type, count) for column in self.columns]
        if values:
            raise KeyError(f"{self.name} has no column {', '.join(values)}")
        return pa.Table.from_arrays(arrays, schema=self.schema)


def values_of(column: pa.Array | pa.ChunkedArray) -> list[Any]:
    """As `to_pylist`, which makes an Arrow scalar of each value and takes ten times as long."""
    kind = column.type
    if pa.types.is_string(kind):
        return column.to_numpy(zero_copy_only=False).tolist()
    if pa.types.is_list(kind) and not column.null_count:
        column = column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column
        items = values_of(column.values)
        return [items[start:stop] for start, stop in pairwise(column.offsets.to_numpy().tolist())]
    if not (pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_boolean(kind)):
        return column.to_pylist()
    if not column.null_count:
        return column.to_numpy(zero_copy_only=False).tolist()
    values = np.full(len(column), None)
    values[column.is_valid().to_numpy(zero_copy_only=False)] = values_of(column.drop_null())
    return values.tolist()


_nulls = cache(pa.nulls)


def _column(values: Any, kind: pa.DataType, count: int) -> pa.Array | pa.ChunkedArray:
    if values is None:
        return _nulls(count, kind) if count <= _FEW_ROWS else pa.nulls(count, kind)
    if isinstance(values, pa.Array | pa.ChunkedArray):
        return values if values.type == kind else values.cast(kind)
    return pa.array(values, kind, from_pandas=True)
