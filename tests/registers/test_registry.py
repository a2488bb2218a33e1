import pickle
from datetime import date
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

from pipeline.errors import UserError
from pipeline.identity.fleet_register import FleetRegister
from pipeline.registers.registry import load_registry
from tests.formats.samples import written

TERN, EIDER, TUG = 219000001, 219000002, 219000003
IMO, OTHER_IMO = 9074729, 9187629
ROWS = [
    ["MMSI", "IMO No.", "Vessel type", "Main gear", "LOA (m)", "Licence no", "Valid from", "Valid to", "Owner"],
    [TERN, IMO, "Stern trawler", None, 24.5, "A1", date(2023, 1, 1), date(2023, 6, 30), "Sørensen"],
    [TERN, None, None, "OTB", None, "A2", date(2024, 1, 1), None, None],
    [EIDER, None, None, "PS/LLD", 12, None, None, None, None],
    [TUG, None, 52, None, None, None, None, None, None],
]


def ms(*times):
    return np.array(times, "M8[ms]").astype(np.int64)


@pytest.fixture
def load(tmp_path):
    return lambda *lines: load_registry(written(tmp_path / "fleet.csv", "\n".join(lines)))


def saved(path):
    frame = pd.DataFrame(ROWS[1:], columns=ROWS[0], dtype=object)
    if path.suffix == ".xlsx":
        book = openpyxl.Workbook()
        book.active.append(["Read me first"])
        sheet = book.create_sheet("Fleet")
        for row in (["Fleet register"], [], *ROWS):
            sheet.append(row)
        book.save(path)
    elif path.suffix == ".parquet":
        frame.astype({"Vessel type": "string"}).to_parquet(path)
    elif path.suffix == ".txt":
        text = frame.to_csv(sep=";", index=False).replace("24.5", "24,5").replace("2023-06-30", "30.06.2023")
        path.write_bytes(f"Register; by MMSI\n\n{text};;;\n".encode("cp1252"))
    else:
        frame.to_csv(path, index=False)
    return path


@pytest.mark.parametrize("name", ["a.csv", "a.csv.gz", "a.txt", "a.xlsx", "a.parquet"])
def test_a_registry_however_it_is_saved(tmp_path, name):
    loaded = load_registry(saved(tmp_path / name))
    assert loaded.notes == (
        f"{name}: 3 vessels, 2 with a type, 2 with a gear, 2 with a length, 1 with a licence; "
        "1 column not used ('Owner').",
    )
    for register in (loaded, pickle.loads(pickle.dumps(loaded)), FleetRegister.unpacked(loaded.packed())):
        found = register.lookup([TERN, EIDER, TUG, 5, 0])
        assert (found.known.tolist(), found.ship_type.tolist()) == ([1, 1, 1, 0, 0], [30, 30, 52, 0, 0])
        assert (found.gear.tolist(), found.gears[1]) == (["trawl", "", "", "", ""], ("longline", "purse_seine"))
        np.testing.assert_array_equal(found.length_m, [24.5, 12, np.nan, np.nan, np.nan])
        times = ms("2022-12-31T23:59", "2023-01-01", "2023-06-30T23:59", "2023-07-01", "2090-01-01")
        assert register.licensed([TERN] * 5, 0, times).tolist() == [0, 1, 1, 0, 1]
        assert register.licensed([EIDER, 5, TERN], 0, times[2]).tolist() == [0, 0, 1]
        assert (register.digest, register.has_licences) == (load_registry(saved(tmp_path / "b.csv")).digest, True)


def test_the_imo_number_outranks_the_mmsi(load):
    register = load("mmsi,imo,type", f"{TERN},IMO {IMO},tanker", f"{TUG},,tug")
    found = register.lookup([TUG, 7, TERN, TERN, TERN], [IMO, IMO, OTHER_IMO, 1234567, np.nan])
    assert (found.ship_type.tolist(), register.has_licences) == ([80, 80, 0, 80, 80], False)


def test_an_empty_register():
    assert not FleetRegister().lookup([TERN]).known.any()
    assert not FleetRegister().licensed([TERN], [IMO], [0]).any()


@pytest.mark.parametrize(
    ("header", "cells", "licensed"),
    [
        ("Licence indicator", "Y", True),
        ("Licence indicator", "N", False),
        ("permit,status", "A1,Revoked", False),
        ("licence status", "Active", True),
        ("licence,status,expiry date", "A1,expired,15 Mar 2024", True),
        ("Auth Period From,Auth Period To", "01/03/2024,14/03/2024", False),
        ("start_date,end_date", "03/01/2024,03/15/2024", True),
        ("from,to", "2024,2024", True),
        ("from,to", "1900-01-01,9999-12-31", True),
        ("from,to", "45366,45366", True),
        ("from,to", "20240316,indefinite", False),
    ],
)
def test_licences(load, header, cells, licensed):
    assert load(f"mmsi,{header}", f"{TERN},{cells}").licensed([TERN], 0, ms("2024-03-15T12:00")).tolist() == [licensed]


def test_what_cannot_be_used_is_counted(load):
    register = load(
        "mmsi,imo,gear,Length (ft)",
        f"{TERN},9074728,magnet,100",
        "2.19E+08,,GNS,",
        f'{TUG},,"pots,9 m',
        f"{EIDER},,FPO,9 m",
    )
    assert register.lookup([TERN, EIDER]).length_m.tolist() == pytest.approx([30.48, 9])
    for remark in ("1 IMO number not valid ('9074728')", "1 gear not understood ('magnet')", "or IMO number (3)"):
        assert remark in register.notes[0]


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        (["name,gear", "TERN,OTB"], "column called mmsi"),
        (["mmsi,gear", "x,OTB"], "no vessel"),
        (["mmsi,valid to", f"{TERN},01/02/2024"], "order of day and month"),
        (["mmsi,valid to", f"{TERN},2024-02-30"], "row 2: '2024-02-30' cannot be read"),
        (["mmsi,from,to", f"{TERN},2024-02-03,2024-02-02"], "row 2: the licence ends before"),
        ([], "needs a header"),
    ],
)
def test_refusals(load, lines, cause):
    with pytest.raises(UserError, match=f"fleet.csv: .*{cause}"):
        load(*lines)


def test_the_documented_example_and_names(load):
    page = (Path(__file__).parents[2] / "docs" / "your-files.md").read_text()
    header, *rows = page.split("```csv\n")[1].split("```")[0].splitlines()
    expected = load(header, *rows)
    assert expected.lookup([TERN, TUG]).ship_type.tolist() == [30, 52]
    for other in (
        "MMSI No,IMO number,Vessel type,Main gear,LOA,Permit,Start date,Expiry date",
        "mmsi,UVI,Category,Fishing method,Length overall,Licence indicator,Date of issue,Valid until",
    ):
        assert load(other, *rows).digest == expected.digest
