"""Compressed tracks as legs: straight runs at a steady speed, each from one vertex to the next."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from pipeline.compression.bounded import STOPPED_KN
from pipeline.compression.expand import vertices_of
from pipeline.units import MINUTE_MS, SECOND_MS

HEARD_EVERY_MS = 20 * MINUTE_MS
"""A leg with fewer reports than this is a silence, across which the position is a guess."""
LINGER_MS = 10 * MINUTE_MS
"""Where its line ends, a vessel still counts as there for this long. A transponder sends every 3 minutes or sooner."""


@dataclass(frozen=True)
class Legs:
    """In order of track and time."""

    pieces: pa.Table
    vertices: dict[str, np.ndarray]
    """Those of `vertices_of`, and `track`, which numbers the tracks."""
    origin: np.ndarray
    target: np.ndarray
    """The vertices at each leg's ends. They are the same where a vessel lingers."""
    first_ms: np.ndarray
    last_ms: np.ndarray

    @classmethod
    def of(cls, pieces: pa.Table) -> "Legs":
        pieces = pieces.sort_by([("track_id", "ascending"), ("start", "ascending")])
        vertices, tracks = vertices_of(pieces), pieces["track_id"].combine_chunks().dictionary_encode()
        track = vertices["track"] = tracks.indices.to_numpy()[vertices["piece"]]
        t, origin = vertices["timestamps"], np.arange(len(track))
        lingers = np.diff(vertices["piece"], append=-1) != 0
        last_ms = np.where(np.diff(track, append=-1) == 0, np.roll(t, -1), t + LINGER_MS)
        last_ms = np.where(lingers, np.minimum(last_ms, t + LINGER_MS), last_ms)
        return cls(pieces, vertices, origin, origin + ~lingers, t, last_ms).where(last_ms > t)

    def __len__(self) -> int:
        return len(self.origin)

    @property
    def track(self) -> np.ndarray:
        return self.vertices["track"][self.origin]

    @property
    def is_heard(self) -> np.ndarray:
        t, reports = self.vertices["timestamps"], np.maximum(self.vertices["report_counts"][self.target], 1)
        step_ms = t[self.target] - t[self.origin]
        return (step_ms > 0) & (step_ms / reports <= HEARD_EVERY_MS)

    def where(self, which: np.ndarray) -> "Legs":
        return replace(self, **{name: vars(self)[name][which] for name in ("origin", "target", "first_ms", "last_ms")})

    def cut(self, first_ms: int | np.ndarray, last_ms: int | np.ndarray) -> "Legs":
        """Their parts within a period, both ends included."""
        cut = replace(self, first_ms=np.maximum(self.first_ms, first_ms), last_ms=np.minimum(self.last_ms, last_ms))
        return cut.where(cut.first_ms <= cut.last_ms)

    def column(self, name: str) -> pa.ChunkedArray:
        """Of each leg's piece."""
        return self.pieces[name].take(self.vertices["piece"][self.origin])

    def position(self, t: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Latitude and longitude at one time for each leg. No leg crosses 180 degrees."""
        share, lat, lon = self._share(t), self.vertices["lat"], self.vertices["lon"]
        return (
            lat[self.origin] + share * (lat[self.target] - lat[self.origin]),
            lon[self.origin] + share * (lon[self.target] - lon[self.origin]),
        )

    def motion(self, t: np.ndarray) -> dict[str, np.ndarray]:
        """`sog`, `cog`, `heading` and `unheard_s` at one time for each leg."""
        share = self._share(t)
        before, after = ({name: each[at] for name, each in self.vertices.items()} for at in (self.origin, self.target))
        nearer = {name: np.where(share > 0.5, after[name], before[name]) for name in ("speeds", "courses", "headings")}
        is_between = (share > 0) & (share < 1)
        sog = np.where(is_between & ~np.isnan(after["mean_speeds"]), after["mean_speeds"], nearer["speeds"])
        east = (after["lon"] - before["lon"]) * np.cos(np.radians(before["lat"]))
        made_good = np.degrees(np.arctan2(east, after["lat"] - before["lat"]))
        swung = before["headings"] + share * ((after["headings"] - before["headings"] + 180) % 360 - 180)
        return {
            "sog": sog,
            "cog": np.where(is_between & (sog > STOPPED_KN), made_good, nearer["courses"]).round(1) % 360,
            "heading": np.where(np.isnan(swung), nearer["headings"], swung).round(1) % 360,
            "unheard_s": np.where(self.is_heard | (share == 1), 0, (t - before["timestamps"]) // SECOND_MS),
        }

    def _share(self, t: np.ndarray) -> np.ndarray:
        left, arrived = (self.vertices["timestamps"][at] for at in (self.origin, self.target))
        return np.where(arrived > left, (t - left) / np.maximum(arrived - left, 1), 0)
