import gzip
import json
import signal
from contextlib import closing
from itertools import islice

import pyarrow.parquet as pq
import pytest
from kafka import KafkaAdminClient, TopicPartition
from kafka.partitioner import murmur2

from jobs.commands import convert, replay
from jobs.kafka.access import KafkaAccess
from pipeline.errors import UserError
from pipeline.formats import ReadSettings
from pipeline.reports import REPORTS
from tests.formats.samples import EPOCH, csv_of, timed, written


@pytest.fixture(autouse=True)
def own_signal_handler():
    before = signal.getsignal(signal.SIGTERM)
    yield
    signal.signal(signal.SIGTERM, before)


def test_convert(tmp_path, capsys):
    written(tmp_path / "in/a.nmea", "\n".join([timed(24, partno=0, shipname="EIDER"), timed(4)]))
    written(tmp_path / "in/b.nmea", timed(18))
    convert.command([str(tmp_path / "in")], tmp_path / "out.parquet", ReadSettings())
    table = pq.read_table(tmp_path / "out.parquet")
    assert table.schema.equals(REPORTS.schema, check_metadata=True)
    assert table["name"].to_pylist() == ["EIDER"]
    assert "Read 2 reports: 1 accepted, 1 rejected." in capsys.readouterr().out
    with pytest.raises(UserError, match="already exists"):
        convert.command([str(tmp_path / "in")], tmp_path / "out.parquet", ReadSettings())


def test_convert_says_what_it_made_of_the_columns(tmp_path, capsys):
    path = written(tmp_path / "a.csv", f"Ship ID,time,lat,lon,Speed (km/h),cargo\n1,{EPOCH},5,6,7,8\n")
    convert.command([str(path)], tmp_path / "out.parquet", ReadSettings())
    out, err = capsys.readouterr()
    assert {"vessel_id Ship ID", "sog Speed (km/h)", "(unused) cargo"} <= {" ".join(x.split()) for x in out.split("\n")}
    assert "a.csv: its speeds are in kilometres an hour" in err


def test_a_convert_that_accepts_nothing_fails(tmp_path):
    path = written(tmp_path / "a.nmea", "\n".join([timed(lat=91), timed(4), timed(4)]))
    with pytest.raises(UserError, match=r"commonest cause is not_a_vessel \(2\)"):
        convert.command([str(path)], tmp_path / "out.parquet", ReadSettings())
    assert list(tmp_path.iterdir()) == [path]


def test_convert_names_a_damaged_file(tmp_path, capsys):
    inputs = [written(tmp_path / "a.csv", csv_of(3)), written(tmp_path / "b.gz", gzip.compress(b"mmsi")[:-9])]
    with pytest.raises(SystemExit, match="3"):
        convert.command(list(map(str, inputs)), tmp_path / "out.parquet", ReadSettings())
    assert "b.gz: Compressed file ended" in capsys.readouterr().err
    assert len(pq.read_table(tmp_path / "out.parquet")) == 3


def test_an_interrupted_convert_leaves_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(convert, "read", lambda _: signal.raise_signal(signal.SIGTERM))
    path = written(tmp_path / "a.csv", csv_of(3))
    with pytest.raises(SystemExit):
        convert.command([str(path)], tmp_path / "out.parquet", ReadSettings())
    assert list(tmp_path.iterdir()) == [path]


def test_replay_sends_each_report_once_in_order_by_key(tmp_path, broker, capsys):
    header, *rows = csv_of(5_000).splitlines()
    path = written(tmp_path / "a.csv", "\n".join([header, *reversed(rows)]))
    replay.command([str(path)], broker, "replayed", ReadSettings())
    assert "Sent 5,000 reports" in capsys.readouterr().out
    with closing(KafkaAccess(broker).consumer(consumer_timeout_ms=20_000)) as consumer:
        partitions = [TopicPartition("replayed", number) for number in consumer.partitions_for_topic("replayed")]
        consumer.assign(partitions)
        consumer.seek_to_beginning()
        messages = list(islice(consumer, 5_000))
        assert sum(consumer.end_offsets(partitions).values()) == 5_000
    assert all(json.loads(message.value)["mmsi"] == int(message.key) for message in messages)
    for partition in partitions:
        keys = [int(message.key) for message in messages if message.partition == partition.partition]
        hashes = {mmsi: murmur2(b"%d" % mmsi) & 0x7FFFFFFF for mmsi in range(1, 5_001)}
        assert keys == [mmsi for mmsi, hashed in hashes.items() if hashed % len(partitions) == partition.partition]


def test_replay_says_when_the_broker_refuses_a_report(tmp_path, broker):
    with closing(KafkaAdminClient(bootstrap_servers=broker)) as admin:
        admin.create_topics({"narrow": {"configs": {"max.message.bytes": "100"}}}, wait_for_metadata=True)
    with pytest.raises(UserError, match=r"max\.message\.bytes"):
        replay.command([str(written(tmp_path / "a.csv", csv_of(100)))], broker, "narrow", ReadSettings())
