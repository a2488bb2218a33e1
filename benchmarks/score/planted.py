"""Accidents planted in real tracks. A stretch is interpolated to one position a second, changed, and sampled again."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from pipeline.places.shore import shore_m
from pipeline.units import DEGREE_M, KNOT_M_PER_S

_KEPT = ["ship_type", "length", "beam", "nav_status"]
_FIRST_MMSI, _MOST, _FIX_ERROR_M = 211_000_000, 100, 3.0


@dataclass(frozen=True)
class Stretch:
    first: pd.Series
    """The report that it starts with."""
    at: np.ndarray
    """For each second, metres east of that, with north as the imaginary part."""
    heading: np.ndarray

    def reports(self, mmsi: int, every_s: int, rng: np.random.Generator) -> pd.DataFrame:
        seconds = np.arange(rng.integers(every_s), len(self.at), every_s)
        way = np.gradient(self.at)[seconds]
        at = self.at[seconds] + rng.normal(0, _FIX_ERROR_M, (len(seconds), 2)) @ [1, 1j]
        return pd.DataFrame(
            {
                "mmsi": mmsi,
                "timestamp": self.first["timestamp"] + pd.to_timedelta(seconds + rng.random(len(seconds)) * 2, "s"),
                "lat": self.first["lat"] + at.imag / DEGREE_M,
                "lon": self.first["lon"] + at.real / DEGREE_M / np.cos(np.radians(self.first["lat"])),
                "sog": np.round(np.abs(way) / KNOT_M_PER_S, 1),
                "cog": np.round(90 - np.angle(way, deg=True), 1) % 360,
                "heading": self.heading[seconds].round() % 360,
                **self.first.reindex(_KEPT).dropna().to_dict(),
            }
        )


Plant = Callable[[pd.DataFrame, np.random.Generator], Iterator[tuple[int, list[Stretch]]]]
"""Gives the second at which each accident begins, and its ships."""


def planted(plant: Plant, ships: pd.DataFrame, every_s: int, seed: int) -> tuple[pd.DataFrame, pd.Series]:
    """The reports, and when each accident began, by the MMSI that its first ship is given."""
    tracks, began, sampling = [], {}, np.random.default_rng(seed + 1)
    for number, (second, stretches) in zip(range(_MOST), plant(ships, np.random.default_rng(seed)), strict=False):
        mmsi = _FIRST_MMSI + 2 * number
        began[mmsi] = stretches[0].first["timestamp"] + pd.Timedelta(seconds=second)
        tracks += [each.reports(mmsi + side, every_s, sampling) for side, each in enumerate(stretches)]
    return pd.concat(tracks) if tracks else pd.DataFrame(), pd.Series(began)


def stops(ships: pd.DataFrame, rng: np.random.Generator) -> Iterator[tuple[int, list[Stretch]]]:
    """From 8 knots or more, a ship is brought up in 15 to 75 seconds, as by a soft or a hard bottom."""
    for stretch in _stretches(ships, ships["sog"].between(8, 25), 3600, 300, 0, rng):
        second, seconds = rng.integers(1800, 2400), np.arange(len(stretch.at))
        sailed_s = np.clip(1 - (seconds - second) / rng.uniform(15, 75), 0, 1).cumsum() - 1
        heading = stretch.heading[sailed_s.astype(int)]
        yield second, [replace(stretch, at=np.interp(sailed_s, seconds, stretch.at), heading=heading)]


def drags(ships: pd.DataFrame, rng: np.random.Generator) -> Iterator[tuple[int, list[Stretch]]]:
    """A ship goes on swinging as it did, while its anchor comes 1.2 to 2.5 km astern at 0.5 to 2 knots."""
    at_anchor = ships["sog"] < 1
    if "nav_status" in ships:
        at_anchor &= ships["nav_status"] == 1
    for stretch in _stretches(ships, at_anchor, 6 * 3600, 1200, 600, rng):
        if 30 < np.abs(stretch.at).max() < 700:  # neither made fast nor adrift
            second = rng.integers(2 * 3600, 3 * 3600)
            bow_deg = np.nan_to_num(stretch.heading[second], nan=rng.uniform(0, 360)) + rng.uniform(-30, 30)
            dragged_m = (np.arange(len(stretch.at)) - second) * rng.uniform(0.5, 2) * KNOT_M_PER_S
            astern = -np.exp(1j * np.radians(90 - bow_deg)) * np.clip(dragged_m, 0, rng.uniform(1200, 2500))
            yield second, [replace(stretch, at=stretch.at + astern)]


def near_collisions(ships: pd.DataFrame, rng: np.random.Generator) -> Iterator[tuple[int, list[Stretch]]]:
    """A second ship's track is turned and moved to pass within 80 m, on any course. Half of them turn hard."""
    stretches, second = _stretches(ships, ships["sog"].between(8, 25), 1800, 300, 3000, rng), 900
    for one, other in zip(stretches, stretches, strict=False):
        turned = np.clip((np.arange(len(other.at)) - second + 45) / 90, 0, 1) * rng.choice([0, 0, -0.7, 0.7])
        way, own_way = np.gradient(other.at) * np.exp(1j * turned), np.gradient(one.at)[second]
        way *= np.exp(1j * (np.angle(own_way / way[second]) + np.radians(rng.uniform(20, 340))))
        closing, at = way[second] - own_way, way.cumsum()
        at += one.at[second] - at[second] + 1j * closing / abs(closing) * rng.uniform(-80, 80)
        first = other.first.copy()
        first[["timestamp", "lat", "lon"]] = one.first[["timestamp", "lat", "lon"]]
        yield second, [one, Stretch(first, at, 90 - np.angle(way, deg=True) + 0 * other.heading)]


def _stretches(
    ships: pd.DataFrame,
    holds: pd.Series,
    seconds: int,
    longest_step_s: int,
    offshore_m: float,
    rng: np.random.Generator,
) -> Iterator[Stretch]:
    """Of unbroken runs in which something holds, in random order, and at most three of a vessel."""
    t = (ships["timestamp"] - ships["timestamp"].min()).dt.total_seconds()
    run = ((ships["mmsi"].diff() != 0) | (t.diff() > longest_step_s) | ~holds).cumsum()[holds]
    spans = t[holds].groupby(run).agg(np.ptp)
    chosen = ships["mmsi"][holds].groupby(run).first()[rng.permutation(spans.index[spans > seconds])]
    for number in chosen.groupby(chosen, sort=False).head(3).index:
        own = ships.loc[run.index[run == number]]
        own_t = t[own.index].to_numpy()
        own = own[own_t >= own_t[rng.integers(np.searchsorted(own_t, own_t[-1] - seconds))]]
        first, since_s, grid = own.iloc[0], t[own.index] - t[own.index[0]], np.arange(seconds)
        if shore_m(first["lat"], first["lon"])[0] >= offshore_m:
            east, north = (own["lon"] - first["lon"]) * np.cos(np.radians(first["lat"])), own["lat"] - first["lat"]
            # Reports' stamps are some seconds out, which would show as leaps in speed.
            at = np.interp(grid, since_s, (east + 1j * north) * DEGREE_M)
            at = np.convolve(np.pad(at, 90, "reflect", reflect_type="odd"), np.ones(181) / 181, "valid")
            heading = own["heading"].where(own["heading"] < 360) if "heading" in own else own["lat"] * np.nan
            yield Stretch(first, at, np.interp(grid, since_s, np.unwrap(heading, period=360)))
