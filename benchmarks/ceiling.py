"""The backfill's own work with no Flink: the same readers, kernels, models and files, in one process a core.

Packets wait in temporary files. Prints reports a second, without start-up, and the seconds that profiles took on
the slowest core.
"""

import os
import sys
import tempfile
import time
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np

from models.serving import ModelFolders, ServedModels
from pipeline.engine.archive import ArchiveShard
from pipeline.engine.outputs import Outputs, result_tables
from pipeline.engine.packets import Packet, archive_packets
from pipeline.engine.recipe import Recipe
from pipeline.engine.stages import Engine
from pipeline.events.activity.settings import EventSettings
from pipeline.events.encounters.meetings import Encounters, close_pairs
from pipeline.formats import ReadSettings, Split, plan, read
from pipeline.output.collector import Collector
from pipeline.output.folder import Folder
from pipeline.profiles.running import Profiles
from pipeline.profiles.settings import ProfileSettings
from pipeline.state.arrays import concatenated

_SHARDS = 32
Stored = tuple[int, int, str, int, int]
"""A packet's shard and first time, and its file, offset and size."""


class _TimedProfiles(Profiles):
    seconds = 0.0

    def feed(self, *arguments: Any, **more: Any) -> Any:
        start_s = time.perf_counter()
        fed = super().feed(*arguments, **more)
        _TimedProfiles.seconds += time.perf_counter() - start_s
        return fed


class _Models(ServedModels):
    def new_profiles(self, settings: ProfileSettings, events: EventSettings) -> Profiles:
        return _TimedProfiles(self._profiler.verdicts, settings, events.fishing_names, self._profiler.gear.trace_steps)


def _read(number: int, split: Split, scratch: str) -> tuple[int, list[Stored]]:
    count, stored = 0, []
    with Path(scratch, f"{number}.packets").open("wb") as file:
        for decoded in read(split):
            count += len(decoded.reports) + len(decoded.rejects)
            for shard, first_t, packet in archive_packets(decoded, number, _SHARDS):
                stored.append((shard, first_t, file.name, file.tell(), file.write(packet)))
    return count, stored


def _track(stored: list[Stored], scratch: str) -> tuple[list[np.ndarray], float]:
    models, sightings, _TimedProfiles.seconds = _Models(ModelFolders()), [], 0.0
    collector = Collector(Folder(scratch), str(os.getpid()), result_tables(models.classes))

    def keep(out: Outputs) -> None:
        sightings.extend(out.sightings)
        for name, parts in out.tables.items():
            for rows in parts:
                collector.add(name, rows)

    for number in sorted({each[0] for each in stored}):
        shard = ArchiveShard(Engine(Recipe(), models, lambda source, position: f"{source}:{position}"))
        for _, _, name, offset, size in sorted(each for each in stored if each[0] == number):
            keep(shard.add(Packet.from_bytes(np.fromfile(name, np.uint8, size, offset=offset).tobytes())))
        keep(shard.finish())
    collector.flush()
    return sightings, _TimedProfiles.seconds


def measure(inputs: list[str]) -> tuple[float, float]:
    splits, cores, alerts = plan(inputs, ReadSettings()), len(os.sched_getaffinity(0)), Recipe().alerts
    with tempfile.TemporaryDirectory() as scratch:
        _track([each for each in _read(0, splits[0], scratch)[1] if each[0] == 0], scratch)  # loads the kernels
        with get_context("fork").Pool(cores) as pool:
            start_s = time.perf_counter()
            read_splits = pool.starmap(_read, [(number, split, scratch) for number, split in enumerate(splits)], 1)
            stored = [each for _, own in read_splits for each in own]
            shares = [([each for each in stored if each[0] % cores == core], scratch) for core in range(cores)]
            tracked = pool.starmap(_track, shares, 1)
            sightings = concatenated([each for own, _ in tracked for each in own])
            encounters = Encounters(alerts)
            encounters.feed(close_pairs(sightings, alerts), int(sightings["t"].max()) + 1)
            encounters.finish()
            rate = sum(count for count, _ in read_splits) / (time.perf_counter() - start_s)
            return rate, max(seconds for _, seconds in tracked)


if __name__ == "__main__":
    print(*measure(sys.argv[1:]))
