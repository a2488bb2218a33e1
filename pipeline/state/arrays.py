"""Arrays of structured rows: growing them, joining them, and giving stored ones today's fields."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

Arrays = dict[str, np.ndarray]
Defaults = Mapping[str, Any]
"""Values by field name, for fields that do not start at zero. A nested field is `outer.inner`."""
_MANY_ROWS = 4096


def blank(shape: int | tuple[int, ...], dtype: np.dtype, defaults: Defaults | None = None) -> np.ndarray:
    rows = np.zeros(shape, dtype)
    for path, value in (defaults or {}).items():
        column = rows
        for name in path.split("."):
            column = column[name]
        column[...] = value
    return rows


def with_room(rows: np.ndarray, count: int, defaults: Defaults | None = None) -> np.ndarray:
    """`rows` if it has `count` rows, else a longer copy whose new rows are blank."""
    if len(rows) >= count:
        return rows
    spare = len(rows) // (4 if len(rows) < _MANY_ROWS else 16)  # by rows, so that arrays side by side grow alike
    longer = blank((max(count, len(rows) + spare), *rows.shape[1:]), rows.dtype, defaults)
    longer.reshape(-1).view(np.uint8)[: rows.nbytes] = np.ascontiguousarray(rows).reshape(-1).view(np.uint8)
    return longer


def concatenated(parts: Sequence[np.ndarray]) -> np.ndarray:
    """Structured rows of one type, joined as bytes: many times faster than NumPy's way, field by field."""
    return np.concatenate([np.ascontiguousarray(part).view(np.uint8) for part in parts]).view(parts[0].dtype)


def chosen(rows: np.ndarray, which: np.ndarray | slice) -> np.ndarray:
    """`rows[which]`. As bytes, it copies far faster."""
    whole = rows.view(f"V{rows.itemsize}")
    if isinstance(which, np.ndarray) and rows.ndim == 1 and rows.flags.c_contiguous:
        return (whole.compress(which) if which.dtype == bool else whole.take(which)).view(rows.dtype)
    return whole[which].view(rows.dtype)


def chosen_of_each(parts: Sequence[np.ndarray], masks: Sequence[np.ndarray]) -> np.ndarray:
    """The `chosen` rows of each part, `concatenated`, with one copy in place of two."""
    indices, start = list(map(np.flatnonzero, masks)), 0
    rows = np.empty(sum(map(len, indices)), f"V{parts[0].itemsize}")
    for part, own in zip(parts, indices, strict=True):
        part.view(rows.dtype).take(own, out=rows[start : (start := start + len(own))], mode="clip")
    return rows.view(parts[0].dtype)


def runs_of(*columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Which rows begin a run of equal ones, and each row's run. What depends on these columns is found once a run."""
    is_new = np.zeros(len(columns[0]), bool)
    is_new[:1] = True
    for column in columns:
        is_new[1:] |= column[1:] != column[:-1]
    return is_new, is_new.cumsum() - 1


def conformed(stored: np.ndarray, dtype: np.dtype, defaults: Defaults | None = None) -> np.ndarray:
    """`stored` as `dtype`, with fields matched by name. Those that it lacks get their defaults."""
    if dtype.names is None:
        return stored.astype(dtype, copy=False)
    if stored.dtype == dtype:
        return stored.view(dtype)  # Numba recognises a type quickly only by its identity
    rows = blank(stored.shape, dtype, defaults)
    _copy_fields(stored, rows)
    return rows


def _copy_fields(stored: np.ndarray, rows: np.ndarray) -> None:
    if rows.dtype.names is None:
        if stored.shape != rows.shape:
            raise ValueError(f"a stored field of shape {stored.shape[1:]} needs a migration to {rows.shape[1:]}")
        rows[...] = stored
    for name in set(rows.dtype.names or ()) & set(stored.dtype.names or ()):
        _copy_fields(stored[name], rows[name])
