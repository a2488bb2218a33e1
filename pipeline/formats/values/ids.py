"""Vessels' ids. One that is not a whole number, as in VMS exports and anonymised data, is given a stable number."""

import hashlib
import re
import unicodedata
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.formats.values.arrays import is_text
from pipeline.formats.values.numbers import identifier, numbers

LARGEST_ID = 10**15
# Fifteen digits: no MMSI, so no flag, and still exact as a float and in JavaScript.
_FIRST_MADE, _MADE = 10**14, 8 * 10**14
_LONGEST = 200
_WHOLE = re.compile(r"\+?(\d{1,3}([,. ']\d{3})+|\d+([.,]0*)?|\d[.,]\d{6,}e\+?\d\d?)", re.IGNORECASE)
# A spreadsheet saves 368164470 as 3.68E+08 when the column is narrow. That would merge many ships into one.
_ROUNDED = re.compile(r"-?\d([.,]\d{1,5})?e\+\d+", re.IGNORECASE)
_NO_ID = re.compile(r"(?i)\W*(unknown|none|null|nan|n/?a|true|false|-?inf|-1|-?\d*[.,]\d+)?\W*")
_NO_SLIP = re.compile(r"[\w+/=-]{16,}|-\d{6,}|[A-Za-z]{2,}[ _-]?\d[\w-]*")
"""What is an id even among MMSIs."""
# Global Fishing Watch names a piece of a track by its MMSI and its first time.
_SEGMENT = re.compile(r"(\d{1,9})-\d{4}-\d\d-\d\dT[\d:.]+Z(-\d+)?")


def ids(values: pa.Array, any_text: bool) -> tuple[np.ndarray, pa.Array | None]:
    """Each row's number, or NaN, and the texts of those that were given one."""
    if is_text(values.type):
        values = values.cast(pa.string())
        if pc.all(pc.ascii_is_decimal(values)).as_py() and pc.max(pc.binary_length(values)).as_py() <= 15:
            return numbers(values.cast(pa.int64())), None
    elif not pa.types.is_dictionary(values.type):
        found = numbers(values)
        are_whole = pa.types.is_integer(values.type) or not np.any(np.trunc(found) < found)
        if are_whole and not (np.any(found < 0) or np.any(found >= LARGEST_ID)):
            return found, None
    encoded = values if pa.types.is_dictionary(values.type) else values.dictionary_encode()
    read = [_id(_spelled(value), any_text) for value in encoded.dictionary.to_pylist()]
    places = encoded.indices.cast(pa.int32()).fill_null(len(read))
    found, texts = np.array([*(number for number, _ in read), np.nan]), [*(text for _, text in read), None]
    return found[places.to_numpy()], pa.array(texts, pa.string()).take(places) if any(texts) else None


def are_rounded(values: pa.Array) -> bool:
    return any(isinstance(value, str) and _ROUNDED.fullmatch(value.strip()) for value in values.to_pylist())


def _spelled(value: object) -> str:
    if isinstance(value, float):  # Past 2**53 a float has lost digits.
        return str(int(value)) if value.is_integer() and abs(value) <= 2**53 else ""
    if isinstance(value, bytes):  # such as a UUID
        return value.decode() if value.isascii() else value.hex()
    return str(value)[: _LONGEST + 1]


@lru_cache(maxsize=1 << 16)
def _id(text: str, any_text: bool) -> tuple[float, str | None]:
    text = unicodedata.normalize("NFKC", text).replace("\N{MINUS SIGN}", "-").strip()
    if segment := _SEGMENT.fullmatch(text):
        text = segment[1]
    if _WHOLE.fullmatch(text) and (number := identifier(text.lstrip("+"))) < LARGEST_ID:
        return number if number.is_integer() else np.nan, None
    text = re.sub(r"^(-?\d+)[.,]0*$", r"\1", text)
    if len(text) > _LONGEST or _NO_ID.fullmatch(text) or _ROUNDED.fullmatch(text):
        return np.nan, None
    if not (any_text or _NO_SLIP.fullmatch(text)):
        return np.nan, None
    return _FIRST_MADE + int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest()) % _MADE, text
