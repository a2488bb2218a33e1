import gzip
import json
from datetime import timedelta

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.errors import UserError
from pipeline.formats import ReadSettings, load_reports
from pipeline.formats.messages import NmeaStream
from pipeline.formats.nmea.sentences import CLOCK_LINES, MEMORY_LINES
from pipeline.state.stored import from_bytes, to_bytes
from tests.formats.samples import (
    EPOCH,
    FIX,
    MMSI,
    WHEN,
    checksummed,
    fragments,
    known,
    payload,
    read_all,
    result_of,
    sentence,
    tag,
    timed,
    written,
)

MOTION = {"speed": 12.5, "course": 213.1, "heading": 0}
SEEN = {"sog": 12.5, "cog": 213.1, "heading": 0}
GPS = "$" + checksummed("GPGGA,101530,5530.0,N,01015.0,W,1,08,0.9,5.4,M,46.9,M,,")
GATEHOUSE = "$" + checksummed("PGHP,1,2024,3,5,10,15,30,0,219,,2190064,1,5D")
RMC = "$" + checksummed("GNRMC,101530,A,5530.0,N,01015.0,W,0.0,0.0,050324,,")
AT = tag(f"c:{EPOCH}")
A1, A2 = fragments("ALBATROSS", 1)
B1, B2 = fragments("BARNACLE GOOSE", 2)

POSITIONS = {
    "class A": (timed(1, status=5, **MOTION), SEEN | {"nav_status": 5}),
    "type 3, nothing available": (timed(3, status=0, speed=102.3, course=360, heading=511), {"nav_status": 0}),
    "class B": (timed(18, **MOTION), SEEN),
    "extended class B": (
        timed(19, shipname="EIDER", ship_type=37, **MOTION),
        SEEN | {"name": "EIDER", "ship_type": 37},
    ),
    "long range": (timed(27, status=1, speed=63, course=511), {"nav_status": 1, "coarse": True}),
}


@pytest.mark.parametrize(("line", "expected"), POSITIONS.values(), ids=POSITIONS)
def test_positions(read_text, line, expected):
    assert list(map(known, read_text(line).reports)) == [FIX | expected]


TIMES = {
    "tag block": [tag(f"s:north,c:{EPOCH}") + sentence()],
    "tag time in milliseconds": [tag(f"c:{EPOCH}000") + sentence()],
    "two tag blocks": [tag("s:north") + AT + sentence()],
    "two tag blocks, the time first": [AT + tag("s:north") + sentence()],
    "a group's first line": [tag(f"g:1-2-7,c:{EPOCH}"), tag("g:2-2-7") + sentence()],
    "US Coast Guard": [f"{sentence()},d-080,S2118,t050056.00,r003669946,{EPOCH},{EPOCH - 59}"],
    "trailing milliseconds": [f"{sentence()},{EPOCH}000"],
    "Gatehouse": [GATEHOUSE, sentence()],
    "a logger's prefix": [f"2024-03-05 10:15:30 {sentence()}"],
    "a logger's columns": [f"north;2024-03-05;10:15:30;{sentence()};-71"],
    "a logger's columns, after an MMSI": [f'"{sentence()}",367033650,2024-03-05 11:15:30+01:00,north'],
    "a logger's words": [f"[05 Mar 2024 10:15:30] INFO heard: {sentence()}"],
    "a header": ["time,nmea", f'{EPOCH},"{sentence()}"'],
    "ZDA": ["$" + checksummed("GPZDA,101530.00,05,03,2024,-1,00"), sentence()],
    "RMC": [RMC, sentence()],
    "a tag block outranks the clock": ["$" + checksummed("GPZDA,000001,05,03,2024,,"), timed()],
    "a logger's suffix": [f"{sentence()},2024-03-05T10:15:30Z\r"],
}


@pytest.mark.parametrize("lines", TIMES.values(), ids=TIMES)
def test_times(read_text, lines):
    result = read_text(*lines)
    assert (result.column("timestamp"), result.rejects) == ([WHEN], [])


def test_an_archive_with_no_times_is_refused(read_text):
    with pytest.raises(UserError, match="have no times"):
        read_text(sentence(), sentence(18))


