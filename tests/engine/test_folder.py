"""A result folder's files, as a later run finds them."""

from concurrent.futures import ThreadPoolExecutor

import pyarrow.parquet as pq
import pytest

from pipeline.errors import UserError
from pipeline.events.table import EVENTS
from pipeline.output.folder import Folder
from pipeline.tables import FORMAT_VERSION_KEY

pytest_plugins = ["tests.jobs.s3"]


def test_a_first_file_that_is_damaged_or_too_new_is_named(tmp_path):
    (path := tmp_path / "events" / "date=2024-03-05" / "part-0.parquet").parent.mkdir(parents=True)
    path.write_bytes(b"not Parquet at all")
    with pytest.raises(UserError, match=r"part-0\.parquet cannot be read"):
        Folder(str(tmp_path)).write_columns([EVENTS])
    pq.write_table(EVENTS.schema.empty_table().replace_schema_metadata({FORMAT_VERSION_KEY: "99"}), path)
    with pytest.raises(UserError, match=r"part-0\.parquet has format version 99"):
        Folder(str(tmp_path)).write_columns([EVENTS])


def test_a_summary_on_s3_is_read_whole_while_it_grows(bucket):
    folder, seen = Folder(f"{bucket}/live"), []
    folder.write_summary({"reports_read": 0})
    with ThreadPoolExecutor(1) as job:
        writes = [job.submit(folder.write_summary, {"reports_read": 10**digits}) for digits in range(1, 40)]
        while not writes[-1].done():
            seen.append(folder.get("summary.json"))
    assert seen and all(each.endswith(b"}\n") for each in seen)
    assert folder.summary()["reports_read"] == 10**39
