"""What the stage that finds hauls tells later ones about a batch of windows."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from pipeline.tracks.batches import Windows
from pipeline.units import MINUTE_MS

MARK = np.dtype([("t", "i8"), ("lat", "f8"), ("lon", "f8"), ("odometer_m", "f8")])
HAUL = np.dtype([("start", MARK), ("end", MARK), ("confidence", "f8"), ("window", "i8"), ("was_told", "?")], align=True)
"""`window` is the one of this batch that closed it. `was_told` is whether an earlier one gave it as `since`."""
HAULED = np.dtype(
    [
        ("fishing_ms", "i8"),  # of the track's hauls so far, with as much of an open one as is sure
        ("since", "i8"),  # start of the first haul that this window closed, else of a long open one, else 0
        ("confidence", "f4"),  # that it is in a haul or between two; 0 if it is not
        ("may_fish", "?"),  # it is a fisher, and on the open sea or lately in a haul
        ("at_work", "?"),  # at any of its new points
    ],
    align=True,
)


@dataclass(frozen=True)
class Hauled:
    closed: np.ndarray
    """Each `HAUL` that this batch closed, in the order of the windows."""
    windows: np.ndarray
    """`HAULED` for each window."""
    at_work: np.ndarray
    """For each point, whether it is new and at a speed at which its vessel may be working gear."""

    @classmethod
    def nothing(cls, windows: Windows) -> "Hauled":
        return cls(np.zeros(0, HAUL), np.zeros(len(windows), HAULED), np.zeros(len(windows.points), np.bool_))

    @property
    def closed_ms(self) -> int:
        return int((self.closed["end"]["t"] - self.closed["start"]["t"]).sum())

    def counted_in(self, vessels: pa.Table, is_due: np.ndarray) -> pa.Table:
        """Rows of `vessels` with the minutes of hauls in place of those of the model's labels."""
        minutes = pa.array((self.windows["fishing_ms"][is_due] / MINUTE_MS).astype(np.float32))
        return vessels.set_column(vessels.schema.get_field_index("fishing_min"), "fishing_min", minutes)

    def select(self, which: np.ndarray) -> "Hauled":
        """Goes with `Windows.select` of a mask."""
        closed = self.closed[which[self.closed["window"]]]
        closed["window"] = which.cumsum()[closed["window"]] - 1
        return Hauled(closed, self.windows[which], self.at_work)
