"""What real feeds do to a track, and the right result. Reports arrive one by one, in the order given."""

import numpy as np
import pytest

from pipeline.tracks.association import MAX_TRACKS
from pipeline.tracks.settings import TrackSettings
from pipeline.tracks.tracker import Tracker
from tests.tracks.scenes import HOUR, START_S, one_by_one, report, rows_of, sailing


def interleaved(*ships):
    return [each for turn in zip(*ships, strict=True) for each in turn]


def stamped_late(seconds, by_s):
    return [each | {"second": each["second"] + by_s} for each in sailing([second - by_s for second in seconds])]


SCENES = {
    "clean": (sailing([0, 60, 120]), [[0, 60, 120]], {}),
    "a vessel's only report": (sailing([0]), [[0]], {}),
    "a lone jump": ([*sailing([0, 60]), report(90, 0.1, 0.1), *sailing([120])], [[0, 60, 120]], {"jump": 1}),
    "a stray first report opens no track": ([report(0, 10, 10), *sailing([60, 120])], [[60, 120]], {"jump": 1}),
    "nor do two strays": (
        [*sailing([0, 60]), report(70, 10, 10), report(80, 10, 10), *sailing([120])],
        [[0, 60, 120]],
        {"jump": 2},
    ),
    "a glitch of two miles is no second ship": (
        [*sailing([0, 10]), *(report(second, 48.035) for second in (12, 14, 16)), *sailing([20])],
        [[0, 10, 20]],
        {"jump": 3},
    ),
    "an exact duplicate": (sailing([0, 0, 60, 60]), [[0, 60]], {"duplicate": 2}),
    "one message heard by three receivers": (
        [report(second + delay, 48 + second / 18000) for second in (0, 10, 20) for delay in (0, 0.4, 2)],
        [[0, 10, 20]],
        {"duplicate": 6},
    ),
    "two positions at one time": ([*sailing([0, 60]), report(60, 48.0034)], [[0, 60]], {"same_second": 1}),
    "newest first": (sailing([600, 480, 360, 240, 120, 0]), [[0, 120, 240, 360, 480, 600]], {}),
    "late, but in time": (sailing([0, 60, 1000, 120]), [[0, 60, 120, 1000]], {}),
    "three hours late, into a hole": (
        sailing([0, 60, 9000, 10_900, 120, 5000]),
        [[0, 60, 120, 5000, 9000, 10_900]],
        {},
    ),
    "too late": (sailing([0, 60, 9000, 11_000, 120]), [[0, 60, 9000, 11_000]], {"late": 1}),
    "late, into the end of a silence": (
        sailing([0, 60, 6 * HOUR, 7 * HOUR, 5 * HOUR]),
        [[0, 60, 5 * HOUR, 6 * HOUR, 7 * HOUR]],
        {},
    ),
    "late, between close neighbours that have settled": (
        sailing([*range(0, 5 * HOUR, 600), 4 * HOUR - 300]),
        [list(range(0, 5 * HOUR, 600))],
        {"redundant": 1},
    ),
    "after which the track waits for such reports too": (
        sailing([*range(0, 5 * HOUR, 600), 4 * HOUR - 300, *range(5 * HOUR, 7 * HOUR, 600), 5 * HOUR + 300]),
        [sorted([*range(0, 7 * HOUR, 600), 5 * HOUR + 300])],
        {"redundant": 1},
    ),
    "a late duplicate": (sailing([0, 60, 120, 180, 60]), [[0, 60, 120, 180]], {"duplicate": 1}),
    "a late jump": ([*sailing([0, 60, 800]), report(55, 48.05)], [[0, 60, 800]], {"jump": 1}),
    "a coarse position at a berth": (
        [report(0), report(180), report(2000, 48.001, coarse=True), report(2100)],
        [[0, 180, 2100]],
        {"coarse_position": 1},
    ),
    "coarse positions are all there is": (sailing([0, 900, 1800], coarse=True), [[0, 900, 1800]], {}),
    "two ships with one MMSI": (
        interleaved(sailing([0, 60, 120, 180]), sailing([30, 90, 150, 210], lat=10)),
        [[0, 60, 120, 180], [30, 90, 150, 210]],
        {},
    ),
    "reports that were stamped hours late lie astern, and are no second ship": (
        interleaved(sailing(range(0, 360, 60)), stamped_late(range(30, 390, 60), 2 * HOUR)),
        [list(range(0, 360, 60))],
        {"wrong_time": 5, "jump": 1},
    ),
    "nor are the true ones, if those came first": (
        [*stamped_late([0, 60], 2 * HOUR), *sailing([120, 180, 240, 300]), *stamped_late([330], 2 * HOUR)],
        [[0, 60, 120, 180, 240, 300]],
        {"wrong_time": 1},
    ),
    "a ship on the same line that sails the other way is a second one": (
        interleaved(sailing([0, 60, 120, 180]), [report(30 + 60 * n, 47.5 - n / 300, cog=180.0) for n in range(4)]),
        [[0, 60, 120, 180], [30, 90, 150, 210]],
        {},
    ),
    "across 180 degrees": (
        [report(60 * n, 0, lon) for n, lon in enumerate((179.997, 180, -179.997))],
        [[0, 60, 120]],
        {},
    ),
    "over the pole": ([report(0, 89.998, 0), report(60, 89.998, 180), report(120, 89.995, 180)], [[0, 60, 120]], {}),
    "back after a day": (sailing([0, 60, 24 * HOUR]), [[0, 60, 24 * HOUR]], {}),
    "back after a year": ([report(0), report(60), report(9000 * HOUR)], [[0, 60], [9000 * HOUR]], {}),
}


