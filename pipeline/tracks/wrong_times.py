"""Tells a vessel's own reports that have a wrong time from those of a second ship with its MMSI.

Some satellite feeds stamp a report when they deliver it, hours after it was sent. It then lies astern of the vessel,
out of reach, with the vessel's own course and speed.
"""

import math

import numpy as np

from pipeline.geo import bearing_deg, turn_deg
from pipeline.kernels import part_of_kernel
from pipeline.tracks.steps import knots_m, metres_between
from pipeline.units import HOUR_MS

ELSEWHERE, ASTERN, AHEAD = range(3)
_UNDER_WAY_KN, _OFF_COURSE_DEG, _LONGEST_DELAY_MS = 3.0, 25.0, 12 * HOUR_MS


@part_of_kernel
def along_course(track: np.void, row: np.void) -> int:
    """Where a report lies if it is on the track's own line of advance, or `ELSEWHERE`."""
    newest, previous, kn, course_deg = (
        track["newest"],
        track["previous"],
        track["newest_kn"],
        float(track["newest_cog"]),
    )
    step_ms = newest["t"] - previous["t"]
    if step_ms < _LONGEST_DELAY_MS:  # for a feed that gives no speed or course
        if math.isnan(kn):
            kn = metres_between(previous, newest) / knots_m(1.0, step_ms)
        if math.isnan(course_deg):
            course_deg = bearing_deg(previous["lat"], previous["lon"], newest["lat"], newest["lon"])
    is_unlike = row["sog"] < kn / 2 or row["sog"] > 2 * kn or abs(turn_deg(row["cog"] - course_deg)) > 90
    course_deg = course_deg if math.isnan(row["cog"]) else row["cog"]  # the vessel may have turned since
    if not kn >= _UNDER_WAY_KN or is_unlike or metres_between(newest, row) > knots_m(kn, _LONGEST_DELAY_MS):
        return ELSEWHERE
    off_deg = abs(turn_deg(bearing_deg(row["lat"], row["lon"], newest["lat"], newest["lon"]) - course_deg))
    return ASTERN if off_deg < _OFF_COURSE_DEG else AHEAD if off_deg > 180 - _OFF_COURSE_DEG else ELSEWHERE
