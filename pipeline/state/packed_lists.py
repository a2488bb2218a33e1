"""A list of rows for each track, which takes only the memory that its rows need.

A track's rows are much alike, most of all when it lies still. So a row is stored as the 16-bit words that differ from
the row before, after a mask that says which they are. Nothing is rounded. A list's oldest and newest rows are kept
whole, and the rest lies in a chain of blocks from a pool that all lists share.

A stage declares `per_track(list_of(row))` and `pool()`. Packed fields cannot be matched by name, so any change to
such a row needs a step in `migrations`.
"""

from typing import Any

import numpy as np
from numba.extending import register_jitable

from pipeline.kernels import kernel, part_of_kernel
from pipeline.state.arrays import with_room
from pipeline.state.declared import array

# A block's last two words give the next block. Block 0 holds no rows: it counts the free blocks, and leads to them.
_BLOCK, _LINK, _FREE_COUNT = 64, 62, 0
_MASK_BITS, _NEXT_BLOCK = 15, 0xFFFF
_FEWEST_NEW_BLOCKS = 64
_inlined = register_jitable(_nrt=False, forceinline=True)
"""Only then is a row's width known to the compiler, which makes these more than twice as fast."""


def packable(row: np.dtype) -> np.dtype:
    """The same row, whose bytes can also be read as the field `words`. It may have no padding."""
    fields: Any = {name: field[:2] for name, field in (row.fields or {}).items()}
    return np.dtype(fields | {"words": (np.dtype((np.uint16, row.itemsize // 2)), 0)})


def list_of(row: np.dtype) -> np.dtype:
    """`head` and `tail` are the places in the pool to read and to write at."""
    return np.dtype([("head", "i8"), ("tail", "i8"), ("length", "i8"), ("oldest", row), ("newest", row)])


def pool() -> np.ndarray:
    return array(np.uint16, shape=(_BLOCK,))


def grown(words: np.ndarray) -> np.ndarray:
    """The pool with more free blocks, for when a kernel has stopped because `has_room` said no."""
    count = len(words) // _BLOCK
    blocks = with_room(words.reshape(count, _BLOCK), count + _FEWEST_NEW_BLOCKS).view(np.uint32)
    links = blocks[:, _LINK // 2]
    links[count:-1], links[-1], links[0] = np.arange(count + 1, len(blocks)), links[0], count
    blocks[0, _FREE_COUNT] += len(blocks) - count
    return blocks.view(np.uint16).reshape(-1)


def packed(rows: np.ndarray, lengths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Lists of these lengths and their pool, from rows that come list by list."""
    row = packable(rows.dtype)
    lists, words, done = np.zeros(len(lengths), list_of(row)), np.zeros(_BLOCK, np.uint16), 0
    rows, offsets = np.ascontiguousarray(rows).view(row), np.append(0, lengths.cumsum())
    while (done := _pack_all(words, lists, rows, offsets, done)) < len(lists):
        words = grown(words)
    return lists, words


@kernel
def _pack_all(words: np.ndarray, lists: np.ndarray, rows: np.ndarray, offsets: np.ndarray, first: int) -> int:
    for number in range(first, len(lists)):
        if not has_room(words, lists[number], offsets[number + 1] - offsets[number]):
            return number
        extend(words, lists[number], rows[offsets[number] : offsets[number + 1]])
    return len(lists)


@_inlined
def has_room(words: np.ndarray, rows: np.void, count: int) -> bool:
    """Whether the pool can take so many rows for that list, however they differ."""
    width = len(rows["oldest"]["words"])
    return (_number_at(words, _FREE_COUNT) - 1) * (_LINK - _MASK_BITS - 1) >= count * (width + width // _MASK_BITS + 1)


@_inlined
def push(words: np.ndarray, rows: np.void, row: np.void) -> None:
    if rows["length"] == 0:
        rows["oldest"] = row
    else:
        if rows["length"] == 1:
            rows["head"] = rows["tail"] = _claim(words)
        rows["tail"] = _write(words, rows["tail"], rows["newest"]["words"], row["words"])
    rows["newest"] = row
    rows["length"] += 1


@part_of_kernel
def extend(words: np.ndarray, rows: np.void, more: np.ndarray) -> None:
    for index in range(len(more)):
        push(words, rows, more[index])


@part_of_kernel
def replace(words: np.ndarray, rows: np.void, new: np.ndarray) -> None:
    clear(words, rows)
    extend(words, rows, new)


@_inlined
def drop_oldest(words: np.ndarray, rows: np.void) -> None:
    if rows["length"] > 1:
        oldest = rows["oldest"]["words"]
        head = _read(words, rows["head"], oldest, oldest)
        _release(words, rows["head"], head, rows["length"] == 2)
        rows["head"] = head
    rows["length"] -= 1


@part_of_kernel
def clear(words: np.ndarray, rows: np.void) -> None:
    if rows["length"] > 1:
        _release(words, rows["head"], rows["tail"], rows["length"] > 1)
    rows["length"] = 0


@part_of_kernel
def unpack(words: np.ndarray, rows: np.void, into: np.ndarray) -> int:
    """Returns the list's length. The list stays as it is."""
    at = rows["head"]
    if rows["length"]:
        into[0] = rows["oldest"]
    for index in range(1, rows["length"]):
        at = _read(words, at, into[index - 1]["words"], into[index]["words"])
    return rows["length"]


# These two take no branch on whether a word differs, which a processor could not foresee.
@_inlined
def _write(words: np.ndarray, at: int, before: np.ndarray, row: np.ndarray) -> int:
    for start in range(0, len(row), _MASK_BITS):
        width, mask, size = min(_MASK_BITS, len(row) - start), 0, 1
        for bit in range(width):
            differs = int(row[start + bit] != before[start + bit])
            mask, size = mask | differs << bit, size + differs
        if at % _BLOCK + size >= _LINK:
            words[at], block = _NEXT_BLOCK, _claim(words)
            _set_number(words, at - at % _BLOCK + _LINK, block // _BLOCK)
            at = block
        words[at] = mask
        at += 1
        for bit in range(width):
            words[np.uint64(at)] = row[start + bit]
            at += mask >> bit & 1
    return at


@_inlined
def _read(words: np.ndarray, at: int, before: np.ndarray, row: np.ndarray) -> int:
    for start in range(0, len(row), _MASK_BITS):
        if words[at] == _NEXT_BLOCK:
            at = _number_at(words, at - at % _BLOCK + _LINK) * _BLOCK
        mask = np.int64(words[at])
        at += 1
        for bit in range(min(_MASK_BITS, len(row) - start)):
            differs, old = int(mask >> bit & 1), np.int64(before[start + bit])
            row[start + bit] = old ^ (old ^ np.int64(words[np.uint64(at)])) & -differs
            at += differs
    return at


@_inlined
def _claim(words: np.ndarray) -> int:
    """The place where a free block begins."""
    at = _number_at(words, _LINK) * _BLOCK
    _set_number(words, _LINK, _number_at(words, at + _LINK))
    _set_number(words, _FREE_COUNT, _number_at(words, _FREE_COUNT) - 1)
    return at


@_inlined
def _release(words: np.ndarray, first_at: int, last_at: int, with_last: bool) -> None:
    """Frees the chain of blocks from one place to another."""
    block, last = first_at // _BLOCK, last_at // _BLOCK
    while block != last or with_last:
        following = _number_at(words, block * _BLOCK + _LINK)
        _set_number(words, block * _BLOCK + _LINK, _number_at(words, _LINK))
        _set_number(words, _LINK, block)
        _set_number(words, _FREE_COUNT, _number_at(words, _FREE_COUNT) + 1)
        if block == last:
            return
        block = following


@_inlined
def _number_at(words: np.ndarray, at: int) -> int:
    return np.int64(words[at]) | np.int64(words[at + 1]) << 16  # type: ignore[return-value]


@_inlined
def _set_number(words: np.ndarray, at: int, number: int) -> None:
    words[at], words[at + 1] = number & 0xFFFF, number >> 16
