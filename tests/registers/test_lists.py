"""Invented entries, in the publishers' layouts."""

# ruff: noqa: E501

import pytest

from pipeline.errors import UserError
from pipeline.identity.watch_lists import WatchLists
from pipeline.registers.lists import load_lists
from tests.formats.samples import written

IMO, OF_A_COMPANY, MMSI = 9074729, 5342883, 219000001
LAYOUTS = {
    "US": f'1,"TERN","vessel","X",-0- ,"OX1","Tug","7,000,003",-0- ,"Cuba",-0- ,"a; b; Vessel Registration Identification '
    f'IMO {IMO}; MMSI {MMSI}."\r\n2,"TERN LTD",-0- ,"X"{",-0- " * 7},"Identification Number IMO {OF_A_COMPANY}."\r\n\x1a',
    "US, as XML": '<?xml version="1.0"?><sdnList xmlns="x"><about><date>1</date></about>'
    + "<sdnEntry><lastName>X</lastName><sdnType>Individual</sdnType></sdnEntry>" * 3
    + f"<sdnEntry><lastName>TERN</lastName><sdnType>Vessel</sdnType><idList><id><idNumber>IMO {IMO}</idNumber></id>"
    f"<id><idType>MMSI</idType><idNumber>{MMSI}</idNumber></id></idList></sdnEntry></sdnList>",
    "UK": "Report Date: 01-Jan-2026\nUnique ID,Name 6,Designation Type,IMO number,Current owner/operator (s)\n"
    f"R1,TERN,Ship,IMO{IMO},TERN LTD (IMO {OF_A_COMPANY})\nR2,TERN LTD,Entity,{OF_A_COMPANY},\n",
    "UK Treasury": f'Last Updated,01/01/2025\nName 6,Other Information,Group Type\nTERN,"(IMO number):{IMO} (Flag):X",Ship',
    "EU": f"ANNEX XLII\n;Vessel name;IMO number;Date of application\n1.;TERN;{IMO};25.6.2024",
    "UN": f"#\tVessel Name\tIMO Number\tOwner IMO\n1\tTERN\t{IMO}\t{OF_A_COMPANY}",
    "OpenSanctions": f"type,caption,imo,risk,mmsi\nVESSEL,TERN,IMO{IMO},sanction,{MMSI}\nORGANIZATION,T,IMO{OF_A_COMPANY},,",
    "OpenSanctions, simple": f"id,schema,name,identifiers\na,Vessel,TERN,IMO{IMO};OX1\nb,Company,T,IMO{OF_A_COMPANY}",
    "OpenSanctions, as JSON": f'{{"caption":"TERN","schema":"Vessel","properties":{{"imoNumber":["IMO{IMO}"]}}}}\n'
    f'{{"caption":"T","schema":"Company","properties":{{"imoNumber":["{OF_A_COMPANY}"]}}}}',
    "Combined IUU": f"CurrentlyListed,Name,IMO,MMSI,VesselType\nTrue,TERN,{IMO}.0,,Longliner\nFalse,OLD,9187629,,",
}


@pytest.fixture
def load(tmp_path):
    return lambda **texts: load_lists([written(tmp_path / f"{name}.csv", text) for name, text in texts.items()])


@pytest.mark.parametrize("text", LAYOUTS.values(), ids=LAYOUTS)
def test_publishers(load, text):
    lists = load(a=text)
    assert lists.entries.to_pylist() == [{"mmsi": MMSI * (str(MMSI) in text), "imo": IMO, "name": "TERN", "list": "a"}]
    assert lists.notes == ("a.csv: 1 of 1 entries are usable.",)


@pytest.mark.parametrize("title", ["", "IMO or MMSI\n"])
def test_a_typed_list(load, title):
    lists = load(
        a=f"{title}# not 9187655\n{IMO}\n\nimo 9187629 seen on Monday\n219 000 001\n9074728\nTERN\n257000022, 257000023"
    )
    assert (
        lists.match([1, 2, MMSI, 257000023, 3, 4], [IMO, 9187629, 0, 0, 9074728, 9187655]).listed.tolist()
        == [1] * 4 + [0] * 2
    )
    assert "4 of 6 entries" in lists.notes[0]
    assert "1 IMO number with a wrong check digit (9074728)" in lists.notes[0]


def test_a_sum_is_no_mmsi(load):
    assert load(a=f"name,mmsi\n#1,{MMSI}\nTotal,{2 * MMSI}").entries["mmsi"].to_pylist() == [MMSI]


def test_matching(load):
    lists = load(us=LAYOUTS["US"], eu=LAYOUTS["EU"], own="257000022")
    found = WatchLists.unpacked(lists.packed()).match([7, MMSI, MMSI, 257000022, 0], [IMO, 0, 9187629, 9187629, 0])
    assert [each.tolist() for each in found] == [
        [1, 1, 1, 1, 0],
        [1, 0, 0, 0, 0],
        [0, 0, 1, 0, 0],
        ["TERN", "TERN", "TERN", "", ""],
        ["eu, us", "eu, us", "eu, us", "own", ""],
    ]
    assert lists.digest == WatchLists.unpacked(lists.packed()).digest != load(own="257000022").digest
    assert not WatchLists().match([MMSI]).listed.any()


@pytest.mark.parametrize(
    ("text", "cause"), [("name\nTERN", "never matched"), ("", "no entry"), ("%PDF-1", "PDF"), ("<a>", "line 1")]
)
def test_refusals(load, text, cause):
    with pytest.raises(UserError, match=f"a.csv: .*{cause}"):
        load(a=text)


def test_the_us_list(shared):
    lists = load_lists([shared / "formats/ofac-sdn-vessels.csv"])
    assert lists.match([572469210, 1], [0, 7406784]).name.tolist() == ["ARTAVIL", "EBANO"]
