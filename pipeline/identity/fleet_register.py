"""The user's own register of vessels: what each one is, and when it may fish."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import ArrayLike

from pipeline.identity.numbers import NumberIndex
from pipeline.packed import Packed

ALWAYS = (-(2**62), 2**62)
VESSELS = pa.schema(
    [
        ("mmsi", pa.int64()),
        ("imo", pa.int64()),
        ("ship_type", pa.int16()),
        ("gears", pa.list_(pa.string())),
        ("length_m", pa.float32()),
        ("licences", pa.list_(pa.struct([("from_t", pa.int64()), ("until_t", pa.int64())]))),
    ]
)
"""A row for each of a vessel's MMSIs. An unknown number is 0. `licences` is null if the file has none at all."""


class Registered(NamedTuple):
    """One value a vessel."""

    known: np.ndarray
    ship_type: np.ndarray
    """The AIS code, or 0. A vessel that has a gear and no type is a fishing vessel."""
    gear: np.ndarray
    """Empty if the register gives it none, or several."""
    gears: np.ndarray
    """A tuple of all its gears."""
    length_m: np.ndarray
    """NaN if unknown."""


@dataclass(frozen=True)
class FleetRegister(Packed):
    vessels: pa.Table = field(default_factory=VESSELS.empty_table)
    notes: tuple[str, ...] = field(default=(), compare=False)
    """For the user: what was made of the file."""

    def to_table(self) -> pa.Table:
        return self.vessels

    @classmethod
    def of_table(cls, rows: pa.Table) -> Self:
        return cls(rows)

    @property
    def has_licences(self) -> bool:
        """Without any, the register says nothing about who may fish."""
        return self.vessels["licences"].null_count < len(self.vessels)

    def lookup(self, mmsi: ArrayLike, imo: ArrayLike = 0) -> Registered:
        """`imo` is as declared, with 0 or NaN for none."""
        rows = self._rows(mmsi, imo)
        return Registered(*(column[rows] for column in self._columns))

    def licensed(self, mmsi: ArrayLike, imo: ArrayLike, t: ArrayLike) -> np.ndarray:
        """Whether each vessel held a licence at its time, in milliseconds. One that is not registered held none."""
        rows, (starts, counts, from_t, until_t) = self._rows(mmsi, imo), self._licences
        which, sizes = np.arange(len(rows)).repeat(counts[rows]), counts[rows]
        own = np.arange(len(which)) + (starts[rows] - sizes.cumsum() + sizes)[which]
        times = np.broadcast_to(t, len(rows))[which]
        return np.bincount(which[(from_t[own] <= times) & (times < until_t[own])], minlength=len(rows)) > 0

    def _rows(self, mmsi: ArrayLike, imo: ArrayLike) -> np.ndarray:
        """A ship with another IMO number has only inherited the MMSI."""
        rows, _, is_another = self._index.find(mmsi, imo)
        return np.where(is_another, -1, rows)

    @cached_property
    def _index(self) -> NumberIndex:
        return NumberIndex(self.vessels["mmsi"].to_numpy(), self.vessels["imo"].to_numpy())

    @cached_property
    def _columns(self) -> Registered:
        """Each ends with the value for a vessel that is not registered, as do the arrays of `_licences`."""
        gears = [*map(tuple, self.vessels["gears"].to_pylist()), ()]
        return Registered(
            np.arange(len(gears)) < len(self.vessels),
            np.append(self.vessels["ship_type"].to_numpy(), np.int16(0)),
            np.array([own[0] if len(own) == 1 else "" for own in gears], object),
            np.fromiter(gears, object),
            np.append(self.vessels["length_m"].to_numpy(), np.float32("nan")),
        )

    @cached_property
    def _licences(self) -> tuple[np.ndarray, ...]:
        licences = self.vessels["licences"].combine_chunks()
        counts = np.append(pc.list_value_length(licences).fill_null(0).to_numpy(), 0)
        return counts.cumsum() - counts, counts, *(times.to_numpy() for times in licences.flatten().flatten())
