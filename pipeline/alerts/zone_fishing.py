"""`zone_fishing`: a haul in a zone that is closed, at that time and spot, to the vessel's gear and flag."""

import numpy as np
import pyarrow as pa

from pipeline.activity.observed import Observed
from pipeline.alerts.episodes import ALL_AT_ONCE, Rule
from pipeline.alerts.settings import AlertSettings
from pipeline.alerts.zone_episodes import ZoneEpisodes, zone_rows
from pipeline.places.zones import Area, Zones
from pipeline.units import HOUR_MS, MINUTE_MS


class ZoneFishing(ZoneEpisodes):
    def __init__(self, settings: AlertSettings, zones: Zones) -> None:
        super().__init__(Rule(settings.zone_fishing_min * MINUTE_MS, HOUR_MS, ALL_AT_ONCE), zones)

    def feed(self, observed: Observed) -> pa.Table | None:
        if not self._zones.areas and not self._rows:
            return None
        # Time at a working speed counts from its start, but raises nothing until it has proved a haul.
        now = observed.hauled.windows
        spans, zones = self._advance(observed, now["at_work"], (now["confidence"] > 0) | (now["since"] > 0))
        return zone_rows(observed, "zone_fishing", spans, zones, gear=observed.gears_of(spans))

    def _watches(self, area: Area) -> bool:
        return area.closure is not None

    def _counts(self, area: Area, observed: Observed, fixes: np.ndarray) -> np.ndarray:
        assert area.closure
        closure, inside = area.closure, observed.fixes[fixes]
        windows, window_of = np.unique(inside["window"], return_inverse=True)
        banned = closure.bans_gears(observed.gears[windows]) & closure.bans_flags(
            observed.windows.headers["mmsi"][windows]
        )
        is_closed = closure.in_season(inside["t"]) & closure.reaches(inside["lat"], inside["lon"])
        points = observed.windows.headers["first_new"][inside["window"]] + fixes - observed.bounds[inside["window"]] - 1
        return banned[window_of] & is_closed & observed.hauled.at_work[points]
