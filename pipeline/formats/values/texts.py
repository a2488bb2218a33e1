"""Names, call signs and destinations, without their padding; and IMO numbers."""

import unicodedata

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.formats.values.arrays import bytes_of, is_text, nulls
from pipeline.formats.values.numbers import by_value, numbers, whole_numbers

MAX_TEXT_CHARACTERS = 100
_NOTHING = pa.array(["", "Unknown"])


def texts(values: pa.Array | None, count: int) -> pa.Array:
    if values is None or values.null_count == count or pa.types.is_nested(values.type):
        return nulls(count, pa.string())
    if pa.types.is_dictionary(values.type):
        return texts(values.dictionary, len(values.dictionary)).take(values.indices)
    values = values.cast(pa.string())
    offsets, data = bytes_of(values)
    characters, sizes = np.frombuffer(data, np.uint8), np.diff(offsets)
    if not len(characters):
        return nulls(count, pa.string())
    if characters.max() > 127:
        encoded = values.dictionary_encode()
        distinct = [unicodedata.normalize("NFKC", text) for text in encoded.dictionary.to_pylist()]
        values = pa.array(distinct, pa.string()).take(encoded.indices)
    elif _are_tidy(characters, offsets, sizes, values.null_count):
        return values
    # AIS pads a text with @ or spaces, and fixed-width exports with NUL. Some decoders leave garbage after the @.
    if (characters == ord("@")).any():
        values = pc.replace_substring_regex(values, "(?s)@@.*", "")
    values = pc.ascii_trim(values, "@ \t\r\n\0")
    if np.diff(bytes_of(values)[0]).max() > MAX_TEXT_CHARACTERS:
        values = pc.utf8_slice_codeunits(values, 0, MAX_TEXT_CHARACTERS)
    return pc.if_else(pc.is_in(values, _NOTHING), None, values)


def _are_tidy(characters: np.ndarray, offsets: np.ndarray, sizes: np.ndarray, null_count: int) -> bool:
    """Most are, and looking at their ends is several times faster than copying them."""
    first, last = characters.take(offsets[:-1], mode="clip"), characters.take(offsets[1:] - 1, mode="clip")
    is_padded = np.minimum(first, last) <= ord(" ")
    may_be_unknown = (sizes == 7) & (first == ord("U")) & (last == ord("n"))
    in_size = sizes.max() <= MAX_TEXT_CHARACTERS and len(sizes) - np.count_nonzero(sizes) == null_count
    return bool(in_size and not (is_padded | may_be_unknown).any() and not (characters == ord("@")).any())


def imo_numbers(values: pa.Array) -> np.ndarray:
    """Also when written as IMO9307839."""
    if pa.types.is_dictionary(values.type):
        return by_value(values, imo_numbers)
    if not is_text(values.type):
        return numbers(values)
    return whole_numbers(pc.ascii_ltrim(values.cast(pa.string()), "IMOimo: "))
