"""Finds vessels in a user's table by IMO number, which stays with a hull, or else by MMSI, which can change hands."""

from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike
from stdnum import imo

# Its check digit is right, and crews type it in place of a real number.
_PLACEHOLDER = 1234567


@lru_cache(maxsize=1 << 16)
def is_imo(number: int) -> bool:
    return number != _PLACEHOLDER and imo.is_valid(str(number))


class NumberIndex:
    """Over rows that each have an MMSI, an IMO number or both; 0 stands for none. The first row with a number wins."""

    def __init__(self, mmsis: np.ndarray, imos: np.ndarray) -> None:
        self._imos = np.append(imos, 0)
        self._by_mmsi, self._by_imo = np.unique(mmsis, return_index=True), np.unique(imos, return_index=True)

    def find(self, mmsi: ArrayLike, imo: ArrayLike) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each vessel's row or -1, whether its IMO number found it, and whether that number contradicts the row."""
        mmsi, imo = np.broadcast_arrays(*(np.nan_to_num(np.atleast_1d(each)).astype(np.int64) for each in (mmsi, imo)))
        by_imo = _rows(self._by_imo, imo)
        rows = np.where(by_imo >= 0, by_imo, _rows(self._by_mmsi, mmsi))
        differs = (by_imo < 0) & (self._imos[rows] > 0) & (imo > 0)
        differs[differs] = [is_imo(number) for number in imo[differs].tolist()]
        return rows, by_imo >= 0, differs


def _rows(index: tuple[np.ndarray, ...], wanted: np.ndarray) -> np.ndarray:
    numbers, rows = index
    places = numbers.searchsorted(wanted)
    return np.where((np.append(numbers, 0)[places] == wanted) & (wanted > 0), np.append(rows, -1)[places], -1)
