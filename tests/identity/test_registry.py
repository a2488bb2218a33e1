from itertools import pairwise
from types import SimpleNamespace

import numpy as np
import pyarrow as pa
import pytest

from pipeline.activity.ships import Ships
from pipeline.identity import declarations
from pipeline.identity.declarations import KIND_SHIFT, KINDS, columns_of, declarations_in
from pipeline.identity.kinds import CREWED, SAILED, kind_of
from pipeline.identity.registry import Registry
from pipeline.reports import REPORTS, STATICS
from pipeline.rows import by_vessel, to_rows
from pipeline.stage.stage import Setup
from pipeline.state.stored import from_bytes, to_bytes
from pipeline.tracks.batches import POINT, WINDOW, Windows
from pipeline.units import DAY_MS, MINUTE_MS

START_MS, SHIP_ID = 1_710_460_800_000, 219_900_101


def identified(table, cuts=(), saved=False):
    """Each row's key and the texts, as the tracker would carry them."""
    registry, texts, keys = Registry(30 * DAY_MS), {}, []
    for start, stop in pairwise([0, *cuts, len(table)]):
        rows, _ = to_rows(part := table[start:stop])
        rows["name"], more = declarations_in(part)
        rows["record_number"], texts = np.arange(start, stop), texts | more
        registry.identify(rows := by_vessel(rows), texts)
        keys += rows["name"][np.argsort(rows["record_number"])].tolist()
        if saved:
            state, registry = from_bytes(to_bytes(registry.state())), Registry(30 * DAY_MS)
            registry.load(state)
    return np.array(keys), texts


def declared(*messages, **options):
    rows = [{"mmsi": SHIP_ID, "timestamp": START_MS + minute * MINUTE_MS} | fields for minute, fields in messages]
    found = pa.table(columns_of(*identified(pa.Table.from_pylist(rows, STATICS.schema), **options))).to_pylist()
    return [{name: value for name, value in row.items() if value is not None} for row in found]


def test_an_identity_that_comes_in_parts_is_merged():
    part_a, part_b, voyage = {"name": "TERN"}, {"call_sign": "XX1", "beam_m": 6.5}, {"imo": 9074729, "destination": "X"}
    found = declared((0, part_a), (1, part_b), (2, voyage), (3, part_a), (4, {"name": "EIDER"}))
    whole = part_a | part_b | voyage
    assert found == [part_a, part_a | part_b, whole, whole, whole | {"name": "EIDER"}]


def test_a_late_declaration_only_fills_what_is_unknown():
    late = {"name": "OLD", "imo": 9074729}
    assert declared((9, {"name": "NEW"}), (5, late), (10, late), cuts=[1])[1:] == [late | {"name": "NEW"}, late]


def test_a_forgotten_vessel_starts_afresh():
    assert declared((0, {"name": "TERN"}), (31 * 24 * 60, {"imo": 9074729}))[1] == {"imo": 9074729}


def test_batches_and_saves_do_not_show():
    chance, count = np.random.default_rng(0), 600

    def some(*options):
        return [options[place] for place in chance.integers(len(options), size=count)]

    table = REPORTS.rows(
        mmsi=some(SHIP_ID, 190_900_001, 992_190_001, 2_190_001),
        timestamp=START_MS + np.cumsum(chance.choice([MINUTE_MS] * 99 + [31 * DAY_MS], count)),
        lat=50 + np.cumsum(chance.random(count)) / 800,
        lon=np.ones(count),
        name=some(None, None, None, "TERN", "NET 1", "NET 1 80%"),
        imo=some(None, None, None, 9074729),
        draught_m=some(None, None, 4.5, 5.1),
    )
    keys, _ = identified(table)
    assert len(set(keys >> KIND_SHIFT)) > 2
    for cuts in (range(1, count), sorted(chance.choice(count, 20, replace=False))):
        assert identified(table, cuts, saved=len(cuts) == 20)[0].tolist() == keys.tolist()


