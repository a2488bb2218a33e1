import json
from datetime import UTC, datetime

import pytest

from pipeline.errors import UserError
from pipeline.formats import ReadSettings, Tally, load_reports
from tests.formats.samples import EPOCH, FIX, ISO, MMSI, known, read_all, written

MOTION = {"sog": 12.5, "cog": 213.1, "heading": 210}
GPSD = {"class": "AIS", "device": "stdin", "type": 1, "repeat": 0, "mmsi": MMSI, "status": 5, "heading": 210}
SCALED = {"scaled": True, "speed": 12.5, "course": 213.1, "lat": 55.5, "lon": -10.25}
FEATURE = {
    "type": "Feature",
    "geometry": {"type": "Point", "coordinates": [-10.25, 55.5]},
    "properties": {"mmsi": MMSI, "navStat": 5, "timestamp": 30, "timestampExternal": EPOCH * 1000, **MOTION},
}
FLAT = {"mmsi": MMSI, "timestamp": ISO, "lat": 55.5, "lon": -10.25}
AISSTREAM = {
    "MetaData": {"MMSI": MMSI, "ShipName": "EIDER  ", "latitude": 55.4, "longitude": -10.2}
    | {"time_utc": "2024-03-05 10:15:30.000123456 +0000 UTC"},
    "MessageType": "PositionReport",
    "Message": {
        "PositionReport": {"MessageID": 3, "UserID": MMSI, "NavigationalStatus": 5, "Timestamp": 30}
        | {"Sog": 12.5, "Cog": 213.1, "TrueHeading": 210, "Latitude": 55.5, "Longitude": -10.25}
    },
}

LAYOUTS = {
    "NOAA 2015": (
        "MMSI,BaseDateTime,LAT,LON,SOG,COG,Heading,VesselName,VesselType,Status\n"
        f"{MMSI},2024-03-05T10:15:30,55.5,-10.25,12.5,-196.5,210.0,EIDER,1001,at anchor",
        MOTION | {"name": "EIDER", "ship_type": 30, "nav_status": 1},
    ),
    "NOAA 2025": (
        f"mmsi,base_date_time,longitude,latitude,vessel_type,status\n{MMSI},2024-03-05 10:15:30,-10.25,55.5,57.0,0.0",
        {"ship_type": 57, "nav_status": 0},
    ),
    "Danish": (
        "# Timestamp,Type of mobile,MMSI,Latitude,Longitude,Navigational status,Name,Ship type,Cargo type\n"
        f"05/03/2024 10:15:30,Class B,{MMSI},55.5,-10.25,Unknown value,,Towing long/wide,Category X",
        {"ship_type": 32},
    ),
    "Kystverket": (
        ";mmsi;date_time_utc;lon;lat;true_heading;nav_status;message_nr\n"
        f"0;{MMSI};2024-03-05 10:15:30;-10.25;55.5;0;0;18",
        {"heading": 0},
    ),
    "exactEarth": (
        "MMSI,Message_ID,Time,SOG,Longitude,Latitude,COG\n"
        f'"{MMSI}","27","20240305_101530","63.0","-10.25","55.5","None"',
        {"coarse": True},
    ),
    "MarineTraffic": (
        "MMSI;SHIP_ID;STATUS;SPEED_KNOTSx10;LON;LAT;COURSE;TIMESTAMP_UTC;VESSEL_TYPE\n"
        f"{MMSI};7;99;125;-10.25;55.5;NULL;2024-03-05 10:15:30;Oil/Chemical Tanker",
        {"sog": 12.5, "ship_type": 80},
    ),
    "Brest": (f"sourcemmsi,speedoverground,lon,lat,t\n{MMSI},12.5,-10.25,55.5,{EPOCH}", {"sog": 12.5}),
    "Tianchi": (
        f"渔船ID,lat,lon,速度,方向,time,type\n{MMSI},55.5,-10.25,12.5,20,0305 10:15:30,刺网",
        {"sog": 12.5, "cog": 20},
    ),
    "date and time apart": (f"Date,Time,MMSI,Lat (deg),Lon (deg)\n2024-03-05,10:15:30,{MMSI},55.5,-10.25", {}),
    "speed in another unit": (f"mmsi,time,lat,lon,speed (km/h)\n{MMSI},{ISO},55.5,-10.25,30", {"sog": 16.2}),
    "hemispheres in columns": (f"mmsi,time,lat,H,lon,H\n{MMSI},{ISO},55.5,N,10.25,W", {}),
    "MarineTraffic's API, in small letters": (
        json.dumps(FLAT | {"speed": "84", "course": "90", "dsrc": "TER"}),
        {"sog": 8.4, "cog": 90},
    ),
    "WKT": (f"mmsi,time,geometry\n{MMSI},{ISO},POINT (-10.25 55.5)", {}),
    "aisstream.io": (json.dumps(AISSTREAM), MOTION | {"name": "EIDER", "nav_status": 5}),
    "Digitraffic": (json.dumps({"type": "FeatureCollection", "features": [FEATURE]}), MOTION | {"nav_status": 5}),
    "GeoJSON, indented": (json.dumps({"crs": {"a": [1]}, "features": [FEATURE]}, indent=2), MOTION | {"nav_status": 5}),
    "AIS-catcher": (json.dumps(GPSD | SCALED | {"rxtime": "20240305101530"}), MOTION | {"nav_status": 5}),
    "gpsd, unscaled": (
        json.dumps(
            GPSD | {"scaled": False, "speed": 125, "course": 2131, "lat": 33300000, "lon": -6150000, "time": ISO}
        ),
        MOTION | {"nav_status": 5},
    ),
    "array": (json.dumps([FLAT]), {}),
    "array in an envelope": (json.dumps({"count": 1, "ships": [FLAT]}), {}),
    "indented object": (json.dumps(FLAT, indent=1), {}),
    "numbers as text": (json.dumps({key: str(value) for key, value in FLAT.items()}), {}),
    "Python's NaN": (json.dumps(FLAT | {"sog": float("nan")}), {}),
    "another place in the object": (json.dumps({"destination": {"lat": 1, "lon": 2, "name": "OSLO"}} | FLAT), {}),
}


