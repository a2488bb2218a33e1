from itertools import pairwise

import numpy as np
import pyarrow as pa
import pytest

from pipeline.identity.fleet_register import VESSELS as REGISTERED
from pipeline.identity.fleet_register import FleetRegister
from pipeline.state.stored import from_bytes, to_bytes
from pipeline.vessels.evidence import trace_of, unpack
from pipeline.vessels.table import VESSELS
from tests.profiles.voyages import TUG, Told, evidence_of, fed, new_stage, sail, wander, windows


def last_row(track, models=None, **options):
    return fed(windows(track), new_stage(models, **options))[0][-1]


@pytest.mark.parametrize(
    ("track", "expected"),
    [
        pytest.param(sail([0] * 300), {"vessel_type": None, "m_tug": None, "claimed_by": None}, id="never moves"),
        pytest.param(sail([0] * 300), {"fisher_probability": None, "gear": None}, id="no sign either way"),
        pytest.param(sail([9] * 10, ship_type=70), {"vessel_type": None, "mismatch": None}, id="too little"),
        pytest.param(sail([9] * 200), {"vessel_type": "tug", "gear": None, "mismatch": None}, id="never fishes"),
        pytest.param(sail([3] * 50), {"vessel_type": "tug", "gear": None}, id="fishes too briefly"),
        pytest.param(sail([3] * 600), {"vessel_type": "fishing", "gear": "trawl", "claimed_by": "one"}, id="fishes"),
        pytest.param(sail([9] * 99, ship_type=52, name="ASK"), {"mismatch": False, "name": "ASK"}, id="honest"),
        pytest.param(sail([9] * 99, ship_type=37), {"declared_type": "pleasure", "mismatch": True}, id="lies"),
        pytest.param(sail([9] * 99, ship_type=70), {"declared_type": "cargo", "mismatch": False}, id="not sure"),
        pytest.param(sail([9] * 99, ship_type=35), {"ship_type": 35, "mismatch": None}, id="declares another"),
    ],
)
def test_a_tracks_last_row(track, expected):
    last = last_row(track)
    assert {name: last[name] for name in expected} == expected
    assert last["timestamp"] == track["timestamp"][-1].as_py()


@pytest.mark.parametrize(
    ("memberships", "claimed_by", "mismatch"),
    [
        pytest.param([0.001, 0.99, 0, 0, 0, 0], "one", False, id="a look-alike"),
        pytest.param([0.001, 0.9, 0, 0.99, 0, 0], "several", False, id="a look-alike among others"),
        pytest.param([0.001, 0.001, 0, 0.99, 0, 0.6], "several", True, id="others"),
        pytest.param([0.001, 0.001, 0.3, 0.4, 0, 0], "none", False, id="nothing is claimed"),
        pytest.param([0.001, 0.001, 0, 0, 0.99, 0], "one", False, id="only the fisher model can say fishing"),
    ],
)
def test_claims_and_mismatch_of_a_declared_cargo_ship(memberships, claimed_by, mismatch):
    last = last_row(sail([9] * 99, ship_type=70), Told(memberships=memberships))
    assert (last["claimed_by"], last["mismatch"]) == (claimed_by, mismatch)


@pytest.mark.parametrize(
    ("declared", "odds", "total", "mismatch"),
    [
        pytest.param({}, 1, 1, None, id="motion alone"),
        pytest.param({}, -1, -1, None, id="motion against"),
        pytest.param({"ship_type": 30}, -5, 12, False, id="it says that it fishes"),
        pytest.param({"ship_type": 90, "nav_status": 7}, -5, 12, None, id="its status says so"),
        pytest.param({"declared_gear": "pots"}, -5, 12, False, id="it has a gear"),
        pytest.param({"ship_type": 52, "nav_status": 7}, 3, -1, False, id="a tug with a wrong status"),
        pytest.param({"ship_type": 52}, 6, 2, True, id="a tug that surely fishes"),
        pytest.param({"nav_status": 3}, 3, -1, None, id="other work"),
        pytest.param({"length_m": 25.0}, 3, 3, None, id="a usual length"),
        pytest.param({"length_m": 130.0}, 3, -2, None, id="a long ship"),
    ],
)
def test_what_is_declared_adds_to_the_odds(declared, odds, total, mismatch):
    last = last_row(sail([3] * 300, **declared), Told(odds=lambda _: odds, memberships=[0, 0, 0, 0.6, 0.6, 0]))
    assert last["fisher_probability"] == pytest.approx(1 / (1 + np.exp(-total)))
    assert (last["gear"] is not None, last["mismatch"]) == (total > 0, mismatch)


