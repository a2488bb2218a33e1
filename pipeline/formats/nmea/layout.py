"""A file of NMEA sentences."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from pipeline.formats.nmea.sentences import LINE, Line
from pipeline.formats.values.times import Calendar

if TYPE_CHECKING:
    from pipeline.formats.nmea.stream import NmeaStream


@dataclass(frozen=True)
class NmeaLayout:
    names: tuple[str, ...] = ()

    def stream(self, calendar: Calendar) -> "NmeaStream":
        from pipeline.formats.nmea.stream import NmeaStream  # pyais is slow to import, and most inputs do not need it.

        return NmeaStream(calendar)

    def is_cut(self, line: bytes) -> bool:
        parts = Line(*LINE.findall(line)[0])
        return not parts.sentence and parts.rest.startswith((b"!", b"\\")) and parts.rest[-3:-2] != b"*"
