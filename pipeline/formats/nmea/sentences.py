"""How NMEA is recognised, and the times that loggers write around a sentence."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.formats.values.arrays import from_bytes

# A fragment, or a group's time, waits this many lines for the rest. That bounds a stream's state.
MEMORY_LINES = 200
# A receiver hears at most 4,500 messages a minute. A clock that has said nothing for longer has stopped.
CLOCK_LINES = 5_000
AIS_SENTENCE = re.compile(rb"[!$]\w\wVD[MO],")
_AROUND_A_TIME = " \t\r,;|[]()\"'<>:-"
_BETWEEN_COLUMNS = r"""["']?[,;|\t]["']?"""
_DATE = r"\d{1,4}[-/.](?:\d\d?|[A-Za-z]{3})[-/.]\d{1,4}|\d\d? [A-Za-z]{3,9} \d{4}|[A-Za-z]{3,9} \d\d?,? \d{4}"
_CLOCK = r"\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[AaPp][Mm])?(?:Z| ?[-+]\d\d:?\d\d)?"
_COUNT = r"20\d{6}[T_ -]?\d{6}(?:\.\d+)?Z?|[12]\d{9}(?:\d{3}){0,3}(?:\.\d+)?"
_AMONG_OTHER_TEXT = rf"(?:^|[^\w.])(?P<time>(?:{_DATE})(?:[T_]| +|{_BETWEEN_COLUMNS} ?){_CLOCK}|{_COUNT})(?:$|\W)"


def spans(text: bytes, starts: np.ndarray, ends: np.ndarray) -> pa.Array:
    """They must be in order."""
    return from_bytes(np.column_stack([starts, ends]).ravel(), text).take(np.arange(0, 2 * len(starts), 2))


def time_alone(around: pa.Array) -> pa.Array:
    return pc.ascii_trim(around.view(pa.string()), _AROUND_A_TIME)


def time_among_others(around: pa.Array) -> pa.Array:
    """The first that a logger's columns hold. Its date may have a column of its own."""
    found = pc.extract_regex(around, _AMONG_OTHER_TEXT).flatten()[0]
    return pc.replace_substring_regex(found.view(pa.string()), rf"(\d){_BETWEEN_COLUMNS} ?(\d\d?:)", r"\1 \2")
