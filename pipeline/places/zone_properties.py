"""From the columns of a user's zones to Wakeline's properties, by `--zone-columns` and `--zone-properties`."""

import re
from pathlib import Path
from typing import Any

from pipeline.errors import UserError
from pipeline.places.closures import CLOSURE_PROPERTIES
from pipeline.places.features import NAME_PROPERTIES, plain_word
from pipeline.places.lines import kind_of_line
from pipeline.places.speed_limits import SPEED_PROPERTIES

_OF_A_LINE = ("name", "kind")
_PROPERTIES = (*_OF_A_LINE, *CLOSURE_PROPERTIES, *SPEED_PROPERTIES)
_IN_A_SHAPEFILE = {name[:10]: name for name in _PROPERTIES}


class ZoneProperties:
    """It also keeps account of which of the file's columns were used."""

    def __init__(self, columns: str | None, values: str | None) -> None:
        mapped = _pairs("--zone-columns", "COLUMN", columns)
        self._columns = {key: [plain_word(part) for part in column.split("+")] for key, column in mapped.items()}
        self._values = _pairs("--zone-properties", "VALUE", values)
        self._seen: dict[str, None] = {}
        self._used: set[str] = set()

    def adapt(self, given: dict[str, Any], is_line: bool) -> dict[str, Any]:
        """Columns that are joined with `+`, such as a month and a day, get hyphens between their values."""
        mapped = {column for parts in self._columns.values() for column in parts}
        sources = {_IN_A_SHAPEFILE.get(key, key): [key] for key in given if key not in mapped}
        sources |= {key: parts for key, parts in self._columns.items() if all(part in given for part in parts)}
        properties = {
            key: "-".join(str(given[part]).removesuffix(".0") for part in parts) if parts[1:] else given[parts[0]]
            for key, parts in sources.items()
        }
        for key, value in self._values.items():
            if key in _OF_A_LINE or not is_line:
                properties[key], sources[key] = value, []
        self._seen |= dict.fromkeys(given)
        self._used.update(column for key in _read_from(properties, is_line) for column in sources.get(key or "", ()))
        return properties

    @property
    def unused(self) -> tuple[str, ...]:
        return tuple(column for column in self._seen if column not in self._used)

    def check_columns(self, path: Path) -> None:
        for column in (part for parts in self._columns.values() for part in parts if part not in self._seen):
            own = ", ".join(repr(name[:40]) for name in list(self._seen)[:40]) or "none"
            raise UserError(f"{path}: --zone-columns names {column!r}, which no feature has. Its columns are {own}.")


def _read_from(properties: dict[str, Any], is_line: bool) -> list[str | None]:
    name = next(filter(properties.__contains__, NAME_PROPERTIES), None)
    if is_line:
        return [name, kind_of_line(properties)[1]]
    return [name, *CLOSURE_PROPERTIES, *(SPEED_PROPERTIES if "max_speed_kn" in properties else ())]


def _pairs(option: str, right: str, given: str | None) -> dict[str, str]:
    """A value may have commas, as in `closed_gears=trawl,dredge`."""
    pairs = {}
    for item in filter(str.strip, re.split(r",(?=[^,=]*=)", given or "")):
        key, _, value = item.partition("=")
        if plain_word(key) not in _PROPERTIES or not value.strip(" ,"):
            known = ", ".join(_PROPERTIES)
            raise UserError(f"{option} takes PROPERTY={right} pairs, not {item!r:.60}. The properties are {known}.")
        pairs[plain_word(key)] = value.strip(" ,")
    return pairs
