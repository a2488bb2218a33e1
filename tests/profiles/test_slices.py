import numpy as np
import pytest
from scipy.interpolate import lagrange

from pipeline.vessels.slices import COURSE, LAT, MINUTE, SPEED, filled, slices_of, wrong_positions, wrong_speeds


def northward(minutes, speed_kn=6.0):
    minutes = np.array(minutes, float)
    return np.column_stack(
        [minutes, 50 + speed_kn * minutes / 3600, *np.full((3, len(minutes)), [[5], [speed_kn], [0]])]
    )


@pytest.mark.parametrize(("gap_min", "added"), [(19, 0), (20, 1), (29, 1), (30, 2), (180, 17), (181, 0)])
def test_a_gap_gets_a_point_for_every_ten_minutes(gap_min, added):
    trace = filled(northward([0, 10, 10 + gap_min, 20 + gap_min]))
    assert len(trace) == 4 + added
    np.testing.assert_allclose(trace, northward(trace[:, MINUTE]))


def test_filling_is_lagranges_through_the_four_nearest():
    trace = northward([0, 10, 20, 40, 50, 60])
    trace[:, SPEED] = [30, 1, 2, 7, 8, 0]
    assert filled(trace)[3, SPEED] == pytest.approx(lagrange([10, 20, 40, 50], [1, 2, 7, 8])(30))


def test_filling_cannot_swing_and_turns_the_short_way():
    trace = northward([0, 10, 130, 140])
    trace[:, SPEED], trace[:, COURSE] = [9, 1, 2, 9], [340, 350, 10, 20]
    new = filled(trace)[2:-2]
    assert ((new[:, SPEED] >= 1) & (new[:, SPEED] <= 2)).all()
    assert ((new[:, COURSE] >= 350) | (new[:, COURSE] <= 10)).all()


@pytest.mark.parametrize(
    ("changes", "speeds", "positions"),
    [
        pytest.param({}, [], [], id="clean"),
        pytest.param({(2, SPEED): 40}, [2], [], id="speed spike"),
        pytest.param({(4, SPEED): 18, (4, LAT): 50.1}, [], [], id="real sprint"),
        pytest.param({(2, LAT): 51}, [], [2], id="position spike"),
        pytest.param({(3, LAT): 50.0167, (4, LAT): 50}, [], [], id="turns back"),
    ],
)
def test_outliers(changes, speeds, positions):
    trace = northward(range(0, 50, 10))
    for place, value in changes.items():
        trace[place] = value
    assert np.flatnonzero(wrong_speeds(trace)).tolist() == speeds
    assert np.flatnonzero(wrong_positions(trace)).tolist() == positions


def test_slices_hold_the_five_statistics_of_four_values():
    trace = northward(range(0, 350, 10))
    trace[:, SPEED:] = np.random.default_rng(0).uniform(4, 8, (35, 2))
    parts = np.split(trace[:, LAT:], np.arange(1, 8) * 35 // 8)
    expected = [
        np.concatenate([f(part, axis=0) for f in (np.max, np.min, np.mean, np.median, np.std)]) for part in parts
    ]
    np.testing.assert_allclose(slices_of(trace, 8, position=True), expected, atol=1e-5)


@pytest.mark.parametrize("count", [1, 2, 3, 300])
def test_slices_without_position_are_the_same_anywhere(count):
    trace = northward(np.arange(count) * 25)
    slices = slices_of(trace, 128, position=False)
    assert slices.shape == (128, 20)
    np.testing.assert_allclose(
        slices_of(trace + np.array([0, -70, 100, 0, 0]), 128, False), slices, atol=1e-5, equal_nan=False
    )
