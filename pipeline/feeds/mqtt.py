"""A feed on MQTT 3.1.1, over TCP or a WebSocket."""

import re
import time
import uuid
from collections.abc import Callable, Iterator
from typing import Any
from urllib.parse import unquote

from paho.mqtt.client import Client, MQTTMessage, error_string
from paho.mqtt.enums import CallbackAPIVersion

from pipeline.errors import UserError
from pipeline.feeds.payloads import as_lines
from pipeline.feeds.settings import FeedSettings
from pipeline.feeds.sockets import CONNECT_S, READ_BYTES
from pipeline.feeds.source import RefusedError, Source

_OF_AIS_CATCHER = ["ais/#"]
_DIGITRAFFIC = "vessels-v2/"
_OF_DIGITRAFFIC = [f"{_DIGITRAFFIC}+/location", f"{_DIGITRAFFIC}+/metadata"]
# Digitraffic drops a client that gets no messages, and this topic always has some. They are not AIS.
_HEARTBEAT = f"{_DIGITRAFFIC}status"
_MMSI_IN_TOPIC = re.compile(rf"{_DIGITRAFFIC}(\d{{1,9}})/")
# It allows five connections a minute.
_DIGITRAFFIC_PAUSE_S = 15.0


def least_pause_s(source: Source) -> float:
    return _DIGITRAFFIC_PAUSE_S if _HEARTBEAT in _topics(source) else 0.0


def mqtt(source: Source, settings: FeedSettings, connected: Callable[[], None]) -> Iterator[bytes]:
    client, gathered, refusals = _client(source), bytearray(), list[OSError]()

    def on_connect(_client: Client, _own: Any, _flags: Any, answer: Any, _properties: Any) -> None:
        if answer.is_failure:
            refusals.append((ConnectionError if answer == "Server unavailable" else RefusedError)(f"it says: {answer}"))
        else:
            client.subscribe([(topic, 0) for topic in _topics(source)])

    def on_subscribe(_client: Client, _own: Any, _number: int, answers: Any, _properties: Any) -> None:
        if any(answer.is_failure for answer in answers):
            refusals.append(RefusedError("it does not allow those topics"))
        else:
            connected()

    def on_message(_client: Client, _own: Any, message: MQTTMessage) -> None:
        if message.topic != _HEARTBEAT:
            mmsi = _MMSI_IN_TOPIC.match(message.topic)
            gathered.extend(as_lines(bytes(message.payload), int(mmsi[1]) if mmsi else None))

    client.on_connect, client.on_subscribe, client.on_message = on_connect, on_subscribe, on_message
    client.connect(source.host, source.port)
    try:
        silent_at_s = time.monotonic() + settings.silence_s
        while time.monotonic() < silent_at_s:
            failure, before = client.loop(min(settings.silence_s, 1)), 0
            while not failure and before < len(gathered) < READ_BYTES:  # each call reads one message
                before, failure = len(gathered), client.loop(0)
            if gathered:
                yield bytes(gathered)
                gathered.clear()
                silent_at_s = time.monotonic() + settings.silence_s
            if refusals or failure:
                raise refusals[0] if refusals else ConnectionError(error_string(failure).rstrip(".").lower())
        raise TimeoutError
    finally:
        client.disconnect()


def _client(source: Source) -> Client:
    name, is_websocket = f"wakeline-{uuid.uuid4().hex[:12]}", "+" in source.scheme
    client = Client(
        CallbackAPIVersion.VERSION2, name, transport="websockets" if is_websocket else "tcp", reconnect_on_failure=False
    )
    client.connect_timeout = CONNECT_S
    others = "&".join(each for each in source.query.split("&") if not each.startswith("topic="))
    client.ws_set_options((source.path or "/mqtt") + f"?{others}" * bool(others), {"Digitraffic-User": "Wakeline"})
    if source.is_secure:
        client.tls_set()
    if source.user:
        client.username_pw_set(source.user, source.key or None)
    return client


def _topics(source: Source) -> list[str]:
    is_websocket = "+" in source.scheme
    given = [each.removeprefix("topic=") for each in source.query.split("&") if each.startswith("topic=")]
    given += [] if is_websocket else [source.path.removeprefix("/")]
    topics = [unquote(each) for each in given if each] or (_OF_DIGITRAFFIC if is_websocket else _OF_AIS_CATCHER)
    if not all(re.fullmatch(r"((\+|[^/+#]*)/)*(\+|#|[^/+#]*)", topic) for topic in topics):
        raise UserError("In an MQTT topic, + stands alone between slashes, and # stands alone at the end.")
    needs_heartbeat = any(topic.startswith(_DIGITRAFFIC) for topic in topics) and _HEARTBEAT not in topics
    return topics + [_HEARTBEAT] * needs_heartbeat
