"""Lines of NMEA 0183 taken apart, each on its own: the sentence, and the time and station that feeds put around it."""

from typing import Any

import numpy as np

from pipeline.kernels import kernel, part_of_kernel

NO_RECORD, SENTENCE, GATEHOUSE, CLOCK, NOT_AIS, MALFORMED, BROKEN_SENTENCE, BAD_CHECKSUM = range(8)
LINE = np.dtype(
    [
        ("tag_t", "i8"),  # 0, as for the next three, if there is none
        ("own_t", "i8"),  # after the checksum, a logger's, or what a GATEHOUSE or CLOCK line says
        ("station", "i8"),  # a `digest`, like the next two
        ("group", "i8"),
        ("key", "i8"),  # what all fragments of a message have in common: talker, count, sequence id and channel
        ("prefix_end", "i4"),
        ("payload", "i4"),
        ("payload_end", "i4"),
        ("rest", "i4"),
        ("kind", "i1"),
        ("count", "i1"),
        ("number", "i1"),
        ("fill_bits", "i1"),
        ("opens_group", "?"),
    ],
    align=True,
)
_BANG, _DOLLAR, _STAR, _COMMA, _DASH, _POINT, _COLON, _SEMICOLON, _BACKSLASH, _SPACE, _ZERO = b"!$*,-.:;\\ 0"
_A, _G, _SMALL_B, _SMALL_C, _SMALL_G, _SMALL_R, _SMALL_S = b"AGbcgrs"
_BLANKS = tuple(b" \t\r\v\f,;|")  # A spreadsheet saves an empty row as bare separators.
_VDM, _VDO, _ZDA, _RMC, _PGH, _P_1 = map(int.from_bytes, (b"VDM", b"VDO", b"ZDA", b"RMC", b"PGH", b"P,1"))
_MOST_BLOCKS, _LONGEST_BLOCK = 4, 300
_EARLIEST_S = 3e8
_wide: Any = np.int64  # Compiled, `int` would leave a byte unsigned.


@part_of_kernel
def digest(text: np.ndarray, at: int, end: int, seed: int) -> int:
    """FNV-1a, and never 0. It is unsigned, because the compiler assumes that a signed product never overflows."""
    value = np.uint64(seed ^ 0x4BF29CE484222325)
    for place in range(at, end):
        value = (value ^ np.uint64(text[place])) * np.uint64(0x100000001B3) & np.uint64(0x7FFFFFFFFFFFFFFF)
    return _wide(value) or 1


@part_of_kernel
def _find(text: np.ndarray, at: int, end: int, wanted: int) -> int:
    while at < end and text[at] != wanted:
        at += 1
    return at


@part_of_kernel
def _is_digit(code: int) -> bool:
    return 48 <= code <= 57


@part_of_kernel
def _is_word(code: int) -> bool:
    return 48 <= code <= 57 or 65 <= code <= 90 or 97 <= code <= 122 or code == 95


@part_of_kernel
def _is_payload(code: int) -> bool:
    return 48 <= code <= 87 or 96 <= code <= 119


@part_of_kernel
def _hex(code: int) -> int:
    letter = _wide(code) | 32
    return _wide(code) - 48 if _is_digit(code) else letter - 87 if 97 <= letter <= 102 else -256


@part_of_kernel
def _three(text: np.ndarray, at: int) -> int:
    return _wide(text[at]) << 16 | _wide(text[at + 1]) << 8 | _wide(text[at + 2])


@part_of_kernel
def _xor(text: np.ndarray, at: int, end: int) -> int:
    value = 0
    for place in range(at, end):
        value ^= _wide(text[place])
    return value


@part_of_kernel
def _stated_sum(text: np.ndarray, star: int, end: int) -> int:
    """Negative if there is none."""
    return _hex(text[star + 1]) * 16 + _hex(text[star + 2]) if star + 2 < end and text[star] == _STAR else -1


@part_of_kernel
def _number(text: np.ndarray, at: int, end: int) -> float:
    """-1 for anything but digits, with a point or without."""
    value, scale, has_point = 0.0, 1.0, False
    if not 0 < end - at < 30:
        return -1.0
    for place in range(at, end):
        if _is_digit(text[place]):
            value = value * 10 + (text[place] - 48.0)
            scale *= 10 if has_point else 1
        elif text[place] == _POINT and not has_point:
            has_point = True
        else:
            return -1.0
    return value / scale


@part_of_kernel
def _epoch_ms(count: float) -> int:
    """Seconds, or thousandths of the unit before, by size."""
    if not _EARLIEST_S <= count < 1e19:
        return 0
    count *= 1000
    while count >= 1e14:
        count /= 1000
    return int(count + 0.01)


