"""Live: decodes a partition's NMEA in the worker that read it, though the state of all streams is in one place.

A stream remembers `MEMORY_LINES`, so a new one that has been fed that many is as good as the true one. The worker
decodes all but that head of a long run, and the true stream takes the head and then the new stream's state.
"""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from pipeline.formats.nmea.sentences import MEMORY_LINES
from pipeline.formats.nmea.stream import NmeaStream
from pipeline.formats.values.times import Calendar
from pipeline.reports import Decoded
from pipeline.state.arrays import Arrays
from pipeline.state.declared import load_into, state_of
from pipeline.state.stored import table_array, table_in

LONG_RUN = 10 * MEMORY_LINES
"""A shorter one is not worth decoding its head twice. Runs grow when the job falls behind."""
_TABLES = ("reports", "statics", "rejects")


class Run(NamedTuple):
    """A partition's NMEA messages in one batch."""

    values: list[bytes]
    offsets: np.ndarray
    arrival_ms: np.ndarray

    def part(self, which: slice) -> "Run":
        return Run(self.values[which], self.offsets[which], self.arrival_ms[which])


def begin_decoding(run: Run, source: str, calendar: Calendar) -> Arrays:
    if len(run.values) < LONG_RUN:
        return _arrays(run)
    stream, head = NmeaStream(calendar), run.part(slice(MEMORY_LINES))
    stream.feed(*head, source)
    rest = stream.feed(*run.part(slice(MEMORY_LINES, None)), source)
    return _arrays(head) | {name: table_array(getattr(rest, name)) for name in _TABLES} | state_of({"stream": stream})


def finish_decoding(begun: Arrays, source: str, stream: NmeaStream) -> Decoded:
    """What feeding the whole run to `stream` would give."""
    text, ends = begun["text"].tobytes(), begun["ends"].tolist()
    values = [text[start:end] for start, end in zip([0, *ends], ends, strict=False)]
    head = stream.feed(values, begun["offsets"], begun["arrival_ms"], source)
    if "reports" not in begun:
        return head
    load_into({"stream": stream}, begun)
    return Decoded(*(pa.concat_tables([getattr(head, name), table_in(begun[name])]) for name in _TABLES))


def _arrays(run: Run) -> Arrays:
    text, ends = np.frombuffer(b"".join(run.values), np.uint8), np.cumsum(list(map(len, run.values)))
    return {"text": text, "ends": ends, "offsets": run.offsets, "arrival_ms": run.arrival_ms}
