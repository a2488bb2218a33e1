"""An engine with other rules carries on from a killed job, or from a backfill. Settings stand in for changed code."""

from functools import cache

import numpy as np
import pandas as pd
import pytest

from pipeline.engine.config import PipelineConfig
from pipeline.engine.cross_shard.stages import Fleet, Region, by_region
from pipeline.engine.live.shard import LiveShard
from pipeline.engine.outputs import result_tables
from pipeline.engine.upgrade import inventory
from pipeline.engine.upgrade.endings import reconcile_fleet
from pipeline.engine.upgrade.inventory import Inventory
from pipeline.engine.upgrade.reconciler import Reconciler
from pipeline.event_time.gathering import Delivery
from pipeline.event_time.times import NEVER
from pipeline.events.table import EVENTS
from pipeline.output.counts import Counts
from pipeline.output.folder import Folder
from pipeline.places.zones import load_zones
from pipeline.reports import REPORTS
from pipeline.state.stored import from_bytes, to_bytes
from pipeline.units import DAY_MS, HOUR_MS, MINUTE_MS
from tests.engine.archives import Archive, models
from tests.engine.test_live import START_MS, Feed, locate
from tests.jobs.feed import FIRST_PACER, fleet_reports, pacers, write_zones

OTHER_RULES = {"step": 17, "hold_min": 10, "stop_min": 60, "loitering_h": 1, "zone_exit_min": 90, "piece_h": 2}
TABLES = result_tables(models().classes)


@cache
def reports():
    whole = REPORTS.conform(fleet_reports())
    return whole.take(np.arange(0, len(whole), 4))


@pytest.fixture(scope="module")
def config(tmp_path_factory):
    return PipelineConfig(zones=load_zones(write_zones(tmp_path_factory.mktemp("zones") / "zones.geojson")))


class Job(Feed):
    """A shard, a region and the fleet, as the live operators run them."""

    def __init__(self, config):
        super().__init__(config)
        self.region, self.fleet = Region(config, 1, live=True), Fleet(config, 1, live=True)
        self.reconciler = Reconciler(is_fleet=True)

    def handle(self, packet):
        handled = self.shard.handle(packet, self.wall_ms)
        self.journal.append(handled.entry)
        self.add(handled.outputs)
        if (until_t := handled.watermark_t) is not None:
            self.region.add(Delivery(0, until_t, next(by_region(handled.outputs.sightings, 1))[1]))
            if until_t > self.region.gathering.released_t:
                self.fleet.add(Delivery(0, until_t, self.region.advance(until_t)))
                self.add(self.reconciler.revise(self.fleet.advance(until_t), until_t))
            else:
                self.fleet.add(Delivery(0, NEVER, self.region.hurry()))
                self.add(self.reconciler.revise(self.fleet.hurry(), NEVER))

    def upgrade(self, path, config, without=()):
        """`without` names parts of the state that the new engine does not know."""
        folder = Folder(str(path))
        for table in TABLES:
            folder.write(table, self.rows(table.name), "rows")
        Inventory.of(folder, TABLES, Counts()).publish(folder, "id")
        written, fleet = Inventory.awaited(folder, "id"), dropped(to_bytes(self.fleet.state()), without)
        self.config, self.shard = config, LiveShard(config, models(), locate)
        self.add(self.shard.upgrade(dropped(self.snapshot, without), self.journal, written))
        self.fleet = Fleet(config, 1, live=True)
        self.fleet.load(from_bytes(fleet))
        self.add(reconcile_fleet(self.reconciler, written, self.fleet, config, 1, live=True))
        self.take_snapshot()
        return self


def dropped(stored, parts):
    state = from_bytes(stored)
    return to_bytes({name: rows for name, rows in state.items() if not set(parts) & set(name.split("/"))})


