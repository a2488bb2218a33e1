"""What a profile counts: histograms and moments of a few measures of motion, at three time scales.

The first three histograms are those of "A Pattern Recognition Analysis of Vessel Trajectories", which gives the number
of bins but not their edges.
"""

from dataclasses import dataclass

import numpy as np

from pipeline.tracks.stopped import STOPPED_KN

FIX, STEP, HOUR = range(3)
"""Time scales: every fix (about a minute apart at the closest), steps of about 10 minutes or more, and hours."""

# Measures. One that does not apply, such as a turn while lying still, is NaN and is not counted.
(
    SPEED_KN,
    SPEED_CHANGE_KN,  # signed at FIX, else absolute
    TURN_DEG,  # of the reported course at FIX, else of the direction from position to position
    YAW_DEG,  # change of heading
    DRIFT_DEG,  # between course and heading
    HAS_HEADING,
    MOVED_M,
    EARLIER_SPEED_KN,
    MADE_GOOD_KN,
    STRAIGHTNESS,  # distance made good over distance sailed
    SPELL_SPEED_KN,  # of a spell at one pace that has just ended
    SPELL_MIN,
    LEG_SPEED_KN,  # of a straight leg that has just ended
    LEG_M,
    FROM_BERTH_M,
    HOUR_OF_DAY,  # UTC
    NORTH_KM,  # from the track's first position
    EAST_KM,
    NORTH_EAST_KM,
    AXIS_COS,  # of twice the direction of travel, so that there and back count alike
    AXIS_SIN,
    SPEED_RANGE_KN,
    REVISIT_M,  # to the nearest position of 3 to 24 hours ago
    MOVED_6_H_M,
    MOVED_24_H_M,
) = range(25)
MEASURES = MOVED_24_H_M + 1


@dataclass(frozen=True)
class Axis:
    """A value's bin is the number of edges at or below it."""

    measure: int
    edges: tuple[float, ...] = ()


def _axis(measure: int, *edges: float) -> Axis:
    return Axis(measure, edges)


_ALL = _axis(SPEED_KN)
_PACE = _axis(SPEED_KN, STOPPED_KN, 3, 6, 10)
_WORK = _axis(SPEED_KN, STOPPED_KN, 2, 5, 7.5)
_GAIT = _axis(SPEED_KN, STOPPED_KN, 5.5)
_BANDS_KN = (0.15, 0.65, 1.55, 2.75, 4.45, 6.45, 8.45)
_HOURLY = _axis(MADE_GOOD_KN, 0.1, 0.7, 2, 4.5)
_CHANGES_KN = (0.05, 0.15, 0.25, 0.35, 0.55, 0.85, 1.25, 2.05, 3.05, 5.05, 8.05)
_FINE_KN = (0.05, 0.15, 0.35, *np.arange(0.55, 5.5, 0.3), *np.arange(5.95, 12, 0.5), 13, 15)

# name -> time scale, the axis that splits it into rows, the axis of each row
HISTOGRAMS = {
    "speed": (FIX, _ALL, _axis(SPEED_KN, STOPPED_KN, *range(1, 17), 18, 20, 23, 27)),
    "turn": (FIX, _ALL, _axis(TURN_DEG, 0.25, 0.5, 1, 1.5, 2, 3, 4, 6, 8, 11, 15, 20, 30, 45, 60, 90, 120, 150)),
    "speed_change": (FIX, _ALL, _axis(SPEED_CHANGE_KN, *(-edge for edge in _CHANGES_KN[::-1]), *_CHANGES_KN)),
    "pace_turn": (FIX, _PACE, _axis(TURN_DEG, 0.55, 1.55, 4, 10, 30)),
    "pace_change": (FIX, _PACE, _axis(SPEED_CHANGE_KN, -1.05, -0.25, -0.05, 0.05, 0.25, 1.05)),
    "pace_yaw": (FIX, _PACE, _axis(YAW_DEG, 0.5, 1.5, 3.5, 10, 30)),
    "pace_drift": (FIX, _PACE, _axis(DRIFT_DEG, 1, 2.5, 6, 20, 120)),
    "heading": (FIX, _ALL, _axis(HAS_HEADING, 0.5)),
    "rest_moved": (FIX, _ALL, _axis(MOVED_M, 0.5, 1.5, 3, 6, 12, 25)),
    "step_speed": (STEP, _ALL, _axis(SPEED_KN, *_FINE_KN)),
    "step_transition": (STEP, _axis(EARLIER_SPEED_KN, *_BANDS_KN), _axis(SPEED_KN, *_BANDS_KN)),
    "step_turn": (STEP, _WORK, _axis(TURN_DEG, 2, 5, 12, 30, 70, 130)),
    "step_change": (STEP, _WORK, _axis(SPEED_CHANGE_KN, 0.15, 0.35, 0.75, 1.55, 3.55)),
    "step_straightness": (STEP, _WORK, _axis(STRAIGHTNESS, 0.3, 0.65, 0.9, 1.1, 1.5)),
    "step_made_good": (STEP, _ALL, _axis(MADE_GOOD_KN, 0.02, 0.15, 0.5, 1, 1.5, 2, 3, 4, 5, 7, 9)),
    "spells": (STEP, _axis(SPELL_SPEED_KN, STOPPED_KN, 2, 5.5), _axis(SPELL_MIN, 17, 35, 65, 125, 250, 500)),
    "legs": (STEP, _axis(LEG_SPEED_KN, 2, 5.5), _axis(LEG_M, 700, 1500, 3000, 6000, 12000, 25000, 50000)),
    "from_berth": (STEP, _GAIT, _axis(FROM_BERTH_M, 300, 2000, 8000, 25000, 70000)),
    "day": (STEP, _axis(SPEED_KN, STOPPED_KN, 2, 5.5), _axis(HOUR_OF_DAY, *range(2, 24, 2))),
    "hour_straightness": (HOUR, _axis(SPEED_KN, STOPPED_KN, 2, 4.5, 7), _axis(STRAIGHTNESS, 0.25, 0.55, 0.8, 0.95)),
    "hour_turn": (HOUR, _HOURLY, _axis(TURN_DEG, 10, 35, 90, 150)),
    "hour_range": (HOUR, _axis(SPEED_KN, STOPPED_KN, 2, 4.5, 7), _axis(SPEED_RANGE_KN, 0.55, 1.55, 3.55, 6.55)),
    "hour_revisit": (HOUR, _HOURLY, _axis(REVISIT_M, 200, 800, 2500, 8000)),
    "moved_6_h": (HOUR, _ALL, _axis(MOVED_6_H_M, 200, 1000, 3000, 7000, 15000, 30000, 60000, 110000)),
    "moved_24_h": (HOUR, _ALL, _axis(MOVED_24_H_M, 200, 2000, 7000, 20000, 50000, 120000)),
}

