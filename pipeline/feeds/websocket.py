"""A feed on a WebSocket. With a key and no user name, it subscribes in the way of aisstream.io."""

import logging
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from http import HTTPStatus
from typing import Any

import orjson
from websockets.exceptions import ConnectionClosed, InvalidStatus, WebSocketException
from websockets.headers import build_authorization_basic
from websockets.http11 import Response
from websockets.sync.client import ClientConnection, connect

from pipeline.feeds.payloads import as_lines
from pipeline.feeds.settings import FeedSettings
from pipeline.feeds.sockets import CONNECT_S, READ_BYTES
from pipeline.feeds.source import BusyError, RefusedError, Source

_BUSY_S, _MOST_BUSY_S = 60, 3600
_QUEUED_MESSAGES = 4096
_ERROR = re.compile(rb'\s*\{\s*"error"\s*:\s*"([^"]*)', re.IGNORECASE)
# The library would log each frame, the one with the key too.
_NO_LOG = logging.Logger(__name__, logging.CRITICAL + 1)


def websocket(source: Source, settings: FeedSettings, connected: Callable[[], None]) -> Iterator[bytes]:
    login = {"Authorization": build_authorization_basic(source.user, source.key)} if source.user else None
    address = f"{source}{source.path}" + f"?{source.query}" * bool(source.query)
    limits: dict[str, Any] = {"open_timeout": CONNECT_S, "close_timeout": 1, "max_queue": _QUEUED_MESSAGES}
    try:
        with connect(address, additional_headers=login, logger=_NO_LOG, **limits) as connection:
            if source.key and not source.user:
                connection.send(orjson.dumps({"APIKey": source.key, "BoundingBoxes": settings.boxes()}).decode())
            connected()
            while True:
                yield from _waiting(connection, settings.silence_s)
    except InvalidStatus as error:
        raise _error_for(error.response) from None
    except ConnectionClosed as error:
        if error.rcvd and error.rcvd.reason:
            raise ConnectionError(f"it closed the connection: {error.rcvd.reason}") from None
    except WebSocketException as error:
        raise ConnectionError(str(error)) from None


def _waiting(connection: ClientConnection, silence_s: float) -> Iterator[bytes]:
    """All the messages that have come, as one chunk. Then the error that the last one may be."""
    gathered, message = bytearray(), connection.recv(silence_s, decode=False)
    with suppress(TimeoutError, ConnectionClosed):
        while not (error := _ERROR.match(message)):
            gathered += as_lines(message)
            if len(gathered) >= READ_BYTES:
                break
            message = connection.recv(0, decode=False)
    if gathered:
        yield bytes(gathered)
    if error:
        cause = f"it says: {error[1].decode(errors='replace')}"
        raise RefusedError(cause) if "key" in cause.lower() else ConnectionError(cause)


def _error_for(response: Response) -> OSError:
    if response.status_code == HTTPStatus.TOO_MANY_REQUESTS:
        asked = next(iter(response.headers.get_all("Retry-After")), "")
        return BusyError(min(float(asked), _MOST_BUSY_S) if asked.isdecimal() else _BUSY_S)
    is_refusal = response.status_code in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN)
    return (RefusedError if is_refusal else ConnectionError)(f"it answers with HTTP {response.status_code}")
