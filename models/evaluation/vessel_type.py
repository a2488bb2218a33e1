"""Scores a vessel type model through the pipeline's own rows, and draws the paper's self-organising map."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from minisom import MiniSom

from models.evaluation.confusion import draw_confusion, vessel_scores
from models.evaluation.rows import latest, vessel_rows
from models.fleet import Fleet
from models.profiled import versions_of
from models.serving import ServedModels
from models.vessel_type.scores import (
    ENOUGH_MOVING,
    ENOUGH_REPORTS,
    MEMBERSHIPS,
    sensitivity_and_specificity,
    swap_scores,
    with_enough_reports,
)
from pipeline.errors import UserError
from pipeline.vessels.features import paper_profile
from pipeline.vessels.table import CLAIM
from pipeline.vessels.vessel_types import FIRST_CODES, VESSEL_TYPES

MAP_SIDE = 15
MAP_STEPS = 10_000


def judged(fleet: Fleet) -> Fleet:
    enough = with_enough_reports(fleet.reports)
    if enough.empty:
        raise UserError(
            f"No vessel of {', '.join(fleet.inputs)} has {ENOUGH_REPORTS} reports, {ENOUGH_MOVING} of them moving."
        )
    return fleet.only(enough)


def evaluate(models: ServedModels, fleet: Fleet, folder: Path) -> dict[str, Any]:
    """The pipeline runs once for each type, with every vessel declaring it."""
    model, names = models.profiler.vessel_type, fleet.labels
    marked_last, marked_ever = [], []
    for code in FIRST_CODES:
        (rows,) = vessel_rows(fleet.reports, models, declare=code)
        last = latest(rows, names.index)  # the same each time, but for what follows from the declaration
        marked_last.append(last["mismatch"].eq(True))
        marked_ever.append(names.index.isin(rows["mmsi"][rows["mismatch"].eq(True)]))
    truth = pd.Index(VESSEL_TYPES).get_indexer(names)
    draw_confusion(names, last["vessel_type"], folder / "confusion.png")
    return {
        "model": model.name,
        "activity_model": models.name,
        "memberships": _one_at_a_time(last[MEMBERSHIPS].to_numpy() >= CLAIM, truth),
        "vessel_type_column": _one_at_a_time(
            last["vessel_type"].to_numpy()[:, None] == np.array(VESSEL_TYPES, object), truth
        ),
        "six_way": vessel_scores(names, last["vessel_type"]),
        "claimed_by": last["claimed_by"].value_counts(normalize=True).to_dict(),
        "mismatch": swap_scores(np.transpose(marked_last), np.transpose(marked_ever), truth),
        "chosen": model.chosen,
        "cross_validation": model.comparison,
    }


def _one_at_a_time(claims: np.ndarray, truth: np.ndarray) -> dict[str, Any]:
    pairs = sensitivity_and_specificity(claims, truth)[:, np.unique(truth)]
    classes = {
        VESSEL_TYPES[kind]: {"sensitivity": found, "specificity": spared, "mean": (found + spared) / 2}
        for kind, (found, spared) in zip(np.unique(truth), pairs.T.tolist(), strict=True)
    }
    return {"mean": float(pairs.mean()), "classes": classes}


def draw_map(fleet: Fleet, path: Path) -> None:
    """The paper's figure 7: a 15 x 15 map of the 67-value profiles, learnt without labels, with each cell's types."""
    parts = [(each, facts["mmsi"], each["wants_type"] & facts["is_last"]) for each, facts in versions_of(fleet.reports)]
    if not (parts := [(each["motion"][last], mmsis[last]) for each, mmsis, last in parts if last.any()]):
        return
    profiles = np.sqrt(np.nan_to_num(np.concatenate([paper_profile(motion) for motion, _ in parts])))
    profiles = np.clip((profiles - profiles.mean(axis=0)) / (profiles.std(axis=0) + 1e-6), -4, 4)
    kinds = pd.Index(VESSEL_TYPES).get_indexer(fleet.labels[np.concatenate([mmsis for _, mmsis in parts])])
    som = MiniSom(MAP_SIDE, MAP_SIDE, profiles.shape[1], sigma=3, random_seed=0)
    som.random_weights_init(profiles)
    som.train(profiles, MAP_STEPS, random_order=True)
    counts = np.zeros((MAP_SIDE, MAP_SIDE, len(VESSEL_TYPES)))
    for profile, kind in zip(profiles, kinds, strict=True):
        counts[(*som.winner(profile), kind)] += 1

    figure = Figure((8, 8.4), layout="constrained")
    axes, colours = figure.subplots(), colormaps["tab10"](range(len(VESSEL_TYPES)))
    x, y = np.nonzero(totals := counts.sum(axis=2))
    shares = counts[x, y] / totals[x, y, None]
    side = 0.3 + 0.62 * np.sqrt(totals[x, y] / totals.max())
    for kind, colour in enumerate(colours):
        bottom = y + side * (shares[:, :kind].sum(axis=1) - 0.5)
        axes.bar(x, side * shares[:, kind], side, bottom, color=colour)
    limits = (-0.6, MAP_SIDE - 0.4)
    title = f"Self-organising map of {len(kinds):,} profiles. A larger square holds more vessels."
    axes.set(xlim=limits, ylim=limits, xticks=[], yticks=[], aspect="equal", title=title)
    keys = [Patch(color=colour, label=name) for name, colour in zip(VESSEL_TYPES, colours, strict=True)]
    figure.legend(handles=keys, loc="outside lower center", ncols=len(keys), frameon=False)
    figure.savefig(path, dpi=110)
