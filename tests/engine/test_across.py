"""Gaps and encounters of a live feed: when they open, and that they close as in a backfill."""

import zipfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest

from pipeline.engine.cross_shard.stages import Fleet, Region, by_region
from pipeline.engine.live.partitioning import Read
from pipeline.engine.upgrade import version_1
from pipeline.event_time.gathering import Delivery
from pipeline.event_time.times import NEVER
from pipeline.reports import REPORTS, STATICS, Decoded
from pipeline.state.stored import from_bytes, to_bytes
from pipeline.units import DAY_MS, HOUR_MS, MINUTE_MS
from tests.engine.archives import Archive, archived, decoded
from tests.engine.test_live import START_MS, Feed

PAIR, DARK, NEIGHBOURS = (1, 2), 3, range(10, 40)


def lying(mmsis, minutes, lat=0.1, apart_deg=0.001):
    mmsi, minute = (each.ravel() for each in np.meshgrid(list(mmsis), list(minutes)))
    return REPORTS.rows(
        mmsi=mmsi,
        timestamp=START_MS + minute * MINUTE_MS,
        lat=lat + (mmsi - mmsi.min()) * apart_deg,
        lon=np.ones(len(mmsi)),
        sog=np.zeros(len(mmsi)),
    )


def neighbours(minutes):
    return lying(NEIGHBOURS, range(minutes), lat=5, apart_deg=0.05)


class Job(Feed):
    """A shard, a region and the fleet. The last two go through bytes at every third advance."""

    def __init__(self, **options):
        super().__init__(**options)
        self.region, self.fleet = Region(self.config, 1, live=True), Fleet(self.config, 1, live=True)
        self.minute, self.written_at, self.sizes = 0, {}, []

    def handle(self, packet):
        handled = self.shard.handle(packet, self.wall_ms)
        if (until_t := handled.watermark_t) is None:
            return
        self.region.add(Delivery(0, until_t, next(by_region(handled.outputs.sightings, 1))[1]))
        if until_t > self.region.gathering.released_t:
            self.fleet.add(Delivery(0, until_t, self.region.advance(until_t)))
            self.write(self.fleet.advance(until_t))
        elif self.region.in_a_hurry:
            self.fleet.add(Delivery(0, NEVER, self.region.hurry()))
            self.write(self.fleet.hurry())
        stored = [to_bytes(stage.state()) for stage in (self.region, self.fleet)]
        self.sizes.append(len(stored[0]))
        if len(self.sizes) % 3 == 0:
            self.region, self.fleet = Region(self.config, 1, live=True), Fleet(self.config, 1, live=True)
            self.region.load(from_bytes(stored[0]))
            self.fleet.load(from_bytes(stored[1]))

    def write(self, outputs):
        for rows in self.add(outputs).tables["events"]:
            self.written_at |= {(row["event_id"], row["version"]): self.minute for row in rows.to_pylist()}

    def play(self, *parts, late_min=lambda mmsis: 0, other_partition=None):
        """Five minutes at a time, in the order of arrival."""
        reports = pa.concat_tables(parts).sort_by("timestamp")
        minutes = (reports["timestamp"].cast(pa.int64()).to_numpy() - START_MS) // MINUTE_MS
        arrivals = (minutes + late_min(reports["mmsi"].to_numpy())) // 5 * 5 + 5
        for self.minute in np.unique(arrivals).tolist():
            self.wall_ms += 1000
            reads = {0: Read(decoded(reports.filter(arrivals == self.minute)))}
            reads |= {1: Read(other_partition)} if other_partition else {}
            for _, packet in self.partitioner.packets(reads, self.wall_ms, self.wall_ms):
                self.handle(packet)
        return self

    def versions(self, kind):
        rows = self.rows("events").to_pandas()
        rows["at_min"] = [self.written_at[key] for key in zip(rows.event_id, rows.version, strict=True)]
        return rows[rows.type == kind]


def assert_closed_as_in_a_backfill(job, parts, kind):
    wanted = (pc.field("type") == kind) & pc.field("end_lat").is_valid()
    live, expected = (each.last_versions("events").filter(wanted) for each in (job, archived(pa.concat_tables(parts))))
    assert live.to_pylist() == expected.to_pylist() != []


@pytest.mark.parametrize("late_min", [0, 120])
def test_an_encounter_opens_within_half_an_hour_of_the_reports_that_show_it(late_min):
    parts = lying(PAIR, range(200)), neighbours(700)
    job = Job().play(*parts, late_min=lambda mmsis: (mmsis == PAIR[1]) * late_min)
    opened, _ = job.versions("encounter").itertuples()
    assert 0 < opened.at_min - late_min - 120 <= 30
    assert_closed_as_in_a_backfill(job, parts, "encounter")


