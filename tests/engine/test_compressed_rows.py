"""Compressed rows, beside plain ones."""

import numpy as np

from pipeline.state.compressed_rows import CompressedRows
from pipeline.state.stored import from_bytes, to_bytes

ROW = np.dtype([("counts", "u2", 300), ("t", "i8")])


def reloaded(state, dtype=ROW):
    rows = CompressedRows("rows", dtype)
    rows.load(from_bytes(to_bytes(state)))
    return rows


def test_they_hold_what_plain_rows_do_in_less_room():
    rng, plain, rows = np.random.default_rng(0), np.zeros(50, ROW), CompressedRows("rows", ROW)
    for turn in range(40):
        slots = rng.choice(len(plain), rng.integers(0, 10), replace=False)
        opened = rows.open(slots)
        assert np.array_equal(opened, plain[slots])
        opened["counts"][:, rng.integers(300)], opened["t"] = turn, turn
        plain[slots] = opened
        rows = reloaded(rows.state()) if turn % 7 == 0 else rows
    assert np.array_equal(rows.open(np.arange(len(plain))), plain)
    assert rows.state()["rows_compressed"].nbytes < plain.nbytes / 5


def test_whole_rows_load_and_fields_are_matched_by_name():
    plain = np.zeros(3, ROW)
    plain["t"] = 5, 6, 7
    later = reloaded(reloaded({"rows": plain}).state(), np.dtype([("new", "f4"), ("t", "i8")]))
    assert later.open_all().tolist() == [(0, 5), (0, 6), (0, 7)]
