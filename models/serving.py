"""The models as the jobs use them."""

import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from models.activity.classifier import ActivityModel
from models.devices import AUTO
from models.profiler import Profiler
from pipeline.tracks.batches import Windows
from pipeline.tracks.settings import TrackSettings
from pipeline.vessels.evidence import unpack


@dataclass(frozen=True)
class ModelFolders:
    """None is the shipped model."""

    activity: Path | None = None
    vessel_type: Path | None = None
    gear: Path | None = None
    device: str = AUTO
    """Where the activity network runs."""
    fisher: Path | None = None


class ServedModels:
    def __init__(self, folders: ModelFolders) -> None:
        self._activity = ActivityModel(folders.activity, folders.device)
        self.profiler = Profiler(folders.vessel_type, folders.gear, folders.fisher)
        self.name, self.classes, self.score_width = self._activity.name, self._activity.classes, self.profiler.width
        self.verdicts, self.track_settings = self.profiler.verdicts, TrackSettings(window_h=self._activity.window_h)
        self.last_batch_windows, self.last_batch_s = 0, 0.0

    def classify(self, windows: Windows) -> np.ndarray:
        start_s = time.perf_counter()
        probabilities = self._activity.predict(windows).probabilities
        self.last_batch_windows, self.last_batch_s = len(windows), time.perf_counter() - start_s
        return probabilities

    def score(self, evidence: np.ndarray, windows: Windows) -> np.ndarray:
        return self.profiler.score(evidence)

    def fisher_odds(self, evidence: np.ndarray, windows: Windows) -> np.ndarray:
        return self.profiler.fisher.predict(unpack(evidence))
