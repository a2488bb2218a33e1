import numpy as np
import pyarrow as pa
import pytest

from pipeline.alerts.catalogue import AlertSettings
from pipeline.alerts.encounter import Meetings
from pipeline.engine.config import PipelineConfig
from pipeline.event_time.times import END_T
from pipeline.event_time.watermarks import GRID_MS
from pipeline.events.notices import NO_NOTICES, NOTICE, SIGHTING
from pipeline.geo import distance_m
from pipeline.proximity.proximity import PAIR, close_pairs, route
from pipeline.stage.fleet import FleetBatch
from pipeline.state.arrays import conformed
from pipeline.state.stored import from_bytes, to_bytes

SETTINGS, SETUP = AlertSettings(), PipelineConfig().setup()
LIMITS = SETTINGS.encounter_m, SETTINGS.crowd_vessels, SETTINGS.crowd_m


def plain_pairs(sightings):
    apart_m = np.array([[distance_m(a["lat"], a["lon"], b["lat"], b["lon"]) for b in sightings] for a in sightings])
    apart_m[sightings["t"][:, None] != sightings["t"]] = np.inf
    crowd = ((apart_m < SETTINGS.crowd_m) & sightings["resting"]).sum(axis=1)
    free = ~sightings["moored"] & (crowd < SETTINGS.crowd_vessels)
    close = (apart_m < SETTINGS.encounter_m) & free & free[:, None]
    roomy = close.sum(axis=1) <= 9
    return sorted(
        (sightings["t"][a], sightings["mmsi"][a], sightings["mmsi"][b])
        for a, b in np.argwhere(close & roomy & roomy[:, None])
        if a < b
    )


@pytest.mark.parametrize("regions", [1, 7, 32])
@pytest.mark.parametrize(("lat", "lon"), [(0, 0), (0, 180), (89.97, 0), (45, 90)], ids=str)
def test_regions_give_each_pair_once_at_cell_corners(lat, lon, regions):
    random, sightings = np.random.default_rng(regions), np.zeros(160, SIGHTING)
    sightings["mmsi"], sightings["t"] = np.arange(160), random.integers(2, size=160) * GRID_MS
    sightings["lat"] = lat + random.uniform(-0.03, 0.03, 160)
    sightings["lon"] = (lon + random.uniform(-0.03, 0.03, 160) / np.cos(np.radians(lat)) + 180) % 360 - 180
    chance = random.random(160)
    sightings["resting"], sightings["moored"] = chance < 0.07, chance < 0.03
    routed = route(conformed(sightings, NOTICE), regions)
    pairs = np.concatenate([close_pairs(conformed(part, SIGHTING), *LIMITS) for _, part in routed])
    expected = plain_pairs(sightings)
    assert sorted(zip(pairs["t"], pairs["one"]["mmsi"], pairs["other"]["mmsi"], strict=True)) == expected
    assert expected


@pytest.mark.parametrize("resting", [True, False])
def test_a_crowd_on_one_spot_gives_no_pairs(resting):
    sightings = np.zeros(30_000, SIGHTING)
    sightings["mmsi"], sightings["resting"] = np.arange(len(sightings)), resting
    assert len(close_pairs(sightings, *LIMITS)) == 0


def settled(stage, pairs, until_t):
    return stage.feed(FleetBatch(NO_NOTICES, pairs, pairs[:0], until_t, until_t == END_T, is_live=False))[0]


def test_rows_do_not_depend_on_cuts_order_or_restores():
    random, pairs = np.random.default_rng(0), np.zeros(600, PAIR)
    pairs["t"] = pairs["one"]["t"] = np.repeat(np.arange(100), 6) * GRID_MS
    pairs["other"]["mmsi"], pairs["separation_m"] = np.tile(np.arange(1, 7), 100), random.uniform(0, 500, 600)
    pairs = random.permutation(pairs[random.random(600) < 0.55])

    def rows(steps):
        stage, found = Meetings(SETUP), []
        for until in range(steps, 101, steps):
            due = (pairs["t"] < until * GRID_MS) & (pairs["t"] >= (until - steps) * GRID_MS)
            found.append(settled(stage, pairs[due], until * GRID_MS))
            saved, stage = to_bytes(stage.state()), Meetings(SETUP)
            stage.load(from_bytes(saved))
        table = pa.concat_tables([part for part in (*found, settled(stage, pairs[:0], END_T)) if part is not None])
        assert settled(stage, pairs[:0], END_T) is None
        return table.sort_by([("event_id", "ascending"), ("version", "ascending")])

    whole = rows(100)
    assert whole == rows(1) == rows(20)
    assert len(whole) >= 12
    assert whole["version"].to_pylist() == [1, 2] * (len(whole) // 2)
