"""The snapshots of a job that has run for five hours, without the wait: `filling FOLDER PROCESS PROCESSES`.

The engine is given a report a minute, which is all that a window keeps, and fires one window in that time. Then it gets
the feed itself for the last minutes, which is what waits for late reports. This also runs on the release's engine.
"""

import pickle
import sys
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from benchmarks.world import FIRST_MMSI, IS_RELEASE, PARTITIONS, PAST_MIN, World, declaring
from jobs.analysis import SHARDS
from models.serving import ModelFolders, ServedModels
from pipeline.engine.packets import Packet, by_shard
from pipeline.places.zones import load_zones
from pipeline.tracks.settings import TrackSettings
from pipeline.units import MINUTE_MS

if TYPE_CHECKING or not IS_RELEASE:
    from pipeline.engine.config import PipelineConfig
    from pipeline.engine.live.shard import LiveShard
    from pipeline.rows import ROW, to_rows
else:
    from pipeline.engine.recipe import Recipe as PipelineConfig
    from pipeline.tracks.rows import ROW, to_rows

    from pipeline.engine.live import LiveShard

_FULL_RATE_MIN, _SPARSE_STEP, _DECLARED_MIN = 16, 240, -240
_HEARD, _MARKED, _SAILED = 1, 6, 8
"""The news of notices. The release has only the first, so they cannot be imported."""
_SENT_MIN = {_HEARD: 60, _MARKED: 60, _SAILED: 5}


def filled_shard(world: World, number: int, config: PipelineConfig, models: ServedModels) -> LiveShard:
    everyone, sightings = np.zeros(world.vessels, ROW), []
    everyone["mmsi"] = FIRST_MMSI + np.arange(world.vessels)
    own = by_shard(everyone, SHARDS)[number]["mmsi"] - FIRST_MMSI

    def feed(reports: pa.Table, now_t: int) -> None:
        packet = Packet(*to_rows(reports), clocks=[(partition, now_t) for partition in range(PARTITIONS)])
        sightings.extend(shard.handle(packet.to_bytes(), world.start_ms).outputs.sightings)

    sparse = replace(config, track=TrackSettings(step=_SPARSE_STEP, step_min=720))
    shard = LiveShard(sparse, models, lambda partition, offset: "")
    for minutes in np.array_split(np.arange(-PAST_MIN, -_FULL_RATE_MIN), 14):
        vessel, minute = (each.ravel() for each in np.meshgrid(own, minutes))
        # Vessels join at different times, so that their windows do not fire together.
        joined = minute >= -_FULL_RATE_MIN - _SPARSE_STEP - vessel * 7919 % 10_007 % config.track.step
        t = world.due_ms(-world.delay(vessel)) + minute * MINUTE_MS + vessel % 59 * 1000
        reports = world.at(vessel[joined], t[joined])
        declares = (minute[joined] == minutes[-1]) & (minutes[0] < _DECLARED_MIN)
        reports = pa.concat_tables([declaring(reports.filter(declares)), reports.filter(~declares)])
        feed(reports, world.start_ms + int(minutes[0]) * MINUTE_MS)
    snapshot, shard = shard.snapshot(), LiveShard(config, models, lambda partition, offset: "")
    shard.restore(snapshot, [])
    for turns in np.array_split(np.arange(-int(_FULL_RATE_MIN * 60 * world.new_per_s / world.vessels), 0), 14):
        numbers = (turns[:, None] * world.vessels + own).ravel()
        feed(world.reports(numbers), int(world.due_ms(turns[0] * world.vessels)))
    # They go to the stages across shards with the job's first packet.
    shard._sightings = [*map(partial(_still_held, world), sightings), *shard._sightings]
    setattr(shard, "_sighted_t" if IS_RELEASE else "_watermark_t", -(2**62))
    return shard


def _still_held(world: World, notices: np.ndarray) -> np.ndarray:
    """A running job has digested the older ones. Sent at once, they would be a gigabyte that it never meets.

    So the regions start without most of the half hour of legs that they would hold, about 0.15 GB for the world.
    """
    age_min = (world.start_ms - notices["t"]) / MINUTE_MS
    return notices[~np.any([(notices["news"] == news) & (age_min > most) for news, most in _SENT_MIN.items()], axis=0)]


def main(folder: Path, process: int, processes: int) -> None:
    world, models = pickle.loads((folder / "world.pickle").read_bytes()), ServedModels(ModelFolders())
    config = PipelineConfig(zones=load_zones(folder / "zones.geojson"))
    for number in range(process, SHARDS, processes):
        (folder / str(number)).write_bytes(filled_shard(world, number, config, models).snapshot())


if __name__ == "__main__":
    main(Path(sys.argv[1]), *map(int, sys.argv[2:]))
