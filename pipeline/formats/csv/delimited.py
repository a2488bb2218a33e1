"""CSV, with any of the usual separators, as publishers write it and as spreadsheets save it."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv

from pipeline.formats.records.fields import DamageError, Locate, Records, Refusal
from pipeline.formats.sources.lines import Lines
from pipeline.formats.values.arrays import from_bytes, whole
from pipeline.formats.values.names import (
    MEASURES,
    Columns,
    chosen_columns,
    match,
    missing_from,
    place_of,
    unknown_columns,
)
from pipeline.formats.values.units import field_of

SEPARATORS = ",;\t|"
HEADER_WITHIN_LINES = 50
_MOST_LINES_IN_A_ROW = 5
_NULLS = ["", "NULL", "null", "None", "NA", "N/A", "n/a", "NaN", "nan", "\\N"]
_CODES = ("nav_status", "ship_type", "type", "station", "message_type", "coarse", "north_south", "east_west")
_REQUIRED = 4
_SIDES = {"lat": ("north_south", {"n", "s", "north", "south"}), "lon": ("east_west", {"e", "w", "east", "west"})}


@dataclass(frozen=True)
class Header:
    separator: str
    names: tuple[str, ...]
    """One for each field of a row."""
    lines: int
    """How many lines come before the first row: a title, perhaps, and the header itself."""
    spaced: bool = False
    """A space follows each separator."""


@dataclass(frozen=True)
class CsvLayout:
    header: Header
    columns: tuple[tuple[str, int], ...]

    @property
    def names(self) -> tuple[str, ...]:
        return self.header.names

    def records(self, lines: Lines, locate: Locate, keep: Sequence[str] = ()) -> Records:
        kept = {name: place for name in keep if (place := place_of(name, self.names)) is not None}
        types = {place: pa.string() for _, place in self.columns}
        types |= {place: pa.dictionary(pa.int32(), pa.string()) for field, place in self.columns if field in _CODES}
        measures = {place: pa.float64() for field, place in self.columns if field in MEASURES}
        types |= dict.fromkeys(kept.values(), pa.string())
        try:
            cells, rows, broken = split_rows(lines, self.header, types | measures)
        except pa.ArrowInvalid:  # Not every number is a plain one.
            cells, rows, broken = split_rows(lines, self.header, types)
        refusals = [
            Refusal("malformed", locate(number), raw)
            for number, raw in zip(lines.record_numbers[broken].tolist(), lines.raw(broken), strict=True)
            if raw.strip(f" \t{self.header.separator}")
        ]
        return Records(
            {field: cells[place] for field, place in self.columns},
            lines.record_numbers[rows],
            lambda some: lines.raw(rows[some]),
            lines.refusals(locate) + refusals,
            {name: cells[place] for name, place in kept.items()},
        )

    def is_cut(self, line: bytes) -> bool:
        return (
            0 < len(_cells(line.decode(), self.header.separator)) < len(self.names) and line[:1].strip(b" \t`#") != b""
        )


def csv_layout(file: str, head: Lines, option: str | None, spared: Collection[str] = ()) -> CsvLayout:
    chosen = chosen_columns(option)

    def needed(names: Sequence[str]) -> float:
        columns = match(names, option)
        return _REQUIRED - len(missing_from(columns)) + len(columns) / 100

    header = find_header(head, needed)
    columns: Columns = match(header.names, option) if header else {}
    if header and missing_from(columns) and chosen and all(map(str.isdecimal, chosen.values())):
        header = replace(header, names=tuple(str(place + 1) for place in range(len(header.names))), lines=0)
        columns = match(header.names, option)
    if header is None or (len(header.names) < 3 and not columns):
        raise DamageError("it is not CSV, JSON, NMEA or Parquet")
    if missing := missing_from(columns, spared):
        if head.unended and len(head.record_numbers) == 1:
            raise DamageError("it ends within its first line")
        raise unknown_columns(file, header.names, missing)
    return CsvLayout(header, tuple((_hemispheres(head, header, columns) | columns).items()))


def _hemispheres(head: Lines, header: Header, columns: Columns) -> Columns:
    """Whatever it is called, a column of N and S beside the latitude gives its sign."""
    rows = [_cells(line.decode(), header.separator) for line in head.split()[header.lines :][:HEADER_WITHIN_LINES]]
    found = {}
    for key, place in columns.items():
        side, letters = _SIDES.get(field_of(key), ("", set()))
        for beside in (place - 1, place + 1) if side else ():
            given = [row[beside].strip().lower() for row in rows if 0 <= beside < len(row) and row[beside].strip()]
            if beside not in columns.values() and sum(map(letters.__contains__, given)) > 0.7 * len(given):
                found[side] = beside
    return found


def find_header(head: Lines, score: Callable[[Sequence[str]], float]) -> Header | None:
    """The line and separator that give the best names; if none gives any, the first of the widest lines."""
    texts = [line.decode() for line in head.split()[: 2 * HEADER_WITHIN_LINES]]
    best: tuple[tuple[float, int], Header] | None = None
    for index, text in enumerate(texts[:HEADER_WITHIN_LINES]):
        for separator in filter(text.__contains__, SEPARATORS):
            names = _cells(text, separator)
            rank = (score(names), len(names))
            if best is None or rank > best[0]:
                best = (
                    rank,
                    Header(separator, tuple(name.strip() for name in names), index + 1, f"{separator} " in text),
                )
        if best and best[0][0] >= _REQUIRED:
            break
    if best is None:
        return None
    header = best[1]
    # Some exports end each row with a separator but not the header, or the reverse.
    rows = (_cells(text, header.separator) for text in texts[header.lines :] if text.strip())
    widths = Counter(len(row) for row in rows if not any(map(str.strip, row[len(header.names) :])))
    width = widths.most_common(1)[0][0] if widths else len(header.names)
    if any(header.names[width:]):
        return header
    return replace(header, names=(header.names + ("",) * width)[:width])


def split_rows(
    lines: Lines, header: Header, types: dict[int, pa.DataType]
) -> tuple[dict[int, pa.Array], np.ndarray, np.ndarray]:
    """The columns at some places, the line of each of their rows, and the lines that have too few or many fields."""
    text, count = lines.text, len(lines.record_numbers)
    starts = np.arange(count)
    if not count:
        return {place: pa.array([], kind) for place, kind in types.items()}, starts, starts
    if header.spaced:  # Arrow takes a quote after a space for text.
        text = text.replace(f'{header.separator} "'.encode(), f'{header.separator}"'.encode())
    table, broken = _parse(text, header, types)
    if len(table) + len(broken) != count:
        text, starts = _one_row_a_line(text, header)
        table, broken = _parse(text, header, types)
    cells = {place: whole(table[str(place)]) for place in types}
    return cells, np.delete(starts, broken), starts[broken]


def _parse(text: bytes, header: Header, types: dict[int, pa.DataType]) -> tuple[pa.Table, list[int]]:
    broken: list[int] = []

    def skip(row: arrow_csv.InvalidRow) -> str:
        broken.append(row.number - 1)
        return "skip"

    table = arrow_csv.read_csv(
        pa.BufferReader(text),
        arrow_csv.ReadOptions(
            column_names=list(map(str, range(len(header.names)))), use_threads=False, block_size=len(text) + 1
        ),
        arrow_csv.ParseOptions(delimiter=header.separator, ignore_empty_lines=False, invalid_row_handler=skip),
        arrow_csv.ConvertOptions(
            include_columns=list(map(str, types)),
            column_types={str(place): kind for place, kind in types.items()},
            null_values=_NULLS,
            strings_can_be_null=True,
            check_utf8=False,
        ),
    )
    return table, broken


def _one_row_a_line(text: bytes, header: Header) -> tuple[bytes, np.ndarray]:
    """Join the lines of a quoted text, and disarm a stray quote, which would swallow the rows that follow it."""
    lines, separator, width = text.split(b"\n")[:-1], header.separator, len(header.names)
    mark = re.escape(separator)
    field = f'("([^"]|"")*"([^"{mark}][^{mark}]*)?|[^"{mark}][^{mark}]*|)'
    offsets = np.cumsum([0, *map(len, lines)])
    is_open = pc.match_substring_regex(from_bytes(offsets, b"".join(lines)), f'^({field}{mark})*"([^"]|"")*$')
    is_start = np.ones(len(lines), bool)
    for index in np.flatnonzero(is_open.to_numpy(zero_copy_only=False)).tolist():
        if not is_start[index]:
            continue
        line = lines[index]
        lines[index] = line.replace(b'"', b"")
        if all(row.count(separator.encode()) == width - 1 for row in (line, *lines[index + 1 : index + 2])):
            continue
        for last in range(index + 1, min(index + _MOST_LINES_IN_A_ROW, len(lines))):
            line = line.rstrip(b"\r") + b" " + lines[last]
            if len(_cells(line.decode(), separator, strict=True)) == width:
                lines[index], is_start[index + 1 : last + 1] = line, False
                break
    starts = np.flatnonzero(is_start)
    return b"".join(lines[index] + b"\n" for index in starts.tolist()), starts


def _cells(line: str, separator: str, strict: bool = False) -> list[str]:
    try:
        return next(
            csv.reader([line.strip("\r\n")], delimiter=separator, skipinitialspace=not strict, strict=strict), []
        )
    except csv.Error:
        return []