@part_of_kernel
def _calendar_ms(year: float, month: float, day: float, clock: float) -> int:
    """`clock` is hhmmss.sss. 0 for a time that does not exist."""
    is_leap = year % 4 == 0 and year != 2100
    days_in_month = (29 if is_leap else 28) if month == 2 else 30 if month in (4.0, 6.0, 9.0, 11.0) else 31
    hour, minute, second = clock // 10_000, clock // 100 % 100, clock % 100
    is_date = 1970 <= year < 2200 and 1 <= month <= 12 and 1 <= day <= days_in_month
    if not (is_date and 0 <= hour < 24 and minute < 60 and second < 61):
        return 0
    years, months = int(year) - (month <= 2), (int(month) + 9) % 12  # from March, so that a leap day comes last
    days = 365 * years + years // 4 - years // 100 + years // 400 + (153 * months + 2) // 5 + int(day) - 719_469
    return int((((days * 24 + hour) * 60 + minute) * 60 + second) * 1000 + 0.01)


@part_of_kernel
def _field_start(text: np.ndarray, at: int, end: int, index: int) -> int:
    for _ in range(index):
        at = min(_find(text, at, end, _COMMA) + 1, end)
    return at


@part_of_kernel
def _field(text: np.ndarray, at: int, end: int, index: int) -> float:
    at = _field_start(text, at, end, index)
    return _number(text, at, _find(text, at, end, _COMMA))


@part_of_kernel
def _read_block(text: np.ndarray, at: int, end: int, line: np.void) -> bool:
    """False if its checksum is wrong. Of two blocks with a time the last counts: it is nearest the receiver."""
    star = _find(text, at, end, _STAR)
    if star < end:
        stated = _hex(text[star + 1]) if end - star == 2 else _stated_sum(text, star, end) if end - star == 3 else -1
        if stated != _xor(text, at, star):
            return False
    while at < star:
        stop = _find(text, at, star, _COMMA)
        colon = _find(text, at, stop, _COLON)
        key = text[at] if colon == at + 1 and colon < stop else 0
        if key == _SMALL_C:
            line["tag_t"] = _epoch_ms(_number(text, colon + 1, stop)) or line["tag_t"]
        elif key == _SMALL_S:
            line["station"] = digest(text, colon + 1, stop, 0) if colon + 1 < stop else 0
        elif key == _SMALL_G or (_is_digit(text[at]) and colon < stop and _find(text, at, colon, _G) < colon):
            # g:1-2-1234, or 1G2:1234 in the older standard
            first, name = colon + 1 if key else at, stop
            while name > colon + 1 and text[name - 1] != _DASH:
                name -= 1
            line["group"] = digest(text, name, stop, 0) if name < stop else 0
            line["opens_group"] = first + 1 < stop and text[first] == _ZERO + 1 and not _is_digit(text[first + 1])
        at = stop + 1
    return True


@part_of_kernel
def _opens_sentence(text: np.ndarray, at: int, end: int) -> bool:
    if at + 6 >= end or (text[at] != _BANG and text[at] != _DOLLAR) or text[at + 6] != _COMMA:
        return False
    name = _three(text, at + 3)
    return name in (_VDM, _VDO) and _is_word(text[at + 1]) and _is_word(text[at + 2])


@part_of_kernel
def _read_sentence(text: np.ndarray, start: int, end: int, line: np.void) -> int:
    """Its kind."""
    at = start + 11
    if at >= end or text[start + 8] != _COMMA or text[start + 10] != _COMMA:
        return BROKEN_SENTENCE
    count, number = _hex(text[start + 7]), _hex(text[start + 9])
    while at < end and _is_word(text[at]):
        at += 1
    if number < 1 or number > count or count > 9 or at + 2 >= end or text[at] != _COMMA:
        return BROKEN_SENTENCE
    at += 2 if _is_word(text[at + 1]) else 1
    if text[at] != _COMMA:
        return BROKEN_SENTENCE
    line["count"], line["number"], line["payload"] = count, number, at + 1
    if count > 1:
        line["key"] = digest(text, start + 11, at, _three(text, start + 1) >> 8 << 8 | count)
    at += 1
    while at < end and _is_payload(text[at]):
        at += 1
    if at + 1 >= end or text[at] != _COMMA:
        return BROKEN_SENTENCE
    line["payload_end"] = at
    at += 1
    if _is_digit(text[at]) and text[at] <= _ZERO + 5:
        line["fill_bits"] = text[at] - _ZERO
        at += 1
    if at < end and text[at] == _COMMA:  # Some receivers add fields of their own.
        at = _find(text, at, end, _STAR)
    stated = _stated_sum(text, at, end)
    if stated < 0:
        return BROKEN_SENTENCE
    line["rest"] = at + 3
    return SENTENCE if stated == _xor(text, start + 1, at) else BAD_CHECKSUM


