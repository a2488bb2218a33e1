"""What a backfill keeps in its result folder, so that an append or a live job carries on from it."""

import json
from dataclasses import dataclass, field
from typing import Any, Self

from pipeline.errors import UserError
from pipeline.output.folder import STATE, Folder
from pipeline.state.arrays import Arrays
from pipeline.state.migrations import STATE_VERSION
from pipeline.state.stored import check_version, from_bytes, to_bytes

FINAL, OPEN = "part-", "open-"
"""How files' names begin. The rows of an open file hold only if the input ends there, and the next run replaces it."""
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
class Ledger:
    runs: int = 0
    fixed: dict[str, Any] = field(default_factory=dict)
    """What the state was built with, and no later run can change."""
    files: list[dict[str, Any]] = field(default_factory=list)
    """The input that has been taken."""
    splits: int = 0
    counts: dict[str, int] = field(default_factory=dict)
    """Of all runs, without the rows of the open files."""
    open_counts: dict[str, int] = field(default_factory=dict)
    damage: list[str] = field(default_factory=list)
    open_files: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, folder: Folder) -> Self | None:
        if (stored := folder.get(_FILE)) is None:
            return None
        try:
            record = json.loads(stored)
            check_version(record.pop("format_version"))
            return cls(**record)
        except (ValueError, LookupError, TypeError) as error:
            raise UserError(f"{folder.location}/{_FILE} is damaged: {error}") from error

    def write(self, folder: Folder) -> None:
        folder.put(_FILE, json.dumps({"format_version": STATE_VERSION, **vars(self)}, indent=1).encode())

    def snapshots(self, folder: Folder) -> Snapshots:
        return Snapshots(folder / f"{_FOLDER}/run-{self.runs}")

    def replaced_by_next_run(self, folder: Folder) -> list[str]:
        return [*self.open_files, *folder.names(f"{_FOLDER}/run-{self.runs}")]
