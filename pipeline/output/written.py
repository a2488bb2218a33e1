"""How far a live job has written its tables. It is kept in the result folder, so that no restart lists the files."""

import json
import random
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from typing import Self

from pipeline.errors import UserError
from pipeline.output.folder import STATE, Folder
from pipeline.output.lease import lease

WRITER = f"{STATE}/writer"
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
        try:
            return cls(**json.loads(folder.get(_FILE) or b"{}"))
        except (ValueError, TypeError) as error:
            raise UserError(f"{folder.location}/{_FILE} is damaged: {error}") from error

    def save(self, folder: Folder) -> None:
        folder.put(_FILE, json.dumps(vars(self), indent=1).encode())

    def may_come_again(self, file: str) -> bool:
        return file.startswith(_LIVE) and file >= cut_name(self.before)


def cut_name(number: int) -> str:
    return f"{_LIVE}{number:012d}"


@contextmanager
def writers_turn(folder: Folder, command: str) -> Iterator[None]:
    """A job on a cluster outlives the command that held the folder, and a worker its task. So writers queue."""
    deadline = time.monotonic() + _PATIENCE_S
    with ExitStack() as turn:
        while True:
            try:
                turn.enter_context(lease(folder / WRITER, command))
                break
            except UserError:
                if time.monotonic() > deadline:
                    raise
                time.sleep(0.1 + 0.2 * random.random())
        yield
