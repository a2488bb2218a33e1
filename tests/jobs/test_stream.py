"""The live job on an embedded Flink and a real broker."""

import json
import signal
import time
from contextlib import closing

import pandas as pd
import pyarrow.parquet as pq
from kafka import KafkaAdminClient
from pyais import encode_dict

from jobs.kafka.broker import Broker
from jobs.processes import free_port
from pipeline.output.folder import Folder
from pipeline.report_json import reports_as_json
from tests.jobs.live import WITH_RULES, Live, assert_the_rules_ran, metrics
from tests.jobs.running import table, wakeline

BAD_MESSAGES = {
    "malformed": [b"{not json", b"\xff\xfe\x00"],
    "empty": [b"", None],
    "too_long": [b'{"mmsi": 1, "x": "' + b"x" * 500_000 + b'"}'],
}


def test_an_unkeyed_backlog_with_bad_messages_carries_a_backfill_on(tmp_path, broker, reports, zones, backfilled):
    live, cut, overlap = Live(tmp_path, broker, zones), len(reports) // 10, 1_500
    pq.write_table(reports[:cut], tmp_path / "archive.parquet")
    live.backfill(tmp_path / "archive.parquet", "--zones", zones, "--shards", 4, "--parallelism", 1)
    assert list(live.out.glob("events/*/open-*"))
    with closing(KafkaAdminClient(bootstrap_servers=broker)) as admin:
        admin.create_topics({live.topic: {"num_partitions": 6}}, wait_for_metadata=True)
    with closing(live.access.producer(batch_size=1 << 17, linger_ms=200)) as producer:
        for message in (each for messages in BAD_MESSAGES.values() for each in messages):
            producer.send(live.topic, message, key=b"bad")
        for number, message in enumerate(reports_as_json(reports[cut - overlap :])):
            producer.send(live.topic, message, partition=number % 6)
    with live.start("--shards", 4) as job:
        job.until_it_says("Carrying on from the backfill")
        live.finish(job, reports, backfilled)
        job.until_it_says("Reports that the backfill already had are left out")

        def counts_every_label():
            return metrics(job, "track").get("windows_classified") == str(len(live.live_rows("activities")))

        job.until(counts_every_label, "the last metrics")
        shown = metrics(job, "track")  # the list of names above may have been older than the values
        listening = {
            each.laddr.ip
            for process in job.processes()
            for each in process.net_connections()
            if each.status == "LISTEN"
        }
        assert job.stop(signal.SIGINT) == 0
        assert not job.processes()

    live.assert_equals(backfilled)
    summary = Folder(str(live.out)).summary()
    assert summary["rejected"] == {"duplicate": 1, "jump": 1} | {
        reason: len(each) for reason, each in BAD_MESSAGES.items()
    }
    assert (summary["reports_read"], summary["overlap"]) == (len(reports) + 5, overlap)
    assert not list(live.out.glob("*/*/open-*"))
    assert all(key == b"%d" % row["mmsi"] for key, row in live.messages("activities"))
    assert live.messages("tracks")[0][1]["geometry"]["type"].endswith(("LineString", "Point"))
    assert len(reports) - cut - 2 <= int(shown["reports_accepted"]) < len(reports)
    assert (shown["rejected_jump"], shown["rejected_empty"]) == ("1", "2")
    assert {"reports_in", "vessels_tracked", "batch_size", "inference_time_us", "lag_ms"} <= set(shown)
    assert listening <= {"127.0.0.1", "::1", "::ffff:127.0.0.1"}