def killed(config):
    """Its journal holds four hours."""
    job, count = Job(config), len(reports())
    job.send(reports()[: count // 4], batch=500).take_snapshot()
    return job.send(reports()[count // 4 : count * 6 // 10], batch=500)


def finished(job):
    rest = reports()[job.sent :]
    job.send(rest[:1500], batch=500).crash()
    return job.send(rest[1500:], batch=500).send(pacers(reports()), batch=500)


def assert_whole(results):
    for table in TABLES:
        rows = results.rows(table.name).to_pandas()
        assert not rows.duplicated(list(table.key)).any(), table.name
    events = results.rows("events").to_pandas().query(f"mmsi < {FIRST_PACER}")
    closed = events[events["is_closed"]].sort_values("start")
    assert set(events.loc[~events["event_id"].isin(closed["event_id"]), "type"]) <= {"gap"}
    series = closed.groupby(closed["event_id"].str.rpartition("-")[0])
    assert not (closed["start"] < series["end"].shift()).any()
    calls = results.rows("port_calls").to_pandas()
    assert calls.groupby("call_id")["is_closed"].sum().max() <= 1
    return events


def hours_of_activity(results):
    events = results.last_versions("events").to_pandas()
    return events.loc[events["severity"].isna(), "duration_h"].sum()


@pytest.fixture(scope="module")
def undisturbed(config):
    return finished(killed(config))


@pytest.mark.parametrize("recent_rows", [inventory._RECENT_ROWS, 1])
def test_an_upgrade_that_changes_no_rule_changes_no_row(config, undisturbed, tmp_path, monkeypatch, recent_rows):
    monkeypatch.setattr(inventory, "_RECENT_ROWS", recent_rows)
    job = finished(killed(config).upgrade(tmp_path, config))
    for table in TABLES:
        pd.testing.assert_frame_equal(job.rows(table.name).to_pandas(), undisturbed.rows(table.name).to_pandas())


@pytest.mark.parametrize(
    ("old", "new", "without"),
    [({}, OTHER_RULES, ()), (OTHER_RULES, {}, ()), ({}, {}, ("activity", "loitering", "encounters", "zone_visit"))],
    ids=["other rules", "and back", "stages that start afresh"],
)
def test_no_row_is_doubled_and_no_event_stays_open(config, undisturbed, tmp_path, old, new, without):
    job = killed(config.with_settings(old)).upgrade(tmp_path, config.with_settings(new), without)
    events = assert_whole(finished(job))
    assert set(events.loc[events["is_closed"], "event_id"]) <= set(events.loc[~events["is_closed"], "event_id"])
    assert hours_of_activity(job) == pytest.approx(hours_of_activity(undisturbed), rel=0.05)


def test_the_events_of_a_zone_that_is_taken_away_close_across_two_upgrades(config, tmp_path):
    job = killed(config).upgrade(tmp_path / "first", config.with_settings(OTHER_RULES))
    job.send(reports()[job.sent :][:500]).upgrade(tmp_path / "second", PipelineConfig())
    assert "zone_visit" in set(assert_whole(finished(job))["type"])


def test_an_append_closes_the_events_that_a_changed_engine_has_lost(config):
    count = len(reports()) * 3 // 4
    archive = Archive(config).append(reports()[:count])
    assert len(inventory.still_open(EVENTS, archive.final.rows("events"))) > 50
    archive.stored["shard-0"] = dropped(archive.stored["shard-0"], ("activity", "zone_visit", "build"))
    assert_whole(archive.append(reports()[count:]).results)


@pytest.mark.parametrize("is_in_journal", [True, False])
def test_an_alert_that_waits_in_the_fleet_for_its_severity_closes_once(tmp_path, is_in_journal):
    """It ends so soon after midnight that yesterday's counts are not yet whole."""
    minutes = np.arange(600)
    knots = np.where(minutes < 240, 10.0, 0.0)
    is_frozen = (minutes > 100) & (minutes < 130)
    lat = np.where(is_frozen, 10 + 100 / 360, 10 + np.minimum(minutes, 240) / 360)
    start_ms = (START_MS // DAY_MS + 1) * DAY_MS - 2 * HOUR_MS
    sent = REPORTS.rows(mmsi=[1] * 600, timestamp=start_ms + minutes * MINUTE_MS, lat=lat, lon=[-30.0] * 600, sog=knots)
    job = Job(PipelineConfig()).send(sent[:50])
    job.take_snapshot()
    job.send(sent[50:200], batch=10)
    if not is_in_journal:
        job.take_snapshot()

    def versions():
        return job.rows("events").to_pandas().query("type == 'false_position'")["version"].tolist()

    assert versions() == [1]
    job.upgrade(tmp_path, job.config).send(sent[200:], batch=10).send(pacers(sent), batch=500)
    assert versions() == [1, 2]
