"""`loitering`: slow for long, while not anchored, moored or fishing."""

import pyarrow as pa

from pipeline.events.activity.observed import Observed
from pipeline.events.activity.roles import FISHING, MOORED, NO_ROLE
from pipeline.events.alerts.episodes import Episodes, Rule
from pipeline.events.alerts.settings import AlertSettings
from pipeline.events.spans import with_facts
from pipeline.geo import distance_m
from pipeline.units import HOUR_MS, MINUTE_MS


class Loitering(Episodes):
    def __init__(self, settings: AlertSettings) -> None:
        super().__init__(Rule(settings.loitering_h * HOUR_MS, longest_break_ms=15 * MINUTE_MS))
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
        moved_m = [distance_m(*ends) for ends in spans[["lat", "lon", "end_lat", "end_lon"]].tolist()]
        return with_facts(
            observed.rows(spans, "loitering"), moved_m=moved_m, fishes=observed.gears[spans["window"]] != ""
        )
