"""Why checkpoints fail. Flink says only that they do, so the folders that they need are tried."""

import shutil
from collections.abc import Iterable
from contextlib import suppress

from pipeline.output.folder import Folder

_TRIAL = ".trial"
# A failed checkpoint's files are deleted again, so a disk that was too full for it has some room afterwards.
_LITTLE_MB = 1_000


def why_checkpoints_fail(folders: Iterable[Folder]) -> str | None:
    for folder in folders:
        try:
            folder.put(_TRIAL, b"trial")
            free_mb = shutil.disk_usage(folder.location).free >> 20 if folder.is_local else _LITTLE_MB
        except OSError as error:
            return f"{folder.location} cannot be written to ({error.strerror or error})"
        finally:
            with suppress(OSError):
                folder.delete(_TRIAL)
        if free_mb < _LITTLE_MB:
            return f"the disk of {folder.location} has only {free_mb:,} MB free"
    return None
