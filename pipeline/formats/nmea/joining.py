"""From scanned lines to messages: joins fragments, and gives each message its time."""

from typing import NamedTuple

import numpy as np

from pipeline.formats.nmea.payloads import LONGEST_PAYLOAD, LONGEST_TEXT, NUMBERS, TEXTS, decode
from pipeline.formats.nmea.scanning import (
    BAD_CHECKSUM,
    BROKEN_SENTENCE,
    CLOCK,
    GATEHOUSE,
    MALFORMED,
    NOT_AIS,
    SENTENCE,
    digest,
)
from pipeline.formats.nmea.sentences import CLOCK_LINES, MEMORY_LINES
from pipeline.kernels import kernel, part_of_kernel

_ORPHAN, _AMBIGUOUS = BAD_CHECKSUM + 1, BAD_CHECKSUM + 2
REASONS = {
    NOT_AIS: "not_ais",
    MALFORMED: "malformed",
    BROKEN_SENTENCE: "malformed",
    BAD_CHECKSUM: "bad_checksum",
    _ORPHAN: "orphan_fragment",
    _AMBIGUOUS: "ambiguous_fragment",
}
SLOTS = 256
"""What a line leaves open is kept at its number modulo this, which is more than `MEMORY_LINES`."""
PARTIAL = np.dtype([(name, "i8") for name in "line key station group t fragments size certain digest".split()])  # noqa: SIM905
"""The fragments of a message so far: `size` characters, of which the first `certain` surely belong together."""
GROUP = np.dtype([("line", "i8"), ("group", "i8"), ("t", "i8")])
NOW = np.dtype([("line", "i8"), ("next_t", "i8"), ("clock_t", "i8"), ("clock_line", "i8")])
ALL_CERTAIN = 1_000_000
_FRAGMENTS_WITHIN_MS = 60_000
_LONGEST_FRAGMENT = 200


class Memory(NamedTuple):
    """A slot whose `line` is 0 is free."""

    partials: np.ndarray
    sixes: np.ndarray
    groups: np.ndarray
    now: np.ndarray

    @staticmethod
    def blank() -> "Memory":
        sixes = np.zeros((SLOTS, LONGEST_PAYLOAD), np.uint8)
        return Memory(np.zeros(SLOTS, PARTIAL), sixes, np.zeros(SLOTS, GROUP), np.zeros(1, NOW))


class Joined(NamedTuple):
    rows: np.ndarray
    """For each message, as are the next three: the row of its last line."""
    times: np.ndarray
    numbers: np.ndarray
    offsets: np.ndarray
    texts: np.ndarray
    faults: np.ndarray
    """For each line, 0 or a key of `REASONS`."""
    orphans: np.ndarray
    """The numbers of the first lines of the messages that were given up."""


def join(text: np.ndarray, lines: np.ndarray, memory: Memory, by_clock: bool) -> Joined:
    count = len(lines)
    rows, times, orphans = np.empty((3, count), np.int64)
    numbers, faults = np.full((len(NUMBERS), count), np.nan), np.zeros(count, np.int8)
    offsets, texts = np.zeros((len(TEXTS), count + 1), np.int32), np.empty((len(TEXTS), LONGEST_TEXT * count), np.uint8)
    scratch = np.empty(LONGEST_PAYLOAD, np.uint8)
    found, lost = _join(text, lines, *memory, by_clock, scratch, rows, times, numbers, offsets, texts, faults, orphans)
    return Joined(
        rows[:found], times[:found], numbers[:, :found], offsets[:, : found + 1], texts, faults, orphans[:lost]
    )


@part_of_kernel
def _unpack(text: np.ndarray, line: np.void, sixes: np.ndarray, at: int) -> int:
    """Adds the line's payload from `at` on, as far as there is room, and returns its size."""
    start, size = line["payload"], line["payload_end"] - line["payload"]
    for place in range(min(size, len(sixes) - at)):
        code = text[start + place]
        sixes[at + place] = code - 48 if code < 96 else code - 56
    return size


@part_of_kernel
def _group_time(groups: np.ndarray, line: np.void, number: int) -> int:
    """Often only the first line of a group has a time."""
    if line["opens_group"]:
        slot = groups[number % SLOTS]
        slot["line"], slot["group"], slot["t"] = number, line["group"], line["tag_t"]
    if line["tag_t"]:
        return line["tag_t"]
    for earlier in range(number, max(number - MEMORY_LINES - 1, 0), -1):
        slot = groups[earlier % SLOTS]
        if slot["line"] == earlier and slot["group"] == line["group"]:
            return slot["t"]
    return 0


