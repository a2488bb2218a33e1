"""Compiles the kernels that every analysis needs side by side, where a run would meet them one after another.

Their argument types are known only once they are called, so `kernel_list.txt` records them, slowest kernel first.
`python -m benchmarks.list_kernels` writes it. A line that is out of date costs time, and changes no result.
"""

import gc
import json
import os
import subprocess
import sys
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from contextlib import suppress
from functools import cache
from multiprocessing import get_context
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import numpy as np
from numba import from_dtype, types
from numba.core.errors import NumbaError

from pipeline.kernels import cached_forms, imported_kernels
from pipeline.state.dtypes import dtype_in

LIST = Path(__file__).with_suffix(".txt")
_MOST_PROCESSES = 8


@cache
def compile_missing(may_fork: bool = False) -> None:
    """Of the kernels that have been imported. A process that may have threads leaves the forking to a new one."""
    kernels = imported_kernels()
    missing = [name for name in listed() if name in kernels and not cached_forms(kernels[name])]
    missing = [name for name in missing if os.access(kernels[name]._cache.cache_path, os.W_OK)]
    if len(missing) < 2 or _processes() < 2:
        return
    if may_fork:
        _compile_in_forks(missing)
    else:
        env = os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))}
        subprocess.run([sys.executable, "-P", "-m", __name__, *missing], env=env, check=False)


def listed() -> dict[str, list[Any]]:
    """Each kernel's signatures, with types for `type_of`."""
    return {name: forms for name, *forms in map(json.loads, LIST.read_text().splitlines())}


def type_of(description: Any) -> Any:
    if isinstance(description, str):
        return from_dtype(np.dtype(resolve_name(description)))
    kind, *parts = description
    if kind == "record":
        return from_dtype(dtype_in(parts[0].encode()))
    if kind == "array":
        item, dimensions, layout, is_read_only, is_aligned = parts
        return types.Array(type_of(item), dimensions, layout, is_read_only, aligned=is_aligned)
    return types.BaseTuple.from_types(tuple(map(type_of, parts)), resolve_name(kind))


def _processes() -> int:
    return min(len(os.sched_getaffinity(0)), _MOST_PROCESSES)


def _compile_in_forks(names: list[str]) -> None:
    # If one is killed for lack of memory, the run compiles the rest when it needs them.
    with suppress(BrokenExecutor), ProcessPoolExecutor(_processes(), get_context("fork")) as pool:
        list(pool.map(_compile, names))


def _compile(name: str) -> None:
    gc.collect()  # only here, since the compiler makes millions of objects
    gc.freeze()
    kernel = resolve_name(name)
    for form in listed()[name]:
        with suppress(NumbaError, AttributeError, ImportError, TypeError):  # the line is out of date
            kernel.compile(tuple(map(type_of, form)))


if __name__ == "__main__":
    gc.disable()
    for each in sys.argv[1:]:
        resolve_name(each)
    _compile_in_forks(sys.argv[1:])
