import math

import numpy as np
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.compression import CompressionSettings, Compressor
from pipeline.compression.bounded import AXES, HELD, LOOKAHEAD
from pipeline.compression.error import synchronised_errors_m
from pipeline.engine.runner import settled_of
from pipeline.tracks.settings import TrackSettings
from pipeline.units import HOUR_MS
from tests.compression.voyages import anywhere, compress, errors_m, kept, lines, run, voyage, wander

STRAIGHT_M = 300 * np.arange(9)
SCENARIOS = {
    "a straight run keeps its ends": (voyage(STRAIGHT_M), [0, 8]),
    "a corner": (voyage([0, 300, 600, 600, 600], [0, 0, 0, 300, 600]), [0, 2, 4]),
    "a change of speed on a straight line": (voyage([0, 300, 600, 700, 800]), [0, 2, 4]),
    "a wobble inside the tolerance": (voyage([0, 300, 600], [0, 24, 0]), [0, 2]),
    "a wobble outside it": (voyage([0, 300, 600], [0, 26, 0]), [0, 1, 2]),
    "a noisy report does not end a segment": (voyage(STRAIGHT_M[:5], [0, 20, -20, 0, 0]), [0, 4]),
    "a stop and a start too short to show in position": (voyage(np.zeros(7), sog=[2, 2, 0, 0, 0, 2, 2]), [0, 2, 4, 6]),
    "a noisy speed at a berth": (voyage(np.zeros(5), sog=[0, 0.9, 0.1, 1.2, 0]), [0, 4]),
    "both ends of a pause": (voyage(np.zeros(6), seconds=[0, 60, 120, 4000, 4060, 4120], sog=0), [0, 2, 3, 5]),
    "a change of status": (voyage(STRAIGHT_M[:5], nav_status=[0, 0, 7, 7, 7]), [0, 2, 4]),
    "a still ship turns": (voyage(np.zeros(5), sog=0, heading=[350, 10, 30, 35, 40]), [0, 2, 4]),
    "both sides of 180 degrees": (voyage(STRAIGHT_M, lon=179.985), [0, 3, 4, 8]),
    "one report": (voyage([0]), [0]),
}


@pytest.mark.parametrize(("points", "expected"), SCENARIOS.values(), ids=SCENARIOS)
def test_keeps(points, expected):
    assert kept(points, compress(points)) == expected


@given(anywhere, st.sampled_from([None, 0.0, 3.0, 500.0, 100_000.0]), st.sampled_from([0.05, 1.0, 6.0]))
def test_every_report_is_within_the_tolerance(points, tolerance_m, piece_h):
    tracks = compress(points, tolerance_m=tolerance_m, piece_h=piece_h)
    assert errors_m(points, tracks).max() <= (25 if tolerance_m is None else tolerance_m) + 1e-6
    assert max(len(times) for times, _, _ in lines(tracks)) <= HELD


def plain_vertices(points, tolerance_m):
    """The same choice for a moving ship, remembering every report and testing each against each."""
    angles = np.arange(AXES) * math.pi / AXES
    lat, lon, tolerance_rad = np.radians(points["lat"]), np.radians(points["lon"]), tolerance_m / 6.4e6
    vertices = [0]
    while (anchor := vertices[-1]) < len(points) - 1:
        best, discs, cos_lat = anchor + 1, [], math.cos(lat[anchor])
        for index in range(anchor + 1, len(points)):
            ms, north = points["t"][index] - points["t"][anchor], lat[index] - lat[anchor]
            along = ((lon[index] - lon[anchor]) * cos_lat * np.cos(angles) + north * np.sin(angles)) / ms
            if all(np.all(np.abs(along - centre) <= reach) for centre, reach in discs):
                best = index
            widest = cos_lat + max(0, -north * math.sin(lat[anchor])) + tolerance_rad
            discs.append((along, math.cos(math.pi / 2 / AXES) * tolerance_rad / ms * cos_lat / widest))
            if index - best + 1 >= LOOKAHEAD:
                break
        vertices.append(best)
    return vertices


@given(st.integers(0, 2**32), st.sampled_from([0.0, 60.0, -75.0]))
def test_kernel_agrees_with_the_plain_version(seed, lat):
    points = wander(seed, 80, lat)
    points["sog"], points["nav_status"] = 10, 0
    assert kept(points, compress(points, pause_min=1000, piece_h=240)) == plain_vertices(points, 25)


def test_a_swing_smaller_than_the_tolerance_stays_and_jitter_at_a_berth_goes():
    angle, jitter_m = np.linspace(0, 2 * np.pi, 300), np.random.default_rng(0).normal(0, 2, (2, 300))
    swing, berth = voyage(11 * np.cos(angle), 11 * np.sin(angle), sog=0.1), voyage(*jitter_m, sog=0.1)
    assert kept(berth, compress(berth)) == [0, 299]
    assert kept(swing, compress(swing, still_share=1)) == [0, 299]
    assert len(kept(swing, compress(swing))) > 2


@pytest.mark.parametrize("points", [voyage(np.zeros(2000), sog=0), wander(1, 2000)], ids=["still", "wandering"])
def test_state_and_delay_are_bounded(points):
    compressor, written, sizes = Compressor(CompressionSettings()), 0, []
    for index in range(len(points)):
        tracks = compressor.feed(run(points[index : index + 1], ends=False))
        written += sum(tracks["input_points"].to_pylist()) if tracks else 0
        assert points["t"][index] - points["t"][min(written, index)] <= 6 * HOUR_MS
        state = compressor.state()
        free_bytes = 128 * int(state["pool"][0])  # all tracks share these
        sizes.append(sum(array.nbytes for array in state.values()) - free_bytes)
    assert max(sizes) <= 2100 and free_bytes <= 8192
    compressor.feed(run(points[:0]))
    assert 128 * int(compressor.state()["pool"][0]) == compressor.state()["pool"].nbytes - 128  # every block is free
    assert not compressor.state()["held"]["length"].any()


def test_the_noaa_day_keeps_at_most_12_percent(shared):
    reports = pq.read_table(shared / "data" / "noaa.parquet")
    reports = reports.filter(reports["mmsi"].to_numpy() % 7 == 0)
    accepted = vertices = 0
    for settled in settled_of(reports, TrackSettings()):
        tracks = Compressor(CompressionSettings()).feed(settled)
        errors = synchronised_errors_m(settled, tracks)
        assert errors.max() <= 25
        accepted, vertices = accepted + len(errors), vertices + len(tracks["speeds"].combine_chunks().flatten())
    assert vertices / accepted <= 0.12
