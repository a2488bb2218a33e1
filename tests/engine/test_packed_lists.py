"""Packed lists, beside plain ones."""

import numpy as np
import pytest
from numba import njit

from pipeline.state import packed_lists as lists

ROW = np.dtype([("others", "u2", 21), ("t", "i8")])


@njit
def change(pool, own, action, rows):
    if not lists.has_room(pool, own[0], len(rows)):
        return -1
    if action == 0:
        lists.extend(pool, own[0], rows)
    elif action == 1:
        for _ in range(min(len(rows), own[0]["length"])):
            lists.drop_oldest(pool, own[0])
    elif action == 2:
        lists.replace(pool, own[0], rows)
    return lists.unpack(pool, own[0], rows) if action == 3 else 0


def rows_that_differ(count, share, rng):
    changes = rng.integers(0, 65_536, (count, ROW.itemsize // 2)) * (rng.random((count, ROW.itemsize // 2)) < share)
    return changes.cumsum(axis=0).astype(np.uint16).reshape(-1).view(ROW)


@pytest.mark.parametrize("share", [0.0, 0.3, 1.0])
def test_lists_that_share_a_pool_keep_their_rows_and_give_every_block_back(share):
    rng, row = np.random.default_rng(0), lists.packable(ROW)
    packed, pool = lists.packed(np.zeros(0, ROW), np.zeros(5, np.int64))
    plain = [b""] * len(packed)

    def act(number, action, rows):
        nonlocal pool
        while (count := change(pool, packed[number : number + 1], action, rows.view(row))) < 0:
            pool = lists.grown(pool)
        return rows[:count].tobytes()

    for _ in range(1_000):
        number, action, rows = rng.integers(5), rng.integers(3), rows_that_differ(rng.integers(30), share, rng)
        act(number, action, rows)
        plain[number] = (plain[number] + rows.tobytes(), plain[number][rows.nbytes :], rows.tobytes())[action]
        assert act(number, 3, np.zeros(len(plain[number]) // ROW.itemsize, ROW)) == plain[number]
    for number in range(len(packed)):
        act(number, 2, np.zeros(0, ROW))
    assert pool.view(np.uint32)[0] == pool.nbytes // 128 - 1


def test_rows_that_are_alike_take_little_room():
    rows = rows_that_differ(10_000, 0.1, np.random.default_rng(0))
    assert lists.packed(rows, np.full(100, 100))[1].nbytes < rows.nbytes / 3
