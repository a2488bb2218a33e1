"""Tracks for the compression tests, and an independent reading of the result."""

import numpy as np
import pyarrow as pa
import shapely
from hypothesis import strategies as st
from pyproj import Geod

from pipeline.compression import CompressionSettings, Compressor
from pipeline.tracks.batches import POINT, RUN, Settled
from pipeline.units import DEGREE_M, KNOT_M_PER_S

START_MS = 1_700_000_000_000


def voyage(east_m, north_m=0.0, *, seconds=None, lat=50.0, lon=-5.0, **columns):
    """Points at offsets in metres from a place, a minute apart unless `seconds` says when."""
    east_m, north_m = np.broadcast_arrays(np.asarray(east_m, float), np.asarray(north_m, float))
    points = np.zeros(len(east_m), POINT)
    points["t"] = START_MS + 1000 * (60 * np.arange(len(points)) if seconds is None else np.asarray(seconds))
    points["lat"] = np.clip(lat + north_m / DEGREE_M, -90, 90)
    points["lon"] = (lon + east_m / DEGREE_M / np.cos(np.radians(lat)) + 180) % 360 - 180
    for name, values in {"sog": 10, "cog": 90, "heading": np.nan, "nav_status": -1, **columns}.items():
        points[name] = values
    return points


def wander(seed, count=300, lat=50.0, lon=-5.0):
    """Legs of lying still, drifting and steaming, with GPS noise, uneven reporting and a few pauses."""
    random = np.random.default_rng(seed)
    leg = np.cumsum(random.random(count) < 0.04)
    knots = random.choice([0, 0, 0.8, 4, 20], count + 1)[leg]
    course = random.uniform(0, 360, count + 1)[leg] + np.cumsum(random.normal(0, random.choice([0, 2]), count))
    steps_s = random.choice([1, 10, 60, 180, 4000], count, p=[0.1, 0.3, 0.4, 0.19, 0.01])
    run_m, noise_m = knots * KNOT_M_PER_S * steps_s, random.normal(0, random.choice([0, 4, 15]), (2, count))
    return voyage(
        np.cumsum(run_m * np.sin(np.radians(course))) + noise_m[0],
        np.cumsum(run_m * np.cos(np.radians(course))) + noise_m[1],
        seconds=np.cumsum(steps_s),
        lat=lat,
        lon=lon,
        sog=knots,
        cog=course % 360,
        heading=course % 360 if seed % 2 else np.nan,
        nav_status=leg // 5 % 3 - 1,
    )


anywhere = st.builds(
    wander,
    st.integers(0, 2**32),
    st.sampled_from([1, 2, 3, 40, 300, 600]),
    st.sampled_from([0.0, 50.0, -35.0, 80.0, -89.9, 89.999]),
    st.sampled_from([0.0, -5.0, 179.999, -179.9999]),
)


def run(points, *, ends=True, slot=0, mmsi=1):
    headers = np.zeros(1, RUN)
    headers["mmsi"], headers["track_start"], headers["slot"], headers["stop"], headers["ends"] = (
        mmsi,
        START_MS,
        slot,
        len(points),
        ends,
    )
    return Settled(headers, points)


def compress(points, **settings):
    return Compressor(CompressionSettings(**settings)).feed(run(points))


def lines(tracks):
    """For each piece: times, longitudes and latitudes."""
    times = tracks["timestamps"].cast(pa.list_(pa.int64())).to_pylist()
    shapes = shapely.from_wkb(tracks["geometry"].to_pylist())
    return [(np.array(t), *shapely.get_coordinates(shape).T) for t, shape in zip(times, shapes, strict=True)]


def kept(points, tracks):
    times = np.concatenate([t for t, _, _ in lines(tracks)])
    return np.flatnonzero(np.isin(points["t"], times)).tolist()


def errors_m(points, tracks):
    """The larger of the geodesic and the spherical distance. Infinite for a report that no piece spans."""
    errors = np.full(len(points), np.inf)
    for times, lons, lats in lines(tracks):
        inside = (times[0] <= points["t"]) & (points["t"] <= times[-1])
        t, lon, lat = (points[name][inside].tolist() for name in ("t", "lon", "lat"))
        there = np.interp(t, times, lons).tolist(), np.interp(t, times, lats).tolist()
        earths = Geod(ellps="WGS84"), Geod(a=6_371_009, f=0)
        errors[inside] = np.max([earth.inv(lon, lat, *there)[2] for earth in earths], axis=0)
    return errors