@part_of_kernel
def _read_rest(text: np.ndarray, at: int, end: int, line: np.void) -> None:
    """The station and the first time after the checksum. In the US Coast Guard's form a second one is the logger's."""
    while at < end:
        stop = at + 1
        while stop < end and text[stop] > _SPACE and text[stop] != _COMMA and text[stop] != _SEMICOLON:
            stop += 1
        if stop - at > 2 and text[at] == _COMMA and (text[at + 1] == _SMALL_R or text[at + 1] == _SMALL_B):
            line["station"] = line["station"] or digest(text, at + 1, stop, 0)
        elif not line["own_t"]:
            count = _number(text, at + 1, stop)
            if 1e9 <= count < 1e10 or 1e12 <= count < 1e13:  # Nine digits are more often an MMSI.
                line["own_t"] = _epoch_ms(count)
        at = stop


@part_of_kernel
def _read_time_line(text: np.ndarray, at: int, end: int, line: np.void) -> int:
    """The kind of a line that has another sentence at `at`."""
    if at + 7 >= end:
        return NOT_AIS
    star, name = _find(text, at, end, _STAR), _three(text, at + 3)
    is_sound = _stated_sum(text, star, end) == _xor(text, at + 1, star)
    if _three(text, at + 1) == _PGH and _three(text, at + 4) == _P_1 and text[at + 7] == _COMMA:
        hour, minute, second = _field(text, at, star, 5), _field(text, at, star, 6), _field(text, at, star, 7)
        clock = hour * 10_000 + minute * 100 + second + max(_field(text, at, star, 8), 0) / 1000
        year, month, day = _field(text, at, star, 2), _field(text, at, star, 3), _field(text, at, star, 4)
        line["own_t"] = _calendar_ms(year, month, day, clock) if is_sound and min(hour, minute, second) >= 0 else 0
        return GATEHOUSE if line["own_t"] else BROKEN_SENTENCE
    if name == _ZDA:
        day, month, year = _field(text, at, star, 2), _field(text, at, star, 3), _field(text, at, star, 4)
    elif name == _RMC and text[min(_field_start(text, at, star, 2), end - 1)] == _A:  # V is a receiver with no fix.
        date = _field(text, at, star, 9)
        day, month, year = date // 10_000, date // 100 % 100, date % 100
    else:
        return NOT_AIS
    if is_sound or star == end:  # For these the checksum is optional.
        line["own_t"] = _calendar_ms(year + 2000 * (0 <= year < 100), month, day, _field(text, at, star, 1))
    return CLOCK if line["own_t"] else NOT_AIS


@part_of_kernel
def _read_other(text: np.ndarray, start: int, at: int, end: int, line: np.void) -> int:
    """The kind of a line with no AIS sentence at `at`, where its tag blocks end."""
    is_blank = True
    for place in range(start, end):
        if place >= at and _opens_sentence(text, place, end):
            return BROKEN_SENTENCE
        is_blank &= text[place] in _BLANKS or line["prefix_end"] <= place < at
    if at < end and (text[at] == _DOLLAR or text[at] == _BANG):
        return _read_time_line(text, at, end, line)
    return NO_RECORD if is_blank else MALFORMED


@kernel
def scan(text: np.ndarray, starts: np.ndarray, ends: np.ndarray, lines: np.ndarray) -> None:
    """Fills `lines`, which are zeros. A line may have a logger's prefix, tag blocks, a sentence and a rest."""
    for row in range(len(lines)):
        line, at, end, is_sound = lines[row], starts[row], ends[row], True
        while at < end and text[at] != _BANG and text[at] != _DOLLAR and text[at] != _BACKSLASH:
            at += 1
        line["prefix_end"] = at
        for _ in range(_MOST_BLOCKS):
            limit = min(end, at + _LONGEST_BLOCK + 2)
            stop = _find(text, at + 1, limit, _BACKSLASH) if at < end and text[at] == _BACKSLASH else limit
            if stop == limit:
                break
            is_sound &= _read_block(text, at + 1, stop, line)
            at = stop + 1
        while at < end and text[at] == _SPACE:
            at += 1
        if not is_sound:
            line["kind"] = BAD_CHECKSUM
        elif not _opens_sentence(text, at, end):
            line["kind"] = _read_other(text, starts[row], at, end, line)
        else:
            line["kind"] = _read_sentence(text, at, end, line)
            if line["kind"] == SENTENCE:
                _read_rest(text, _wide(line["rest"]), end, line)
