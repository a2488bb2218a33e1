"""From files to the `vessels` table, and to the events that only ships have."""

import warnings
from pathlib import Path

import pytest

import wakeline
from tests.formats.samples import EPOCH, MMSI, sentence, tag, written
from tests.formats.test_cases import CASES

TRACKS = Path(__file__).parents[1] / "tracks" / "cases"


def test_what_a_ship_declares_reaches_its_latest_profile(tmp_path):
    who = {"imo": 9307839, "callsign": "OX1", "to_bow": 50, "to_stern": 20, "to_port": 4, "to_starboard": 6}
    lines = []
    for minute in range(120):
        at = tag(f"c:{EPOCH + 60 * minute}")
        if minute % 6 == 0:
            name = "EIDER" if minute < 60 else "SCOTER"
            lines.append(at + sentence(5, shipname=name, ship_type=70, draught=4.5, destination="OSLO", **who))
        lines.append(at + sentence(lat=55.5 + minute / 360, speed=10, course=0))
    vessels = wakeline.analyse(written(tmp_path / "a.nmea", "\n".join(lines))).vessels
    expected = {"mmsi": MMSI, "name": "SCOTER", "kind": "ship", "flag": "DNK", "imo": 9307839, "call_sign": "OX1"}
    expected |= {"length_m": 70, "beam_m": 10, "draught_m": 4.5, "destination": "OSLO"}
    assert vessels[list(expected)].to_dict("records") == [expected]


def test_a_vessel_with_a_text_id_keeps_it_and_has_no_flag():
    vessels = wakeline.analyse(CASES / "inputs/tacsat-vms.csv").vessels
    assert (vessels["vessel_id"].tolist(), vessels["flag"].isna().tolist()) == (["XYZ000000101"], [True])


def test_corrected_units_are_said():
    with pytest.warns(UserWarning, match="speeds are in tenths of a knot"):
        results = wakeline.analyse(CASES / "inputs/marinetraffic-api.json")
    assert "marinetraffic-api.json: its speeds" in results.summary["corrections"][0]


@pytest.mark.parametrize(
    ("name", "kinds"), [("net-buoys.csv", ["gear"] * 3), ("aid-and-aircraft.csv", ["aid", "aircraft", "base_station"])]
)
def test_only_ships_have_events(name, kinds):
    with warnings.catch_warnings(action="error", category=UserWarning):
        results = wakeline.analyse(TRACKS / name)
    assert (sorted(results.vessels["kind"]), len(results.events)) == (kinds, 0)
