"""What each release stored carries on whole.

A `savepoint` or `checkpoint` archive in `stored/` holds a real job's result folder, its broker's data, and the part of
the feed that it had not been sent. One job was stopped and one killed, with moving vessels and open events. Those of
version 1 also have half an NMEA message, and rows in the writer's state. All ran in another folder than they do here.
"""

import json
import tarfile
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from jobs.kafka.broker import Broker
from pipeline.output.folder import Folder
from pipeline.reports import REPORTS
from tests.console.test_server import asking
from tests.jobs.feed import FIRST_PACER, pacers
from tests.jobs.live import Live, metrics
from tests.jobs.running import KEYS, table, wakeline

_FLEET_REPORTS, _NMEA_REPORTS = 45_080, 60
_REPORTS_OF_VERSION_2 = 15_027


def unpacked(name, folder):
    """Returns the rest of the feed."""
    with tarfile.open(Path(__file__).with_name("stored") / f"{name}.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return REPORTS.conform(pq.read_table(folder / "rest.parquet"))


def open_events(out):
    """Of the fleet. A vessel that never returns keeps its gap open."""
    versions = table(out, "events").query(f"mmsi < {FIRST_PACER} and type != 'gap'")
    return versions[~versions["event_id"].isin(versions.loc[versions["is_closed"], "event_id"])]


@pytest.mark.parametrize("kind", ["savepoint", "checkpoint"])
def test_a_job_of_version_1_finishes_its_feed(tmp_path, kind):
    rest, out = unpacked(f"{kind}-1", tmp_path), tmp_path / "out"
    labels, were_open = table(out, "activities"), open_events(out)
    assert len(were_open) > 70 and ("encounter" in set(were_open["type"])) == (kind == "savepoint")
    if kind == "savepoint":  # its last files hold rows that the state has too
        assert "activities: 3 files, now 1" in wakeline("compact", out).stdout

    with Broker(tmp_path / "broker", settings={"log.retention.ms": "-1"}) as broker:
        live = Live(tmp_path, broker.address, tmp_path / "zones.geojson", topic="ais", prefix="wakeline.")
        live.send(rest)
        with live.start() as job:
            live.until_counted(job, _FLEET_REPORTS - 1_000)
            live.send(pacers(rest))

            def is_closed():
                return open_events(out).empty and "encounter" in set(live.final_rows("events")["type"])

            job.until(is_closed, "the events to close")
            live.until_counted(job, _FLEET_REPORTS + _NMEA_REPORTS)
            assert job.stop() == 0
        assert "Restarting" not in job.said and "lost" not in job.said
        live.assert_topics_agree()

    summary, events = live.summary(), live.final_rows("events")
    assert summary["reports_read"] == _FLEET_REPORTS + _NMEA_REPORTS
    assert (summary["reports_pending"], summary["rejected"]) == (len(pacers(rest)), {"duplicate": 1, "jump": 1})
    assert len(labels.merge(table(out, "activities"), on=["track_id", "timestamp", "activity"])) == len(labels)
    met = events[(events["type"] == "encounter") & (events["mmsi"] == 100000052)]
    assert [f"{each.start:%H:%M} to {each.end:%H:%M}" for each in met.itertuples()] == ["09:10 to 13:20"]
    assert set(events.loc[events["mmsi"] == 227000001, "name"]) == {"SPLIT NAME"}
    assert json.loads((out / "_state" / "job.json").read_text())["format_version"] > 1


@pytest.mark.parametrize("kind", ["savepoint", "checkpoint"])
def test_a_job_of_version_2_doubles_no_row_and_closes_every_event(tmp_path, kind):
    """The settings change too, so that the killed job's journal gives other rows whatever today's rules are."""
    rest, out = unpacked(f"{kind}-2", tmp_path), tmp_path / "out"
    assert len(open_events(out)) > 70
    with Broker(tmp_path / "broker", settings={"log.retention.ms": "-1"}) as broker:
        live = Live(tmp_path, broker.address, tmp_path / "zones.geojson", topic="ais", prefix="wakeline.")
        live.send(rest)
        with live.start(*(["--step", 17, "--hold-min", 10] if kind == "checkpoint" else [])) as job:
            live.until_counted(job, _REPORTS_OF_VERSION_2 - 1_000)
            replayed = job.until(lambda: metrics(job, "track").get("packets_replayed"), "metrics")
            assert (int(replayed) > 0) == (kind == "checkpoint")
            live.send(pacers(rest))
            job.until(lambda: open_events(out).empty, "the events to close")
            assert job.stop() == 0
        assert "Restarting" not in job.said
        live.assert_topics_agree()
    summary = live.summary()
    assert summary["reports_read"] == sum(table(out, "tracks")["input_points"]) + sum(summary["rejected"].values())
    assert summary["reports_read"] == _REPORTS_OF_VERSION_2


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self):
        self.send_response(200)
        self.end_headers()


def test_a_backfill_of_version_2_keeps_its_reviews_and_notifications_and_takes_an_append(tmp_path):
    rest, out = unpacked("backfill-2", tmp_path), tmp_path / "out"
    with HTTPServer(("127.0.0.1", 28391), Receiver) as server:  # the records are filed under this address
        threading.Thread(target=server.serve_forever, daemon=True).start()
        said = wakeline("notify", out, "--once", "--to", "json://127.0.0.1:28391/").stdout
        server.shutdown()
    assert said.startswith("0 new alerts")

    before = table(out, "events")
    wakeline("backfill", tmp_path / "rest.parquet", "--out", out, "--append", "--zones", tmp_path / "zones.geojson")
    assert not any(table(out, name).duplicated(key).any() for name, key in KEYS.items())
    assert sum(table(out, "tracks")["input_points"]) > _REPORTS_OF_VERSION_2 - 10 > len(rest)
    settled = before[before["start"] < "2024-06-03 07:00Z"]
    assert len(settled) > 50 and settled["event_id"].isin(table(out, "events")["event_id"]).mean() > 0.9
    with asking(Folder(str(out))) as ask:
        reviewed = ask("event", id="100000007-1717394406-zone_visit-dfde4a0e20b4-1717409766")
        assert (reviewed["status"], reviewed["note"]) == (["acknowledged"], ["Called the master."])
        assert "anchored" in str(ask("corrections", id="100000007"))
