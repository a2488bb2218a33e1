"""JSON objects of any layout, or of several, as columns.

Objects are grouped by shape. The keys of a group are matched once, and its values are then taken a column at a time.
"""

import io
import re
import struct
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from operator import itemgetter
from types import NoneType
from typing import Any

import numpy as np
import orjson
import pyarrow as pa

from pipeline.formats.json.documents import records_in
from pipeline.formats.json.envelopes import holds_records
from pipeline.formats.json.shapes import Picks, Shape, groups_of, leaves_of, parser_of
from pipeline.formats.records.fields import Locate, Records, Refusal, raw_text
from pipeline.formats.sources.lines import Lines
from pipeline.formats.sources.text import as_utf8
from pipeline.formats.values.arrays import from_numpy, mixed
from pipeline.formats.values.names import DECLARED, POSITION, Columns, fields_in, match, place_of
from pipeline.formats.values.numbers import number, numbers
from pipeline.formats.values.units import field_of

# Objects are parsed this many at a time: more would not stay in the processor's cache, which doubles the time.
_RUN = 256
# Among this many texts or more, a shape gets a parser of its own if it is common in a sample of them.
_FEWEST_FOR_PARSER, _SAMPLE, _COMMON = 50, 12, 4
_KEPT = "kept "
_NOT_A_NUMBER = re.compile(rb"(?<=[:,\[]) *+(NaN|-?Infinity)(?= *[,\]}])")
_LAST_COMMA = re.compile(rb",(?=\s*+([\]}]|$))")
_STATIC_MESSAGE = 5
_LIST_OF_OBJECTS = re.compile(rb"\[\s*+\{")
_TEXTS = {"name", "call_sign", "destination", "gear", "date"}
_NEVER_TRUE = {"mmsi", "vessel_id", "lat", "lon", "geometry"}
_EXACT = 2**53


@dataclass(frozen=True)
class JsonLayout:
    """One object a line or, if `document`, objects in arrays or spread over lines."""

    names: tuple[str, ...]
    option: str | None
    document: bool = False
    columns: tuple[tuple[str, int], ...] = ()
    """Those of the first records, to tell the user. Each later record is matched by its own keys."""

    def records(self, lines: Lines, locate: Locate, keep: Sequence[str] = ()) -> Records:
        # On long lines this is much faster than `lines.split()`, and JSON does not mind the line ends that it keeps.
        records = from_texts(io.BytesIO(lines.text).readlines(), lines.record_numbers, locate, self.option, keep)
        records.refusals.extend(lines.refusals(locate))
        return records

    def is_cut(self, line: bytes) -> bool:
        return line.startswith(b"{") and parse([line]) == [None]


def parse(texts: Sequence[bytes]) -> list[Any]:
    """The value of each text, or None where it is not JSON."""
    values: list[Any] = []
    remaining = map(orjson.loads, texts)
    while len(values) < len(texts):
        try:
            values.extend(remaining)
        except orjson.JSONDecodeError:
            values.append(_second_try(texts[len(values)]))
    return values


def _second_try(text: bytes) -> Any:
    """Python writes NaN, people leave a comma after the last item, and not every producer writes UTF-8."""
    with suppress(orjson.JSONDecodeError):
        return orjson.loads(_LAST_COMMA.sub(b"", _NOT_A_NUMBER.sub(b"null", as_utf8(text))))
    return None


def from_texts(
    texts: list[bytes], record_numbers: np.ndarray, locate: Locate, option: str | None, keep: Sequence[str] = ()
) -> Records:
    objects = Objects(option, keep)
    held, held_in = [], []
    for row, value in objects.add(texts):
        if type(value) in (list, dict) and (parts := records_in(texts[row], option)):
            held += parts
            held_in += [row] * len(parts)
        else:
            objects.refuse("malformed", [row])
    if held:
        objects.refuse("malformed", [row for row, _ in objects.add(held)])
    return objects.records(texts + held, np.append(record_numbers, record_numbers[held_in]), locate)


