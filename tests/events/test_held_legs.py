"""A region searches only the legs around the new ones."""

import numpy as np

from pipeline.proximity.approaches import approaches
from pipeline.proximity.held_legs import HELD_LEG, HeldLegs
from pipeline.state.arrays import concatenated


def test_searching_a_few_legs_at_a_time_finds_what_one_search_does():
    rng, legs = np.random.default_rng(0), np.zeros(3_000, HELD_LEG)
    legs["mmsi"], legs["t"], legs["to_ms"] = np.arange(len(legs)), rng.integers(0, 1_800_000, len(legs)), 90_000
    legs["lat"], legs["lon"] = rng.uniform(50, 50.2, len(legs)), rng.uniform(0, 0.3, len(legs))
    legs["to_lat"], legs["to_lon"] = (legs[name] + rng.normal(0, 0.005, len(legs)) for name in ("lat", "lon"))
    legs["course_deg"] = legs["to_deg"] = np.nan

    def pairs(near, first_new):
        found = approaches(near, first_new, 4, 10)
        return set(zip(near["mmsi"][found["one"]], near["mmsi"][found["other"]], found["t"], strict=True))

    held, found = HeldLegs(), set()
    for new in np.array_split(legs, 300):
        near = concatenated([held.around(new), new])
        found |= pairs(near, len(near) - len(new))
        held.add(new)
    assert found == pairs(legs, 0) and len(found) > 50
    assert len(near) < len(legs) / 2
