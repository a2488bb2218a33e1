"""The performance page: performance.template.md, filled with what `make bench` measured.

A figure that was not measured is NaN, and so is whatever is worked out from it. The page shows a dash for it.
"""

import math
import os
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

import psutil
from cpuinfo import get_cpu_info
from jinja2 import Environment, StrictUndefined

from benchmarks.inputs import DAY, Inputs
from benchmarks.watching import NOAA


def page(found: dict[str, Any], inputs: Inputs) -> str:
    jinja = Environment(undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True, keep_trailing_newline=True)
    formats: dict[str, Callable[[float], str]] = {
        "whole": "{:,.0f}".format,
        "tenths": "{:,.1f}".format,
        "hundredths": "{:,.2f}".format,
        "percent": lambda share: f"{100 * share:.{1 if share < 0.2 else 0}f} %",
        "rounded": lambda value: f"{float(f'{value:.3g}'):,.0f}",
        "millions": lambda value: f"{value / 1e6:,.1f}",
        "up": lambda value: str(math.ceil(value)),
    }
    jinja.filters |= {name: partial(_shown, each) for name, each in formats.items()}
    return jinja.from_string(Path(__file__).with_name("performance.template.md").read_text()).render(
        f=partial(_figure, found),
        found=found,
        feeds={name: "day" if name == DAY else name for name in inputs.names()},
        failed=[name for name, figures in found.items() if figures.get("has_failed")],
        is_real=NOAA.exists(),
        is_tiny=inputs.is_tiny,
        machine=_machine(),
    )


def _figure(found: Any, *keys: str) -> float:
    """The keys lead through the nested figures, and each may hold several with dots between them."""
    for key in ".".join(keys).split("."):
        if key not in found:
            return math.nan
        found = found[key]
    return found


def _shown(show: Callable[[float], str], value: float) -> str:
    return "\N{EN DASH}" if math.isnan(value) else show(value)


@cache
def _machine() -> str:
    memory_gb = psutil.virtual_memory().total / 2**30
    return f"{len(os.sched_getaffinity(0))} cores ({get_cpu_info()['brand_raw']}) and {memory_gb:.0f} GB of memory"
