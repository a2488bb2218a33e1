"""One writer a folder, local or on S3.

A writer puts a file in the folder and then looks for those of others, so of two at once at least one sees the other.
A file whose writer has died is known by its process, or from another machine by a heartbeat that has stopped.
"""

import hashlib
import json
import os
import random
import socket
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from itertools import count
from pathlib import Path
from typing import Any

import psutil

from pipeline.errors import UserError
from pipeline.output.folder import Folder

_WRITERS = ".writers"
_FILE_BYTES = 512
"""Always the same, so that a file that is replaced while it is read from S3 still comes whole."""
_BEAT_S, _DEAD_AFTER_S = 5.0, 30.0


@contextmanager
def lease(folder: Folder, command: str) -> Iterator[None]:
    """Refuses if another command holds the folder. A folder that is made here is removed again if it stays empty."""
    folder.refuse_if_file()
    own, is_new, over = f"{_WRITERS}/{uuid.uuid4().hex}.json", not folder.exists(), threading.Event()
    process, beats = psutil.Process(), count()
    about = {"command": command, "host": socket.gethostname(), "machine": _machine(), "pid": process.pid}

    def write(holds: bool) -> None:
        beat = {"folder": _digest(folder), "started_s": process.create_time(), "holds": holds, "beat": next(beats)}
        folder.put(own, json.dumps(about | beat).encode().ljust(_FILE_BYTES))

    def keep_beating() -> None:
        while not over.wait(_BEAT_S):
            with suppress(OSError):
                write(holds=True)

    heart = threading.Thread(target=keep_beating, daemon=True)
    try:
        try:
            write(holds=False)
        except OSError as error:
            raise UserError(f"Cannot write to {folder.location}: {error.strerror or error}") from error
        while rivals := _living(folder, own):
            if holder := next((rival for rival in rivals if rival["holds"]), None):
                where = f"process {holder['pid']} on {holder['host']}"
                raise UserError(f"Another `{holder['command']}` ({where}) is using {folder.location}.")
            folder.delete(own)  # both came at once
            time.sleep(random.random())
            write(holds=False)
        write(holds=True)
        heart.start()
        yield
    finally:
        over.set()
        if heart.is_alive():
            heart.join()
        with suppress(OSError):
            folder.delete(own)
            (folder / _WRITERS).remove_if_empty()
            if is_new:
                folder.remove_if_empty()


def _living(folder: Folder, own: str) -> list[dict[str, Any]]:
    """The other writers. The files of dead ones are deleted."""
    found = []
    for name in set(folder.names(_WRITERS)) - {own}:
        if (stored := folder.get(name)) is None:
            continue
        writer = json.loads(stored)
        if _runs(writer, folder) if writer["machine"] == _machine() else _beats(folder, name, stored):
            found.append(writer)
        else:
            folder.delete(name)
    return found


def _runs(writer: dict[str, Any], folder: Folder) -> bool:
    if writer["folder"] != _digest(folder):  # this is a copy of the folder that it holds
        return False
    try:
        process = psutil.Process(writer["pid"])
        return abs(process.create_time() - writer["started_s"]) < 5 and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def _beats(folder: Folder, name: str, stored: bytes) -> bool:
    deadline = time.monotonic() + _DEAD_AFTER_S
    while (now := folder.get(name)) == stored and time.monotonic() < deadline:
        time.sleep(_BEAT_S / 10)
    return now not in (stored, None)


def _digest(folder: Folder) -> str:
    return hashlib.sha256(os.fsencode(folder.location)).hexdigest()[:16]


@cache
def _machine() -> str:
    """Within which process ids mean the same: one boot, and one container."""
    return f"{Path('/proc/sys/kernel/random/boot_id').read_text().strip()} {Path('/proc/self/ns/pid').readlink()}"
