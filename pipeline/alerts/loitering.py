"""`loitering`: slow for long, while not anchored, moored or fishing."""

import pyarrow as pa

from pipeline.activity.observed import Observed
from pipeline.activity.roles import FISHING, MOORED, NO_ROLE
from pipeline.alerts.episodes import Episodes, Rule
from pipeline.alerts.settings import AlertSettings
from pipeline.events.spans import apart_m, with_facts
from pipeline.units import HOUR_MS, MINUTE_MS

_LEAST_M = 100
"""A vessel that has sailed less lies still, whatever its label."""


class Loitering(Episodes):
    def __init__(self, settings: AlertSettings) -> None:
        limits = {"least_m": _LEAST_M, "most_kn": settings.loitering_kn}
        super().__init__(Rule(settings.loitering_h * HOUR_MS, longest_break_ms=15 * MINUTE_MS, **limits))
        self._speed_kn = settings.loitering_kn

    def feed(self, observed: Observed) -> pa.Table | None:
        fixes, event = observed.fixes, observed.event_roles
        idle = (fixes["speed_kn"] < self._speed_kn) & (fixes["role"] < FISHING)
        # Tugs and launches are slow most of the day, between berths that they leave too soon for a stay to open.
        idle &= (observed.label_roles != MOORED).take(fixes["window"])
        # A fishing event opens an hour after its first label, so the label has a say too.
        confirmed = (event != NO_ROLE) & (event < FISHING) & (observed.label_roles != FISHING)
        spans = self.advance(observed, idle, confirmed)
        if not len(spans):
            return None
        fishes = observed.gears[spans["window"]] != ""
        return with_facts(observed.rows(spans, "loitering"), moved_m=apart_m(spans), fishes=fishes)
