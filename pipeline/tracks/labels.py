"""Activity labels of windows, and the `activities` table."""

from dataclasses import dataclass
from functools import cache, cached_property, reduce

import numpy as np
import pyarrow as pa

from pipeline.reports import MMSI
from pipeline.tables import TIME, Column, Table

UNKNOWN = "unknown"
TRACK_ID = Column("track_id", pa.string(), "MMSI and the track's first second. Ships that share an MMSI get one each.")

ACTIVITIES = Table(
    "activities",
    "a classified window",
    (
        MMSI,
        TRACK_ID,
        Column("timestamp", TIME, "Time of the window's last report."),
        Column("lat", pa.float64(), "Latitude then."),
        Column("lon", pa.float64(), "Longitude then."),
        Column("sog", pa.float32(), "Speed then, as reported or else derived."),
        Column("activity", pa.string(), "What the vessel is doing then, or `unknown` with too little data."),
        Column("confidence", pa.float32(), "The probability of that activity, after any override."),
        Column("model", pa.string(), "The activity model."),
        Column(
            "decided_by",
            pa.string(),
            "`network`, `too_little_data`, or the [override](activity.md) that changed the network's answer.",
        ),
    ),
    key=("track_id", "timestamp"),
)


@cache
def activities_table(classes: tuple[str, ...]) -> Table:
    return ACTIVITIES.with_columns(
        *(Column(f"p_{name}", pa.float32(), f"The network's own probability of {name}.") for name in classes)
    )


@dataclass(frozen=True)
class Labels:
    """One row of probabilities for each window. NaN means too little data, or a window with no new points."""

    classes: tuple[str, ...]
    probabilities: np.ndarray

    @cached_property
    def confidence(self) -> np.ndarray:
        return reduce(np.maximum, self.probabilities.T)  # `max` is slow along so short an axis

    @cached_property
    def index(self) -> np.ndarray:
        """Into `classes`; -1 is unknown."""
        return np.where(np.isnan(self.confidence), -1, self.probabilities.argmax(axis=1))

    @property
    def names(self) -> np.ndarray:
        return np.array([*self.classes, UNKNOWN])[self.index]
