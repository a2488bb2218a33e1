"""A submitted job: its state, its failures, and stopping it."""

import time
from contextlib import suppress
from typing import Any

from py4j.protocol import Py4JJavaError
from pyflink.util.exceptions import JavaException

from jobs.flink.rest import ENDED, cause_in
from jobs.flink.session import Session
from pipeline.errors import UserError

_LOST_AFTER_S = 120


class RunningJob:
    def __init__(self, session: Session, job_id: str, result: Any = None) -> None:
        """An embedded Flink shuts down with its job and cannot be asked afterwards: `result` is its Java future."""
        self._session, self.id, self._result = session, job_id, result
        self._seen_failure_ms, self._heard_s = 0, time.monotonic()

    @classmethod
    def submit(cls, session: Session, name: str) -> "RunningJob":
        client = session.env.execute_async(name)
        result = client._j_job_client.getJobExecutionResult() if session.is_embedded else None
        return cls(session, str(client.get_job_id()), result)

    @classmethod
    def find(cls, session: Session, name: str) -> "RunningJob | None":
        job_id = None if session.is_embedded else session.rest.running(name)
        return cls(session, job_id) if job_id else None

    @property
    def page(self) -> str:
        return f"{self._session.rest.url}/#/job/running/{self.id}/overview"

    def has_finished(self) -> bool:
        """Raises with the cause if it has ended in any other way."""
        if self._session.is_embedded:
            try:
                return bool(self._result.isDone() and self._result.get())
            except (Py4JJavaError, JavaException) as error:
                raise self._failed("FAILED", cause_in(str(error))) from error
        try:
            state = self._session.rest.call(f"/jobs/{self.id}/status")["status"]
        except OSError as error:
            if time.monotonic() - self._heard_s > _LOST_AFTER_S:
                raise UserError(f"Lost the cluster at {self._session.rest.url}: {error}") from error
            return False
        self._heard_s = time.monotonic()
        if state in ENDED and state != "FINISHED":
            failures = self._session.rest.failures(self.id) if state == "FAILED" else []
            raise self._failed(state, failures[-1][1] if failures else "")
        return state == "FINISHED"

    def new_failures(self) -> list[str]:
        """Why it has restarted since the last call."""
        with suppress(OSError):
            if new := [each for each in self._session.rest.failures(self.id) if each[0] > self._seen_failure_ms]:
                self._seen_failure_ms = new[-1][0]
                return [cause for _, cause in new]
        return []

    def failed_checkpoints(self) -> int:
        with suppress(OSError):
            return self._session.rest.call(f"/jobs/{self.id}/checkpoints")["counts"]["failed"]
        return 0

    def stop_with_savepoint(self, target: str) -> None:
        """Raises if none could be taken, as while the job is restarting."""
        rest, path = self._session.rest, f"/jobs/{self.id}"
        how = {"targetDirectory": target, "formatType": "NATIVE", "drain": True}  # which tells the shards of the stop
        request = rest.call(f"{path}/stop", "POST", how)["request-id"]
        while not self.has_finished():
            with suppress(OSError):
                if failure := (rest.call(f"{path}/savepoints/{request}")["operation"] or {}).get("failure-cause"):
                    raise UserError(cause_in(failure["stack-trace"]))
            time.sleep(0.2)

    def cancel(self) -> None:
        """Wait until a cluster's workers have stopped writing. An embedded Flink is simply killed."""
        if not self._session.is_embedded:
            with suppress(OSError, UserError):
                self._session.rest.call(f"/jobs/{self.id}?mode=cancel", "PATCH")
                while not self.has_finished():
                    time.sleep(0.2)

    def _failed(self, state: str, cause: str) -> UserError:
        if state == "CANCELED" or "JobCancellationException" in cause:
            return UserError("The job was cancelled.")
        return UserError(f"The job failed: {cause}\nDetails are in {self._session.log}")
