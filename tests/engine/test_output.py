"""Writing results: staged folders, and JSON messages."""

import json

import pyarrow.parquet as pq
import pytest

from pipeline.errors import UserError
from pipeline.output.folder import FEW_ROWS, Folder
from pipeline.output.messages import message_lines
from pipeline.output.publishing import new_results
from pipeline.output.thin_days import write_or_put_aside, write_thin_days
from pipeline.reports import REJECTS, REPORTS
from pipeline.tables import FORMAT_VERSION_KEY


def test_a_failed_run_leaves_the_folder_as_it_was(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(KeyboardInterrupt), new_results(str(tmp_path), "wakeline compress") as staging:
        staging.write_summary({})
        raise KeyboardInterrupt
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]


def test_of_two_runs_into_one_folder_the_second_is_refused(tmp_path):
    with new_results(str(tmp_path), "wakeline compress") as first:
        first.write_summary({"run": "first"})
        with pytest.raises(UserError, match="Another `wakeline compress`"), new_results(str(tmp_path), ""):
            pass
    assert Folder(str(tmp_path)).summary()["run"] == "first"


def test_the_thin_days_of_all_workers_get_one_file_each(tmp_path):
    staging, days = Folder(str(tmp_path)), [0, 1, 40] + [2] * (FEW_ROWS + 1)
    for name in ("part-00001-track0-0", "part-00001-track1-0", "open-00001-track0-0"):
        rows = REJECTS.rows(source=[name] * len(days), timestamp=[day * 86_400_000 for day in days])
        write_or_put_aside(staging, REJECTS, rows, name)
    write_thin_days(staging, [REJECTS], 1)
    sources = {name[13:-8]: staging.read_file(name)["source"].unique().to_pylist() for name in staging.files("rejects")}
    assert sources["1970-02-10/part-00001-all"] == ["part-00001-track0-0", "part-00001-track1-0"]
    assert sources["1970-02-10/open-00001-all"] == ["open-00001-track0-0"]
    assert len(sources) == 3 * 2 + 3 and len(staging.read("rejects")) == 3 * len(days)
    assert [path.name for path in tmp_path.iterdir()] == ["rejects"]


def test_a_table_of_a_later_format_is_refused(tmp_path):
    (tmp_path / "rejects").mkdir()
    later = REJECTS.schema.empty_table().replace_schema_metadata({FORMAT_VERSION_KEY: b"99"})
    pq.write_table(later, tmp_path / "rejects" / "a.parquet")
    with pytest.raises(UserError, match=r"a\.parquet has format version 99"):
        Folder(str(tmp_path)).read("rejects")


def test_a_message_is_the_row_as_json():
    rows = REPORTS.rows(mmsi=[7, None], timestamp=[1500, None], sog=[8.6, None], name=['"Ü"\n', None])
    (key, first), (no_key, second) = (line.split("\t") for line in message_lines(rows).split("\n"))
    known = {name: value for name, value in json.loads(first).items() if value is not None}
    assert (key, known) == ("7", {"mmsi": 7, "timestamp": "1970-01-01T00:00:01.500Z", "sog": 8.6, "name": '"Ü"\n'})
    assert (no_key, json.loads(second)) == ("", dict.fromkeys(REPORTS.schema.names))


def test_a_message_that_kafka_would_refuse_loses_its_largest_fields():
    rows = REJECTS.rows(reason=["late"] * 2, raw=["ü" * 400, "short"], source=["x" * 700, "@2"], mmsi=[7, 8])
    long, short = (line.split("\t")[1] for line in message_lines(rows, 600).split("\n"))
    assert "omitted" not in json.loads(short)
    assert json.loads(long) == dict.fromkeys(rows.column_names) | {
        "reason": "late",
        "mmsi": 7,
        "omitted": ["raw", "source"],
    }
