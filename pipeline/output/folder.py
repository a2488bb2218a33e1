"""A folder of result tables, local or on S3. What is published in it is never changed."""

import json
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from pipeline.errors import UserError
from pipeline.output.disk import Disk, UnsyncedDisk
from pipeline.tables import FORMAT_VERSION, FORMAT_VERSION_KEY, Table
from pipeline.units import DAY_MS

if TYPE_CHECKING:
    from pipeline.output.bucket import Bucket

SUMMARY = "summary.json"
STATE = "_state"
"""What a backfill carries on from; and a live job's checkpoints and savepoints, unless it is given another place."""
STAGING, WHOLE = ".staging-", ".whole"
"""A run writes to a hidden folder. The file that it puts there last makes its results count, and lists what goes."""
WRITER = f"{STATE}/writer"
MERGING = f"{WRITER}/merging.json"
"""Names a merged file and its sources, while both may be there."""
FEW_ROWS = 2000
"""Up to this size, a file's statistics and dictionaries take more room than they save."""
_TINY_ROWS = 100
"""Up to this size, Snappy packs a file as well as Zstandard does, and writes it in half the time."""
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
    "usual",
    "zones.geojson",
    "report.html",
}


class Folder:
    def __init__(self, location: str) -> None:
        self.is_local = "://" not in location or location.startswith("file://")
        if not self.is_local and not location.startswith("s3://"):
            raise UserError(f"{location}: a result folder is a local path or an s3:// address.")
        self.location = str(Path(location.removeprefix("file://")).resolve()) if self.is_local else location.rstrip("/")
        self.leases: list[Callable[[], None]] = []
        """A check for each lease that is held. The folders that are made from this one with `/` share the list."""
        self._staged: dict[str, str] = {}

    def __reduce__(self) -> tuple[type, tuple[str]]:
        """A worker connects by itself, so that no credentials travel with the job."""
        return Folder, (self.location,)

    def __truediv__(self, name: str) -> "Folder":
        inside = Folder(f"{self.location}/{name}")
        inside.leases = self.leases
        return inside

    @property
    def uri(self) -> str:
        """For Flink, which takes a path after `file://` as it stands."""
        return f"file://{self.location}" if self.is_local else self.location

    @cached_property
    def _store(self) -> "Disk | Bucket":
        if self.is_local:
            return Disk()
        from pipeline.output.bucket import Bucket  # boto3 is slow to import

        return Bucket(self.location)

    def unsynced(self) -> "Folder":
        """The same staging folder. On a local disk its `put` is not atomic or durable, and checks no lease."""
        same = self / ""
        if self.is_local:
            same._store, same.leases = UnsyncedDisk(), []
        return same

    def _path(self, name: str = "") -> str:
        return f"{self.location}/{name}".rstrip("/")

    def names(self, under: str = "", *, recursive: bool = False) -> list[str]:
        """Entries of the folder, or all files below it, relative to this folder. Hidden ones are left out."""
        found = self.sizes(under, recursive=True) if recursive else self._store.entries(self._path(under))
        return sorted(f"{under}/{name}".lstrip("/") for name in found if not name.startswith("."))

    def sizes(self, under: str, *, recursive: bool = False) -> dict[str, int]:
        """The bytes of each file in `under`, by its name there. Hidden ones are left out."""
        return self._store.sizes(self._path(under), recursive)

    def stagings(self) -> list[str]:
        return sorted(name for name in self._store.entries(self.location) if name.startswith(STAGING))

    def get(self, name: str) -> bytes | None:
        try:
            return self._store.get(self._path(name))
        except FileNotFoundError:
            return None

    def check_leases(self) -> None:
        """Raises if another writer has taken the folder over. Every change begins with this."""
        for check in list(self.leases):
            check()

    def put(self, name: str, content: bytes | pa.Buffer) -> None:
        """All or nothing."""
        self.check_leases()
        self._store.put(self._path(name), content)

    def delete(self, *names: str) -> None:
        self.check_leases()
        self._store.delete(list(map(self._path, names)))

    def move(self, names: Collection[str], to: "Folder") -> None:
        """`names` must include all files of each folder that they lie in, since a disk moves new folders whole."""
        self.check_leases()
        self._store.move(self.location, names, to.location)

    def remove(self) -> None:
        self.check_leases()
        self._store.remove(self.location)

    def remove_if_empty(self) -> None:
        """On S3 a folder is there only while it holds something."""
        if self.is_local:
            with suppress(OSError):
                Path(self.location).rmdir()

    def files(self, *tables: str) -> dict[str, int]:
        """The Parquet files of these tables, or days of them, and their bytes. Every reader lists them with this.

        They hold each row once, also while an append or a merge is under way, or after one was killed. If `read_file`
        then misses one, it has been replaced: list them again.
        """
        while True:
            appends, merges = self._appends(), [self.get(MERGING)]
            found, staged = dict[str, int](), dict[str, str]()
            for staging in (*appends[0], ""):  # in the direction in which files move, so that none is missed
                for under in tables:
                    sizes = self.sizes(f"{staging}/{under}".lstrip("/"), recursive=True)
                    found |= (listed := {f"{under}/{name}": size for name, size in sizes.items()})
                    staged |= {name: f"{staging}/{name}" for name in listed if staging}
            merges.append(self.get(MERGING))
            if self._appends() == appends:
                break
        hidden = {name for replaced in appends[0].values() for name in replaced}
        for plan in (json.loads(stored) for stored in merges if stored):
            doubled = plan["replaces"] if found.get(f"{plan['day']}/{plan['merged']}") else [plan["merged"]]
            hidden.update(f"{plan['day']}/{file}" for file in doubled)
        self._staged |= staged
        return {name: size for name, size in sorted(found.items()) if name.endswith(".parquet") and name not in hidden}

    def published(self, name: str) -> bytes | None:
        """As `get`, for a file that a run writes with its tables: it agrees with `files`."""
        places = [*(f"{staging}/{name}" for staging in self._unmoved()), name]
        return next((stored for stored in map(self.get, places) if stored is not None), None)

    def _unmoved(self) -> dict[str, list[str]]:
        """The staging folders whose results count already, with the files that they replace."""
        return {name: json.loads(whole) for name in self.stagings() if (whole := self.get(f"{name}/{WHOLE}"))}

    def _appends(self) -> tuple[dict[str, list[str]], bytes | None]:
        """Changes when an append begins or ends. A live job's summary changes all the time, but it takes no append."""
        unmoved, summary = self._unmoved(), self.get(SUMMARY) or b""
        return unmoved, None if b'"updated"' in summary else summary

    def write(self, table: Table, rows: pa.Table, name: str) -> None:
        """One file `name` for each date among the rows."""
        for date, own in by_date(table, rows.replace_schema_metadata(table.schema.metadata)):
            self.put(_file(table, name, date), _parquet(table, own))

    def write_day(self, table: Table, rows: pa.Table, name: str, date: str) -> None:
        self.put(_file(table, name, date), _parquet(table, rows.replace_schema_metadata(table.schema.metadata)))

    def write_columns(self, tables: list[Table], beside: "Folder | None" = None, but: Collection[str] = ()) -> None:
        """Gives a table an empty file if it has none, or if its first lacks a column: pandas takes that file's columns.

        `beside` is the folder whose tables these files will join, and `but` are its files that will go.
        """
        folders = [self, beside] if beside else [self]
        dated = [(name, folder) for folder in folders for table in tables for name in folder.names(table.name)]
        any_date = min((name[-10:] for name, _ in dated if "1970" not in name), default="1970-01-01")
        for table in tables:
            days = sorted((each for each in dated if each[0].startswith(f"{table.name}/")), key=lambda each: each[0])
            files = ((name, folder) for day, folder in days for name in folder.names(day))
            first = next((each for each in files if each[0] not in but), None)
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
            with self._open(name) as stored, pq.ParquetFile(stored) as file:
                version = int((file.schema_arrow.metadata or {}).get(FORMAT_VERSION_KEY, FORMAT_VERSION))
                if version > FORMAT_VERSION:
                    raise UserError(f"{self.location}/{name} has format version {version}: upgrade Wakeline.")
                yield file
        except pa.ArrowInvalid as error:
            raise UserError(f"{self.location}/{name} cannot be read: {error}") from error

    def _open(self, name: str) -> pa.NativeFile:
        if staged := self._staged.get(name):
            with suppress(FileNotFoundError):  # it has been moved into place since
                return self._store.open(self._path(staged))
        return self._store.open(self._path(name))

    def read(self, table_name: str, columns: list[str] | None = None) -> pa.Table | None:
        names = self.files(table_name)
        while True:
            try:
                parts = [self.read_file(name, columns) for name in names]
                return pa.concat_tables(parts, promote_options="default") if parts else None
            except FileNotFoundError:
                if names == (names := self.files(table_name)):
                    raise

    def write_summary(self, summary: dict[str, Any]) -> None:
        self.put(SUMMARY, json.dumps({"format_version": FORMAT_VERSION, **summary}, indent=2).encode() + b"\n")

    def summary(self) -> dict[str, Any] | None:
        stored = self.published(SUMMARY)
        try:
            return None if stored is None else json.loads(stored)
        except ValueError as error:
            raise UserError(f"{self.location}/{SUMMARY} is damaged: {error}") from error

    def refuse_if_file(self) -> None:
        if self._store.is_file(self.location):
            raise UserError(f"{self.location} is a file. Give a folder for the results.")

    def refuse_if_used(self) -> None:
        self.refuse_if_file()
        if used := _RESULTS.intersection(self.names()):
            raise UserError(f"{self.location} already holds results ({', '.join(sorted(used))}). Give a new folder.")


