"""The paper's experiment (section 4.2): a few hundred windows a class, in five folds, beside the baselines."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import StratifiedGroupKFold

from models.activity import backbones, training
from models.activity.baselines import baselines, features_of
from models.activity.description import DEFAULT
from models.activity.evaluation import MISTAKES, Evaluation
from models.activity.examples import FOLDS, Examples, sample
from models.activity.labels import Labelled, LabelledReports
from models.activity.measures import Motion
from models.activity.scores import calibration_error, class_scores
from models.activity.settings import TrainingSettings
from pipeline.activity.images.track import track_images
from pipeline.errors import UserError
from pipeline.tracks.settings import TrackSettings
from pipeline.units import HOUR_MS


def cross_validate(
    reports: LabelledReports,
    window_h: float,
    per_class: int,
    settings: TrainingSettings,
    on_share: Callable[[float], None],
) -> Evaluation:
    """Unlike the paper's, the folds share no vessel, and no image is picked by eye."""
    batches = (_steady(batch, window_h) for batch in reports.batches(TrackSettings(window_h=window_h)))
    examples = sample(batches, reports, settings.windows_per_label, settings.seed).balanced(per_class, settings.seed)
    classes, truth = examples.classes, examples.truth
    if examples.facts["mmsi"].nunique() < FOLDS or np.bincount(truth).min() < FOLDS:
        raise UserError(
            f"Five folds need {FOLDS} vessels, and {FOLDS} windows a class that keep their label for hours."
        )
    if settings.network != DEFAULT:
        body = backbones.frozen_body(settings.network, settings.body_weights)
        images = len(examples) * (1 + settings.augmented_copies)
        cached = training.body_features(body, examples, settings, lambda count: on_share(0.75 * count / images))
    features = features_of(Motion(examples.windows))
    probabilities, answers = np.zeros((len(examples), len(classes))), []
    folds = StratifiedGroupKFold(FOLDS, shuffle=True, random_state=settings.seed)
    for known, asked in folds.split(truth, truth, examples.facts["mmsi"]):
        if settings.network == DEFAULT:
            probabilities[asked] = _by_default(examples, known, asked, window_h, settings)
        else:
            head = training.train_head(cached[:, known], truth[known], len(classes), settings)
            probabilities[asked] = np.asarray(head(cached[0, asked]))
        answers.append(
            pd.DataFrame(baselines(features.iloc[known], truth[known], features.iloc[asked], classes), asked)
        )
        on_share((1 if settings.network == DEFAULT else 0.25) / FOLDS)
    said = pd.concat(answers).sort_index().dropna(axis=1)
    said.insert(0, "model", probabilities.argmax(axis=1))
    scores: dict[str, Any] = {
        "model": f"{settings.network}, in {FOLDS} folds",
        "labels": reports.settings.origin,
        "vessels": examples.facts["mmsi"].nunique(),
        "calibration_error": calibration_error(truth, probabilities),
        "methods": {name: class_scores(truth, said[name].to_numpy(), classes) for name in said},
    }
    rows = pd.DataFrame({"mmsi": examples.windows.headers["mmsi"], "t": examples.windows.last_points["t"]})
    rows = rows.assign(label=truth, said=said["model"], confidence=probabilities.max(axis=1))
    mistakes = rows[rows["said"] != truth].nlargest(MISTAKES, "confidence")
    return Evaluation(
        scores, classes, truth, probabilities, mistakes, examples.windows.select(mistakes.index.to_numpy())
    )


def _steady(batch: Labelled, window_h: float) -> Labelled:
    """The paper cut tracks by activity. Keep the windows whose label has held for at least half their length."""
    label, times = batch.facts["label"], pd.Series(batch.windows.last_points["t"])
    run = ((label.diff() != 0) | (pd.Series(batch.windows.headers["slot"]).diff() != 0)).cumsum()
    steady = times - times.groupby(run).transform("first") >= window_h * HOUR_MS / 2
    return replace(batch, facts=batch.facts.assign(label=label.where(steady, 0)))


def _by_default(
    examples: Examples, known: np.ndarray, asked: np.ndarray, window_h: float, settings: TrainingSettings
) -> np.ndarray:
    even = replace(examples, facts=examples.facts.assign(weight=1.0))
    network = training.train_default(even.select(known), even.select(known[:0]), window_h, settings, lambda loss: None)
    return np.asarray(network(list(track_images(examples.windows.select(asked), window_h))))