class Objects:
    """Collects the fields of objects. Rows are numbered in the order in which they are added."""

    def __init__(self, option: str | None, keep: Sequence[str] = ()) -> None:
        self._option, self._keep = option, tuple(keep)
        self._added = 0
        self._rows: list[int] = []
        self._columns: dict[str, list[Any]] = defaultdict(list)
        self._refused: list[tuple[str, int]] = []
        self._layouts: list[tuple[int, int]] = []

    def add(self, texts: list[bytes], arrival_ms: np.ndarray | None = None) -> list[tuple[int, Any]]:
        """Returns the row and value of each text that is not one record, for the caller to judge.

        `arrival_ms`, by row, is the time of the objects from receivers, which may have none of their own.
        """
        left = list(range(self._added, self._added + len(texts)))
        self._added += len(texts)
        while len(texts) >= _FEWEST_FOR_PARSER:
            misfits = self._add_commonest(left, texts, arrival_ms)
            was_common = len(misfits) <= 0.75 * len(texts)
            left, texts = [left[place] for place in misfits], [texts[place] for place in misfits]
            if not was_common:
                break
        others = []
        for start in range(0, len(texts), _RUN):
            rows, values = left[start : start + _RUN], parse(run := texts[start : start + _RUN])
            if set(map(type, values)) != {dict} or _LIST_OF_OBJECTS.search(b"".join(run)):
                triples = zip(rows, values, map(self._is_record, run, values), strict=True)
                rows, values = [], []
                for row, value, is_record in triples:
                    if is_record:
                        rows.append(row)
                        values.append(value)
                    else:
                        others.append((row, value))
            for group, shape, objects in groups_of(rows, values):
                if (picks := _picks(shape, self._option, self._keep)) is not None:
                    columns = {field: map(itemgetter(key), objects[path]) for field, (path, key) in picks.items()}
                    self._append(group, shape, columns, arrival_ms)
                else:
                    self.refuse("not_ais", group)
        return others

    def refuse(self, reason: str, rows: list[int]) -> None:
        self._refused += [(reason, row) for row in rows]

    def records(self, texts: list[bytes], record_numbers: np.ndarray, locate: Locate) -> Records:
        rows = np.array(self._rows, np.int64)
        columns = {field: _column(field, self._padded(field)) for field in self._columns}
        layouts = np.repeat(*np.array(self._layouts, np.int64).reshape(-1, 2).T)
        if len(self._layouts) > 1 and np.any(np.diff(rows) < 0):
            order = np.argsort(rows)
            rows, layouts, places = rows[order], layouts[order], pa.array(order)
            columns = {field: column.take(places) for field, column in columns.items()}
        kept = {name: columns.pop(_KEPT + name, pa.nulls(len(rows))) for name in self._keep}
        refusals = [
            Refusal(reason, locate(record_numbers[row]), raw_text(texts[row]))
            for reason, row in self._refused
            if texts[row].strip()
        ]
        return Records(
            columns,
            record_numbers[rows],
            lambda some: [raw_text(texts[i]) for i in rows[some]],
            refusals,
            kept,
            layouts,
        )

    def _is_record(self, text: bytes, value: Any) -> bool:
        return type(value) is dict and not (_LIST_OF_OBJECTS.search(text) and holds_records(value, self._option))

    def _add_commonest(self, rows: list[int], texts: list[bytes], arrival_ms: np.ndarray | None) -> Sequence[int]:
        """Adds the texts of the commonest shape, and returns the places of the others."""
        sample = [value for value in parse(texts[:: len(texts) // _SAMPLE]) if type(value) is dict]
        groups = groups_of(list(range(len(sample))), sample)
        shape = max(((len(own), shape) for own, shape, _ in groups if len(own) >= _COMMON), default=(0, ()))[1]
        if not (shape and (picks := _picks(shape, self._option, self._keep)) and (parser := parser_of(shape))):
            return range(len(texts))
        misfits = []
        for start in range(0, len(texts), _RUN):
            (objects, places), own = parser.parse(texts[start : start + _RUN]), rows[start : start + _RUN]
            for place in reversed(places):
                del own[place]
            self._append(own, shape, parser.columns(objects, picks), arrival_ms)
            misfits += [start + place for place in places]
        return misfits

    def _append(
        self, rows: list[int], shape: Shape, columns: Mapping[str, Iterable[Any]], arrival_ms: np.ndarray | None
    ) -> None:
        for field, values in columns.items():
            self._padded(field).extend(values)
        layout, is_static = _about(shape, self._option, self._keep)
        self._layouts.append((layout, len(rows)))
        if is_static:
            self._padded("message_type").extend([_STATIC_MESSAGE] * len(rows))
        if arrival_ms is not None and "class" in shape[0][1] and "timestamp" not in columns:
            self._padded("timestamp").extend(arrival_ms[rows].tolist())
        self._rows += rows

    def _padded(self, field: str) -> list[Any]:
        column = self._columns[field]
        column += [None] * (len(self._rows) - len(column))
        return column


def layouts_of(values: list[Any], option: str | None) -> Iterator[tuple[list[str], Columns]]:
    """The names and the fields of each kind of object among `values`."""
    objects = [value for value in values if type(value) is dict]
    for _, shape, _ in groups_of(list(range(len(objects))), objects):
        names = list(leaves_of(shape))
        yield names, match(names, option)


@lru_cache(maxsize=256)
def _picks(shape: Shape, option: str | None, keep: tuple[str, ...]) -> Picks | None:
    """Where each field is in objects of this shape, or None if they are not about a vessel."""
    leaves = leaves_of(shape)
    names = list(leaves)
    columns = match(names, option)
    if "mmsi" not in fields_in(columns) and ("class" in leaves or not fields_in(columns) & POSITION):
        return None
    columns |= {_KEPT + name: place for name in keep if (place := place_of(name, names)) is not None}
    return {field: leaves[names[place]] for field, place in columns.items()}


@lru_cache(maxsize=256)
def _about(shape: Shape, option: str | None, keep: tuple[str, ...]) -> tuple[int, bool]:
    """The number of its layout, and whether it is a static message that does not say so."""
    picks = _picks(shape, option, keep) or {}
    telling = sorted(pick[1] for key, pick in picks.items() if field_of(key) in ("lat", "sog"))
    fields = fields_in(picks)
    return zlib.crc32(ascii(telling).encode()), bool(fields & DECLARED and not fields & {*POSITION, "message_type"})


def _column(field: str, values: list[Any]) -> pa.Array:
    """Values of one kind are converted in one call, to just what they would be among others."""
    kind = next((type(value) for value in values if value is not None), None)
    if kind is None:
        return pa.nulls(len(values))
    with suppress(pa.ArrowException, OverflowError):
        if kind is str:
            return pa.array(values, pa.string())
        if field.startswith(_KEPT):
            return pa.array(values, {bool: pa.bool_(), int: None}.get(kind, pa.float64()))
        if kind is bool and field not in _NEVER_TRUE and field not in _TEXTS:
            return pa.array(values, pa.bool_())
        if kind in (int, float) and field not in _TEXTS:
            column = _floats(values)
            # True has been taken for 1.
            doubtful = np.flatnonzero(np.abs(numbers(column)) <= 1) if field in _NEVER_TRUE else ()
            if not any(type(values[row]) is bool for row in doubtful):
                return column
    return _of_any_kinds(field, values)


def _floats(values: list[Any]) -> pa.Array:
    """Raises for what is no number, or would lose digits."""
    with suppress(struct.error):  # Four times as fast, where no value is null.
        found = np.frombuffer(struct.pack(f"{len(values)}d", *values))
        if np.abs(found).max() < _EXACT:
            return from_numpy(found, pa.float64())
    return pa.array(values, pa.float64())


def _of_any_kinds(field: str, values: list[Any]) -> pa.Array:
    if field in _TEXTS or field.startswith(_KEPT):
        return pa.array(
            [None if type(value) in (NoneType, list, dict) else str(value) for value in values], pa.string()
        )
    if field == "geometry":
        texts = pa.array([value if type(value) is str else None for value in values], pa.string())
        return mixed([pa.array(list(map(_point, values)), pa.list_(pa.float64())), texts])
    kinds = (float,) if field in _NEVER_TRUE else (float, bool)
    counted = [
        value if type(value) in kinds or (type(value) is int and abs(value) <= _EXACT) else None for value in values
    ]
    spelled = [
        str(value) if type(value) in (str, int) and count is None else None
        for value, count in zip(values, counted, strict=True)
    ]
    return mixed([pa.array(counted, pa.float64()), pa.array(spelled, pa.string())])


def _point(value: Any) -> list[float] | None:
    return list(map(_number, value[:2])) if type(value) is list else None


def _number(value: Any) -> float:
    if type(value) is str:
        return number(value[:100])
    return float(value) if type(value) in (int, float) else np.nan
