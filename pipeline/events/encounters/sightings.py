"""Where slow vessels were at the times of a fixed grid, so that the positions of different vessels can be compared."""

import numpy as np

from pipeline.events.activity.observed import Observed
from pipeline.events.activity.roles import ANCHORED, MOORED, NO_ROLE
from pipeline.events.activity.transitions import REST_KN
from pipeline.events.alerts.settings import AlertSettings
from pipeline.events.encounters.proximity import GRID_MS, NAME_BYTES, SIGHTING, SIGHTING_LAG_MS
from pipeline.geo import turn_deg
from pipeline.kernels import compiled

_NONE, _NO_WINDOWS = np.zeros(0, SIGHTING), np.zeros(0, np.int64)


def sightings_of(observed: Observed, settings: AlertSettings) -> np.ndarray:
    heads = observed.windows.heads
    names = np.array([(name or "").encode() for name in observed.names(heads)], f"S{NAME_BYTES}")
    # A track's first window has no event yet, and a stay that is just beginning has only its label.
    roles = np.where(observed.event_roles == NO_ROLE, observed.label_roles, observed.event_roles)
    fixes, speed_kn = observed.fixes, float(settings.encounter_kn)
    sightings = np.zeros(_sight(heads, fixes, roles, speed_kn, _NONE, _NO_WINDOWS), SIGHTING)
    windows = np.empty(len(sightings), np.int64)
    _sight(heads, fixes, roles, speed_kn, sightings, windows)
    sightings["name"] = names[windows]
    return sightings


@compiled
def _sight(
    heads: np.ndarray, fixes: np.ndarray, roles: np.ndarray, speed_kn: float, out: np.ndarray, windows: np.ndarray
) -> int:
    """Count the sightings, and write those that `out` has room for."""
    count = 0
    for index in range(1, len(fixes)):
        fix, before = fixes[index], fixes[index - 1]
        if not (0 < fix.step_ms <= SIGHTING_LAG_MS and fix.speed_kn < speed_kn):
            continue
        for t in range(before.t - before.t % GRID_MS + GRID_MS, fix.t + 1, GRID_MS):
            if count < len(out):
                head, seen, share = heads[fix.window], out[count], (t - before.t) / fix.step_ms
                seen.t, seen.mmsi, seen.born, seen.ordinal = t, head.mmsi, head.born, head.ordinal
                seen.lat = before.lat + share * (fix.lat - before.lat)
                seen.lon = turn_deg(before.lon + share * turn_deg(fix.lon - before.lon))
                seen.odometer_m = before.odometer_m + share * (fix.odometer_m - before.odometer_m)
                role = max(roles[fix.window], fix.role)
                seen.resting = role >= ANCHORED or (role == NO_ROLE and fix.speed_kn < REST_KN)
                seen.moored, windows[count] = role == MOORED, fix.window
            count += 1
    return count
