"""Feeds that are plain bytes: standard input, TCP and UDP."""

import os
import select
import socket
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress

from pipeline.errors import UserError
from pipeline.feeds.settings import FeedSettings
from pipeline.feeds.source import Source

CONNECT_S, READ_BYTES = 10, 1 << 20
_DATAGRAM_BYTES, _UDP_BUFFER_BYTES = 65_535, 8 << 20


def standard_input() -> Iterator[bytes]:
    while chunk := os.read(sys.stdin.fileno(), READ_BYTES):
        yield chunk


def tcp(source: Source, settings: FeedSettings, connected: Callable[[], None]) -> Iterator[bytes]:
    with socket.create_connection((source.host, source.port), CONNECT_S) as connection:
        connected()
        connection.settimeout(settings.silence_s)
        while chunk := connection.recv(READ_BYTES):
            yield chunk


def udp(source: Source, settings: FeedSettings, tell: Callable[[str], None]) -> Iterator[bytes]:
    with socket.socket(socket.AF_INET6 if ":" in source.host else socket.AF_INET, socket.SOCK_DGRAM) as listener:
        try:
            listener.bind((source.host, source.port))
        except OSError as error:
            raise UserError(f"Cannot listen on {source}: {error.strerror}.") from error
        with suppress(OSError):  # The system may allow less.
            listener.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, _UDP_BUFFER_BYTES)
        tell(f"Listening on {source.host}:{source.port}.")
        while True:
            if not select.select([listener], [], [], settings.silence_s)[0]:
                tell(f"Nothing has arrived on {source} for {settings.silence_s:g} s. Still listening.")
            gathered = bytearray(listener.recv(_DATAGRAM_BYTES).rstrip(b"\r\n") + b"\n")
            with suppress(BlockingIOError):
                while len(gathered) < READ_BYTES:
                    gathered += listener.recv(_DATAGRAM_BYTES, socket.MSG_DONTWAIT).rstrip(b"\r\n") + b"\n"
            yield bytes(gathered)
