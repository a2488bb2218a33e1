"""Listed vessels, changes of identity, and licences."""

import pandas as pd
import pyarrow as pa
import pytest

import wakeline
from pipeline.traffic.simulator import fleet
from tests.engine.archives import Archive, archived
from tests.events.test_lines import events, steam, track
from tests.events.voyages import Leg

IMO, OTHER_IMO = 9074729, 9176187
FRENCH, PANAMANIAN = 227000001, 352000001


def ship(hours=3, mmsi=FRENCH, imo=IMO, day=1, **options):
    return track(steam(hours), mmsi=mmsi, start=f"2024-03-{day:02}", **options).assign(imo=imo)


@pytest.fixture
def listed(tmp_path):
    (path := tmp_path / "sanctions.csv").write_text(f"name,imo,mmsi\nOLD NAME,{IMO},{PANAMANIAN}\nALBA,,227000009\n")
    return path


@pytest.mark.parametrize(
    ("mmsi", "imo", "expected", "words"),
    [
        (FRENCH, IMO, ["high"], "IMO number is on the list sanctions.*, as OLD NAME"),
        (PANAMANIAN, 0, ["high"], "MMSI is on the list"),
        (PANAMANIAN, OTHER_IMO, ["info"], "another IMO number"),
        (FRENCH, OTHER_IMO, [], "its name alone is on the list"),
    ],
)
def test_a_listed_vessel_is_known_by_its_numbers(mmsi, imo, expected, words, listed):
    found = events(wakeline.analyse(ship(mmsi=mmsi, imo=imo), lists=[listed]), "listed_vessel")
    assert list(found.severity) == expected and found.reason.str.contains(words).all()
    assert (found.duration_h == 3).all()


def test_an_encounter_with_a_listed_vessel_is_high(listed):
    still = Leg(4, 0, "anchored")
    pair = pd.concat(
        [track(still, ship_type=52).assign(imo=0), track(still, mmsi=227000002, lat=45.001).assign(imo=IMO)]
    )
    assert list(events(wakeline.analyse(pair), "encounter").severity) == ["info"]
    assert list(events(wakeline.analyse(pair, lists=listed), "encounter").severity) == ["high"]


def renamed(reports, rows, name):
    return reports.assign(name=reports.name.mask(reports.reset_index().index.isin(rows), name))


CHANGES = {
    "a new name": ([renamed(ship(), range(90, 999), "NORDIC")], ["low"]),
    "a new name and flag": ([ship(), ship(mmsi=PANAMANIAN, day=2, name="NORDIC")], ["high"]),
    "a new MMSI": ([ship(), ship(mmsi=227000002, day=2)], ["low"]),
    "there and back": ([ship(), ship(day=2, name="NORDIC"), ship(day=3), ship(day=4, name="NORDIC")], ["low"]),
    "another spelling": ([ship(name="NORTHERN STAR"), ship(day=2, name="NORTHERN STARS")], ["info"]),
    "other spacing": ([ship(name="SEA STAR"), ship(day=2, name="Sea-Star")], []),
    "one garbled message": ([renamed(ship(), range(90, 102), "QLBX")], []),
    "garbled at first": ([renamed(ship(), range(6), "QLBX")], []),
    "garbled before a silence": ([renamed(ship(12, every_s=7200), [3, 4], "QLBX")], []),
    "garbage that stays": ([ship(), ship(day=2, name="AL]A^?")], []),
    "no real IMO number": ([ship(imo=1234567), ship(imo=1234567, mmsi=PANAMANIAN, name="NORDIC")], []),
    "a wrong check digit": ([ship(imo=IMO + 1), ship(imo=IMO + 1, mmsi=PANAMANIAN, name="NORDIC")], []),
}


@pytest.mark.parametrize("name", CHANGES)
def test_identity_change(name):
    tracks, expected = CHANGES[name]
    assert list(events(wakeline.analyse(pd.concat(tracks)), "identity_change").severity) == expected


def test_a_new_mmsi_is_found_across_shards_and_appends():
    days = [pa.Table.from_pandas(each, preserve_index=False) for each in CHANGES["a new name and flag"][0]]
    rows = Archive(shards=7).append(days[0]).append(days[1]).results.rows("events")
    assert rows == archived(pa.concat_tables(days)).rows("events")
    change = rows.to_pandas().query("type == 'identity_change'").iloc[-1]
    assert (change.mmsi, change.other_mmsi, change.version) == (PANAMANIAN, FRENCH, 2)
    assert change.reason == f"IMO {IMO} was ALBA of FRA, and is now NORDIC of PAN."


def test_fishing_is_unlicensed_outside_the_dates_of_a_licence(tmp_path):
    reports = fleet(40, 12, seed=1)
    hauls = wakeline.analyse(reports).hauls
    licensed, expired, unknown = hauls.groupby("mmsi").duration_h.sum().nlargest(3).index
    (path := tmp_path / "fleet.csv").write_text(
        f"mmsi,licence_from,licence_to\n{licensed},2000-01-01,2099-12-31\n{expired},2000-01-01,2001-12-31\n"
    )
    found = events(wakeline.analyse(reports, registry=path), "unlicensed_fishing").groupby("mmsi").severity.agg(set)
    assert (found.get(licensed), found[expired], found[unknown]) == (None, {"high"}, {"low"})
    path.write_text(f"mmsi,length_m\n{licensed},20\n")
    assert events(wakeline.analyse(reports, registry=path), "unlicensed_fishing").empty
