"""A table that fits in memory, as text cells, from CSV, a workbook, Parquet, JSON or XML, zipped or not."""

import csv
import io
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any
from xml.etree import ElementTree

import msgspec
import pyarrow.parquet as pq

from pipeline.errors import UserError
from pipeline.formats.csv.delimited import HEADER_WITHIN_LINES, SEPARATORS
from pipeline.formats.records.fields import DamageError
from pipeline.formats.sources.files import READ_ERRORS, Source, opened, unpacked
from pipeline.formats.sources.text import text_of
from pipeline.formats.splits import cause_of

MOST_BYTES = 256 << 20
MOST_ROWS = 1_000_000
_NOTHING = {"", "-", "-0-", "null", "none", "na", "n/a", "#n/a", "nan", "\\n", "unknown"}
_NO_ENTRY = re.compile(r"(?i)#(?!\d+$|[A-Z/0]+[!?]$)|(grand |sub)?(total|sum)s?:?$")
"""The first cell of a comment or a sum."""
_TOO_LARGE = f"it may have {MOST_BYTES >> 20} MB and {MOST_ROWS:,} rows at most"

Score = Callable[[Sequence[str]], float]
"""How good a header a row would be; 0 for none."""


@dataclass(frozen=True)
class SmallTable:
    names: list[str]
    """Empty if it has no header."""
    rows: dict[int, list[str]]
    """By number, and with a cell for each name. A cell that only says that it is empty is."""

    def column(self, place: int | None) -> list[str]:
        return ["" if place is None else row[place] for row in self.rows.values()]


def read_tables(path: Path, score: Score) -> list[SmallTable]:
    """One for each sheet of a workbook, or member of an archive."""
    try:
        sources, damage = unpacked(Source(str(path), path.stat().st_size))
        if damage:
            raise damage
        parts = (part for source in sources for part in opened(source).parts())
        return [_under_header(_rows(part, score), score) for part in parts]
    except (*READ_ERRORS, csv.Error, ElementTree.ParseError, msgspec.DecodeError, RecursionError) as error:
        raise UserError(f"{path}: {cause_of(error)}.") from None


def _rows(source: Source, score: Score) -> list[list[str]]:
    data = bytearray()
    for chunk in source.chunks():
        data += chunk
        if len(data) > MOST_BYTES:
            raise DamageError(_TOO_LARGE)
    if data.startswith(b"PAR1"):
        file = pq.ParquetFile(io.BytesIO(data))
        if file.metadata.num_rows > MOST_ROWS:
            raise DamageError(_TOO_LARGE)
        return _of_records(map(_leaves, file.read().to_pylist()))
    if data.startswith(b"%PDF"):
        raise DamageError("a PDF cannot be read. Copy its numbers into a text file")
    text = text_of(bytes(data)).lstrip("\N{BYTE ORDER MARK}")
    if text.count("\n") > (20 if text.lstrip().startswith(("<", "{", "[")) else 1) * MOST_ROWS:
        raise DamageError(_TOO_LARGE)
    if text.lstrip().startswith("<"):
        return _of_records(map(_elements, _xml_entries(text)))
    if text.lstrip().startswith(("{", "[")):
        return _of_records(map(_leaves, _json_entries(text)))
    return _delimited(text, score)


def _delimited(text: str, score: Score) -> list[list[str]]:
    lines = io.StringIO(text.replace("\x1a", ""), newline=None).readlines()

    def each_alone(some: list[str], separator: str) -> list[list[str]]:
        return [next(csv.reader([line], delimiter=separator, skipinitialspace=True), []) for line in some]

    def rank(separator: str) -> tuple[float, float]:
        head = each_alone([line for line in lines[:HEADER_WITHIN_LINES] if line.strip()] or [""], separator)
        return max(map(score, head)), median(map(len, head))

    separator = max(SEPARATORS, key=rank)
    try:
        return list(csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True))
    except csv.Error:  # A stray quote would swallow the rows that follow it.
        return each_alone(lines, separator)


def _under_header(rows: list[list[str]], score: Score) -> SmallTable:
    best = max(range(min(len(rows), HEADER_WITHIN_LINES)), key=lambda number: score(rows[number]), default=None)
    first = best + 1 if best is not None and score(rows[best]) else 0
    names = [name.strip() for name in rows[first - 1]] if first else []
    found = {}
    for number, row in enumerate(rows[first:], first + 1):
        cells = ["" if (cell := " ".join(given.split())).lower() in _NOTHING else cell for given in row]
        if any(cells) and cells != names and not _NO_ENTRY.match(cells[0]):
            found[number] = cells + [""] * (len(names) - len(cells))
    return SmallTable(names, found)


def _of_records(records: Iterable[Iterable[tuple[str, str]]]) -> list[list[str]]:
    """Values under one name share a cell."""
    rows: list[dict[str, list[str]]] = []
    for record in records:
        rows.append(defaultdict(list))
        for name, value in record:
            rows[-1][name].append(value)
    names = list(dict.fromkeys(name for row in rows for name in row))
    if len(names) * len(rows) > MOST_BYTES:
        raise DamageError("its entries have too many different fields")
    return [names, *(["; ".join(row.get(name, ())) for name in names] for row in rows)]


def _leaves(value: Any, name: str = "") -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        yield from (leaf for key, own in value.items() for leaf in _leaves(own, key))
    elif isinstance(value, list):
        yield from (leaf for own in value for leaf in _leaves(own, name))
    elif value is not None:
        yield name, str(value).removesuffix(".0") if isinstance(value, float) else str(value)


def _json_entries(text: str) -> list[Any]:
    """One a line, an array of them, or an envelope's longest array."""
    values = msgspec.json.Decoder().decode_lines(text)
    held = [values[0]] if isinstance(values[0], list) else values[0].values() if len(values) == 1 else []
    return max((own for own in held if isinstance(own, list) and own), key=len, default=values)


def _xml_entries(text: str) -> ElementTree.Element:
    """The element with the most children."""
    return max(ElementTree.fromstring(text.lstrip()).iter(), key=len)


def _elements(entry: ElementTree.Element) -> Iterator[tuple[str, str]]:
    """Also all its text in order, in which a number follows the word that says what it is."""
    texts = [(each.tag.rpartition("}")[2], text) for each in entry.iter() if (text := (each.text or "").strip())]
    yield from texts
    yield "text", " ".join(text for _, text in texts)
