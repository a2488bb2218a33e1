"""Any feed as chunks of text. A connection that ends or falls silent is made again, with growing pauses."""

import socket
import ssl
import time
from collections.abc import Callable, Iterator

from pipeline.errors import UserError
from pipeline.feeds import sockets
from pipeline.feeds.mqtt import least_pause_s, mqtt
from pipeline.feeds.settings import FeedSettings
from pipeline.feeds.source import KEY_VARIABLE, STANDARD_INPUT, BusyError, RefusedError, Source
from pipeline.feeds.websocket import websocket

Tell = Callable[[str], None]
Connect = Callable[[Source, FeedSettings, Callable[[], None]], Iterator[bytes]]

_FIRST_PAUSE_S, _LONGEST_PAUSE_S = 0.25, 30.0
# Before the first message these mean a mistake of the user's. Later they mean a fault that may pass.
_MISTAKES = (RefusedError, socket.gaierror, UnicodeError, ssl.SSLCertVerificationError)


def receive(given: str, settings: FeedSettings, tell: Tell) -> tuple[str, Iterator[bytes]]:
    """The feed's name, which is safe to show, and its chunks. `tell` gets a line for the user about each connection."""
    if given in STANDARD_INPUT:
        return "standard input", sockets.standard_input()
    source = Source.of(given)
    is_subscription = source.scheme in ("ws", "wss") and not source.user
    if is_subscription and not source.key and (settings.box or source.host.endswith("aisstream.io")):
        raise UserError(f"Put your API key for {source} into the environment variable {KEY_VARIABLE}.")
    if settings.box and not is_subscription:
        raise UserError("--box is only for a WebSocket that takes an API key, such as aisstream.io.")
    if source.scheme == "udp":
        return str(source), sockets.udp(source, settings, tell)
    if source.scheme.startswith("mqtt"):
        return str(source), _reconnecting(mqtt, source, settings, tell, least_pause_s(source))
    return str(source), _reconnecting(sockets.tcp if source.scheme == "tcp" else websocket, source, settings, tell)


def _reconnecting(
    connect: Connect, source: Source, settings: FeedSettings, tell: Tell, least_s: float = 0
) -> Iterator[bytes]:
    first_s = pause_s = max(_FIRST_PAUSE_S, least_s)
    has_worked = is_connected = False

    def connected() -> None:
        nonlocal is_connected
        is_connected = True
        tell(f"Connected to {source}.")

    while True:
        is_connected, cause = False, "it closed the connection"
        try:
            for chunk in connect(source, settings, connected):
                has_worked, pause_s = True, first_s
                yield chunk
        except (OSError, UnicodeError) as error:
            cause = source.without_secrets(getattr(error, "strerror", None) or str(error) or "it does not answer")
            if isinstance(error, _MISTAKES) and not has_worked:
                advice = f" Check the login and {KEY_VARIABLE}." * isinstance(error, RefusedError)
                raise UserError(f"Cannot use {source} ({cause}).{advice}") from None
            if isinstance(error, TimeoutError) and is_connected:  # a quiet harbour is not a reason to stay away
                cause, pause_s = f"it has been silent for {settings.silence_s:g} s", first_s
            if isinstance(error, BusyError):
                pause_s = max(pause_s, error.wait_s)
        yield b"\n"  # Half a line must not be joined to the first of the next connection.
        tell(f"No feed from {source} ({cause}). Trying again in {pause_s:g} s.")
        time.sleep(pause_s)
        pause_s = min(2 * pause_s, _LONGEST_PAUSE_S)
