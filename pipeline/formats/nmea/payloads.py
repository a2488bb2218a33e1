"""The fields of AIS messages, by ITU-R M.1371. The tests hold them to what pyais reads."""

import numpy as np

from pipeline.kernels import part_of_kernel

_OF_A_FIX = ("message_type", "mmsi", "lat", "lon", "sog", "cog", "heading", "nav_status")
NUMBERS = (*_OF_A_FIX, "ship_type", "imo", "length", "beam", "draught")
TEXTS = ("name", "call_sign", "destination")
LONGEST_TEXT = 20
LONGEST_PAYLOAD = 72
"""In characters of six bits. No field that is used lies further on."""

_TYPE, _MMSI, _LAT, _LON, _SOG, _COG, _HEADING, _STATUS, _SHIP_TYPE, _IMO, _LENGTH, _BEAM, _DRAUGHT = range(13)
_NAME, _CALL_SIGN, _DESTINATION = range(3)
# By type: the bits without which a message is of no use.
_NEEDED = np.full(64, 38)
_NEEDED[[0, 1, 2, 3, 5, 18, 19, 24, 27]] = 1_000_000, 163, 163, 163, 240, 163, 307, 48, 94
# By type: the most bits. A position message of the wrong length has lost a character, or has run into another message,
# and its checksum can still be right. The margins are gpsd's for types 1 to 3: 5 bits short, and 36 over.
_MOST = np.full(64, 1_000_000)
_MOST[[1, 2, 3, 5, 18, 19, 24, 27]] = 204, 204, 204, 460, 204, 348, 204, 204
# Many transponders leave out a type 5's last few bits.
_WHOLE_VOYAGE = 420


@part_of_kernel
def _unsigned(sixes: np.ndarray, at: int, width: int) -> int:
    value, last = np.int64(0), (at + width - 1) // 6
    for place in range(at // 6, last + 1):
        value = value << 6 | np.int64(sixes[place])
    return int(value >> (6 * last + 6 - at - width) & ((1 << width) - 1))


@part_of_kernel
def _degrees(sixes: np.ndarray, at: int, width: int, per_degree: int) -> float:
    value = _unsigned(sixes, at, width)
    value -= value >> (width - 1) << width
    return np.rint(value * 1e6 / per_degree) / 1e6


@part_of_kernel
def _fix(sixes: np.ndarray, at: int, numbers: np.ndarray, row: int) -> None:
    numbers[_SOG, row] = _unsigned(sixes, at, 10) / 10
    numbers[_LON, row] = _degrees(sixes, at + 11, 28, 600_000)
    numbers[_LAT, row] = _degrees(sixes, at + 39, 27, 600_000)
    numbers[_COG, row] = _unsigned(sixes, at + 66, 12) / 10
    numbers[_HEADING, row] = _unsigned(sixes, at + 78, 9)


@part_of_kernel
def _size(sixes: np.ndarray, bits: int, at: int, numbers: np.ndarray, row: int) -> None:
    if at + 30 <= bits:
        numbers[_LENGTH, row] = _unsigned(sixes, at, 9) + _unsigned(sixes, at + 9, 9)
        numbers[_BEAM, row] = _unsigned(sixes, at + 18, 6) + _unsigned(sixes, at + 24, 6)


@part_of_kernel
def _text(sixes: np.ndarray, at: int, end: int, which: int, texts: np.ndarray, offsets: np.ndarray, row: int) -> None:
    """Up to the first @, after which a transponder may leave anything, and without the spaces that pad it."""
    start = stop = kept = offsets[which, row]
    for bit in range(at, end - 5, 6):
        six = _unsigned(sixes, bit, 6)
        if not six:
            break
        if stop > start or six != 32:
            texts[which, stop] = six + 64 if six < 32 else six
            stop += 1
            kept = stop if six != 32 else kept
    offsets[which, row + 1] = kept


@part_of_kernel
def decode(sixes: np.ndarray, bits: int, numbers: np.ndarray, texts: np.ndarray, offsets: np.ndarray, row: int) -> bool:
    """Into column `row` of `numbers`, which is NaN, and onto `texts`. False if its length does not fit."""
    if bits < 6 or not _NEEDED[sixes[0]] <= bits <= _MOST[sixes[0]]:
        return False
    kind = sixes[0]
    numbers[_TYPE, row], numbers[_MMSI, row] = kind, _unsigned(sixes, 8, 30)
    for which in range(len(offsets)):
        offsets[which, row + 1] = offsets[which, row]
    if kind <= 3:
        numbers[_STATUS, row] = _unsigned(sixes, 38, 4)
        _fix(sixes, 50, numbers, row)
    elif kind == 18:
        _fix(sixes, 46, numbers, row)
    elif kind == 19:
        _fix(sixes, 46, numbers, row)
        _text(sixes, 143, 263, _NAME, texts, offsets, row)
        numbers[_SHIP_TYPE, row] = _unsigned(sixes, 263, 8)
        _size(sixes, bits, 271, numbers, row)
    elif kind == 14:  # A beacon says here whether it is active or being tested.
        _text(sixes, 40, min(160, bits), _NAME, texts, offsets, row)
    elif kind == 27:
        numbers[_STATUS, row] = _unsigned(sixes, 40, 4)
        numbers[_LON, row], numbers[_LAT, row] = _degrees(sixes, 44, 18, 600), _degrees(sixes, 62, 17, 600)
        numbers[_SOG, row], numbers[_COG, row] = _unsigned(sixes, 79, 6), _unsigned(sixes, 85, 9)
    elif kind == 5:
        numbers[_IMO, row], numbers[_SHIP_TYPE, row] = _unsigned(sixes, 40, 30), _unsigned(sixes, 232, 8)
        _text(sixes, 70, 112, _CALL_SIGN, texts, offsets, row)
        _text(sixes, 112, 232, _NAME, texts, offsets, row)
        _size(sixes, bits, 240, numbers, row)
        if bits >= 302:
            numbers[_DRAUGHT, row] = _unsigned(sixes, 294, 8) / 10
        if bits >= _WHOLE_VOYAGE:
            _text(sixes, 302, min(422, bits), _DESTINATION, texts, offsets, row)
    elif kind == 24 and _unsigned(sixes, 38, 2) == 0:
        _text(sixes, 40, min(160, bits), _NAME, texts, offsets, row)
    elif kind == 24 and _unsigned(sixes, 38, 2) == 1:
        numbers[_SHIP_TYPE, row] = _unsigned(sixes, 40, 8)
        if bits >= 132:
            _text(sixes, 90, 132, _CALL_SIGN, texts, offsets, row)
        if numbers[_MMSI, row] // 10_000_000 != 98:  # A ship's boat has its parent's MMSI there.
            _size(sixes, bits, 132, numbers, row)
    return True
