"""Flink's REST interface."""

import json
import re
import urllib.request
from typing import Any

from pipeline.errors import UserError

ENDED = ("FINISHED", "FAILED", "CANCELED")
WORKER_DIED = "a Python worker died; if that happens again, it may be short of memory"
# The last two are how `ServerFactory.java` fails a task.
_SIGNS_OF_DEATH = (
    r"StatusRuntimeException: CANCELLED|Multiplexer hanging up|Process died|Failed to start remote bundle"
    r"|Inbound observer closed|(?m:^(Caused by: )?java.lang.InterruptedException)"
)


class Rest:
    def __init__(self, url: str) -> None:
        self.url = url

    def call(self, path: str, method: str = "GET", body: Any = None) -> Any:
        data = None if body is None else json.dumps(body).encode()
        request = urllib.request.Request(self.url + path, data, {"Content-Type": "application/json"}, method=method)
        # Flink's own client takes no notice of proxy variables either.
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=15) as response:
            return json.load(response)

    def check(self) -> None:
        try:
            self.call("/overview")
        except (OSError, ValueError) as error:
            raise UserError(f"No Flink cluster answers at {self.url}: {getattr(error, 'reason', error)}") from error

    def configuration(self) -> dict[str, str]:
        """Empty if it does not answer: `flink run` has other ways to a cluster, or starts one itself."""
        try:
            return {entry["key"]: entry["value"] for entry in self.call("/jobmanager/config")}
        except (OSError, ValueError):
            return {}

    def running(self, name: str) -> str | None:
        """The id of the job of that name, if it has not ended."""
        jobs = self.call("/jobs/overview")["jobs"]
        return next((job["jid"] for job in jobs if job["name"] == name and job["state"] not in ENDED), None)

    def failures(self, job_id: str) -> list[tuple[int, str]]:
        """Times and causes, oldest first."""
        entries = self.call(f"/jobs/{job_id}/exceptions")["exceptionHistory"]["entries"]
        return sorted((entry["timestamp"], cause_in(entry["stacktrace"])) for entry in entries)


def cause_in(trace: str) -> str:
    """The one line that says what went wrong, out of Java's and Python's stack traces."""
    if found := re.findall(r"^pipeline\.errors\.UserError: (.*)", trace, re.MULTILINE):
        return found[-1]
    if "Traceback" in trace and (
        found := re.findall(r"^[\w.]*(?:Error|Exception): .*", trace[trace.rindex("Traceback") :], re.MULTILINE)
    ):
        return found[0]
    if re.search(r"Failed to execute the command: \S*python|No module named 'pyflink'", trace):
        return "the cluster's `python` does not have Wakeline installed (see python.executable)"
    if re.search(_SIGNS_OF_DEATH, trace):
        return WORKER_DIED
    if "Not all required tasks are currently running" in trace:
        return "the job is starting or restarting"
    causes = re.findall(r"^Caused by: (.*)", trace, re.MULTILINE) or trace.splitlines()[:1] or ["no cause was given"]
    return re.sub(r"\b(?:[a-z0-9]+\.)+(?=[A-Z])", "", causes[-1])[:500]
