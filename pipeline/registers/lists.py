"""`--list`: sanctions, IUU and watch lists, as their publishers save them. A name alone never makes an entry."""

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import pyarrow as pa

from pipeline.errors import UserError
from pipeline.formats.values.names import plain
from pipeline.identity.numbers import is_imo
from pipeline.identity.watch_lists import ENTRIES, WatchLists
from pipeline.registers.numbers import counted, number_columns, numbers_in
from pipeline.registers.small_tables import SmallTable, read_tables

# Best first. The UK has a ship's name in the last of six columns, and the US's XML has it as a last name.
_NAME_COLUMNS = ("vesselname", "shipname", "nameofvessel", "caption", "name", "sdnname", "name6", "lastname")
_KIND_COLUMNS = {"type", "schema", "sdntype", "grouptype", "designationtype", "individualentityship", "subjecttype"}
_VESSELS = {"vessel", "ship"}
# Companies have IMO numbers too, from another series with the same seven digits.
_OTHERS = {"individual", "person", "entity", "legalentity", "company", "organization", "aircraft", "airplane"}
_US_COLUMNS = ["number", "sdn name", "sdn type", *[""] * 9]
_LABELLED = re.compile(
    r"(?i)(?<![a-z])(?<!company )(?:IMO|MMSI)\W{0,3}(?:(?:ship )?(?:number|no|nr|num)\W{0,4})?(\d{9}|\d{7})(?!\d)"
)
_PLACEHOLDERS = {123456789, *range(111111111, 10**9, 111111111)}
_LONGEST_NAME = 100


def load_lists(paths: Iterable[Path]) -> WatchLists:
    """Each list is called by its file's name."""
    entries, notes = [], []
    for path in paths:
        found, note = _read(path)
        entries += [{"mmsi": mmsi, "imo": imo, "name": name, "list": path.stem} for (mmsi, imo), name in found.items()]
        notes.append(note)
    return WatchLists(pa.Table.from_pylist(entries, ENTRIES), tuple(notes))


def _read(path: Path) -> tuple[dict[tuple[int, int], str], str]:
    found: dict[tuple[int, int], str] = {}
    wrong: dict[int, None] = {}
    count, unusable = 0, []
    tables = read_tables(path, _header_score)
    for table in [table for table in tables if table.names] or tables:
        for row, name, numbers in _entries(table):
            imos = [number for number in numbers if number < 10**7 and is_imo(number)]
            mmsis = [number for number in numbers if number >= 10**8 and number not in _PLACEHOLDERS]
            wrong |= {number: None for number in numbers if number < 10**7 and number not in imos}
            if len(imos) == 1:
                pairs = [(mmsi, imos[0]) for mmsi in mmsis or [0]]
            else:
                pairs = [(0, imo) for imo in imos] + [(mmsi, 0) for mmsi in mmsis]
            for pair in pairs:
                found.setdefault(pair, name[:_LONGEST_NAME])
            count += 1
            unusable += [] if pairs else [row]
    remarks = counted("with no valid IMO number or MMSI", unusable)
    remarks += counted("with a wrong check digit", wrong, "IMO number")
    if not found:
        raise UserError(
            f"{path}: no entry can be used, since a name alone is never matched. "
            + "".join(f"It has {each}. " for each in remarks)
            + "A list needs IMO numbers or MMSIs."
        )
    return found, "; ".join([f"{path.name}: {count - len(unusable):,} of {count:,} entries are usable", *remarks]) + "."


def _header_score(names: Sequence[str]) -> float:
    if any(map(numbers_in, names)):
        return 0
    known = set(map(plain, names)) & {*_NAME_COLUMNS, *_KIND_COLUMNS}
    return len(number_columns(names)) + len(known)


def _entries(table: SmallTable) -> Iterator[tuple[int, str, list[int]]]:
    """The row, the name and the numbers of each vessel."""
    names = table.names or (_US_COLUMNS if _is_us_list(table) else [])
    places = {plain(name): place for place, name in reversed(list(enumerate(names)))}
    name_at = next((places[name] for name in _NAME_COLUMNS if name in places), None)
    columns = number_columns(names)
    for number, row in _vessels(table, places).items():
        numbers = [found for place in columns for found in numbers_in(row[place])]
        if len(names) <= 1:
            numbers = [found for cell in row for found in numbers_in(cell)]
        elif not numbers or "text" in places:
            numbers += map(int, _LABELLED.findall(" | ".join(row)))
        yield number, "" if name_at is None else row[name_at].partition("; ")[0], list(dict.fromkeys(numbers))


def _is_us_list(table: SmallTable) -> bool:
    """It has no header."""
    fitting = [row for row in table.rows.values() if len(row) == len(_US_COLUMNS) and row[0].isdecimal()]
    return len(fitting) == len(table.rows) and {row[2] for row in fitting} <= {"", *_VESSELS, *_OTHERS}


def _vessels(table: SmallTable, places: dict[str, int]) -> dict[int, list[str]]:
    """Without people, companies, and the vessels that the Combined IUU list keeps after they were taken off it."""
    rows = table.rows
    for name in _KIND_COLUMNS & places.keys():
        kinds = {number: plain(row[places[name]]) for number, row in rows.items()}
        says_kinds = name == "sdntype" or _OTHERS & set(kinds.values()) or name == "schema"
        rows = {number: row for number, row in rows.items() if kinds[number] in _VESSELS or not says_kinds}
    if (listed := places.get("currentlylisted")) is not None:
        rows = {number: row for number, row in rows.items() if plain(row[listed]) not in ("false", "no", "n", "0")}
    return rows
