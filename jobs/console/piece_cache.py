"""The newest files of `tracks`, unpacked on the local disk with each piece's box.

A question about a place touches a few pieces in every file. Unpacking a month of them takes seconds, and picking
them from files that are mapped into memory does not.
"""

import tempfile
import threading
from collections.abc import Collection
from contextlib import suppress

import pyarrow as pa

from pipeline.compression.table import TRACKS
from pipeline.output.folder import Folder
from pipeline.whereabouts.areas import with_boxes

_MOST_BYTES = 2 << 30
"""About two months of US waters."""
_SMALL_BYTES = 1 << 17
"""A live job writes thousands of small files a day. They are not worth a mapping each."""


class PieceCache:
    def __init__(self, folder: Folder) -> None:
        self._folder, self._lock = folder, threading.Lock()
        self._kept: dict[str, tuple[pa.Table, int]] = {}
        self._bytes = 0

    def read(self, name: str) -> pa.Table:
        if kept := self._kept.get(name):
            return kept[0]
        pieces = with_boxes(TRACKS.conform(self._folder.read_file(name)))
        size = pieces.get_total_buffer_size()
        with self._lock, suppress(OSError):  # with a full disk, it is only slower
            while self._bytes + size > _MOST_BYTES and (oldest := min(self._kept, default=name)) < name:
                self._bytes -= self._kept.pop(oldest)[1]
            if self._bytes + size <= _MOST_BYTES and name not in self._kept:
                self._kept[name] = (pieces if size < _SMALL_BYTES else _mapped(pieces)), size
                self._bytes += size
        return pieces

    def keep_only(self, names: Collection[str]) -> None:
        with self._lock:
            for name in self._kept.keys() - names:
                self._bytes -= self._kept.pop(name)[1]


def _mapped(rows: pa.Table) -> pa.Table:
    """The file has no name once this returns, so it goes with the last use of its rows."""
    with tempfile.NamedTemporaryFile(prefix="wakeline-console-") as file:
        with pa.ipc.new_file(file.name, rows.schema) as writer:
            writer.write_table(rows.combine_chunks())
        with pa.memory_map(file.name) as mapped:
            return pa.ipc.open_file(mapped).read_all()
