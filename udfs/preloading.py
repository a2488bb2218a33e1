"""What every worker needs and is slow to load. Workers are forked after this, so it may use no thread or GPU."""

import pkgutil
import sys
from importlib import import_module

from numba.extending import is_jitted
from pyflink.fn_execution.beam import beam_sdk_worker_main

import udfs
from pipeline.kernels import load_cached

# The engine imports these on first use, to keep other commands quick.
_LIBRARIES = ("ai_edge_litert.interpreter", "pyais", "scipy.spatial")


def preload() -> None:
    beam_sdk_worker_main.CustomPrint.print = staticmethod(print)  # `udfs` puts the real one back only on import
    for name in (*_LIBRARIES, *(each.name for each in pkgutil.iter_modules(udfs.__path__, "udfs."))):
        import_module(name)
    own = [module for name, module in sys.modules.items() if name.startswith(("pipeline.", "models."))]
    for kernel in {each for module in own for each in vars(module).values() if is_jitted(each)}:
        load_cached(kernel)
