"""One writer a folder.

The holder is named in a file, which it reads before each of its writes: one that has been replaced stops. On a local
disk, a file lock says who may write that file. On S3 it is written conditionally, and is rewritten as a heartbeat so
that a dead holder can be told from a living one. Nothing depends on the time of day.
"""

import json
import os
import socket
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from itertools import count
from pathlib import Path
from typing import Any

import psutil
from filelock import FileLock, Timeout

from pipeline.errors import UserError
from pipeline.output.disk import make_folders
from pipeline.output.folder import Folder

_WRITERS, _HOLDER, _LOCK = ".writers", "holder.json", ".lock"
_BEAT_S, _DEAD_AFTER_S, _POLL_S = 5.0, 30.0, 0.1

Holder = dict[str, Any]


class _HeldError(Exception):
    """Its argument is the holder."""


@contextmanager
def lease(folder: Folder, command: str, wait_s: float = 0) -> Iterator[None]:
    """Refuses if another command holds the folder. A folder that is made here is removed again if it stays empty."""
    folder.refuse_if_file()
    # Not `folder / _WRITERS`: a lease is given back even when another one on the folder has been lost.
    writers, deadline = Folder(f"{folder.location}/{_WRITERS}"), time.monotonic() + wait_s
    own = {"command": command, "host": socket.gethostname(), "machine": _machine(), "pid": os.getpid()}
    own["token"] = uuid.uuid4().hex

    def check() -> None:
        if not _is_held_by(own, writers):
            raise UserError(f"`{command}` has lost its hold on {folder.location} to another writer, so it has stopped.")

    with ExitStack() as held:
        if folder.is_local and not Path(folder.location).exists():
            held.callback(folder.remove_if_empty)
        while True:
            try:
                held.enter_context((_locked if folder.is_local else _beating)(writers, own))
                break
            except _HeldError as error:
                if time.monotonic() >= deadline:
                    raise UserError(f"{_in_words(*error.args)} is using {folder.location}.") from None
                time.sleep(_POLL_S)
            except OSError as error:
                raise UserError(f"Cannot write to {folder.location}: {error.strerror or error}") from error
        folder.leases.append(check)
        held.callback(folder.leases.remove, check)
        yield


@contextmanager
def _locked(writers: Folder, own: Holder) -> Iterator[None]:
    lock = FileLock(Path(writers.location, _LOCK), blocking=False, thread_local=False)
    while not lock.is_locked:
        try:
            make_folders([Path(writers.location)])
            lock.acquire()
        except Timeout:
            raise _HeldError(_parsed(writers.get(_HOLDER))) from None
        except FileNotFoundError:  # the last holder has just removed the folder
            continue
    try:
        _clear_older_leases(writers)
        writers.put(_HOLDER, json.dumps(own).encode())
        yield
    finally:
        with suppress(OSError):
            if _is_held_by(own, writers) or not writers.names():
                writers.delete(_HOLDER, _LOCK)
        lock.release()
        writers.remove_if_empty()


@contextmanager
def _beating(writers: Folder, own: Holder) -> Iterator[None]:
    from pipeline.output.bucket import Bucket  # boto3 is slow to import

    bucket, path, beats, over = Bucket(writers.location), f"{writers.location}/{_HOLDER}", count(), threading.Event()

    def write_if(may_replace: Callable[[bytes | None], bool]) -> None:
        try:
            stored, tag = bucket.get_tagged(path)
        except FileNotFoundError:
            stored, tag = None, None
        if may_replace(stored):
            bucket.put_if(path, json.dumps(own | {"beat": next(beats)}).encode(), tag)

    def keep_beating() -> None:
        while not over.wait(_BEAT_S):
            with suppress(OSError):
                write_if(lambda stored: _parsed(stored).get("token") == own["token"])

    _clear_older_leases(writers)
    heart = threading.Thread(target=keep_beating, daemon=True)
    try:
        while True:
            write_if(lambda stored: not _lives(writers, _HOLDER, stored))
            if (holder := _parsed(writers.get(_HOLDER))).get("token") == own["token"]:
                break
            if holder:
                raise _HeldError(holder)
        heart.start()
        yield
    finally:
        over.set()
        if heart.is_alive():
            heart.join()
        with suppress(OSError):
            if _is_held_by(own, writers):
                writers.delete(_HOLDER)


def _clear_older_leases(writers: Folder) -> None:
    """Each writer of release 0.2 has a file of its own, with a heartbeat. One may still be running."""
    for name in set(writers.names()) - {_HOLDER}:
        if _lives(writers, name, stored := writers.get(name)):
            raise _HeldError(_parsed(stored))
        writers.delete(name)


def _lives(writers: Folder, name: str, stored: bytes | None) -> bool:
    """Whether the holder that wrote this goes on writing. Its heartbeat decides, unless its process is gone."""
    holder, deadline = _parsed(stored), time.monotonic() + _DEAD_AFTER_S
    while holder and (holder.get("machine") != _machine() or _runs(holder["pid"])) and time.monotonic() < deadline:
        time.sleep(_POLL_S)
        if (now := writers.get(name)) != stored:
            return now is not None
    return False


def _runs(pid: int) -> bool:
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def _is_held_by(own: Holder, writers: Folder) -> bool:
    return _parsed(writers.get(_HOLDER)).get("token") == own["token"]


def _parsed(stored: bytes | None) -> Holder:
    """A file that is absent or damaged names nobody."""
    try:
        return json.loads(stored or b"")
    except ValueError:
        return {}


def _in_words(holder: Holder) -> str:
    return "Another `{command}` (process {pid} on {host})".format(**holder) if holder else "Another command"


@cache
def _machine() -> str:
    """Within which process ids mean the same: one boot, and one container."""
    return f"{Path('/proc/sys/kernel/random/boot_id').read_text().strip()} {Path('/proc/self/ns/pid').readlink()}"
