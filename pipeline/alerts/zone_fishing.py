"""`zone_fishing`: a haul in a zone that is closed, at that time and spot, to the vessel's gear and flag."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from pipeline.alerts.alert import HIGH, INFO, LOW, Severity
from pipeline.alerts.episodes import ALL_AT_ONCE, EpisodeLimits
from pipeline.alerts.zone_episodes import ZoneAlert, zone_rows
from pipeline.identity.crafts import SERVICE
from pipeline.places.closures import Closure
from pipeline.places.zones import Area
from pipeline.settings import Settings, setting
from pipeline.stage.batch import Batch
from pipeline.units import HOUR_MS, MINUTE_MS


@dataclass(frozen=True)
class ZoneFishingSettings(Settings):
    zone_fishing_min: float = setting(
        10.0, "`zone_fishing` lasts at least this long. A turn that clips a corner takes less.", low=0, high=720
    )


class ZoneFishing(ZoneAlert):
    name, title = "zone_fishing", "Fishing in a closed zone"
    meaning = "A vessel works its gear in a zone that is closed to it."
    settings_type = ZoneFishingSettings
    severities = (
        Severity(INFO, "It was slow {c.where}, which only looks like fishing.", lambda c: c.is_in_port),
        Severity(LOW, "A {c.craft} moved as if fishing in {c.zone}, which is closed.", lambda c: c.craft in SERVICE),
        Severity(HIGH, "It fished in {c.zone}, which is closed to it."),
    )

    def limits(self) -> EpisodeLimits:
        return EpisodeLimits(self.settings.zone_fishing_min * MINUTE_MS, HOUR_MS, ALL_AT_ONCE)

    def detect(self, batch: Batch) -> pa.Table | None:
        if not self._zones.areas and not self._rows:
            return None
        # Time at a working speed counts from its start, but raises nothing until it has proved a haul.
        now = batch.hauled.windows
        spans, zones = self._advance(batch, now["at_work"], now["from_t"] > 0)
        return zone_rows(batch, self.name, spans, zones, gear=batch.gears_of(spans))

    def _watches(self, area: Area) -> bool:
        return area.closure is not None

    def _confirms(self, batch: Batch, window: int, zone: str, held_t: int) -> bool:
        """The haul must be in the zone, and the gear known to be banned."""
        gear = batch.gears[window : window + 1]
        return held_t >= batch.hauled.windows["from_t"][window] and any(
            closure.bans_gears(gear)[0] for closure in self._closures[zone]
        )

    @cached_property
    def _closures(self) -> dict[str, list[Closure]]:
        closures = defaultdict(list)
        for area in self._zones.areas:
            if area.closure:
                closures[area.name].append(area.closure)
        return closures

    def _counts(self, area: Area, batch: Batch, fixes: np.ndarray) -> np.ndarray:
        assert area.closure
        closure, inside = area.closure, batch.fixes[fixes]
        windows, window_of = np.unique(inside["window"], return_inverse=True)
        # A gear is known only after some hours of work, and the alert should begin with the first of them.
        gears, mmsis = batch.gears[windows], batch.windows.headers["mmsi"][windows]
        banned = (closure.bans_gears(gears) | (gears == "")) & closure.bans_flags(mmsis)
        is_closed = closure.in_season(inside["t"]) & closure.reaches(inside["lat"], inside["lon"])
        return banned[window_of] & is_closed & batch.hauled.at_work[batch.points_of(fixes)]
