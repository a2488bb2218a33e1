"""`unlicensed_fishing`: a haul by a vessel that the user's registry gives no licence for that time."""

import numpy as np
import pyarrow as pa

from pipeline.alerts.alert import HIGH, LOW, Severity
from pipeline.alerts.episodes import ALL_AT_ONCE, EpisodeLimits
from pipeline.alerts.reports import Reports
from pipeline.alerts.rules import Rule, RuleAlert
from pipeline.events.spans import with_facts
from pipeline.fishing.settings import HaulSettings
from pipeline.identity.fleet_register import FleetRegister
from pipeline.stage.batch import Batch
from pipeline.stage.stage import Setup
from pipeline.units import HOUR_MS, MINUTE_MS


class UnlicensedFishing(RuleAlert):
    name, title = "unlicensed_fishing", "Unlicensed fishing"
    meaning = "A vessel works its gear at a time for which your registry gives it no licence."
    severities = (
        Severity(HIGH, "It fished {c.where}, and the registry gives it no licence for that day.", lambda c: c.is_known),
        Severity(LOW, "It fished {c.where}, and it is not in the registry."),
    )

    def __init__(self, setup: Setup) -> None:
        self._register, self._shortest_ms = setup.get(FleetRegister), setup.get(HaulSettings).haul_min * MINUTE_MS
        super().__init__(setup)

    def rules(self) -> dict[str, Rule]:
        """The hauls of one day's work are one alert."""
        return {
            "hauling": Rule(self._is_unlicensed, EpisodeLimits(self._shortest_ms, 3 * HOUR_MS, ALL_AT_ONCE), _hauls)
        }

    def detect(self, batch: Batch) -> pa.Table | None:
        return super().detect(batch) if self._register.has_licences or self.any_active else None

    def rows(self, batch: Batch, episodes: np.ndarray) -> pa.Table:
        windows = episodes["window"]
        is_known = self._register.lookup(batch.windows.headers["mmsi"][windows], batch.imos[windows]).known
        return with_facts(batch.rows(episodes, self.name, gear=batch.gears_of(episodes)), is_known=is_known)

    def _is_unlicensed(self, r: Reports) -> np.ndarray:
        holds = r.batch.hauled.at_work[r.batch.points_of(r.batch.new_fixes)] & self._register.has_licences
        imos, times = r.of_windows(r.batch.imos)[holds], r.of_fixes("t")[holds]
        holds[holds] = ~self._register.licensed(r.mmsi[holds], imos, times)
        return holds


def _hauls(batch: Batch) -> np.ndarray:
    return batch.hauled.windows["from_t"] > 0
