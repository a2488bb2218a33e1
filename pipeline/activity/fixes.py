"""The stage that lists what alerts work from: each track's new points, with what the vessel was doing at them."""

import numpy as np

from pipeline.activity.roles import ANCHORED, FISHING, roles_of
from pipeline.activity.settings import EventSettings
from pipeline.kernels import compiled
from pipeline.stage.batch import FIX, Batch
from pipeline.stage.stage import Setup, Stage
from pipeline.state.declared import per_track
from pipeline.tracks.batches import AFTER_FALSE
from pipeline.tracks.stopped import STOPPED_KN, speed_kn


class Fixes(Stage):
    """Remembers each track's newest fix, so that a step can span two batches or a silence."""

    name = "fixes"
    _newest = per_track(FIX)

    def __init__(self, setup: Setup) -> None:
        self._roles = roles_of(setup.models.classes, setup.get(EventSettings))

    def feed(self, batch: Batch) -> None:
        self.make_room(batch.slots)
        headers, batch.bounds = batch.windows.headers, np.zeros(len(batch.windows) + 1, np.int64)
        np.add.accumulate(headers["stop"] - headers["first_new"] + 1, out=batch.bounds[1:])
        batch.fixes = np.empty(batch.bounds[-1], FIX)
        _gather(headers, batch.windows.points, batch.current, self._roles, self._newest, batch.fixes)


@compiled
def _gather(
    headers: np.ndarray,
    points: np.ndarray,
    current: np.ndarray,
    roles: np.ndarray,
    newest: np.ndarray,
    fixes: np.ndarray,
) -> None:
    row, knows_stays = 0, False
    for role in roles:
        knows_stays |= role >= ANCHORED
    for window in range(len(headers)):
        header, event = headers[window], current[window]
        fixes[row] = newest[header.slot]
        lead = fixes[row]
        if header.first:
            point = points[min(header.first_new, header.stop - 1)]
            lead.t, lead.lat, lead.lon, lead.odometer_m, lead.kind = point.t, point.lat, point.lon, point.odometer_m, -1
        lead.step_ms, lead.silent_ms, lead.window = 0, 0, window
        for index in range(header.first_new, header.stop):
            row += 1
            point, fix, before = points[index], fixes[row], fixes[row - 1]
            fix.t, fix.lat, fix.lon, fix.odometer_m = point.t, point.lat, point.lon, point.odometer_m
            fix.step_ms, fix.nav_status = point.t - before.t, point.nav_status
            fix.silent_ms = 0 if point.flags & AFTER_FALSE else fix.step_ms
            fix.speed_kn = speed_kn(point.sog, point.odometer_m - before.odometer_m, fix.step_ms)
            # A lead-in that is not in the window was followed by a silence, and says nothing of what came after.
            earlier = lead.kind if header.first_new > header.start else -1
            fix.kind = event.kind if point.t >= event.since else earlier
            fix.role, fix.window = roles[fix.kind], window
            # A model of the user's own may have no word for a stay, and then every boat in port would loiter.
            if not knows_stays and fix.role != FISHING and fix.speed_kn < STOPPED_KN:
                fix.role = ANCHORED
        newest[header.slot] = fixes[row]
        if header.ends:  # what it was doing before the silence, even if it was heard too briefly for an event
            newest[header.slot].kind = event.kind if event.kind >= 0 else event.label
        row += 1
