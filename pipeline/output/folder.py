"""A folder of result tables, local or on S3. What is published in it is never changed."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.fs as pafs
import pyarrow.parquet as pq

from pipeline.errors import UserError
from pipeline.tables import FORMAT_VERSION, FORMAT_VERSION_KEY, Table
from pipeline.units import DAY_MS

SUMMARY = "summary.json"
STATE = "_state"
"""What a backfill carries on from; and a live job's checkpoints and savepoints, unless it is given another place."""
_RESULTS = {
    SUMMARY,
    STATE,
    "activities",
    "events",
    "hauls",
    "port_calls",
    "voyages",
    "tracks",
    "vessels",
    "rejects",
    "zones.geojson",
    "report.html",
}


class Folder:
    def __init__(self, location: str) -> None:
        self.is_local = "://" not in location or location.startswith("file://")
        if not self.is_local and not location.startswith("s3://"):
            raise UserError(f"{location}: a result folder is a local path or an s3:// address.")
        self.location = str(Path(location.removeprefix("file://")).resolve()) if self.is_local else location.rstrip("/")

    def __reduce__(self) -> tuple[type, tuple[str]]:
        """A worker connects by itself, so that no credentials travel with the job."""
        return Folder, (self.location,)

    def __truediv__(self, name: str) -> "Folder":
        return Folder(f"{self.location}/{name}")

    @property
    def uri(self) -> str:
        """For Flink, which takes a path after `file://` as it stands."""
        return f"file://{self.location}" if self.is_local else self.location

    @cached_property
    def _files(self) -> pafs.FileSystem:
        if self.is_local:
            return pafs.LocalFileSystem()
        return pafs.S3FileSystem(endpoint_override=os.environ.get("AWS_ENDPOINT_URL"))

    def _path(self, name: str = "") -> str:
        return f"{self.location.removeprefix('s3://')}/{name}".rstrip("/")

    def names(self, under: str = "", *, recursive: bool = False) -> list[str]:
        """Entries of the folder, or all files below it, relative to this folder. Unfinished ones are left out."""
        found = self._files.get_file_info(pafs.FileSelector(self._path(under), True, recursive))
        shown = (info for info in found if not info.base_name.startswith(".") and (info.is_file or not recursive))
        return sorted(info.path.removeprefix(self._path() + "/") for info in shown)

    def sizes(self, under: str, *, recursive: bool = False) -> dict[str, int]:
        """The bytes of each file in `under`, by its name there. Unfinished ones are left out."""
        found = self._files.get_file_info(pafs.FileSelector(path := self._path(under), True, recursive))
        shown = (info for info in found if info.is_file and not info.base_name.startswith("."))
        return {info.path.removeprefix(f"{path}/"): info.size for info in shown}

    def hidden_names(self) -> list[str]:
        found = self._files.get_file_info(pafs.FileSelector(self._path(), True))
        return sorted(info.base_name for info in found if info.base_name.startswith("."))

    def put(self, name: str, content: bytes | pa.Buffer) -> None:
        """All or nothing: a local file is written under a hidden name and renamed, and S3 shows only whole objects."""
        target = self._path(name)
        if not self.is_local:
            with self._files.open_output_stream(target, compression=None) as stream:
                stream.write(content)
            return
        hidden = Path(target).with_name(f".{Path(target).name}.part")
        hidden.parent.mkdir(parents=True, exist_ok=True)
        hidden.write_bytes(content)
        hidden.replace(target)

    def get(self, name: str) -> bytes | None:
        """Arrow asks S3 for the size first, so a file that grows meanwhile comes cut short. It is then read again."""
        path = self._path(name)
        try:
            while True:
                with self._files.open_input_stream(path, compression=None) as stream:
                    content = stream.read()
                if self.is_local or self._files.get_file_info(path).size == len(content):
                    return content
        except FileNotFoundError:
            return None

    def remove(self) -> None:
        with suppress(FileNotFoundError):
            self._files.delete_dir(self._path())

    def remove_if_empty(self) -> None:
        """On S3 a folder is there only while it holds something."""
        if self.is_local:
            with suppress(OSError):
                Path(self.location).rmdir()

    def delete(self, name: str) -> None:
        with suppress(FileNotFoundError):
            self._files.delete_file(self._path(name))

    def move(self, name: str, to: "Folder", new_name: str | None = None) -> None:
        """Move one file. On S3 it is copied and then deleted, so a kill can leave both."""
        target = to._path(new_name or name)
        if self.is_local:
            Path(target).parent.mkdir(parents=True, exist_ok=True)
        self._files.move(self._path(name), target)

    def exists(self) -> bool:
        return self._files.get_file_info(self._path()).type != pafs.FileType.NotFound

    def write(self, table: Table, rows: pa.Table, name: str) -> None:
        """One file `name` for each date among the rows."""
        days = rows[table.dated_by].cast(pa.int64()).fill_null(0).to_numpy() // DAY_MS
        order = np.argsort(days, kind="stable")
        found, starts, counts = np.unique(days[order], return_index=True, return_counts=True)
        rows = rows.take(order) if len(found) > 1 else rows  # once, since each `take` joins all chunks
        for day, start, count in zip(found.tolist(), starts, counts, strict=True):
            self.write_day(table, rows.slice(start, count), name, str(np.datetime64(day, "D")))

    def write_day(self, table: Table, rows: pa.Table, name: str, date: str) -> None:
        content = pa.BufferOutputStream()
        texts = [column.name for column in table.columns if column.type == pa.string()]
        pq.write_table(
            rows.replace_schema_metadata(table.schema.metadata), content, compression="zstd", use_dictionary=texts
        )
        self.put(f"{table.name}/date={date}/{name}.parquet", content.getvalue())

    def write_columns(self, tables: list[Table], beside: "Folder | None" = None) -> None:
        """Gives a table an empty file if it has none, or if its first lacks a column: pandas takes that file's columns.

        `beside` is the folder whose tables these files will join.
        """
        folders = [self, beside] if beside else [self]
        dated = [(name, folder) for folder in folders for table in tables for name in folder.names(table.name)]
        any_date = min((name[-10:] for name, _ in dated if "1970" not in name), default="1970-01-01")
        for table in tables:
            days = sorted((each for each in dated if each[0].startswith(f"{table.name}/")), key=lambda each: each[0])
            first = next(((name, folder) for day, folder in days for name in folder.names(day)), None)
            if first is None or set(table.schema.names) - set(first[1].columns_of(first[0])):
                date = first[0].split("/")[1][-10:] if first else any_date
                self.write_day(table, table.schema.empty_table(), "0-columns", date)

    def columns_of(self, name: str) -> list[str]:
        with self._opened(name) as file:
            return file.schema_arrow.names

    def read_file(self, name: str, columns: list[str] | None = None) -> pa.Table:
        with self._opened(name) as file:
            return file.read(columns)

    @contextmanager
    def _opened(self, name: str) -> Iterator[pq.ParquetFile]:
        try:
            with pq.ParquetFile(self._files.open_input_file(self._path(name))) as file:
                version = int((file.schema_arrow.metadata or {}).get(FORMAT_VERSION_KEY, FORMAT_VERSION))
                if version > FORMAT_VERSION:
                    raise UserError(f"{self.location}/{name} has format version {version}: upgrade Wakeline.")
                yield file
        except pa.ArrowInvalid as error:
            raise UserError(f"{self.location}/{name} cannot be read: {error}") from error

    def read(self, table_name: str, columns: list[str] | None = None) -> pa.Table | None:
        files = [name for name in self.names(table_name, recursive=True) if name.endswith(".parquet")]
        parts = [self.read_file(name, columns) for name in files]
        return pa.concat_tables(parts, promote_options="default") if parts else None

    def write_summary(self, summary: dict[str, Any]) -> None:
        self.put(SUMMARY, json.dumps({"format_version": FORMAT_VERSION, **summary}, indent=2).encode() + b"\n")

    def summary(self) -> dict[str, Any] | None:
        stored = self.get(SUMMARY)
        try:
            return None if stored is None else json.loads(stored)
        except ValueError as error:
            raise UserError(f"{self.location}/{SUMMARY} is damaged: {error}") from error

    def refuse_if_file(self) -> None:
        if self._files.get_file_info(self._path()).is_file:
            raise UserError(f"{self.location} is a file. Give a folder for the results.")

    def refuse_if_used(self) -> None:
        self.refuse_if_file()
        if used := _RESULTS.intersection(self.names()):
            raise UserError(f"{self.location} already holds results ({', '.join(sorted(used))}). Give a new folder.")
