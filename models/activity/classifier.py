"""Windows in, activity labels out."""

from pathlib import Path

import numpy as np

from models.activity.description import SHIPPED, describe
from models.activity.runtime import load_runtime
from models.devices import AUTO
from pipeline.tracks.batches import Windows
from pipeline.tracks.labels import Labels
from pipeline.units import MINUTE_MS

__all__ = ["ActivityModel", "describe", "has_enough"]

MIN_POINTS = 3
MIN_SPAN_MS = 10 * MINUTE_MS


def has_enough(windows: Windows) -> np.ndarray:
    """Which windows get a label: those with something new, and enough points over enough time."""
    headers, times = windows.headers, windows.points["t"]
    enough = (headers["first_new"] < headers["stop"]) & (headers["stop"] - headers["start"] >= MIN_POINTS)
    enough[enough] = times[headers["stop"][enough] - 1] - times[headers["start"][enough]] >= MIN_SPAN_MS
    return enough


class ActivityModel:
    """The shipped model, or the one in `folder`. One thread at a time may use it."""

    def __init__(self, folder: Path | None = None, device: str = AUTO) -> None:
        self.description = describe(folder)
        self.name = self.description.name
        self.classes = self.description.classes
        self.window_h = self.description.window_h
        self.runtime = load_runtime(Path(folder or SHIPPED), self.description, device)

    def predict(self, windows: Windows) -> Labels:
        """From motion alone."""
        probabilities = np.full((len(windows), len(self.classes)), np.nan, np.float32)
        chosen = has_enough(windows)
        probabilities[chosen] = self.runtime(windows.select(chosen))
        return Labels(self.classes, probabilities)

    def draw(self, windows: Windows) -> np.ndarray:
        """What the network sees of each window, as RGB bytes: (window, row, column, 3)."""
        return self.description.pictures(windows)
