"""Every kind of feed, against servers on loopback that have the habits of the real ones."""

import json
import logging
import os
import socket
import ssl
import subprocess
from contextlib import closing
from datetime import timedelta
from types import SimpleNamespace

import numpy as np
import pytest

from pipeline.errors import UserError
from pipeline.feeds import receiving
from pipeline.feeds.settings import FeedSettings
from pipeline.feeds.source import KEY_VARIABLE
from pipeline.formats import ReadSettings
from pipeline.formats.feeds import messages_in, read_feed
from pipeline.formats.messages import decode_messages
from tests.feeds.servers import Mqtt, stay_silent, tcp_server, websocket_server
from tests.formats.samples import EPOCH, FIX, WHEN, result_of, sentence
from tests.formats.test_layouts import AISSTREAM

KEY = "s3cret-key"
IMPATIENT = FeedSettings(silence_s=0.5)
LOCATION = {"time": EPOCH, "sog": 10.7, "cog": 326.6, "navStat": 0, "posAcc": True, "heading": 325}
LOCATION |= {"lon": 20.345818, "lat": 60.03802}
METADATA = {"timestamp": EPOCH * 1000 + 35, "name": "EIDER", "draught": 68, "posType": 1, "type": 70}
METADATA |= {"refA": 160, "refB": 33, "refC": 20, "refD": 12}


@pytest.fixture(autouse=True)
def pauses(monkeypatch):
    """Those between connections, which are not waited for."""
    found = []

    def pause(seconds):
        found.append(seconds)
        assert len(found) < 30, "it never connects"

    monkeypatch.setattr(receiving, "time", SimpleNamespace(sleep=pause))
    return found


def read(address, count, settings=None, told=None):
    seen = []
    with closing(read_feed(address, ReadSettings(), (told if told is not None else []).append, settings)) as batches:
        while len(result_of(seen).reports) < count:
            seen.append(next(batches))
    return result_of(seen)


def sending(*texts):
    return lambda connection: [connection.send(text) for text in texts]


def test_a_websocket_subscribes_with_its_key_and_boxes_at_each_connection(monkeypatch, caplog):
    subscriptions, told = [], []

    def aisstream(connection):
        subscriptions.append(json.loads(connection.recv(3)))
        connection.send(json.dumps(AISSTREAM, indent=1).encode())
        connection.close(reason=f"Goodbye, {KEY}")

    monkeypatch.setenv(KEY_VARIABLE, KEY)
    caplog.set_level(logging.DEBUG)
    with websocket_server(aisstream, logger=logging.Logger("server", logging.CRITICAL)) as address:
        result = read(f"ws://{address}/v0/stream", 2, FeedSettings(box=["48,-6,49,-4", "-20,170,-10,-170"]), told)
    boxes = [[[48, -6], [49, -4]], [[-20, 170], [-10, 180]], [[-20, -180], [-10, -170]]]
    assert subscriptions == [{"APIKey": KEY, "BoundingBoxes": boxes}] * 2
    assert (result.column("mmsi"), result.rejects) == ([FIX["mmsi"]] * 2, [])
    assert "Goodbye" in told[1] and KEY not in f"{told} {caplog.text} {os.environ}"


def test_a_burst_of_messages_comes_in_few_batches():
    with websocket_server(sending(*[sentence()] * 3000), stay_silent) as address:
        _, chunks = receiving.receive(f"ws://{address}", FeedSettings(), print)
        counts = []
        with closing(chunks):
            for messages in messages_in(chunks):
                if sum(counts := [*counts, len(messages)]) >= 3000:
                    break
    assert sum(counts) == 3000 and len(counts) < 300


def test_a_websocket_backs_off_when_it_is_told_to(pauses):
    answers = [(503, ""), (503, ""), (429, "45"), (429, "")]

    def refuse(connection, request):
        if answers:
            status, retry_after = answers.pop(0)
            response = connection.respond(status, "")
            response.headers.update({"Retry-After": retry_after} if retry_after else {})
            return response
        return None

    with websocket_server(sending(sentence()), process_request=refuse) as address:
        read(f"ws://{address}", 2)
    assert pauses == [0.25, 0.5, 45, 60, 0.25]


def test_a_wrong_key_ends_the_command_and_is_not_shown(monkeypatch):
    monkeypatch.setenv(KEY_VARIABLE, KEY)

    def refuse(connection):
        connection.send(json.dumps({"error": f"Api Key {json.loads(connection.recv())['APIKey']} Is Not Valid"}))

    with websocket_server(refuse) as address, pytest.raises(UserError, match=r"Key \*\*\* Is Not Valid") as raised:
        read(f"ws://{address}/s3cret-path?token=s3cret", 1)
    assert "s3cret" not in str(raised.value)


