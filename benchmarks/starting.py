"""The first run after an install, and the warm-up that keeps compiling out of every other figure."""

import shutil
from concurrent.futures import ThreadPoolExecutor

import pyarrow.parquet as pq

from benchmarks.archives import COMPARED, analyse
from benchmarks.inputs import DAY, Figures, Inputs, some_tracks, text_files
from benchmarks.release import KERNELS, READ_RATE, VERSIONS, python, wakeline
from pipeline.cache import cache_folder


def first_run(inputs: Inputs) -> Figures:
    """With no compiled kernel and no archive of Java's classes. Downloads are left out, so the jars are kept."""
    shutil.rmtree(KERNELS, ignore_errors=True)
    (jars := cache_folder() / "jars").mkdir(parents=True, exist_ok=True)
    for version in VERSIONS:
        (cache := inputs.scratch / f"cache-{version}").mkdir()
        (cache / "jars").symlink_to(jars.resolve())
        caches = {"NUMBA_CACHE_DIR": str(KERNELS), "WAKELINE_CACHE": str(cache)}
        yield version, wakeline(version, "demo", "--out", inputs.scratch / f"first-{version}", **caches).seconds
    yield "again", wakeline("today", "demo", "--out", inputs.scratch / "second", **caches).seconds


def warm_up(inputs: Inputs) -> Figures:
    """Real feeds and text need kernels that the demo does not."""
    (folder := inputs.scratch / "warm-up").mkdir()
    for name in {DAY, *COMPARED}.intersection(inputs.names()):
        pq.write_table(some_tracks(inputs.feed(name), 2_000), folder / f"{name}.parquet")
    texts = text_files(inputs, copies=1).values()
    with ThreadPoolExecutor() as pool:
        compiling = [pool.submit(python, version, "-P", READ_RATE, *texts) for version in VERSIONS]
        analysing = pool.submit(analyse, folder)
    for version in VERSIONS:
        yield version, wakeline(version, "backfill", folder, "--out", inputs.scratch / f"warm-{version}").seconds
    analysing.result()
    for each in compiling:
        each.result()
