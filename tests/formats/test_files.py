import gzip
import io
import json
import pickle
import tracemalloc
import zipfile

import pyarrow as pa
import pyarrow.fs as pafs
import pyarrow.parquet as pq
import pytest
import shapely

from pipeline.errors import UserError
from pipeline.formats import ReadSettings, load_reports, plan, read
from pipeline.formats.records.fields import MAX_RAW_CHARACTERS, MAX_RECORD_BYTES
from pipeline.report_json import reports_as_json
from pipeline.reports import REJECTS, REPORTS
from tests.formats.samples import EPOCH, FIX, ISO, MMSI, WHEN, csv_of, known, read_all, timed, written

CSV = csv_of(20_000).encode()
JSON = json.dumps(FIX | {"timestamp": ISO})


def zstd(content):
    return pa.compress(content, "zstd", asbytes=True)


def zipped(content):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("day/a.csv", content)
        archive.writestr("__MACOSX/day/._a.csv", b"\0\5")
        archive.writestr("README.txt", "About")
    return packed.getvalue()


def parquet(table, **options):
    stored = io.BytesIO()
    pq.write_table(table, stored, **options)
    return stored.getvalue()


@pytest.mark.parametrize("pack", [gzip.compress, zstd, zipped])
def test_compressed(tmp_path, pack):
    assert read_all(written(tmp_path / "a", pack(csv_of(5).encode()))).column("mmsi") == [1, 2, 3, 4, 5]


def test_folders_and_globs_give_each_file_once(tmp_path):
    for name in ("b/2.csv", "[a].csv", "b/.hidden.csv", "_temporary/0.csv"):
        written(tmp_path / name, csv_of(1))
    for name in ("README.md", "b/_SUCCESS"):
        written(tmp_path / name, "not data")
    (tmp_path / "b" / "loop").symlink_to(tmp_path)
    splits = plan([str(tmp_path / "b/*.csv"), str(tmp_path), str(tmp_path / "[a].csv")], ReadSettings())
    assert [split.path for split in splits] == [str(tmp_path / "[a].csv"), str(tmp_path / "b/2.csv")]
    assert pickle.loads(pickle.dumps(splits)) == splits


@pytest.mark.parametrize(
    ("name", "message"), [("a.csv", "no such file"), ("*.csv", "no file matches"), ("", "no files")]
)
def test_nothing_to_read(tmp_path, name, message):
    with pytest.raises(UserError, match=message):
        read_all(tmp_path / name)


def test_s3(tmp_path, monkeypatch):
    monkeypatch.setattr(pafs, "S3FileSystem", lambda **_: pafs.SubTreeFileSystem(str(tmp_path), pafs.LocalFileSystem()))
    content = csv_of(1).encode()
    files = {"a.csv": content, "b.gz": gzip.compress(content), "c.zip": zipped(content), "d.zst": zstd(content)}
    for name, stored in (files | {"e.parquet": parquet(pa.Table.from_pylist([FIX])), "_SUCCESS": b""}).items():
        written(tmp_path / "bucket/day" / name, stored)
    assert [len(read_all(f"s3://bucket/{name}").reports) for name in ("day", "*/*.gz", "day/a.csv")] == [5, 1, 1]


def test_splits_of_a_text_file_hold_each_row_once(tmp_path):
    text = csv_of(200) + f"1,{EPOCH},91,0\n"
    path = written(tmp_path / "a.csv", text)
    assert sum(split.size_bytes for split in plan([str(path)], ReadSettings(), 500)) == len(text)
    result = read_all(path, split_bytes=500)
    assert result.column("mmsi") == list(range(1, 201))
    assert result.rejects[0]["source"] == f"{path}, byte {len(csv_of(200))}"


def flipped(content):
    middle = len(content) // 2
    return content[:middle] + bytes(byte ^ 255 for byte in content[middle : middle + 40]) + content[middle + 40 :]


ROWS = pa.Table.from_pylist([FIX | {"mmsi": row} for row in range(3_000)])
DAMAGED = {
    "gzip, cut": (gzip.compress(CSV)[:-5_000], "ended before", True),
    "gzip, corrupt": (flipped(gzip.compress(CSV)), "", True),
    "gzip, cut at once": (gzip.compress(CSV)[:15], "ended before", False),
    "zstd, cut": (zstd(CSV)[:-500], "runcated", True),
    "zip, cut": (zipped(CSV)[:-500], "cut short", False),
    "Parquet with no footer": (parquet(ROWS)[:-100], "footer", False),
    "Parquet, corrupt": (flipped(parquet(ROWS, write_page_checksum=True)), "", False),
    "CSV, cut": (CSV[:-12], "middle of a line", True),
    "JSON lines, cut": (f"{JSON}\n{JSON[:-9]}".encode(), "middle of a line", True),
    "JSON array, cut": (f"[{JSON},{JSON[:-9]}".encode(), "breaks off", True),
    "JSON array, not closed": (f"[{JSON},".encode(), "closing bracket", True),
    "NMEA, cut": (f"{timed()}\n{timed()[:-9]}".encode(), "middle of a line", True),
    "empty": (b"", "empty", False),
    "noise": (zstd(CSV)[9:999], "not CSV", False),
}