def registry(**values):
    row = {"mmsi": 200_000_000, "imo": 0, "ship_type": 0, "gears": [], "length_m": np.nan} | values
    return FleetRegister(pa.Table.from_pylist([row], REGISTERED))


@pytest.mark.parametrize(
    ("registered", "declared", "odds", "expected"),
    [
        pytest.param({"ship_type": 30}, {"ship_type": 70}, -5, ("fishing", "longline", False), id="a type"),
        pytest.param({"ship_type": 30, "gears": ["pots"]}, {}, 5, ("fishing", "pots", False), id="a gear"),
        pytest.param({"ship_type": 52}, {"ship_type": 30}, 1, ("tug", None, False), id="no fisher"),
        pytest.param({"ship_type": 52}, {}, 9, ("tug", None, True), id="but it fishes"),
        pytest.param({"length_m": 200}, {"length_m": 20.0}, 3, ("tug", None, None), id="a length"),
    ],
)
def test_the_registry_outranks_the_models_and_the_vessel(registered, declared, odds, expected):
    last = last_row(sail([3] * 300, **declared), Told(odds=lambda _: odds), registry=registry(**registered))
    assert (last["vessel_type"], last["gear"], last["mismatch"]) == expected


def test_rows_come_as_evidence_grows_and_at_least_daily():
    rows, _ = fed(windows(sail([9] * 6000, np.arange(6000))))
    assert [20 <= rows[0]["moving_fixes"] <= 50, len(rows) < 12] == [True, True]
    for before, after in pairwise(rows):
        assert 0 < after["moving_fixes"] - before["moving_fixes"] <= min(1440, 2 * before["moving_fixes"]) + 30


def test_a_new_declaration_gives_a_new_row():
    rows, _ = fed(windows(sail([9] * 500, ship_type=[52] * 300 + [37] * 200)))
    assert 300 < next(row["moving_fixes"] for row in rows if row["mismatch"]) <= 340


def test_a_new_answer_gives_a_new_row():
    rows, _ = fed(windows(sail([9] * 700 + [3] * 300)))
    assert 760 < next(row["moving_fixes"] for row in rows if row["gear"]) <= 820


def test_each_window_has_the_gear_known_by_then():
    gears = fed(windows(sail([9] * 200 + [3] * 900)))[1]
    assert list(dict.fromkeys(gears)) == ["", "longline", "trawl"]
    assert gears == sorted(gears)


def test_a_vessel_that_is_no_longer_taken_for_a_fisher_has_no_gear():
    rows, gears = fed(windows(sail([3] * 900)), new_stage(Told(odds=lambda slow_min: np.where(slow_min < 400, 2, -2))))
    assert any(gears) and (gears[-1], rows[-1]["gear"]) == ("", None)


@pytest.mark.parametrize(
    ("gears", "expected"),
    [
        pytest.param(lambda day: (0.9, 0.1) if day < 1 else (0.35, 0.65), ["longline"], id="a small lead"),
        pytest.param(lambda day: (0.9, 0.1) if day < 1 else (0.1, 0.9), ["longline", "trawl"], id="a clear lead"),
        pytest.param(lambda day: (0.5, 0.3) if day < 2 else (0.4, 0.5), [None, "trawl"], id="unsure while young"),
    ],
)
def test_a_gear_is_steady(gears, expected):
    rows, _ = fed(windows(sail([3] * 1300, np.arange(1300), every_s=600)), new_stage(Told(gears=gears)))
    assert list(dict.fromkeys(row["gear"] for row in rows if row["moving_fixes"] >= 20)) == expected


