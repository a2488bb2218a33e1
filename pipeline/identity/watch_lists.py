"""The vessels on the user's sanctions, IUU and watch lists."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike

from pipeline.identity.numbers import NumberIndex
from pipeline.packed import Packed

ENTRIES = pa.schema([("mmsi", pa.int64()), ("imo", pa.int64()), ("name", pa.string()), ("list", pa.string())])
"""A number that an entry lacks is 0, and a name is empty."""


class Listing(NamedTuple):
    """One value a vessel."""

    listed: np.ndarray
    by_imo: np.ndarray
    """Otherwise only its MMSI is listed."""
    other_imo: np.ndarray
    """Its MMSI is listed with another IMO number than it declares: the MMSI has changed hands, or the ship lies."""
    name: np.ndarray
    """As listed, or empty."""
    lists: np.ndarray
    """The names of all the lists that it is on, with commas between."""


@dataclass(frozen=True)
class WatchLists(Packed):
    entries: pa.Table = field(default_factory=ENTRIES.empty_table)
    notes: tuple[str, ...] = field(default=(), compare=False)
    """For the user: a line for each file, on how many of its entries were usable."""

    def to_table(self) -> pa.Table:
        return self.entries

    @classmethod
    def of_table(cls, rows: pa.Table) -> Self:
        return cls(rows)

    def match(self, mmsi: ArrayLike, imo: ArrayLike = 0) -> Listing:
        """`imo` is as declared, with 0 or NaN for none."""
        index, names, lists = self._lookup
        rows, by_imo, other_imo = index.find(mmsi, imo)
        return Listing(rows >= 0, by_imo, other_imo, names[rows], lists[rows])

    @cached_property
    def _lookup(self) -> tuple[NumberIndex, np.ndarray, np.ndarray]:
        """The arrays end with the values for a vessel that is not listed."""
        mmsis, imos, names, lists = (self.entries[name].to_pylist() for name in ENTRIES.names)
        lists_of: dict[int, set[str]] = {}
        for mmsi, imo, title in zip(mmsis, imos, lists, strict=True):
            lists_of.setdefault(imo or -mmsi, set()).add(title)
        joined = [
            ", ".join(sorted(lists_of.get(imo, set()) | lists_of.get(-mmsi, set())))
            for mmsi, imo in zip(mmsis, imos, strict=True)
        ]
        index = NumberIndex(np.array(mmsis, np.int64), np.array(imos, np.int64))
        return index, np.array([*names, ""], object), np.array([*joined, ""], object)
