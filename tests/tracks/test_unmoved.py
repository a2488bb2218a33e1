"""Which windows keep the label before them."""

from functools import reduce

import numpy as np
import pyarrow as pa
import pytest

from pipeline.activity.unmoved import Unmoved
from pipeline.engine.runner import windows_of
from pipeline.tracks.settings import TrackSettings
from pipeline.units import HOUR_MS
from tests.activity.voyages import berthed, reports, steaming, swinging, then


def asked_h(windows, batch):
    """For each window, the hours into its track of the window whose answer it got."""

    def ask(part):
        return ((part.last_points["t"] - part.headers["track_start"]) / HOUR_MS)[:, None]

    stage = Unmoved(1, 4)
    parts = [stage.answers(windows.select(slice(at, at + batch)), ask) for at in range(0, len(windows), batch)]
    return np.concatenate(parts)[:, 0], ask(windows)[:, 0].astype("f4")


def windows(*tracks):
    tables = [reports(points, 227000001 + number) for number, points in enumerate(tracks)]
    return next(windows_of(pa.concat_tables(tables), TrackSettings()))


def test_a_ship_at_its_berth_is_asked_ever_less_often_and_at_once_when_it_leaves():
    got, own = asked_h(windows(then(berthed(20 * 60, heading=74), steaming(120))), 1000)
    at_berth = own < 20
    assert 6 <= len(set(got[at_berth])) <= 13 < at_berth.sum() / 2 and (own - got).max() < 4
    np.testing.assert_array_equal(got[own > 20.1], own[own > 20.1])


@pytest.mark.parametrize("points", [swinging(720), swinging(720, compass=True), steaming(720)])
def test_a_ship_that_moves_or_swings_is_always_asked(points):
    np.testing.assert_array_equal(*asked_h(windows(points), 1000))


def test_batches_make_no_difference():
    mixed = windows(berthed(720), reduce(then, [steaming(), berthed(720), steaming(60), berthed(720)]))
    np.testing.assert_array_equal(asked_h(mixed, 1)[0], asked_h(mixed, 1000)[0])
