"""A live shard without Flink: clocks, reports from the future, restores and the size of its state."""

import json
from unittest import mock

import numpy as np
import pyarrow as pa
import pytest

from models.serving import ModelFolders, ServedModels
from pipeline.engine.config import PipelineConfig
from pipeline.engine.live.partitioning import Partitioner, Read
from pipeline.engine.live.shard import LiveShard
from pipeline.engine.packets import Packet
from pipeline.errors import UserError
from pipeline.event_time.far_future import HOLD_MS
from pipeline.reports import REPORTS, STATICS
from pipeline.rows import to_rows
from pipeline.tracks.settings import TrackSettings
from pipeline.traffic.simulator import fleet
from pipeline.units import DAY_MS, HOUR_MS, MINUTE_MS
from tests.engine.archives import Results, archived, decoded, models

START_MS, WALL_MS = 1_600_000_000_000, 1_800_000_000_000


def locate(source, number):
    return f"{source}@{number}"


def berthed(mmsis, minutes, start_ms=START_MS):
    """In time order, one report each for each of the minutes."""
    mmsi, minute = (each.ravel() for each in np.meshgrid(list(mmsis), list(minutes)))
    return REPORTS.rows(mmsi=mmsi, timestamp=start_ms + minute * MINUTE_MS, lat=mmsi % 500 / 10, lon=np.ones(len(mmsi)))


class Feed(Results):
    def __init__(self, config=None, awaited=()):
        super().__init__()
        self.config, self.wall_ms, self.sent, self.partitioner = config or PipelineConfig(), WALL_MS, 0, Partitioner(1)
        self.shard, self.snapshot, self.journal = LiveShard(self.config, models(), locate, awaited), None, []

    def send(self, reports, partition=0, batch=100):
        for start in range(0, len(reports), batch):
            self.wall_ms += 100
            part = decoded(reports[start : start + batch], self.sent + start)
            for _, packet in self.partitioner.packets({partition: Read(part)}, self.wall_ms, self.wall_ms):
                self.handle(packet)
        self.sent += len(reports)
        return self

    def handle(self, packet):
        handled = self.shard.handle(packet, self.wall_ms)
        self.journal.append(handled.entry)
        self.add(handled.outputs)

    def take_snapshot(self):
        self.snapshot, self.journal = self.shard.snapshot(), []

    def crash(self, with_models=None):
        self.shard, self.partitioner = LiveShard(self.config, with_models or models(), locate), Partitioner(1)
        self.shard.restore(self.snapshot, self.journal)


def test_restores_change_no_row_and_ask_no_model():
    reports = fleet(12, 6, seed=1, start_ms=START_MS)
    feed, third = Feed(), len(reports) // 3
    feed.send(reports[:third], batch=313).take_snapshot()
    feed.send(reports[third : 2 * third], batch=170)
    silent = ServedModels(ModelFolders())
    silent.classify = silent.score = None
    feed.crash(silent)
    feed.crash()
    feed.send(reports[2 * third :], batch=1000).send(berthed(range(300), [0], START_MS + 12 * HOUR_MS))
    expected = archived(reports)
    for name in ("activities", "events", "tracks", "vessels"):
        assert len(expected.rows(name)) and feed.rows(name).equals(expected.rows(name))


def test_state_of_another_format_version_is_refused():
    feed = Feed().send(berthed([1], range(10)))
    with mock.patch("pipeline.state.stored.STATE_VERSION", 99):
        feed.take_snapshot()
    with pytest.raises(UserError, match="format version 99"):
        feed.crash()


@pytest.mark.parametrize("ahead_ms", [10 * HOUR_MS, 1000 * DAY_MS])
@pytest.mark.parametrize("batch", [1, 1000])
def test_a_report_far_ahead_is_rejected_and_all_go_on(ahead_ms, batch):
    parts = berthed(range(5), range(20)), berthed([2], [20], START_MS + ahead_ms), berthed(range(5), range(20, 40))
    feed = Feed().send(pa.concat_tables(parts), batch=batch)
    assert (feed.rejected, feed.counts["accepted"], feed.closed()) == ({"future_time": 1}, 200, set())


def test_a_last_report_years_ahead_is_rejected_live_and_in_an_archive():
    reports = pa.concat_tables([berthed(range(5), range(20)), berthed([2], [0], START_MS + 1000 * DAY_MS)])
    feed = Feed().send(reports)
    assert feed.shard.waits_ms == HOLD_MS and feed.rejected == {}
    feed.wall_ms += HOLD_MS
    feed.handle(Packet().to_bytes())
    assert feed.rejected == archived(reports).rejected == {"future_time": 1}
    assert json.loads(feed.rows("rejects")["raw"][0].as_py())["timestamp"].startswith("2023-06-")


@pytest.mark.parametrize("later_ms", [2 * DAY_MS, 1000 * DAY_MS])
def test_a_feed_that_really_leaps_loses_nothing(later_ms):
    reports = pa.concat_tables([berthed(range(20), range(20), START_MS + shift) for shift in (0, later_ms)])
    assert Feed().send(reports, batch=7).counts["accepted"] == archived(reports).counts["accepted"] == 800


def test_a_silent_vessel_is_closed_by_its_own_partition_or_once_that_is_idle():
    feed = Feed(awaited=(0, 1)).send(berthed([1, 2], range(60)), partition=0)
    feed.send(berthed([3], range(60)), partition=1).send(berthed([4], range(60, 700)), partition=1)
    assert feed.closed() == {3}
    feed.send(berthed([4], range(700, 1050)), partition=1, batch=1)
    assert feed.closed() == {1, 2, 3}


def test_a_vessel_that_is_always_hours_behind_is_not_taken_for_silent():
    feed = Feed()
    for minute in range(0, 120, 2):
        feed.send(berthed(range(10, 140), [minute])).send(berthed([1], [minute], START_MS - 5 * HOUR_MS))
    assert (feed.closed(), feed.rejected) == (set(), {})


def test_prompt_static_messages_do_not_make_a_late_vessel_look_silent():
    plain, declaring = Feed(), Feed()
    for minute in range(0, 120, 2):
        static = STATICS.rows(mmsi=[1], timestamp=[START_MS + minute * MINUTE_MS], name=["FAR OUT"])
        declaring.handle(Packet(*to_rows(static)).to_bytes())
        for feed in (plain, declaring):
            feed.send(berthed(range(10, 140), [minute])).send(berthed([1], [minute], START_MS - 2 * HOUR_MS))
    assert declaring.rows("activities")["timestamp"] == plain.rows("activities")["timestamp"]


def test_state_stays_flat_while_vessels_come_and_go():
    feed, sizes = Feed(PipelineConfig(TrackSettings(forget_days=0.5))), []
    for day in range(12):
        feed.send(berthed(range(100 * day, 100 * day + 100), range(0, 60, 3), START_MS + day * DAY_MS), batch=500)
        sizes.append(len(feed.shard.snapshot()))
    assert feed.shard.vessels == 100
    assert max(sizes[6:]) < 1.1 * max(sizes[:6])
