"""What every format is read into before it is cleaned."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pyarrow as pa

MAX_RECORD_BYTES = 65_536
MAX_RAW_CHARACTERS = 1_000

Locate = Callable[[int], str]
"""A record's number -> the `source` of a reject."""


class DamageError(Exception):
    """A file cannot be read any further. The message is the cause, without the file's name."""


class Refusal(NamedTuple):
    """A record that could not be taken apart."""

    reason: str
    source: str
    raw: str


@dataclass(frozen=True)
class Records:
    fields: dict[str, pa.Array]
    """A key of `names.match` -> its values, as they were stored."""
    record_numbers: np.ndarray
    raw: Callable[[np.ndarray], Sequence[str]]
    """The text of some of the rows."""
    refusals: list[Refusal] = field(default_factory=list)
    kept: dict[str, pa.Array] = field(default_factory=dict)
    """Further columns that the caller asked for."""
    layouts: np.ndarray | None = None
    """JSON: a number for each row, which rows with the same keys for position and speed share."""


def only_refusals(refusals: list[Refusal]) -> Records:
    return Records({}, np.zeros(0, np.int64), lambda _: [], refusals)


def raw_text(record: bytes) -> str:
    return record[: 4 * MAX_RAW_CHARACTERS].decode(errors="replace").strip("\r\n")[:MAX_RAW_CHARACTERS]
