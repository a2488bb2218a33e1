"""One real Apache Kafka broker, in KRaft mode, on loopback."""

import ctypes
import os
import signal
import subprocess
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Self

import javaproperties

from jobs.java import jars, java_program
from jobs.processes import free_port
from pipeline.errors import UserError

_JARS = ("org.apache.kafka:kafka_2.13:4.1.1", "org.slf4j:slf4j-simple:1.7.36")
_HEAP = "-Xms160m", "-Xmn48m", "-Xmx512m"
_JVM_OPTIONS = (*_HEAP, "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-Djava.net.preferIPv4Stack=true")
_CLUSTER_ID = "d2FrZWxpbmUtYnJva2VyMA"
_START_S = 120
_PRCTL, _SET_PARENT_DEATH_SIGNAL = getattr(ctypes.CDLL(None), "prctl", None), 1


def _follow_only_its_owner() -> None:
    """Ctrl-C and systemd signal all of a command's processes, but a job needs its broker for the last savepoint.

    So it is stopped with SIGHUP. On Linux it also dies with a killed owner, or it would keep its folder locked.
    """
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    signal.signal(signal.SIGHUP, signal.SIG_DFL)
    if _PRCTL:
        _PRCTL(_SET_PARENT_DEATH_SIGNAL, signal.SIGKILL)


class Broker:
    """Its topics live in `folder`, so it can be stopped and started again. Start it from the main thread."""

    def __init__(self, folder: Path, port: int = 0, settings: Mapping[str, str] | None = None) -> None:
        self.address = f"127.0.0.1:{free_port(port)}"
        self.log = folder / "broker.log"
        self._folder = folder
        self._process: subprocess.Popen[bytes] | None = None
        controller, extra = f"127.0.0.1:{free_port()}", dict(settings or {})
        listeners = [f"PLAINTEXT://{self.address}", *filter(None, [extra.pop("listeners", "")])]
        self._settings = {
            "process.roles": "broker,controller",
            "node.id": "1",
            "controller.quorum.voters": f"1@{controller}",
            "controller.listener.names": "CONTROLLER",
            "listener.security.protocol.map": "CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT,SASL_SSL:SASL_SSL",
            "listeners": ",".join([*listeners, f"CONTROLLER://{controller}"]),
            "advertised.listeners": ",".join(listeners),
            "log.dirs": str(folder / "topics"),
            "num.partitions": "2",
            "offsets.topic.replication.factor": "1",
            "offsets.topic.num.partitions": "1",
            "transaction.state.log.replication.factor": "1",
            "transaction.state.log.min.isr": "1",
            "transaction.state.log.num.partitions": "1",
            "group.initial.rebalance.delay.ms": "0",
            "log.cleaner.dedupe.buffer.size": str(8 << 20),
            **extra,
        }

    def __enter__(self) -> Self:
        try:
            self.start()
        except BaseException:
            self.stop()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def start(self) -> None:
        classes = os.pathsep.join(map(str, jars(*_JARS, with_dependencies=True)))
        java, settings = [java_program(), *_JVM_OPTIONS, "-cp", classes], self._folder / "broker.properties"
        self._folder.mkdir(parents=True, exist_ok=True)
        settings.write_text(javaproperties.dumps(self._settings))
        with self.log.open("wb") as log:
            if not (self._folder / "topics" / "meta.properties").exists():
                formatting = ["kafka.tools.StorageTool", "format", "-t", _CLUSTER_ID, "-c", str(settings)]
                subprocess.run([*java, *formatting], stdout=log, stderr=log, check=False)
            self._process = subprocess.Popen(
                [*java, "kafka.Kafka", str(settings)],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                process_group=0,
                preexec_fn=_follow_only_its_owner,
            )
        deadline = time.monotonic() + _START_S
        while "Kafka Server started" not in (said := self.log.read_text(errors="replace")):
            if self._process.poll() is not None or time.monotonic() > deadline:
                causes = [line for line in said.splitlines() if "Exception" in line or "Error" in line]
                raise UserError(f"The broker did not start: {causes[-1] if causes else said[-500:]}")
            time.sleep(0.1)

    @property
    def is_running(self) -> bool:
        return self._process is not None and self._process.poll() is None

    def wait(self) -> None:
        if self._process is not None and self._process.wait():
            raise UserError(f"The broker stopped: {self.log.read_text(errors='replace')[-500:]}")

    def kill(self) -> None:
        if self._process is not None:
            self._process.kill()
            self._process.wait()

    def stop(self) -> None:
        if self._process is not None:
            self._process.send_signal(signal.SIGHUP)
            try:
                self._process.wait(20)
            except subprocess.TimeoutExpired:
                self.kill()
