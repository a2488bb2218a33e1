"""Writing results: each row once, staged folders, and JSON messages."""

import json

import pyarrow.parquet as pq
import pytest

from pipeline.errors import UserError
from pipeline.output.counts import Counts
from pipeline.output.folder import Folder
from pipeline.output.live_tables import LiveTables
from pipeline.output.messages import message_lines
from pipeline.output.publishing import new_results
from pipeline.output.results import pack
from pipeline.reports import REJECTS, REPORTS
from pipeline.state.stored import from_bytes, to_bytes
from pipeline.tables import FORMAT_VERSION_KEY
from pipeline.units import DAY_MS


def result(*numbers):
    rows = REJECTS.rows(source=[f"@{n}" for n in numbers], timestamp=[n % 2 * DAY_MS for n in numbers])
    return [pack({"rejects": rows}, Counts({"rejected/late": len(numbers)}))]


def test_rows_are_written_once_through_crashes_in_the_middle_of_a_replay(tmp_path):
    folder = Folder(str(tmp_path))

    def restored(checkpoint):
        tables = LiveTables(folder, [REJECTS], {})
        if checkpoint:
            tables.load(from_bytes(checkpoint))
        tables.recover(0)
        return tables

    tables = restored(None)
    tables.write(result(1, 2), 0)
    checkpoint = to_bytes(tables.state())
    tables.write(result(3, 4, 5, 6), 0)
    tables = restored(checkpoint)
    tables.write(result(4), 0)
    tables = restored(to_bytes(tables.state()))
    tables.write(result(3, 5, 6, 7), 0)
    assert sorted(folder.read("rejects")["source"].to_pylist()) == [f"@{n}" for n in range(1, 8)]
    assert folder.summary()["reports_read"] == folder.summary()["rows"]["rejects"] == 7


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
