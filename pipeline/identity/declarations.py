"""What a vessel declares about itself, as one text. Rows carry only its key, and the text travels once a batch."""

import hashlib
from collections.abc import Mapping, Sequence
from itertools import zip_longest

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.reports import NAME, PARTICULARS

COLUMNS = (NAME, *PARTICULARS)
"""A text is these values in turn, less the empty ones at its end. Texts are stored, so a new column goes last."""
KINDS = ("ship", "gear", "aid", "base_station", "aircraft", "beacon")
KIND_SHIFT = 56
"""Once a row has passed the registry, its key's bits from here up are an index into `KINDS`."""
_PLACES = {column.name: place for place, column in enumerate(COLUMNS)}
_BETWEEN = "\x1f"
_MIXER = np.uint64(0x9E3779B97F4A7C15)

Texts = Mapping[int, str]


def key_of(text: str) -> int:
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=KIND_SHIFT // 8).digest())


def declarations_in(table: pa.Table) -> tuple[np.ndarray, dict[int, str]]:
    """Each row's key, 0 if it declares nothing, and the texts. The table may lack any of `COLUMNS`."""
    names = set(table.column_names)
    given = {
        place: table[column.name].combine_chunks().cast(column.type)
        for place, column in enumerate(COLUMNS)
        if column.name in names and table[column.name].null_count < len(table)
    }
    if not given:
        return np.zeros(len(table), np.int64), {}
    alike, examples = _alike(list(given.values()))
    parts = [_spelled(given[place].take(examples)) if place in given else "" for place in range(max(given) + 1)]
    joined = pc.binary_join_element_wise(*parts, _BETWEEN, null_handling="replace")
    texts = pc.ascii_rtrim(joined, _BETWEEN).to_numpy(zero_copy_only=False).tolist()
    keys = [key_of(text) if text else 0 for text in texts]
    return np.array(keys, np.int64)[alike], {key: text for key, text in zip(keys, texts, strict=True) if key}


def _alike(columns: list[pa.Array]) -> tuple[np.ndarray, np.ndarray]:
    """A number for each row that equal rows share, and a row with each number. Only those are spelled out."""
    mixed = np.zeros(len(columns[0]), np.uint64)
    for column in columns:
        codes = column.dictionary_encode(null_encoding="encode").indices if column.type == pa.string() else column
        codes = codes.view(pa.uint32())
        mixed = (mixed + (codes.fill_null(0) if codes.null_count else codes).to_numpy()) * _MIXER
        mixed ^= mixed >> np.uint64(32)
    encoded = pa.array(mixed).dictionary_encode()
    alike, examples = encoded.indices.to_numpy(), np.empty(len(encoded.dictionary), np.int64)
    examples[alike] = np.arange(len(alike))
    return alike, examples


def _spelled(values: pa.Array) -> pa.Array:
    return pc.replace_substring(values, _BETWEEN, " ") if values.type == pa.string() else values.cast(pa.string())


def fields_of(text: str) -> list[str]:
    """One for each of `COLUMNS`; empty if unknown."""
    fields = text.split(_BETWEEN)
    return fields + [""] * (len(COLUMNS) - len(fields))


def merged(older: str, newer: str) -> str:
    pairs = zip_longest(older.split(_BETWEEN), newer.split(_BETWEEN), fillvalue="")
    return _BETWEEN.join([new or old for old, new in pairs])


def names_of(keys: np.ndarray, texts: Texts) -> list[str | None]:
    return [texts.get(key, "").partition(_BETWEEN)[0] or None for key in keys.tolist()]


def are_ships(keys: np.ndarray) -> np.ndarray:
    return keys >> KIND_SHIFT == 0


def columns_of(keys: np.ndarray, texts: Texts) -> dict[str, pa.Array]:
    distinct, places = np.unique(keys, return_inverse=True)
    rows, taken = [fields_of(texts.get(key, "")) for key in distinct.tolist()], pa.array(places)
    return {
        column.name: _column([row[place] for row in rows], column.type).take(taken)
        for place, column in enumerate(COLUMNS)
    }


def declared(name: str, keys: np.ndarray, texts: Texts) -> list[str]:
    """One of `COLUMNS` for each key, such as `declared_gear`; empty if unknown."""
    place, listed = _PLACES[name], keys.tolist()
    fields = {key: fields_of(texts.get(key, ""))[place] for key in set(listed)}
    return [fields[key] for key in listed]


def declared_numbers(name: str, keys: np.ndarray, texts: Texts, unknown: float = np.nan) -> np.ndarray:
    """The same for a number, such as `length_m`, in the column's own type."""
    numbers = [float(field) if field else unknown for field in declared(name, keys, texts)]
    return np.array(numbers, COLUMNS[_PLACES[name]].type.to_pandas_dtype())


def _column(fields: Sequence[str], kind: pa.DataType) -> pa.Array:
    if not any(fields):
        return pa.nulls(len(fields), kind)
    return pa.array([field or None for field in fields], pa.string()).cast(kind)
