"""`zone_visit`: from a track's first report in a zone to its last, or its passage between two reports."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from pipeline.alerts.alert import INFO, LOW, Severity
from pipeline.alerts.episodes import ALL_AT_ONCE, EpisodeLimits
from pipeline.alerts.passages import with_passages
from pipeline.alerts.zone_episodes import ZoneAlert, zone_rows
from pipeline.settings import Settings, setting
from pipeline.stage.batch import Batch
from pipeline.units import MINUTE_MS


@dataclass(frozen=True)
class ZoneVisitSettings(Settings):
    zone_exit_min: float = setting(
        15.0, "A `zone_visit` ends after this long outside, so that lying on the border is one visit.", low=0, high=720
    )


class ZoneVisit(ZoneAlert):
    name, title = "zone_visit", "Zone visit"
    meaning = "A vessel is in one of your zones."
    settings_type = ZoneVisitSettings
    severities = (
        Severity(INFO, "It was already in {c.zone} when it was first heard.", lambda c: c.began_before),
        Severity(LOW, "A {c.craft} entered {c.zone}."),
    )

    def limits(self) -> EpisodeLimits:
        return EpisodeLimits(0, self.settings.zone_exit_min * MINUTE_MS, ALL_AT_ONCE)

    def detect(self, batch: Batch) -> pa.Table | None:
        if not self._zones.areas and not self._rows:
            return None
        every = np.ones(len(batch.windows), np.bool_)
        return zone_rows(batch, self.name, *self._advance(with_passages(batch, self._zones), every, every))
