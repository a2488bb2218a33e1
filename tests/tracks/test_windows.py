"""When windows fire and what they hold, and that batches, clocks and restores change none of it."""

from itertools import chain, pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.state.stored import from_bytes, to_bytes
from pipeline.tracks.settings import TrackSettings
from pipeline.tracks.tracker import Tracker
from tests.tracks.scenes import HOUR, START_S, Seen, one_by_one, report, rows_of, sailing, seconds_of

FIRING = {
    "every 30 reports, and at the end": (range(0, 700, 10), {}, [290, 590, 690]),
    "a step of 50": (range(0, 1000, 10), {"step": 50}, [490, 990]),
    "a slow reporter after 15 minutes, then every 30": (range(0, 4600, 300), {}, [900, 2700, 4500]),
    "before a pause": ([0, 60, 120, 3000], {}, [120, 3000]),
    "a late report fires nothing": ([0, 100, 200, 150, 300], {"step": 4}, [300]),
}


@pytest.mark.parametrize("seconds, settings, fired", FIRING.values(), ids=FIRING)
def test_firing(seconds, settings, fired):
    assert one_by_one(sailing(seconds), **settings).fired() == fired


def plain_windows(seconds, window_s, step, step_s=1800, silence_s=3 * HOUR):
    """The seconds in each window of one vessel's ordered reports."""
    windows, piece = [], []
    for second, following in pairwise([*seconds, float("inf")]):
        if not piece:
            unfired, due = 0, second + step_s / 2
        piece.append(second)
        unfired += 1
        if unfired == step or second >= due or following - second > step_s:
            last_of_bucket = {(START_S + each) * 240 // window_s: each for each in piece}
            windows.append([each for each in last_of_bucket.values() if each >= second - window_s])
            unfired, due = 0, second + step_s
        if following - second > silence_s:
            piece = []
    return windows


PAUSES = st.sampled_from([4, 10, 61, 200, 900, 1800, 1801, 7000, 3 * HOUR + 1])


@given(st.lists(PAUSES, max_size=120), st.sampled_from([1, 4]), st.sampled_from([1, 7, 30]))
def test_windows_agree_with_the_plain_version(pauses, window_h, step):
    seconds = [sum(pauses[:count]) for count in range(len(pauses) + 1)]
    seen = one_by_one([report(second) for second in seconds], window_h=window_h, step=step)
    windows = [[seconds_of(point) for point in points] for _, header, points in seen.windows if not header["ends"]]
    assert windows == plain_windows(seconds, window_h * HOUR, step)
    assert seen.seconds() == [seconds]


MESSAGES = st.tuples(
    st.sampled_from([1, 1, 5, 60, 600, 2000, 4 * HOUR, 50 * HOUR]),
    st.integers(1, 3),
    st.sampled_from([48, 48, 48, 48.0001, 48.03, 10, -30]),
    st.sampled_from([None, None, "ONE", "TWO"]),
    st.booleans(),
)


@given(st.lists(MESSAGES, min_size=1, max_size=100))
def test_results_do_not_depend_on_batches_the_clock_or_a_restore(messages):
    settings, second, reports = TrackSettings(step=3, forget_days=2), 0, []
    for pause, mmsi, lat, name, _ in messages:
        reports.append(report(second := second + pause, lat, mmsi=mmsi, name=name))
    whole = Tracker(settings)
    expected = Seen(chain(list(whole.feed(*rows_of(reports))), whole.finish()))

    tracker, batches = Tracker(settings), []
    for each, (*_, interrupted) in zip(reports, messages, strict=True):
        if interrupted:
            batches += tracker.pass_time((START_S + each["second"] + 900) * 1000)
            state, tracker = from_bytes(to_bytes(tracker.state())), Tracker(settings)
            tracker.load(state)
        batches += tracker.feed(*rows_of([each]))
    assert Seen(chain(batches, tracker.finish())).described() == expected.described()
    assert expected.accepted + expected.rejected.total() == len(reports)
    assert expected.accepted == sum(map(len, expected.tracks.values()))
    assert len(tracker) == 0


@given(
    st.lists(st.tuples(st.integers(-1200, 1500), st.sampled_from([48, 48.001, 48.05, 10]), st.booleans()), min_size=1)
)
def test_any_disorder_leaves_tracks_in_order_and_counts_adding_up(messages):
    second = 0
    seen = one_by_one([report(second := second + shift, lat, coarse=coarse) for shift, lat, coarse in messages])
    assert sum(map(len, seen.tracks.values())) + seen.rejected.total() == len(messages)
    assert all(a < b for seconds in seen.seconds() for a, b in pairwise(seconds))
    assert all(a < b for _, _, points in seen.windows for a, b in pairwise(points["t"]))