@pytest.mark.parametrize(("text", "expected"), LAYOUTS.values(), ids=LAYOUTS)
def test_layout(read_text, text, expected):
    result = read_text(text, year=2024)
    assert (list(map(known, result.reports)), result.rejects) == ([FIX | expected], [])


HEADER, ROW = "mmsi,timestamp,lat,lon,sog,name", f"{MMSI},{ISO},55.5,-10.25,12.5,ÆRØ"
TABLE = f"{HEADER}\n{ROW}\n{ROW}\n"
SAVED = {
    "byte-order mark": "\ufeff" + TABLE,
    "Windows line ends": TABLE.replace("\n", "\r\n"),
    "old Mac line ends": TABLE.replace("\n", "\r"),
    "no last line end": TABLE.rstrip(),
    "tabs": TABLE.replace(",", "\t"),
    "semicolons and decimal commas": TABLE.replace(",", ";").replace(".", ","),
    "spaces after separators": TABLE.replace(",", ", "),
    "quotes after spaces": '"' + TABLE.replace(",", '", "').replace("\n", '"\n"')[:-1],
    "title": "AIS export, March\n\nsep=,\n" + TABLE,
    "capitals": TABLE.upper(),
    "empty rows": f"{HEADER}\n\n{ROW}\n  \n,,,,,\n{ROW}\n\n",
    "rows end with a separator": f"{HEADER}\n{ROW},\n{ROW},\n",
    "typographic minus": TABLE.replace("-10", "\N{MINUS SIGN}10"),
    "hemispheres": TABLE.replace("55.5", "55.5N").replace("-10.25", "10.25° W"),
    "seconds with thousands": TABLE.replace(ISO, f'"{EPOCH:,}"'),
    "thousands": TABLE.replace(str(MMSI), f'"{MMSI:,}"'),
}


@pytest.mark.parametrize("text", SAVED.values(), ids=SAVED)
def test_a_table_as_people_save_it(tmp_path, text):
    result = read_all(written(tmp_path / "a.csv", text))
    assert (list(map(known, result.reports)), result.rejects) == ([FIX | {"sog": 12.5, "name": "ÆRØ"}] * 2, [])


def test_quotes_never_swallow_rows(read_text):
    names = ['"STRAY', "PLAIN", '"TWO\nLINES"', '"A, ""B"""', '5" GUN']
    result = read_text("mmsi,name,timestamp,lat,lon", *(f"1,{name},{ISO},5,6" for name in names), f"1,X,{ISO},91,6")
    assert result.column("name") == ["STRAY", "PLAIN", "TWO LINES", 'A, "B"', '5" GUN']
    assert [reject["source"][-6:] for reject in result.rejects] == ["line 8"]


def test_a_key_that_appears_late_is_not_lost(read_text):
    result = read_text(*[json.dumps(FLAT)] * 301, json.dumps(FLAT | {"SOG": 3}), *[json.dumps(FLAT)] * 300)
    assert [row for row, sog in enumerate(result.column("sog")) if sog == 3] == [301]


def test_a_broken_record_in_an_array_costs_only_itself(read_text):
    good = json.dumps(FLAT)
    result = read_text(f'[{good}, {{"mmsi": oops}}, {good}, {{"mmsi": 1, "lat": {good}]')
    assert (len(result.reports), result.reasons, result.damage) == (3, {"malformed": 2}, [])


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        (f"ship,seen,north,east,lat\n{MMSI},{ISO},55.5,-10.25,1", "mmsi=ship,time=Seen,lat=north,lon=east"),
        (f"{ISO},{MMSI},55.5,-10.25", "mmsi=2,timestamp=1,lat=3,lon=4"),
        (
            json.dumps({"v": {"id": MMSI}, "at": ISO, "p": {"n": 55.5, "e": -10.25}}),
            "mmsi=v.id,timestamp=at,lat=n,lon=e",
        ),
    ],
)
def test_columns_option(read_text, text, columns):
    assert list(map(known, read_text(text, columns=columns).reports)) == [FIX]


