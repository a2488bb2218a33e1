"""Where Wakeline keeps what it can make or fetch again: compiled kernels, jars and logs."""

import os
import stat
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path

from platformdirs import user_cache_path


def preferred_cache() -> Path:
    """It may be read-only and still hold what is needed, as in a container's image."""
    return Path(os.environ.get("WAKELINE_CACHE") or user_cache_path("wakeline"))


def cache_folder() -> Path:
    """The preferred cache or, if that cannot be written, one among the temporary files."""
    return preferred_cache() if _can_make(preferred_cache()) else _temporary_cache()


def has_writable_home() -> bool:
    return _can_make(Path(os.path.expanduser("~")))  # noqa: PTH111 (`Path.home` raises for an unknown user)


def redirect_libraries() -> None:
    """With a read-only home, these libraries would warn, fail, or build their caches anew in every process."""
    if not has_writable_home():
        for variable, name in {"MPLCONFIGDIR": "matplotlib", "KERAS_HOME": "keras", "HF_HUB_CACHE": "hub"}.items():
            with suppress(OSError):  # Nothing at all can be written, which reading results does not need.
                os.environ.setdefault(variable, str(cache_folder() / name))


def _can_make(folder: Path) -> bool:
    nearest = next(each for each in (folder.absolute(), *folder.absolute().parents) if os.path.lexists(each))
    return os.access(nearest, os.W_OK | os.X_OK) and nearest.is_dir()


@cache
def _temporary_cache() -> Path:
    """Kernels and jars are code, so a folder that another user made, or can write to, is never used."""
    folder = Path(tempfile.gettempdir(), f"wakeline-cache-{os.getuid()}")
    with suppress(FileExistsError):
        folder.mkdir(mode=0o700)
    found = folder.lstat()
    is_private = stat.S_ISDIR(found.st_mode) and found.st_uid == os.getuid() and not found.st_mode & 0o022
    return folder if is_private else Path(tempfile.mkdtemp(prefix=f"{folder.name}-"))
