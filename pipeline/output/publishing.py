"""A run over files writes to a hidden folder, and its results are moved into place only once they are whole.

A file in the hidden folder marks that moment. Before it, a kill leaves the result folder as it was. After it, the next
command that writes there finishes the move, and until then `Folder.files` shows the folder as it will be.
"""

import json
import uuid
from collections.abc import Iterator
from contextlib import contextmanager

from pipeline.output.folder import STAGING, SUMMARY, WHOLE, Folder
from pipeline.output.lease import lease


@contextmanager
def sole_writer(folder: Folder, command: str) -> Iterator[None]:
    """Holds the folder's lease, after putting right what a killed run left there."""
    with lease(folder, command):
        for name in folder.stagings():
            _finish(folder, folder / name)
        yield


@contextmanager
def staged(folder: Folder, replaced: list[str] | None = None) -> Iterator[Folder]:
    """For the `sole_writer`: what the block writes appears in `folder` if it succeeds, and `replaced` then go.

    The block may add to `replaced`.
    """
    staging = folder / f"{STAGING}{uuid.uuid4().hex[:8]}"
    try:
        yield staging
        staging.put(WHOLE, json.dumps(replaced or []).encode())
    finally:
        _finish(folder, staging)


@contextmanager
def new_results(out: str, command: str) -> Iterator[Folder]:
    """`staged`, for a folder that holds no results yet."""
    with sole_writer(folder := Folder(out), command):
        folder.refuse_if_used()
        with staged(folder) as staging:
            yield staging


def _finish(folder: Folder, staging: Folder) -> None:
    if whole := staging.get(WHOLE):
        names, replaced = staging.names(recursive=True), json.loads(whole)
        staging.move([name for name in names if name != SUMMARY], folder)
        folder.delete(*replaced)
        for emptied in {name.rpartition("/")[0] for name in replaced}:
            (folder / emptied).remove_if_empty()
        if SUMMARY in names:  # last, since it marks a finished result
            staging.move([SUMMARY], folder)
        staging.delete(WHOLE)
    staging.remove()
