"""Publishers' layouts, and the kinds of file that they stand for."""

import bz2
import gzip
import io
import json
import lzma
import re
import tarfile
from datetime import datetime
from pathlib import Path

import pytest

from pipeline.errors import UserError
from tests.formats.samples import EPOCH, FIX, ISO, MMSI, csv_of, known, read_all, timed, written
from tests.formats.test_layouts import FLAT

CASES = Path(__file__).with_name("cases")
LISTED = {case["file"]: case for case in json.loads((CASES / "inputs.json").read_text())}


@pytest.mark.parametrize("name", LISTED)
def test_case(name):
    case = LISTED[name]
    result = read_all(CASES / "inputs" / name, columns=case.get("options", "").removeprefix("--columns ") or None)
    expected = case["first"] | {"timestamp": datetime.fromisoformat(case["first"]["timestamp"])}
    assert (len(result.reports), result.rejects) == (case["reports"], [])
    assert {field: result.reports[0][field] for field in expected} == expected
    assert len(set(result.column("mmsi"))) == 1


TERN = {"name": "TEST TERN", "ship_type": 70}
WHOLE_TERN = TERN | {"call_sign": "XX1", "length_m": 70, "beam_m": 10, "draught_m": 4.5}
DECLARED = {
    "aishub-human.csv": WHOLE_TERN,
    "aishub-raw.csv": WHOLE_TERN,
    "amsa-cts.csv": {"vessel_id": "-2000000101", "ship_type": 70, "length_m": 70, "beam_m": 10, "draught_m": 4.5},
    "datalastic-history.json": TERN | {"destination": "X"},
    "spire-graphql.json": TERN | {"destination": "X", "draught_m": 4.5},
    "tacsat-vms.csv": {"vessel_id": "XYZ000000101"},
    "piraeus-hashed-id.csv": {"vessel_id": "ab12" * 16},
}


@pytest.mark.parametrize("name", DECLARED)
def test_who_it_is(name):
    last = read_all(CASES / "inputs" / name).reports[-1]
    assert {field: last[field] for field in DECLARED[name]} == DECLARED[name]


EDGES = {"A": 50, "B": 20, "C": 4, "D": 6}
WHO = {"imo": 9307839, "call_sign": "OX1", "length_m": 70, "beam_m": 10, "draught_m": 4.5, "destination": "OSLO"}
PUBLISHERS = {
    "NOAA": FLAT | {"IMO": "IMO9307839", "CallSign": "OX1", "Length": 70, "Width": 10, "Draft": 4.5, "Dest": "OSLO"}
    | {"VesselType": "GAS_CARRIER"},
    "VesselFinder": {
        "AIS": FLAT | EDGES | {"IMO": 9307839, "CALLSIGN": "OX1", "TYPE": 80, "DRAUGHT": 4.5, "DESTINATION": "OSLO"}
    },
    "Digitraffic": {"mmsi": MMSI, "timestamp": EPOCH * 1000, "imo": 9307839, "callSign": "OX1", "shipType": 80}
    | {"draught": 45, "destination": "OSLO", "posType": 1}
    | {f"referencePoint{edge}": metres for edge, metres in EDGES.items()},
    "aisstream.io": {
        "MetaData": {"MMSI": MMSI, "latitude": 55.4, "longitude": -10.2, "time_utc": ISO},
        "Message": {
            "ShipStaticData": {"MessageID": 5, "ImoNumber": 9307839, "CallSign": "OX1 ", "Type": 80, "Dimension": EDGES}
            | {"MaximumStaticDraught": 4.5, "Destination": "OSLO@@", "Eta": {"Day": 1}}
        },
    },
}  # fmt: skip


@pytest.mark.parametrize("record", PUBLISHERS.values(), ids=PUBLISHERS)
def test_particulars(read_text, record):
    result = read_text(json.dumps(record))
    [row] = result.reports + result.statics
    assert {field: row[field] for field in [*WHO, "ship_type"]} == WHO | {"ship_type": 80}


def test_ids_that_are_text_get_a_stable_number_each(read_text):
    ids = ["Lucky Star", "LUCKY 2", "-7", "Lucky Star", "12", ""]
    result = read_text("mmsi,time,lat,lon", *(f"{each},{ISO},5,6" for each in ids))
    assert (result.column("vessel_id"), result.reasons) == ([*ids[:4], None], {"bad_mmsi": 1})
    first, second, third, again, whole = result.column("mmsi")
    assert (first, whole) == (again, 12)
    assert len({first, second, third}) == 3
    assert read_text(json.dumps(FLAT | {"mmsi": "Lucky Star"})).column("mmsi") == [first]
    assert min(first, second, third) >= 10**14


