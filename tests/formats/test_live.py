import json
import socket
import threading
import time

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.errors import UserError
from pipeline.formats import ReadSettings
from pipeline.formats.feeds import decode_chunks, read_feed
from pipeline.formats.messages import decode_messages
from pipeline.formats.ordering import in_time_order
from pipeline.report_json import reports_as_json
from pipeline.reports import REJECTS, REPORTS, STATICS, Decoded
from tests.formats.samples import EPOCH, FIX, WHEN, csv_of, known, result_of, sentence, timed
from tests.formats.test_cases import ENVELOPES
from tests.formats.test_layouts import AISSTREAM, FEATURE, FLAT, GPSD, SCALED


def decoded(*messages):
    values = [(message if isinstance(message, str) else json.dumps(message)).encode() for message in messages]
    offsets = 100 + np.arange(len(messages))
    batch, is_nmea = decode_messages(values, offsets, "ais/0", ReadSettings(), np.full(len(messages), EPOCH * 1000))
    return result_of([batch]), np.flatnonzero(is_nmea).tolist()


def test_messages_of_mixed_layouts():
    several = json.dumps(FLAT) + "\n" + json.dumps(FLAT)
    messages = [FLAT, AISSTREAM, timed(), FEATURE, GPSD | SCALED, [FLAT], {"features": [FEATURE]}, several]
    result, nmea = decoded(*messages, f"{EPOCH} {sentence()}", json.dumps(FLAT, indent=2))
    assert [{name: report[name] for name in FIX} for report in result.reports] == [FIX] * 9
    assert sorted(result.column("record_number")) == [100, 101, 103, 104, 105, 106, 107, 107, 109]
    assert (nmea, result.rejects) == ([2, 8], [])


@pytest.mark.parametrize("value", ENVELOPES.values(), ids=ENVELOPES)
def test_a_message_may_be_an_envelope(value):
    assert list(map(known, decoded(value)[0].reports)) == [FIX] * 2


def test_json_that_only_wraps_a_sentence_is_nmea():
    wrapped = {"class": "AIS", "mmsi": 1, "nmea": [sentence()]}
    result, nmea = decoded(wrapped, wrapped | FLAT)
    assert (result.records, nmea) == (1, [0])


def test_bad_messages_are_rejected_one_by_one():
    bad = [("", "empty"), (" ", "empty"), ("{oops", "malformed"), ("7", "malformed")]
    bad += [("!" * 70_000, "too_long"), ({"hello": 1}, "not_ais"), ({"mmsi": 1, "lat": 5, "lon": 6}, "bad_time")]
    result, nmea = decoded(*(message for message, _ in bad), FLAT)
    assert (list(map(known, result.reports)), nmea) == ([FIX], [])
    expected = {f"ais/0@{offset}": reason for offset, (_, reason) in enumerate(bad, 100)}
    assert {reject["source"]: reject["reason"] for reject in result.rejects} == expected


def test_static_messages_are_not_reports():
    static = {"ShipStaticData": {"MessageID": 5, "UserID": FIX["mmsi"], "Name": "EIDER@@", "Type": 80}}
    result, _ = decoded(AISSTREAM | {"Message": static}, {"mmsi": 7, "timestamp": EPOCH, "shipType": 30})
    assert [(row["name"], row["ship_type"], row["timestamp"]) for row in result.statics] == [
        ("EIDER", 80, WHEN),
        (None, 30, WHEN),
    ]
    assert result.records == 2


@given(
    st.floats(0.001, 90), st.floats(0, 102, width=32) | st.none(), st.integers(1, 10**12), st.text('A"\\é', min_size=1)
)
def test_a_report_comes_back_from_json_the_same(lat, sog, time_ms, name):
    reports = REPORTS.rows(mmsi=[1], timestamp=[time_ms], lat=[lat], lon=[-lat], sog=[sog], name=[name], coarse=[False])
    batch, _ = decode_messages(reports_as_json(reports), np.arange(1), "ais/0", ReadSettings())
    assert batch.reports.drop_columns("record_number").equals(reports)


