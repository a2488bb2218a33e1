"""Keeps the index and the reviews up with a folder that is being written."""

import threading
import time
from collections.abc import Callable
from datetime import datetime
from typing import Any, TypeVar

from jobs.console.columns import as_json
from jobs.console.index import Index
from jobs.console.overview import feed
from jobs.console.reviews import Reviews
from pipeline.output.folder import Folder
from pipeline.whereabouts.tails import tail_files

_LOOK_EVERY_S, _LIST_EVERY_S = 2.0, 60.0
_PRESENT_EVERY_S = 8.0
"""Some shard or other has always just published, and each new version makes every page ask again."""
Found = TypeVar("Found")


class Refresher:
    def __init__(self, folder: Folder, with_job: bool = False) -> None:
        """`with_job` says that a live job is being started beside it."""
        self.index, self._with_job = Index(folder), with_job
        self.reviews = Reviews(self.index)
        self._trouble: str | None = None
        self._answers: dict[Callable[[Index], Any], tuple[int, bytes]] = {}
        self._started_ns, self._listings = time.time_ns(), 0
        self._over, self._wanted, self._listed = threading.Event(), threading.Event(), threading.Condition()
        self._thread = threading.Thread(target=self._follow, daemon=True)

    def start(self) -> None:
        """Returns once the newest day can be shown."""
        self._steps = self.index.refresh()
        next(self._steps)
        self.reviews.refresh()
        self._thread.start()

    def close(self) -> None:
        self._over.set()
        self._wanted.set()
        if self._thread.is_alive():
            self._thread.join()
        self.index.close()

    def status(self) -> dict[str, Any]:
        found = feed(self.index)
        found["problems"] += [self._trouble] if self._trouble else []
        version = f"{self._started_ns}-{self.index.version}"
        found["is_starting"] = self._is_starting()
        return found | {"version": version, "reviews": len(self.reviews), "now": time.time_ns() // 1_000_000}

    def remembered(self, answer: Callable[[Index], Any]) -> bytes:
        """As JSON, made once for each version of the index."""
        if self._answers.get(answer, (None,))[0] != (version := self.index.version):
            self._answers[answer] = version, as_json(answer(self.index))
        return self._answers[answer][1]

    def from_files(self, read: Callable[[], Found]) -> Found:
        """A merge or an append may have replaced a file since it was listed. Then the folder is listed again."""
        try:
            return read()
        except FileNotFoundError:
            self.list_again()
            return read()

    def list_again(self) -> None:
        """Returns once the index has what is in the folder now."""
        with self._listed:
            enough = self._listings + 2  # the one under way may have begun too early
            while self._listings < enough and not self._over.is_set():
                self._wanted.set()
                self._listed.wait(_LOOK_EVERY_S)

    def _is_starting(self) -> bool:
        if not self._with_job:
            return not self.index.summary
        updated = self.index.summary.get("updated")
        return not updated or datetime.fromisoformat(updated).timestamp() < self._started_ns / 1e9

    def _follow(self) -> None:
        list_at = time.monotonic() + _LIST_EVERY_S
        while not self._over.is_set():
            try:
                self._catch_up()
                is_wanted = self._wanted.wait(_LOOK_EVERY_S)
                self._wanted.clear()
                self.reviews.refresh()
                # Every writer ends with the summary, which is far cheaper to ask for than a listing.
                is_new = (self.index.folder.summary() or {}) != self.index.summary
                if time.monotonic() > list_at - _LIST_EVERY_S + _PRESENT_EVERY_S:
                    is_new |= tail_files(self.index.folder) != self.index.tail_files
                if is_wanted or is_new or self._trouble or time.monotonic() > list_at:
                    self._steps, list_at = self.index.refresh(), time.monotonic() + _LIST_EVERY_S
                    self._catch_up()
                self._trouble = None
            except Exception as error:  # whatever it is, the page must say that it has stopped following
                self._trouble = f"The folder cannot be followed: {error}"
            with self._listed:
                self._listings += 1
                self._listed.notify_all()

    def _catch_up(self) -> None:
        for _ in self._steps:
            if self._over.is_set():
                return
