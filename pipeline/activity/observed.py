"""What alerts work from: each track's new points, once each, with what the vessel was doing at them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from pipeline.activity.roles import ANCHORED, FISHING
from pipeline.activity.transitions import REST_KN
from pipeline.events.spans import span_rows
from pipeline.fishing.hauled import Hauled
from pipeline.identity.declarations import names_of
from pipeline.kernels import compiled
from pipeline.state.declared import Stateful, per_track
from pipeline.tracks.batches import AFTER_FALSE, Windows
from pipeline.tracks.steps import knots_m
from pipeline.units import MINUTE_MS

FIX = np.dtype(
    [
        ("t", "i8"),
        ("lat", "f8"),
        ("lon", "f8"),
        ("step_ms", "i8"),  # since the track's previous fix, which is the row before; 0 on its first and on a lead-in
        ("silent_ms", "i8"),  # the same, but 0 if false reports were heard in between
        ("odometer_m", "f4"),
        ("speed_kn", "f4"),
        ("window", "i4"),
        ("kind", "i2"),  # class of the activity event, as far as known when the window was labelled; -1 for none
        ("role", "i1"),  # of that class
        ("nav_status", "i1"),
    ],
    align=True,
)
_LONG_STEP_MS = 10 * MINUTE_MS


@dataclass(frozen=True)
class Observed:
    windows: Windows
    gears: np.ndarray
    classes: tuple[str, ...]
    slots: int
    """More than any slot in the batch."""
    label_roles: np.ndarray
    """The role of each window's own label."""
    event_roles: np.ndarray
    """The role of the track's activity event after each window."""
    fixes: np.ndarray
    """For each window a lead-in, which is the track's previous fix once more, and then its new fixes."""
    bounds: np.ndarray
    """`fixes[bounds[w] + 1 : bounds[w + 1]]` are new in window `w`."""
    hauled: Hauled

    def names(self, headers: np.ndarray) -> list[str | None]:
        return names_of(headers["name"], self.windows.names)

    def rows(self, spans: np.ndarray, series: str | Sequence[str], **columns: Any) -> pa.Table:
        headers = self.windows.headers[spans["window"]]
        return span_rows(spans, headers, self.names(headers), series, **columns)

    def gears_of(self, spans: np.ndarray) -> list[str | None]:
        return [gear or None for gear in self.gears[spans["window"]].tolist()]


class Observer(Stateful):
    """Remembers each track's newest fix, so that a step can span two batches or a silence."""

    _newest = per_track(FIX)

    def __init__(self, roles: np.ndarray) -> None:
        self._roles = roles

    def feed(self, windows: Windows, current: np.ndarray, slots: int) -> tuple[np.ndarray, np.ndarray]:
        """`Observed.fixes` and `Observed.bounds`."""
        self.make_room(slots)
        bounds = np.zeros(len(windows) + 1, np.int64)
        np.add.accumulate(windows.headers["stop"] - windows.headers["first_new"] + 1, out=bounds[1:])
        fixes = np.empty(bounds[-1], FIX)
        _gather(windows.headers, windows.points, current, self._roles, self._newest, fixes)
        return fixes, bounds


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
            fix.step_ms, fix.speed_kn, fix.nav_status = point.t - before.t, point.sog, point.nav_status
            fix.silent_ms = 0 if point.flags & AFTER_FALSE else fix.step_ms
            if fix.step_ms > _LONG_STEP_MS:  # slow at both ends of a long step is not slow throughout
                fix.speed_kn = max((point.odometer_m - before.odometer_m) / knots_m(1.0, fix.step_ms), point.sog)
            # A lead-in that is not in the window was followed by a silence, and says nothing of what came after.
            earlier = lead.kind if header.first_new > header.start else -1
            fix.kind = event.kind if point.t >= event.since else earlier
            fix.role, fix.window = roles[fix.kind], window
            # A model of the user's own may have no word for a stay, and then every boat in port would loiter.
            if not knows_stays and fix.role != FISHING and fix.speed_kn < REST_KN:
                fix.role = ANCHORED
        newest[header.slot] = fixes[row]
        if header.ends:  # what it was doing before the silence, even if it was heard too briefly for an event
            newest[header.slot].kind = event.kind if event.kind >= 0 else event.label
        row += 1
