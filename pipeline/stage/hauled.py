"""What the stage that finds hauls tells later ones about a batch of windows."""

from dataclasses import dataclass

import numpy as np

from pipeline.tracks.batches import Windows

MARK = np.dtype([("t", "i8"), ("lat", "f8"), ("lon", "f8"), ("odometer_m", "f8")])
HAUL = np.dtype(
    [
        ("start", MARK),
        ("end", MARK),
        ("confidence", "f8"),
        ("window", "i8"),  # the one of this batch that closed or released it
        ("slot", "i8"),
        ("held_t", "i8"),  # if its vessel was not yet taken for a fisher, the start of the first haul held with it
    ],
    align=True,
)
HAULED = np.dtype(
    [
        ("fishing_ms", "i8"),  # of the track's hauls so far, with as much of an open one as is sure
        ("since", MARK),  # start of the first haul that this window closed, else of a long open one; else its `t` is 0
        ("from_t", "i8"),  # the same, but for an open haul of any length
        ("until_t", "i8"),  # gear was worked up to this time
        ("released_t", "i8"),  # the `held_t` of the hauls that stand from now on, or 0
        ("confidence", "f4"),  # that it is in a haul or between two; 0 if it is not
        ("may_fish", "?"),  # it is a fisher, and on the open sea or lately in a haul
        ("at_work", "?"),  # at any of its new points
        ("is_hauling", "?"),  # at its last point
        ("may_be_hauling", "?"),  # it is a fisher at a working speed, perhaps too briefly to tell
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

    def select(self, which: np.ndarray) -> "Hauled":
        """Goes with `Windows.select` of a mask."""
        closed = self.closed[which[self.closed["window"]]]
        closed["window"] = which.cumsum()[closed["window"]] - 1
        return Hauled(closed, self.windows[which], self.at_work)
