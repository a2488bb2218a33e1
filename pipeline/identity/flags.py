"""A vessel's flag, from the maritime identification digits in its MMSI (ITU-R M.585)."""

from functools import cache

import numpy as np
import pyarrow as pa

# Where pyais lacks the digits, or has no ISO code or another place's.
_CORRECTED = {501: "TF", 550: "TL", 608: "SH", 618: "TF", 635: "TF", 638: "SS", 740: "FK"}
# The first MMSI of a series, the one after its last, and the unit of the last of the three digits: ships, handheld
# radios, aircraft, then craft of a parent ship and aids. A shorter number is as often some other kind of id.
_SERIES = (
    (200_000_000, 800_000_000, 1_000_000),
    (800_000_000, 900_000_000, 100_000),
    (111_000_000, 112_000_000, 1_000),
    (980_000_000, 1_000_000_000, 10_000),
)


def flags_of(mmsis: np.ndarray) -> pa.Array:
    """ISO 3166 alpha-3 codes; null for a number that names no country."""
    digits = np.zeros(len(mmsis), np.int64)
    for first, end, unit in _SERIES:
        digits = np.where((mmsis >= first) & (mmsis < end), mmsis // unit % 1000, digits)
    return _by_digits().take(digits)


def names_a_country(digits: int) -> bool:
    return 0 <= digits < 1000 and _by_digits()[digits].is_valid


@cache
def _by_digits() -> pa.Array:
    from iso3166 import countries_by_alpha2
    from pyais.constants import COUNTRY_MAPPING  # pyais is slow to import.

    codes = {digits: code for digits, (code, _) in COUNTRY_MAPPING.items()} | _CORRECTED
    return pa.array([countries_by_alpha2[codes[at]].alpha3 if at in codes else None for at in range(1000)])