FAULTS = {
    "bad checksum": ([timed().replace(",A,", ",B,")], {"bad_checksum": 1}),
    "bad checksum on the tag": ([timed().replace("c:17", "c:16")], {"bad_checksum": 1}),
    "no checksum": ([timed()[:-3]], {"malformed": 1}),
    "first fragment alone": ([AT + A1], {"orphan_fragment": 1}),
    "second fragment alone": ([AT + A2], {"orphan_fragment": 1}),
    "fragments far apart": ([AT + A1, *[""] * (MEMORY_LINES + 1), AT + A2], {"orphan_fragment": 2}),
    "fragments of two stations": ([tag("s:a") + A1, tag("s:b") + B2], {"orphan_fragment": 2}),
    "fragment count 0": ([AT + "!" + checksummed(f"AIVDM,0,1,,A,{payload(1)[0]},0")], {"malformed": 1}),
    "a short payload": ([AT + "!" + checksummed(f"AIVDM,1,1,,A,{payload(1)[0][:15]},0")], {"malformed": 1}),
    "a clock that counts from its start": ([tag("c:1000000") + sentence()], {"bad_time": 1}),
    "no time among lines with times": ([sentence()], {"bad_time": 1}),
    "a Gatehouse time is for one message": ([GATEHOUSE, sentence(4), sentence()], {"not_a_vessel": 1, "bad_time": 1}),
    "base station, aircraft and buoy": ([timed(4), timed(9), timed(21)], {"not_a_vessel": 3}),
    "no position": ([timed(lat=91, lon=181)], {"bad_position": 1}),
    "a clock with no fix": (
        ["$" + checksummed(RMC[1:-3].replace("A", "V")), sentence()],
        {"not_ais": 1, "bad_time": 1},
    ),
    "a clock that has stopped": ([RMC, *[""] * CLOCK_LINES, sentence()], {"bad_time": 1}),
    "GPS": ([GPS], {"not_ais": 1}),
}


@pytest.mark.parametrize(("lines", "reasons"), FAULTS.values(), ids=FAULTS)
def test_faults_are_counted(read_text, lines, reasons):
    result = read_text(timed(), *lines, timed())
    assert (len(result.reports), result.statics, result.reasons) == (2, [], reasons)


SHORT_A, SHORT_B = fragments("ALBATROSS", 1, cut=22), fragments("BARNACLE GOOSE", 2, cut=22)
JOINED = {
    "GPS between": [AT + A1, GPS, A2, AT + B1, B2],
    "one sequence id, in turn": [AT + A1, AT + B1, A2, B2],
    "one sequence id, nested": [AT + A1, AT + B1, B2, A2],
    "told apart by station": [
        *(tag(f"s:a,c:{EPOCH}") + SHORT_A[0], tag(f"s:b,c:{EPOCH}") + SHORT_B[0]),
        *(tag("s:a") + SHORT_A[1], tag("s:b") + SHORT_B[1]),
    ],
    "told apart by group": [
        *(tag(f"g:1-2-1,c:{EPOCH}") + SHORT_A[0], tag(f"g:1-2-2,c:{EPOCH}") + SHORT_B[0]),
        *(tag("g:2-2-1") + SHORT_A[1], tag("g:2-2-2") + SHORT_B[1]),
    ],
}
BOTH = [(1, "ALBATROSS", 70, WHEN), (2, "BARNACLE GOOSE", 70, WHEN)]


def declared(result):
    return sorted((row["mmsi"], row["name"], row["ship_type"], row["timestamp"]) for row in result.statics)


@pytest.mark.parametrize("lines", JOINED.values(), ids=JOINED)
def test_fragments_are_joined(read_text, lines):
    assert declared(read_text(*lines)) == BOTH


def test_fragments_that_cannot_be_told_apart_are_not_guessed(read_text):
    result = read_text(AT + SHORT_A[0], AT + SHORT_B[0], SHORT_A[1], SHORT_B[1])
    assert (result.statics, result.reasons) == ([], {"ambiguous_fragment": 2})


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_fragments_are_joined_across_files(tmp_path, pack):
    for name, lines in enumerate([[AT + A1], [A2, GATEHOUSE], [B1, B2, timed(), AT + A1]]):
        written(tmp_path / f"{name}.nmea", pack("\n".join(lines).encode()))
    result = read_all(tmp_path)
    assert (declared(result), result.reasons) == (BOTH, {"orphan_fragment": 1})


