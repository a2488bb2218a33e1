"""From what the user typed to files: folders, globs and S3."""

import fnmatch
import glob
import os
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from itertools import accumulate, pairwise
from pathlib import Path

from pipeline.errors import UserError
from pipeline.formats.sources.files import Source, is_data, s3

_RESULTS = {"activities", "events", "tracks", "vessels", "rejects"}


def find_files(inputs: Sequence[str | Source], out: str | None = None) -> list[Source]:
    """Result folders inside an input are left out, and so is `out`, where this run writes."""
    files: dict[str, Source] = {}
    for given in inputs:
        if isinstance(given, Source):
            files[given.path] = given
        elif found := _on_s3(given, out) if given.startswith("s3://") else _on_disk(given, out):
            files |= found
        else:
            raise UserError(f"{given}: there are no files to read in it.")
    return sorted(files.values(), key=lambda file: file.path)


def _are_results(names: Collection[str]) -> bool:
    """By what a folder holds. A publisher's data may come with a summary too."""
    return "_state" in names or ("summary.json" in names and not _RESULTS.isdisjoint(names))


def _on_disk(given: str, out: str | None) -> dict[str, Source]:
    """By real path, so that a file that is reached twice is read once."""
    path, own = Path(_expanded(given)), Path(_expanded(out)).resolve() if out else None
    skipped: dict[Path, bool] = {}

    def is_skipped(folder: Path) -> bool:
        if folder not in skipped:
            marks = [name for name in ("_state", "summary.json", *_RESULTS) if os.path.lexists(folder / name)]
            skipped[folder] = folder.resolve() == own or _are_results(marks)
        return skipped[folder]

    named = [path]
    if not given or not path.exists():
        matches = glob.glob(str(path), recursive=True) if given else []  # noqa: PTH207 (the pattern may be absolute)
        named = [
            match
            for match in map(Path, matches)
            if is_data(match.name) and not any(map(is_skipped, map(Path, _come_upon(str(path), str(match)))))
        ]
    if not named:
        raise UserError(f"{given}: {'no file matches' if glob.has_magic(given) else 'no such file or folder'}.")
    found = {}
    for file in (file for path in named for file in (_in_folder(path, is_skipped) if path.is_dir() else [path])):
        if not file.is_file():
            cause = "a pipe or device cannot be read twice; save it as a file" if file.exists() else "a broken link"
            raise UserError(f"{file}: {cause}.")
        status, absolute = file.stat(), os.path.abspath(file)  # noqa: PTH100 (links stay as they were named)
        found[str(file.resolve())] = Source(absolute, status.st_size, modified_ns=status.st_mtime_ns)
    return found


def _expanded(path: str) -> str:
    return os.path.expanduser(path)  # noqa: PTH111 (`Path.expanduser` raises for an unknown user)


def _come_upon(pattern: str, path: str) -> list[str]:
    """The path and its folders that a pattern does not spell out. One that names a table, as `*/tracks`, wants it."""
    spelled, parts = pattern.split("/"), path.split("/")
    fixed = next((place for place, part in enumerate(spelled) if glob.has_magic(part)), len(spelled))
    if not _RESULTS.isdisjoint(spelled[fixed:]):
        return []
    return ["/".join(parts[: place + 1]) for place in range(fixed, len(parts))]


def _in_folder(top: Path, is_skipped: Callable[[Path], bool]) -> Iterator[Path]:
    def refuse(error: OSError) -> None:
        raise UserError(f"{error.filename}: {error.strerror}.")

    seen = set()
    for folder, folders, names in os.walk(top, onerror=refuse, followlinks=True):
        seen.add(Path(folder).resolve())
        below = (Path(folder, name) for name in folders if name[0] not in "._")
        folders[:] = [path.name for path in below if path.resolve() not in seen and not is_skipped(path)]
        yield from (Path(folder, name) for name in names if is_data(name))


def _on_s3(given: str, out: str | None) -> dict[str, Source]:
    from pyarrow import fs

    pattern = given.removeprefix("s3://").rstrip("/")
    top = re.sub(r"/[^/]*[*?\[].*", "", pattern)
    store = s3()
    entry = store.get_file_info(top)
    if entry.type == fs.FileType.NotFound:
        raise UserError(f"{given}: no such file or folder.")
    entries = [entry]
    if not entry.is_file:
        entries = store.get_file_info(fs.FileSelector(top, recursive=True))
        held = defaultdict(set)
        for entry in entries:
            for folder, name in pairwise(accumulate(entry.path.split("/"), "{}/{}".format)):
                held[folder].add(name[len(folder) + 1 :])
        skipped = {folder for folder, names in held.items() if _are_results(names)}
        skipped.add((out or "").removeprefix("s3://").rstrip("/"))
        entries = [
            entry
            for entry in entries
            if entry.is_file
            and is_data(entry.path[len(top) + 1 :])
            and any(fnmatch.fnmatchcase(entry.path, option) for option in (pattern, f"{pattern}/*"))
            and skipped.isdisjoint(_come_upon(pattern, entry.path))
        ]
    sources = (Source(f"s3://{entry.path}", entry.size, modified_ns=entry.mtime_ns or 0) for entry in entries)
    return {source.path: source for source in sources}
