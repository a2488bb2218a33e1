"""NumPy types as JSON. NumPy's own way forgets whether a structure is aligned, and to Numba that is another type."""

from functools import cache
from typing import Any

import numpy as np
import orjson


def dtype_text(dtype: np.dtype) -> bytes:
    return _dtype_text(dtype, dtype.isalignedstruct)


@cache
def _dtype_text(dtype: np.dtype, is_aligned: bool) -> bytes:
    """Types that differ only in `is_aligned` are equal, and would share an entry of the cache without it."""
    return orjson.dumps(_described(dtype))


@cache
def dtype_in(text: bytes) -> np.dtype:
    return _dtype(orjson.loads(text))


def _described(dtype: np.dtype) -> Any:
    if dtype.hasobject:
        raise TypeError("State holds no Python objects.")
    if dtype.subdtype:
        return [_described(dtype.base), dtype.shape]
    if dtype.fields is None:
        return dtype.str
    return {
        "names": list(dtype.fields),
        "formats": [_described(field[0]) for field in dtype.fields.values()],
        "offsets": [field[1] for field in dtype.fields.values()],
        "itemsize": dtype.itemsize,
        "aligned": dtype.isalignedstruct,
    }


def _dtype(described: Any) -> np.dtype:
    if isinstance(described, list):
        return np.dtype((_dtype(described[0]), tuple(described[1])))
    if isinstance(described, dict):
        fields: Any = described | {"formats": [_dtype(each) for each in described["formats"]]}
        return np.dtype(fields)
    return np.dtype(described)
