"""Asks the fork server for a worker, and lives as long as that does. It must start at once, so it imports little."""

import json
import os
import socket
import sys
from contextlib import suppress

BOOT = "pyflink.fn_execution.beam.beam_boot"
SOCKET = "workers"


def main() -> None:
    _, socket_folder, *arguments = sys.argv
    folder = os.environ.get("_PYTHON_WORKING_DIR") or os.path.realpath(".")  # the user's models are unpacked there
    order = {"arguments": arguments, "environment": dict(os.environ), "folder": folder}
    with socket.socket(socket.AF_UNIX) as server, suppress(OSError):
        os.chdir(socket_folder)  # a socket's whole path may have only about 100 letters
        server.connect(SOCKET)
        server.sendall(json.dumps(order).encode() + b"\n")
        if server.recv(1):
            server.recv(1)  # until the worker ends
            return
    os.chdir(folder)
    os.execv(sys.executable, [sys.executable, "-m", BOOT, *arguments])  # the server has died


if __name__ == "__main__":
    main()
