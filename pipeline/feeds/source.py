"""A feed's address and login, and the ways in which a connection to it can end."""

import os
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Self
from urllib.parse import unquote, urlsplit

from pipeline.errors import UserError

ADDRESS_VARIABLE, KEY_VARIABLE = "WAKELINE_FEED", "WAKELINE_FEED_KEY"
STANDARD_INPUT = ("-", "/dev/stdin")
_PORTS = {"tcp": 0, "udp": 0, "ws": 80, "wss": 443, "mqtt": 1883, "mqtts": 8883, "mqtt+ws": 80, "mqtt+wss": 443}
_FORMS = (
    "A feed's address is tcp://HOST:PORT, udp://:PORT, udp://HOST:PORT, ws://HOST/PATH, mqtt://HOST/TOPIC or "
    "mqtt+ws://HOST/PATH. For TLS, use wss, mqtts or mqtt+wss."
)


class RefusedError(OSError):
    """The feed does not accept the login or the subscription."""


class BusyError(OSError):
    """The feed asks to be left alone for a while."""

    def __init__(self, wait_s: float) -> None:
        super().__init__("it has had too many requests")
        self.wait_s = wait_s


def is_feed(given: str) -> bool:
    return given in STANDARD_INPUT or ("://" in given and given.partition("://")[0].lower() in _PORTS)


@dataclass(frozen=True)
class Source:
    """Its `str` is safe to show. A path or a query may hold a token, so it leaves those out."""

    scheme: str
    host: str
    port: int
    path: str = field(repr=False)
    query: str = field(repr=False)
    user: str = field(repr=False)
    key: str = field(repr=False)
    """A password, or an API key."""

    @classmethod
    def of(cls, given: str) -> Self:
        """It takes the two variables out of the environment, so that no other process inherits or logs them."""
        os.environ.pop(ADDRESS_VARIABLE, None)
        key = os.environ.pop(KEY_VARIABLE, "").strip()
        with suppress(ValueError, KeyError):
            parts = urlsplit(given, allow_fragments=False)  # in MQTT, # is a wildcard
            port, host = parts.port or _PORTS[parts.scheme], parts.hostname or "127.0.0.1" * (parts.scheme == "udp")
            is_plain = parts.scheme in ("tcp", "udp")
            if parts.scheme in _PORTS and host and port and not (is_plain and parts.username):
                # Services publish the address of MQTT over a WebSocket in this form.
                is_mqtt = parts.scheme in ("ws", "wss") and parts.path.rstrip("/").endswith("/mqtt")
                login = unquote(parts.username or ""), unquote(parts.password or "") or key
                return cls("mqtt+" * is_mqtt + parts.scheme, host, port, parts.path, parts.query, *login)
        raise UserError(_FORMS)

    @property
    def is_secure(self) -> bool:
        return self.scheme in ("wss", "mqtts", "mqtt+wss")

    def without_secrets(self, text: str) -> str:
        """For what a library or a server says, which may quote the request."""
        for secret in filter(None, (self.key, self.query, self.path.rstrip("/"))):
            text = text.replace(secret, "***")
        return "".join(filter(str.isprintable, text))[:300]

    def __str__(self) -> str:
        return f"{self.scheme}://{f'[{self.host}]' if ':' in self.host else self.host}:{self.port}"