@pytest.mark.parametrize(
    ("mmsi", "name", "knots", "more", "kind"),
    [
        (SHIP_ID, "TERN", 0, {}, "ship"),
        (SHIP_ID, "NET PROFIT", 0, {}, "ship"),
        (SHIP_ID, "BUOY TENDER 3", 1, {}, "ship"),
        (SHIP_ID, "NORTHERN LIGHT", 0, {}, "ship"),
        (SHIP_ID, "GIVE 110%", 0, {}, "ship"),
        (SHIP_ID, "ONLY 1%", 9, {}, "ship"),
        (SHIP_ID, "SEA RESCUE 2", 35, {}, "ship"),
        (SHIP_ID, "BUOY 12", 0.7, {}, "gear"),
        (SHIP_ID, "MINDONGYU63181-07-75%", 0.7, {"ship_type": 30}, "gear"),
        (SHIP_ID, "RESCUE HELI 4", 120, {}, "aircraft"),
        (1, None, 0, {}, "ship"),
        (123_456_789, "TERN", 0.7, {}, "ship"),
        (111_111_111, None, 0, {}, "ship"),
        (999_999_999, None, 0, {}, "ship"),
        (190_900_001, "NET-01 88%", 9, {}, "gear"),
        (190_900_001, "12345-07-8V2", 0.7, {}, "gear"),
        (190_900_001, "FISHING NET", 0.7, {}, "gear"),
        (190_900_001, "NET RESULT", 9, {}, "ship"),
        (190_900_001, "NORTH CARDINAL", 0, {}, "aid"),
        (992_190_001, "BUOY 7", 0, {}, "aid"),
        (992_190_001, None, 1.5, {}, "gear"),
        (992_190_001, "TERN", 9, {}, "ship"),
        (992_190_001, "TERN", 0, {"nav_status": 5}, "ship"),
        (2_190_001, None, 0, {}, "base_station"),
        (2_190_001, None, 2, {}, "ship"),
        (2_190_001, None, 0, {"ship_type": 70}, "ship"),
        (111_219_901, None, 0, {}, "aircraft"),
        (111_219_901, None, 130, {}, "aircraft"),
        (111_219_901, None, 12, {}, "ship"),
        (970_010_001, None, 0.7, {"nav_status": 14}, "beacon"),
        (972_010_001, None, 12, {}, "ship"),
        (982_190_001, "LIFEBOAT 1", 0, {}, "ship"),
    ],
)
def test_kinds(mmsi, name, knots, more, kind):
    minutes = np.arange(0, 180, 3)
    lat = 50 + minutes * knots / 3600
    lat[[0, 20]] += 0.05  # Wild fixes are no movement.
    same = {column: [value] * len(lat) for column, value in ({"mmsi": mmsi, "name": name, "lon": 1.0} | more).items()}
    keys, _ = identified(REPORTS.rows(timestamp=START_MS + minutes * MINUTE_MS, lat=lat, **same))
    assert KINDS[keys[keys != 0][-1] >> KIND_SHIFT if keys.any() else 0] == kind


@pytest.mark.parametrize("size", [1, 2, 9])
def test_a_track_begins_on_proving_a_ship_and_ends_on_proving_none(size):
    headers, ships = np.zeros(9, WINDOW), Ships(Setup([]))
    headers["name"] = np.array([1, 0, 0, 1, 1, 0, 1, 0, 0]) << KIND_SHIFT
    headers["first"][[0, 7]], headers["stop"] = True, 1 + np.arange(9)
    parts = []
    for start in range(0, 9, size):
        windows = Windows(headers[start : start + size], np.zeros(9, POINT))
        batch = SimpleNamespace(windows=windows, slots=1)
        batch.keep = lambda kept, _, batch=batch: setattr(batch, "windows", kept)
        ships.feed(batch)
        parts.append(batch.windows)
    shown = np.concatenate([part.headers for part in parts])
    assert shown["stop"].tolist() == [2, 3, 4, 6, 7, 8, 9]
    assert (shown["stop"][shown["first"]].tolist(), shown["stop"][shown["ends"]].tolist()) == ([2, 8], [4, 7])


def test_a_gear_is_declared_and_a_text_that_was_stored_without_one_still_reads():
    assert declared((0, {"name": "TERN"}), (1, {"declared_gear": "trawl"}))[1] == {
        "name": "TERN",
        "declared_gear": "trawl",
    }
    stored = {1: "\x1f".join(["TERN", "9074729", "", "", "", "", "", "X1"])}
    assert declarations.declared("declared_gear", np.array([1, 0]), stored) == ["", ""]
    assert declarations.declared_numbers("imo", np.array([1, 0]), stored, 0).tolist() == [9074729, 0]


@pytest.mark.parametrize("seen", [0, CREWED, CREWED | SAILED])
def test_an_autonomous_radio_device_is_gear(seen):
    assert KINDS[kind_of(979_012_345, "HAVBRIS 4", seen)] == "gear"
