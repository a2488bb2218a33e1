"""The days on which a zone's rule holds."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from typing import Any

import numpy as np

_DAY = re.compile(r"(?:(\d{4})[-/.])?(\d{1,2})[-/.](\d{1,2})(?:[T ]00:00:00(?:\.0+)?(?:Z|\+00:00)?)?")
_YEAR = 10_000


@dataclass(frozen=True)
class Season:
    first_day: int = 101
    """MMDD for every year, or YYYYMMDD. Both days are included, in UTC."""
    last_day: int = 1231

    def in_season(self, t: np.ndarray) -> np.ndarray:
        days = t.astype("M8[ms]").astype("M8[D]")
        months = days.astype("M8[M]")
        count = months.astype(np.int64)
        day = (count % 12 + 1) * 100 + (days - months).astype(np.int64) + 1
        if self.last_day > _YEAR:
            day += (1970 + count // 12) * _YEAR
        begun, not_over = day >= self.first_day, day <= self.last_day
        return begun & not_over if self.first_day <= self.last_day else begun | not_over

    def season_properties(self, rule: str) -> dict[str, Any]:
        """What `season_of` reads back."""
        if (self.first_day, self.last_day) == (Season.first_day, Season.last_day):
            return {}
        return {f"{rule}_from": _text(self.first_day), f"{rule}_to": _text(self.last_day)}


def season_of(properties: Mapping[str, Any], rule: str) -> tuple[int, int]:
    """The first and last day, from the properties `RULE_from` and `RULE_to`. Raises ValueError with the cause."""
    start, end = f"{rule}_from", f"{rule}_to"
    first, last = (_day(key, properties[key]) if key in properties else 0 for key in (start, end))
    if not first and not last:
        return Season.first_day, Season.last_day
    if max(first, last) < _YEAR:
        if not first or not last:
            raise ValueError(f"a yearly season needs both {start} and {end}")
        return first, last
    first, last = first or 1970_01_01, last or 9999_12_31
    if min(first, last) < _YEAR:
        raise ValueError(f"{start} and {end} must both have a year, or neither")
    if first > last:
        raise ValueError(f"{start} is after {end}")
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