REFUSED = {
    "unknown columns": (f"ship,time,lat,lon\n1,{ISO},5,6", {}, "no column for mmsi among 'ship'.*--columns mmsi="),
    "unknown keys": ('{"mmsi": 1, "lat": 5, "lon": 6}', {}, "no column for timestamp"),
    "a mistyped column": (TABLE, {"columns": "sog=sped"}, "'sped', which is not a column"),
    "a mistyped field": (TABLE, {"columns": "pace=sog"}, "FIELD=COLUMN"),
    "no year": (LAYOUTS["Tianchi"][0], {}, "no year.*--year"),
    "only dates": ("mmsi,time,lat,lon\n1,2024-03-05,5,6", {}, "'2024-03-05', cannot be read"),
    "serial dates": ("mmsi,time,lat,lon\n1,45356.4274,5,6", {}, "serial numbers"),
    "rounded MMSIs": ("mmsi,time,lat,lon" + f"\n2.19E+08,{ISO},5,6" * 3, {}, "rounded by a spreadsheet"),
    "decimal commas between commas": ("mmsi,time,lat,lon" + f"\n1,{ISO},5,5,6,5" * 3, {}, "as many fields"),
    "metres": ("mmsi,time,y,x" + f"\n1,{ISO},6150000,550000" * 3, {}, "not latitudes"),
    "gpsd with no times": (json.dumps(GPSD | SCALED), {}, "have no times"),
}


@pytest.mark.parametrize(("text", "settings", "message"), REFUSED.values(), ids=REFUSED)
def test_refused_with_the_cause(read_text, text, settings, message):
    with pytest.raises(UserError, match=message):
        read_text(text, **settings)


# A file -> its reports, static messages and rejects, and its first report's MMSI, time, latitude, speed and course.
PUBLISHED = {
    "aisstream.jsonl": (2, 1, 1, 244147505, "2026-10-08 21:21:13.013", 51.813, 0, 325),
    "brest-nari.csv": (10, 0, 0, 245257000, "2015-09-30 22:00:02", 48.38249, 0.1, 13.1),
    "danish-2025.csv": (1499, 0, 0, 210545000, "2025-01-25 00:03:14", 53.970377, 8.6, 100.9),
    "digitraffic-locations.json": (3, 0, 0, 230992610, "2026-08-19 22:41:27.522", 60.432413, 0, None),
    "exactearth.csv": (467, 17, 15, 432905000, "2021-07-01 18:51:51", 8.87747666667, 13.6, 314.8),
    "kystverket.csv": (499, 0, 0, 257706000, "2022-09-01 20:27:05", 60.3937, 3, 104.9),
    "kystverket.nmea": (145, 67, 4, 258857000, "2026-08-20 14:09:40", 60.388837, 0, 250.9),
    "marinetraffic.csv": (983, 0, 16, 211325220, "2016-06-01 04:43:48", 36.157688, 0, 0),
    "noaa-2017.csv": (999, 0, 0, 366940480, "2017-01-04 11:39:36", 52.4873, 10, 268.9),
    "noaa-2023.csv": (1000, 0, 0, 367752440, "2023-01-11 00:00:00", 43.07917, 0, None),
    "noaa-2026.csv": (15, 0, 0, 368164470, "2026-01-01 00:00:03", 36.84956, 0, 149.6),
    "pghp.nmea": (513, 88, 113, 258902000, "2010-06-11 11:46:12.451", 55.3168, 11, 57.8),
    "tag-block-groups.nmea": (178, 21, 1, 636091763, "2012-04-13 17:15:17", -13.088428, 17, 67.2),
    "tianchi.csv": (275, 0, 0, 20002, "2019-10-27 11:51:43", 27.287, 0, 20),
    "uscg-trailing-time.nmea": (3, 3, 20, 367033650, "2012-01-01 05:01:00", 42.79855, 8.6, 35.9),
}


@pytest.mark.parametrize("name", PUBLISHED)
def test_published_sample(shared, name):
    accepted, statics, rejected, mmsi, when, *values = PUBLISHED[name]
    tally = Tally()
    first = load_reports([str(shared / "formats" / name)], ReadSettings(year=2019), tally=tally).to_pylist()[0]
    assert (tally.accepted, tally.statics, tally.rejected.total(), tally.damage) == (accepted, statics, rejected, [])
    assert (first["mmsi"], first["timestamp"]) == (mmsi, datetime.fromisoformat(when).replace(tzinfo=UTC))
    assert [first["lat"], first["sog"], first["cog"]] == pytest.approx(values)
