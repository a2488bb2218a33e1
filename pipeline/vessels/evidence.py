"""What a model is shown of a profile. Of all that a vessel declares, it holds only the length and the type.

The type only says which other vessels the fisher model compares it with. No model has it as a feature.
"""

from functools import cache

import numpy as np
from numpy.typing import ArrayLike

from pipeline.vessels.slow import WATERS
from pipeline.vessels.update import MOTION, TRACE_COLUMNS


@cache
def _layout(trace_steps: int) -> np.dtype:
    trace = ("trace", "f4", (trace_steps, TRACE_COLUMNS))
    declared, wants = [("length_m", "f4"), ("ship_type", "i2")], [("wants_type", "?"), ("wants_gear", "?")]
    return np.dtype([("motion", MOTION), trace, ("slow_min", "f4", WATERS), *declared, *wants], align=True)


def pack(
    profiles: np.ndarray, traces: np.ndarray, length_m: ArrayLike = np.nan, ship_type: ArrayLike = 0
) -> np.ndarray:
    """A row of bytes for each profile."""
    evidence = np.zeros(len(profiles), _layout(traces.shape[1]))
    evidence["trace"], evidence["length_m"], evidence["ship_type"] = traces, length_m, ship_type
    for name in ("motion", "slow_min", "wants_type", "wants_gear"):
        evidence[name] = profiles[name]
    return evidence.view(np.uint8).reshape(len(profiles), evidence.itemsize)


def unpack(evidence: np.ndarray) -> np.ndarray:
    trace_steps = (evidence.shape[1] - _layout(0).itemsize) // (4 * TRACE_COLUMNS)
    return np.ascontiguousarray(evidence).view(_layout(trace_steps))[:, 0]


def blank() -> np.ndarray:
    """One unpacked row with no evidence, for trying out a model."""
    return np.zeros(1, _layout(0))


def trace_of(record: np.void) -> np.ndarray:
    """The steps kept of one unpacked row, oldest first."""
    kept = record["trace"][~np.isnan(record["trace"][:, 0])]
    return kept[np.argsort(kept[:, 0], kind="stable")]
