"""Declared state: what can change between releases with no migration."""

import numpy as np
import pyarrow as pa
import pytest

from pipeline.engine.live.journal import JournalledModels
from pipeline.engine.outputs import result_tables
from pipeline.engine.runner import windows_of
from pipeline.errors import UserError
from pipeline.output.counts import Counts
from pipeline.output.results import pack, unpack
from pipeline.reports import REJECTS
from pipeline.state.declared import Stateful, array, number, per_track
from pipeline.state.stored import from_bytes, to_bytes
from pipeline.tables import Column
from pipeline.tracks.settings import TrackSettings
from tests.engine.archives import models
from tests.engine.test_live import Feed, berthed


class Before(Stateful):
    tracks = per_track([("t", "i4"), ("dropped", "f8"), ("fix", [("lat", "f8")])])
    count = number(0)


class After(Stateful):
    tracks = per_track(
        np.dtype([("fix", [("lon", "f8"), ("lat", "f8")]), ("since", "i8"), ("t", "i8")], align=True),
        {"since": -1, "fix.lon": np.nan},
    )
    count, limit = number(0), number(7)
    free = array(np.int32, shape=(1,))

    def __init__(self):
        self.inner = Before()

    def parts(self):
        return {"new stage": self.inner}


def test_fields_are_matched_by_name_and_what_is_new_starts_at_its_default():
    before, after = Before(), After()
    before.make_room(1)
    before.tracks[0], before.count = (5, 1.0, (48.5,)), 3
    after.load(from_bytes(to_bytes(before.state())))
    after.make_room(2)
    assert (after.tracks["t"].tolist(), after.tracks["since"].tolist()) == ([5, 0], [-1, -1])
    assert after.tracks["fix"]["lat"][0] == 48.5 and np.isnan(after.tracks["fix"]["lon"]).all()
    assert (after.count, after.limit, after.free.tolist(), len(after.inner.tracks)) == (3, 7, [0], 0)
    assert len(Before().tracks) == 0


def test_stored_bytes_are_arrow_with_their_schema():
    schema = pa.ipc.open_stream(to_bytes(After().state())).schema
    assert b"since" in schema.field("tracks").metadata[b"dtype"]


@pytest.mark.parametrize("kept_bytes", [0, 3, 200])
def test_damaged_state_is_named_as_such(kept_bytes):
    with pytest.raises(UserError, match="damaged"):
        from_bytes(to_bytes(After().state())[:kept_bytes])


def test_a_shard_carries_on_from_a_state_that_lacks_any_one_stage():
    feed = Feed().send(berthed([1, 2], range(300)))
    state = feed.shard.state()
    stages = {"/".join(name.split("/")[:2]) for name in state if name.startswith("engine/")} - {"engine/tracker"}
    assert len(stages) > 10
    for stage in [*stages, "gate", "alignment", "overlap", "clocks"]:
        later = Feed()
        later.snapshot = to_bytes({name: rows for name, rows in state.items() if not name.startswith(f"{stage}/")})
        later.crash()
        later.send(berthed([1, 2], range(300, 400)))
        assert later.counts["accepted"] == 200 and len(later.rows("activities")), stage


def test_rows_that_waited_get_a_new_column():
    packed = pack({"rejects": REJECTS.rows(reason=["jump"])}, Counts(read=1))
    tables = {table.name: table.with_columns(Column("new", pa.int8(), "")) for table in result_tables(())}
    counts, rows = unpack(packed, tables)
    assert (counts, rows["rejects"].select(["reason", "new"]).to_pylist()) == (
        {"read": 1},
        [{"reason": "jump", "new": None}],
    )


def test_a_journalled_answer_goes_to_its_own_window_and_the_model_is_asked_for_the_rest():
    (windows,) = windows_of(berthed([1, 2], range(200)), TrackSettings())
    journalled, true = JournalledModels(models()), models().classify(windows)
    journalled.classify(windows.select(slice(None, None, -2)))
    answers = journalled.take_answers()
    answers["labels/values"][:] = answers["labels/keys"][:, 3:4] % 1_000_003  # a mark that only its window has
    journalled.remind(answers)
    true[::-2] = windows.last_points["t"][::-2, None] % 1_000_003
    np.testing.assert_array_equal(journalled.classify(windows), true)
