"""A live shard's newest positions, without Flink."""

from unittest import mock

import pyarrow as pa
import pytest

from pipeline.compression import TRACKS, CompressionSettings
from pipeline.engine.config import PipelineConfig
from pipeline.output.folder import Folder
from pipeline.traffic.simulator import fleet
from pipeline.units import MINUTE_MS
from pipeline.whereabouts.tails import TailPublisher, read_tails, tail_files, with_tails
from tests.compression.voyages import START_MS
from tests.console.scene import FERRY, TRAWLER, VOYAGES, pieces
from tests.engine.archives import archived
from tests.engine.test_live import Feed

BY_KEY = [(name, "ascending") for name in TRACKS.key]


@pytest.mark.parametrize("method", ["bounded", "dp"])
def test_the_tails_complete_the_tracks_and_change_no_result(method):
    config = PipelineConfig(compression=CompressionSettings(method=method))
    reports = fleet(6, 8, seed=1, start_ms=START_MS)
    asked, cut = Feed(config), len(reports) * 7 // 8
    assert asked.shard.tails() is None
    asked.send(reports[:cut], batch=2000).crash()
    known = pa.concat_tables([*asked.tables["tracks"], asked.shard.tails()])
    assert known.sort_by(BY_KEY).equals(archived(reports[:cut], config=config).rows("tracks"))

    unasked = Feed(config).send(reports[:cut], batch=2000)
    for feed in (asked, unasked):
        feed.send(reports[cut:], batch=2000)
    assert asked.shard.tails().equals(unasked.shard.tails())


def test_a_shard_publishes_within_20_seconds_and_leaves_no_hole(tmp_path):
    folder, finished, tail = Folder(str(tmp_path)), pieces(VOYAGES[FERRY], FERRY), pieces(VOYAGES[TRAWLER], TRAWLER)
    publisher = TailPublisher(folder, 3, lambda: tail)
    TailPublisher(folder, 31, lambda: None).flush(START_MS)
    publisher.flush(START_MS - 1)
    with mock.patch.object(Folder, "put", side_effect=OSError("The disk is full")):
        assert publisher.follow([], True, START_MS + 1_800) == 0
        publisher.flush(START_MS + 1_800)
    assert publisher.follow([finished], True, START_MS + 5000) == 16_800  # its turn is the fourth
    assert publisher.follow([], False, START_MS + 21_800) == 0
    publisher.flush(START_MS + 21_801)
    assert len(tail_files(folder)) == len(folder.names("_present")) == 2
    assert len(published := read_tails(folder)) == len(finished) + len(tail)
    assert len(with_tails(finished, published)) == len(published)

    publisher.follow([], True, START_MS + 11 * MINUTE_MS)
    publisher.flush(START_MS + 12 * MINUTE_MS)
    assert read_tails(folder)["mmsi"].unique().to_pylist() == [TRAWLER]


def test_a_backlog_puts_the_present_off_but_not_for_long(tmp_path):
    folder, tail = Folder(str(tmp_path)), mock.Mock(return_value=None)
    publisher, asked_at = TailPublisher(folder, 0, tail), []
    for second in range(200):
        wall_ms = START_MS + second * 1000
        publisher.put_off(START_MS + min(second + 2, 150) * 1000, wall_ms)
        publisher.follow([], True, wall_ms)
        asked_at += [second] * (tail.call_count - len(asked_at))
        publisher._writing.result()
    assert asked_at[:2] == [120, 150]
