"""The key of a count: its habit, map cell, heading and kind of vessel, packed into one sortable integer."""

import math
import zlib

import numpy as np
from numpy.typing import ArrayLike

from pipeline.identity.crafts import FISHER, MERCHANT, SERVICE, YACHT, craft_of
from pipeline.kernels import compiled
from pipeline.units import DEGREE_M

FINEST_DEG = 0.001
SECTORS = 8
NO_HEADING = SECTORS
KINDS = ("other", "merchant", "fishing", "passenger", "service", "yacht")
_KIND_OF_CRAFT = {
    **dict.fromkeys(MERCHANT, "merchant"),
    **dict.fromkeys(SERVICE, "service"),
    FISHER: "fishing",
    YACHT: "yacht",
    "passenger ship": "passenger",
}
_KIND_OF_CODE = np.array([KINDS.index(_KIND_OF_CRAFT.get(craft_of(code), "other")) for code in range(101)])
# Stored counts hold these keys.
_HEADING_SHIFT, CELL_SHIFT, _ROW_SHIFT, _HABIT_SHIFT = 4, 8, 27, 45


def kinds_of(ship_types: ArrayLike) -> np.ndarray:
    """Indices into `KINDS`."""
    return _KIND_OF_CODE.take(np.asarray(ship_types, np.int64), mode="clip")


def sectors_of(courses_deg: ArrayLike) -> np.ndarray:
    """0 is north and 2 is east. A course that is NaN has `NO_HEADING`."""
    return np.fmin(np.rint(np.multiply(courses_deg, SECTORS / 360)) % SECTORS, NO_HEADING).astype(np.int64)


def heading_and_kind(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return keys >> _HEADING_SHIFT & 15, keys & 15


def without_heading(keys: np.ndarray) -> np.ndarray:
    return keys & ~(15 << _HEADING_SHIFT)


class Grid:
    """One habit's cells, which are squares in degrees."""

    def __init__(self, habit: str, cell_deg: float) -> None:
        assert cell_deg >= FINEST_DEG
        self._habit = zlib.crc32(habit.encode()) % (1 << 63 - _HABIT_SHIFT)
        self._cell_deg, self._columns = cell_deg, round(360 / cell_deg)

    def keys(self, lat: np.ndarray, lon: np.ndarray, sectors: np.ndarray, kinds: np.ndarray) -> np.ndarray:
        return self._key(*self._cell(lat, lon)) | sectors << _HEADING_SHIFT | kinds

    def holds(self, keys: np.ndarray) -> np.ndarray:
        return keys >> _HABIT_SHIFT == self._habit

    def centres(self, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        rows, columns = keys % (1 << _HABIT_SHIFT) >> _ROW_SHIFT, keys % (1 << _ROW_SHIFT) >> CELL_SHIFT
        return (rows + 0.5) * self._cell_deg - 90, (columns + 0.5) * self._cell_deg - 180

    def around(self, lat: float, lon: float, within_m: float) -> np.ndarray:
        """The lowest key of the position's cell, and of each cell whose centre is that near."""
        lon = (lon + 180) % 360 - 180
        row, column = map(int, self._cell(lat, lon))
        return self._key(*_around(lat, lon, row, column, float(within_m), self._cell_deg, self._columns))

    def cells(self, lat: np.ndarray, lon: np.ndarray) -> np.ndarray:
        """A number for each position's cell."""
        return self._key(*self._cell(lat, lon))

    def _cell(self, lat: ArrayLike, lon: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        rows, columns = np.add(lat, 90) / self._cell_deg, np.add(lon, 180) / self._cell_deg
        return rows.astype(np.int64), columns.astype(np.int64) % self._columns

    def _key(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        return self._habit << _HABIT_SHIFT | rows << _ROW_SHIFT | columns << CELL_SHIFT


@compiled
def _around(
    lat: float, lon: float, own_row: int, own_column: int, within_m: float, cell_deg: float, columns: int
) -> tuple[np.ndarray, np.ndarray]:
    """Rows and columns."""
    cell_m, shrink = cell_deg * DEGREE_M, math.cos(math.radians(lat))
    north, east = int(within_m / cell_m) + 1, int(min(within_m / cell_m / shrink + 1, (columns - 1) // 2))
    found, count = np.empty((2, (2 * north + 1) * (2 * east + 1)), np.int64), 0
    for row in range(max(own_row - north, 0), own_row + north + 1):
        for column in range(own_column - east, own_column + east + 1):
            north_deg, east_deg = (row + 0.5) * cell_deg - 90 - lat, (column + 0.5) * cell_deg - 180 - lon
            if math.hypot(north_deg, east_deg * shrink) * DEGREE_M <= within_m or (
                row == own_row and column == own_column
            ):
                found[0, count], found[1, count] = row, column % columns
                count += 1
    return found[0, :count], found[1, :count]
