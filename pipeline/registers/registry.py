"""`--registry`: the user's own vessels. A vessel may have several rows, one for each licence."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from pipeline.errors import UserError
from pipeline.formats.values.codes import ship_types
from pipeline.formats.values.gears import gears_in
from pipeline.formats.values.ids import ids
from pipeline.formats.values.names import match, plain
from pipeline.formats.values.numbers import number
from pipeline.formats.values.units import KEYS, UNITS, field_of
from pipeline.identity.crafts import FISHING_TYPE
from pipeline.identity.fleet_register import VESSELS, FleetRegister
from pipeline.identity.numbers import is_imo
from pipeline.registers.licences import Period, licence_columns, licences
from pipeline.registers.numbers import counted, number_columns, numbers_in
from pipeline.registers.small_tables import SmallTable, read_tables

# Beyond the names that reports have for them.
_OTHER_NAMES = {
    "ship_type": r"(vessel|ship|boat)?(type|class|category|kind)(code|name|description|ofvessel)?",
    "gear": r"(main|primary|licen[cs]ed|authori[sz]ed)?(fishing)?gear.*|redskap|metier",
    "length": r"(overall|registered|reg|total)?(length|loa).*",
}
_LENGTH = re.compile(r"(?i)(.*?) ?(m|met(?:er|re)s?|(ft|feet|'))?")
_LONGEST_M = 500


class _Row(NamedTuple):
    mmsi: int
    imo: int
    ship_type: int
    gears: tuple[str, ...]
    length_m: float
    licence: Period | None


def load_registry(path: Path) -> FleetRegister:
    tables = [table for table in read_tables(path, _header_score) if table.names]
    if not tables:
        raise UserError(f"{path}: a registry needs a header with a column called mmsi, imo or vessel_id.")
    doubts: dict[tuple[str, str], dict[object, None]] = defaultdict(dict)
    rows = [row for table in tables for row in _rows(path, table, doubts)]
    remarks = [remark for (noun, what), examples in doubts.items() for remark in counted(what, examples, noun)]
    if not rows:
        raise UserError("; ".join([f"{path}: no vessel in it can be used", *remarks]) + ".")
    has_licences, vessels = any(licence_columns(table.names) for table in tables), _by_vessel(rows)
    found = pa.Table.from_pylist([entry for own in vessels for entry in _entries(own, has_licences)], VESSELS)
    counts = {"a type": "ship_type", "a gear": "gears", "a length": "length_m", "a licence": "licence"}
    having = [
        f"{sum(any(getattr(row, field) for row in own) for own in vessels):,} with {words}"
        for words, field in counts.items()
    ]
    unused = {name: None for table in tables for name in _unused(table.names)}
    summary = f"{path.name}: {len(vessels):,} vessel{'s' * (len(vessels) != 1)}, {', '.join(having)}"
    return FleetRegister(found, ("; ".join([summary, *remarks, *counted("not used", unused, "column")]) + ".",))


def _columns(names: Sequence[str]) -> dict[str, int]:
    """A length's key has its unit."""
    found = {
        key: place
        for key, place in match(names).items()
        if field_of(key) in ("mmsi", "vessel_id", "imo", *_OTHER_NAMES)
    }
    for place in number_columns(names):
        found.setdefault("mmsi" if re.search("mmsi|ssvid", plain(names[place])) else "imo", place)
    for place, name in enumerate(map(plain, names)):
        for field, pattern in _OTHER_NAMES.items():
            if field not in map(field_of, found) and re.fullmatch(pattern, name):
                found["length_ft" if field == "length" and name.endswith(("ft", "feet")) else field] = place
    return found


def _header_score(names: Sequence[str]) -> float:
    columns = _columns(names)
    return len(columns) + len(licence_columns(list(names))) if columns.keys() & {"mmsi", "imo", "vessel_id"} else 0


def _unused(names: list[str]) -> list[str]:
    used = {*_columns(names).values(), *licence_columns(names).values(), match(names).get("name")}
    return [name for place, name in enumerate(names) if name and place not in used]


def _rows(path: Path, table: SmallTable, doubts: dict[tuple[str, str], dict[object, None]]) -> Iterator[_Row]:
    """What cannot be used goes into `doubts`."""
    columns = _columns(table.names)
    length_key = next((key for key in columns if field_of(key) == "length"), "length")
    mmsis, others, imos, types, gears, lengths = (
        table.column(columns.get(key)) for key in ("mmsi", "vessel_id", "imo", "ship_type", "gear", length_key)
    )
    numbers = [ids(pa.array(cells, pa.string()), any_text=cells is others)[0] for cells in (mmsis, others)]
    # A register's own serial number must not be taken for an MMSI where it has a column for those.
    numbers[1][(numbers[1] < 1e14) & ("mmsi" in columns or "imo" in columns)] = np.nan
    codes, periods = ship_types(pa.array(types, pa.string())), licences(path, table, licence_columns(table.names))
    for at, row in enumerate(table.rows):
        mmsi = next((int(own[at]) for own in numbers if own[at] > 0), 0)
        imo = next(filter(is_imo, numbers_in(imos[at])), 0)
        code = int(codes[at]) if 0 < codes[at] < 100 else 0
        # A type such as "stern trawler" or "longliner" gives the gear too.
        own_gears = gears_in(gears[at]) or (gears_in(types[at]) if code in (0, FISHING_TYPE) else ())
        length_m = _length_m(lengths[at], length_key)
        faults = {
            ("row", "with no usable MMSI or IMO number"): not (mmsi or imo) and row,
            ("IMO number", "not valid"): not imo and imos[at].strip("0"),
            ("type", "not understood"): not (code or own_gears) and types[at].strip("0"),
            ("gear", "not understood"): not gears_in(gears[at]) and gears[at],
            ("length", "not understood"): not length_m and lengths[at].strip("0"),
        }
        for fault, example in faults.items():
            if example:
                doubts[fault][example] = None
        if mmsi or imo:
            yield _Row(mmsi, imo, code, own_gears, length_m, periods[at])


def _length_m(cell: str, key: str) -> float:
    """0 if unknown."""
    value, unit, feet = _LENGTH.fullmatch(cell[:30]).groups()  # type: ignore[union-attr]
    length_m = number(value) / UNITS["length"]["ft" if feet else "m" if unit else KEYS[key][1]].per_standard
    return round(length_m, 2) if 0 < length_m <= _LONGEST_M else 0


def _by_vessel(rows: list[_Row]) -> list[list[_Row]]:
    """A row with only an MMSI belongs to the last hull that had that MMSI."""
    imo_of = {row.mmsi: row.imo for row in rows if row.mmsi and row.imo}
    vessels = defaultdict(list)
    for row in rows:
        vessels[row.imo or imo_of.get(row.mmsi) or -row.mmsi].append(row)
    return list(vessels.values())


def _entries(rows: list[_Row], has_licences: bool) -> Iterator[dict[str, Any]]:
    """Where its rows disagree on its type or length, the last one counts."""
    gears = sorted({gear for row in rows for gear in row.gears})
    vessel = {
        "imo": max(row.imo for row in rows),
        "ship_type": next((row.ship_type for row in rows[::-1] if row.ship_type), FISHING_TYPE if gears else 0),
        "gears": gears,
        "length_m": next((row.length_m for row in rows[::-1] if row.length_m), None),
        "licences": [row.licence for row in rows if row.licence] if has_licences else None,
    }
    return ({"mmsi": mmsi} | vessel for mmsi in sorted({row.mmsi for row in rows} - {0}) or [0])