@pytest.mark.parametrize("reports, tracks, rejected", SCENES.values(), ids=SCENES)
def test_scene(reports, tracks, rejected):
    seen = one_by_one(reports)
    assert (seen.seconds(), seen.rejected) == (tracks, rejected)
    assert seen.accepted + seen.rejected.total() == len(reports)


def test_tracks_per_mmsi_are_limited():
    seen = one_by_one(
        [each for ship in range(6) for each in sailing(range(100 * ship, 100 * ship + 40, 10), lat=10 * ship)]
    )
    assert len(seen.tracks) == MAX_TRACKS
    assert seen.rejected == {"too_many_tracks": 4, "jump": 4}


def test_a_flood_from_one_vessel_keeps_one_report_a_second():
    seen = one_by_one(sailing(np.arange(0, 10, 0.125)))
    assert (seen.seconds(), seen.rejected) == ([list(range(10))], {"same_second": 70})


def test_a_precise_position_takes_the_coarse_ones_at_its_berth_out_of_the_window():
    seen = one_by_one([report(0, 48.001, coarse=True), report(400, 48.001, coarse=True), report(800), report(1000)])
    points = seen.windows[0][2]
    assert points["lat"].tolist() == [48, 48]
    assert points["sog"][-1] == 0


def test_missing_speed_and_course_are_derived_and_reported_ones_kept():
    (points,) = one_by_one([*sailing([0, 60, 120]), *sailing([180], sog=3.0), *sailing([90])]).tracks.values()
    assert [point["sog"] for point in points] == pytest.approx([np.nan, 12, 12, 12, 3], abs=0.02, nan_ok=True)
    assert [point["cog"] % 360 for point in points[1:]] == pytest.approx([0] * 4)


def test_a_name_is_forgotten_with_its_vessel():
    tracker, later_s = Tracker(TrackSettings(forget_days=1)), 100 * HOUR
    gone = [each for ship in range(2) for each in sailing([0, 60], mmsi=ship + 1, name=f"GONE {ship}")]
    staying = [each for ship in range(9) for each in sailing([0, later_s], mmsi=ship + 10, name=f"HERE {ship}")]
    list(tracker.feed(*rows_of(gone + staying)))
    list(tracker.pass_time((START_S + later_s) * 1000))
    assert len(tracker) == 9 and b"GONE" not in tracker.state()["name_texts"].tobytes()