def test_a_gap_opens_while_the_vessel_is_silent_and_closes_when_it_is_back():
    parts = lying([DARK], [*range(180), *range(700, 1000)], lat=5.42), neighbours(1000)
    job = Job().play(*parts)
    opened, closed = job.versions("gap").itertuples()
    assert 0 < opened.at_min - 180 - 360 <= 30
    assert (opened.severity, closed.severity, closed.duration_h) == ("low", "low", pytest.approx(521 / 60))
    assert_closed_as_in_a_backfill(job, parts, "gap")


def test_a_gap_opens_when_one_batch_holds_both_its_ends():
    job, reports = Job(), pa.concat_tables([lying([DARK], [*range(180), *range(600, 620)], lat=5.42), neighbours(620)])
    job.send(reports.sort_by("timestamp"), batch=len(reports))
    assert list(job.versions("gap").version) == [1]


def stale(mmsi, first_min):
    """It sails for 100 minutes with its status at moored, and then sets it right."""
    minutes = np.arange(0, 180, 2)
    return REPORTS.rows(
        mmsi=np.full(len(minutes), mmsi),
        timestamp=START_MS + (first_min + minutes) * MINUTE_MS,
        lat=np.ones(len(minutes)),
        lon=minutes / 360,
        sog=np.full(len(minutes), 10.0),
        nav_status=np.where(minutes < 100, 5, 0),
    )


def test_an_alert_is_judged_at_once_and_closes_as_in_one_run_or_several():
    """The last two are judged against the first two, and open before the watermark has passed that day."""
    midnight = -START_MS % DAY_MS // MINUTE_MS
    starts = {101: 0, 102: 200, 103: midnight + 7, 104: midnight + 307}
    parts = [*(stale(*each) for each in starts.items()), lying([9], range(0, midnight + 900, 5), lat=8)]
    job = Job().play(*parts)
    opened = job.versions("status_mismatch").query("version == 1")
    assert list(opened.at_min - opened.mmsi.map(starts) <= 60 + 30 + 5) == [True] * 4
    assert list(opened.severity) == ["low", "low", "info", "info"]
    assert list(job.versions("status_mismatch").query("version == 2").severity) == ["low", "low", "info", "info"]

    reports, appended = pa.concat_tables(parts).sort_by("timestamp"), Archive(shards=3)
    for start in range(0, len(reports), 150):
        appended.append(reports[start : start + 150])
    is_stale, is_whole = pc.field("type") == "status_mismatch", pc.field("day").cast(pa.int64()) < START_MS
    found = [
        (each.last_versions("events").filter(is_stale).to_pylist(), each.rows("usual").filter(is_whole).to_pylist())
        for each in (archived(reports), job, appended.results)
    ]
    assert found[0] == found[1] == found[2] and all(found[0])


def test_reports_that_come_late_leave_no_gap():
    """It is silent for five hours, but nothing arrives for seven."""
    by_satellite = lying([DARK + 1], range(0, 900, 20), lat=8)
    parts = lying([DARK], [*range(180), *range(480, 900)], lat=5.42), by_satellite, neighbours(1000)
    job = Job().play(*parts, late_min=lambda mmsis: np.isin(mmsis, (DARK, DARK + 1)) * 120)
    assert job.shard.vessels == 32 and not len(job.versions("gap"))


def test_a_partition_of_static_messages_stops_no_encounter_and_grows_no_state():
    nothing = decoded(neighbours(1)[:0])
    statics = Decoded(nothing.reports, STATICS.rows(mmsi=[7], timestamp=[START_MS], name=["A NAME"]), nothing.rejects)
    job = Job(awaited=(0, 1)).play(lying(PAIR, range(900)), neighbours(900), other_partition=statics)
    assert list(job.versions("encounter").at_min <= 150) == [True]
    assert max(job.sizes[-20:]) < 1.1 * max(job.sizes[30:50])


def test_an_encounter_that_was_open_in_format_version_1_goes_on():
    """The region and the fleet hold the pair's first 330 minutes."""
    job = Job()
    with zipfile.ZipFile(Path(__file__).with_name("stored") / "across-1.zip") as stored:
        job.region.load(from_bytes(stored.read("region")))
        job.region.add(Delivery.from_bytes(version_1.delivery(stored.read("region-record"), is_for_fleet=False)))
        job.fleet.load(from_bytes(stored.read("fleet")))
    job.play(lying(PAIR, [0, 1, *range(330, 400)]), neighbours(900)[330 * len(NEIGHBOURS) :])
    (closed,) = job.versions("encounter").itertuples()
    assert (closed.event_id, closed.version) == ("1-1600000000-encounter-2-1600000000-1600000200", 2)
    assert closed.end.value // 10**6 == pytest.approx(START_MS + 400 * MINUTE_MS, abs=HOUR_MS / 6)
