"""Fragments are told apart by a digest, which a compiler can quietly make the same for all."""

import numpy as np
from pyais import encode_dict

from pipeline.formats.nmea.stream import NmeaStream
from tests.formats.samples import EPOCH, MMSI


def test_interleaved_messages_are_joined_by_their_sequence_ids():
    ships = {MMSI + each: f"NO {each}" for each in range(9)}
    messages = [
        encode_dict({"type": 5, "mmsi": mmsi, "shipname": name, "destination": name}, seq_id=mmsi - MMSI)
        for mmsi, name in ships.items()
    ]
    lines = [fragments[number].encode() for number in (0, 1) for fragments in messages]
    found = NmeaStream().feed(lines, np.arange(len(lines)), np.full(len(lines), 1000 * EPOCH), "ais/0")
    assert not len(found.rejects)
    assert found.statics["mmsi"].to_pylist() == list(ships)
    assert found.statics["name"].to_pylist() == list(ships.values())
