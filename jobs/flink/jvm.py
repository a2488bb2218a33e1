"""The JVM that builds a job and, if Flink is embedded, runs it."""

import os
import shutil
import signal
import subprocess
import time
from pathlib import Path
from typing import Any

import psutil
from pyflink import java_gateway
from pyflink.find_flink_home import _find_flink_home

from jobs.flink.class_archive import ClassArchive
from jobs.flink.libraries import S3_PLUGIN, connector_jars
from jobs.flink.patches.channels import channels_jar
from jobs.flink.patches.dead_jvm import silence_py4j
from jobs.flink.patches.fork_server import start_fork_server
from jobs.flink.patches.jvm_command import launch_jvm_with
from jobs.java import jars, java_program
from pipeline.cache import cache_folder
from pipeline.errors import UserError

_KEPT_LOGS = 20
# Beam swallows a lack of memory in its channels, and the job would then wait for ever.
_JVM_OPTIONS = "-Xmx1500m -XX:+ExitOnOutOfMemoryError -XX:+UseSerialGC"
# The JVM mostly moves large records, so its optimising compiler would take more time from the workers than it saves.
_JVM_OPTIONS += " -XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=128m"
_FOR_BATCHES = "-Xms256m"
# A restore makes the heap grow, and it gives that back.
_FOR_MESSAGES = "-Xms550m -Xmn200m -XX:MinHeapFreeRatio=20 -XX:MaxHeapFreeRatio=40 -XX:-ShrinkHeapInSteps"
# Each batch needs megabytes for a moment, and getting them anew from the system every time is slow. A backfill's
# workers keep all that they get. A stream's run for months, so each of two arenas may keep only some unused.
_MALLOC_FOR_BATCHES = "mmap_max=0 trim_threshold=0x40000000 arena_max=1"
_MALLOC_FOR_MESSAGES = "hugetlb=1 mmap_threshold=0x2000000 trim_threshold=0x4000000 arena_max=2"


def worker_variables(job: str) -> dict[str, str]:
    malloc = _MALLOC_FOR_MESSAGES if job == "stream" else _MALLOC_FOR_BATCHES
    return {
        # Else a user's own `pipeline.py` in the working folder would be imported.
        "PYTHONSAFEPATH": "1",
        # Flink's parallelism fills the cores; threads inside each worker would only fight for them.
        "OMP_NUM_THREADS": "1",
        "OPENBLAS_NUM_THREADS": "1",
        "GLIBC_TUNABLES": ":".join(f"glibc.malloc.{each}" for each in malloc.split()),
        # NumPy would ask for huge pages for a large array, of which a kernel often fills only the start.
        "NUMPY_MADVISE_HUGEPAGE": "0",
    }


class Jvm:
    """`is_embedded` if it runs the job itself. Its Python workers are then started beside it."""

    def __init__(self, job: str, scratch: Path, is_embedded: bool) -> None:
        java_program()
        self.logs, self._variables = _new_log_folder(job), worker_variables(job)
        self._is_live, self._scratch, self._is_embedded = job == "stream", scratch, is_embedded

    def start(self, with_s3: bool) -> None:
        silence_py4j()
        self._set_variables()
        if self._is_embedded:
            self._fork_server = start_fork_server(self._scratch, self.logs / "workers.out", self._ignore_signals)
        (plugins := self._scratch / "plugins").mkdir()
        if with_s3:
            (plugins / "s3").mkdir()
            (plugins / "s3" / "s3.jar").symlink_to(jars(S3_PLUGIN)[0])
        # Kafka's client registers its SASL classes for the whole JVM, so the job may not load a second copy of them.
        launch_jvm_with([channels_jar(), *(connector_jars() if self._is_live else [])], self._launch)
        try:
            jvm = java_gateway.get_gateway().jvm
        except RuntimeError as error:
            raise UserError(f"Flink did not start. It needs Java 17 or 21. {error}") from error
        if with_s3:
            _load_s3_plugin(jvm.org.apache.flink)

    def finish(self) -> None:
        """After a job that went well."""
        self._classes.save(self._process)

    def _set_variables(self) -> None:
        for name in ("FLINK_HOME", "FLINK_CONF_DIR", "FLINK_LIB_DIR", "FLINK_OPT_DIR"):  # they may be another Flink's
            os.environ.pop(name, None)
        _find_flink_home()  # the first call sets those, and the plugin folder
        options = f"{_JVM_OPTIONS} {_FOR_MESSAGES if self._is_live else _FOR_BATCHES}"
        places = f'"-Djava.io.tmpdir={self._scratch}" "-XX:ErrorFile={self.logs / "crash.log"}"'
        users_options = os.environ.get("JDK_JAVA_OPTIONS", "")
        os.environ |= self._variables | {
            # Without this, an embedded Flink runs all Python in threads of this process, under one lock.
            "_python_worker_execution_mode": "process",
            "FLINK_LOG_DIR": str(self.logs),
            "FLINK_PLUGINS_DIR": str(self._scratch / "plugins"),
            "LOG4J_PROPERTIES": str(Path(__file__).with_name("log4j.properties")),
            "JDK_JAVA_OPTIONS": f"{options} {places} {users_options}",
        }

    def _ignore_signals(self) -> None:
        """A terminal or systemd signals all of a command's processes, and a savepoint needs the JVM and its workers."""
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP) if self._is_live else (signal.SIGINT,):
            signal.signal(number, signal.SIG_IGN)

    def _launch(self, command: list[str], class_path: list[str], options: dict[str, Any]) -> subprocess.Popen[bytes]:
        self._classes = ClassArchive(command[0], class_path, self._scratch)
        command[1:1] = self._classes.options(may_record=self._is_embedded)
        with (self.logs / "jvm.out").open("wb") as output:
            options.update(stdout=output, preexec_fn=self._ignore_signals)
            self._process = subprocess.Popen(command, **options)
        return self._process


def _load_s3_plugin(flink: Any) -> None:
    """A cluster's start-up does this; an embedded Flink's does not."""
    config = flink.configuration.Configuration()
    if endpoint := os.environ.get("AWS_ENDPOINT_URL"):
        config.setString("s3.endpoint", endpoint)
        config.setString("s3.path.style.access", "true")
    flink.core.fs.FileSystem.initialize(config, flink.core.plugin.PluginUtils.createPluginManagerFromRootFolder(config))


def _new_log_folder(job: str) -> Path:
    root = cache_folder() / "logs"
    root.mkdir(parents=True, exist_ok=True)
    for old in sorted(root.iterdir())[:-_KEPT_LOGS]:
        if not psutil.pid_exists(int(pid) if (pid := old.name.rpartition("-")[2]).isdigit() else 0):
            shutil.rmtree(old, ignore_errors=True)
    folder = root / f"{time.strftime('%Y%m%d-%H%M%S')}-{job}-{os.getpid()}"
    folder.mkdir(exist_ok=True)
    return folder
