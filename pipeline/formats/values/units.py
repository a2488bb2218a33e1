"""The units that publishers use. A column's key is its field, such as `sog`, or its field and unit: `sog_kmh`."""

import math
from typing import NamedTuple

import numpy as np

from pipeline.units import KNOT_M_PER_S


class Unit(NamedTuple):
    words: str
    header: str
    """How a column's name may end, in lower case and without spaces or punctuation."""
    per_standard: float = 1


_TENTHS = r"(x10|tenths?(ofa?)?{0}?|(01|110){0}|{0}(x10|tenths?|10))"
_KNOTS, _DEGREES, _METRES = "(knots?|kts?|kn)", "(degrees?|deg|dd)", "(m|meters?|metres?)"
# The first of each is the standard one.
_SPEEDS = {
    "knots": Unit("knots", _KNOTS),
    "tenths": Unit("tenths of a knot", _TENTHS.format(_KNOTS), 10),
    "ms": Unit("metres a second", "ms|mps|msec|ms1|met(er|re)s?(per)?sec(ond)?", KNOT_M_PER_S),
    "kmh": Unit("kilometres an hour", "kmh|kph|kmph|kmhr|kmh1|kmperh(our)?", 1.852),
    "hundredths": Unit("hundredths of a knot", f"{_KNOTS}?x100", 100),
    "cms": Unit("centimetres a second", "cms|cmps", 100 * KNOT_M_PER_S),
    "mph": Unit("statute miles an hour", "mph", 1852 / 1609.344),
}
_ANGLES = {
    "degrees": Unit("degrees", f"{_DEGREES}?(true)?|{_DEGREES}t"),
    "tenths": Unit("tenths of a degree", _TENTHS.format(_DEGREES), 10),
    "radians": Unit("radians", "rad|radians?", math.pi / 180),
    "hundredths": Unit("hundredths of a degree", f"{_DEGREES}?x100", 100),
}
_POSITIONS = {
    "degrees": Unit("degrees", f"(dec|decimal)?{_DEGREES}(north|east|n|e)?|wgs84|dec|decimal"),
    "raw": Unit("AIS's 1/600,000 degree", "x600000", 600_000),
    "e7": Unit("ten-millionths of a degree", "1?e7", 1e7),
    "e6": Unit("millionths of a degree", "1?e6", 1e6),
    "e5": Unit("hundred-thousandths of a degree", "1?e5", 1e5),
    "ddmm": Unit("degrees and minutes run together", "d?ddm+"),
    "radians": _ANGLES["radians"],
}
_SIZES = {
    "m": Unit("metres", _METRES),
    "tenths": Unit("tenths of a metre", f"dm|{_TENTHS.format(_METRES)}", 10),
    "cm": Unit("centimetres", "cm", 100),
    "ft": Unit("feet", "ft|feet", 1 / 0.3048),
}
UNITS = {"lat": _POSITIONS, "lon": _POSITIONS, "sog": _SPEEDS, "cog": _ANGLES, "heading": _ANGLES}
UNITS |= dict.fromkeys(("length", "beam", "draught"), _SIZES)
STANDARD = {field: next(iter(units)) for field, units in UNITS.items()}
KEYS = {f"{field}_{unit}": (field, unit) for field, units in UNITS.items() for unit in units}
"""A key -> its field and unit."""
KEYS |= {field: (field, unit) for field, unit in STANDARD.items()}
# NOAA stored speed and course in signed fields, so that large values came out negative.
_WRAPS = {"sog": 102.4, "cog": 409.6}
SIGNED = {f"{field}_signed": field for field in _WRAPS}


def field_of(key: str) -> str:
    return KEYS[key][0] if key in KEYS else SIGNED.get(key, key)


def unwrapped(field: str, signed: np.ndarray) -> np.ndarray:
    return np.where(signed < 0, np.round(signed + _WRAPS[field], 3), signed)


def in_standard_unit(field: str, unit: str, values: np.ndarray) -> np.ndarray:
    if unit == "ddmm":
        degrees = np.trunc(values / 100)
        return np.where(np.abs(values - 100 * degrees) < 60, degrees + (values - 100 * degrees) / 60, np.nan)
    if unit == "radians" and field in ("cog", "heading"):
        return np.where(np.abs(values) <= 2 * math.pi + 1e-4, np.round(np.degrees(values), 2) % 360, np.nan)
    if unit == STANDARD[field]:
        return values
    converted = values / UNITS[field][unit].per_standard
    if field == "sog":  # A feed may pass on AIS's code for an unknown speed as it is.
        converted[np.abs(values - 102.3) < 1e-4] = np.nan
    return converted if field in ("lat", "lon") else np.round(converted, 2)