def test_a_feed_of_fishing_vessels_needs_no_evidence():
    assert last_row(sail([9] * 600), gear_after_min=0)["gear"] == "trawl"


def test_models_are_shown_nothing_that_a_vessel_declares_but_its_length_and_type():
    one, other = wander(0, ship_type=70, name="A"), wander(0, ship_type=70, name="B", mmsi=300_000_000, nav_status=7)
    np.testing.assert_array_equal(evidence_of(one), evidence_of(other))
    assert unpack(evidence_of(wander(0, length_m=24.0)))["length_m"][-1] == 24


@pytest.mark.parametrize("size", [1, 7, 100])
@pytest.mark.parametrize("slots", ["shuffled", "reused"])
def test_rows_depend_on_no_batch_slot_or_restore(models, size, slots):
    tracks = enumerate([(1200, 30), (250, 0), (250, 37), (250, 0)])
    batch = windows(*(wander(seed, count, mmsi=200_000_000 + seed, ship_type=code) for seed, (count, code) in tracks))
    expected = fed(batch, new_stage(models))
    batch.headers["slot"] = np.array([5, 0, 9, 2])[batch.headers["slot"]] if slots == "shuffled" else 3
    state, rows, gears = to_bytes(new_stage(models).state()), [], []
    for first in range(0, len(batch), size):
        stage = new_stage(models)
        stage.load(from_bytes(state))
        more = fed(batch.select(slice(first, first + size)), stage)
        state, rows, gears = to_bytes(stage.state()), rows + more[0], gears + more[1]
    assert (rows, gears) == expected
    assert any(gears)
    assert len({tuple(row[name] for name in VESSELS.key) for row in rows}) == len(rows) > 20


@pytest.mark.parametrize("question", ["score", "fisher_odds"])
def test_an_answer_is_the_same_to_the_bit_in_any_batch(models, question):
    evidence, ask = (
        evidence_of(*(wander(seed, mmsi=200_000_000 + seed) for seed in range(10))),
        getattr(models, question),
    )
    alone = np.concatenate([ask(row[None], None) for row in evidence])
    assert ask(evidence, None).tobytes() == alone.tobytes() == ask(evidence[::-1], None)[::-1].tobytes()
    assert np.isfinite(alone).all(axis=1).sum() > 32


def test_state_is_about_2_kb_a_track_however_long_and_less_while_it_is_short():
    sizes = []
    for count in (50, 20_000):
        fed(windows(wander(0, count)), stage := new_stage())
        sizes.append(sum(array.nbytes for array in stage.state().values()))
    assert sizes[0] < 1100 and sizes[1] < 2250


def test_a_trace_holds_the_newest_steps_in_order():
    trace = trace_of(unpack(evidence_of(sail(np.arange(100) / 10, every_s=600), trace_steps=16))[-1])
    assert trace[:, 3] == pytest.approx(np.arange(84, 100) / 10)


def test_a_restore_with_another_gear_model_keeps_gears_by_name():
    batch, before = windows(sail([3] * 700)), new_stage()
    fed(batch.select(slice(-3)), before)
    for gears, expected in ((("trawl", "pots"), "trawl"), (("pots", "dredge"), "")):
        after = new_stage(Told(TUG, names=gears, trace_steps=16))
        after.load(before.state())
        assert fed(batch.select(slice(-3, -2)), after) == ([], [expected])


def test_a_single_report_gives_a_whole_row():
    assert pa.Table.from_pylist(fed(windows(sail([3])))[0]).column_names == VESSELS.schema.names
