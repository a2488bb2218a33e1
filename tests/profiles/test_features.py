import numpy as np
import pytest

from pipeline.vessels import tallies
from pipeline.vessels.evidence import unpack
from pipeline.vessels.features import PAPER_VALUES, PLACE_VALUES, gear_features, paper_profile, type_features
from pipeline.vessels.update import MEMORY_FIXES
from pipeline.vessels.vessel_types import VESSEL_TYPES, declared_types
from tests.profiles import plain_tallies
from tests.profiles.voyages import evidence_of, sail, wander, windows

WATERS_AND_LENGTH = 18


def last_motion(track):
    return unpack(evidence_of(track))["motion"][-1:]


@pytest.mark.parametrize("seed", range(12))
def test_the_running_tallies_are_those_of_the_whole_track(seed):
    track = wander(seed, lon=[-20.0, 179.99][seed % 2])
    batch, (motion,) = windows(track), last_motion(track)
    counts, moments = plain_tallies.tallies(
        np.concatenate([batch.points[h["first_new"] : h["stop"]] for h in batch.headers])
    )
    for name, span in tallies.COUNT_SPANS.items():
        assert motion["counts"][span].sum() == counts[name].sum(), name
        assert np.abs(motion["counts"][span] - counts[name]).sum() <= 2, name  # one value on an edge may round over it
    for name, span in tallies.MOMENT_SPANS.items():
        np.testing.assert_allclose(motion["moments"][span], moments[name], rtol=1e-3, atol=0.02, err_msg=name)


def test_the_papers_profile_of_a_track_that_can_be_checked_by_eye():
    (profile,) = paper_profile(last_motion(sail([0, 0, 4, 4, 12], [0, 0, 355, 5, 105])))
    speed, turn, change, overall = np.split(profile, [22, 41, 64])
    assert len(profile) == PAPER_VALUES
    assert speed[[0, 5, 13]] == pytest.approx([0.4, 0.4, 0.2])
    assert turn[[9, 16]] == pytest.approx([0.5, 0.5])  # 10 degrees across north, then 100
    assert change[[11, 20, 21]] == pytest.approx([1 / 3] * 3)
    assert overall == pytest.approx([4, np.var([0, 0, 4, 4, 12]), np.var([4, 4, 12])])


@pytest.mark.parametrize("place", [{"lon": 179.9}, {"lon": 60.0}, {"lat": -50.0}], ids=str)
def test_shipped_features_do_not_depend_on_where_a_track_is(place):
    here, there = last_motion(wander(1)), last_motion(wander(1, **place))
    far_out = [unpack(evidence_of(wander(1, **each)))[-1:] for each in ({}, place)]
    np.testing.assert_allclose(*(type_features(each)[:, :-WATERS_AND_LENGTH] for each in far_out), atol=0.02)
    np.testing.assert_allclose(gear_features(there, False), gear_features(here, False), atol=0.02)
    assert np.abs(gear_features(there, True) - gear_features(here, True))[:, -PLACE_VALUES:].max() > 50


def test_counts_never_overflow_and_old_behaviour_fades():
    (motion,) = last_motion(sail(np.repeat([0, 6], [70_000, 25_000]), np.arange(95_000) * 3))
    speeds = motion["counts"][tallies.COUNT_SPANS["speed"]]
    assert MEMORY_FIXES / 2 - 22 <= speeds.sum() <= MEMORY_FIXES
    assert speeds[7] > speeds[0] > 0


def test_declared_types():
    codes = [70, 79, 80, 60, 31, 52, 30, 36, 37, 0, 35, 90, np.nan, -5, 1004]
    names = [VESSEL_TYPES[index] if index >= 0 else "-" for index in declared_types(codes)]
    assert " ".join(names) == "cargo cargo tanker passenger tug tug fishing pleasure pleasure - - - - - -"
