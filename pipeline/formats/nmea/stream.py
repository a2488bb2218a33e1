"""NMEA 0183 as a stream: joins fragments, and gives each message its time."""

from collections.abc import Callable, Sequence
from dataclasses import astuple, dataclass
from itertools import chain

import numpy as np
import orjson
import pyarrow as pa

from pipeline.formats.nmea import payloads, sentences
from pipeline.formats.nmea.sentences import MEMORY_LINES
from pipeline.formats.records.clean import clean
from pipeline.formats.records.fields import MAX_RECORD_BYTES, Locate, Records, Refusal, only_refusals, raw_text
from pipeline.formats.sources.lines import Lines
from pipeline.formats.values.arrays import from_numpy
from pipeline.formats.values.times import Calendar
from pipeline.reports import Decoded
from pipeline.state.arrays import Arrays
from pipeline.state.declared import Stateful
from pipeline.units import MINUTE_MS

_FRAGMENTS_WITHIN_MS = MINUTE_MS
_LONGEST_FRAGMENT = 200

_Whole = tuple[bytes, int, float | None]
"""A message's payload, fill bits and time."""


@dataclass
class _Partial:
    """The fragments of a message so far."""

    key: str
    """What all fragments of a message have in common: talker, count, sequence id and channel."""
    station: str
    group: str
    time_ms: float | None
    line: int
    source: str
    raw: str
    fragments: list[str]
    certain: int = 9
    """How many of the fragments surely belong together."""


