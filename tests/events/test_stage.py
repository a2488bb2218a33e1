"""What holds for any voyages and any labels, and the kernels against plain references."""

from itertools import groupby, pairwise

import numpy as np
import pyarrow as pa
import pytest
import shapely

import wakeline
from benchmarks.given_labels import GivenLabels
from pipeline.activity.transitions import crossing, still_since
from pipeline.alerts.episodes import EpisodeLimits
from pipeline.alerts.rule_files import RuleSet
from pipeline.engine.config import PipelineConfig
from pipeline.errors import UserError
from pipeline.geo import distance_m
from pipeline.places.closures import Closure
from pipeline.places.zones import Area, Zones
from pipeline.proximity.sightings import Sightings
from pipeline.state.stored import from_bytes, to_bytes
from pipeline.tracks.batches import POINT, Windows
from pipeline.tracks.labels import Labels
from pipeline.tracks.steps import APPEND
from pipeline.units import MINUTE_MS
from tests.events.voyages import CLASSES, Leg, labelled, tracked_and_labelled, voyage

ZONES = Zones((Area("A", shapely.box(-0.2, -0.2, 0.2, 0.2), Closure()), Area("B", shapely.box(0, -1, 1, 1), None)))
SPEEDS_KN = {"anchored": 0.1, "moored": 0, "underway": 11, "fishing": 3, None: 1}


def random_voyage(random, mmsi, lat=0.0):
    legs = []
    for _ in range(20):
        doing, label = random.choice(list(SPEEDS_KN), 2)
        hours, label = random.choice([0.1, 0.4, 1, 3, 7]), doing if random.random() < 0.7 else label
        silent = bool(random.random() < 0.12)
        legs.append(Leg(hours, SPEEDS_KN[doing], label, random.uniform(0, 360), random.choice([0, 5]), silent))
    return voyage(*legs, mmsi=mmsi, lat=lat, every_s=random.choice([45, 170, 1500]), gear="trawl")


@pytest.fixture(scope="module", params=range(3))
def batch(request):
    random = np.random.default_rng(request.param)
    voyages = [random_voyage(random, mmsi) for mmsi in range(1, 9)]
    windows, labels, gears = labelled([*voyages, random_voyage(random, 1, lat=60)])
    noise = random.dirichlet([0.3] * 4, len(windows)) * (random.random((len(windows), 1)) < 0.2) * 3
    noisy = labels.probabilities + noise
    return windows, Labels(CLASSES, (noisy / noisy.sum(axis=1, keepdims=True)).astype(np.float32)), gears


def new_stage(classes=CLASSES, zones=ZONES):
    return GivenLabels(classes, PipelineConfig(zones=zones))


def in_parts(batch, parts, restore_every=0):
    (windows, labels, gears), stage, found = batch, new_stage(), []
    for count, part in enumerate(parts):
        found.append(stage.run(windows.select(part), Labels(CLASSES, labels.probabilities[part]), gears[part]))
        if restore_every and count % restore_every == 0:
            saved, stage = to_bytes(stage.state()), new_stage()
            stage.load(from_bytes(saved))
    rows = pa.concat_tables([rows for out in found for rows in out.tables["events"]])
    notices = np.concatenate([notices for out in found for notices in out.sightings])
    return rows.sort_by([("event_id", "ascending"), ("version", "ascending")]), sorted(map(str, notices.tolist()))


