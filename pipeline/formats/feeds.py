"""Input that keeps coming: standard input, and a receiver's TCP or UDP feed."""

import os
import socket
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import chain, compress
from urllib.parse import urlsplit

import numpy as np

from pipeline.errors import UserError
from pipeline.formats.csv.delimited import CsvLayout
from pipeline.formats.layouts import text_layout
from pipeline.formats.messages import FeedUnits, NmeaStream, decode_messages
from pipeline.formats.planning import calendar_for
from pipeline.formats.records.clean import clean
from pipeline.formats.records.fields import DamageError, only_refusals
from pipeline.formats.records.values import time_column
from pipeline.formats.sampling import has_text_ids
from pipeline.formats.settings import ReadSettings
from pipeline.formats.sources.lines import Lines, blocks
from pipeline.formats.values.times import Calendar
from pipeline.reports import Decoded

STANDARD_INPUT = "-"
_READ_BYTES = 1 << 20
# A short wait after a small read lets lines gather, since each batch has a fixed cost.
_GATHER_S, _SMALL_BYTES = 0.02, 1 << 14
_FIRST_RETRY_S, _LONGEST_RETRY_S = 0.25, 30
_CONNECT_S = 10
# A connection that died without notice only ever looks silent.
_SILENCE_S = 300
_UDP_BUFFER_BYTES = 8 << 20

Tell = Callable[[str], None]


def is_feed(given: str) -> bool:
    return given in (STANDARD_INPUT, "/dev/stdin") or given.lower().startswith(("tcp://", "udp://"))


def read_feed(given: str, settings: ReadSettings, tell: Tell) -> Iterator[Decoded]:
    """Batches as they arrive. `tell` is given a line for the user about connections and corrected units."""
    if "://" not in given:
        return decode_chunks(_gathered(_standard_input()), "standard input", settings, tell, may_be_file=True)
    protocol, host, port = _address(given)
    chunks = _tcp(host, port, tell) if protocol == "tcp" else _udp(host, port, tell)
    return decode_chunks(_gathered(chunks), given, settings, tell)


def decode_chunks(
    chunks: Iterable[bytes], source: str, settings: ReadSettings, tell: Tell, may_be_file: bool = False
) -> Iterator[Decoded]:
    """Lines of NMEA or JSON. A message with no time of its own gets the time at which it arrived."""

    def locate(line: int) -> str:
        return f"{source}@{line}"

    def say_units() -> None:
        for said in units.corrections or ["its values prove to be right as they stand"]:
            tell(f"{source}: {said}.")

    found, units = blocks(chunks, size=1), FeedUnits(settings.columns, changed=say_units)
    if (first := next(found, None)) is None:
        return
    if may_be_file and (layout := _csv_layout(source, first, settings)):
        rows = layout.records(first.after(layout.header.lines), locate)
        calendar = calendar_for(source, time_column(rows.fields), layout.names, settings)
        units.any_text_ids = has_text_ids(source, rows)
        yield clean(rows, calendar, locate, units)
        yield from (clean(layout.records(lines, locate), calendar, locate, units) for lines in found)
        return
    stream = NmeaStream(Calendar(settings.date_order, settings.year))
    for lines in chain([first], found):
        texts = lines.split()
        is_filled = np.array([bool(text.strip()) for text in texts], bool)
        values, record_numbers = list(compress(texts, is_filled)), lines.record_numbers[is_filled]
        arrival_ms = np.full(len(values), time.time_ns() // 1_000_000)
        decoded, is_nmea = decode_messages(values, record_numbers, source, settings, arrival_ms, units)
        yield decoded
        if is_nmea.any():
            sentences = list(compress(values, is_nmea))
            yield stream.feed(sentences, record_numbers[is_nmea], arrival_ms[is_nmea], source, may_be_file)
        if lines.too_long:
            yield clean(only_refusals(lines.refusals(locate)), Calendar(), locate)
    yield clean(stream.finish(), Calendar(), locate)


def _csv_layout(source: str, first: Lines, settings: ReadSettings) -> CsvLayout | None:
    if first.text.lstrip().startswith(b"{") or b"*" in first.line(0):  # A feed may begin in the middle of a sentence.
        return None
    with suppress(DamageError):
        layout = text_layout(source, first.text, settings.columns)[0]
        return layout if isinstance(layout, CsvLayout) else None
    return None


def _address(given: str) -> tuple[str, str, int]:
    with suppress(ValueError):
        parts = urlsplit(given)
        if parts.port and (parts.hostname or parts.scheme == "udp") and not parts.username:
            return parts.scheme, parts.hostname or "127.0.0.1", parts.port
    raise UserError("A feed's address is tcp://HOST:PORT, udp://:PORT or udp://HOST:PORT.")


def _gathered(chunks: Iterable[bytes]) -> Iterator[bytes]:
    for chunk in chunks:
        yield chunk
        if len(chunk) < _SMALL_BYTES:
            time.sleep(_GATHER_S)


def _standard_input() -> Iterator[bytes]:
    while chunk := os.read(sys.stdin.fileno(), _READ_BYTES):
        yield chunk


def _tcp(host: str, port: int, tell: Tell) -> Iterator[bytes]:
    wait_s, was_connected = _FIRST_RETRY_S, False
    while True:
        try:
            with socket.create_connection((host, port), _CONNECT_S) as connection:
                was_connected = True
                tell(f"Connected to {host}:{port}.")
                connection.settimeout(_SILENCE_S)
                while chunk := connection.recv(_READ_BYTES):
                    wait_s = _FIRST_RETRY_S
                    yield chunk
            cause = "it closed the connection"
        except (OSError, UnicodeError) as error:
            cause = getattr(error, "strerror", None) or str(error)
            if isinstance(error, socket.gaierror | UnicodeError) and not was_connected:
                raise UserError(f"tcp://{host}:{port}: {cause}.") from error
        yield b"\n"  # Half a line must not be joined to the first of the next connection.
        tell(f"No feed from {host}:{port} ({cause}). Trying again in {wait_s:g} s.")
        time.sleep(wait_s)
        wait_s = min(2 * wait_s, _LONGEST_RETRY_S)


def _udp(host: str, port: int, tell: Tell) -> Iterator[bytes]:
    with socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET, socket.SOCK_DGRAM) as listener:
        try:
            listener.bind((host, port))
        except OSError as error:
            raise UserError(f"Cannot listen on udp://{host}:{port}: {error.strerror}.") from error
        with suppress(OSError):  # The system may allow less.
            listener.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, _UDP_BUFFER_BYTES)
        tell(f"Listening on {host}:{port}.")
        while True:
            gathered = bytearray(listener.recv(65_535).rstrip(b"\r\n") + b"\n")
            with suppress(BlockingIOError):
                while len(gathered) < _READ_BYTES:
                    gathered += listener.recv(65_535, socket.MSG_DONTWAIT).rstrip(b"\r\n") + b"\n"
            yield bytes(gathered)
