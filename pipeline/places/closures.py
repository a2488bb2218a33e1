"""When, how far out, and to which gears and flags a zone is closed, as its properties say."""

import difflib
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from typing import Any

import numpy as np
from iso3166 import countries

from pipeline.identity.flags import flags_of
from pipeline.places.features import plain_word
from pipeline.places.shore import shore_m

_PROPERTIES = ("closed", "closed_from", "closed_to", "closed_gears", "closed_except_flags", "closed_within_m")
_IN_A_SHAPEFILE = {name[:10]: name for name in _PROPERTIES}
_YES_OR_NO = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False, "1.0": True, "0.0": False}
_DAY = re.compile(r"(?:(\d{4})[-/.])?(\d{1,2})[-/.](\d{1,2})(?:[T ]00:00:00(?:\.0+)?(?:Z|\+00:00)?)?")
_YEAR = 10_000


@dataclass(frozen=True)
class Closure:
    first_day: int = 101
    """MMDD for every year, or YYYYMMDD. Both days are included, in UTC."""
    last_day: int = 1231
    gears: tuple[str, ...] = ()
    """None listed means all, known or not."""
    except_flags: tuple[str, ...] = ()
    within_m: float | None = None
    """Of the shore."""

    def in_season(self, t: np.ndarray) -> np.ndarray:
        days = t.astype("M8[ms]").astype("M8[D]")
        months = days.astype("M8[M]")
        count = months.astype(np.int64)
        day = (count % 12 + 1) * 100 + (days - months).astype(np.int64) + 1
        if self.last_day > _YEAR:
            day += (1970 + count // 12) * _YEAR
        begun, not_over = day >= self.first_day, day <= self.last_day
        return begun & not_over if self.first_day <= self.last_day else begun | not_over

    def bans_flags(self, mmsis: np.ndarray) -> np.ndarray:
        """A number that names no country is not let off."""
        if not self.except_flags:
            return np.ones(len(mmsis), np.bool_)
        return np.array([flag not in self.except_flags for flag in flags_of(mmsis).to_pylist()], np.bool_)

    def reaches(self, lat: np.ndarray, lon: np.ndarray, margin_m: float = 0) -> np.ndarray:
        return shore_m(lat, lon) <= self.within_m + margin_m if self.within_m else np.ones(len(lat), np.bool_)

    def bans_gears(self, gears: np.ndarray) -> np.ndarray:
        return np.array([not self.gears or plain_word(gear) in self.gears for gear in gears.tolist()], np.bool_)

    def properties(self) -> dict[str, Any]:
        """What `closure_of` reads back."""
        written: dict[str, Any] = {"closed": True}
        if (self.first_day, self.last_day) != (Closure.first_day, Closure.last_day):
            written |= {"closed_from": _text(self.first_day), "closed_to": _text(self.last_day)}
        limits = zip(_PROPERTIES[3:], (list(self.gears), list(self.except_flags), self.within_m), strict=True)
        return written | {key: value for key, value in limits if value}


def closure_of(properties: Mapping[str, Any]) -> Closure | None:
    """From properties with plain keys and no empty values. Raises ValueError with the cause."""
    properties = {_IN_A_SHAPEFILE.get(key, key): value for key, value in properties.items()}
    for key in properties:
        if key.startswith("close") and key not in _PROPERTIES:
            meant = difflib.get_close_matches(key, _PROPERTIES, cutoff=0.65)
            if meant and meant[0] not in properties:
                raise ValueError(f"the property {key!r} is not known; closures use {', '.join(_PROPERTIES)}")
    if not any(key in properties for key in _PROPERTIES):
        return None
    closed = _YES_OR_NO.get(str(properties.get("closed", True)).strip().lower())
    if closed is None:
        raise ValueError(f"closed must be true or false, not {properties['closed']!r:.40}")
    if not closed:
        return None
    gears = {plain_word(gear) for gear in _listed(properties, "closed_gears", "trawl")}
    flags = {country_code("closed_except_flags", flag) for flag in _listed(properties, "closed_except_flags", "NOR")}
    within_m = properties.get("closed_within_m")
    return Closure(
        *_season(properties),
        gears=() if "all" in gears else tuple(sorted(gears)),
        except_flags=tuple(sorted(flags)),
        # Less is finer than the shoreline, and most likely miles.
        within_m=None if within_m is None else number_of("closed_within_m", within_m, 250, 1_000_000),
    )


def country_code(key: str, value: Any) -> str:
    if (country := countries.get(str(value).strip(), None)) is None:
        raise ValueError(f"{key} takes ISO 3166 codes, such as NOR or NO, not {value!r:.40}")
    return country.alpha3


def number_of(key: str, value: Any, least: int, most: int) -> float:
    with suppress(TypeError, ValueError):
        if least <= float(value) <= most:
            return float(value)
    raise ValueError(f"{key} must be a number of metres from {least:,} to {most:,}, not {value!r:.40}")


def _season(properties: Mapping[str, Any]) -> tuple[int, int]:
    first, last = (_day(key, properties[key]) if key in properties else 0 for key in ("closed_from", "closed_to"))
    if not first and not last:
        return Closure.first_day, Closure.last_day
    if max(first, last) < _YEAR:
        if not first or not last:
            raise ValueError("a yearly season needs both closed_from and closed_to")
        return first, last
    first, last = first or 1970_01_01, last or 9999_12_31
    if min(first, last) < _YEAR:
        raise ValueError("closed_from and closed_to must both have a year, or neither")
    if first > last:
        raise ValueError("closed_from is after closed_to")
    return first, last


def _day(key: str, value: Any) -> int:
    problem = f"{key} must be MM-DD, for every year, or YYYY-MM-DD, not {value!r:.40}"
    match = _DAY.fullmatch(str(value).strip())
    # Without a year, 01/03 and 01.03 are March in most countries and January in some.
    if not match or (not match[1] and "-" not in match[0]):
        raise ValueError(problem)
    year, month, day = (int(part or 0) for part in match.groups())
    try:
        date(year or 2000, month, day)
    except ValueError:
        raise ValueError(problem) from None
    return year * _YEAR + month * 100 + day


def _text(day: int) -> str:
    return (f"{day // _YEAR:04}-" if day > _YEAR else "") + f"{day // 100 % 100:02}-{day % 100:02}"


def _listed(properties: Mapping[str, Any], key: str, example: str) -> list[str]:
    """A list, or text with commas. Most formats have no lists, and GDAL writes one as text: (2:a,b) or JSON."""
    value = properties.get(key, [])
    listed = re.split("[,;]", re.sub(r'^\(\d+:|[)\[\]"]', "", value)) if isinstance(value, str) else value
    if not isinstance(listed, list) or not all(isinstance(word, str) for word in listed):
        raise ValueError(f'{key} must be a list of names, such as ["{example}"], not {value!r:.40}')
    return [word.strip() for word in listed if word.strip()]
