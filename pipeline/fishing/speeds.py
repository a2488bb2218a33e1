"""A vessel's own speeds for steaming and for towing, read from a running histogram of its minutes at sea."""

import numpy as np

from pipeline.kernels import part_of_kernel
from pipeline.tracks.stopped import STOPPED_KN

BINS, BIN_KN = 56, 0.25
"""The last bin takes all that is faster."""
_FULL_MIN = 3000
"""All bins are halved when one holds this, so that a change of gear shows within days."""
_STEAMS_FROM_KN = 4.5
_USUAL_STEAMING_KN, _USUAL_WEIGHT_MIN = 8.0, 10.0
"""What is assumed of a vessel that has not been seen steaming, and as how many minutes that counts."""
_FASTEST_WORK_KN = 5.5
"""Unless the vessel is known to tow faster, as beam trawlers do."""
_TOWS_FROM_KN, _TOWS_UP_TO = 2.5, 0.7
"""A towing speed lies between these knots and this share of the steaming speed."""
_PEAK_BINS, _PEAK_MIN, _PEAK_SHARE = 5, 120, 0.4
"""A vessel tows if it has spent so many minutes, and such a share of its slow ones, in so many bins side by side."""
_FOOT = 0.35
"""Its towing speeds reach as far as bins that hold this share of the mean in those."""
_KNOWN_MIN, _MARGIN_KN = 20, 1.25
"""After so many minutes of slow way, a boat that does not tow works at no more than this above their upper quintile."""
_CREEPS_KN = 2.0

UNKNOWN, TOWS, CREEPS = range(3)
"""How a vessel works. One that creeps hauls pots, nets or lines, or drifts with them."""


@part_of_kernel
def count(minutes: np.ndarray, speed_kn: float, more: int) -> None:
    place = min(int(speed_kn / BIN_KN), BINS - 1)
    minutes[place] += more
    if minutes[place] >= _FULL_MIN:
        for each in range(BINS):
            minutes[each] //= 2


@part_of_kernel
def steaming_kn(minutes: np.ndarray) -> float:
    """The upper quartile of the speeds at which it may be steaming."""
    first, usual, total = int(_STEAMS_FROM_KN / BIN_KN), int(_USUAL_STEAMING_KN / BIN_KN), _USUAL_WEIGHT_MIN
    for place in range(first, BINS):
        total += minutes[place]
    faster = 0.0
    for place in range(BINS - 1, first, -1):
        faster += minutes[place] + (_USUAL_WEIGHT_MIN if place == usual else 0.0)
        if faster >= total / 4:
            return (place + 0.5) * BIN_KN
    return _STEAMS_FROM_KN


@part_of_kernel
def working_kn(minutes: np.ndarray, share: float) -> tuple[float, float, int]:
    """The least and the most speed at which it works its gear, and how. Only a vessel that tows has a least."""
    steaming = steaming_kn(minutes)
    least_kn, most_kn = _towing_kn(minutes, int(max(_TOWS_UP_TO * steaming, _STEAMS_FROM_KN) / BIN_KN))
    if most_kn:
        return least_kn, most_kn, TOWS
    most_kn = min(share * steaming, _FASTEST_WORK_KN)
    slow, slower, moving = 0.0, 0.0, 0.0
    for place in range(int(most_kn / BIN_KN)):
        slow += minutes[place]
        moving += minutes[place] if place * BIN_KN >= STOPPED_KN else 0
    if moving >= _KNOWN_MIN:
        for place in range(BINS):
            slower += minutes[place]
            if slower >= 0.8 * slow:
                usual_kn = (place + 1) * BIN_KN
                return -np.inf, min(most_kn, usual_kn + _MARGIN_KN), CREEPS if usual_kn <= _CREEPS_KN else UNKNOWN
    return -np.inf, most_kn, UNKNOWN


@part_of_kernel
def _towing_kn(minutes: np.ndarray, last: int) -> tuple[float, float]:
    """The feet of the highest peak up to the bin `last`, if that is one of towing. Else zeros."""
    slow, peak, top, reach = 0.0, 0.0, 0, _PEAK_BINS // 2
    for middle in range(last + 1):
        near, moment = 0.0, 0.0
        for place in range(max(middle - reach, 0), middle + reach + 1):
            near, moment = near + minutes[place], moment + minutes[place] * float(place)
        slow += minutes[middle]
        if near > peak:
            peak, top = near, int(moment / near + 0.5)
    if top * BIN_KN < _TOWS_FROM_KN or peak < max(_PEAK_MIN, _PEAK_SHARE * slow):
        return 0.0, 0.0
    low, high, foot = top - reach, top + reach, _FOOT * peak / _PEAK_BINS
    while low > 0 and minutes[low - 1] >= foot:
        low -= 1
    while high < last + reach and minutes[high + 1] >= foot:
        high += 1
    return low * BIN_KN, (high + 1) * BIN_KN
