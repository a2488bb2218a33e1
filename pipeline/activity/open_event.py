"""A track's open activity event, and how it is closed, replaced and written."""

import numpy as np

from pipeline.activity.roles import ANCHORED
from pipeline.events.spans import SPAN_FIELDS
from pipeline.geo import distance_m
from pipeline.kernels import part_of_kernel

ACTIVITY = np.dtype(
    [
        *SPAN_FIELDS,  # the end is the newest labelled point
        ("kind", "i8"),  # index of the class; -1 between events
        ("label", "i8"),  # of the newest window with new points
        ("free_from", "i8"),  # the next event starts no earlier
        ("first_t", "i8"),  # of the track's first point
        ("rest_lat", "f8"),  # where a staying vessel last lay still
        ("rest_lon", "f8"),
        ("rest_m", "f8"),  # the odometer when a label last agreed with the stay
        ("away", "i8"),  # points in a row that were far from there
        ("sailed_m", "f4"),  # to and fro within a stay, less what has been forgiven since
        ("staying", "f4"),  # the confidence in a stay of either kind
        ("end_kn", "f4"),  # when the track fell silent
        ("silent_role", "i1"),  # what it did then, or `OTHER`; 0 while it is heard
        ("nav_status", "i1"),  # the last during a stay that said anchored or moored
        ("has_moved", "?"),  # a stay has shown more movement than mooring lines allow
        ("in_harbour", "?"),  # when it fell silent
    ],
    align=True,
)
_SLACK_M, _SCATTER_M = 25.0, 250.0


@part_of_kernel
def end_at(event: np.record, at: np.record) -> None:
    event.end, event.end_lat, event.end_lon, event.end_m = at.t, at.lat, at.lon, at.odometer_m


@part_of_kernel
def rest_at(event: np.record, at: np.record) -> None:
    event.rest_lat, event.rest_lon, event.rest_m = at.lat, at.lon, at.odometer_m
    event.away, event.sailed_m, event.nav_status, event.has_moved, event.announced = 0, 0.0, -1, False, False


@part_of_kernel
def switch(
    event: np.record, tally: np.ndarray, roles: np.ndarray, kind: int, at: np.record, out: np.ndarray, count: int
) -> int:
    end_at(event, at)
    if event.kind >= 0:
        event.closed = True
        count = write(event, tally, roles, out, count)
    event.start, event.lat, event.lon, event.start_m = at.t, at.lat, at.lon, at.odometer_m
    rest_at(event, at)
    event.kind, event.free_from = kind, at.t + (kind >= 0)
    event.began_before = at.t <= event.first_t
    return count


@part_of_kernel
def write(event: np.record, tally: np.ndarray, roles: np.ndarray, out: np.ndarray, count: int) -> int:
    """Write the open version if that is still due, and the closed one if it has closed."""
    # The odometer is no guide to a stray fix that has been taken off it, nor to reports that came late.
    staying_ms, least_m = 0.0, distance_m(event.lat, event.lon, event.end_lat, event.end_lon)
    if roles[event.kind] >= ANCHORED:
        least_m = least_m if least_m > _SCATTER_M else 0.0
        for other in range(len(tally)):
            if roles[other] >= ANCHORED:
                staying_ms += tally[other].belief_ms
                event.kind = other if tally[other].belief_ms > tally[event.kind].belief_ms else event.kind
        event.has_moved |= distance_m(event.lat, event.lon, event.rest_lat, event.rest_lon) > _SLACK_M
    row = tally[event.kind]
    labelled_ms = row.labelled_ms or np.nan
    event.confidence, event.staying = row.belief_ms / labelled_ms, min(staying_ms / labelled_ms, 1.0)
    for version in range(int(event.announced), 1 + int(event.closed)):
        out[count] = event
        out[count].closed, out[count].start_m = version == 1, min(event.start_m, event.end_m - least_m)
        count += 1
    event.announced = True
    return count
