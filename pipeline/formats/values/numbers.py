"""Numbers, however they were stored or typed. What is no number becomes NaN."""

import re
import unicodedata
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.formats.values.arrays import is_text

_PLAIN = r"^-?\d+(\.\d+)?$"
_TYPED = re.compile(
    r"(?P<before>[-+(]?) ?(?P<value>\d+\.?\d*|\.\d+)(?P<power>e[-+]?\d+)? ?(°|kn|kts)? ?(?P<after>[-)nsew]?)"
)
_THOUSANDS = re.compile(r"\d{1,3}([,. ']\d{3})+")
_MILLIONS = re.compile(r"-?\d{1,3}([,. '])\d{3}(\1\d{3})+")


def numbers(values: pa.Array) -> np.ndarray:
    """As float64."""
    if pa.types.is_dictionary(values.type):
        return by_value(values, numbers)
    if is_text(values.type):
        texts = values.cast(pa.string())
        with suppress(pa.ArrowInvalid):
            return _floats(texts)
        return _mostly_plain(pc.replace_substring(pc.ascii_trim_whitespace(texts), ",", "."), number)
    with suppress(pa.ArrowNotImplementedError):
        return _floats(values)
    return np.full(len(values), np.nan)


def whole_numbers(texts: pa.Array) -> np.ndarray:
    """As float64. Here a comma or point can only part thousands."""
    if not pc.any(pc.invert(pc.ascii_is_decimal(texts))).as_py():
        with suppress(pa.ArrowInvalid):  # Too many digits. As integers they parse twice as fast.
            return _floats(texts.cast(pa.int64()))
    return _mostly_plain(pc.ascii_trim_whitespace(texts), identifier, r"^\d+(\.0)?$")


@lru_cache(maxsize=4096)
def number(text: str) -> float:
    text = _ascii(text)
    typed = _TYPED.fullmatch(re.sub(r"[,. ']", "", text) if _MILLIONS.fullmatch(text) else text.replace(",", "."))
    if not typed:
        return np.nan
    negative = typed["before"] in ("-", "(") or typed["after"] in ("-", "s", "w")
    return float(typed["value"] + (typed["power"] or "")) * (-1 if negative else 1)


def by_value(values: pa.Array, convert: Callable[[pa.Array], np.ndarray]) -> np.ndarray:
    """Convert each distinct value once. Null becomes NaN."""
    encoded = values if pa.types.is_dictionary(values.type) else values.dictionary_encode()
    places = encoded.indices.cast(pa.int32())
    if places.null_count:
        places = places.fill_null(-1)
    return np.append(convert(encoded.dictionary), np.nan)[places.to_numpy()]


def each(convert: Callable[[str], float]) -> Callable[[pa.Array], np.ndarray]:
    return lambda texts: np.array([convert((text or "")[:100]) for text in texts.to_pylist()], np.float64)


def identifier(text: str) -> float:
    text = _ascii(text)
    return number(re.sub(r"\D", "", text) if _THOUSANDS.fullmatch(text) else text)


def _ascii(text: str) -> str:
    return unicodedata.normalize("NFKC", text).replace("\N{MINUS SIGN}", "-").strip().lower()


def _floats(values: pa.Array) -> np.ndarray:
    if values.type != pa.float64():
        values = values.cast(pa.float64(), safe=False)
    return values.to_numpy(zero_copy_only=False)


def _mostly_plain(texts: pa.Array, convert: Callable[[str], float], plain: str = _PLAIN) -> np.ndarray:
    """Only the texts that are not plain numbers are converted one by one."""
    is_plain = pc.match_substring_regex(texts, plain).fill_null(True)
    found = _floats(pc.if_else(is_plain, texts, None)).copy()
    odd = np.flatnonzero(~is_plain.to_numpy(zero_copy_only=False))
    found[odd] = by_value(texts.take(odd), each(convert))
    return found
