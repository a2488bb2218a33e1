"""The backfill's own work with no Flink: the runner, writing the same files, in one process a core.

Rows wait in temporary files. Prints reports a second, without start-up, and the seconds that profiles took on
the slowest core.
"""

import os
import sys
import tempfile
import time
import uuid
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np

from models.serving import ModelFolders, ServedModels
from pipeline.engine.outputs import result_tables
from pipeline.engine.recipe import Recipe
from pipeline.engine.runner import Intake, run_across, run_shards
from pipeline.events.activity.settings import EventSettings
from pipeline.formats import ReadSettings, Split, plan
from pipeline.output.collector import Collector
from pipeline.output.counts import READ, Counts
from pipeline.output.folder import Folder
from pipeline.profiles.running import Profiles
from pipeline.profiles.settings import ProfileSettings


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


def _read(splits: dict[int, Split], scratch: str) -> tuple[Intake, int]:
    counts = Counts()
    intake = Intake(splits, Path(scratch, uuid.uuid4().hex), lambda out: counts.update(out.counts))
    return intake, counts[READ]


def _track(intakes: list[Intake], share: slice, scratch: str) -> tuple[list[np.ndarray], float]:
    models, _TimedProfiles.seconds = _Models(ModelFolders()), 0.0
    collector = Collector(Folder(scratch), str(os.getpid()), result_tables(models.classes))
    sightings = run_shards(intakes, Recipe(), models, lambda out: collector.add(out.tables, out.counts, []), share)
    collector.flush()
    return sightings, _TimedProfiles.seconds


def measure(inputs: list[str]) -> tuple[float, float]:
    splits, cores = list(enumerate(plan(inputs, ReadSettings()))), len(os.sched_getaffinity(0))
    with tempfile.TemporaryDirectory() as scratch:
        warm_up = _track([_read(dict(splits[:1]), scratch)[0]], slice(None, None, 32), scratch)  # loads the kernels
        run_across(warm_up[0], Recipe())
        with get_context("fork").Pool(cores) as pool:
            start_s = time.perf_counter()
            read = pool.starmap(_read, [(dict(splits[core::cores]), scratch) for core in range(cores)], 1)
            intakes = [intake for intake, _ in read]
            tracked = pool.starmap(_track, [(intakes, slice(core, None, cores), scratch) for core in range(cores)], 1)
            run_across([each for own, _ in tracked for each in own], Recipe())
            rate = sum(count for _, count in read) / (time.perf_counter() - start_s)
            return rate, max(seconds for _, seconds in tracked)


if __name__ == "__main__":
    print(*measure(sys.argv[1:]))
