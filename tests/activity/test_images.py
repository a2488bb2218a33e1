import numpy as np
import pytest

from pipeline.activity.images.lines import SPEED_COLOURS
from pipeline.activity.images.paper import paper_images
from pipeline.activity.images.track import BOX, track_images
from pipeline.tracks.batches import SOG_DERIVED
from tests.activity import plain_images
from tests.activity.voyages import berthed, steaming, track, trawling, windows


def random_walk(seed):
    random = np.random.default_rng(seed)
    count = random.integers(2, 60)
    places = np.cumsum(random.standard_normal(2 * count).view(complex)) * 10 ** random.uniform(0.5, 4)
    lat, lon = random.choice([0, 50, -70, 85]), random.choice([0, 179.999, -60])
    points = track(places, random.random(count) * random.choice([1.1, 30]), random.random(count) * 360, 1, lat, lon)
    points["t"] += np.cumsum(random.exponential(random.choice([1e5, 1e6]), count).clip(max=3e6)).astype(int)
    points["flags"][random.random(count) < 0.2] = SOG_DERIVED
    points["heading"][random.random(count) < 0.1] = np.nan
    return points


@pytest.mark.parametrize("seed", range(25))
def test_kernels_agree_with_plain_versions(seed):
    points = random_walk(seed)
    batch = windows(random_walk(99), points)
    np.testing.assert_array_equal(paper_images(batch, 64)[1], plain_images.paper_image(points, 64))
    for drawn, plain in zip(track_images(batch, 4.0), plain_images.track_image(points, 4.0), strict=True):
        np.testing.assert_allclose(drawn[1], plain, atol=1e-4)


def test_the_papers_image_has_eleven_colours_on_white():
    image = paper_images(windows(track(np.arange(14) * (100 + 100j), np.arange(14) * 2.0)))[0]
    assert image.shape == (224, 224, 3)
    assert set(map(tuple, image.reshape(-1, 3))) == {(255, 255, 255), *map(tuple, SPEED_COLOURS)}


@pytest.mark.parametrize("count", [0, 1, 50])
def test_a_ship_that_lies_still_is_one_pixel(count):
    batch = windows(berthed(count, jitter_m=0))
    maps, strips = track_images(batch, 4.0)
    assert np.count_nonzero(maps.any(axis=-1)) == min(count, 1)
    assert np.count_nonzero((paper_images(batch) != 255).any(axis=-1)) == min(count, 1)
    assert np.isfinite(strips).all()


@pytest.mark.parametrize(("lat", "lon"), [(50, 179.99), (50, -179.99), (0, 0), (-84, 20)])
def test_a_track_looks_the_same_anywhere(lat, lon):
    _, (here, there) = track_images(windows(trawling(), trawling(lat=lat, lon=lon)), 4.0)
    np.testing.assert_allclose(here, there, atol=0.01)


def test_a_passage_over_the_pole_is_a_straight_line():
    points = track(np.zeros(60), 12.0)
    from_pole = (np.arange(60) - 30.5) * 12 / 3600
    points["lat"], points["lon"] = 90 - np.abs(from_pole), np.where(from_pole < 0, 10, -170)
    maps, strips = track_images(windows(points, track(np.arange(60) * 370.65j, 12.0)), 4.0)
    np.testing.assert_allclose(strips[0], strips[1], atol=0.01)
    assert np.count_nonzero(maps[0].any(axis=-1)) <= 33


def test_the_default_image_keeps_scale_shape_and_time_order():
    loop = np.exp(2j * np.pi * np.arange(100) / 100)
    small, large, flat, backwards = (
        track(places, 3.0)
        for places in (200 * loop, 9000 * loop, 9000 * loop.real + 900j * loop.imag, 9000 * loop[::-1])
    )
    maps, strips = track_images(windows(small, large, flat, backwards), 4.0)
    assert strips[1, 0, BOX] > strips[0, 0, BOX] + 0.5
    assert np.count_nonzero(maps[2].any(axis=(1, 2))) <= 5 < np.count_nonzero(maps[1].any(axis=(1, 2)))
    assert np.abs(maps[1] - maps[3]).max() > 0.25


def test_the_report_rate_does_not_show_in_the_strip():
    points = steaming(241)
    _, (often, seldom) = track_images(windows(points, points[::10]), 4.0)
    np.testing.assert_allclose(often, seldom, atol=0.01)