@pytest.mark.parametrize("scheme", ["tcp", "ws", "mqtt"])
def test_a_connection_that_is_open_and_silent_is_made_again(scheme, pauses):
    line, told = sentence() + "\n", []
    server = {
        "tcp": lambda: tcp_server(stay_silent, stay_silent, sending(line.encode())),
        "ws": lambda: websocket_server(stay_silent, stay_silent, sending(line)),
        "mqtt": lambda: tcp_server(Mqtt([]), Mqtt([]), Mqtt([("ais/data", line)])),
    }[scheme]
    with server() as address:
        read(f"{scheme}://{address}", 1, IMPATIENT, told)
    assert "silent for 0.5 s" in told[1] and pauses[:2] == [0.25, 0.25]


def test_a_silent_udp_port_is_reported():
    with socket.socket(type=socket.SOCK_DGRAM) as sender:
        sender.bind(("127.0.0.1", 0))
        address = sender.getsockname()

    def tell(line):
        if "Nothing has arrived" in line:
            with socket.socket(type=socket.SOCK_DGRAM) as sender:
                sender.sendto(sentence().encode(), address)

    assert read(f"udp://:{address[1]}", 1, IMPATIENT, SimpleNamespace(append=tell)).column("mmsi") == [FIX["mmsi"]]


def test_ais_catcher_on_mqtt_logs_in_and_keeps_its_time_of_reception(monkeypatch):
    wrapped = {"class": "AIS", "device": "AIS-catcher", "rxtime": f"{WHEN:%Y%m%d%H%M%S}", "nmea": [sentence()]}
    broker = Mqtt([("harbour/a", json.dumps(wrapped))], KEY.encode())
    with tcp_server(broker) as address:
        monkeypatch.setenv(KEY_VARIABLE, KEY)
        assert read(f"mqtt://me@{address}/harbour/#", 1).column("timestamp") == [WHEN]
        assert broker.topics == ["harbour/#"]
        with pytest.raises(UserError, match="Not authorized") as raised:
            read(f"mqtt://me:wrong-s3cret@{address}", 1)
    assert "s3cret" not in str(raised.value)


def test_digitraffic_has_the_mmsi_in_the_topic_and_allows_five_connections_a_minute(pauses):
    messages = [("status", {"updated": EPOCH}), ("230000001/metadata", METADATA), ("230000001/location", LOCATION)]
    broker = Mqtt([(f"vessels-v2/{topic}", json.dumps(payload, indent=1)) for topic, payload in messages])
    with websocket_server(broker, subprotocols=["mqtt"]) as address:
        result = read(f"ws://{address}/mqtt", 2, IMPATIENT)
    assert broker.topics == ["vessels-v2/+/location", "vessels-v2/+/metadata", "vessels-v2/status"]
    report, static = result.reports[0], result.statics[0]
    assert (report["mmsi"], report["timestamp"], report["lat"]) == (230000001, WHEN, 60.03802)
    assert (static["mmsi"], static["timestamp"]) == (230000001, WHEN + timedelta(milliseconds=35))
    assert (static["name"], static["ship_type"], result.rejects) == ("EIDER", 70, [])
    assert pauses and min(pauses) > 60 / 5


@pytest.mark.parametrize("scheme", ["wss", "mqtt+wss"])
def test_tls_checks_the_certificate(tmp_path, monkeypatch, scheme):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    making = ["openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj", "/CN=feed"]
    making += ["-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run([*making, "-keyout", key, "-out", certificate], check=True, capture_output=True)
    (context := ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)).load_cert_chain(certificate, key)
    session = sending(sentence()) if scheme == "wss" else Mqtt([("a", sentence())])
    with websocket_server(session, ssl=context, subprotocols=["mqtt"] if "mqtt" in scheme else None) as address:
        with pytest.raises(UserError, match="certificate"):
            read(f"{scheme}://{address}/?topic=a", 1)
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        assert read(f"{scheme}://{address}/?topic=a", 1).column("mmsi") == [FIX["mmsi"]]


def test_a_line_that_is_too_long_reaches_the_job_as_one():
    messages = [each for found in messages_in([b"x" * 2_000_000, b"\n\r\n"]) for each in found]
    decoded, _ = decode_messages(messages, np.arange(1), "ais/0", ReadSettings())
    assert decoded.rejects["reason"].to_pylist() == ["too_long"] and len(messages[0]) < 1_000_000


@pytest.mark.parametrize(
    ("address", "box", "message"),
    [
        ("mqtt://me:s3cret@127.0.0.1:port", None, "HOST:PORT"),
        ("http://me:s3cret@127.0.0.1", None, "HOST:PORT"),
        ("mqtt://127.0.0.1:1/a#", None, "stands alone"),
        ("ws://127.0.0.1:1", "48,-6,49,-4", KEY_VARIABLE),
        ("tcp://127.0.0.1:1", "48,-6,49,-4", "only for a WebSocket"),
        ("ws://127.0.0.1:1", "49,-6,48,-4", "SOUTH,WEST,NORTH,EAST"),
    ],
)
def test_a_mistake_is_refused_before_any_connection(address, box, message):
    with pytest.raises(UserError, match=message) as raised:
        receiving.receive(address, FeedSettings(box=box and [box]), print)
    assert "s3cret" not in str(raised.value)