LINES = st.lists(
    st.sampled_from(
        [timed(), sentence(), GATEHOUSE, GPS, RMC, AT + A1, A2, AT + B1, B2, *JOINED["told apart by group"]]
    )
)


def outcome(result):
    return (
        list(map(known, result.reports)),
        result.statics,
        sorted((row["reason"], row["raw"]) for row in result.rejects),
    )


@given(LINES, st.integers(60, 400))
def test_splits_of_a_file_give_what_the_whole_gives(tmp_path_factory, lines, split_bytes):
    path = written(tmp_path_factory.getbasetemp() / "cut.nmea", "\n".join([timed(), *lines, *[GPS] * 3, ""]))
    whole, cut = outcome(read_all(path)), outcome(read_all(path, split_bytes=split_bytes))
    assert cut == whole


@given(LINES, st.integers(1, 5))
def test_batches_and_a_restore_change_nothing(lines, size):
    def fed(stream, start, end):
        values, offsets = [line.encode() for line in lines[start:end]], np.arange(len(lines))[start:end]
        return stream.feed(values, offsets, EPOCH * 1000 + offsets, "ais/0")

    batches, state = [], NmeaStream().state()
    for start in range(0, len(lines), size):
        stream = NmeaStream()
        stream.load(from_bytes(to_bytes(state)))
        batches.append(fed(stream, start, start + size))
        state = stream.state()
    assert outcome(result_of(batches)) == outcome(result_of([fed(NmeaStream(), 0, None)]))


def test_a_live_sentence_takes_the_time_of_its_message():
    values = [f"{sentence()}\r\n{timed()}".encode(), b""]
    result = result_of([NmeaStream().feed(values, np.array([7, 8]), np.array([EPOCH * 1000 + 5, 0]), "ais/0")])
    assert (result.column("timestamp"), result.column("record_number")) == (
        [WHEN + timedelta(milliseconds=5), WHEN],
        [7, 7],
    )


def test_a_message_that_the_first_release_left_open_is_finished():
    partial = ["AI,2,3,A", "north", "7", EPOCH * 1e3, 9, "ais/0@8", A1, [A1.split(",")[5]], 9]
    stream, stored = NmeaStream(), json.dumps([[partial], {"7": [EPOCH * 1e3, 9]}, None, 9])
    stream.load({"json": np.frombuffer(stored.encode(), np.uint8)})
    batch = stream.feed([(tag("g:2-2-7,s:north") + A2).encode()], np.array([9]), np.array([5]), "ais/0")
    assert declared(result_of([batch])) == BOTH[:1]


@pytest.mark.parametrize("write", ["\n".join, lambda objects: f'{{"msgs": [{",".join(objects)}]}}'])
def test_sentences_in_json(read_text, write):
    objects = [json.dumps({"class": "AIS", "rxtime": "20240305101530", "nmea": own}) for own in ([A1, A2], [B1, B2])]
    assert declared(read_text(write(objects))) == BOTH


def test_a_logger_s_ambiguous_dates_are_not_guessed(read_text):
    with pytest.raises(UserError, match="--date-order"):
        read_text(f"05/03/2024 10:15:30,{sentence()}")
    assert read_text(f"05/03/2024 10:15:30,{sentence()}", date_order="dmy").column("timestamp") == [WHEN]


def test_state_is_bounded():
    stream, lines = NmeaStream(), [tag(f"g:1-2-{group},c:{EPOCH}") + A1 for group in range(3_000)]
    decoded = stream.feed([line.encode() for line in lines], np.arange(3_000), np.zeros(3_000), "ais/0")
    assert len(decoded.rejects) == 3_000 - MEMORY_LINES
    assert sum(array.nbytes for array in stream.state().values()) < 400 * MEMORY_LINES


def test_name_and_type_are_remembered_per_vessel(tmp_path):
    def at(second, kind, **fields):
        return tag(f"c:{EPOCH + second}") + sentence(kind, **fields)

    lines = [at(0, 18), at(1, 24, partno=0, shipname="EIDER"), at(2, 18), at(3, 24, partno=1, ship_type=36), at(4, 18)]
    path = written(tmp_path / "a.nmea", "\n".join([*lines, at(5, 18, mmsi=MMSI + 1)]))
    reports = load_reports([str(path)], ReadSettings())
    assert reports["name"].to_pylist() == [None, "EIDER", "EIDER", None]
    assert reports["ship_type"].to_pylist() == [None, None, 36, None]