def _file(table: Table, name: str, date: str) -> str:
    return f"{table.name}/date={date}/{name}.parquet"


def _parquet(table: Table, rows: pa.Table) -> pa.Buffer:
    content, is_large = pa.BufferOutputStream(), len(rows) > FEW_ROWS
    texts = is_large and [column.name for column in table.columns if column.type == pa.string()]
    codec = "zstd" if len(rows) > _TINY_ROWS else "snappy"
    pq.write_table(rows, content, compression=codec, use_dictionary=texts, write_statistics=is_large)
    return content.getvalue()


def by_date(table: Table, rows: pa.Table) -> Iterator[tuple[str, pa.Table]]:
    rows, days, starts, counts = in_days(table, rows)
    for day, start, count in zip(np.datetime_as_string(days).tolist(), starts.tolist(), counts.tolist(), strict=True):
        yield day, rows.slice(start, count)


def in_days(table: Table, rows: pa.Table) -> tuple[pa.Table, np.ndarray, np.ndarray, np.ndarray]:
    """The rows in the order of their days; the days; and each one's first row and number of rows."""
    days = rows[table.dated_by].cast(pa.int64()).fill_null(0).to_numpy() // DAY_MS
    order = np.argsort(days, kind="stable")
    found, starts, counts = np.unique(days[order], return_index=True, return_counts=True)
    rows = rows.take(order) if len(found) > 1 else rows  # once, since each `take` joins all chunks
    return rows, found.astype("M8[D]"), starts, counts
