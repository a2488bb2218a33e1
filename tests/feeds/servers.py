"""Feeds on loopback. Each runs one function for each connection, in turn."""

import socket
import socketserver
import threading
from contextlib import contextmanager, suppress

from websockets.exceptions import ConnectionClosed
from websockets.sync.server import serve


@contextmanager
def _running(server, port):
    with server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"127.0.0.1:{port}"
        finally:
            server.shutdown()


def _in_turn(sessions):
    """The last one serves all later connections too."""
    left = list(sessions)

    def handle(connection):
        with suppress(OSError, ConnectionClosed):
            (left.pop(0) if left[1:] else left[0])(connection)

    return handle


class _TcpServer(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def serve_forever(self):
        super().serve_forever(0.02)


def tcp_server(*sessions):
    handle = _in_turn(sessions)
    server = _TcpServer(("127.0.0.1", 0), lambda connection, *_: handle(connection))
    return _running(server, server.server_address[1])


def websocket_server(*sessions, **options):
    server = serve(_in_turn(sessions), "127.0.0.1", 0, **options)
    return _running(server, server.socket.getsockname()[1])


def stay_silent(connection):
    while connection.recv(1000) if isinstance(connection, socket.socket) else connection.recv():
        pass


class Mqtt:
    """As much of a broker's side of MQTT 3.1.1 as a subscriber meets. The client sends under 128 bytes at once."""

    def __init__(self, messages, password=None):
        self._messages, self._password, self.topics = messages, password, []

    def __call__(self, connection):
        is_tcp = isinstance(connection, socket.socket)
        read, write = (lambda: connection.recv(1000)) if is_tcp else connection.recv, connection.send
        is_welcome = read().endswith(self._password or b"")
        write(bytes([0x20, 2, 0, 0 if is_welcome else 5]))
        if is_welcome:
            subscription, self.topics = read(), []
            rest = subscription[4:]
            while rest:
                self.topics.append(rest[2 : 2 + rest[1]].decode())
                rest = rest[3 + rest[1] :]
            write(bytes([0x90, 2 + len(self.topics), *subscription[2:4], *[0] * len(self.topics)]))
            for topic, payload in self._messages:
                body = len(topic).to_bytes(2) + topic.encode() + payload.encode()
                write(bytes([0x30, len(body) % 128 + 128, len(body) // 128]) + body)
            read()
