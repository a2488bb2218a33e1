from dataclasses import replace
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pytest

from pipeline.activity.settings import EventSettings
from pipeline.state.stored import from_bytes, to_bytes
from pipeline.vessels.evidence import trace_of, unpack
from pipeline.vessels.running import Profiles
from pipeline.vessels.settings import ProfileSettings
from pipeline.vessels.table import VESSELS
from tests.profiles.voyages import VERDICTS, always_a_tug, evidence_of, sail, slow_is_fishing, wander, windows


def fed(batch, profiles=None, score=always_a_tug, **settings):
    profiles = profiles or Profiles(VERDICTS, ProfileSettings(**settings), {"fishing"})
    rows, gears, _ = profiles.feed(batch, slow_is_fishing(batch), score)
    return rows.to_pylist() if rows else [], gears.tolist()


@pytest.mark.parametrize(
    ("track", "expected"),
    [
        pytest.param(sail([0] * 300), {"vessel_type": None, "m_tug": None, "claimed_by": None}, id="never moves"),
        pytest.param(sail([9] * 10, ship_type=70), {"vessel_type": None, "mismatch": None}, id="too little"),
        pytest.param(sail([9] * 200), {"vessel_type": "tug", "gear": None, "mismatch": None}, id="never fishes"),
        pytest.param(sail([3] * 60), {"vessel_type": "tug", "gear": None}, id="fishes too briefly"),
        pytest.param(sail([3] * 600), {"gear": "trawl", "claimed_by": "one"}, id="fishes"),
        pytest.param(sail([9] * 99, ship_type=52, name="ASK"), {"mismatch": False, "name": "ASK"}, id="honest"),
        pytest.param(sail([9] * 99, ship_type=37), {"declared_type": "pleasure", "mismatch": True}, id="lies"),
        pytest.param(sail([9] * 99, ship_type=70), {"declared_type": "cargo", "mismatch": False}, id="not sure"),
        pytest.param(sail([9] * 99, ship_type=35), {"ship_type": 35, "mismatch": None}, id="declares another"),
    ],
)
def test_a_tracks_last_row(track, expected):
    last = fed(windows(track))[0][-1]
    assert {name: last[name] for name in expected} == expected
    assert last["timestamp"] == track["timestamp"][-1].as_py()


@pytest.mark.parametrize(
    ("memberships", "claimed_by", "mismatch"),
    [
        pytest.param([0.001, 0.99, 0, 0, 0, 0], "one", False, id="a look-alike"),
        pytest.param([0.001, 0.9, 0, 0.99, 0, 0], "several", False, id="a look-alike among others"),
        pytest.param([0.001, 0.001, 0, 0, 0.99, 0.6], "several", True, id="others"),
        pytest.param([0.001, 0.001, 0.3, 0.4, 0, 0], "none", False, id="nothing is claimed"),
    ],
)
def test_claims_and_mismatch_of_a_declared_cargo_ship(memberships, claimed_by, mismatch):
    scores = np.array([[*memberships, np.nan, np.nan]], "f4")
    last = fed(windows(sail([9] * 99, ship_type=70)), score=lambda shown, _windows: scores.repeat(len(shown), 0))[0][-1]
    assert (last["claimed_by"], last["mismatch"]) == (claimed_by, mismatch)


@pytest.mark.parametrize(
    ("speeds", "ship_type", "fishing_membership", "mismatch"),
    [
        pytest.param([3] * 200, 37, 0.9, True, id="a yacht that trawls"),
        pytest.param([3] * 200, 30, 0.9, False, id="a trawler"),
        pytest.param([3] * 200, 37, 0.55, False, id="more like a yacht"),
        pytest.param([3] * 60 + [9] * 140, 37, 0.9, False, id="only an hour"),
        pytest.param([3] * 150 + [9] * 2000, 37, 0.9, False, id="a small share of a long voyage"),
    ],
)
def test_fishing_under_another_type(speeds, ship_type, fishing_membership, mismatch):
    scores = np.array([[0, 0, 0, 0, fishing_membership, 0.6, np.nan, np.nan]], "f4")
    rows, _ = fed(
        windows(sail(speeds, ship_type=ship_type)), score=lambda shown, _windows: scores.repeat(len(shown), 0)
    )
    assert rows[-1]["mismatch"] == mismatch


def test_rows_come_as_evidence_grows_and_at_least_daily():
    rows, _ = fed(windows(sail([9] * 6000, np.arange(6000))))
    assert [20 <= rows[0]["moving_fixes"] <= 50, len(rows) < 12] == [True, True]
    for before, after in pairwise(rows):
        assert 0 < after["moving_fixes"] - before["moving_fixes"] <= min(1440, 2 * before["moving_fixes"]) + 30


def test_a_new_declaration_gives_a_new_row():
    rows, _ = fed(windows(sail([9] * 500, ship_type=[52] * 300 + [37] * 200)))
    assert 300 < next(row["moving_fixes"] for row in rows if row["mismatch"]) <= 340


def test_each_window_has_the_gear_known_by_then():
    gears = fed(windows(sail([9] * 200 + [3] * 900)))[1]
    assert list(dict.fromkeys(gears)) == ["", "longline", "trawl"]
    assert gears == sorted(gears)


def scoring(gears, fishing_membership=0.1):
    """`gears` gives the two scores from the track's age in days."""

    def score(evidence, _windows):
        motion = unpack(evidence)["motion"]
        days = (motion["fix_t"] - motion["origin_t"]) / 86_400_000
        return np.array([[0.1, 0.1, 0.1, 0.6, fishing_membership, 0.1, *gears(day)] for day in days], "f4")

    return score