class NmeaStream(Stateful):
    """`Stateful`. What it gives does not depend on how the lines are cut into calls."""

    def __init__(self, calendar: Calendar | None = None) -> None:
        self._calendar = calendar or Calendar()
        self._partials: list[_Partial] = []
        self._group_times: dict[str, tuple[float | None, int]] = {}
        self._next_time_ms: float | None = None
        self._orphans: list[Refusal] = []
        self._line = 0
        self._inherited_until = 0

    def state(self) -> Arrays:
        held = [list(map(astuple, self._partials)), self._group_times, self._next_time_ms, self._line]
        return {"json": np.frombuffer(orjson.dumps(held), np.uint8)}

    def load(self, state: Arrays) -> None:
        if "json" in state:
            partials, self._group_times, self._next_time_ms, self._line = orjson.loads(state["json"].tobytes())
            self._partials = [_Partial(*partial) for partial in partials]

    def feed(self, values: list[bytes], offsets: np.ndarray, arrival_ms: np.ndarray, source: str) -> Decoded:
        """Kafka messages of one line or more. A sentence with no time of its own takes its message's."""

        def locate(offset: int) -> str:
            return f"{source}@{offset}"

        messages = [value[:MAX_RECORD_BYTES].splitlines() for value in values]
        counts = list(map(len, messages))
        text = b"\n".join([*chain.from_iterable(messages), b""])
        records = self._read(text, np.repeat(offsets, counts), locate, np.repeat(arrival_ms, counts).tolist())
        return clean(records, Calendar(), locate)

    def records(self, lines: Lines, locate: Locate, arrival_ms: float | None = None) -> Records:
        records = self._read(lines.text, lines.record_numbers, locate, [arrival_ms] * len(lines.record_numbers))
        records.refusals.extend(lines.refusals(locate))
        return records

    def lead_in(self, lines: Lines, locate: Locate, hands_on: bool) -> None:
        """Take up what was left open by the lines before, which another reader reads.

        With `hands_on`, the reader of the next lines sees these too, so what is still open then is left to it.
        """
        self.records(lines, locate)
        self._inherited_until = 0 if hands_on else self._line

    def finish(self, continued: bool = False) -> Records:
        """Give up on open messages, but for those that the reader of the next lines will take up."""
        self._forget(self._inherited_until if continued else self._line)
        orphans, self._orphans = self._orphans, []
        return only_refusals(orphans)

    def _read(
        self, text: bytes, record_numbers: np.ndarray, locate: Locate, arrivals: Sequence[float | None]
    ) -> Records:
        parsed, lines = sentences.LINE.findall(text), text.split(b"\n")
        sound_tags, sound = (sentences.checksums_hold([parts[group] for parts in parsed]) for group in (2, 4))
        logged = self._logged_times(parsed)
        rows, times, names = [], [], []
        values: list[float] = []
        refusals: list[Refusal] = []
        for row, (parts, is_sound) in enumerate(zip(parsed, (sound_tags & sound).tolist(), strict=True)):
            self._line += 1
            _, _, _, seconds, _, _, fragment, _, payload, fill, _ = parts
            found: _Whole | str | None
            if seconds and is_sound and fragment == b"1,1":
                found, self._next_time_ms = (payload, int(fill or 0), int(seconds) * 1000), None
            else:
                line = sentences.Line(*parts)
                found = self._take(line, is_sound, logged.get(row), lambda r=row: (locate(record_numbers[r]), lines[r]))
            if type(found) is tuple and (message := payloads.decode(found[0], found[1])):
                rows.append(row)
                times.append(found[2] or arrivals[row])
                values += message[0]
                names.append(message[1])
            elif found:
                reason = found if isinstance(found, str) else "malformed"
                refusals.append(Refusal(reason, locate(record_numbers[row]), raw_text(lines[row])))

        self._forget(self._line - MEMORY_LINES)
        refusals, self._orphans = refusals + self._orphans, []
        self._group_times = {group: at for group, at in self._group_times.items() if at[1] > self._line - MEMORY_LINES}
        table = np.array(values, np.float64).reshape(-1, len(payloads.FIELDS)).T
        fields = {field: from_numpy(column, pa.float64()) for field, column in zip(payloads.FIELDS, table, strict=True)}
        fields["timestamp"] = from_numpy(np.array(times, np.float64), pa.float64())
        fields["name"] = pa.array(names, pa.string())
        return Records(fields, record_numbers[rows], lambda some: [raw_text(lines[rows[i]]) for i in some], refusals)

    def _take(
        self, line: sentences.Line, is_sound: bool, logged_ms: float | None, origin: Callable[..., tuple[str, bytes]]
    ) -> _Whole | str | None:
        """The message that a line completes, or the reason to reject the line, or None if held or no record."""
        tags = sentences.tags_of(line.blocks) if line.blocks else sentences.NO_TAGS
        if tags is None or not is_sound:
            self._next_time_ms = None
            return "bad_checksum"
        time_ms = self._group_time(tags) if tags.group else tags.time_ms
        if not line.sentence:
            return self._other_line(line.prefix + line.rest)
        time_ms = time_ms or self._next_time_ms or sentences.trailing_time_ms(line.rest) or logged_ms
        self._next_time_ms = None
        if line.count_and_number == b"1,1":
            return line.payload, int(line.fill_bits or 0), time_ms
        if len(line.payload) > _LONGEST_FRAGMENT:
            return "malformed"

        self._forget(self._line - MEMORY_LINES - 1)
        count, number = map(int, line.count_and_number.split(b","))
        key = f"{line.talker.decode()},{count},{line.sequence_and_channel[:12].decode()}"
        station, (source, raw) = tags.station or sentences.trailing_station(line.rest), origin()
        fragment = _Partial(
            key, station, tags.group, time_ms, self._line, source, raw_text(raw), [line.payload.decode()]
        )
        if number == 1:
            self._partials.append(fragment)
            return None
        if (partial := self._continue(fragment, number)) is None:
            return "orphan_fragment"
        if number < count:
            return None
        self._partials.remove(partial)
        payload = "".join(partial.fragments[: partial.certain]).encode()
        if partial.certain >= count:
            return payload, int(line.fill_bits or 0), partial.time_ms
        return (payload, 0, partial.time_ms) if payloads.decode(payload, 0) else "ambiguous_fragment"

    def _logged_times(self, parsed: list[tuple[bytes, ...]]) -> dict[int, float | None]:
        around = {
            row: parts[0] or parts[-1]
            for row, parts in enumerate(parsed)
            if parts[4] and (parts[0] or b":" in parts[-1])
        }
        if not around:
            return {}
        return dict(zip(around, sentences.logged_times_ms(list(around.values()), self._calendar), strict=True))

    def _group_time(self, tags: sentences.Tags) -> float | None:
        """Often only the first line of a group has a time."""
        if tags.opens_group:
            self._group_times[tags.group] = (tags.time_ms, self._line)
        time_ms, since = self._group_times.get(tags.group, (None, self._line))
        return tags.time_ms or (time_ms if self._line - since <= MEMORY_LINES else None)

    def _other_line(self, line: bytes) -> str | None:
        """The reason to reject a line that is no sound AIS sentence, unless it is empty or only carries a time."""
        if line.startswith(b"$PGHP,1,"):
            self._next_time_ms = sentences.gatehouse_time_ms(line)
            return None if self._next_time_ms else "malformed"
        if sentences.AIS_SENTENCE.search(line):
            self._next_time_ms = None
            return "malformed"
        if not line.strip():
            return None
        return "not_ais" if line.startswith((b"$", b"!")) else "malformed"

    def _continue(self, fragment: _Partial, number: int) -> _Partial | None:
        """Add a fragment to the newest message that it can belong to.

        When two receivers use one sequence id and nothing tells them apart, it can belong to several. Each of those
        is then decoded from the fragments that it had before, which for a ship's name and type is enough.
        """
        fitting = [
            partial
            for partial in self._partials
            if partial.key == fragment.key and len(partial.fragments) == number - 1 and _may_join(partial, fragment)
        ]
        if not fitting:
            return None
        if any(partial.fragments != fitting[0].fragments for partial in fitting):
            for partial in fitting:
                partial.certain = min(partial.certain, number - 1)
        partial = fitting[-1]
        partial.fragments += fragment.fragments
        partial.time_ms = partial.time_ms or fragment.time_ms
        return partial

    def _forget(self, until_line: int) -> None:
        while self._partials and self._partials[0].line <= until_line:
            partial = self._partials.pop(0)
            self._orphans.append(Refusal("orphan_fragment", partial.source, partial.raw))


def _may_join(first: _Partial, later: _Partial) -> bool:
    if first.time_ms and later.time_ms and abs(first.time_ms - later.time_ms) > _FRAGMENTS_WITHIN_MS:
        return False
    return all(not (a and b) or a == b for a, b in ((first.station, later.station), (first.group, later.group)))
