"""Live jobs of format version 1 resume whole.

Each archive in `stored/` holds a real job's result folder, its broker's data, and the part of the feed that it had not
been sent. One job was stopped and one killed, with moving vessels, open events, an encounter under way, half an NMEA
message, and rows in the writer's state. Both ran in another folder than they do here.
"""

import json
import tarfile
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from jobs.kafka.broker import Broker
from pipeline.reports import REPORTS
from tests.jobs.feed import pacers
from tests.jobs.live import Live
from tests.jobs.running import table, wakeline

_FLEET_REPORTS, _NMEA_REPORTS = 45_080, 60


@pytest.mark.parametrize("kind", ["savepoint", "checkpoint"])
def test_a_job_of_version_1_finishes_its_feed(tmp_path, kind):
    with tarfile.open(Path(__file__).with_name("stored") / f"{kind}-1.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    rest, out = REPORTS.conform(pq.read_table(tmp_path / "rest.parquet")), tmp_path / "out"
    labels, versions = table(out, "activities"), table(out, "events")
    were_open = versions[~versions["event_id"].isin(versions.loc[versions["is_closed"], "event_id"])]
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
                events = live.final_rows("events")
                return set(were_open["event_id"]) <= set(events["event_id"]) and "encounter" in set(events["type"])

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
