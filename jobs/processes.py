"""Child processes, ports and signals."""

import signal
import socket
from collections.abc import Iterable
from contextlib import suppress

import psutil

from pipeline.errors import UserError


def free_port(wanted: int = 0) -> int:
    """`wanted` if nothing listens there on loopback; any free port for 0."""
    with socket.socket() as probe:
        probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            probe.bind(("127.0.0.1", wanted))
        except (OSError, OverflowError) as error:
            raise UserError(f"Cannot listen on port {wanted}: {error}") from error
        return probe.getsockname()[1]


def port_or_any(wanted: int) -> int:
    """`wanted` if it is free, or else 0, which asks the system for any port."""
    try:
        return free_port(wanted)
    except UserError:
        return 0


def interrupt_on_termination() -> None:
    """Make SIGTERM and a closed terminal clean up as Ctrl-C does."""
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # respect nohup
            signal.signal(number, signal.default_int_handler)


def kill_trees(roots: Iterable[psutil.Process]) -> None:
    doomed = []
    for root in roots:
        with suppress(psutil.NoSuchProcess):
            root.suspend()  # or it could start another child between the listing and the kill
            doomed += [root, *root.children(recursive=True)]
    for process in doomed:
        with suppress(psutil.NoSuchProcess):
            process.kill()
    psutil.wait_procs([process for process in doomed if process in psutil.Process().children()], timeout=5)
