"""The numbers that models read from profiles, one row a profile. NaN is a share of nothing.

Only sums, products, quotients and square roots are used, so a row is the same to the last bit in any batch.
"""

import hashlib

import numpy as np

from pipeline.places.shore import shore_m
from pipeline.units import DEGREE_M
from pipeline.vessels.tallies import COUNT_SPANS, FIX, HISTOGRAMS, MOMENT_SPANS, MOMENTS, SHAPES

_REVISION = 1
"""Raise it when a feature's meaning changes in a way that the declared tallies do not show."""
LAYOUT = hashlib.sha256(repr((_REVISION, HISTOGRAMS, MOMENTS)).encode()).hexdigest()[:8]
"""A model folder records this, and is refused by a Wakeline with other features."""

PAPER_VALUES = 67
PLACE_VALUES, WATER_VALUES = 16, 24
_IN_THE_WATER = [0, 1, 2, 5, 6, 7]
"""Of `_places`: all but the corners of the bounds."""
_ENOUGH_SLOW_MIN = 1500
"""More slow time than this is no further evidence, however long a track has been followed."""
_DEGREE_KM = DEGREE_M / 1000
_AT_FIXES = tuple(name for name, (scale, _, _) in HISTOGRAMS.items() if scale == FIX)
_AT_STEPS = tuple(name for name in HISTOGRAMS if name not in (*_AT_FIXES, "day"))
# The tallies of a day or more are left out, because the length of a track must not tell its type.
_FOR_TYPE = (*_AT_FIXES, "step_turn", "step_straightness", "spells", "legs", "from_berth", "hour_straightness")
_FOR_TYPE += ("hour_turn", "hour_range", "hour_revisit", "moved_6_h")
_DAY_RADIANS = 2 * np.pi * np.outer((1, 2, 3), np.arange(SHAPES["day"][1])) / SHAPES["day"][1]
_DAY_WAVES = np.cos(_DAY_RADIANS).round(6), np.sin(_DAY_RADIANS).round(6)


@np.errstate(invalid="ignore", divide="ignore")
def paper_profile(motion: np.ndarray) -> np.ndarray:
    """The paper's 67 values. Its table breaks off in the last one's name; here it is the variance while moving."""
    histograms = [_histogram(motion, name)[:, 0] for name in ("speed", "turn", "speed_change")]
    sums = motion["moments"][:, MOMENT_SPANS["speed"]].astype(np.float64)
    mean, variance = _mean_and_variance(sums[:, 0] + sums[:, 1])
    shares = [counts / counts.sum(axis=1, keepdims=True) for counts in histograms]
    return _joined(*shares, mean, variance, _mean_and_variance(sums[:, 1])[1])


@np.errstate(invalid="ignore", divide="ignore")
def type_features(evidence: np.ndarray) -> np.ndarray:
    """`paper_profile` first. No position, direction or time of day.

    A model reads as many of these as it was trained on, so a new one goes last. The length stands several times,
    because a tree sees only a tenth of the features.
    """
    motion, length = evidence["motion"], np.sqrt(np.sqrt(evidence["length_m"]))
    return _joined(
        paper_profile(motion),
        *(_distribution(motion, name) for name in _FOR_TYPE),
        _moving_speeds(motion, "speed", 1),
        _working(motion),
        motion["top_kn"],
        _slow_shares(evidence),
        *[length] * 8,
    )


@np.errstate(invalid="ignore", divide="ignore")
def fisher_features(evidence: np.ndarray) -> np.ndarray:
    """From motion and the kind of waters alone.

    Whether there is a heading would tell the feed, and the area covered would tell the track's age. Both are left out.
    """
    motion, slow_min = evidence["motion"], evidence["slow_min"].cumsum(axis=1)[:, -1]
    return _joined(
        gear_features(motion, position=False, with_spread=False),
        paper_profile(motion),
        *(_distribution(motion, name) for name in ("pace_turn", "pace_change")),
        *[_slow_shares(evidence), np.sqrt(np.minimum(slow_min, _ENOUGH_SLOW_MIN))] * 3,
    )


@np.errstate(invalid="ignore", divide="ignore")
def gear_features(motion: np.ndarray, position: bool, with_spread: bool = True) -> np.ndarray:
    """From positions and reported speed at steps of about 10 minutes, which the labelled sources have in common.

    With `position`, the last `PLACE_VALUES` are latitudes and longitudes.
    """
    cos, sin = _day_rhythm(motion)
    axis = [_moments(motion, name)[0] for name in ("axis_cos", "axis_sin")]
    anywhere = (
        *(_distribution(motion, name) for name in _AT_STEPS),
        _distribution(motion, "rest_moved"),  # without it, rounded VMS tracks spoil what is learnt for AIS
        _moving_speeds(motion, "step_speed", 3),
        _working(motion),
        *([_spread(motion)] if with_spread else []),
        motion["top_kn"],
        np.sqrt(axis[0] * axis[0] + axis[1] * axis[1]),
        # The strength of the daily rhythm, and its phase at each pace against that of rest: the same in any time zone.
        np.sqrt(cos * cos + sin * sin),
        cos[:, 1:, 0] * cos[:, :1, 0] + sin[:, 1:, 0] * sin[:, :1, 0],
        sin[:, 1:, 0] * cos[:, :1, 0] - cos[:, 1:, 0] * sin[:, :1, 0],
    )
    if not position:
        return _joined(*anywhere)
    lat, lon = _places(motion)
    spreads = [np.sqrt(np.sqrt(_moments(motion, name)[1])) for name in ("north", "east", "north_east")]
    return _joined(*anywhere, cos[..., :2], sin[..., :2], *axis, *spreads, lat + lon, lat - lon, lat, lon)


