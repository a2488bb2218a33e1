"""Activity labels of windows, and the `activities` table."""

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
import pyarrow as pa

from pipeline.reports import MMSI
from pipeline.state.arrays import runs_of
from pipeline.tables import TIME, Column, Table
from pipeline.tracks.batches import Windows, track_ids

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
        Column("confidence", pa.float32(), "The probability of that activity."),
        Column("model", pa.string(), "The model that decided."),
    ),
    key=("track_id", "timestamp"),
)


@cache
def activities_table(classes: tuple[str, ...]) -> Table:
    return ACTIVITIES.with_columns(*(Column(f"p_{name}", pa.float32(), f"Probability of {name}.") for name in classes))


@dataclass(frozen=True)
class Labels:
    """One row of probabilities for each window. NaN means too little data, or a window with no new points."""

    classes: tuple[str, ...]
    probabilities: np.ndarray

    @cached_property
    def confidence(self) -> np.ndarray:
        return self.probabilities.max(axis=1)

    @cached_property
    def index(self) -> np.ndarray:
        """Into `classes`; -1 is unknown."""
        return np.where(np.isnan(self.confidence), -1, self.probabilities.argmax(axis=1))


def activity_rows(windows: Windows, labels: Labels, model: str) -> pa.Table:
    has_new = windows.headers["first_new"] < windows.headers["stop"]
    headers, last, names = windows.headers[has_new], windows.last_points[has_new], (*labels.classes, UNKNOWN)
    probabilities = labels.probabilities[has_new]
    is_new, run = runs_of(headers["mmsi"], headers["track_start"], headers["ordinal"])
    return activities_table(labels.classes).rows(
        mmsi=headers["mmsi"],
        track_id=pa.array(track_ids(headers[is_new]), pa.string()).take(run),
        timestamp=last["t"],
        lat=last["lat"],
        lon=last["lon"],
        sog=last["sog"],
        activity=pa.array(names).take(labels.index[has_new] % len(names)),
        confidence=labels.confidence[has_new],
        model=pa.repeat(model, len(headers)),
        **{f"p_{name}": probabilities[:, index] for index, name in enumerate(labels.classes)},
    )
