"""Scores a model on labelled reports: against the labels, the baselines, poorer feeds and the fishing targets."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from models.activity.augment import compacted, joined, median_kn, thinned, without
from models.activity.baselines import baselines, features_of
from models.activity.classifier import ActivityModel
from models.activity.examples import fold_of
from models.activity.labels import NOT_FISHING, Labelled, LabelledReports
from models.activity.measures import STILL_KN
from models.activity.rules import FISHING_KN, WORKING_SHIP_TYPES
from models.activity.scores import SERVED, calibration_error, class_scores
from pipeline.errors import UserError
from pipeline.tracks.batches import Windows
from pipeline.tracks.settings import TrackSettings
from pipeline.units import MINUTE_MS

Serve = Callable[[pa.Table], pd.DataFrame]
"""From reports to the `activities` that the jobs would write, with times in milliseconds."""

MISTAKES = 24
_WAYS = ("said", "served", "served_untyped")
_VARIANTS = {
    "served": SERVED,
    "thinned": "thinned to one report in 10 minutes",
    "no_heading": "without heading",
    "bare": "without speed, course and heading",
}


@dataclass(frozen=True)
class Evaluation:
    scores: dict[str, Any]
    classes: tuple[str, ...]
    """The model's, then any that only the labels have."""
    truth: np.ndarray
    probabilities: np.ndarray
    """Of the labelled windows, from motion alone."""
    mistakes: pd.DataFrame
    mistaken_windows: Windows
    """The most confident mistake of each vessel, worst first."""


def evaluate(
    model: ActivityModel, reports: LabelledReports, vessels: np.ndarray, serve: Serve, on_vessels: Callable[[int], None]
) -> Evaluation:
    """Scores `vessels`. The baselines learn from the other vessels of the same reports."""
    classes = (*model.classes, *(name for name in reports.classes if name not in (*model.classes, NOT_FISHING)))
    index_of = {1 << bit: classes.index(name) for bit, name in enumerate(reports.classes) if name in classes}
    lessons, results, mistaken = [], [], []
    for batch in reports.batches(TrackSettings(window_h=model.window_h), on_vessels=on_vessels):
        rows = pd.concat([batch.facts, features_of(batch.motion)], axis=1)
        for name in ("label", "stated"):
            rows[name] = rows[name].map(index_of).fillna(-1).astype(int)
        lessons.append(rows[rows["label"] >= 0])
        tested = rows["mmsi"].isin(vessels).to_numpy()
        if tested.any():
            results.append(_tried(model, batch, rows, tested))
            worst = _worst(results[-1])
            mistaken.append((worst, compacted(batch.windows.select(worst.index.to_numpy()))))
    if not results:
        raise UserError("None of these vessels has enough reports for a label. Try --vessels all.")
    rows = pd.concat(results, ignore_index=True)
    # The status is what is scored against, so the jobs are not shown it.
    shown = reports.of_vessels(vessels).drop_columns("nav_status")
    rows["served"] = rows["served_untyped"] = _as_served(rows, serve(shown), classes)
    if rows["ship_type"].any():
        rows["served_untyped"] = _as_served(rows, serve(shown.drop_columns("ship_type")), classes)
    scored = rows[rows["label"] >= 0]
    scores: dict[str, Any] = {"model": model.name, "labels": reports.settings.origin, "vessels": rows["mmsi"].nunique()}
    probabilities = scored[[f"p_{name}" for name in model.classes]].to_numpy()
    if len(scored):
        scores["labelled_vessels"] = scored["mmsi"].nunique()
        scores["calibration_error"] = calibration_error(scored["label"].to_numpy(), probabilities)
        scores["methods"] = _methods(rows, pd.concat(lessons), classes, reports.sources)
    if "fishing" in model.classes:
        scores["fishing"] = _fishing(rows, model.classes.index("fishing"))
    if not len(scored) and not scores.get("fishing"):
        raise UserError(f"No window of these vessels has a label from {reports.settings.origin}. {reports.HINT}")
    waits_min = rows.groupby(["mmsi", "track_start"])["t"].min().reset_index().eval("t - track_start") / MINUTE_MS
    scores["first_label"] = {"median_min": waits_min.median(), "within_30_min": (waits_min <= 30).mean()}
    mistakes = pd.concat([worst for worst, _ in mistaken], ignore_index=True).nlargest(MISTAKES, "confidence")
    windows = joined([part for _, part in mistaken]).select(mistakes.index.to_numpy())
    return Evaluation(scores, classes, scored["label"].to_numpy(), probabilities, mistakes, windows)