def test_rows_do_not_depend_on_cuts_slots_or_restores(batch):
    windows, labels, gears = batch
    whole = in_parts(batch, [slice(None)])
    by_time = np.argsort(windows.last_points["t"], kind="stable")
    assert in_parts(batch, [by_time[:0], *np.array_split(by_time, len(windows) // 3)], restore_every=7) == whole
    headers = windows.headers.copy()
    headers["slot"] = 40  # each track takes over the slot of the one before
    reused = Windows(headers, windows.points, windows.names), labels, gears
    assert in_parts(reused, np.array_split(np.arange(len(windows)), 9)) == whole
    assert set(whole[0]["type"].to_pylist()) >= {*CLASSES, "zone_visit", "shared_mmsi"}
    assert any("status_mismatch" in notice for notice in whole[1])


def test_every_event_opens_and_closes_once_and_activities_do_not_overlap(batch):
    rows = in_parts(batch, [slice(None)])[0].to_pandas()
    for _, versions in rows.groupby("event_id").version:
        assert list(versions) == [1, 2]
    closed = rows[rows.is_closed].sort_values("start")
    assert (closed.duration_h >= 0).all() and (closed.distance_m >= 0).all()
    for _, track in closed[closed.type.isin(CLASSES)].groupby("track_id"):
        assert (track.start.to_numpy()[1:] >= track.end.to_numpy()[:-1]).all()


def test_a_restore_with_other_classes_is_refused():
    with pytest.raises(UserError, match="same classes"):
        new_stage(("idle", "busy")).load(new_stage().state())


def test_a_visit_closes_when_its_zone_is_gone_after_a_restore():
    windows, labels, gears = labelled([voyage(Leg(3, 0, "moored"), lon=-0.1)])
    before, after = new_stage(), new_stage(zones=None)
    before.run(windows.select(slice(2)), Labels(CLASSES, labels.probabilities[:2]), gears[:2])
    after.load(before.state())
    out = after.run(windows.select(slice(2, None)), Labels(CLASSES, labels.probabilities[2:]), gears[2:])
    (rows,) = out.tables["events"]
    assert ("A", True) in zip(rows["zone"].to_pylist(), rows["is_closed"].to_pylist(), strict=True)


def first_new_points(windows):
    """For each stretch of a track up to a silence: its header, and its points."""
    parts = []
    for header in windows.headers:
        parts.append(windows.points[header["first_new"] : header["stop"]])
        if header["ends"]:
            yield header, np.concatenate(parts)
            parts = []


def test_a_rules_episodes_agree_with_a_plain_reference(batch):
    windows, rule = batch[0], EpisodeLimits(40 * MINUTE_MS, 20 * MINUTE_MS)
    expected = []
    for _, points in first_new_points(windows):
        held, broken_ms, times = [], 0, points["t"].tolist()
        for t, step_ms, holds in zip(times, np.diff(times, prepend=0), points["nav_status"] == 5, strict=True):
            if holds:
                held, broken_ms = [*held, t], max(0, broken_ms - rule.forgiveness * step_ms) if held else 0
            elif held:
                broken_ms += step_ms
            if held and (broken_ms > rule.longest_break_ms or t == times[-1]):
                expected += [(held[0], held[-1])] * (held[-1] - held[0] >= rule.shortest_ms)
                held = []
    rules = RuleSet.of([wakeline.rule("fast", lasting_min=40, break_min=20)(lambda r: r.nav_status == 5)])
    (rows,) = GivenLabels(CLASSES, PipelineConfig(rules=rules)).run(*batch).tables["events"]
    rows = rows.filter(rows["is_closed"]).to_pandas().query("type == 'fast'")
    assert list(zip(rows.start.astype("int64"), rows.end.astype("int64"), strict=True)) == expected != []


def test_sightings_agree_with_plain_interpolation():
    random, expected = np.random.default_rng(0), []
    voyages = [random_voyage(random, mmsi, lat=-30) for mmsi in range(1, 5)]
    tracked = tracked_and_labelled(voyages)[0]
    steps, stage = tracked.steps[tracked.steps["action"] == APPEND], Sightings(2.0)
    for mmsi in range(1, 5):
        own = steps[steps["row"]["mmsi"] == mmsi]
        t, lat = own["row"]["t"], own["row"]["lat"]
        grid = np.arange(t[0] // 600_000 + 1, t[-1] // 600_000 + 1) * 600_000
        after = t.searchsorted(grid)
        step_ms, step_m = t[after] - t[after - 1], np.diff(own["odometer_m"])[after - 1]
        dashed = (step_ms > 10 * MINUTE_MS) & (step_m / 1852 >= 2 * step_ms / 3.6e6)
        grid = grid[(own["row"]["sog"][after] < 2) & (step_ms <= 60 * MINUTE_MS) & ~dashed]
        expected += [(mmsi, at, np.interp(at, t, lat)) for at in grid]
    sightings = np.concatenate(
        [stage.follow(part, steps["slot"].max() + 1, {}) for part in np.array_split(tracked.steps, 50)]
    )
    np.testing.assert_allclose(sorted(sightings[["mmsi", "t", "lat"]].tolist()), expected, rtol=0, atol=1e-9)


@pytest.mark.parametrize("seed", range(10))
def test_merging_agrees_with_a_plain_count_of_labels(seed):
    """At one speed, with classes of no known meaning, only the labels decide."""
    random, classes = np.random.default_rng(seed), ("survey", "patrol")
    legs = [Leg(random.choice([0.5, 1, 2, 3]), 8, classes[count % 2]) for count in range(16)]
    windows, labels, gears = labelled([voyage(Leg(3, 8, "patrol"), *legs, Leg(5, 8, "patrol"))], classes)
    times, expected, lead_min = windows.last_points["t"][:-1], ["patrol"], 0
    for (before, t), label in zip(pairwise(times), labels.index[1:], strict=False):
        step_min = min((t - before) / MINUTE_MS, 30) * (1 if lead_min else 0.5)
        lead_min = max(0, lead_min + (-step_min if classes[label] == expected[-1] else step_min))
        if lead_min >= 60:
            expected, lead_min = [*expected, classes[label]], 0
    (rows,) = new_stage(classes, None).run(windows, labels, gears).tables["events"]
    assert [kind for kind, _ in groupby(rows["type"].to_pylist())] == expected
    assert len(rows) == 2 * len(expected)


@pytest.mark.parametrize("seed", range(30))
def test_moments_agree_with_plain_references(seed):
    random, points = np.random.default_rng(seed), np.zeros(40, POINT).view(np.recarray)
    points["t"] = random.integers(1, 15 * MINUTE_MS, 40).cumsum()
    points["sog"], points["lat"] = random.random(40) + np.linspace(0, 1, 40), random.normal(0, 0.001, 40)
    weights = np.minimum(np.diff(points["t"], prepend=points["t"][0] - 1), 10 * MINUTE_MS)
    votes = np.where(points["sog"] > 1, weights, -weights)[::-1].cumsum()
    assert crossing(points, 1.0, 1.0) == (39 - votes.argmax() if votes.max() > 0 else 39)

    far = [distance_m(lat, 0.0, points["lat"][-1], 0.0) > 150 for lat in points["lat"]]
    after = max((index + 2 for index, pair in enumerate(pairwise(far)) if all(pair)), default=int(far[0]))
    assert still_since(points, 150.0) == points["t"][after]
