"""What a backfill keeps in its result folder, so that an append or a live job carries on from it."""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass, field, fields
from typing import Any, Self

from pipeline.errors import UserError
from pipeline.event_time.times import NEVER
from pipeline.output.folder import STATE, Folder
from pipeline.state.arrays import Arrays
from pipeline.state.migrations import STATE_VERSION
from pipeline.state.stored import check_version, from_bytes, to_bytes
from pipeline.units import DAY_MS

FINAL, OPEN = "part-", "open-"
"""How files' names begin. The rows of an open file hold only if the input ends there, and the next run replaces it."""
MERGED = "merged-"
_OF_RUN = re.compile(rf"(?:{FINAL}|{OPEN})(\d+)-")
_KEPT_MS = 7 * DAY_MS
_FOLDER = f"{STATE}/archive"
_FILE = f"{_FOLDER}/ledger.json"


@dataclass(frozen=True)
class Snapshots:
    """The state that one run left: a file for each shard and region, and one for the fleet."""

    folder: Folder

    def read(self, name: str) -> Arrays:
        if (stored := self.folder.get(name)) is None:
            raise UserError(
                f"{self.folder.location}/{name} is missing, so there is no state to carry on from. "
                "On a cluster, every worker must see the result folder."
            )
        try:
            return from_bytes(stored)
        except UserError as error:
            raise UserError(f"{self.folder.location}/{name}: {error}") from error

    def write(self, name: str, state: Arrays) -> None:
        self.folder.put(name, to_bytes(state))


@dataclass
class TakenFile:
    path: str
    size_bytes: int
    modified_ns: int
    digest: str
    run: int = 0
    """The run that read it. It is 0 for a copy of another file, and for one that a longer version has replaced."""
    read: dict[str, Any] | None = None
    """The options that it was read with. Release 0.2 did not record them."""
    samples: list[int] = field(default_factory=list)


@dataclass
class Books:
    """How the results stood after one run, apart from its open files. With its snapshots, a run can start there."""

    runs: int = 0
    """The run's number. No number is used twice, even after a redo."""
    used_until_t: int = NEVER
    """The snapshots can take any report from this time on."""
    counts: dict[str, int] = field(default_factory=dict)
    damage: list[str] = field(default_factory=list)
    corrections: list[str] = field(default_factory=list)

    def snapshots(self, folder: Folder) -> Snapshots:
        return Snapshots(folder / f"{_FOLDER}/run-{self.runs}")

    def note_cut(self, folder: Folder) -> None:
        self.used_until_t = int(self.snapshots(folder).read("shard-0")["used_until_t"])


@dataclass
class Ledger(Books):
    """The last run's books, and all that is not undone with a run."""

    fixed: dict[str, Any] = field(default_factory=dict)
    """What the state was built with, and no later run can change."""
    files: list[TakenFile] = field(default_factory=list)
    given: list[str] = field(default_factory=list)
    """The options with which the last run was given files of the user's own, such as zones."""
    splits: int = 0
    open_counts: dict[str, int] = field(default_factory=dict)
    open_files: list[str] = field(default_factory=list)
    earlier: list[Books] = field(default_factory=list)
    """The runs before the last whose snapshots are kept."""

    @classmethod
    def of(cls, folder: Folder) -> Self | None:
        if (stored := folder.get(_FILE)) is None:
            return None
        try:
            record = json.loads(stored)
            check_version(record.pop("format_version"))
            ledger = cls(**record)
            ledger.files = [TakenFile(**file) for file in record["files"]]
            ledger.earlier = [Books(**books) for books in record.get("earlier", ())]
        except (ValueError, LookupError, TypeError) as error:
            raise UserError(f"{folder.location}/{_FILE} is damaged: {error}") from error
        if "earlier" not in record:
            ledger._complete_version_2(folder)
        return ledger

    def _complete_version_2(self, folder: Folder) -> None:
        """It kept only the last run's snapshots, so all its files count as that run's."""
        for file in {file.digest: file for file in reversed(self.files)}.values():
            file.run = self.runs
        summary = folder.summary() or {}
        self.corrections = summary.get("corrections", [])
        self.given = ["--zones"] * ("zones.geojson" in folder.names()) + ["--places"] * bool(summary.get("places"))
        if self.snapshots(folder).folder.names():
            self.note_cut(folder)

    def write(self, folder: Folder) -> None:
        folder.put(_FILE, json.dumps({"format_version": STATE_VERSION, **vars(self)}, default=vars).encode())

    def starts(self) -> list[Books]:
        """Where a run can start, oldest first. The first is the empty folder."""
        last = Books(**{each.name: getattr(self, each.name) for each in fields(Books)})
        return [Books(), *self.earlier, last] if self.runs else [last]

    def keep(self, earlier: list[Books]) -> None:
        """Of these runs: the last, and one a day for a week back."""
        daily = list({books.used_until_t // DAY_MS: books for books in reversed(earlier)}.values())[::-1]
        too_old = sum(books.used_until_t <= self.used_until_t - _KEPT_MS for books in daily)
        kept = {books.runs for books in (*daily[max(too_old - 1, 0) :], *earlier[-1:])}
        self.earlier = [books for books in earlier if books.runs in kept]

    def unkept_snapshots(self, folder: Folder) -> list[str]:
        kept = {f"run-{books.runs}" for books in self.starts()}
        names = folder.names(_FOLDER, recursive=True)
        return [name for name in names if (run := name.split("/")[2]).startswith("run-") and run not in kept]

    def undone_by(self, start: Books, folder: Folder, tables: Iterable[str]) -> list[str]:
        """The files of the tables that a run from `start` replaces."""
        if start.runs == self.runs:
            return list(self.open_files)
        names = {name: name.rpartition("/")[2] for name in folder.files(*tables)}
        if not start.runs:
            return [name for name, file in names.items() if file.startswith((FINAL, OPEN, MERGED))]
        return [name for name, file in names.items() if run_of(file) > start.runs]


def stem_of(kind: str, run: int) -> str:
    return f"{kind}{run:05d}-"


def run_of(file: str) -> int:
    """The run whose rows a table's file holds. It is 0 for merged rows that only a redo of all days replaces."""
    return int(match[1]) if (match := _OF_RUN.match(file)) else 0
