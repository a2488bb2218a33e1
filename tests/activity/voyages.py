"""Small tracks that can be checked by eye. Places are complex numbers: metres east and north."""

import numpy as np
import pyarrow as pa

from pipeline.reports import REPORTS
from pipeline.tracks.batches import POINT, WINDOW, Windows
from pipeline.units import DEGREE_M, KNOT_M_PER_S, MINUTE_MS

START_MS = 1_700_000_040_000
KNOT_M_PER_MIN = 60 * KNOT_M_PER_S


def track(places, sog, heading=np.nan, every_min=1.0, lat=50.0, lon=-5.0, status=-1):
    points = np.zeros(len(places), POINT)
    points["t"] = START_MS + np.arange(len(places)) * every_min * MINUTE_MS
    points["lat"] = lat + np.imag(places) / DEGREE_M
    points["lon"] = (lon + np.real(places) / DEGREE_M / np.cos(np.radians(points["lat"])) + 180) % 360 - 180
    points["sog"], points["heading"], points["cog"], points["nav_status"] = sog, heading, np.nan, status
    return points


def _jitter(count, size_m):
    return size_m * np.random.default_rng(0).standard_normal(2 * count).view(complex)


def steaming(minutes=240, kn=13.0, **more):
    return track(np.arange(minutes) * kn * KNOT_M_PER_MIN * np.exp(0.5j), kn, **more)


def berthed(minutes=240, jitter_m=2.0, **more):
    return track(_jitter(minutes, jitter_m), 0.0, **more)


def swinging(minutes=240, compass=False, **more):
    """On 200 m of chain, with the tide turning it and the wind making it yaw."""
    time = np.arange(minutes)
    bow = time / 150 + 0.12 * np.sin(time / 3)
    places = -200 * (np.sin(bow) + 1j * np.cos(bow)) + _jitter(minutes, 2)
    return track(places, 0.2, np.degrees(bow) % 360 if compass else np.nan, **more)


def trawling(minutes=240, **more):
    """Tows of 70 minutes at about 3 knots, there and back."""
    time = np.arange(minutes)
    course = np.pi * (time // 70 + np.clip((time % 70 - 60) / 10, 0, 1)) + 0.2 * np.sin(time / 11)
    kn = 3.0 + 0.3 * np.sin(time / 7)
    return track(np.cumsum(kn * KNOT_M_PER_MIN * np.exp(1j * course)), kn, **more)


def then(first, second):
    second = second.copy()
    second["t"] += first["t"][-1] + MINUTE_MS - second["t"][0]
    for name in ("lat", "lon"):
        second[name] += first[name][-1] - second[name][0]
    return np.concatenate([first, second], dtype=POINT)


def windows(*tracks, ship_type=0):
    headers = np.zeros(len(tracks), WINDOW)
    counts = [len(points) for points in tracks]
    headers["stop"] = np.cumsum(counts)
    headers["start"] = headers["first_new"] = headers["stop"] - counts
    headers["mmsi"] = headers["slot"] = np.arange(len(tracks))
    headers["ship_type"] = ship_type
    return Windows(headers, np.concatenate([np.zeros(0, POINT), *tracks], dtype=POINT))


def reports(points, mmsi, **columns):
    status = pa.array(points["nav_status"], mask=points["nav_status"] < 0)
    measures = {name: points[name] for name in ("lat", "lon", "sog", "heading")}
    table = REPORTS.rows(mmsi=np.full(len(points), mmsi), timestamp=points["t"], nav_status=status, **measures)
    for name, value in columns.items():
        table = table.select([other for other in table.column_names if other != name])
        table = table.append_column(name, pa.array([value] * len(points)))
    return table
