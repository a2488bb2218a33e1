"""How well a track was heard before it fell silent.

A vessel that leaves a receiver's range fades: more and more reports are lost. One that switches off stops at once.
"""

import numpy as np

from pipeline.kernels import compiled, part_of_kernel
from pipeline.units import MINUTE_MS

FAINT, FADING, STEADY, ABRUPT = range(4)
HEARD_IN = np.dtype([("this_hour", "i8"), ("last_hour", "i8"), ("slices", "i8")])
"""A bit for each minute of two hours and each slice of ten hours in which it was heard. The lowest is the newest."""
_BITS, _SLICE_MIN, _RECENT_SLICES = 60, 10, 12
_LAST_MIN = 20
_LEAVING_KN = 2.0
"""A slower vessel is not leaving any range, and one at anchor reports so seldom that two lost reports are a hole."""
_SPARSE_MIN = 5
"""A longer step between reports than this is the feed's doing: a transponder sends at least every three minutes."""


@part_of_kernel
def _shifted(bits: int, places: int) -> int:
    return (bits & (1 << _BITS - places) - 1) << places if places < _BITS else 0


@part_of_kernel
def note_report(heard: np.void, before_t: int, t: int) -> None:
    minutes, this_hour = max(t // MINUTE_MS - before_t // MINUTE_MS, 0), heard["this_hour"]
    older = this_hour >> _BITS - minutes if minutes <= _BITS else _shifted(this_hour, minutes - _BITS)
    heard["last_hour"] = _shifted(heard["last_hour"], minutes) | older
    heard["this_hour"] = _shifted(this_hour, minutes) | 1
    slice_ms = _SLICE_MIN * MINUTE_MS
    heard["slices"] = _shifted(heard["slices"], max(t // slice_ms - before_t // slice_ms, 0)) | 1


@compiled
def signals_of(heard_in: np.ndarray, speeds_kn: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each one's signal, and whether it was heard only every so often."""
    signals, sparse, places = np.full(len(heard_in), FAINT, np.int8), np.ones(len(heard_in), np.bool_), np.arange(_BITS)
    for row, heard in enumerate(heard_in):
        ages = np.flatnonzero(np.append(heard["this_hour"] >> places, heard["last_hour"] >> places) & 1)
        slices, steps = heard["slices"] >> places & 1, ages[1:] - ages[:-1]
        if len(steps) >= 3 and ages[-1] >= 90:
            usual, last = np.median(steps), steps[ages[:-1] < _LAST_MIN].max()
            if slices[:_RECENT_SLICES].sum() >= _RECENT_SLICES - 1 or steps.max() <= 1.5 * usual:
                fades = last >= max(8, 3 * usual) and speeds_kn[row] >= _LEAVING_KN
                signals[row] = FADING if fades else STEADY if last > usual + 2 else ABRUPT
                sparse[row] = usual > _SPARSE_MIN
        if signals[row] == FAINT and _as_by_satellites(slices):
            signals[row] = STEADY
    return signals, sparse


@compiled
def _as_by_satellites(slices: np.ndarray) -> bool:
    """It was heard for ten hours with no hole of an hour and a half, and at last no worse than before."""
    recent, earlier = slices[:_RECENT_SLICES], slices[_RECENT_SLICES:]
    no_worse = _longest_hole(recent) <= _longest_hole(earlier) and recent.mean() >= earlier.mean()
    return no_worse and _longest_hole(slices) < 9


@compiled
def _longest_hole(slices: np.ndarray) -> int:
    longest = hole = 0
    for is_heard in slices:
        hole = 0 if is_heard else hole + 1
        longest = max(longest, hole)
    return longest
