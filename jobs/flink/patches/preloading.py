"""What every worker needs and is slow to load. Workers are forked after this, so it may use no thread or GPU."""

import pkgutil
from importlib import import_module

import udfs
from pipeline.kernel_list import compile_missing
from pipeline.kernels import cached_forms, imported_kernels

# The worker's own main module, and what the engine imports on first use to keep other commands quick.
_LIBRARIES = ("pyflink.fn_execution.beam.beam_sdk_worker_main", "ai_edge_litert.interpreter", "pyais", "scipy.spatial")


def preload() -> None:
    for name in (*_LIBRARIES, *(each.name for each in pkgutil.iter_modules(udfs.__path__, "udfs."))):
        import_module(name)
    compile_missing(may_fork=True)
    for kernel in imported_kernels().values():
        for signature in cached_forms(kernel):
            kernel.compile(signature)
