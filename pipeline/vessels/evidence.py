"""What a model is shown of a profile. It holds nothing that the vessel declared, and not its MMSI."""

from functools import cache

import numpy as np

from pipeline.vessels.update import MOTION, TRACE_COLUMNS


@cache
def _layout(trace_steps: int) -> np.dtype:
    trace = ("trace", "f4", (trace_steps, TRACE_COLUMNS))
    return np.dtype([("motion", MOTION), trace, ("wants_type", "?"), ("wants_gear", "?")], align=True)


def pack(due: np.ndarray, traces: np.ndarray) -> np.ndarray:
    """A row of bytes for each profile."""
    evidence = np.zeros(len(due), _layout(traces.shape[1]))
    evidence["trace"] = traces
    for name in ("motion", "wants_type", "wants_gear"):
        evidence[name] = due[name]
    return evidence.view(np.uint8).reshape(len(due), evidence.itemsize)


def unpack(evidence: np.ndarray) -> np.ndarray:
    trace_steps = (evidence.shape[1] - _layout(0).itemsize) // (4 * TRACE_COLUMNS)
    return np.ascontiguousarray(evidence).view(_layout(trace_steps))[:, 0]


def trace_of(record: np.void) -> np.ndarray:
    """The steps kept of one unpacked row, oldest first."""
    kept = record["trace"][~np.isnan(record["trace"][:, 0])]
    return kept[np.argsort(kept[:, 0], kind="stable")]
