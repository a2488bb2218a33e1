"""An embedded Flink's Python workers come from here, in place of PyFlink's script that starts each one anew.

A new worker would take seconds over its imports and kernels. One process does that while the JVM starts, and every
worker is a fork of it, after a restart too. Flink asks for them through `worker_order.py`.
"""

import gc
import json
import os
import runpy
import select
import shlex
import signal
import socket
import subprocess
import sys
from collections.abc import Callable
from contextlib import chdir
from importlib import import_module
from pathlib import Path

from jobs.flink.patches import worker_order


def start_fork_server(scratch: Path, log: Path, prepare: Callable[[], None]) -> subprocess.Popen[bytes] | None:
    """Before the JVM, which inherits the variable that leads here. The server ends when its standard input closes."""
    script, asking = (
        scratch / "pyflink-udf-runner.sh",
        [sys.executable, "-I", "-S", worker_order.__file__, str(scratch)],
    )
    script.write_text(f'#!/bin/sh\nexec {shlex.join(asking)} "$@"\n')
    script.chmod(0o700)
    if not os.access(script, os.X_OK):  # a disk that is mounted `noexec`
        return None
    os.environ["PYFLINK_UDF_RUNNER_DIR"] = str(scratch)
    with socket.socket(socket.AF_UNIX) as orders, log.open("wb") as output:
        with chdir(scratch):
            orders.bind(worker_order.SOCKET)
        orders.listen(socket.SOMAXCONN)
        command, passed = [sys.executable, "-m", __name__, str(orders.fileno())], [orders.fileno()]
        return subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=output, stderr=output, pass_fds=passed, preexec_fn=prepare
        )


def _serve(orders: socket.socket) -> socket.socket:
    """Returns only in a fork, with the connection of the order that it is for."""
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # so that ended workers leave no zombies
    while sys.stdin not in select.select([orders, sys.stdin], [], [])[0]:
        connection, _ = orders.accept()
        if os.fork() == 0:
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            orders.close()
            return connection
        connection.close()
    sys.exit()


def _work(connection: socket.socket) -> None:
    with connection, connection.makefile() as lines:
        order = json.loads(lines.readline())
        os.environ |= order["environment"]
        os.chdir(order["folder"])
        sys.argv[1:] = order["arguments"]
        connection.sendall(b"!")
        runpy.run_module(worker_order.BOOT, run_name="__main__", alter_sys=True)


if __name__ == "__main__":
    gc.disable()  # imports leave little garbage, and much to search through
    import_module("jobs.flink.patches.preloading").preload()
    gc.freeze()  # or a worker's collections would write to every page that it shares
    gc.enable()
    _work(_serve(socket.socket(fileno=int(sys.argv[1]))))
