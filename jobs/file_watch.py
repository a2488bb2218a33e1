"""Notices when a user has edited some files."""

from collections.abc import Iterable
from contextlib import suppress
from glob import escape
from pathlib import Path


class FileWatch:
    def __init__(self, paths: Iterable[Path]) -> None:
        self._paths = [Path(path).expanduser() for path in paths]
        self._seen = self._told = self._stamps()

    def has_changed(self) -> bool:
        """True once for each edit, when the files are as they were at the last call: one may be half written before."""
        before, self._seen = self._seen, self._stamps()
        if self._seen != before or self._seen == self._told:
            return False
        self._told = self._seen
        return True

    def _stamps(self) -> set[tuple[Path, int, int, int]]:
        """A shapefile is several files with one stem, and a GeoPackage keeps its newest edits in a second file."""
        stamps = set()
        for path in self._paths:
            parts = path.parent.glob(f"{escape(path.stem)}.*") if path.suffix.lower() == ".shp" else ()
            for each in (path, Path(f"{path}-wal"), *parts):
                with suppress(OSError):
                    about = each.stat()
                    stamps.add((each, about.st_ino, about.st_size, about.st_mtime_ns))
        return stamps
