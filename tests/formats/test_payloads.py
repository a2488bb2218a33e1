"""The compiled decoder against pyais."""

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from pyais import decode
from pyais.bit_vector import bit_vector

from pipeline.formats.messages import NmeaStream
from pipeline.formats.sources.lines import blocks
from pipeline.formats.values.times import Calendar
from tests.formats.samples import EPOCH, ISO, checksummed, payload, tag

BITS = {1: 168, 2: 168, 3: 168, 5: 424, 18: 168, 19: 312, 24: 168, 27: 96}
NAMES = {"lat": "lat", "lon": "lon", "sog": "speed", "cog": "course", "heading": "heading", "imo": "imo"}
NAMES |= {"name": "shipname", "call_sign": "callsign", "destination": "destination", "draught": "draught"}
NAMES |= {"message_type": "msg_type", "mmsi": "mmsi", "nav_status": "status"}


def by_pyais(lines, text):
    message = decode(*lines).asdict()
    fields = {field: message.get(name) for field, name in NAMES.items()}
    if "ship_type" in message:  # pyais turns the types that it has no name for into others.
        fields["ship_type"] = bit_vector(text.encode()).get({5: 232, 19: 263, 24: 40}[message["msg_type"]], 8)
    if "to_bow" in message:
        fields["length"] = message["to_bow"] + message["to_stern"]
        fields["beam"] = message["to_port"] + message["to_starboard"]
    fields = {
        field: value.partition("@")[0].strip() if isinstance(value, str) else value for field, value in fields.items()
    }
    return {field: value for field, value in fields.items() if value not in (None, "")}


def assert_agree(kind, seed, cut):
    bits = f"{kind:06b}" + "".join(map(str, np.random.default_rng(seed).integers(2, size=BITS[kind] - 6)))
    bits = f"{bits[:38]}0{bits[39:]}" if kind == 24 else bits  # It has only parts A and B.
    fill = -len(bits) % 6
    sixes = [int(bits[at : at + 6].ljust(6, "0"), 2) for at in range(0, len(bits), 6)]
    text = "".join(chr(six + (48 if six < 40 else 56)) for six in sixes)
    parts = [text[at : at + cut] for at in range(0, len(text), cut)]
    lines = [
        "!" + checksummed(f"AIVDM,{len(parts)},{number},1,A,{part},{fill * (number == len(parts))}")
        for number, part in enumerate(parts, 1)
    ]
    records = NmeaStream(Calendar()).records(next(blocks(["\n".join(lines).encode()])), str)
    ours = {field: column[0].as_py() for field, column in records.fields.items() if field != "timestamp"}
    assert {field: value for field, value in ours.items() if value == value} == by_pyais(lines, text)


@given(st.sampled_from(list(BITS)), st.integers(0, 2**32), st.integers(10, 80))
@example(5, 0, 60)
def test_any_message_reads_as_pyais_reads_it(kind, seed, cut):
    for more in range(5):
        assert_agree(kind, seed + more, cut)


def line_of(text, fill=0):
    return tag(f"c:{EPOCH}") + "!" + checksummed(f"AIVDM,1,1,,A,{text},{fill}")


@pytest.mark.parametrize(
    ("kind", "whole", "wrong"),
    [
        (1, [163, 168, 204], [138, 162, 205, 336]),
        (18, [168], [138, 336]),
        (19, [312], [276, 420]),
        (27, [96, 168], [336]),
    ],
)
def test_a_position_message_of_the_wrong_length_is_rejected(read_text, kind, whole, wrong):
    text = payload(kind)[0].ljust(80, "0")
    result = read_text(*(line_of(text[: -(-bits // 6)], -bits % 6) for bits in whole + wrong))
    assert (len(result.reports), result.reasons) == (len(whole), {"malformed": len(wrong)})


def test_what_follows_the_padding_is_no_part_of_a_name(read_text):
    assert read_text(line_of(*payload(19, shipname="EIDER 2@X7@@?"))).column("name") == ["EIDER 2"]
    assert read_text("mmsi,time,lat,lon,name", f"1,{ISO},5,6,EIDER @@@X7").column("name") == ["EIDER"]


def test_a_beacon_is_heard_before_it_has_a_fix(read_text):
    lines = [
        line_of(*payload(kind, mmsi=mmsi, **fields))
        for mmsi in (970010001, 219000001)
        for kind, fields in (
            (1, {"lat": 91, "lon": 181, "status": 14}),
            (14, {"text": "SART TEST"}),
            (1, {"status": 15}),
        )
    ]
    result = read_text(*lines)
    assert [(row["nav_status"], row["name"]) for row in result.statics] == [(14, None), (None, "SART TEST")]
    assert (result.column("nav_status"), result.reasons) == ([15, 15], {"bad_position": 1, "not_a_position": 1})
    table = read_text("mmsi,time,lat,lon,status,Type of mobile", f"972010001,{ISO},,,14,Man Overboard Device")
    assert [row["nav_status"] for row in table.statics] == [14]
