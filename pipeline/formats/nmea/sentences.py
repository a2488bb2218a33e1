"""One line of NMEA 0183 taken apart: the sentence, and the time and station that feeds put around it."""

import re
from datetime import UTC, datetime
from functools import lru_cache, reduce
from operator import xor
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from pipeline.formats.values.times import EARLIEST_EPOCH_S, Calendar, times_ms

# A fragment, or a group's time, waits this many lines for the rest. That bounds a stream's state.
MEMORY_LINES = 200
# Gives one match for every line: a logger's prefix, tag blocks, and then an AIS sentence or whatever else is there.
# The usual tag block, of a station and a time in seconds, has its own groups, which spare it `tags_of`.
LINE = re.compile(
    rb"([^!$\\\n]*+)(\\((?:s:[\w.-]*+,)?c:([1-9]\d{9})\*[0-9A-F]{2})\\(?=!)|(?:\\[^\\\n]{0,300}+\\){0,4}+) *+"
    rb"(?:[!$]((\w\w)VD[MO],([1-9],[1-9]),(\w*+,\w?),([0-W`-w]*+),([0-5]?)\*[0-9A-Fa-f]{2}))?([^\n]*+)\n"
)
AIS_SENTENCE = re.compile(rb"[!$]\w\wVD[MO],")
_GATEHOUSE = re.compile(rb"\$(PGHP,1,(\d{4}),(\d\d?),(\d\d?),(\d\d?),(\d\d?),(\d\d?),(\d{0,3}),[^*]*\*[0-9A-Fa-f]{2})")
_TRAILING_TIME = re.compile(rb"[,;\t ](\d{13}|\d{9,10}(?:\.\d+)?)(?=[,;\s]|$)")
_TRAILING_STATION = re.compile(rb",([rb][^,]+)")
_TAG = re.compile(rb"(?:^|,)(c|s|g|\d+G\d+):([^,]*)")
_HEX = np.array([int(chr(code), 16) if chr(code) in "0123456789abcdefABCDEF" else 0 for code in range(256)], np.uint8)
_AROUND_A_TIME = b" \t\r,;|[]\"'<>"
_SECONDS_BELOW = 1e11


class Line(NamedTuple):
    """The groups of `LINE`."""

    prefix: bytes
    blocks: bytes
    usual_block: bytes
    usual_seconds: bytes
    sentence: bytes
    talker: bytes
    count_and_number: bytes
    sequence_and_channel: bytes
    payload: bytes
    fill_bits: bytes
    rest: bytes


class Tags(NamedTuple):
    time_ms: float | None = None
    station: str = ""
    group: str = ""
    opens_group: bool = False


NO_TAGS = Tags()


@lru_cache(maxsize=4096)
def tags_of(blocks: bytes) -> Tags | None:
    """None if a checksum is wrong. Of two blocks with a time the last counts: it is the one nearest the receiver."""
    time_ms, station, group, opens_group = NO_TAGS
    for block in blocks[1:-1].split(b"\\\\"):
        fields, star, stated = block.partition(b"*")
        if star and b"%02X" % reduce(xor, fields, 0) != stated.upper().rjust(2, b"0"):
            return None
        for key, value in _TAG.findall(fields):
            if key == b"c":
                time_ms = _epoch_ms(value) or time_ms
            elif key == b"s":
                station = value[:40].decode(errors="replace")
            else:  # g:1-2-1234, or 1G2:1234 in the older standard
                group = value.rpartition(b"-")[2][:40].decode(errors="replace")
                opens_group = value.startswith(b"1-") or key.startswith(b"1G")
    return Tags(time_ms, station, group, opens_group)


def checksums_hold(sentences: list[bytes]) -> np.ndarray:
    """Each is empty, or runs from after its `!` or backslash to the end of its `*hh`."""
    data = np.frombuffer(b"".join([b"\0\0\0\0", *sentences]), np.uint8)
    sizes = np.fromiter(map(len, sentences), np.int64, len(sentences))
    ends = np.cumsum(sizes) + 4
    so_far = np.bitwise_xor.accumulate(data)
    stated = _HEX[data[ends - 2]] * 16 + _HEX[data[ends - 1]]
    return (sizes == 0) | (so_far[ends - 4] ^ so_far[ends - sizes - 1] == stated)


def gatehouse_time_ms(line: bytes) -> float | None:
    """The time on a sound `$PGHP` line, which is that of the next message."""
    found = _GATEHOUSE.match(line)
    if not found or reduce(xor, found[1][:-3]) != int(found[1][-2:], 16):
        return None
    try:
        year, month, day, hour, minute, second = map(int, found.groups()[1:7])
        return (
            datetime(year, month, day, hour, minute, tzinfo=UTC).timestamp() * 1000 + second * 1000 + int(found[8] or 0)
        )
    except ValueError:
        return None


def trailing_time_ms(rest: bytes) -> float | None:
    """The first time after the checksum. In the US Coast Guard's form a second one is the logger's."""
    found = _TRAILING_TIME.search(rest)
    return _epoch_ms(found[1]) if found else None


def trailing_station(rest: bytes) -> str:
    found = _TRAILING_STATION.search(rest)
    return found[1][:40].decode(errors="replace") if found else ""


def logged_times_ms(texts: list[bytes], calendar: Calendar) -> list[float | None]:
    """Times that a logger wrote before or after the sentences, in any spelling."""
    spelled = pa.array(
        [text.strip(_AROUND_A_TIME).rstrip(b":- ").decode(errors="replace") for text in texts], pa.string()
    )
    return [None if np.isnan(found) else found for found in times_ms(spelled, calendar).tolist()]


def _epoch_ms(text: bytes) -> float | None:
    try:
        count = float(text)
    except ValueError:
        return None
    if not EARLIEST_EPOCH_S <= count < 1e19:
        return None
    return count * 1000 if count < _SECONDS_BELOW else count
