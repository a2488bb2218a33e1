"""Workbooks, map files, tracks without an id, and columns under unusual names."""

import json
import zipfile
from datetime import UTC, date, datetime, time
from pathlib import Path

import geopandas
import numpy as np
import openpyxl
import pandas as pd
import pytest

from pipeline.errors import UserError
from pipeline.formats import ReadSettings, corrections_of, plan
from pipeline.formats.messages import decode_messages
from tests.formats.samples import EPOCH, FIX, ISO, MMSI, WHEN, known, read_all, written

FILES = Path(__file__).with_name("cases") / "files"
JUNE, MARCH = datetime(2024, 6, 18, 6, tzinfo=UTC), datetime(2024, 3, 14, 8, tzinfo=UTC)
EIDER = {"mmsi": 219000011, "timestamp": MARCH, "lat": 55.50013, "lon": 7.00017}


@pytest.mark.parametrize(
    ("name", "options", "count", "first"),
    [
        ("id-inside-segment.csv", {}, 12, {"mmsi": 244000119, "vessel_id": None}),
        ("id-inside-segment.csv", {"columns": "mmsi=seg_id"}, 12, {"mmsi": 244000119}),
        ("id-inside-segment.csv", {"one_vessel": 5}, 12, {"mmsi": 244000119}),
        ("unusual-names.csv", {"one_vessel": 5}, 12, {"mmsi": 5, "timestamp": JUNE}),
        ("unusual-names.csv", {}, 12, {"mmsi": 7, "timestamp": JUNE}),
        ("clock-beside-full-time.csv", {}, 12, {"ship_type": 51, "timestamp": JUNE}),
        ("export.xlsx", {}, 60, EIDER | {"name": "EIDER", "ship_type": 70}),
        ("track.gpx", {}, 30, EIDER),
        ("track.kml", {}, 30, EIDER),
        ("track.gpx", {"one_vessel": 5}, 30, EIDER | {"mmsi": 5}),
        ("track.kml", {"one_vessel": "My boat"}, 30, {"vessel_id": "My boat", "timestamp": MARCH}),
    ],
)
@pytest.mark.parametrize("zipped", [False, True])
def test_case(tmp_path, name, options, count, first, zipped):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.write(FILES / name, name)
    result = read_all(tmp_path / "a.zip" if zipped else FILES / name, **options)
    assert (len(result.reports), result.rejects) == (count, [])
    assert {field: result.reports[0][field] for field in first} == first
    assert len(set(result.column("mmsi"))) == (2 if name == "export.xlsx" else 1)


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def test_every_sheet_of_reports_is_read(tmp_path):
    path = workbook(
        tmp_path / "a.xlsx",
        notes=[["Exported by", "me", "today"]],
        one=[
            [],
            ["Title"],
            [None, "MMSI", "Date", "Time", "Lat", "Lon"],
            [None, MMSI, date(2024, 3, 5), time(10, 15, 30), 55.5, -10.25],
        ],
        two=[
            [],
            ["mmsi", "time", "lat", "lon"],
            [7, datetime(2024, 3, 5), 5, 6],
            [7, WHEN.replace(tzinfo=None), 99, 6],
        ],
    )
    written(tmp_path / "~$a.xlsx", "Excel's lock")
    result = read_all(tmp_path)
    assert list(map(known, result.reports)) == [
        FIX,
        {"mmsi": 7, "timestamp": datetime(2024, 3, 5, tzinfo=UTC), "lat": 5, "lon": 6},
    ]
    assert [reject["source"] for reject in result.rejects] == [f"{path}/two, row 4"]
    assert "'notes' beside it" in str(corrections_of(plan([str(path)], ReadSettings())))


