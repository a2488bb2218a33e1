"""The engine without Flink, over whole vessels: for the Python API, `compress`, training and evaluation."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.engine.archive.reading import Reading, sources_of
from pipeline.engine.archive.shard import track_to_the_end
from pipeline.engine.config import PipelineConfig
from pipeline.engine.cross_shard.stages import Fleet, Region, by_region
from pipeline.engine.packets import names_in
from pipeline.engine.spill import Spill, whole_vessels
from pipeline.engine.stages import STAGES, TRACK_STAGES, Engine
from pipeline.event_time import timeline
from pipeline.event_time.gathering import Delivery
from pipeline.event_time.times import END_T
from pipeline.formats import Split
from pipeline.kernel_list import compile_missing
from pipeline.rows import NO_ROWS, Names, take, to_rows
from pipeline.stage.models import Models
from pipeline.stage.outputs import Outputs
from pipeline.state.arrays import concatenated
from pipeline.tracks.batches import Settled, Windows
from pipeline.tracks.settings import TrackSettings
from pipeline.tracks.tracker import Tracked, Tracker

Put = Callable[[Outputs], object]
_REPORTS_AT_ONCE = 100_000


def run(
    splits: Sequence[Split],
    config: PipelineConfig,
    models: Models | None,
    put: Put,
    watch: Callable[[Tracked], object] = lambda _: None,
) -> None:
    """`put` gets what a backfill would write. Without `models` that is the tracks and rejects alone."""
    if models:
        compile_missing()
    with TemporaryDirectory(prefix="wakeline-rows-") as scratch:
        intake = Intake(dict(enumerate(splits)), Path(scratch, "rows"), put)
        sightings = run_shards([intake], config, models, put, watch=watch)
    if models:
        put(run_across(sightings, config))


class Intake:
    """Splits that have been read into the file `path`. Several processes can each make one."""

    def __init__(self, splits: Mapping[int, Split], path: Path, put: Put) -> None:
        self.names: Names = {}
        reading = Reading(splits, put)
        self.spill = Spill((self.names.update(names) or rows for rows, names in reading), path)  # type: ignore[func-returns-value]
        self.hours, self.sources = reading.hours, sources_of(splits)


def run_shards(
    intakes: Sequence[Intake],
    config: PipelineConfig,
    models: Models | None,
    put: Put,
    share: slice = slice(None),
    watch: Callable[[Tracked], object] = lambda _: None,
) -> list[np.ndarray]:
    """Returns the sightings of that share of the vessels."""
    believed_t = timeline.believed_until_t(timeline.joined([intake.hours for intake in intakes]))
    names = {key: name for intake in intakes for key, name in intake.names.items()}
    sources = {source: text for intake in intakes for source, text in intake.sources.items()}
    sightings = []
    for rows in whole_vessels([intake.spill for intake in intakes], share):
        engine = Engine(
            config, models, lambda source, number: f"{sources[source]}{number}", STAGES if models else TRACK_STAGES
        )
        for tracked in track_to_the_end(engine.tracker, rows, names_in(rows, names), believed_t):
            watch(tracked)
            engine.run([tracked], out := Outputs())
            sightings += out.sightings
            put(out)
        engine.finish(out := Outputs())
        put(out)
    return sightings


def run_across(sightings: list[np.ndarray], config: PipelineConfig) -> Outputs:
    region, fleet = Region(config, 1), Fleet(config, 1)
    for _, rows in by_region(sightings, 1):
        region.add(Delivery(0, END_T, rows))
    fleet.add(Delivery(0, END_T, region.advance(END_T)))
    return fleet.advance(END_T)


def tracked_of(reports: pa.Table, settings: TrackSettings) -> Iterator[Tracked]:
    """Batches of whole vessels, in MMSI order. Rows without a possible position are left out uncounted."""
    possible = (pc.abs(pc.field("lat")) <= 90) & (pc.abs(pc.field("lon")) <= 180) & pc.field("timestamp").is_valid()
    rows, names = to_rows(reports.filter(possible))
    order, believed_t = np.argsort(rows["mmsi"], kind="stable"), timeline.believed_until_t(timeline.hours_of(rows))
    mmsis = rows["mmsi"][order]
    for start, stop in pairwise(np.unique([*mmsis.searchsorted(mmsis[::_REPORTS_AT_ONCE]), len(order)])):
        tracker = Tracker(settings)
        parts = list(track_to_the_end(tracker, take(rows, order[start:stop]), names, believed_t))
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
    return (tracked.settled for tracked in tracked_of(reports, settings) if len(tracked.settled.headers))


def _by_track(parts: list[Windows] | list[Settled]) -> tuple[np.ndarray, np.ndarray]:
    """One batch from several, with each track's headers together and a slot to itself."""
    offset = 0
    for part in parts:
        for name in {"start", "first_new", "stop"}.intersection(part.headers.dtype.names or ()):
            part.headers[name] += offset
        offset += len(part.points)
    headers, points = concatenated([part.headers for part in parts]), concatenated([part.points for part in parts])
    headers = headers[np.lexsort((headers["ordinal"], headers["track_start"], headers["mmsi"]))]
    track = headers[["mmsi", "track_start", "ordinal"]]
    headers["slot"][1:], headers["slot"][:1] = np.cumsum(track[1:] != track[:-1]), 0
    return headers, points
