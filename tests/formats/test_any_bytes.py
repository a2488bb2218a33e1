"""No bytes crash a reader, and every record is counted once."""

import gzip
import json
import lzma
import random
import re
from contextlib import suppress
from functools import cache
from itertools import compress

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from pipeline.errors import UserError
from pipeline.formats import ReadSettings
from pipeline.formats.json.envelopes import holds_records
from pipeline.formats.messages import NmeaStream, decode_messages
from tests.formats.samples import EPOCH, ISO, checksummed, csv_of, read_all, result_of, tag, timed, written
from tests.formats.test_cases import ENVELOPES, tarred
from tests.formats.test_files import ROWS, parquet, zipped, zstd
from tests.formats.test_layouts import AISSTREAM, FEATURE, FLAT, LAYOUTS
from tests.formats.test_nmea import JOINED, TIMES


def tar(content):
    return tarred({"a.csv": content})[:2_048]


SEEDS = {
    "CSV": [text.encode() for text, _ in LAYOUTS.values() if text[0] not in "[{"],
    "JSON": [f"{text}\n{text}\n".encode() for text, _ in LAYOUTS.values() if text[0] in "[{"],
    "envelopes": [json.dumps(value).encode() for value in ENVELOPES.values()],
    "NMEA": ["\n".join([timed(), *lines]).encode() for lines in (TIMES | JOINED).values()],
    "packed": [pack(csv_of(9).encode()) for pack in (gzip.compress, zstd, zipped, lzma.compress, tar)],
    "Parquet": [parquet(ROWS.slice(0, 5), compression="none", store_schema=schema) for schema in (True, False)],
}
SPLINTERS = [*(bytes([byte]) for byte in b'\n\r",;{}[]\\*!$:-.0 \0\xff'), b"null", b"1e999", b"\xef\xbb\xbf", b"9" * 25]


def mutated(content, chance):
    for _ in range(chance.choice([1, 1, 2, 6])):
        at = chance.randrange(len(content) + 1)
        splinter = chance.choice([*SPLINTERS, chance.randbytes(1), content[chance.randrange(at + 1) : at]])
        content = content[:at] + splinter + content[at + chance.choice([0, len(splinter), len(splinter), 20]) :]
    return content


@pytest.mark.parametrize("kind", SEEDS)
def test_no_file_crashes_a_reader(tmp_path, kind, rounds=120):
    chance, outcomes = random.Random(kind), []
    for _ in range(rounds):
        with suppress(UserError):
            outcomes.append(read_all(written(tmp_path / "a", mutated(chance.choice(SEEDS[kind]), chance)), year=2024))
    assert any(result.reports for result in outcomes)
    assert all(abs(lat) <= 90 for result in outcomes for lat in result.column("lat"))


JUNK = st.binary(max_size=30).map(lambda junk: b"x" + junk.translate(None, b'\r\n"'))
SCALARS = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=8) | st.just(ISO)
KEYS = st.sampled_from([*FLAT, "name", "sog", "geometry", "coordinates", "status", "msg_type", "date", "coarse", "a"])
VALUES = st.recursive(SCALARS, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner), max_leaves=4)
OBJECTS = (
    st.builds(lambda base, more: base | more, st.sampled_from([FLAT, {}]), st.dictionaries(KEYS, VALUES))
    .filter(lambda value: not holds_records(value, None))  # An envelope is as many records as its list has.
    .map(lambda value: json.dumps(value).encode())
)
ROW = st.lists(JUNK | st.sampled_from([b"5", b"", b"1e999", ISO.encode()]), max_size=5).map(
    lambda cells: b",".join([b"1", *cells])
)
PAYLOADS = st.text("0123456789:;<=>?@ABCHKW`abw", max_size=60)
SENTENCES = PAYLOADS.map(lambda payload: f"{tag(f'c:{EPOCH}')}!{checksummed(f'AIVDM,1,1,,A,{payload},2')}".encode())


