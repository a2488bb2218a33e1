"""What every worker needs and is slow to load. Workers are forked after this, so it may use no thread or GPU."""

import pkgutil
import sys
from importlib import import_module

from numba.extending import is_jitted

import udfs
from pipeline.kernels import load_cached

# The worker's own main module, and what the engine imports on first use to keep other commands quick.
_LIBRARIES = ("pyflink.fn_execution.beam.beam_sdk_worker_main", "ai_edge_litert.interpreter", "pyais", "scipy.spatial")


def preload() -> None:
    for name in (*_LIBRARIES, *(each.name for each in pkgutil.iter_modules(udfs.__path__, "udfs."))):
        import_module(name)
    own = [module for name, module in sys.modules.items() if name.startswith(("pipeline.", "models."))]
    for kernel in {each for module in own for each in vars(module).values() if is_jitted(each)}:
        load_cached(kernel)
