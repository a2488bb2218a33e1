"""Scores and a picture of one answer for each vessel. A vessel with no answer counts as wrong."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from sklearn.metrics import ConfusionMatrixDisplay, confusion_matrix

from models.activity.scores import class_scores

NULL = "(null)"


def vessel_scores(truth: pd.Series, said: pd.Series) -> dict[str, Any]:
    names = pd.Index(sorted({*truth, *said.dropna()}))
    scores = class_scores(names.get_indexer(truth), names.get_indexer(said), tuple(names))
    for row in (scores, *scores["classes"].values()):
        row["vessels"] = row.pop("windows")
    return scores | {"answered": float(said.notna().mean())}


def draw_confusion(truth: pd.Series, said: pd.Series, path: Path) -> None:
    names = [*sorted({*truth, *said.dropna()}), NULL]
    counts = confusion_matrix(truth, said.fillna(NULL), labels=names)
    figure = Figure(np.full(2, 2.0 + 0.7 * len(names)).tolist(), layout="constrained")
    axes = figure.subplots()
    ConfusionMatrixDisplay(counts, display_labels=names).plot(
        ax=axes, cmap="Blues", colorbar=False, xticks_rotation=30, values_format="d"
    )
    axes.set(xlabel="The pipeline says", ylabel="Label", title="Vessels", ylim=(len(names) - 1.5, -0.5))
    for text in axes.texts:
        text.set_visible(text.get_position()[1] < len(names) - 1)  # no label is null
    figure.savefig(path, dpi=110)