@pytest.mark.parametrize(
    ("header", "good", "lines"),
    [
        ("mmsi,time,lat,lon\n", f"1,{ISO},5,6", ROW | JUNK),
        ("", json.dumps(FLAT), OBJECTS | JUNK),
        ("", timed(), SENTENCES | JUNK),
    ],
    ids=["CSV", "JSON", "NMEA"],
)
@given(data=st.data())
def test_every_line_is_counted_once(tmp_path_factory, header, good, lines, data):
    drawn = [good.encode(), *data.draw(st.lists(lines, max_size=8)), good.encode()]
    result = read_all(written(tmp_path_factory.getbasetemp() / "counted", header.encode() + b"\n".join(drawn)))
    assert (result.records, result.damage) == (len(drawn), [])
    assert len(result.reports) >= 2


@given(st.lists(st.just(b"") | OBJECTS | SENTENCES | JUNK, max_size=8))
def test_every_message_is_counted_once(messages):
    offsets = np.arange(len(messages))
    decoded, is_nmea = decode_messages(messages, offsets, "ais/0", ReadSettings())
    rest = NmeaStream().feed(list(compress(messages, is_nmea)), offsets[is_nmea], offsets[is_nmea], "ais/0")
    assert result_of([decoded, rest]).records == len(messages)


def _outcomes(messages, offsets):
    decoded, _ = decode_messages(messages, np.array(offsets), "ais/0", ReadSettings())
    tables = decoded.reports, decoded.statics, decoded.rejects
    return sorted(str(row) for table in tables for row in table.to_pylist())


@pytest.mark.parametrize("seed", [text for text in SEEDS["JSON"] if text.startswith(b"{") and b"}\n{" in text])
def test_a_message_reads_the_same_among_many_of_its_shape_as_alone(seed):
    chance, common = random.Random(seed), seed.splitlines()[0]
    odd = [mutated(common, chance) for _ in range(30)] + [re.sub(rb"\d{9}", b"9" * 400, common)]
    messages = [common] * 90 + odd
    chance.shuffle(messages)
    alone = [row for offset, message in enumerate(messages) for row in _outcomes([message], [offset])]
    assert _outcomes(messages, range(len(messages))) == sorted(alone)


USUAL = FLAT | {"sog": 8.5, "cog": 90, "name": "EIDER", "status": 0, "imo": 9307839, "vessel_id": "A1", "coarse": False}
USUAL |= {"date": "2024-03-05", "geometry": None, "shiptype": 70}
ODD = st.sampled_from(
    [
        *(None, True, False, 0, 1, -1, 1.234, 1e-7, 5e300, 2**53 + 1, 2**70, EPOCH, EPOCH * 10**9, 20240305, [], {}),
        *(
            "",
            " 7 ",
            "7",
            "1.234",
            "1,5",
            "nan",
            "inf",
            "true",
            "10:15:30",
            ISO,
            "moored",
            "Ø@",
            "POINT (1 2)",
            [1, 2.5],
        ),
        *({"$numberDouble": "NaN"}, {"$numberDouble": "5.5"}, {"$date": ISO}, {"lat": 1}, [{}], [FLAT], {"a": {}}),
    ]
)
CHANGES = st.dictionaries(st.sampled_from([*USUAL, "MetaData", "properties"]), ODD, min_size=1, max_size=2)


@given(
    st.sampled_from([USUAL, AISSTREAM, FEATURE]),
    st.lists(CHANGES, min_size=1, max_size=6),
    st.sampled_from([0, 1, 60]),
    st.integers(0, 6),
)
@example(USUAL, [{"lat": {"$numberDouble": "NaN"}}, {"sog": {"$numberDouble": "NaN"}}], 1, 1)
def test_a_message_s_result_never_depends_on_its_batch(usual, changes, count, place):
    odd = [json.dumps(usual | change).encode() for change in changes]
    messages = odd[:place] + [json.dumps(usual).encode()] * count + odd[place:]
    alone = [row for offset, message in enumerate(messages) for row in _alone(message, offset)]
    assert _outcomes(messages, range(len(messages))) == sorted(alone)


@cache
def _alone(message, offset):
    return _outcomes([message], [offset])
