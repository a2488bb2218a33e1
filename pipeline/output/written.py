"""How far a live job has written its tables. It is kept in the result folder, so that no restart lists the files."""

import json
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Self

from pipeline.errors import UserError
from pipeline.output.folder import WRITER, Folder
from pipeline.output.lease import lease

_FILE, _LIVE = f"{WRITER}/written.json", "live-"
_PATIENCE_S = 120


@dataclass
class Written:
    before: int = 0
    """The outbox's cuts before this number are in the tables, whole. Files of later ones may be written again."""
    counts: dict[str, int] = field(default_factory=dict)
    replaced: list[str] = field(default_factory=list)
    """Files that go when the first rows come."""
    newest_report: str | None = None
    today: str = ""
    """The feed's newest date."""
    added: dict[str, int] = field(default_factory=dict)
    """For each `<table>/date=<date>`, the files that it has gained since it was merged."""
    to_merge: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, folder: Folder) -> Self:
        stored = folder.get(_FILE)
        try:
            return cls() if stored is None else cls(**json.loads(stored))
        except (ValueError, TypeError) as error:
            raise UserError(f"{folder.location}/{_FILE} is damaged: {error}") from error

    def save(self, folder: Folder) -> None:
        folder.put(_FILE, json.dumps(vars(self), indent=1).encode())

    def may_come_again(self, file: str) -> bool:
        return file.startswith(_LIVE) and file >= cut_name(self.before)


def cut_name(number: int) -> str:
    return f"{_LIVE}{number:012d}"


def writers_turn(folder: Folder, command: str) -> AbstractContextManager[None]:
    """A job on a cluster outlives the command that held the folder, and a worker its task. So writers queue."""
    return lease(folder / WRITER, command, wait_s=_PATIENCE_S)