@pytest.mark.parametrize(
    ("gears", "expected"),
    [
        pytest.param(lambda day: (0.9, 0.1) if day < 1 else (0.35, 0.65), ["longline"], id="a small lead"),
        pytest.param(lambda day: (0.9, 0.1) if day < 1 else (0.1, 0.9), ["longline", "trawl"], id="a clear lead"),
        pytest.param(lambda day: (0.7, 0.3) if day < 2 else (0.4, 0.6), [None, "trawl"], id="unsure while young"),
    ],
)
def test_a_gear_is_steady(gears, expected):
    rows, _ = fed(windows(sail([3] * 1300, np.arange(1300), every_s=600)), score=scoring(gears))
    assert list(dict.fromkeys(row["gear"] for row in rows if row["fishing_min"] >= 30)) == expected


@pytest.mark.parametrize(
    ("speed", "ship_type", "fishing_membership", "gear", "vessel_type"),
    [
        pytest.param(9, 30, 0.1, "trawl", "tug", id="says that it fishes"),
        pytest.param(9, 0, 0.55, "trawl", "tug", id="moves like a fisher"),
        pytest.param(9, 0, 0.1, None, "tug", id="no sign"),
        pytest.param(3, 70, 0.1, None, "tug", id="a slow cargo ship"),
        pytest.param(3, 70, 0.55, "trawl", "fishing", id="a trawler that says cargo"),
    ],
)
def test_who_gets_a_gear(speed, ship_type, fishing_membership, gear, vessel_type):
    score = scoring(lambda day: (0.1, 0.9), fishing_membership)
    last = fed(windows(sail([speed] * 300, ship_type=ship_type)), score=score)[0][-1]
    assert (last["gear"], last["vessel_type"]) == (gear, vessel_type)


def test_the_users_own_fishing_classes_count(profiler):
    batch = windows(sail([3] * 300))
    labels = replace(slow_is_fishing(batch), classes=("Trawling", "other"))
    for names, minutes in (("fishing", 0), ("trawling,hauling", 299)):
        rows = profiler.new_profiles(events=EventSettings(fishing_classes=names)).feed(batch, labels, profiler.score)[0]
        assert rows["fishing_min"][-1].as_py() == minutes


def test_a_feed_of_fishing_vessels_needs_no_labels():
    assert fed(windows(sail([9] * 600)), gear_after_min=0)[0][-1]["gear"] == "trawl"


def test_models_are_not_shown_what_a_vessel_declares():
    one, other = wander(0, ship_type=30, name="A"), wander(0, ship_type=70, name="B", mmsi=300_000_000, nav_status=7)
    np.testing.assert_array_equal(evidence_of(one), evidence_of(other))


@pytest.mark.parametrize("size", [1, 7, 100])
@pytest.mark.parametrize("slots", ["shuffled", "reused"])
def test_rows_depend_on_no_batch_slot_or_restore(profiler, size, slots):
    lengths = enumerate([1200, 250, 250, 250])  # a young track gets no gear
    batch = windows(*(wander(seed, count, mmsi=200_000_000 + seed, ship_type=30) for seed, count in lengths))
    expected = fed(batch, profiler.new_profiles(), profiler.score)
    batch.headers["slot"] = np.array([5, 0, 9, 2])[batch.headers["slot"]] if slots == "shuffled" else 3
    state, rows, gears = to_bytes(profiler.new_profiles().state()), [], []
    for first in range(0, len(batch), size):
        profiles = profiler.new_profiles()
        profiles.load(from_bytes(state))
        more = fed(batch.select(slice(first, first + size)), profiles, profiler.score)
        state, rows, gears = to_bytes(profiles.state()), rows + more[0], gears + more[1]
    assert (rows, gears) == expected
    assert any(gears)
    assert len({tuple(row[name] for name in VESSELS.key) for row in rows}) == len(rows) > 20


def test_a_score_is_the_same_to_the_bit_in_any_batch(profiler):
    evidence = evidence_of(*(wander(seed, mmsi=200_000_000 + seed) for seed in range(10)))
    alone = np.concatenate([profiler.score(row[None]) for row in evidence])
    assert profiler.score(evidence).tobytes() == alone.tobytes() == profiler.score(evidence[::-1])[::-1].tobytes()
    assert np.isfinite(alone).all(axis=1).sum() > 32


def test_state_is_about_2_kb_a_track_however_long():
    sizes = []
    for count in (50, 20_000):
        profiles = Profiles(VERDICTS, ProfileSettings(), {"fishing"})
        fed(windows(wander(0, count)), profiles)
        sizes.append(sum(array.nbytes for array in profiles.state().values()))
    assert sizes[0] == sizes[1] < 2200


def test_a_trace_holds_the_newest_steps_in_order():
    trace = trace_of(unpack(evidence_of(sail(np.arange(100) / 10, every_s=600), trace_steps=16))[-1])
    assert trace[:, 3] == pytest.approx(np.arange(84, 100) / 10)


def test_a_restore_with_another_gear_model_keeps_gears_by_name():
    batch, before = windows(sail([3] * 700)), Profiles(VERDICTS, ProfileSettings(), {"fishing"})
    fed(batch.select(slice(-3)), before)
    for gears, expected in ((("trawl", "pots"), "trawl"), (("pots", "dredge"), "")):
        after = Profiles(replace(VERDICTS, gears=gears), ProfileSettings(), {"fishing"}, trace_steps=16)
        after.load(before.state())
        assert fed(batch.select(slice(-3, -2)), after) == ([], [expected])


def test_nothing_in_gives_nothing_out():
    assert fed(windows(sail([3] * 9)).select(slice(0))) == ([], [])
    assert pa.Table.from_pylist(fed(windows(sail([3])))[0]).column_names == VESSELS.schema.names
