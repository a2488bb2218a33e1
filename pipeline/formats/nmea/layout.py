"""A file of NMEA sentences."""

import re
from dataclasses import dataclass
from typing import TYPE_CHECKING

from pipeline.formats.sources.lines import Lines
from pipeline.formats.values.times import Calendar

if TYPE_CHECKING:
    from pipeline.formats.nmea.stream import NmeaStream

_TITLE_LINES = 50
_TITLE = re.compile(rb"([^!$\\*{\n]*+\n){0,%d}" % _TITLE_LINES)
_UNFINISHED = re.compile(rb"[^!$\\]*+(\\[^\\]*+\\)*+(\\[^\\]*+|![^*]*+(\*.?)?)\s*+")


@dataclass(frozen=True)
class NmeaLayout:
    names: tuple[str, ...] = ()
    title_lines: int = 0
    """A logger's title, or the names of its columns."""
    document: bool = False
    """The sentences are in JSON that is not one object a line."""

    @staticmethod
    def under_title(head: Lines) -> "NmeaLayout":
        return NmeaLayout(title_lines=_TITLE.match(head.text)[0].count(b"\n"))  # type: ignore[index]

    def stream(self, calendar: Calendar) -> "NmeaStream":
        from pipeline.formats.nmea.stream import NmeaStream  # Numba is slow to import, and most inputs do not need it.

        return NmeaStream(calendar)

    def is_cut(self, line: bytes) -> bool:
        return bool(_UNFINISHED.fullmatch(line))
