"""From reports with a gear to a model folder."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from models.activity.description import check_classes
from models.families import fitted
from models.families.folder import write_folder
from models.families.served import FAMILIES, strangeness
from models.fleet import Fleet
from models.gear.classifier import KIND, features_of
from models.gear.settings import NETWORKS, TREES, GearSettings
from models.profiled import counted, sample
from pipeline.state.arrays import Arrays
from pipeline.units import DAY_MS
from pipeline.vessels.evidence import trace_of
from pipeline.vessels.features import PLACE_VALUES
from pipeline.vessels.running import GEAR_AFTER_STEPS
from pipeline.vessels.slices import slices_of
from pipeline.vessels.update import TRACE_STEPS

EARLY_MS, EARLY_SHARE = 3 * DAY_MS, 0.2
"""Of versions younger than this, only this share is kept: enough to learn early answers, and no drag on late ones."""
EXCERPTS, WAVES = 7, 48
STRANGE_SHARE = 0.005
"""Of vessels with a known gear, this share is given up as `other`."""


def train(fleets: Sequence[Fleet], settings: GearSettings, folder: Path) -> dict[str, int]:
    """On the vessels outside the test fold. Gives the number used of each gear."""
    gears = tuple(sorted({gear for fleet in fleets for gear in fleet.labels}))
    check_classes(gears)
    fleets = [fleet.part(settings.test_fold, test=False) for fleet in fleets]
    is_network = settings.family in NETWORKS
    # The paper's networks, and models of one region, learn from the tracks as they are.
    sampled = replace(settings, copies=0) if is_network or settings.position else settings
    evidence, facts = sample(fleets, sampled, np.copy, wanted="wants_gear", trace_steps=TRACE_STEPS * is_network)
    vessels = counted(fleets, facts, gears, "two hours of reports")
    lots = np.random.default_rng(settings.seed).random(len(facts))
    kept = facts["is_last"] | (facts["age_ms"] >= EARLY_MS) | (lots < EARLY_SHARE)
    evidence, facts = evidence[kept], facts[kept]
    labels = pd.Index(gears).get_indexer(facts["label"])
    if is_network:
        arrays = _fit_network(evidence, labels, settings)
    else:
        arrays = _fit_members(evidence["motion"], facts["mmsi"].to_numpy(), labels, settings)
    about = {"inputs": [name for fleet in fleets for name in fleet.inputs], "vessels": vessels}
    write_folder(folder, KIND, arrays, {"classes": gears, "settings": asdict(settings), "training": about})
    return vessels


def _fit_members(motion: np.ndarray, mmsis: np.ndarray, labels: np.ndarray, settings: GearSettings) -> Arrays:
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
    features = features_of(motion, settings.position, claims)
    arrays = fitted.fit(features, labels, {name: members[name][1] for name in chosen}, claims, settings.seed)
    if claims:
        arrays["strange_above"] = np.array([_strange_above(features, mmsis)], np.float32)
    shares = np.array([members[name][0] for name in chosen], np.float32)
    return arrays | {"shares": shares / shares.sum()}


def _strange_above(features: np.ndarray, mmsis: np.ndarray) -> float:
    """Of vessels that the components were not fitted to: a few vessels' own components explain them wholly."""
    held_out = np.unique(mmsis, return_inverse=True)[1] % 5 == 0
    others = fitted.fit(features[~held_out], np.zeros((~held_out).sum(), int), {}, True, 0)
    return float(np.quantile(strangeness(features[held_out], others), 1 - STRANGE_SHARE))


def _fit_network(evidence: np.ndarray, labels: np.ndarray, settings: GearSettings) -> Arrays:
    from models.gear import network

    views = views_of([trace_of(record) for record in evidence], settings)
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
