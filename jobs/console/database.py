"""A private DuckDB database in a temporary folder. It reads no other file, and loads no extension."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import duckdb
import pyarrow as pa

Cursor = duckdb.DuckDBPyConnection
_SETTINGS: dict[str, Any] = {
    "memory_limit": "700MB",  # more goes to disk
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "force_compression": "uncompressed",
    "checkpoint_threshold": "256MB",
}


class Database:
    def __init__(self) -> None:
        self._scratch = tempfile.TemporaryDirectory(prefix="wakeline-console-")
        self._connection = duckdb.connect(f"{self._scratch.name}/console.duckdb", config=_SETTINGS)
        self._connection.execute("PRAGMA disable_checkpoint_on_shutdown; SET enable_external_access = false")

    @contextmanager
    def transaction(self) -> Iterator[Cursor]:
        """For one thread, which sees one state of the tables throughout."""
        with self._connection.cursor() as cursor:
            cursor.begin()
            yield cursor
            cursor.commit()

    def rows(self, query: str, values: list[Any] | dict[str, Any] | None = None) -> pa.Table:
        with self._connection.cursor() as cursor:
            return cursor.sql(query, params=values).to_arrow_table()

    def close(self) -> None:
        self._connection.close()
        self._scratch.cleanup()
