"""Files on a local disk. When a call returns, its change has reached the disk, so a power cut cannot reorder two."""

import ctypes
import errno
import os
import shutil
from collections.abc import Collection, Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path

import pyarrow as pa


class Disk:
    def entries(self, path: str) -> list[str]:
        try:
            return [entry.name for entry in os.scandir(path)]
        except (FileNotFoundError, NotADirectoryError):
            return []

    def sizes(self, path: str, recursive: bool) -> dict[str, int]:
        files, folders = _listed(path)
        for folder in folders if recursive else ():
            files |= {f"{folder}/{name}": size for name, size in self.sizes(f"{path}/{folder}", recursive).items()}
        return files

    def is_file(self, path: str) -> bool:
        return Path(path).is_file()

    def open(self, path: str) -> pa.NativeFile:
        return pa.OSFile(path)

    def get(self, path: str) -> bytes:
        return Path(path).read_bytes()

    def put(self, path: str, content: bytes | pa.Buffer) -> None:
        target = Path(path)
        hidden = target.with_name(f".{target.name}.part")
        make_folders([target.parent])
        hidden.write_bytes(content)
        sync([hidden])
        hidden.replace(target)
        sync([target.parent])

    def move(self, source: str, names: Collection[str], target: str) -> None:
        @cache
        def outermost_new(name: str) -> str:
            folder = name.rpartition("/")[0]
            return name if not folder or Path(target, folder).is_dir() else outermost_new(folder)

        moved = sorted(set(map(outermost_new, names)))
        for name in moved:
            Path(source, name).replace(Path(target, name))
        sync({Path(target, name).parent for name in moved})

    def delete(self, paths: Collection[str]) -> None:
        for path in paths:
            Path(path).unlink(missing_ok=True)
        sync(filter(Path.exists, {Path(path).parent for path in paths}))

    def remove(self, path: str) -> None:
        with suppress(FileNotFoundError):
            shutil.rmtree(path)


class UnsyncedDisk(Disk):
    """For scratch files, and for so many that one `sync_all` after them is far quicker than a wait for each."""

    def put(self, path: str, content: bytes | pa.Buffer) -> None:
        (target := Path(path)).parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(content)


def sync(paths: Iterable[Path]) -> None:
    """Waits until these files' bytes, or these folders' lists of names, are on the disk."""
    for path in paths:
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        except OSError as error:
            if error.errno != errno.EINVAL:  # some network file systems cannot sync a folder
                raise
        finally:
            os.close(descriptor)


def sync_all(path: str) -> None:
    """Of the file system that holds this folder."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        if ctypes.CDLL(None, use_errno=True).syncfs(descriptor):
            raise OSError(number := ctypes.get_errno(), os.strerror(number), path)
    finally:
        os.close(descriptor)


def make_folders(folders: Iterable[Path]) -> None:
    if missing := [folder for folder in folders if not folder.is_dir()]:
        make_folders(parents := {folder.parent for folder in missing})
        for folder in missing:
            folder.mkdir(exist_ok=True)
        sync(parents)


def _listed(path: str) -> tuple[dict[str, int], list[str]]:
    """The files and folders that are not hidden. A merge can swap the folder meanwhile, and it is then listed again."""
    folder = Path(path)
    while folder.is_dir():
        with suppress(FileNotFoundError):
            inode, shown = folder.stat().st_ino, [entry for entry in os.scandir(path) if entry.name[0] != "."]
            files = {entry.name: entry.stat().st_size for entry in shown if entry.is_file()}
            if folder.stat().st_ino == inode:
                return files, [entry.name for entry in shown if entry.is_dir()]
    return {}, []
