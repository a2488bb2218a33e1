"""NMEA 0183 as a stream: lines in, records out, and what has to be remembered in between."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.formats.nmea import sentences
from pipeline.formats.nmea.joining import ALL_CERTAIN, REASONS, SLOTS, Joined, Memory, join
from pipeline.formats.nmea.payloads import LONGEST_PAYLOAD, NUMBERS, TEXTS
from pipeline.formats.nmea.scanning import LINE, SENTENCE, digest, scan
from pipeline.formats.nmea.wrapped import unwrapped
from pipeline.formats.records.clean import clean
from pipeline.formats.records.fields import Locate, Records, Refusal, only_refusals, raw_text
from pipeline.formats.sources.lines import Lines
from pipeline.formats.values.arrays import from_numpy
from pipeline.formats.values.times import Calendar, times_ms
from pipeline.kernels import compiled
from pipeline.reports import Decoded
from pipeline.state.arrays import Arrays
from pipeline.state.declared import Stateful
from pipeline.tables import TIME

_SHORTEST_TIME = 9


class _Text(NamedTuple):
    data: bytes
    starts: np.ndarray
    ends: np.ndarray
    origins: np.ndarray
    """For each line, the place of the line or message in which it came."""

    def raw(self, row: int) -> str:
        return raw_text(self.data[self.starts[row] : self.ends[row]])


class NmeaStream(Stateful):
    """What it gives does not depend on how the lines are cut into calls."""

    def __init__(self, calendar: Calendar | None = None) -> None:
        self._calendar, self._memory = calendar or Calendar(), Memory.blank()
        self._first_lines: dict[int, Sequence[str]] = {}
        """The source and text of each open message's first line, by that line's number."""
        self._inherited_until = 0

    @property
    def _line(self) -> int:
        return int(self._memory.now["line"][0])

    def state(self) -> Arrays:
        partials, sixes, groups, now = self._memory
        is_open, is_recent = partials["line"] > 0, groups["line"] > max(self._line - sentences.MEMORY_LINES, 0)
        first_lines = np.frombuffer(orjson.dumps(list(self._first_lines.items())), np.uint8)
        held = {"partials": partials[is_open], "sixes": sixes[is_open].ravel(), "groups": groups[is_recent]}
        return held | {"now": now.copy(), "first_lines": first_lines}

    def load(self, state: Arrays) -> None:
        self._memory, self._first_lines = Memory.blank(), {}
        partials, sixes, groups, now = self._memory
        if "json" in state:
            self._load_version_1(*orjson.loads(state["json"].tobytes()))
        elif "now" in state:
            slots = state["partials"]["line"] % SLOTS
            partials[slots], sixes[slots] = state["partials"], state["sixes"].reshape(-1, LONGEST_PAYLOAD)
            groups[state["groups"]["line"] % SLOTS], now[:] = state["groups"], state["now"]
            self._first_lines = dict(orjson.loads(state["first_lines"].tobytes()))

    def feed(
        self, values: Sequence[bytes], offsets: np.ndarray, arrival_ms: np.ndarray, source: str, is_log: bool = False
    ) -> Decoded:
        """Kafka messages of one line or more. A sentence with no time of its own takes its message's.

        If the messages may be the lines of an old log, `is_log`, it first takes that of a ZDA or RMC sentence.
        """

        def locate(offset: int) -> str:
            return f"{source}@{offset}"

        return clean(self._read(_opened(_cut(values)), offsets, locate, arrival_ms, is_log), Calendar(), locate)

    def records(self, lines: Lines, locate: Locate) -> Records:
        records = self._read(_text_of(lines), lines.record_numbers, locate, None, by_clock=True)
        records.refusals.extend(lines.refusals(locate))
        return records

    def lead_in(self, lines: Lines, locate: Locate, hands_on: bool) -> None:
        """Take up what was left open by the lines before, which another reader reads.

        With `hands_on`, the reader of the next lines sees these too, so what is still open then is left to it.
        """
        self.records(lines, locate)
        self._inherited_until = 0 if hands_on else self._line
        if not hands_on:  # The file before may be of another day.
            self._memory.now["clock_t"] = 0

    def finish(self, continued: bool = False) -> Records:
        """Give up on open messages, but for those that the reader of the next lines will take up."""
        lost = [line for line in self._first_lines if not continued or line <= self._inherited_until]
        self._memory.partials["line"][[line % SLOTS for line in lost]] = 0
        return only_refusals([Refusal("orphan_fragment", *self._first_lines.pop(line)) for line in lost])

    def _read(
        self, text: _Text, numbers: np.ndarray, locate: Locate, arrival_ms: np.ndarray | None, by_clock: bool
    ) -> Records:
        numbers, lines, before = numbers[text.origins], _scanned(text), self._line
        if len(rows := _with_logged_text(text, lines)):
            lines["own_t"][rows] = _logged_ms(*_around(text, lines, rows), self._calendar)
        found = join(np.frombuffer(text.data, np.uint8), lines, self._memory, by_clock)

        def origin(row: int) -> Sequence[str]:
            return (locate(numbers[row]), text.raw(row)) if row >= 0 else self._first_lines[before + 1 + row]

        refusals = [Refusal(REASONS[found.faults[row]], *origin(row)) for row in np.flatnonzero(found.faults).tolist()]
        refusals += [Refusal("orphan_fragment", *origin(line - before - 1)) for line in found.orphans.tolist()]
        open_lines = self._memory.partials["line"]
        self._first_lines = {line: origin(line - before - 1) for line in sorted(open_lines[open_lines > 0].tolist())}
        times = found.times
        if arrival_ms is not None:
            times = np.where(times > 0, times, arrival_ms[text.origins[found.rows]].astype(np.int64))
        fields = _fields(found) | {"timestamp": from_numpy(times, TIME)}
        return Records(fields, numbers[found.rows], lambda some: list(map(text.raw, found.rows[some])), refusals)

    def _load_version_1(self, held: list[Any], group_times: dict[str, Any], next_ms: float | None, line: int) -> None:
        partials, sixes, groups, now = self._memory
        now["line"], now["next_t"] = line, next_ms or 0
        for group, (time_ms, number) in group_times.items():
            groups[number % SLOTS] = number, _digest(group), time_ms or 0
        for key, station, group, time_ms, number, source, raw, fragments, certain in held:
            talker, count, sequence_and_channel = key.split(",", 2)
            key = _digest(sequence_and_channel, int.from_bytes(talker.encode()) << 8 | int(count))
            payload, codes = "".join(fragments), np.frombuffer("".join(fragments).encode(), np.uint8)[:LONGEST_PAYLOAD]
            sure = len("".join(fragments[:certain])) if certain < int(count) else ALL_CERTAIN
            sizes = len(fragments), len(payload), sure, _digest(payload)
            partials[number % SLOTS] = number, key, _digest(station), _digest(group), time_ms or 0, *sizes
            sixes[number % SLOTS, : len(codes)] = np.where(codes < 96, codes - 48, codes - 56)
            self._first_lines[number] = source, raw


def logged_times(lines: Lines) -> pa.Array:
    """As a logger spelled them, to see whether that leaves something open."""
    scanned = _scanned(text := _text_of(lines))
    if not len(rows := _with_logged_text(text, scanned)):
        return pa.array([], pa.string())
    return sentences.time_among_others(pc.binary_join_element_wise(*_around(text, scanned, rows), b" "))


def _digest(text: str, seed: int = 0) -> int:
    data = np.frombuffer(text.encode(), np.uint8)
    return _compiled_digest(data, len(data), seed) if text else 0


@compiled
def _compiled_digest(data: np.ndarray, size: int, seed: int) -> int:
    return digest(data, 0, size, seed)


def _text_of(lines: Lines) -> _Text:
    return _opened(_Text(lines.text, lines.offsets[:-1], lines.offsets[1:] - 1, np.arange(len(lines.record_numbers))))


def _cut(values: Sequence[bytes]) -> _Text:
    """Into the lines that are not empty."""
    data = b"\n".join([*values, b""])
    codes = np.frombuffer(data, np.uint8)
    ends = np.flatnonzero(codes <= ord("\r"))
    ends = ends[(codes[ends] == ord("\n")) | (codes[ends] == ord("\r"))]
    starts, origins = np.append(0, ends + 1)[:-1], np.arange(len(values))
    if len(ends) > len(values):
        origins = np.cumsum(np.fromiter(map(len, values), np.int64, len(values)) + 1).searchsorted(starts, "right")
    is_filled = ends > starts
    return _Text(data, starts[is_filled], ends[is_filled], origins[is_filled])


def _opened(text: _Text) -> _Text:
    """With the sentences of JSON lines in the place of those."""
    if not np.any(np.frombuffer(text.data, np.uint8)[text.starts] == ord("{")):
        return text
    lines = (text.data[start:end] for start, end in zip(text.starts.tolist(), text.ends.tolist(), strict=True))
    parts = [unwrapped(line) if line.startswith(b"{") else [line] for line in lines]
    found = _cut([line for part in parts for line in part])
    return found._replace(origins=np.repeat(text.origins, list(map(len, parts)))[found.origins])


def _scanned(text: _Text) -> np.ndarray:
    lines = np.zeros(len(text.starts), LINE)
    scan(np.frombuffer(text.data, np.uint8), text.starts, text.ends, lines)
    return lines


def _with_logged_text(text: _Text, lines: np.ndarray) -> np.ndarray:
    """The sentences that have no time yet, and enough text around them to hold one."""
    rows = np.flatnonzero((lines["tag_t"] | lines["own_t"] == 0) & (lines["kind"] == SENTENCE))
    longest = np.maximum(lines["prefix_end"][rows] - text.starts[rows], text.ends[rows] - lines["rest"][rows])
    return rows[longest >= _SHORTEST_TIME]


def _around(text: _Text, lines: np.ndarray, rows: np.ndarray) -> tuple[pa.Array, pa.Array]:
    before = sentences.spans(text.data, text.starts[rows], lines["prefix_end"][rows])
    return before, sentences.spans(text.data, lines["rest"][rows], text.ends[rows])


def _logged_ms(before: pa.Array, after: pa.Array, calendar: Calendar) -> np.ndarray:
    found = np.full(len(before), np.nan)
    ways: tuple[Callable[[pa.Array], pa.Array], ...] = sentences.time_alone, sentences.time_among_others
    for around in (before, after):
        for way in ways:
            if len(rows := np.flatnonzero(np.isnan(found))):
                found[rows] = times_ms(way(around.take(rows)), calendar)
    return np.nan_to_num(found)


def _fields(found: Joined) -> dict[str, pa.Array]:
    fields = {field: from_numpy(column, pa.float64()) for field, column in zip(NUMBERS, found.numbers, strict=True)}
    for field, offsets, data in zip(TEXTS, found.offsets, found.texts, strict=True):
        if offsets[-1]:
            buffers = np.packbits(offsets[1:] > offsets[:-1], bitorder="little"), offsets, data[: offsets[-1]].copy()
            fields[field] = pa.Array.from_buffers(pa.string(), len(found.rows), list(map(pa.py_buffer, buffers)))
    return fields
