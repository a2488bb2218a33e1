"""From reports with a gear to a model folder."""

from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from models.activity.description import check_classes
from models.degraded import later_part
from models.families import fitted
from models.families.folder import write_folder
from models.families.served import FAMILIES, strangeness
from models.fleet import Fleet
from models.gear.classifier import KIND, features_of
from models.gear.settings import NETWORKS, TREES, GearSettings
from models.profiled import Examples, examples_of
from pipeline.state.arrays import Arrays
from pipeline.units import DAY_MS
from pipeline.vessels.evidence import trace_of
from pipeline.vessels.features import PLACE_VALUES
from pipeline.vessels.running import GEAR_AFTER_STEPS
from pipeline.vessels.slices import slices_of
from pipeline.vessels.update import TRACE_STEPS

LONG_MS = 7 * DAY_MS
"""A longer track is also shown from a later start, as if it were another vessel's."""
EARLY_MS, EARLY_SHARE = 3 * DAY_MS, 0.2
"""Of versions younger than this, only this share is kept: enough to learn early answers, and no drag on late ones."""
EXCERPTS, WAVES = 7, 48
STRANGE_SHARE = 0.005
"""Of vessels with a known gear, this share is given up as `other`."""


def train(fleet: Fleet, settings: GearSettings, folder: Path) -> dict[str, int]:
    """On the vessels outside the test fold. Gives the number used of each gear."""
    gears = tuple(sorted(set(fleet.labels)))
    check_classes(gears)
    fleet = fleet.part(settings.test_fold, test=False)
    is_network = settings.family in NETWORKS
    views = [fleet.reports]
    if not is_network:
        views.append(later_part(fleet.reports, LONG_MS, np.random.default_rng(settings.seed)))
    parts = [part for view in views for part in examples_of(view, "wants_gear", TRACE_STEPS if is_network else 0)]
    vessels = fleet.counted([part.mmsi for part in parts], gears, "two hours of reports")
    examples = Examples.joined(parts)
    parts.clear()
    motion, lots = examples.records["motion"], np.random.default_rng(settings.seed).random(len(examples))
    examples = examples.select(
        examples.is_last | (motion["fix_t"] - motion["origin_t"] >= EARLY_MS) | (lots < EARLY_SHARE)
    )
    labels = pd.Index(gears).get_indexer(fleet.labels[examples.mmsi])
    arrays = (_fit_network if is_network else fit_members)(examples, labels, settings)
    about = {"inputs": fleet.inputs, "vessels": vessels}
    write_folder(folder, KIND, arrays, {"classes": gears, "settings": asdict(settings), "training": about})
    return vessels


def fit_members(examples: Examples, labels: np.ndarray, settings: GearSettings) -> Arrays:
    members: dict[str, tuple[float, Callable[[fitted.Task], Arrays]]]
    if settings.position:
        fine = partial(fitted.trees, rounds=300, max_bin=255, num_leaves=31, max_depth=8)
        members = {"trees": (1, fine), "forest": (1, partial(fitted.forest, last_features=2 * PLACE_VALUES, size=100))}
    else:
        members = {
            "trees": (2, partial(fitted.trees, rounds=400, learning_rate=0.05, num_leaves=31, max_depth=7)),
            "deep": (1, partial(fitted.networks, hidden=(128, 32), epochs=24)),
            "radial": (1, fitted.radial),
        }
    chosen = [name for name in FAMILIES if name in members and (settings.family != TREES or name == TREES)]
    claims = not settings.position
    features = features_of(examples.records["motion"], settings.position, claims)
    arrays = fitted.fit(features, labels, {name: members[name][1] for name in chosen}, claims, settings.seed)
    if claims:
        arrays["strange_above"] = np.array([_strange_above(features, examples.mmsi)], np.float32)
    shares = np.array([members[name][0] for name in chosen], np.float32)
    return arrays | {"shares": shares / shares.sum()}


def _strange_above(features: np.ndarray, mmsis: np.ndarray) -> float:
    """Of vessels that the components were not fitted to: a few vessels' own components explain them wholly."""
    held_out = np.unique(mmsis, return_inverse=True)[1] % 5 == 0
    others = fitted.fit(features[~held_out], np.zeros((~held_out).sum(), int), {}, True, 0)
    return float(np.quantile(strangeness(features[held_out], others), 1 - STRANGE_SHARE))


def _fit_network(examples: Examples, labels: np.ndarray, settings: GearSettings) -> Arrays:
    from models.gear import network

    views = views_of([trace_of(record) for record in examples.records], settings)
    waves = WAVES if settings.position and not settings.as_published else 0
    return network.fit(settings.family, views, labels, settings.epochs, settings.seed, waves)


def views_of(traces: list[np.ndarray], settings: GearSettings) -> np.ndarray:
    """The slices of each whole trace, and of excerpts, so that a network cannot learn the traces by heart."""
    random, views = np.random.default_rng(settings.seed), [traces]
    for _ in range(0 if settings.as_published else EXCERPTS):
        lengths = [max(int(len(trace) * random.uniform(0.4, 1)), GEAR_AFTER_STEPS) for trace in traces]
        starts = [
            random.integers(max(len(trace) - length, 0) + 1) for trace, length in zip(traces, lengths, strict=True)
        ]
        views.append([trace[at : at + length] for trace, at, length in zip(traces, starts, lengths, strict=True)])
    return np.array([[slices_of(trace, settings.slices, settings.position) for trace in view] for view in views])
