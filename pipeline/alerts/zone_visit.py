"""`zone_visit`: from a track's first report in a zone to its last."""

import numpy as np
import pyarrow as pa

from pipeline.activity.observed import Observed
from pipeline.alerts.episodes import ALL_AT_ONCE, Rule
from pipeline.alerts.settings import AlertSettings
from pipeline.alerts.zone_episodes import ZoneEpisodes, zone_rows
from pipeline.places.zones import Zones
from pipeline.units import MINUTE_MS


class ZoneVisits(ZoneEpisodes):
    def __init__(self, settings: AlertSettings, zones: Zones) -> None:
        super().__init__(Rule(0, settings.zone_exit_min * MINUTE_MS, ALL_AT_ONCE), zones)

    def feed(self, observed: Observed) -> pa.Table | None:
        if not self._zones.areas and not self._rows:
            return None
        every = np.ones(len(observed.windows), np.bool_)
        return zone_rows(observed, "zone_visit", *self._advance(observed, every, every))
