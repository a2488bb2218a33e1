"""What a live job stored in any format version must still resume. A file in stored/ is never written again."""

import zipfile
from pathlib import Path

import pytest

from pipeline.engine.upgrade import version_1
from tests.engine.test_live import START_MS, Feed, berthed

VESSELS = (1, 2, 3)


@pytest.mark.parametrize("version", [1, 2, 3])
def test_stored_state_resumes(version):
    """The snapshot holds the vessels' first 300 minutes, and the journal 30 more."""
    feed = Feed()
    with zipfile.ZipFile(Path(__file__).with_name("stored") / f"state-{version}.zip") as stored:
        feed.snapshot, *feed.journal = map(stored.read, stored.namelist())
    feed.journal = list(map(version_1.journal_entry, feed.journal))
    feed.crash()
    feed.send(berthed(VESSELS, range(330, 350))).send(berthed(range(100, 400), [800, 801]))
    events = [row for row in feed.rows("events").to_pylist() if row["mmsi"] in VESSELS]
    assert [(row["version"], row["start"].timestamp() * 1000) for row in events] == [(2, START_MS)] * len(VESSELS)
    assert feed.rows("tracks")["input_points"].to_pylist() == [350] * len(VESSELS)
