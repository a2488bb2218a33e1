"""When, and to which gears, a zone is closed, as its GeoJSON properties say."""

import difflib
import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from typing import Any

import numpy as np

_PROPERTIES = ("closed", "closed_from", "closed_to", "closed_gears")
_YES_OR_NO = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_DAY = re.compile(r"(?:(\d{4})[-/.])?(\d{1,2})[-/.](\d{1,2})(?:[T ]00:00:00(?:\.0+)?Z?)?")
_YEAR = 10_000


@dataclass(frozen=True)
class Closure:
    first_day: int = 101
    """MMDD for every year, or YYYYMMDD. Both days are included, in UTC."""
    last_day: int = 1231
    gears: tuple[str, ...] = ()
    """None listed means all, known or not."""

    def in_season(self, t: np.ndarray) -> np.ndarray:
        days = t.astype("M8[ms]").astype("M8[D]")
        months = days.astype("M8[M]")
        count = months.astype(np.int64)
        day = (count % 12 + 1) * 100 + (days - months).astype(np.int64) + 1
        if self.last_day > _YEAR:
            day += (1970 + count // 12) * _YEAR
        begun, not_over = day >= self.first_day, day <= self.last_day
        return begun & not_over if self.first_day <= self.last_day else begun | not_over

    def bans(self, gears: np.ndarray) -> np.ndarray:
        return np.array([not self.gears or plain_word(gear) in self.gears for gear in gears.tolist()], np.bool_)

    def properties(self) -> dict[str, Any]:
        """What `closure_of` reads back."""
        written: dict[str, Any] = {"closed": True}
        if (self.first_day, self.last_day) != (Closure.first_day, Closure.last_day):
            written |= {"closed_from": _text(self.first_day), "closed_to": _text(self.last_day)}
        return written | ({"closed_gears": list(self.gears)} if self.gears else {})


def plain_word(text: str) -> str:
    return re.sub(r"[\s-]+", "_", text.strip().lower())


def closure_of(properties: Mapping[str, Any]) -> Closure | None:
    """From properties with plain keys and no empty values. Raises ValueError with the cause."""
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
    return Closure(*_season(properties), _gears(properties.get("closed_gears", []))) if closed else None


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


def _gears(value: Any) -> tuple[str, ...]:
    listed = re.split("[,;]", value) if isinstance(value, str) else value
    if not isinstance(listed, list) or not all(isinstance(gear, str) for gear in listed):
        raise ValueError(f'closed_gears must be a list of names, such as ["trawl"], not {value!r:.40}')
    gears = {plain_word(gear) for gear in listed} - {""}
    return () if "all" in gears else tuple(sorted(gears))
