"""The jobs' tracker without Flink, over a reports table in memory: for training and evaluation."""

from collections.abc import Iterator
from itertools import chain, pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.state.arrays import concatenated
from pipeline.tracks.ahead import lone_at_end
from pipeline.tracks.batches import Settled, Windows
from pipeline.tracks.rows import NO_ROWS, take, to_rows
from pipeline.tracks.settings import TrackSettings
from pipeline.tracks.steps import FUTURE_TIME
from pipeline.tracks.tracker import Tracked, Tracker

_REPORTS_AT_ONCE = 100_000


def tracked_of(reports: pa.Table, settings: TrackSettings) -> Iterator[Tracked]:
    """Batches of whole vessels, in MMSI order. Rows without a possible position are left out uncounted."""
    possible = (pc.abs(pc.field("lat")) <= 90) & (pc.abs(pc.field("lon")) <= 180) & pc.field("timestamp").is_valid()
    rows, names = to_rows(reports.filter(possible))
    ahead = lone_at_end(rows, lambda mmsis: np.zeros(len(mmsis), bool))
    if ahead.any():
        yield Tracked.of_rejects(take(rows, ahead), FUTURE_TIME)
    order = np.flatnonzero(~ahead)
    order = order[np.argsort(rows["mmsi"][order], kind="stable")]
    mmsis = rows["mmsi"][order]
    cuts = np.unique([*mmsis.searchsorted(mmsis[::_REPORTS_AT_ONCE]), len(order)])
    for start, stop in pairwise(cuts):
        tracker = Tracker(settings)
        parts = list(chain(tracker.feed(take(rows, order[start:stop]), names), tracker.finish()))
        yield Tracked(
            Windows(*_by_track([part.windows for part in parts]), names),
            Settled(*_by_track([part.settled for part in parts])),
            np.concatenate([NO_ROWS, *(part.rejects for part in parts)]),
            np.concatenate([part.reasons for part in parts]),
            sum(part.accepted for part in parts),
            concatenated([part.steps for part in parts]),
        )


def windows_of(reports: pa.Table, settings: TrackSettings) -> Iterator[Windows]:
    return (tracked.windows for tracked in tracked_of(reports, settings) if len(tracked.windows))


def settled_of(reports: pa.Table, settings: TrackSettings) -> Iterator[Settled]:
    return (tracked.settled for tracked in tracked_of(reports, settings) if len(tracked.settled.heads))


def _by_track(parts: list[Windows] | list[Settled]) -> tuple[np.ndarray, np.ndarray]:
    """One batch from several, with each track's heads together and a slot to itself."""
    offset = 0
    for part in parts:
        for name in {"start", "fresh", "stop"}.intersection(part.heads.dtype.names or ()):
            part.heads[name] += offset
        offset += len(part.points)
    heads, points = concatenated([part.heads for part in parts]), concatenated([part.points for part in parts])
    heads = heads[np.lexsort((heads["ordinal"], heads["born"], heads["mmsi"]))]
    track = heads[["mmsi", "born", "ordinal"]]
    heads["slot"][1:], heads["slot"][:1] = np.cumsum(track[1:] != track[:-1]), 0
    return heads, points