# name -> time scale, the axis that splits it into rows, the measure whose count, sum and sum of squares are kept
MOMENTS = {
    "speed": (FIX, _axis(SPEED_KN, STOPPED_KN), SPEED_KN),
    "work_speed": (STEP, _WORK, SPEED_KN),
    "work_change": (STEP, _WORK, SPEED_CHANGE_KN),
    "work_turn": (STEP, _WORK, TURN_DEG),
    "north": (STEP, _GAIT, NORTH_KM),
    "east": (STEP, _GAIT, EAST_KM),
    "north_east": (STEP, _GAIT, NORTH_EAST_KM),
    "axis_cos": (STEP, _axis(SPEED_KN, 5.5), AXIS_COS),
    "axis_sin": (STEP, _axis(SPEED_KN, 5.5), AXIS_SIN),
}


def _spans(sizes: dict[str, int]) -> dict[str, slice]:
    stops = np.cumsum(list(sizes.values())).tolist()
    return {name: slice(stop - size, stop) for (name, size), stop in zip(sizes.items(), stops, strict=True)}


SHAPES = {name: (len(rows.edges) + 1, len(bins.edges) + 1) for name, (_, rows, bins) in HISTOGRAMS.items()}
COUNT_SPANS = _spans({name: rows * bins for name, (rows, bins) in SHAPES.items()})
MOMENT_SPANS = _spans({name: len(rows.edges) + 1 for name, (_, rows, _) in MOMENTS.items()})
COUNTS = max(span.stop for span in COUNT_SPANS.values())
MOMENT_ROWS = max(span.stop for span in MOMENT_SPANS.values())

# The same declarations as arrays, for the kernel. Each is sorted by time scale, and `*_FROM` says where a scale starts.
_AXES = sorted(
    dict.fromkeys(
        (scale, axis)
        for scale, *axes in (*HISTOGRAMS.values(), *MOMENTS.values())
        for axis in axes
        if isinstance(axis, Axis)
    ),
    key=lambda pair: pair[0],
)
EDGES = np.array([edge for _, axis in _AXES for edge in axis.edges], np.float32)
_EDGES_FROM = np.cumsum([0, *(len(axis.edges) for _, axis in _AXES)])
AXIS_PLAN = np.array([(axis.measure, _EDGES_FROM[i], _EDGES_FROM[i + 1]) for i, (_, axis) in enumerate(_AXES)])
COUNT_PLAN = np.array(
    [
        (_AXES.index((scale, rows)), _AXES.index((scale, bins)), SHAPES[name][1], COUNT_SPANS[name].start)
        for name, (scale, rows, bins) in HISTOGRAMS.items()
    ]
)
MOMENT_PLAN = np.array(
    [
        (_AXES.index((scale, rows)), measure, MOMENT_SPANS[name].start)
        for name, (scale, rows, measure) in MOMENTS.items()
    ]
)
AXES_FROM, COUNTS_FROM, MOMENTS_FROM = (
    np.searchsorted([entry[0] for entry in entries], range(HOUR + 2))
    for entries in (_AXES, HISTOGRAMS.values(), MOMENTS.values())
)
