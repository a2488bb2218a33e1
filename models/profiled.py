"""Reports through the jobs' own tracker and profiles, as examples for training."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from pipeline.engine.runner import windows_of
from pipeline.state.arrays import concatenated
from pipeline.tracks.batches import Windows
from pipeline.tracks.labels import Labels
from pipeline.tracks.settings import TrackSettings
from pipeline.vessels.evidence import unpack
from pipeline.vessels.running import Profiles
from pipeline.vessels.settings import ProfileSettings
from pipeline.vessels.table import Verdicts
from pipeline.vessels.vessel_types import VESSEL_TYPES

EVERY_TRACK = ProfileSettings(gear_after_min=0)
_EARLIER_VERSIONS = 3


@dataclass(frozen=True)
class Examples:
    """Versions of profiles, as the models are shown them."""

    mmsi: np.ndarray
    records: np.ndarray
    is_last: np.ndarray
    """The version with all of its track's evidence."""

    def __len__(self) -> int:
        return len(self.mmsi)

    def select(self, which: np.ndarray) -> "Examples":
        return Examples(self.mmsi[which], self.records[which], self.is_last[which])

    @staticmethod
    def joined(parts: Sequence["Examples"]) -> "Examples":
        records = concatenated([part.records for part in parts])
        return Examples(np.concatenate([p.mmsi for p in parts]), records, np.concatenate([p.is_last for p in parts]))


def unlabelled(windows: Windows) -> Labels:
    return Labels(("fishing",), np.full((len(windows), 1), np.nan, np.float32))


def examples_of(reports: pa.Table, wanted: str, trace_steps: int = 0) -> Iterator[Examples]:
    """Versions that the jobs would score: a track's last and, without traces, those at about a half, a quarter...

    `wanted` is `wants_type` or `wants_gear`.
    """
    shown = []

    def record(evidence: np.ndarray, _: Windows) -> np.ndarray:
        shown.append(unpack(evidence))
        return np.full((len(evidence), len(VESSEL_TYPES) + 1), np.nan, np.float32)

    for windows in windows_of(reports, TrackSettings()):
        profiles = Profiles(Verdicts(("",), [1] * len(VESSEL_TYPES), ""), EVERY_TRACK, (), trace_steps)
        rows = profiles.feed(windows, unlabelled(windows), record)[0]
        if rows is None:
            continue
        records = shown.pop()
        versions = pd.DataFrame({"track": rows["track_id"].to_numpy(), "steps": records["motion"]["steps"]})
        is_last = ~versions.duplicated("track", keep="last").to_numpy()
        halvings = np.log2((versions.groupby("track")["steps"].transform("max") + 1) / (versions["steps"] + 1)).round()
        repeated = versions.assign(steps=halvings.clip(upper=_EARLIER_VERSIONS)).duplicated(keep="last").to_numpy()
        kept = records[wanted] & (is_last if trace_steps else ~repeated)
        if kept.any():
            yield Examples(rows["mmsi"].to_numpy(), records, is_last).select(kept)
