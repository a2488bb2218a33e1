"""What holds for the hauls of any voyage, whatever the models say of it."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from pipeline.activity.events import ActivityEvents
from pipeline.activity.labelling import Labelling
from pipeline.engine.config import PipelineConfig
from pipeline.fishing.rows import HaulRows
from pipeline.fishing.stage import Hauls
from pipeline.fishing.table import HAULS
from pipeline.rows import NO_ROWS
from pipeline.stage.batch import Batch
from pipeline.stage.outputs import Outputs
from pipeline.stage.profiled import PROFILED
from pipeline.stage.stage import Stages
from pipeline.state.stored import from_bytes, to_bytes
from pipeline.tracks.labels import Labels
from pipeline.tracks.tracker import Tracked
from tests.events.voyages import CLASSES, Leg, labelled, voyage

SETUP = PipelineConfig().setup(type("Named", (), {"classes": CLASSES, "name": "told"}))
PLACES = ((56.0, 5.0), (57.717, 10.59), (56.1, 8.08), (45.0, 179.9))
"""The open sea, a harbour, a beach and the antimeridian."""


def random_voyage(random, mmsi):
    legs = [
        Leg(
            random.choice([0.1, 0.3, 1, 3, 6]),
            random.choice([0, 0.3, 0.8, 3, 3, 4.5, 9]),
            random.choice([*CLASSES, "fishing", None]),
            random.uniform(0, 360),
            silent=bool(random.random() < 0.08),
        )
        for _ in range(30)
    ]
    lat, lon = PLACES[mmsi % len(PLACES)]
    gear = random.choice(["", "trawl", "longline"])
    return voyage(*legs, mmsi=mmsi, lat=lat, lon=lon, every_s=random.choice([60, 300, 3600]), gear=gear)


@pytest.fixture(scope="module", params=range(4))
def fleet(request):
    """Each vessel is by turns hopeless, doubted and taken for a fisher."""
    random = np.random.default_rng(request.param)
    windows, labels, gears = labelled([random_voyage(random, mmsi) for mmsi in range(219_000_000, 219_000_012)])
    profiled = np.zeros(len(windows), PROFILED)
    profiled["fisher_probability"] = random.choice([0, 0.3, 0.9, 0.9], len(windows)).repeat(9)[: len(windows)]
    profiled["is_fisher"] = profiled["fisher_probability"] > 0.5
    return windows, labels, gears, profiled


def run(fleet, parts=(slice(None),), restore=False):
    """The hauls, and the closed activity events."""
    (windows, labels, gears, profiled), out, events = fleet, Outputs(), []
    stages = Stages(order := [Hauls, Labelling, ActivityEvents, HaulRows], SETUP)
    for part in parts:
        batch = Batch(replace(Tracked.of_rejects(NO_ROWS, 0), windows=windows.select(part)), {}, SETUP.gazetteer, out)
        batch.answers, batch.vessels = Labels(CLASSES, labels.probabilities[part]), None
        batch.gears, batch.profiled = gears[part], profiled[part]
        stages.feed(batch)
        events += [batch.activity_rows] if batch.activity_rows else []
        if restore:
            saved, stages = to_bytes(stages.state()), Stages(order, SETUP)
            stages.load(from_bytes(saved))
    hauls = pa.concat_tables([HAULS.schema.empty_table(), *out.tables["hauls"]])
    tables = hauls.to_pandas(), pa.concat_tables(events).to_pandas().query("is_closed")
    return [table.sort_values(["mmsi", "start"], ignore_index=True) for table in tables]


def test_hauls_and_events_run_forwards_and_never_overlap(fleet):
    hauls, events = run(fleet)
    assert len(hauls) > 20 and (hauls.duration_h > 0).all() and (events.duration_h >= 0).all()
    assert (hauls.distance_m >= 0).all() and hauls.confidence.between(0, 1).all()
    assert hauls[["lon", "end_lon"]].abs().le(180).all(axis=None)
    for rows in (hauls, events):
        assert not (rows.start < rows.groupby("track_id").end.shift()).any()


def test_every_haul_lies_inside_its_fishing_event(fleet):
    hauls, events = run(fleet)
    joined = hauls.merge(events, on="event_id", suffixes=("", "_event"), validate="many_to_one")
    assert len(joined) == len(hauls) and set(joined.type) == {"fishing"}
    assert ((joined.start_event <= joined.start) & (joined.end <= joined.end_event)).all()


def test_a_vessel_that_is_never_taken_for_a_fisher_has_no_hauls_and_no_fishing(fleet):
    doubted = fleet[3].copy()
    doubted["is_fisher"] = False
    hauls, events = run((*fleet[:3], doubted))
    assert hauls.empty and "fishing" not in set(events.type)


def test_hauls_depend_on_no_batch_slot_or_restore(fleet):
    windows, whole = fleet[0], run(fleet)
    by_time = np.argsort(windows.last_points["t"], kind="stable")
    cut = run(fleet, np.array_split(by_time, 40), restore=True)
    reused = replace(windows, headers=windows.headers.copy())
    reused.headers["slot"] = 3
    for found in (cut, run((reused, *fleet[1:]), np.array_split(np.arange(len(windows)), 9))):
        for rows, expected in zip(found, whole, strict=True):
            pd.testing.assert_frame_equal(rows, expected)


def test_the_hauls_that_prove_a_vessel_a_fisher_count():
    legs = [Leg(1, 9, "underway"), *[Leg(0.5, 0.8, "underway", 0), Leg(0.3, 7, "underway", 120)] * 4]
    windows, labels, gears = labelled([voyage(*legs, lat=56, lon=5)])
    profiled = np.zeros(len(windows), PROFILED)
    profiled["fisher_probability"], profiled["is_fisher"][-2:] = 0.3, True
    hauls, events = run((windows, labels, gears, profiled))
    assert len(hauls) == 4 and set(hauls.event_id) == set(events.query("type == 'fishing'").event_id)