def test_a_name_that_serves_as_the_id_is_still_the_name(read_text):
    [report] = read_text("Ship name,time,lat,lon", f"EIDER,{ISO},5,6", columns="mmsi=Ship name").reports
    assert (report["vessel_id"], report["name"]) == ("EIDER", "EIDER")


POINT = {"t": ISO, "lat": 55.5, "lon": -10.25}
ENVELOPES = {
    "id before the list": {"mmsi": MMSI, "timestamp": EPOCH + 99, "positions": [POINT] * 2},
    "id after the list": {"history": [POINT] * 2, "mmsi": MMSI},
    "id in another object": {"track": {"points": [POINT] * 2}, "vessel": {"mmsi": MMSI}},
    "a list of vessels": [{"mmsi": MMSI, "track": [POINT]}] * 2,
    "a list of vessels in an envelope": {"name": "fleet", "data": {"ships": [{"track": [POINT], "mmsi": MMSI}] * 2}},
    "the last position beside the list": FLAT | {"lat": 1, "track": [POINT] * 2},
    "a key for each MMSI": {str(MMSI): [POINT] * 2},
    "one time for a fleet": {"time": ISO, "ships": [{"mmsi": MMSI, "lat": 55.5, "lon": -10.25}] * 2},
    "a report's own list": [FLAT | {"receivers": [POINT | {"lat": 1}]}] * 2,
}


@pytest.mark.parametrize("indent", [None, 1])
@pytest.mark.parametrize("value", ENVELOPES.values(), ids=ENVELOPES)
def test_envelopes(read_text, value, indent):
    result = read_text(json.dumps(value, indent=indent))
    assert (list(map(known, result.reports)), result.rejects) == ([FIX] * 2, [])


def test_long_tracks_with_their_ids_last(read_text):
    result = read_text(*(json.dumps({"history": [POINT] * 3_000, "mmsi": mmsi}) for mmsi in (1, 2)))
    assert result.column("mmsi") == [1] * 3_000 + [2] * 3_000


@pytest.mark.parametrize(
    "text",
    [
        json.dumps({"data": {"boat": 7, "fixes": [{"at": ISO, "n": 55.5, "e": -10.25}]}}),
        json.dumps({"result": {"rows": [{"boat": 7, "at": ISO, "p": {"n": 55.5, "e": -10.25}}]}}),
        f"boat;at;n;e\n7;{ISO};55.5;-10.25",
    ],
)
def test_the_advice_in_an_error_works(read_text, text):
    with pytest.raises(UserError) as refused:
        read_text(text)
    offered = {name.rpartition(".")[2]: name for name in re.findall(r"'([\w.]+)'", str(refused.value))}
    option = re.search(r"--columns (\S+)\.", str(refused.value))[1]
    for name in ("boat", "at", "n", "e"):
        option = option.replace("NAME", offered[name], 1)
    assert list(map(known, read_text(text, columns=option).reports)) == [FIX | {"mmsi": 7}]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-32", "utf-8-sig"])
@pytest.mark.parametrize("write", ["mmsi,time,lat,lon,name\r\n1,{},5,6,{}\r\n".format, None], ids=["CSV", "JSON"])
def test_encodings(tmp_path, encoding, write):
    name = "SØTÆRNE\N{RIGHT SINGLE QUOTATION MARK}S"
    text = write(ISO, name) if write else json.dumps([FLAT | {"name": name}], ensure_ascii=False)
    assert read_all(written(tmp_path / "a", text.encode(encoding))).column("name") == [name]


def tarred(members, mode="w"):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode=mode) as archive:
        for name, content in members.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
    return packed.getvalue()


@pytest.mark.parametrize("pack", [bytes, gzip.compress, bz2.compress, lzma.compress])
def test_tar_archives(tmp_path, pack):
    members = {"b.csv.gz": gzip.compress(csv_of(2).encode()), "README": b"About", "a/c.nmea": timed().encode()}
    result = read_all(written(tmp_path / "a", pack(tarred(members))))
    assert (result.column("mmsi"), result.rejects) == ([1, 2, MMSI], [])


def test_a_tar_archive_that_is_cut_short_gives_what_it_has(tmp_path):
    content = tarred({"a.csv": csv_of(3).encode(), "b.csv": csv_of(900).encode()})[:9_000]
    result = read_all(written(tmp_path / "a.tar", content))
    assert 100 < len(result.reports) < 903
    assert "a.tar/b.csv: the archive ends" in result.damage[0]


def test_a_result_folder_inside_the_input_is_skipped(tmp_path):
    for name in ("a.csv", "out/rejects/a.csv", "out/summary.json"):
        written(tmp_path / name, csv_of(1))
    assert [len(read_all(tmp_path / name).reports) for name in ("", "**/*.csv", "out/rejects")] == [1, 1, 1]