def test_a_sheet_that_would_fill_the_memory_is_refused(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = 1
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(UserError, match="cells a sheet"):
        read_all(tmp_path)


@pytest.mark.parametrize("crs", [4326, 32629])
def test_a_geopackage(tmp_path, crs):
    points = geopandas.GeoSeries.from_xy([-10.25] * 2, [55.5] * 2, crs=4326).to_crs(crs)
    when = pd.Timestamp(WHEN).tz_convert("Europe/Oslo")
    geopandas.GeoDataFrame({"mmsi": MMSI, "t": [when] * 2, "x": points.x}, geometry=points).to_file(
        tmp_path / "a.gpkg", layer="fixes"
    )
    geopandas.GeoDataFrame({"port": ["X", "Y"]}, geometry=points).to_file(tmp_path / "a.gpkg", layer="ports")
    assert list(map(known, read_all(tmp_path).reports)) == [FIX] * 2


def test_gpx_with_an_offset_and_a_speed(read_text):
    point = '<trkpt lat="55.5" lon="-10.25">{}<speed>5.144</speed><name>P1</name></trkpt>'.format
    points = point("<time>2024-03-05T12:15:30+02:00</time>") + point("")
    text = f'<gpx version="1.0"><trk><trkseg>{points}</trkseg></trk></gpx>'
    result = read_text(text, one_vessel=MMSI)
    assert (list(map(known, result.reports)), result.reasons) == ([FIX | {"sog": 10}], {"bad_time": 1})
    with pytest.raises(UserError, match="--one-vessel"):
        read_text(text)


def test_kml_of_points(read_text):
    mark = f'<Placemark><TimeStamp><when>{ISO}</when></TimeStamp><ExtendedData><Data name="MMSI"><value>{MMSI}</value>'
    mark += "</Data></ExtendedData><Point><coordinates>\n-10.25,55.5,0 </coordinates></Point></Placemark>"
    assert list(map(known, read_text(f"<kml><Folder>{mark * 2}</Folder></kml>").reports)) == [FIX] * 2


@pytest.mark.parametrize("name", ["export.xlsx", "track.gpx", "track.kml"])
def test_one_that_is_cut_short_is_damage(tmp_path, name):
    written(tmp_path / name, (FILES / name).read_bytes()[:1500])
    written(tmp_path / "sound.csv", f"mmsi,time,lat,lon\n1,{ISO},5,6\n")
    assert name in read_all(tmp_path, one_vessel="1").damage[0]


def saved(path, rows):
    frame = pd.DataFrame(rows)
    {".csv": lambda: frame.to_csv(path, index=False), ".parquet": lambda: frame.to_parquet(path)}.get(
        path.suffix, lambda: frame.to_json(path, orient="records", lines=True)
    )()
    return path


@pytest.mark.parametrize("name", ["a.csv", "a.jsonl", "a.parquet"])
def test_one_vessel_and_guesses_in_every_format(tmp_path, name):
    rows = [{"row_id": n, "logged": EPOCH + n, "eta": ISO, "lat": 55.5, "lon": -10.25} for n in range(4)]
    assert known(read_all(saved(tmp_path / name, rows), one_vessel=MMSI).reports[0]) == FIX
    assert known(read_all(saved(tmp_path / name, [row | {"sender": MMSI} for row in rows])).reports[0]) == FIX
    assert (
        read_all(saved(tmp_path / name, [row | {"mmsi": 3} for row in rows]), one_vessel=MMSI).column("mmsi") == [3] * 4
    )


@pytest.mark.parametrize(
    "more",
    [
        lambda n: {"time": ISO, "id": n},
        lambda n: {"time": ISO, "id": 300_000_000 + n},
        lambda n: {"time": ISO, "trip_id": n // 2},
        lambda n: {"time": ISO, "weather": "fair"},
        lambda n: {"time": ISO, "boat": "A", "unit": "B"},
        lambda n: {"mmsi": MMSI, "sent": ISO, "heard": ISO},
    ],
)
def test_nothing_is_guessed_that_may_be_wrong(tmp_path, more):
    with pytest.raises(UserError, match="no column for"):
        read_all(saved(tmp_path / "a.csv", [{"lat": 5, "lon": 6} | more(n) for n in range(4)]))


def test_one_vessel_live():
    messages = [json.dumps({"time": ISO, "lat": 5, "lon": 6} | own).encode() for own in ({}, {"mmsi": 3})]
    decoded, _ = decode_messages(messages, np.arange(2), "ais", ReadSettings(one_vessel="7"))
    assert decoded.reports["mmsi"].to_pylist() == [7, 3]


def test_a_gear_column_is_declared(read_text):
    given = {"OTB": "trawl", "Drifting longlines": "longline", "ps": "purse_seine", "Danish seine": "seine"}
    given |= {"GNS_DEF_120": "gillnet", "Pots and traps": "pots", "cargo": None, "": None, "OTB/PS": None}
    result = read_text("mmsi,time,lat,lon,Gear type", *(f"1,{ISO},5,6,{gear}" for gear in given))
    assert result.column("declared_gear") == list(given.values())


def test_records_with_a_zero_for_a_time_do_not_refuse_the_others(read_text):
    result = read_text(*(json.dumps({"mmsi": 1, "time": when, "lat": 5, "lon": 6}) for when in (ISO, 0, False)))
    assert (len(result.reports), result.reasons) == (1, {"bad_time": 2})
