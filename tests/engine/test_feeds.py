"""A live shard on topics as they really are: unkeyed, with static messages apart, and after a backfill."""

import numpy as np
import pyarrow as pa
import pytest

from pipeline.engine.live.partitioning import Read
from pipeline.engine.packets import Packet
from pipeline.event_time.alignment import TICK_MS
from pipeline.output.counts import OVERLAP
from pipeline.reports import REPORTS, STATICS, Decoded
from pipeline.state.stored import from_bytes
from pipeline.traffic.simulator import fleet
from pipeline.units import DAY_MS, HOUR_MS, MINUTE_MS
from tests.engine.archives import Archive, archived, decoded
from tests.engine.test_live import START_MS, WALL_MS, Feed, berthed

REPORTS_SENT = REPORTS.conform(fleet(8, 8, seed=2, start_ms=START_MS))
PACERS = berthed(range(1000, 2800), [0], START_MS + 30 * HOUR_MS)
PER_SHARD = ("activities", "events", "tracks", "vessels")


def fetch(feed, partition, reports, **read):
    feed.wall_ms += 100
    reads = {partition: Read(decoded(reports, feed.sent), **read)}
    for _, packet in feed.partitioner.packets(reads, feed.wall_ms, feed.wall_ms):
        feed.handle(packet)
    feed.sent += len(reports)


def wait(feed, seconds):
    for _ in range(seconds):
        feed.wall_ms += TICK_MS
        feed.handle(Packet().to_bytes())


def of_fleet(results, name):
    rows = results.last_versions(name)
    rows = rows.filter(~np.isin(rows["mmsi"].to_numpy(), PACERS["mmsi"].to_numpy()))
    return rows.filter(~np.isin(rows["type"].to_pylist(), ["gap", "encounter"])) if name == "events" else rows


@pytest.mark.parametrize("run_length", [1, 80], ids=["round robin", "sticky"])
def test_an_unkeyed_backlog_gives_the_backfills_rows_across_a_crash(run_length):
    messages, random = pa.concat_tables([REPORTS_SENT, PACERS]), np.random.default_rng(run_length)
    unread = {each: messages.filter(np.arange(len(messages)) // run_length % 6 == each) for each in range(6)}
    feed, fetches = Feed(awaited=tuple(unread)), 0
    while unread:
        partition, size = int(random.choice(list(unread))), int(random.integers(1, len(messages) // 12))
        batch, rest = unread[partition][:size], unread.pop(partition)[size:]
        fetch(feed, partition, batch, has_backlog=len(rest) > 0)
        unread |= {partition: rest} if len(rest) else {}
        if (fetches := fetches + 1) == 5:
            feed.take_snapshot()
        if fetches == 9:
            feed.crash()
    assert feed.shard.pending + feed.counts["accepted"] + sum(feed.rejected.values()) == len(messages)
    wait(feed, 11)
    expected = archived(REPORTS_SENT)
    assert feed.rejected == expected.rejected and not feed.shard.waits_ms
    assert all(of_fleet(feed, name).equals(of_fleet(expected, name)) for name in PER_SHARD)


@pytest.mark.parametrize("behind_h", [0, 2, 9])
def test_no_report_of_a_real_time_feed_waits_for_another_partition(behind_h):
    feed = Feed()
    for second in range(0, 60, 2):
        feed.wall_ms = WALL_MS + 1000 * second
        fetch(feed, 0, berthed(range(10), [0], feed.wall_ms), arrival_ms=feed.wall_ms)
        if second % 8 == 0:
            fetch(feed, 1, berthed(range(10), [0], feed.wall_ms - behind_h * HOUR_MS), arrival_ms=feed.wall_ms)
        assert feed.shard.waits_ms != TICK_MS


def test_what_waits_is_bounded():
    feed = Feed(awaited=(0, 1))
    feed.shard._alignment._most_rows = 1000
    for minute in range(0, 500, 10):
        fetch(feed, 0, berthed(range(10), range(minute, minute + 10)), has_backlog=True)
        assert feed.shard.pending <= 1100


@pytest.mark.parametrize("stuck", [False, True], ids=["static messages", "a stuck clock"])
def test_a_partition_without_progress_holds_up_no_other(stuck):
    feed, times = Feed(awaited=(0, 1)), []
    statics = STATICS.rows(mmsi=[7], timestamp=[START_MS], name=["ONLY A NAME"])
    other = decoded(berthed(range(50, 60), [0]))
    other = other if stuck else Decoded(other.reports[:0], statics, other.rejects)
    for minute in range(600):
        feed.wall_ms += 100
        reads = {0: Read(decoded(berthed(range(1, 10), [minute]))), 1: Read(other)}
        for _, packet in feed.partitioner.packets(reads, feed.wall_ms, feed.wall_ms):
            times += filter(None, [feed.shard.handle(packet, feed.wall_ms).watermark_t])
    assert max(times) > START_MS + 4 * HOUR_MS


@pytest.mark.parametrize("overlap_min", [0, 30, 400])
def test_a_live_shard_carries_on_from_a_backfill_and_counts_the_overlap_once(overlap_min):
    times, cut_t = REPORTS_SENT["timestamp"].cast(pa.int64()).to_numpy(), START_MS + 5 * HOUR_MS
    archive, feed = Archive().append(REPORTS_SENT.filter(times < cut_t)), Feed()
    feed.add(archive.final)
    announced = feed.add(feed.shard.take_over(from_bytes(archive.stored["shard-0"]))).tables["events"][0]
    assert len(announced) and not any(announced["is_closed"].to_pylist())
    feed.take_snapshot()
    feed.crash()
    feed.send(REPORTS_SENT.filter(times >= cut_t - overlap_min * MINUTE_MS), batch=500).send(PACERS, batch=500)
    expected = archived(REPORTS_SENT)
    assert feed.counts[OVERLAP] == np.count_nonzero((times < cut_t) & (times >= cut_t - overlap_min * MINUTE_MS))
    assert feed.rejected == expected.rejected
    assert all(of_fleet(feed, name).equals(of_fleet(expected, name)) for name in PER_SHARD)


@pytest.mark.parametrize("wrong_ms", [8 * HOUR_MS, 30 * DAY_MS, -8 * HOUR_MS])
def test_one_wrong_clock_in_a_backfill_makes_no_live_report_an_overlap(wrong_ms):
    def sent(minutes):
        parts = [(berthed(range(1, 6), [each]), berthed([9], [each], START_MS + wrong_ms)) for each in minutes]
        return pa.concat_tables([part for pair in parts for part in pair])

    archive, feed = Archive().append(sent(range(0, 900, 3))), Feed()
    feed.add(archive.final)
    feed.add(feed.shard.take_over(from_bytes(archive.stored["shard-0"])))
    feed.send(sent(range(870, 1200, 3)))
    assert (feed.counts[OVERLAP], feed.counts["accepted"], feed.rejected) == (60, 2400, {})
