"""What a model learns from when it is corrected: the corrections, and other windows on which it must not change."""

from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd

from models.activity.augment import compacted, joined
from models.activity.classifier import ActivityModel, has_enough
from models.activity.examples import Examples
from models.activity.labels import NOT_FISHING, Labelled
from pipeline.activity.settings import EventSettings
from pipeline.engine.runner import windows_of
from pipeline.tracks.batches import Windows
from pipeline.tracks.settings import TrackSettings
from pipeline.traffic.simulator import fleet
from pipeline.units import HOUR_MS

_KEPT_OF_A_KIND = 3_000
_SIMULATED_VESSELS, _SIMULATED_H = 60, 16
_MARGIN_MS = HOUR_MS
"""A window this near to a corrected one is too like it to be held to the old answer."""


def with_new(base: tuple[str, ...], labels: Iterable[str]) -> tuple[str, ...]:
    return (*base, *(name for name in labels if name not in (*base, NOT_FISHING)))


def allowed_by(labels: Iterable[str], classes: tuple[str, ...]) -> np.ndarray:
    """(label, class). `not_fishing` allows all but fishing."""
    names, fishing = np.array(classes), list(EventSettings().fishing_names)
    return np.array([~np.isin(names, fishing) if label == NOT_FISHING else names == label for label in labels])


def in_classes(examples: Examples, classes: tuple[str, ...]) -> Examples:
    return Examples(classes, examples.windows, examples.allowed @ allowed_by(examples.classes, classes), examples.facts)


class Rehearsal:
    """A bounded sample of unlabelled windows of every class. Simulated ones stand in for what the input lacks."""

    def __init__(self, base: ActivityModel, track: TrackSettings, seed: int) -> None:
        self._base, self._random = base, np.random.default_rng(seed)
        self._parts: list[Windows] = []
        self._facts = pd.DataFrame()
        for windows in windows_of(fleet(_SIMULATED_VESSELS, _SIMULATED_H, seed), track):
            self._add(windows.select(has_enough(windows)), simulated=True)

    def watching(self, batches: Iterable[Labelled]) -> Iterator[Labelled]:
        for batch in batches:
            t = pd.Series(batch.windows.last_points["t"])
            marks = t.where(batch.facts["label"].to_numpy() > 0).groupby(batch.windows.headers["slot"])
            is_near = (t - marks.ffill() <= _MARGIN_MS) | (marks.bfill() - t <= _MARGIN_MS)
            self._add(batch.windows.select(~is_near.to_numpy()), simulated=False)
            yield batch

    def drawn(self) -> tuple[Windows, np.ndarray]:
        """With weights, by which a rare kind counts for more than its share."""
        return self._parts[0], self._facts.groupby("kind")["lot"].transform("size").to_numpy() ** -0.5

    def _add(self, windows: Windows, simulated: bool) -> None:
        if not len(windows):
            return
        labels = self._base.predict(windows)
        kinds = 4 * labels.index + 2 * (labels.confidence > 0.9) + simulated
        facts = pd.concat([self._facts, pd.DataFrame({"kind": kinds, "lot": self._random.random(len(windows))})])
        keep = (facts.groupby("kind")["lot"].rank(method="first") <= _KEPT_OF_A_KIND).to_numpy()
        parts = zip([*self._parts, windows], np.split(keep, [len(self._facts)] * len(self._parts)), strict=True)
        self._parts = [joined([compacted(part.select(kept)) for part, kept in parts])]
        self._facts = facts[keep].reset_index(drop=True)
