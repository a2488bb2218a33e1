"""A result folder's files, as a later run finds them."""

import pyarrow.parquet as pq
import pytest

from pipeline.errors import UserError
from pipeline.events.table import EVENTS
from pipeline.output.folder import Folder
from pipeline.tables import FORMAT_VERSION_KEY


def test_a_first_file_that_is_damaged_or_too_new_is_named(tmp_path):
    (path := tmp_path / "events" / "date=2024-03-05" / "part-0.parquet").parent.mkdir(parents=True)
    path.write_bytes(b"not Parquet at all")
    with pytest.raises(UserError, match=r"part-0\.parquet cannot be read"):
        Folder(str(tmp_path)).write_columns([EVENTS])
    pq.write_table(EVENTS.schema.empty_table().replace_schema_metadata({FORMAT_VERSION_KEY: "99"}), path)
    with pytest.raises(UserError, match=r"part-0\.parquet has format version 99"):
        Folder(str(tmp_path)).write_columns([EVENTS])
