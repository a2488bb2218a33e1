"""Vessel-days to the numbers that the networks see, and back.

Ports are a few kilometres wide and a continent apart, and most days end metres from their start. A small network
cannot hit either with raw coordinates. So by default a day is an offset from the centre of its area (as CTGAN
normalises by mode), and its end is a share of the distance that its speed allows.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import wrightomega
from sklearn.cluster import BisectingKMeans
from sklearn.preprocessing import PowerTransformer

from pipeline.traffic.synth.days import FEATURES, STILL_KN, on_sphere, reach_m
from pipeline.traffic.synth.waters import wrapped
from pipeline.units import DEGREE_M

DAYS_PER_AREA, MOST_AREAS = 10, 200
LEAST_SPREAD_DEG = 0.002
"""About 200 m, so that the networks spend nothing on telling berths apart."""
SLOWEST_KN = 0.001


@dataclass(frozen=True)
class Encoding:
    """Arrays only, so that it is stored beside the weights."""

    centres: np.ndarray
    """Latitude and longitude of each area. Empty for the paper's columns."""
    spreads: np.ndarray
    before: np.ndarray
    """Each column's mean and deviation before the power transform."""
    powers: np.ndarray
    after: np.ndarray
    """Each column's deviation within areas, minimum and maximum after it."""
    means: np.ndarray
    """Each area's mean of each column after it."""

    def decode(self, encoded: np.ndarray, areas: np.ndarray) -> pd.DataFrame:
        """`FEATURES`, and the `hours` for which the vessel is heard."""
        deviation, low, high = self.after
        power = PowerTransformer(standardize=False)
        power.lambdas_, power.n_features_in_ = self.powers, len(self.powers)
        # Beyond the range that it was fitted on, the power transform may have no inverse.
        columns = power.inverse_transform(np.clip(encoded * deviation + self.means[areas], low, high))
        columns = columns * self.before[1] + self.before[0]
        if len(self.centres):
            return _from_offsets(columns, self.centres[areas], self.spreads[areas])
        days = pd.DataFrame(columns, columns=FEATURES)
        return days.assign(avg_sog=days["avg_sog"].clip(lower=0), hours=24.0)


def encode(days: pd.DataFrame, by_area: bool, seed: int) -> tuple[Encoding, np.ndarray, np.ndarray]:
    """The encoding fitted to these days, their encoded rows, and their areas."""
    if by_area:
        areas, centres, spreads = _areas(days, seed)
        columns = _to_offsets(days, centres[areas], spreads[areas], np.random.default_rng(seed))
    else:
        areas, centres, spreads = np.zeros(len(days), int), np.empty((0, 2)), np.empty((0, 2))
        columns = days[FEATURES].to_numpy()
    before = np.stack([columns.mean(axis=0), columns.std(axis=0) + 1e-9])
    power = PowerTransformer(standardize=False)
    powered = power.fit_transform((columns - before[0]) / before[1])
    means = pd.DataFrame(powered).groupby(areas).mean().to_numpy()
    offsets = powered - means[areas]
    after = np.stack([offsets.std(axis=0) + 1e-9, powered.min(axis=0), powered.max(axis=0)])
    encoding = Encoding(centres, spreads, before, power.lambdas_, after, means)
    return encoding, (offsets / after[0]).astype(np.float32), areas


def _areas(days: pd.DataFrame, seed: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each type has its own, at rest and moving, of about equally many days: a marina is small, the open sea wide."""
    starts = days[["start_lat", "start_lon"]].to_numpy()
    xyz, areas = on_sphere(*starts.T), np.zeros(len(days), int)
    # A metre of blur lets the clustering split days that start at the very same place.
    blurred = xyz + np.random.default_rng(seed).standard_normal(xyz.shape)
    for rows in days.groupby(["vessel_type", days["avg_sog"] < STILL_KN]).indices.values():
        count = min(max(len(rows) // DAYS_PER_AREA, 1), MOST_AREAS)
        clusters = BisectingKMeans(count, random_state=seed, bisecting_strategy="largest_cluster")
        areas[rows] = areas.max() + 1 + clusters.fit_predict(blurred[rows])
    areas = np.unique(areas, return_inverse=True)[1]
    x, y, z = pd.DataFrame(xyz).groupby(areas).median().to_numpy().T
    centres = np.degrees(np.stack([np.arctan2(z, np.hypot(x, y)), np.arctan2(y, x)], axis=1))
    spreads = pd.DataFrame(np.abs(wrapped(starts - centres[areas]))).groupby(areas).median().to_numpy()
    return areas, centres, np.maximum(spreads, LEAST_SPREAD_DEG)


def _to_offsets(
    days: pd.DataFrame, centres: np.ndarray, spreads: np.ndarray, random: np.random.Generator
) -> np.ndarray:
    sog, hours = days["avg_sog"].to_numpy(), days["hours"].to_numpy()
    start, end = days[["start_lat", "start_lon"]].to_numpy(), days[["end_lat", "end_lon"]].to_numpy()
    # Many days have a speed of exactly 0. A network cannot make a spike, so it is spread over values below 0.
    speed = np.log(sog + SLOWEST_KN) - (sog == 0) * random.uniform(0, 1.5, len(sog))
    offset = np.arcsinh(wrapped(start - centres) / spreads)
    step_m = wrapped(end - start) * _metres_per_degree(start) + random.normal(0, 0.01, start.shape)
    length_m = np.linalg.norm(step_m, axis=1)
    share = np.minimum(length_m / reach_m(sog, hours), 0.98)
    # Nor can it make a thin ring, so the direction gets a random length.
    direction = step_m * (random.uniform(0.5, 1.5, len(sog)) / length_m)[:, None]
    return np.column_stack([speed + sog / 2, offset, np.sqrt(share), direction, np.sqrt(24 - hours)])


def _from_offsets(columns: np.ndarray, centres: np.ndarray, spreads: np.ndarray) -> pd.DataFrame:
    speed, offset, share, direction, unheard = np.split(columns, [1, 3, 4, 6], axis=1)
    # The inverse of log(sog) + sog / 2, which resolves both 0.01 from 0.1 knots and 12 from 15.
    sog = np.maximum(2 * wrightomega(speed[:, 0] + SLOWEST_KN / 2 - np.log(2)) - SLOWEST_KN, 0)
    hours = np.maximum(24 - unheard[:, 0] ** 2, 0)
    start = centres + np.sinh(offset) * spreads
    step_m = direction / np.linalg.norm(direction, axis=1, keepdims=True) * share**2 * reach_m(sog, hours)[:, None]
    end = start + step_m / _metres_per_degree(start)
    lats, lons = np.clip([start[:, 0], end[:, 0]], -90, 90), wrapped(np.array([start[:, 1], end[:, 1]]))
    return pd.DataFrame(np.column_stack([sog, *lats, *lons, hours]), columns=[*FEATURES, "hours"])


def _metres_per_degree(places: np.ndarray) -> np.ndarray:
    return DEGREE_M * np.column_stack([np.ones(len(places)), np.maximum(np.cos(np.radians(places[:, 0])), 0.01)])
