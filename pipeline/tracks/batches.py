"""What the tracker hands to later stages.

Both kinds of batch are a list of headers over one array of points. A track's headers come in time order. For reports in
order per vessel, a track's sequence of windows, and its sequence of settled points, does not depend on how the
input was cut into batches; a stage that looks at nothing else therefore gives the same rows live and in backfill.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from pipeline.state.arrays import chosen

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
SOG_DERIVED, COG_DERIVED = 2, 4
AFTER_FALSE = 32
"""Flag of the first point after false reports: the vessel was heard since the point before, though not where it was."""
FILLED_IN = 64
"""Flag of a point that came late, in the first window that has it."""

_HEADER = [
    ("mmsi", "i8"),
    ("track_start", "i8"),  # time of the track's first report
    ("ordinal", "i8"),  # tells apart the tracks that share an MMSI
    ("slot", "i8"),  # index for a stage's own per-track rows; reused after a track is forgotten
    ("start", "i8"),  # points[start:stop]
    ("stop", "i8"),
    ("ends", "?"),  # a long silence, or the end of the input, follows: close what is open
]
RUN = np.dtype(_HEADER, align=True)
WINDOW = np.dtype(
    [
        *_HEADER,
        ("first_new", "i8"),  # points[first_new:stop] are newer than the track's previous window; none only if `ends`
        ("name", "i8"),  # key of who it is, for `identity.declarations` with `Windows.names`; 0 when unknown
        ("rival_start", "i8"),  # of the other track under this MMSI that reported last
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
    """Sliding windows, each thinned to the last report of every 240th of its length. None is empty.

    A track's windows may overlap in `points`.
    """

    headers: np.ndarray
    points: np.ndarray
    names: Mapping[int, str] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.headers)

    @property
    def last_points(self) -> np.ndarray:
        return chosen(self.points, self.headers["stop"] - 1)

    def select(self, which: np.ndarray | slice) -> "Windows":
        return Windows(chosen(self.headers, which), self.points, self.names)


@dataclass(frozen=True)
class Settled:
    """Every accepted report once, unthinned and in time order, when no late report can come before it any more.

    A run may be empty if it `ends`. A slot is given to another track only after a run that `ends`.
    """

    headers: np.ndarray
    points: np.ndarray


def window_keys(windows: Windows) -> np.ndarray:
    """A row for each window that no other has: its track, its last time, and whether it has anything new."""
    headers = windows.headers
    track = headers["mmsi"], headers["track_start"], headers["ordinal"]
    return np.column_stack([*track, windows.points["t"][headers["stop"] - 1], headers["first_new"] < headers["stop"]])


def track_id(mmsi: int, track_start: int, ordinal: int) -> str:
    return f"{mmsi}-{track_start // 1000}" + (f"-{ordinal}" if ordinal else "")


def track_ids(headers: np.ndarray) -> list[str]:
    """Of any rows with the fields `mmsi`, `track_start` and `ordinal`."""
    return list(map(track_id, headers["mmsi"].tolist(), headers["track_start"].tolist(), headers["ordinal"].tolist()))
