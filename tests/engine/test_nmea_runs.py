"""NMEA that is decoded in two places gives what one stream gives."""

import random

import numpy as np
import pytest
from pyais import encode_dict

from pipeline.engine.live.nmea_runs import LONG_RUN, Run, begin_decoding, finish_decoding
from pipeline.formats.nmea.sentences import MEMORY_LINES
from pipeline.formats.nmea.stream import NmeaStream
from pipeline.formats.values.times import Calendar
from pipeline.state.stored import from_bytes, to_bytes
from tests.formats.samples import EPOCH, MMSI, result_of


@pytest.mark.parametrize("seed", range(4))
def test_runs_that_are_begun_elsewhere_give_what_one_stream_gives(seed):
    choices, sizes = random.Random(seed), [50, LONG_RUN, 1, LONG_RUN + 7, MEMORY_LINES + 1]
    (position,) = encode_dict({"type": 1, "mmsi": MMSI, "lat": 48, "lon": -6})
    named = [encode_dict({"type": 5, "mmsi": MMSI + each, "shipname": f"NO {each}"}, seq_id=each) for each in range(9)]
    # Fragments in any order, so that some are joined across every cut and some never.
    lines = [position] * 60 + [f"\\c:{EPOCH}\\{position}", "!AIVDM,broken"] + [line for each in named for line in each]
    values = [line.encode() for line in choices.choices(lines, k=sum(sizes))]
    whole = Run(values, np.arange(len(values)), 1000 * (EPOCH + np.arange(len(values)) // 100))
    stream, parts, ends = NmeaStream(), [], np.cumsum(sizes)
    for start, end in zip(ends - sizes, ends, strict=True):
        begun = from_bytes(to_bytes(begin_decoding(whole.part(slice(start, end)), "ais/0", Calendar())))
        assert len(begun["offsets"]) == (MEMORY_LINES if end - start >= LONG_RUN else end - start)
        parts.append(finish_decoding(begun, "ais/0", stream))
    found, expected = result_of(parts), result_of([NmeaStream().feed(*whole, "ais/0")])
    assert found.reports == expected.reports and found.statics == expected.statics != []
    assert sorted(map(repr, found.rejects)) == sorted(map(repr, expected.rejects))
    assert expected.reasons["orphan_fragment"]