def test_no_row_is_lost_or_doubled_by_crashes_and_stops(tmp_path, reports, zones, backfilled, rule_events):
    sixth = len(reports) // 6 + 1
    parts = (reports[start : start + sixth] for start in range(0, len(reports), sixth))
    with Broker(tmp_path / "broker") as broker:
        live = Live(tmp_path, broker.address, zones)
        live.arguments += WITH_RULES

        def feed_on(job):
            """Returns while a checkpoint has yet to cover the last reports."""
            part, counted = next(parts), live.counted()
            live.send(part[: sixth // 2])
            live.until_counted(job, counted + sixth // 3)
            live.send(part[sixth // 2 :], rate=5_000)

        with live.start() as job:
            job.job_url()
            feed_on(job)
            job.workers()[0].kill()
            feed_on(job)
            job.until_it_says("Restarting from the last checkpoint, because: a Python worker died")
            broker.stop()
            broker.start()
            feed_on(job)
            assert job.stop(signal.SIGTERM) == 0
        assert "savepoint-" in job.said.splitlines()[-1] and job.said.count("The rule broken stopped") == 1

        refused = wakeline(*live.arguments, "--window-h", 2, status=1)
        assert "--window-h was 4.0, not 2.0" in refused.stderr

        assert "it has 16 shards" in wakeline(*live.arguments, "--parallelism", 17, status=1).stderr
        with live.start("--parallelism", 2) as job:
            job.until_it_says("Resuming from .*savepoint-")
            assert "Another `wakeline stream`" in wakeline(*live.arguments, status=1).stderr
            feed_on(job)
            assert job.until(lambda: metrics(job, "track").get("packets_replayed"), "metrics") == "0"
            job.kill()

        # A changed alert threshold fits the state. This one changes no row of this feed.
        with live.start("--gap-h", 6.01, "--parallelism", 1) as job:
            job.until_it_says("Resuming from .*chk-")
            for part in parts:
                live.send(part)
            live.finish(job, reports, backfilled)
            job.until(lambda: int(metrics(job, "track").get("packets_replayed", 0)), "a journal's replay")
            assert job.stop() == 0
        live.assert_equals(backfilled)
    assert live.counted() == len(reports)
    assert_the_rules_ran(live.out, rule_events)


def test_nmea_from_the_latest_offset_beside_an_idle_partition_is_written_on_stop(tmp_path, broker, zones):
    live = Live(tmp_path, broker, zones)
    live.access.ensure_topics([live.topic])
    start_ms = (int(time.time()) // 60 - 180) * 60_000  # the broker deletes messages that are dated a week ago
    declared = {"shipname": "SPLIT NAME", "callsign": "FX1", "ship_type": 70}
    first, second = encode_dict({"type": 5, "mmsi": 227000001, **declared})
    with closing(live.access.producer()) as producer:
        producer.send(live.topic, b"from before the job", partition=1).get()
        with live.start("--start", "latest", "--write-every-s", 3600) as job:
            job.job_url()
            producer.send(live.topic, first.encode(), partition=0, timestamp_ms=start_ms).get()
            live.until_checkpoint(job)  # so the fragments are in different batches
            producer.send(live.topic, second.encode(), partition=0, timestamp_ms=start_ms)
            for minute in range(120):
                (line,) = encode_dict({"type": 1, "mmsi": 227000001, "lat": 48 + minute / 300, "lon": -6, "speed": 12})
                if minute < 8:  # another producer's, in km/h
                    time_ms, lat = start_ms + minute * 60_000, 48 + minute / 300
                    line = json.dumps({"mmsi": 227000001, "time": time_ms, "lat": lat, "lon": -6, "speed": 22.2})
                producer.send(live.topic, line.encode(), partition=0, timestamp_ms=start_ms + minute * 60_000)
            job.until(lambda: len(live.messages("activities")) == 4, "labels")
            job.until_it_says("kilometres an hour")
            assert job.stop() == 0
    assert table(live.out, "events")[["name", "type"]].values.tolist() == [["SPLIT NAME", "underway"]]
    assert table(live.out, "activities")["timestamp"][0] == pd.Timestamp(start_ms + 15 * 60_000, unit="ms", tz="UTC")
    assert Folder(str(live.out)).summary()["rejected"] == {}
    assert table(live.out, "vessels")[["call_sign", "flag"]].values.tolist()[-1] == ["FX1", "FRA"]
    [correction] = live.summary()["corrections"]
    assert f"{live.topic}: its speeds prove to be in kilometres an hour" in correction


def test_an_unreachable_broker_is_named(tmp_path):
    address = f"127.0.0.1:{free_port()}"
    said = wakeline("stream", "--kafka", address, "--topic", "ais", "--out", tmp_path / "out", status=1).stderr
    assert f"Cannot use Kafka at {address}" in said
    assert "Traceback" not in said
    assert not (tmp_path / "out").exists()
