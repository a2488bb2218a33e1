"""The backfill's own work with no Flink: the runner, writing the same files, in one process a core.

Rows wait in temporary files. Prints reports a second, without start-up.
"""

import os
import sys
import tempfile
import time
import uuid
from multiprocessing import get_context
from pathlib import Path

import numpy as np

from models.serving import ModelFolders, ServedModels
from pipeline.engine.config import PipelineConfig
from pipeline.engine.outputs import result_tables
from pipeline.engine.runner import Intake, run_across, run_shards
from pipeline.formats import ReadSettings, Split, plan
from pipeline.output.collector import Collector
from pipeline.output.counts import READ, Counts
from pipeline.output.folder import Folder


def _read(splits: dict[int, Split], scratch: str) -> tuple[Intake, int]:
    counts = Counts()
    intake = Intake(splits, Path(scratch, uuid.uuid4().hex), lambda out: counts.update(out.counts))
    return intake, counts[READ]


def _track(intakes: list[Intake], share: slice, scratch: str) -> list[np.ndarray]:
    models = ServedModels(ModelFolders())
    collector = Collector(Folder(scratch), str(os.getpid()), result_tables(models.classes))
    sightings = run_shards(
        intakes, PipelineConfig(), models, lambda out: collector.add(out.tables, out.counts, []), share
    )
    collector.flush()
    return sightings


def measure(inputs: list[str]) -> float:
    splits, cores = list(enumerate(plan(inputs, ReadSettings()))), len(os.sched_getaffinity(0))
    with tempfile.TemporaryDirectory() as scratch:
        warm_up = _track([_read(dict(splits[:1]), scratch)[0]], slice(None, None, 32), scratch)  # loads the kernels
        run_across(warm_up, PipelineConfig())
        with get_context("fork").Pool(cores) as pool:
            start_s = time.perf_counter()
            read = pool.starmap(_read, [(dict(splits[core::cores]), scratch) for core in range(cores)], 1)
            intakes = [intake for intake, _ in read]
            tracked = pool.starmap(_track, [(intakes, slice(core, None, cores), scratch) for core in range(cores)], 1)
            run_across([each for own in tracked for each in own], PipelineConfig())
            return sum(count for _, count in read) / (time.perf_counter() - start_s)


if __name__ == "__main__":
    print(measure(sys.argv[1:]))
