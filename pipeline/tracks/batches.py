"""What the tracker hands to later stages.

Both kinds of batch are a list of heads over one array of points. A track's heads come in time order. For reports in
order per vessel, a track's sequence of windows, and its sequence of settled points, does not depend on how the
input was cut into batches; a stage that looks at nothing else therefore gives the same rows live and in backfill.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

POINT = np.dtype(
    [
        ("t", "i8"),  # milliseconds; a track has at most one point a second
        ("lat", "f8"),
        ("lon", "f8"),
        ("sog", "f4"),  # as reported, else derived, as also where the positions belie it; NaN only on a first point
        ("cog", "f4"),  # the same
        ("heading", "f4"),  # NaN when not reported
        ("odometer_m", "f4"),  # distance sailed since the track began, without GPS jitter; 0 in settled points
        ("ship_type", "i2"),  # as declared by then, in settled points; 0 when unknown, and in windows
        ("nav_status", "i1"),  # -1 when not reported
        ("flags", "u1"),
    ],
    align=True,
)
COARSE, SOG_DERIVED, COG_DERIVED = 1, 2, 4
AFTER_FALSE = 32
"""Flag of the first point after false reports: the vessel was heard since the point before, though not where it was."""
FILLED_IN = 64
"""Flag of a point that came late, in the first window that has it."""

_HEAD = [
    ("mmsi", "i8"),
    ("born", "i8"),  # time of the track's first report
    ("ordinal", "i8"),  # tells apart the tracks that share an MMSI
    ("slot", "i8"),  # index for a stage's own per-track rows; reused after a track is forgotten
    ("start", "i8"),  # points[start:stop]
    ("stop", "i8"),
    ("ends", "?"),  # a long silence, or the end of the input, follows: close what is open
]
RUN = np.dtype(_HEAD, align=True)
WINDOW = np.dtype(
    [
        *_HEAD,
        ("fresh", "i8"),  # points[fresh:stop] are newer than the track's previous window; none only if `ends`
        ("name", "i8"),  # key of who it is, for `identity.declarations` with `Windows.names`; 0 when unknown
        ("rival_born", "i8"),  # of the other track under this MMSI that reported last
        ("rival_ordinal", "i8"),  # -1 when there is none
        ("rival_t", "i8"),  # its newest report
        ("rival_lat", "f8"),
        ("rival_lon", "f8"),
        ("ship_type", "i2"),  # as declared; 0 when unknown
        ("first", "?"),  # the track's first window: whatever a stage holds for this slot is another track's
    ],
    align=True,
)


@dataclass(frozen=True)
class Windows:
    """Sliding windows, each thinned to the last report of every 240th of its length. None is empty."""

    heads: np.ndarray
    points: np.ndarray
    names: Mapping[int, str] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.heads)

    @property
    def last_points(self) -> np.ndarray:
        return self.points[self.heads["stop"] - 1]

    def select(self, which: np.ndarray | slice) -> "Windows":
        return Windows(self.heads[which], self.points, self.names)


@dataclass(frozen=True)
class Settled:
    """Every accepted report once, unthinned and in time order, when no late report can come before it any more.

    A run may be empty if it `ends`. A slot is given to another track only after a run that `ends`.
    """

    heads: np.ndarray
    points: np.ndarray


def window_keys(windows: Windows) -> np.ndarray:
    """A row for each window that no other has: its track, its last time, and whether it has anything new."""
    heads = windows.heads
    track = heads["mmsi"], heads["born"], heads["ordinal"]
    return np.column_stack([*track, windows.points["t"][heads["stop"] - 1], heads["fresh"] < heads["stop"]])


def track_id(mmsi: int, born: int, ordinal: int) -> str:
    return f"{mmsi}-{born // 1000}" + (f"-{ordinal}" if ordinal else "")


def track_ids(heads: np.ndarray) -> list[str]:
    """Of any rows with the fields `mmsi`, `born` and `ordinal`."""
    return list(map(track_id, heads["mmsi"].tolist(), heads["born"].tolist(), heads["ordinal"].tolist()))