def test_time_order_through_many_spilled_runs():
    chance, count = np.random.default_rng(0), 200_000
    columns = {
        "timestamp": chance.integers(1, 5_000, count),
        "lat": chance.integers(9, size=count),
        "lon": chance.random(count),
    }
    reports = REPORTS.rows(mmsi=np.ones(count, int), **{name: pa.array(values) for name, values in columns.items()})
    nothing, named = STATICS.schema.empty_table(), STATICS.rows(mmsi=[1], timestamp=[2_500], name=["EIDER"])
    batches = [
        Decoded(reports.slice(start, 20_000), nothing if start else named, REJECTS.schema.empty_table())
        for start in range(0, count, 20_000)
    ]
    parts = list(in_time_order(batches, run_rows=40_000))
    ordered = pa.concat_tables(parts)
    assert max(map(len, parts)) < count / 2
    assert ordered.select(list(columns)).equals(
        reports.select(list(columns)).take(np.lexsort(list(columns.values())[::-1]))
    )
    assert ordered["name"].is_valid().to_pylist() == (np.sort(columns["timestamp"]) >= 2_500).tolist()


def test_a_feed_is_stamped_on_arrival_however_it_is_cut():
    text = f"A,1,0*4C\r\n{sentence()}\r\n\r\n{timed()}\r\n{json.dumps(GPSD | SCALED)}\n".encode()
    before = time.time() - 0.001
    chunks = (text[start : start + 7] for start in range(0, len(text), 7))
    result = result_of(decode_chunks(chunks, "standard input", ReadSettings(), print, may_be_file=True))
    first, own, last = result.column("timestamp")
    assert before <= first.timestamp() <= last.timestamp() <= time.time()
    assert (own, result.reasons) == (WHEN, {"malformed": 1})


def test_csv_on_standard_input():
    text = csv_of(9).encode()
    result = result_of(decode_chunks([text[:80], text[80:]], "standard input", ReadSettings(), print, may_be_file=True))
    assert (result.column("mmsi"), result.rejects) == (list(range(1, 10)), [])


def until(batches, count):
    seen = []
    while len(result_of(seen).reports) < count:
        seen.append(next(batches))
    return result_of(seen)


def test_tcp_reconnects_and_does_not_join_half_lines():
    with socket.create_server(("127.0.0.1", 0)) as server:

        def serve():
            for text in (f"{sentence(mmsi=1)}\n{sentence()[:20]}", f"{sentence(mmsi=2)}\n"):
                with server.accept()[0] as connection:
                    connection.sendall(text.encode())

        threading.Thread(target=serve, daemon=True).start()
        told = []
        result = until(read_feed(f"tcp://127.0.0.1:{server.getsockname()[1]}", ReadSettings(), told.append), 2)
    assert (result.column("mmsi"), result.reasons) == ([1, 2], {"malformed": 1})
    assert [line.split()[0] for line in told] == ["Connected", "No", "Connected"]


def test_udp_listens_on_loopback():
    with socket.socket(type=socket.SOCK_DGRAM) as free:
        free.bind(("127.0.0.1", 0))
        address = free.getsockname()

    def send(told):
        assert told == "Listening on {}:{}.".format(*address)
        with socket.socket(type=socket.SOCK_DGRAM) as sender:
            for mmsi in (1, 2):
                sender.sendto(sentence(mmsi=mmsi).encode(), address)

    assert until(read_feed(f"udp://:{address[1]}", ReadSettings(), send), 2).column("mmsi") == [1, 2]


@pytest.mark.parametrize("address", ["tcp://127.0.0.1", "tcp://:5000", "udp://:port"])
def test_a_bad_address(address):
    with pytest.raises(UserError, match="HOST:PORT"):
        read_feed(address, ReadSettings(), print)


@pytest.mark.parametrize("odd", [FLAT | {"lat": 91}, FLAT | {"lon": "east"}, {"hello": 1}, "{oops}", "{}{}", None])
def test_a_large_batch_reads_as_its_messages_do_in_small_ones(odd):
    (few, _), (many, _) = (decoded(FLAT, odd, *[FLAT] * count) for count in (1, 1000))
    assert many.rejects == few.rejects != []
    assert many.reports[:2] == few.reports
    assert many.column("record_number") == [100, *range(102, 1102)]
