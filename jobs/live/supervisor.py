"""The command while its live job runs: it tells of restarts, and stops the job with whole tables."""

import time
from collections.abc import Callable
from contextlib import suppress

from jobs.flink.running import RunningJob
from jobs.flink.session import Session
from jobs.kafka.connector import Connector
from jobs.live.saying import say
from jobs.live.topics import Topics
from pipeline.errors import UserError
from pipeline.output.last_rows import discard_last_rows, write_last_rows
from pipeline.output.live_tables import LiveTables
from pipeline.output.outbox import OVERTAKEN

WRITER = "write tables"
_WRITER_CLOSES_S = 30


def follow(
    running: RunningJob,
    session: Session,
    connector: Connector,
    topics: Topics,
    tables: LiveTables,
    meanwhile: Callable[[], None],
) -> None:
    history, said = topics.history, set()
    try:
        say(f"Flink web UI: {running.page}\nLog: {session.log}\nCtrl-C stops it with a savepoint.")
        while not running.has_finished():
            meanwhile()
            with suppress(OSError):
                for correction in [each for each in tables.corrections.said() if each not in said]:
                    say(correction)
                    said.add(correction)
            for cause in (causes := running.new_failures()):
                if cause.startswith(OVERTAKEN):
                    running.cancel()
                    raise UserError(
                        f"{cause} Resume the newest copy of {history.folder.location}. If only the topics are ahead, "
                        "a copy of this folder can go on with a --topic-prefix of its own."
                    )
                say(f"{time.strftime('%H:%M:%S')} Restarting from the last checkpoint, because: {cause}")
            if causes:
                with suppress(UserError, OSError), connector.admin() as admin:  # Kafka or S3 may be what has failed
                    topics.report_loss(admin)
    except KeyboardInterrupt:
        say("Stopping with a savepoint. Ctrl-C again stops at once.")
        try:
            discard_last_rows(tables.folder)
            attempt = _writer_attempt(running, session)
            running.stop_with_savepoint(history.savepoints.uri)
        except (UserError, OSError, KeyboardInterrupt) as error:
            running.cancel()
            say(f"No savepoint ({str(error) or 'interrupted'}). The same command resumes from the last checkpoint.")
            return
        if not _finish_tables(tables, attempt):
            say("The last rows are in the savepoint and not yet in the tables. A resumed job writes them.")
    newest = history.newest()
    say(f"Stopped. The same command resumes from {(newest.folder if newest else history.folder).location}")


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