@pytest.mark.parametrize(("content", "cause", "partly"), DAMAGED.values(), ids=DAMAGED)
def test_a_damaged_file_among_others_is_named(tmp_path, content, cause, partly):
    bad, good = written(tmp_path / "bad", content), written(tmp_path / "good", csv_of(3))
    batches = [batch for split in plan([str(bad), str(good)], ReadSettings()) for batch in read(split)]
    [damage] = [batch.damage for batch in batches if batch.damage]
    assert damage.startswith(f"{bad}: ")
    assert cause in damage
    assert sum(batch.rejects["reason"].to_pylist().count("unreadable_file") for batch in batches) == 1
    reports = sum(len(batch.reports) for batch in batches)
    assert reports > 3 if partly else reports == 3
    with pytest.raises(UserError, match=cause or "bad"):
        load_reports([str(bad)], ReadSettings())


@pytest.mark.parametrize("line", [f"1,{EPOCH},5,6", JSON, timed()], ids=["CSV", "JSON", "NMEA"])
def test_an_endless_line_is_refused_in_bounded_memory(tmp_path, line):
    header = "mmsi,time,lat,lon\n" * line.startswith("1")
    path = written(tmp_path / "a.gz", gzip.compress(f"{header}{line}\n".encode()) + gzip.compress(b"x" * 10**6) * 60)
    with path.open("ab") as file:
        file.write(gzip.compress(f"\n{line}\n".encode()))
    tracemalloc.start()
    result = read_all(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (len(result.reports), result.reasons) == (2, {"too_long": 1})
    assert len(result.rejects[0]["raw"]) == MAX_RAW_CHARACTERS
    assert peak < 40e6


def test_limits_on_a_json_record(read_text):
    def padded(size):
        return JSON[:-1].ljust(size - 1) + "}"

    def nested(depth):
        return f'{JSON[:-1]}, "a": {"[" * depth}{"]" * depth}}}'

    result = read_text(padded(MAX_RECORD_BYTES), padded(MAX_RECORD_BYTES + 1), nested(1_000), nested(1_024))
    assert (result.column("record_number"), result.reasons) == ([1, 3], {"too_long": 1, "malformed": 1})


@pytest.mark.parametrize("opening", ["[", '{"a":', '{"a":['])
def test_endless_nesting_ends_a_document(read_text, opening):
    result = read_text(f"[{JSON}," + opening * 500_000)
    assert len(result.reports) == 1
    assert "nested" in result.damage[0]


PLACE = {"mmsi": [MMSI], "time": [ISO]}
TABLES = {
    **{
        unit: {**PLACE, "time": pa.array([WHEN], pa.timestamp(unit)), "y": [55.5], "x": [-10.25]}
        for unit in ("s", "us", "ns")
    },
    "another zone": {
        **PLACE,
        "time": pa.array([WHEN], pa.timestamp("us", "Asia/Tokyo")),
        "lat": [55.5],
        "lon": [-10.25],
    },
    "NOAA's names": {"MMSI": [str(MMSI)], "BaseDateTime": [ISO], "LAT": ["55.5"], "LON": pa.array([-10.25], "float32")},
    "categories": {name: pa.array([str(value)]).dictionary_encode() for name, value in FIX.items()},
    "GeoParquet": {**PLACE, "geometry": [shapely.Point(-10.25, 55.5).wkb]},
    "GeoArrow": {**PLACE, "geometry": [{"x": -10.25, "y": 55.5}]},
}


@pytest.mark.parametrize("columns", TABLES.values(), ids=TABLES)
def test_parquet(tmp_path, columns):
    assert list(map(known, read_all(written(tmp_path / "a", parquet(pa.table(columns)))).reports)) == [FIX]


def test_hive_partitions(tmp_path):
    table = pa.Table.from_pylist([FIX | {"gear": "long line"}])
    pq.write_to_dataset(table, tmp_path, ["gear", "mmsi"])
    assert (
        list(
            map(
                known, load_reports([str(tmp_path)], ReadSettings(), ["gear"]).drop_columns("declared_gear").to_pylist()
            )
        )
        == table.to_pylist()
    )


def test_a_parquet_reject_names_its_row(tmp_path):
    path = written(tmp_path / "a", parquet(pa.Table.from_pylist([FIX, FIX, FIX | {"lat": 91.0}]), row_group_size=2))
    [reject] = read_all(path).rejects
    assert reject["source"] == f"{path}, row 3"
    assert json.loads(reject["raw"]) == FIX | {"lat": 91, "timestamp": "2024-03-05T10:15:30.000Z"}


@pytest.mark.parametrize(
    ("metadata", "message"),
    [
        ({"wakeline.format_version": "99"}, "format version 99"),
        (
            {"geo": '{"primary_column": "g", "columns": {"g": {"crs": {"type": "ProjectedCRS", "name": "UTM 32N"}}}}'},
            "UTM 32N",
        ),
    ],
)
def test_parquet_that_would_be_misread_is_refused(tmp_path, metadata, message):
    with pytest.raises(UserError, match=message):
        read_all(written(tmp_path / "a", parquet(pa.table(TABLES["GeoParquet"], metadata=metadata))))


def test_late_reports_are_read_from_a_rejects_table(tmp_path):
    late = REPORTS.rows(
        **{name: [value] for name, value in (FIX | {"sog": 0.1, "name": 'A "B"', "coarse": True}).items()}
    )
    rejects = REJECTS.rows(reason=["late", "jump"], raw=reports_as_json(late) * 2)
    path = written(tmp_path / "rejects/date=2024-03-05/a.parquet", parquet(rejects))
    assert load_reports([str(path)], ReadSettings()).equals(late)
    assert read_all(path).reasons == {"jump": 1}


def test_a_column_to_keep_must_exist(tmp_path):
    with pytest.raises(UserError, match="no column 'gear'"):
        load_reports([str(written(tmp_path / "a", csv_of(1)))], ReadSettings(), ["gear"])
