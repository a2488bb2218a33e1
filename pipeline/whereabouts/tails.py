"""The present: the newest part of each track, which a live job has yet to write to `tracks`.

A piece of track is finished hours after it began. So each shard also publishes, in `DIR/_present/`, the pieces that it
would write if the input ended now. They are replaced three times a minute, and no result depends on them.
"""

import io
import logging
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor

import pyarrow as pa
import pyarrow.parquet as pq

from pipeline.compression.table import TRACKS
from pipeline.output.folder import Folder
from pipeline.units import MINUTE_MS, SECOND_MS

PRESENT = "_present"
_EVERY_MS = 20 * SECOND_MS
_LONGEST_PUT_OFF_MS = 2 * MINUTE_MS
_APART_MS, _TURNS = 600, 16
"""Shards take turns, since building the tails holds up labels. Turns are close, so that readers reload less."""
_ON_THE_WAY_MS, _MOST_ON_THE_WAY = 10 * MINUTE_MS, 20_000
"""A finished piece reaches the table after a checkpoint and a write. It is published meanwhile, unless there are
so many that the job must be working through a backlog."""


class TailPublisher:
    """For one shard. Files are written in a thread, so that a slow S3 does not hold up the labels."""

    def __init__(self, out: Folder, shard: int, tails: Callable[[], pa.Table | None]) -> None:
        self._folder, self._prefix, self._tails = out / PRESENT, f"{shard}-", tails
        self._finished = deque[tuple[int, pa.Table]]()
        self._thread, self._writing = ThreadPoolExecutor(1), Future[None]()
        self._writing.set_result(None)
        self._finished_rows, self._due_ms, self._is_behind = 0, 0, True
        self._put_off_ms, self._turn_ms = 0, shard % _TURNS * _APART_MS

    def follow(self, finished: Iterable[pa.Table], has_changed: bool, wall_ms: int) -> int:
        """After each batch, with the pieces that it finished. Returns how soon it must be called again, or 0."""
        for pieces in finished:
            self._finished.append((wall_ms, pieces))
            self._finished_rows += len(pieces)
        while self._finished_rows > _MOST_ON_THE_WAY or (
            self._finished and self._finished[0][0] < wall_ms - _ON_THE_WAY_MS
        ):
            self._finished_rows -= len(self._finished.popleft()[1])
        self._is_behind |= has_changed
        if self._is_behind and wall_ms >= self._due_ms and self._writing.done():
            self._writing = self._thread.submit(self._write, self._pieces(), wall_ms)
            self._due_ms, self._is_behind = wall_ms - (wall_ms - self._turn_ms) % _EVERY_MS + _EVERY_MS, False
            self._put_off_ms = 0
        return max(self._due_ms - wall_ms, SECOND_MS) if self._is_behind else 0

    def put_off(self, until_ms: int, wall_ms: int) -> None:
        """A backlog comes first, since its positions are out of date anyway. But it cannot do so for long."""
        if until_ms > wall_ms:
            self._put_off_ms = self._put_off_ms or wall_ms
            self._due_ms = max(self._due_ms, min(until_ms, self._put_off_ms + _LONGEST_PUT_OFF_MS))

    def flush(self, wall_ms: int) -> None:
        """When the job stops."""
        self._thread.submit(self._write, self._pieces(), wall_ms).result()

    def _pieces(self) -> list[pa.Table]:
        return [*(pieces for _, pieces in self._finished), self._tails() or TRACKS.schema.empty_table()]

    def _write(self, pieces: list[pa.Table], wall_ms: int) -> None:
        pq.write_table(pa.concat_tables(pieces), content := io.BytesIO(), use_dictionary=False)
        try:
            self._folder.put(name := f"{self._prefix}{wall_ms}.parquet", content.getvalue())
            for other in self._folder.names():
                if other.startswith(self._prefix) and other != name:
                    self._folder.delete(other)
        except OSError as error:  # the next try may work, and the tables' writer reports a lasting fault
            logging.getLogger(__name__).warning("The present positions were not published: %s", error)


def tail_files(folder: Folder) -> list[str]:
    """The newest of each shard."""
    return sorted({name.partition("-")[0]: name for name in folder.names(PRESENT)}.values())


def read_tails(folder: Folder) -> pa.Table:
    while True:
        try:
            parts = [TRACKS.conform(folder.read_file(name)) for name in tail_files(folder)]
            return pa.concat_tables([TRACKS.schema.empty_table(), *parts])
        except FileNotFoundError:  # replaced since it was listed
            continue


def with_tails(pieces: pa.Table, tails: pa.Table) -> pa.Table:
    """A piece that has been written takes the place of the tail that it grew from."""
    if not len(tails):
        return pieces
    keys = pa.concat_tables(rows.select(TRACKS.key) for rows in (pieces, tails)).to_pandas()
    return pa.concat_tables([pieces, tails.filter(~keys.duplicated().to_numpy()[len(pieces) :])])
