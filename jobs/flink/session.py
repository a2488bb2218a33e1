"""A Flink to run on: embedded, a cluster given by address, or the one that `flink run` was aimed at."""

import json
import os
import re
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import psutil
from py4j.protocol import Py4JError, Py4JJavaError
from pyflink import java_gateway
from pyflink.common import Configuration
from pyflink.datastream import StreamExecutionEnvironment
from pyflink.util.exceptions import JavaException

from jobs.flink.janino import pyflink_jar
from jobs.flink.jvm import Jvm, worker_variables
from jobs.flink.patches.channels import channels_jar
from jobs.flink.patches.dead_jvm import disconnect_py4j
from jobs.flink.patches.without_beam import import_without_beam
from jobs.flink.rest import Rest, cause_in
from jobs.flink.scratch import scratch_folder
from jobs.processes import free_port, kill_trees
from pipeline.errors import UserError

# Flink takes these from the client alone, though it is the cluster that knows them.
_FROM_THE_CLUSTER = ("python.executable", "python.pythonpath")
_EMBEDDED = {
    "rest.address": "127.0.0.1",
    "rest.bind-address": "127.0.0.1",
    "jobmanager.bind-host": "127.0.0.1",
    "jobmanager.rpc.address": "127.0.0.1",
    "taskmanager.bind-host": "127.0.0.1",
    "taskmanager.host": "127.0.0.1",
    "web.submit.enable": "false",
    "taskmanager.load-balance.mode": "TASKS",  # else the operators that have one task would all share a worker
    "metrics.fetcher.update-interval": "1 s",
    "taskmanager.memory.managed.size": "384m",
    "python.executable": sys.executable,
}


@dataclass(frozen=True)
class Session:
    env: StreamExecutionEnvironment
    rest: Rest
    is_embedded: bool
    is_detached: bool
    scratch: Path
    log: str

    def make_room_for(self, workers: int) -> None:
        """An embedded Flink fills its network buffers as it starts, and needs some for each pair of workers."""
        if self.is_embedded:
            size = f"{24 + workers * workers // 2}m"
            self.env.configure(configuration_of({f"taskmanager.memory.network.{end}": size for end in ("min", "max")}))


@contextmanager
def flink_session(
    job: str, cluster: str | None, settings: Mapping[str, str], *, state_on_s3: bool = False
) -> Iterator[Session]:
    """On leaving, no process that it started is left, and nothing of theirs but the log."""
    by_flink_run = "PYFLINK_GATEWAY_PORT" in os.environ
    is_embedded = cluster is None and not by_flink_run
    config = {**settings, "python.job-options": json.dumps(worker_variables(job))}
    log, last_words = "the cluster's log", ""
    if cluster is not None:
        config |= _remote(cluster)
    others = psutil.Process().children()
    import_without_beam()
    with scratch_folder() as scratch:
        try:
            if not by_flink_run:
                jvm = Jvm(job, scratch, is_embedded)
                jvm.start(with_s3=is_embedded and state_on_s3)
                last_words = f" See {jvm.logs / 'jvm.out'}"
            if is_embedded:
                port, log = str(free_port()), str(jvm.logs / "flink.log")
                config |= _EMBEDDED | {"rest.port": port, "rest.bind-port": port, "web.log.path": log}
            env = _environment(configuration_of(config), is_remote=cluster is not None)
            used = Configuration(j_configuration=env._j_stream_execution_environment.getConfiguration())
            host = used.get_string("rest.address", used.get_string("jobmanager.rpc.address", "localhost"))
            rest = Rest(f"http://{host}:{used.get_string('rest.port', '8081')}")
            if not is_embedded:
                _fit_to_cluster(used, rest)
            is_detached = by_flink_run and used.get_string("execution.attached", "true") == "false"
            yield Session(env, rest, is_embedded, is_detached, scratch, log)
            if is_embedded:
                jvm.finish()
        except (Py4JJavaError, JavaException) as error:  # its text can be had only while the JVM lives
            raise UserError(f"Flink did not take the job: {cause_in(str(error))}") from None
        except Py4JError as error:
            raise UserError(f"Lost Flink's JVM: {error}.{last_words}") from error
        finally:
            if not by_flink_run:
                disconnect_py4j()
            kill_trees(child for child in psutil.Process().children() if child not in others)
            kill_trees(_orphans(scratch))


def configuration_of(settings: Mapping[str, str]) -> Configuration:
    configuration = Configuration()
    for key, value in settings.items():
        configuration.set_string(key, value)
    return configuration


def _orphans(scratch: Path) -> Iterator[psutil.Process]:
    """Flink ends a worker by killing the script that started it. The worker is known by the JVM's environment."""
    for process in psutil.process_iter(["environ"]):
        if str(scratch) in (process.info["environ"] or {}).get("FLINK_PLUGINS_DIR", "") and process.pid != os.getpid():
            yield process


def _environment(configuration: Configuration, is_remote: bool) -> StreamExecutionEnvironment:
    """Outside `flink run`, PyFlink's own way always gives an embedded Flink."""
    if not is_remote:
        return StreamExecutionEnvironment.get_execution_environment(configuration)
    environments = java_gateway.get_gateway().jvm.org.apache.flink.streaming.api.environment
    env = StreamExecutionEnvironment(environments.StreamExecutionEnvironment(configuration._j_configuration))
    env.add_jars(pyflink_jar().as_uri())
    return env


def _fit_to_cluster(used: Configuration, rest: Rest) -> None:
    for key, value in rest.configuration().items():
        if key in _FROM_THE_CLUSTER and not used.contains_key(key):
            used.set_string(key, value)
    others = Configuration.parse_list_value(used.get_string("pipeline.jars", None))
    used.set_string("pipeline.jars", str([channels_jar().as_uri(), *others]))


def _remote(cluster: str) -> dict[str, str]:
    if not (address := re.fullmatch(r"(?:http://)?([^\s/]+):(\d{1,5})/?", cluster)):
        raise UserError(f"--cluster takes the HOST:PORT of a Flink cluster's web UI, not {cluster!r}.")
    Rest(f"http://{address[1]}:{address[2]}").check()
    return {"execution.target": "remote", "rest.address": address[1], "rest.port": address[2]}
