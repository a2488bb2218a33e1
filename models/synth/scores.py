"""The paper's measures of synthetic vessel-days, and a Gaussian mixture to compare with."""

import warnings
from collections.abc import Mapping
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.spatial import KDTree
from sdmetrics.column_pairs import CorrelationSimilarity
from sdmetrics.errors import ConstantInputError
from sdmetrics.single_column import BoundaryAdherence, KSComplement
from sdmetrics.single_table import NewRowSynthesis
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import f1_score
from sklearn.mixture import GaussianMixture
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

from pipeline.traffic.synth.days import FEATURES, UNDER_WAY_KN, displacement_m, on_sphere, reach_m

NEW_ROW_SAMPLE = 200
"""SDMetrics runs a query for each row that it checks."""
MIXTURE_SIZES = (1, 2, 4, 8, 16, 32, 64)


def likeness(days: pd.DataFrame, training: pd.DataFrame, unseen: pd.DataFrame) -> dict[str, float]:
    """How like one type's real days some other days are."""
    shapes = {name: KSComplement.compute(training[name], days[name]) for name in FEATURES}
    apart_m, moving = displacement_m(days), days["avg_sog"].to_numpy() >= UNDER_WAY_KN
    starts = KDTree(on_sphere(training["start_lat"], training["start_lon"]))
    return {
        **{f"column shape, {name}": score for name, score in shapes.items()},
        "column shapes": float(np.mean(list(shapes.values()))),
        # For real days, this is what the training days score against the unseen ones.
        "column shapes on unseen vessels": column_shapes(training if days is unseen else days, unseen),
        "pair trends": _pair_trends(training, days),
        "boundary adherence": float(np.mean([BoundaryAdherence.compute(training[n], days[n]) for n in FEATURES])),
        "copied rows": len(days[FEATURES].merge(training[FEATURES].drop_duplicates())),
        "new rows, at 1 % tolerance": _new_rows(training, days),
        "start to nearest training start, median m": _median(
            starts.query(on_sphere(days["start_lat"], days["start_lon"]))[0]
        ),
        "end within reach of start": float(np.mean(apart_m <= reach_m(days["avg_sog"]))),
        "start to end under 0.1 kn, median m": _median(apart_m[days["avg_sog"].to_numpy() < 0.1]),
        "start to end over 3 kn, median km": _median(apart_m[moving]) / 1000,
    }


def column_shapes(days: pd.DataFrame, real: pd.DataFrame) -> float:
    return float(np.mean([KSComplement.compute(real[name], days[name]) for name in FEATURES]))


def _median(values: np.ndarray) -> float:
    return float(np.median(values)) if len(values) else np.nan


def _pair_trends(real: pd.DataFrame, days: pd.DataFrame) -> float:
    scores = []
    for pair in map(list, combinations(FEATURES, 2)):
        try:
            scores.append(CorrelationSimilarity.compute(real[pair], days[pair]))
        except ConstantInputError:
            continue  # A column that never varies has no correlation.
    return float(np.mean(scores)) if scores else np.nan


def _new_rows(real: pd.DataFrame, days: pd.DataFrame) -> float:
    metadata = {"columns": {name: {"sdtype": "numerical"} for name in FEATURES}}
    return float(NewRowSynthesis.compute(real[FEATURES], days[FEATURES].head(NEW_ROW_SAMPLE), metadata))


def efficacy(days: pd.DataFrame, unseen: pd.DataFrame, seed: int) -> pd.DataFrame:
    """F1 of the paper's three classifiers of vessel type, trained on `days` and tested on unseen real vessels."""
    classifiers = {
        "decision tree": DecisionTreeClassifier(max_depth=7, random_state=seed),
        "random forest": RandomForestClassifier(20, random_state=seed),
        "MLP": make_pipeline(StandardScaler(), MLPClassifier((8, 10, 8), max_iter=800, random_state=seed)),
    }
    types, scores = sorted(set(unseen["vessel_type"])), {}
    for name, classifier in classifiers.items():
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            predicted = classifier.fit(days[FEATURES], days["vessel_type"]).predict(unseen[FEATURES])
        each = f1_score(unseen["vessel_type"], predicted, labels=types, average=None, zero_division=0)
        scores[name] = {"macro": float(each.mean()), **dict(zip(types, each.tolist(), strict=True))}
    return pd.DataFrame(scores).assign(mean=lambda frame: frame.mean(axis=1)).T


def mixture_days(training: Mapping[str, pd.DataFrame], count: int, seed: int) -> dict[str, pd.DataFrame]:
    """Days of each type from a Gaussian mixture of the five columns, its size chosen by BIC."""
    sampled = {}
    for name, days in training.items():
        rows = days[FEATURES].to_numpy()
        sizes = [size for size in MIXTURE_SIZES if size == 1 or size * 10 <= len(rows)]
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            mixtures = [GaussianMixture(size, random_state=seed).fit(rows) for size in sizes]
        best = mixtures[np.argmin([mixture.bic(rows) for mixture in mixtures])]
        drawn = pd.DataFrame(best.sample(count)[0], columns=FEATURES).sample(frac=1, random_state=seed)
        sampled[name] = drawn.assign(avg_sog=drawn["avg_sog"].clip(lower=0), vessel_type=name)
    return sampled
