"""What officers have said of alerts and labels. Each mark is a file of its own in `DIR/_review/`, and none is lost.

Only the corrections are ever rewritten, and they derive from the marks. So several consoles can share a folder.
"""

import csv
import io
import threading
import time
import uuid
from collections.abc import Iterable
from typing import Annotated, Any, Literal

import msgspec
import pyarrow as pa

from jobs.console.index import Index
from models.activity.ranges import COLUMNS
from pipeline.units import SECOND_MS

_REVIEW, _CORRECTIONS = "_review", "corrections.csv"
Note = Annotated[str, msgspec.Meta(max_length=2000)]
Time = Annotated[int, msgspec.Meta(ge=0, lt=2**42)]


class Verdict(msgspec.Struct, tag="alert"):
    event_id: str
    status: Literal["new", "acknowledged", "dismissed"]
    note: Note = ""
    at: int = 0
    seen: Annotated[int, msgspec.Meta(ge=0, lt=2**31)] | None = None
    """How many earlier ones its writer had been shown. Fewer than there were means that two wrote at once."""


class Correction(msgspec.Struct, tag="label"):
    mmsi: Annotated[str, msgspec.Meta(pattern=r"\A\d{1,19}\Z")]
    start: Time
    end: Time
    label: Annotated[str, msgspec.Meta(pattern=r"\A(\w[\w \-]{0,60})?\Z")]
    """What the vessel really did. Release 0.2 withdrew all earlier corrections of a time with an empty one."""
    note: Note = ""
    at: int = 0
    id: str = ""
    """The name of its file, once it has been read."""

    def __post_init__(self) -> None:
        if self.end < self.start:
            raise ValueError("the end is before the start")


class Withdrawal(msgspec.Struct, tag="withdrawal"):
    """As if that correction had never been made."""

    id: str
    at: int = 0


Mark = Verdict | Correction | Withdrawal


class Reviews:
    def __init__(self, index: Index) -> None:
        self._index, self._folder, self._lock = index, index.folder / _REVIEW, threading.Lock()
        self._marks: dict[str, Mark] = {}
        self.corrections: list[Correction] = []
        """Those that hold, in order of vessel and time. None overlap."""

    def __len__(self) -> int:
        return len(self._marks)

    def add(self, mark: Mark) -> None:
        now_ns = time.time_ns()
        content = msgspec.json.encode(msgspec.structs.replace(mark, at=now_ns // 1_000_000))
        self._folder.put(f"{now_ns}-{uuid.uuid4().hex[:8]}.json", content)
        self.refresh()
        if not isinstance(mark, Verdict):
            with self._lock:
                self._folder.put(_CORRECTIONS, self.corrections_csv().encode())

    def refresh(self) -> None:
        with self._lock:
            names = [name for name in self._folder.names() if name.endswith(".json") and name not in self._marks]
            read = zip(names, self._index.pool.map(self._read, names), strict=True)
            if new := {name: mark for name, mark in read if mark}:
                marks = self._marks | new
                withdrawn = {mark.id for mark in marks.values() if isinstance(mark, Withdrawal)}
                in_order = sorted(marks.items(), key=lambda named: named[0])
                self._store([mark for _, mark in in_order if isinstance(mark, Verdict)])
                self.corrections = _holding(
                    msgspec.structs.replace(mark, id=name)
                    for name, mark in in_order
                    if isinstance(mark, Correction) and name not in withdrawn
                )
                self._marks = marks

    def corrections_csv(self) -> str:
        """As `train activity` takes them."""
        writer = csv.writer(text := io.StringIO())
        writer.writerows([COLUMNS, *((c.mmsi, _iso(c.start), _iso(c.end), c.label) for c in self.corrections)])
        return text.getvalue()

    def of_vessel(self, mmsi: str) -> list[dict[str, Any]]:
        return [msgspec.structs.asdict(each) for each in self.corrections if each.mmsi == mmsi]

    def _read(self, name: str) -> Mark | None:
        try:
            return msgspec.json.decode(self._folder.get(name) or b"", type=Mark)
        except msgspec.DecodeError as error:
            self._index.problems = self._index.problems | {name: f"{self._folder.location}/{name}: {error}"}
            return None

    def _store(self, verdicts: list[Verdict]) -> None:
        if verdicts:
            rows = [msgspec.structs.asdict(each) | {"number": number} for number, each in enumerate(verdicts)]
            with self._index.database.transaction() as cursor:
                cursor.register("batch", pa.Table.from_pylist(rows))
                cursor.execute(
                    'DELETE FROM verdicts; INSERT INTO verdicts BY NAME SELECT * RENAME ("at" AS reviewed) FROM batch'
                )


def _holding(corrections: Iterable[Correction]) -> list[Correction]:
    """A later one cuts its time out of the earlier ones."""
    by_vessel: dict[str, list[Correction]] = {}
    for new in corrections:
        kept = [new] if new.label else []
        for old in by_vessel.get(new.mmsi, []):
            sides = (old.start, min(old.end, new.start - SECOND_MS)), (max(old.start, new.end + SECOND_MS), old.end)
            kept += [msgspec.structs.replace(old, start=start, end=end) for start, end in sides if start <= end]
        by_vessel[new.mmsi] = kept
    return sorted((each for kept in by_vessel.values() for each in kept), key=lambda each: (each.mmsi, each.start))


def _iso(ms: int) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(ms // SECOND_MS))
