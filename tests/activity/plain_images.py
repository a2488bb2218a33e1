"""Both images, written plainly, as references for the kernels."""

from itertools import pairwise

import numpy as np
from pyproj import Proj

from pipeline.activity.images import track as layout
from pipeline.activity.images.lines import SPEED_COLOURS
from pipeline.tracks.batches import SOG_DERIVED
from pipeline.units import EARTH_RADIUS_M, HOUR_MS, KNOT_M_PER_S


def line(start, end):
    """One pixel for each step of the longer axis, the nearest to the true line. A tie goes towards the end."""
    steps = max(abs(end[0] - start[0]), abs(end[1] - start[1]), 1)
    return [
        tuple(
            a + np.sign(b - a) * ((2 * step * abs(b - a) + steps) // (2 * steps))
            for a, b in zip(start, end, strict=True)
        )
        for step in range(steps + 1)
    ]


def step_of(kn):
    return min(int(np.nan_to_num(kn) // 2), 10)


def paper_image(points, size):
    def pixels(values):
        extent = np.ptp(values)
        if extent == 0:
            return np.full(len(values), size // 2)
        return ((values - values.min()) / extent * size).astype(int).clip(1, size) - 1

    places = list(zip(size - 1 - pixels(points["lat"]), pixels(np.unwrap(points["lon"], period=360)), strict=True))
    image = np.full((size, size, 3), 255, np.uint8)
    for start, end in pairwise(places):
        for pixel in line(start, end):
            image[pixel] = SPEED_COLOURS[0]
    for place, kn in zip(places, points["sog"], strict=True):
        image[place] = SPEED_COLOURS[step_of(kn)]
    return image


def track_image(points, window_h):
    """For points at least a minute apart."""
    window_ms = window_h * HOUR_MS
    points = points[points["t"] >= points["t"][-1] - window_ms][::-1]
    age = (points["t"][0] - points["t"]).astype(float)
    centred = Proj(proj="ortho", lat_0=points["lat"][0], lon_0=points["lon"][0], R=EARTH_RADIUS_M)
    east, north = centred(points["lon"], points["lat"])
    place = east + 1j * north
    reported = (points["flags"] & SOG_DERIVED == 0) & np.isfinite(points["sog"])
    derived = np.abs(np.diff(place)) * 1000 / np.diff(age) / KNOT_M_PER_S
    kn = np.where(reported, points["sog"], np.append(derived, derived[-1]))
    image = np.zeros(layout.MAP_SHAPE)
    box_m = _draw(image[..., layout.AGE], place, 1 - 0.75 * age / window_ms)
    _draw(image[..., layout.SPEED], place, [(1 + step_of(speed)) / 11 for speed in kn])
    _draw(image[..., layout.CLOSE_UP], place[age <= window_ms / 4], 1 - 3 * age / window_ms)
    return image, _strip(age, place, kn, reported, points["heading"].astype(float), window_ms, box_m)


def _draw(channel, place, values):
    box_m = max(np.ptp(place.real), np.ptp(place.imag), layout.SMALLEST_BOX_M)
    middle = complex(place.real.min() + place.real.max(), place.imag.min() + place.imag.max()) / 2
    pixels = [(int(16 - z.imag), int(16 + z.real)) for z in (place - middle) * 31 / box_m]
    for index in reversed(range(len(pixels))):
        for pixel in line(pixels[min(index + 1, len(pixels) - 1)], pixels[index]):
            channel[pixel] = values[index]
    return box_m


def _strip(age, place, kn, reported, heading, window_ms, box_m):
    def shade(value, unit):
        return 0.2 * np.log1p(value / unit)

    edges = np.unique(np.minimum(layout.COLUMN_EDGES * window_ms, age[-1]))
    at, speed, after = np.interp(edges, age, place), np.interp(edges, age, kn)[:-1], age.searchsorted(edges)
    step = np.diff(at)
    bend = step * np.append(0, step[:-1]).conj()
    nearest = np.floor(np.interp(edges[:-1], age, np.arange(len(age))) + 0.5).astype(int)
    swing = np.abs((heading[nearest] - heading[0] + 180) % 360 - 180)
    known = np.isfinite(swing) & (np.maximum.accumulate(speed) < 1)
    rows = {
        layout.COVERED: np.where(np.diff(age)[after[1:] - 1] <= layout.GAP_MS, 1, 0.5),
        layout.SOG: shade(speed, 0.5),
        layout.SOG_REPORTED: reported[after[:-1]],
        layout.PROGRESS: shade(np.abs(step) * 1000 / np.diff(edges) / KNOT_M_PER_S, 0.1),
        layout.TURN: np.sqrt((np.abs(bend) - bend.real) / (2 * np.abs(bend) + 50)),
        layout.FROM_END: shade(np.abs(at[1:]), 10),
        layout.FROM_MIDDLE: shade(np.abs(at[:-1] - np.trapezoid(place, age) / age[-1]), 10),
        layout.BOX: shade(box_m - layout.SMALLEST_BOX_M, 300),
        layout.SWING_KNOWN: known,
        layout.SWING: np.where(known, shade(swing, 2), 0),
    }
    strip = np.zeros(layout.STRIP_SHAPE)
    for row, values in rows.items():
        strip[: len(step), row] = values
    return strip
