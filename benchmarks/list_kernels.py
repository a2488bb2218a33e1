"""Writes `pipeline/kernel_list.txt` from the kernels that the demo's fleets call.

Run it twice after kernels have changed: a run that compiles also lists those that only other kernels call.
"""

import json
import sys
from functools import cache
from inspect import getsource
from typing import Any

import numpy as np
import pyarrow as pa
from numba import from_dtype, types

import wakeline
from pipeline.kernel_list import LIST, type_of
from pipeline.kernels import cached_forms, imported_kernels
from pipeline.reports import REPORTS
from pipeline.state.dtypes import dtype_text
from pipeline.traffic.simulator.demo import demo_fleet
from pipeline.traffic.simulator.incidents import incident_fleet


def main() -> None:
    wakeline.analyse(pa.concat_tables([demo_fleet(), incident_fleet()]).select(REPORTS.schema.names))
    lines = {}
    for name, kernel in imported_kernels().items():
        if forms := kernel.signatures:
            size = sum(cached_forms(kernel)[form].stat().st_size for form in forms)
            described = [list(map(description_of, form)) for form in forms]
            assert [tuple(map(type_of, form)) for form in described] == forms, name
            lines[json.dumps([name, *described])] = size
    LIST.write_text("".join(f"{line}\n" for line in sorted(lines, key=lines.__getitem__, reverse=True)))


def description_of(kind: Any) -> Any:
    """A Numba type as JSON. A record stands by the name of its dtype if it has one, so that its fields may change."""
    if isinstance(kind, types.Array):
        return ["array", description_of(kind.dtype), kind.ndim, kind.layout, not kind.mutable, kind.aligned]
    if isinstance(kind, types.BaseTuple):
        maker = getattr(kind, "instance_class", tuple)
        return [f"{maker.__module__}:{maker.__name__}", *map(description_of, kind.types)]  # type: ignore[attr-defined]
    if isinstance(kind, types.Record):
        return _record_names().get(kind) or ["record", dtype_text(kind.dtype).decode()]
    return "builtins:bool" if kind == types.boolean else f"numpy:{kind}"


@cache
def _record_names() -> dict[Any, str]:
    return {
        from_dtype(value): f"{path}:{name}"
        for path, module in sorted(sys.modules.items())
        if path.startswith("pipeline.")
        for name, value in vars(module).items()
        if isinstance(value, np.dtype) and value.names and f"\n{name} = " in getsource(module)
    }


if __name__ == "__main__":
    main()