def _as_served(rows: pd.DataFrame, activities: pd.DataFrame, classes: tuple[str, ...]) -> np.ndarray:
    labels = activities.drop_duplicates(["mmsi", "timestamp"]).set_index(["mmsi", "timestamp"])["activity"]
    return pd.Index(classes).get_indexer(labels.reindex(pd.MultiIndex.from_frame(rows[["mmsi", "t"]])))


def _tried(model: ActivityModel, batch: Labelled, rows: pd.DataFrame, tested: np.ndarray) -> pd.DataFrame:
    windows = compacted(batch.windows.select(tested))
    labels = model.predict(windows)
    rows = rows[tested].assign(
        said=labels.index,
        confidence=labels.confidence,
        moving=batch.motion.moving[tested],
        median_kn=median_kn(windows),
        t=windows.last_points["t"],
        track_start=windows.headers["track_start"],
        ship_type=windows.headers["ship_type"],
        **{f"p_{name}": labels.probabilities[:, index] for index, name in enumerate(model.classes)},
    )
    labelled = (rows["label"] >= 0).to_numpy()
    windows = compacted(windows.select(labelled))
    for name, poorer in (
        ("thinned", thinned(windows, 10 * MINUTE_MS)),
        ("no_heading", without(windows, speed=False, heading=True)),
        ("bare", without(windows, speed=True, heading=True)),
    ):
        rows[name] = -1
        rows.loc[labelled, name] = model.predict(poorer).index
    return rows


def _worst(rows: pd.DataFrame) -> pd.DataFrame:
    wrong = rows[(rows["label"] >= 0) & (rows["said"] != rows["label"])]
    return wrong.sort_values("confidence", ascending=False).drop_duplicates("mmsi").head(MISTAKES)


def _methods(rows: pd.DataFrame, lessons: pd.DataFrame, classes: tuple[str, ...], sources: list[str]) -> dict[str, Any]:
    scored, stated = rows[rows["label"] >= 0], rows[rows["stated"] >= 0]

    def score(part: pd.DataFrame, said: str = "said", truth: str = "label") -> dict[str, Any]:
        return class_scores(part[truth].to_numpy(), part[said].to_numpy(), classes)

    methods = {"model": score(scored)} | {title: score(scored, name) for name, title in _VARIANTS.items()}
    if len(stated) > len(scored):
        methods["served, with the labels that the speed contradicts"] = score(stated, "served", "stated")
    if 1 < len(sources) <= 12:
        methods |= {
            f"served, only {sources[source].rpartition('/')[2]}": score(part, "served")
            for source, part in scored.groupby("source")
        }
    lessons = lessons[lessons["label"].isin(scored["label"])]
    taught, answers = tuple(classes[index] for index in np.unique(scored["label"])), []
    indices = np.append(np.unique(scored["label"]), -1)
    for fold, asked in scored.groupby(fold_of(scored["mmsi"].to_numpy())):
        known = lessons[fold_of(lessons["mmsi"].to_numpy()) != fold]
        said = baselines(known, indices[:-1].searchsorted(known["label"]), asked, taught)
        answers.append(pd.DataFrame({name: indices[found] for name, found in said.items()}, asked.index))
    answered = pd.concat(answers).dropna(axis=1)
    return methods | {name: score(scored.join(answered), name) for name in answered}


def _fishing(rows: pd.DataFrame, fishing: int) -> dict[str, Any]:
    """The share of windows that are called fishing, in groups where it should be low or high."""
    others, fleet = rows["ship_type"].isin(WORKING_SHIP_TYPES) & ~rows["fishing_vessel"], rows["fishing_vessel"]
    groups = {
        "tugs, passenger, cargo, tankers: moving now": others & rows["moving"],
        "tugs, passenger, cargo, tankers: median 1 kn or more": others & (rows["median_kn"] >= STILL_KN),
        "fishing vessels: 1 to 5.5 kn now": fleet & rows["moving"] & rows["now_kn"].between(*FISHING_KN),
        "fishing vessels: median 1 to 5.5 kn": fleet & rows["median_kn"].between(*FISHING_KN),
        "column `fishing` is true": rows["published"] == 1,
        "column `fishing` is false": rows["published"] == 0,
    }
    return {
        title: {"windows": int(group.sum())} | {name: float((rows[name][group] == fishing).mean()) for name in _WAYS}
        for title, group in groups.items()
        if group.any()
    }