@part_of_kernel
def _may_join(partial: np.void, line: np.void, t: int) -> bool:
    if not partial["line"] or partial["key"] != line["key"] or partial["fragments"] != line["number"] - 1:
        return False
    if partial["t"] and t and abs(partial["t"] - t) > _FRAGMENTS_WITHIN_MS:
        return False
    is_elsewhere = partial["station"] != 0 and line["station"] != 0 and partial["station"] != line["station"]
    return not is_elsewhere and (partial["group"] == 0 or line["group"] == 0 or partial["group"] == line["group"])


@part_of_kernel
def _slot_for(partials: np.ndarray, line: np.void, t: int, number: int) -> int:
    """That of the newest message that a fragment can belong to, or -1.

    When two receivers use one sequence id and nothing tells them apart, it can belong to several. Each of those is
    then decoded from the fragments that it had before, which for a ship's name and type is enough.
    """
    if line["number"] == 1:
        partial = partials[number % SLOTS]
        partial["line"], partial["key"], partial["certain"] = number, line["key"], ALL_CERTAIN
        partial["station"], partial["group"] = line["station"], line["group"]
        partial["t"] = partial["fragments"] = partial["size"] = partial["digest"] = 0
        return number % SLOTS
    newest, differ = -1, False
    for earlier in range(number - 1, number - MEMORY_LINES - 1, -1):
        slot = earlier % SLOTS
        if _may_join(partials[slot], line, t):
            newest = slot if newest < 0 else newest
            differ |= partials[slot]["digest"] != partials[newest]["digest"]
    for slot in range(SLOTS if differ else 0):
        if _may_join(partials[slot], line, t):
            partials[slot]["certain"] = min(partials[slot]["certain"], partials[slot]["size"])
    return newest


@kernel
def _join(
    text: np.ndarray,
    lines: np.ndarray,
    partials: np.ndarray,
    held: np.ndarray,
    groups: np.ndarray,
    nows: np.ndarray,
    by_clock: bool,
    scratch: np.ndarray,
    rows: np.ndarray,
    times: np.ndarray,
    numbers: np.ndarray,
    offsets: np.ndarray,
    texts: np.ndarray,
    faults: np.ndarray,
    orphans: np.ndarray,
) -> tuple[int, int]:
    now, found, lost = nows[0], 0, 0
    for row in range(len(lines)):
        now["line"] += 1
        line, number = lines[row], now["line"]
        kind, t = line["kind"], line["tag_t"]
        if line["group"] and kind != BAD_CHECKSUM:
            t = _group_time(groups, line, number)
        if kind == SENTENCE:
            t, sixes, bits, fault = t or now["next_t"] or line["own_t"], scratch, -1, MALFORMED
            is_too_long = line["payload_end"] - line["payload"] > _LONGEST_FRAGMENT
            slot = -1 if line["count"] == 1 or is_too_long else _slot_for(partials, line, t, number)
            if line["count"] == 1:
                bits = max(6 * _unpack(text, line, sixes, 0) - line["fill_bits"], 0)
            elif slot < 0:
                faults[row] = MALFORMED if is_too_long else _ORPHAN
            else:
                partial, sixes = partials[slot], held[slot]
                partial["size"] += _unpack(text, line, sixes, partial["size"])
                partial["digest"] = digest(text, line["payload"], line["payload_end"], partial["digest"])
                partial["fragments"] += 1
                partial["t"] = t = partial["t"] or t
                if line["number"] == line["count"]:
                    partial["line"], bits = 0, max(6 * partial["size"] - line["fill_bits"], 0)
                    if partial["certain"] != ALL_CERTAIN:
                        bits, fault = 6 * partial["certain"], _AMBIGUOUS
            if bits >= 0 and decode(sixes, bits, numbers, texts, offsets, found):
                has_clock = by_clock and number - now["clock_line"] <= CLOCK_LINES
                rows[found], times[found] = row, t or (now["clock_t"] if has_clock else 0)
                found += 1
            elif bits >= 0:
                faults[row] = fault
        elif kind == CLOCK:
            now["clock_t"], now["clock_line"] = line["own_t"], number
        elif kind >= NOT_AIS:
            faults[row] = kind
        if kind in (SENTENCE, GATEHOUSE, BROKEN_SENTENCE, BAD_CHECKSUM):
            now["next_t"] = line["own_t"] if kind == GATEHOUSE else 0
        oldest = partials[(number - MEMORY_LINES) % SLOTS]
        if oldest["line"]:
            orphans[lost], oldest["line"] = oldest["line"], 0
            lost += 1
    return found, lost
