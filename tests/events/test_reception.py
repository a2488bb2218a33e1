"""Counts of vessels near a silence are first narrowed to a box."""

import numpy as np
import pytest

from pipeline.reception.reception import _COUNT, _around, _distances_m


@pytest.mark.parametrize(("lat", "lon"), [(0, 0), (60, 179.9), (-75, -179.9), (88.5, 20), (89.9, -100)])
def test_the_box_holds_the_whole_circle(lat, lon):
    random, counts = np.random.default_rng(0), np.zeros(200_000, _COUNT)
    counts["lat"] = np.clip(lat + random.uniform(-3, 3, len(counts)), -90, 90)
    counts["lon"] = random.uniform(-180, 180, len(counts))
    boxed = _around(counts, lat, lon, 120_000)
    within, wanted = (rows[_distances_m(rows, lat, lon) < 120_000] for rows in (boxed, counts))
    assert np.array_equal(within, wanted)
    assert 0 < len(within) <= len(boxed) < 0.8 * len(counts)
