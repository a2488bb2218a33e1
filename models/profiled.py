"""Reports through the jobs' own tracker and profiles, as examples for training."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa

from models import degraded
from models.fleet import MIN_VESSELS, Fleet
from models.sample_settings import SampleSettings
from pipeline.engine.runner import windows_of
from pipeline.errors import UserError
from pipeline.places.gazetteer import Gazetteer
from pipeline.tracks.settings import TrackSettings
from pipeline.tracks.stopped import STOPPED_KN
from pipeline.units import HOUR_MS
from pipeline.vessels.evidence import pack, unpack
from pipeline.vessels.running import Profiles
from pipeline.vessels.slow import FASTEST_KN, HARBOUR, INSHORE

MOST_COPIES = 1500
"""Poorer copies of one feed and class."""
_KEEPS_LENGTH = 0.7
_UNMAPPED = 0.15
"""This share of the poorer copies is shown as if it kept near the shore, so that the waters alone decide nothing."""
_EARLIER_VERSIONS = 3
_RATE_BANDS_MIN = (2, 7, 25)


def versions_of(reports: pa.Table, trace_steps: int = 0) -> Iterator[tuple[np.ndarray, pd.DataFrame]]:
    """The evidence that the jobs would show the models, unpacked, with a row of facts for each version of a profile.

    `slow_h` are its slow hours at sea since the version before. It `is_spaced` if it is its track's last, or has about
    a half, a quarter or an eighth of that one's evidence.
    """
    for windows in windows_of(reports, TrackSettings()):
        copies = Profiles(Gazetteer(), trace_steps=trace_steps).advance(windows, np.ones(len(windows), bool))
        if not len(copies.windows):
            continue
        headers, motion = windows.headers[copies.windows], copies.profiles["motion"]
        facts = pd.DataFrame({"mmsi": headers["mmsi"], "track": headers["slot"], "steps": motion["steps"]})
        slow_h, tracks = pd.Series(copies.profiles["looked_min"] / 60), facts["track"]
        halvings = np.log2((facts.groupby("track")["steps"].transform("max") + 1) / (facts["steps"] + 1)).round()
        facts = facts.assign(
            slow_h=slow_h.groupby(tracks).diff().fillna(slow_h),
            moving=motion["moving"],
            age_ms=motion["fix_t"] - motion["origin_t"],
            is_last=~tracks.duplicated(keep="last"),
            is_spaced=~facts.assign(steps=halvings.clip(upper=_EARLIER_VERSIONS)).duplicated(keep="last"),
        )
        yield unpack(pack(copies.profiles, copies.traces)), facts


def sample(
    fleets: Sequence[Fleet],
    settings: SampleSettings,
    features_of: Callable[[np.ndarray], np.ndarray],
    most_vessels: int | None = None,
    wanted: str = "wants_type",
    every_version: bool = False,
    trace_steps: int = 0,
) -> tuple[np.ndarray, pd.DataFrame]:
    """Features of each feed's vessels as they were reported, and of poorer copies. `wanted` is a field of the evidence.

    The facts are those of `versions_of`, with `feed`, `label`, `length_m`, `ship_type`, `is_plain` and `interval_min`.
    """
    random, features, facts = np.random.default_rng(settings.seed), [], []
    for feed, fleet in enumerate(fleets):
        if (chosen := _chosen(fleet, settings.copies, most_vessels, random)).empty:
            continue
        is_poorer = ~chosen["is_plain"].to_numpy()
        reports, chosen["interval_min"] = degraded.copies(fleet.reports, chosen["mmsi"].to_numpy(), is_poorer, random)
        shown_m = chosen["length_m"].where(random.random(len(chosen)) < _KEEPS_LENGTH).to_numpy()
        is_unmapped = is_poorer & (random.random(len(chosen)) < _UNMAPPED)
        for evidence, versions in versions_of(reports, trace_steps):
            copy = versions.pop("mmsi").to_numpy() - degraded.FIRST_MMSI
            evidence["length_m"], at_sea = shown_m[copy], evidence["slow_min"][:, HARBOUR + 1 :]
            inshore = np.outer(at_sea.sum(axis=1), np.arange(at_sea.shape[1]) == INSHORE - HARBOUR - 1)
            at_sea[is_unmapped[copy]] = inshore[is_unmapped[copy]]
            if every_version:
                kept = (versions["slow_h"] > 0) | (evidence[wanted] & versions["is_spaced"])
            else:
                kept = evidence[wanted] & versions["is_last" if trace_steps else "is_spaced"]
            if kept.any():
                features.append(features_of(evidence[kept]))
                facts.append(versions.join(chosen.iloc[copy].reset_index(drop=True)).assign(feed=feed)[kept])
    if not facts:
        return np.zeros((0, 0), np.float32), pd.DataFrame(columns=["feed", "mmsi", "label"])
    return np.concatenate(features), pd.concat(facts, ignore_index=True)


def _chosen(fleet: Fleet, copies: int, most_vessels: int | None, random: np.random.Generator) -> pd.DataFrame:
    """A row for each copy to make. Vessels that are often slow get more, because they are the hard ones."""
    reports = fleet.reports.select(["mmsi", "sog", "length_m", "ship_type"]).to_pandas()
    reports["hour"] = fleet.reports["timestamp"].cast(pa.int64()).to_numpy() // HOUR_MS
    moving = reports[~(reports["sog"] < STOPPED_KN)]
    hours = moving.groupby("mmsi")["hour"].nunique()
    slow_h = moving[~(moving["sog"] >= FASTEST_KN)].groupby("mmsi")["hour"].nunique().reindex(hours.index, fill_value=0)
    lengths_m = reports[reports["length_m"] > 0].groupby("mmsi")["length_m"].last()
    types = reports.groupby("mmsi")["ship_type"].last()
    vessels = pd.DataFrame({"label": fleet.labels, "length_m": lengths_m, "ship_type": types})
    vessels = vessels.reindex(hours.index).reset_index(names="mmsi")
    parts = [vessels[:0].assign(is_plain=True)]
    for _, own in vessels.groupby("label"):
        weights = np.sqrt(slow_h[own["mmsi"]].to_numpy() + 1)
        plain = own.sample(min(most_vessels or len(own), len(own)), weights=weights, random_state=random)
        poorer = own.sample(min(copies * len(own), MOST_COPIES), replace=True, weights=weights, random_state=random)
        parts += [plain.assign(is_plain=True), poorer.assign(is_plain=False)]
    return pd.concat(parts, ignore_index=True)


def evened_by_rate(facts: pd.DataFrame, weights: pd.Series) -> pd.Series:
    """Factors on the weights that give each label the same share at every reporting rate."""
    band, label = np.searchsorted(_RATE_BANDS_MIN, facts["interval_min"]), facts["label"]
    expected = weights.groupby(band).transform("sum") * weights.groupby(label).transform("sum") / weights.sum()
    return expected / weights.groupby([band, label]).transform("sum")


def counted(fleets: Sequence[Fleet], facts: pd.DataFrame, classes: tuple[str, ...], needs: str) -> dict[str, int]:
    """How many vessels of each class gave an example. Refuses too few to train on."""
    names = facts.drop_duplicates(["feed", "mmsi"])["label"]
    counts = {name: int((names == name).sum()) for name in classes}
    if few := [f"{name} has {count}" for name, count in counts.items() if count < MIN_VESSELS]:
        inputs = ", ".join(name for fleet in fleets for name in fleet.inputs)
        raise UserError(
            f"In {inputs}, each class needs {MIN_VESSELS} vessels with {needs}, outside the fifth that is kept for "
            f"testing: {', '.join(few)}. Add vessels, or choose other classes."
        )
    return counts
