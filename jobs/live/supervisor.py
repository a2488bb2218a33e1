"""The command while its live job runs: it tells of trouble, and stops the job with whole tables."""

import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from jobs.flink.running import RunningJob
from jobs.flink.session import Session
from jobs.live.disks import why_checkpoints_fail
from jobs.live.history import History
from jobs.live.saying import say, say_timed
from pipeline.errors import UserError
from pipeline.output.folder import Folder
from pipeline.output.last_rows import discard_last_rows, write_last_rows
from pipeline.output.live_tables import REPLACED, LiveTables
from pipeline.output.outbox import OVERTAKEN

WRITER = "write tables"
_WRITER_CLOSES_S = 30
_OVERLAP = "Reports that the backfill already had are left out. summary.json counts them as overlap."


def follow(
    running: RunningJob,
    session: Session,
    history: History,
    tables: LiveTables,
    meanwhile: Callable[[], None],
    is_resumable: bool,
) -> None:
    news = _News(running, session, history, tables)
    try:
        say(f"Flink web UI: {running.page}\nLog: {session.log}\nCtrl-C stops it with a savepoint.")
        while not running.has_finished():
            meanwhile()
            try:
                news.tell()
            except UserError:
                running.cancel()
                raise
    except KeyboardInterrupt:
        say("Stopping with a savepoint. Ctrl-C again stops at once.")
        try:
            discard_last_rows(tables.folder)
            attempt = _writer_attempt(running, session)
            running.stop_with_savepoint(history.savepoints.uri)
        except (UserError, OSError, KeyboardInterrupt) as error:
            running.cancel()
            advice = " The same command resumes from the last checkpoint." * is_resumable
            say(f"No savepoint ({str(error) or 'interrupted'}).{advice}")
            return
        if not _finish_tables(tables, attempt):
            say("The last rows are not in the tables." + " A resumed job writes them." * is_resumable)
    newest = history.newest()
    advice = f" The same command resumes from {(newest.folder if newest else history.folder).location}"
    say("Stopped." + advice * is_resumable)


class _News:
    """What the operator should hear while the job runs. Raises if the job must not go on."""

    def __init__(self, running: RunningJob, session: Session, history: History, tables: LiveTables) -> None:
        self._running, self._history, self._tables = running, history, tables
        self._written_to = [history.checkpoints / running.id, *[Folder(str(session.scratch))] * session.is_embedded]
        self._said, self._failed_checkpoints = set[str](), 0
        self._lost, self._overlap = (self._summary().get(name, 0) for name in ("messages_lost", "overlap"))

    def tell(self) -> None:
        summary = self._summary()
        overlap = [_OVERLAP] * (summary.get("overlap", 0) > self._overlap)
        with suppress(OSError):
            self._tables.folder.check_leases()
            for line in [*self._tables.corrections.said(), *summary.get("failed_rules", ()), *overlap]:
                if line not in self._said:
                    say(line)
                    self._said.add(line)
        if (lost := summary.get("messages_lost", 0)) > self._lost:
            self._lost = lost
            say_timed(
                f"{lost:,} messages are lost so far: Kafka deleted them before the job read them. "
                "Raise the topic's retention, or --parallelism if the job falls behind."
            )
        if (failed := self._running.failed_checkpoints()) > self._failed_checkpoints:
            self._failed_checkpoints = failed
            if fault := why_checkpoints_fail(self._written_to):
                say_timed(f"A checkpoint failed, and {fault}.")
        for cause in self._running.new_failures():
            self._tell_of_restart(cause)

    def _tell_of_restart(self, cause: str) -> None:
        if REPLACED in cause:
            raise UserError(cause)
        if cause.startswith(OVERTAKEN):
            raise UserError(
                f"{cause} Resume the newest copy of {self._history.folder.location}. If only the topics are ahead, "
                "a copy of this folder can go on with a --topic-prefix of its own."
            )
        if "checkpoint tolerable failure threshold" in cause and (fault := why_checkpoints_fail(self._written_to)):
            cause = f"checkpoints keep failing, and {fault}"
        say_timed(f"Restarting from the last checkpoint, because: {cause}")

    def _summary(self) -> dict[str, Any]:
        with suppress(OSError, UserError):
            return self._tables.folder.summary() or {}
        return {}


def _writer_attempt(running: RunningJob, session: Session) -> int:
    job = f"/jobs/{running.id}"
    vertex = next(each["id"] for each in session.rest.call(job)["vertices"] if each["name"].startswith(WRITER))
    return session.rest.call(f"{job}/vertices/{vertex}")["subtasks"][0]["attempt"]


def _finish_tables(tables: LiveTables, attempt: int) -> bool:
    """A worker closes its functions a moment after their job has ended."""
    deadline = time.monotonic() + _WRITER_CLOSES_S
    with suppress(KeyboardInterrupt):
        while time.monotonic() < deadline:
            if write_last_rows(tables, attempt):
                return True
            time.sleep(0.1)
    return False