@np.errstate(invalid="ignore", divide="ignore")
def water_features(motion: np.ndarray) -> np.ndarray:
    """The kind of sea: how far out it rests, works and steams, and how far from the equator, to five degrees.

    Each stands several times, because a tree sees only a tenth of the features.
    """
    lat, lon = (places[:, _IN_THE_WATER] for places in _places(motion))
    offshore = np.sqrt(np.sqrt(shore_m(lat.ravel(), (lon.ravel() + 180) % 360 - 180))).reshape(lat.shape)
    return np.tile(_joined(offshore, np.round(np.abs(lat[:, [1, 3]]) / 5)), 3)


def _slow_shares(evidence: np.ndarray) -> np.ndarray:
    """Of its slow time: in each of the waters, and in each of them or nearer the land."""
    running = evidence["slow_min"].cumsum(axis=1)
    return _joined(evidence["slow_min"], running[:, 1:-1]) / running[:, -1:]


def _joined(*blocks: np.ndarray) -> np.ndarray:
    return np.concatenate([block.reshape(len(block), -1) for block in blocks], axis=1, dtype=np.float32)


def _histogram(motion: np.ndarray, name: str) -> np.ndarray:
    return motion["counts"][:, COUNT_SPANS[name]].astype(np.float32).reshape(-1, *SHAPES[name])


def _distribution(motion: np.ndarray, name: str) -> np.ndarray:
    """Each row's cumulative shares, which a tree can cut at any level, and in the last column the row's own share."""
    running = _histogram(motion, name).cumsum(axis=2)
    totals = running[..., -1:]
    shares = running / totals
    shares[..., -1:] = totals / totals.sum(axis=1, keepdims=True)
    return shares if SHAPES[name][0] > 1 else shares[..., :-1]


def _moving_speeds(motion: np.ndarray, name: str, still_bins: int) -> np.ndarray:
    counts = _histogram(motion, name)[:, 0, still_bins:]
    running = counts.cumsum(axis=1)
    return _joined(np.sqrt(counts / running[:, -1:]), running[:, :-1] / running[:, -1:])


def _mean_and_variance(sums: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    mean = sums[..., 1] / sums[..., 0]
    return mean, np.maximum(sums[..., 2] / sums[..., 0] - mean * mean, 0)


def _moments(motion: np.ndarray, name: str) -> tuple[np.ndarray, np.ndarray]:
    return _mean_and_variance(motion["moments"][:, MOMENT_SPANS[name]].astype(np.float64))


def _working(motion: np.ndarray) -> np.ndarray:
    pairs = [_moments(motion, name) for name in ("work_speed", "work_change", "work_turn")]
    return _joined(*(np.sqrt(values) for pair in pairs for values in pair))


def _spread(motion: np.ndarray) -> np.ndarray:
    """The size and shape of the areas where it rests, works and steams, and how far apart they lie."""
    narrowing, bounds = motion["cos_lat"][:, None], motion["bounds"] * _DEGREE_KM
    (north, north_variance), (east, east_variance) = _moments(motion, "north"), _moments(motion, "east")
    covariance = (_moments(motion, "north_east")[1] - north_variance - east_variance) / 2 * narrowing
    east_variance = east_variance * narrowing * narrowing
    middle, half = (north_variance + east_variance) / 2, (north_variance - east_variance) / 2
    stretch = np.sqrt(half * half + covariance * covariance)
    north_km = _joined(
        north - np.roll(north, 1, axis=1), bounds[:, 2] - bounds[:, 0], motion["step_north"] * _DEGREE_KM
    )
    east_km = _joined(east - np.roll(east, 1, axis=1), bounds[:, 3] - bounds[:, 1], motion["step_east"] * _DEGREE_KM)
    east_km *= narrowing
    areas = _joined(middle + stretch, np.maximum(middle - stretch, 0), north_km * north_km + east_km * east_km)
    return _joined(np.sqrt(np.sqrt(np.sqrt(areas))), stretch / middle)


def _day_rhythm(motion: np.ndarray) -> tuple[np.ndarray, ...]:
    """For each pace, the cosine and sine parts of its share of the time over periods of 24, 12 and 8 hours."""
    counts = _histogram(motion, "day").astype(np.float64)
    totals = counts.sum(axis=2, keepdims=True)
    shares = (counts + totals / totals.sum(axis=1, keepdims=True)) / (counts.sum(axis=1, keepdims=True) + 1)
    return tuple((shares[:, :, None, :] * waves).cumsum(axis=3)[..., -1] for waves in _DAY_WAVES)


def _places(motion: np.ndarray) -> list[np.ndarray]:
    """Latitudes, then longitudes: where it rests, works and steams, its bounds, berth, and last and first position."""
    places = []
    for axis, name in enumerate(("north", "east")):
        last = motion[f"step_{name}"]
        means = _moments(motion, name)[0] / _DEGREE_KM
        offsets = _joined(means, motion["bounds"][:, axis::2], motion["berth"][:, axis], last, 0 * last)
        places.append(motion["origin"][:, axis, None] + np.where(np.isnan(offsets), last[:, None], offsets))
    return places
