"""What was in the outbox when the writer closed. If a savepoint ended the job, it covers these rows."""

import numpy as np

from pipeline.output.folder import WRITER, Folder
from pipeline.output.live_tables import LiveTables
from pipeline.output.outbox import Outbox
from pipeline.state.stored import from_bytes, to_bytes

_FOLDER = f"{WRITER}/closed"


def leave_last_rows(folder: Folder, attempt: int, outbox: Outbox) -> None:
    """Also when a failure closes the writer, since it cannot tell. `attempt` counts the job's restarts."""
    discard_last_rows(folder, but_after=attempt)
    entries = [entry.to_bytes() for entry in outbox.entries.values()]
    arrays = {"numbers": np.array(list(outbox.entries), np.int64), "sizes": np.array(list(map(len, entries)), np.int64)}
    folder.put(f"{_FOLDER}/{attempt}", to_bytes(arrays | {"entries": np.frombuffer(b"".join(entries), np.uint8)}))


def discard_last_rows(folder: Folder, but_after: float = float("inf")) -> None:
    for name in folder.names(_FOLDER):
        if int(name.rpartition("/")[2]) <= but_after:
            folder.delete(name)


def write_last_rows(tables: LiveTables, attempt: int) -> bool:
    """Makes the files that a job resumed from the savepoint would make first. False while they are not there."""
    if (stored := tables.folder.get(f"{_FOLDER}/{attempt}")) is None:
        return False
    arrays = from_bytes(stored)
    entries = map(np.ndarray.tobytes, np.split(arrays["entries"], arrays["sizes"].cumsum()))
    outbox = Outbox(zip(arrays["numbers"].tolist(), entries, strict=False), 0)
    outbox.cover_all()
    tables.write(outbox.cuts(0), is_last=True)
    discard_last_rows(tables.folder)
    return True
