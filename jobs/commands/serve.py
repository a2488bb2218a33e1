"""`wakeline serve`: the console on a result folder."""

import os
import secrets
import socket
import threading
from contextlib import suppress
from typing import Annotated

import typer

from jobs.commands.report import Results, Tiles
from jobs.console.access import is_loopback
from jobs.console.index import refuse_if_no_results
from jobs.console.server import PORT, serving
from jobs.processes import interrupt_on_termination
from pipeline.errors import UserError
from pipeline.output.folder import Folder

_TOKEN, _SHORTEST_TOKEN = "WAKELINE_TOKEN", 16


def command(
    folder: Results,
    port: Annotated[int, typer.Option(help="0 takes any free one.")] = PORT,
    host: Annotated[str, typer.Option(help=f"Any but loopback needs a token: {_TOKEN}, or a new one.")] = "127.0.0.1",
    tiles: Tiles = None,
) -> None:
    """Serve a live map, the alert queue, and a page for each vessel and port. The folder may still be growing."""
    refuse_if_no_results(source := Folder(folder))
    given = os.environ.get(_TOKEN) or None
    if given and len(given) < _SHORTEST_TOKEN:
        raise UserError(f"{_TOKEN} must have at least {_SHORTEST_TOKEN} characters.")
    token = given or (None if is_loopback(host) else secrets.token_urlsafe(24))
    interrupt_on_termination()
    with suppress(KeyboardInterrupt), serving(source, host, port, token, tiles) as address:
        if host in ("0.0.0.0", "::"):
            address = f"http://{socket.gethostname()}:{address.rpartition(':')[2]}"
        ending = f"?token={f'<your {_TOKEN}>' if given else token}" if token else ""
        print(f"The console is at {address}{ending} (Ctrl-C stops it)", flush=True)
        threading.Event().wait()
