"""Scores of labels against the truth. Both are class indices, and a label of -1 (unknown) is always wrong."""

from typing import Any

import numpy as np
from sklearn.metrics import precision_recall_fscore_support

BINS = 15
SERVED = "as the jobs serve it"


def class_scores(truth: np.ndarray, said: np.ndarray, classes: tuple[str, ...]) -> dict[str, Any]:
    """Averages are over the classes in `truth`. Saying any other class counts as a miss."""
    present = np.unique(truth)
    precision, recall, f1, count = precision_recall_fscore_support(truth, said, labels=present, zero_division=0)
    rows = zip(present, precision.tolist(), recall.tolist(), f1.tolist(), count.tolist(), strict=True)
    return {
        "windows": len(truth),
        "precision": float(precision.mean()),
        "recall": float(recall.mean()),
        "f1": float(f1.mean()),
        "accuracy": float(np.mean(truth == said)),
        "classes": {classes[i]: {"precision": p, "recall": r, "f1": f, "windows": n} for i, p, r, f, n in rows},
    }


def reliability(truth: np.ndarray, probabilities: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each occupied bin of confidence: the mean confidence, the share that is right, and the count."""
    confidence, right = probabilities.max(axis=1), probabilities.argmax(axis=1) == truth
    bins = np.minimum(confidence * BINS, BINS - 1).astype(int)
    counts = np.bincount(bins)
    used = counts > 0
    return (
        np.bincount(bins, confidence)[used] / counts[used],
        np.bincount(bins, right)[used] / counts[used],
        counts[used],
    )


def calibration_error(truth: np.ndarray, probabilities: np.ndarray) -> float:
    """The expected gap between confidence and accuracy."""
    confidence, accuracy, counts = reliability(truth, probabilities)
    return float(np.average(np.abs(confidence - accuracy), weights=counts))
