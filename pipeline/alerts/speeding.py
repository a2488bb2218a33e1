"""`speeding`: faster than a zone's `max_speed_kn`, in its season, for a ship of a length that it binds."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from pipeline.alerts.alert import HIGH, INFO, LOW, Severity
from pipeline.alerts.episodes import EpisodeLimits
from pipeline.alerts.zone_episodes import ZoneAlert, zone_rows
from pipeline.events.spans import with_facts
from pipeline.identity.declarations import declared_numbers
from pipeline.identity.fleet_register import FleetRegister
from pipeline.places.zones import Area
from pipeline.settings import Settings, setting
from pipeline.stage.batch import Batch
from pipeline.stage.stage import Setup
from pipeline.units import MINUTE_MS

_ERROR_KN = 0.5
_FAR_OVER = 1.5
_ON_DUTY = ("state vessel", "pilot boat")


@dataclass(frozen=True)
class SpeedingSettings(Settings):
    speeding_min: float = setting(
        0.5, "`speeding` lasts at least this long, so that one wrong speed raises nothing.", low=0, high=720
    )


class Speeding(ZoneAlert):
    name, title = "speeding", "Speeding"
    meaning = "A vessel is faster than the speed limit of one of your zones."
    settings_type = SpeedingSettings
    severities = (
        Severity(INFO, "It is a {c.craft}, which speed limits seldom bind on duty.", lambda c: c.craft in _ON_DUTY),
        Severity(
            INFO,
            "It made {c.top_kn:.1f} knots in {c.zone}, which is hardly over the limit of {c.limit_kn:g}.",
            lambda c: c.top_kn <= c.limit_kn + _ERROR_KN,
        ),
        Severity(
            HIGH,
            "A {c.craft} made {c.top_kn:.1f} knots in {c.zone}, far over the limit of {c.limit_kn:g}.",
            lambda c: 0 < _FAR_OVER * c.limit_kn <= c.top_kn,
        ),
        Severity(
            LOW,
            "A {c.craft} made {c.top_kn:.1f} knots in {c.zone}, where the limit is {c.limit_kn:g}.",
            lambda c: c.limit_kn,
        ),
        Severity(LOW, "A {c.craft} made {c.top_kn:.1f} knots in {c.zone}, whose limit has been lifted since."),
    )

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self._register, self._speed_limits = setup.get(FleetRegister), defaultdict(list)
        for area in self._zones.areas:
            if area.speed_limit:
                self._speed_limits[area.name].append(area.speed_limit)

    def limits(self) -> EpisodeLimits:
        return EpisodeLimits(self.settings.speeding_min * MINUTE_MS, longest_break_ms=5 * MINUTE_MS)

    def detect(self, batch: Batch) -> pa.Table | None:
        if not self._speed_limits and not self._rows:
            return None
        every = np.ones(len(batch.windows), np.bool_)
        spans, zones = self._advance(batch, every, every)
        if (rows := zone_rows(batch, self.name, spans, zones)) is None:
            return None
        limits_kn = [
            min((each.max_speed_kn for each in self._speed_limits.get(zone, ()) if each.applies(t, length)), default=0)
            for zone, t, length in zip(
                zones, spans["start"][:, None], self._lengths_m(batch, spans["window"]), strict=True
            )
        ]
        return with_facts(rows, limit_kn=np.array(limits_kn, np.float64), top_kn=spans["max_speed_kn"])

    def _watches(self, area: Area) -> bool:
        return area.speed_limit is not None

    def _counts(self, area: Area, batch: Batch, fixes: np.ndarray) -> np.ndarray:
        assert area.speed_limit
        is_fast = batch.fixes["speed_kn"][fixes] > np.float32(area.speed_limit.max_speed_kn)
        fast = batch.fixes[fixes[is_fast]]
        if len(fast):
            is_fast[is_fast] = area.speed_limit.applies(fast["t"], self._lengths_m(batch, fast["window"]))
        return is_fast

    def _lengths_m(self, batch: Batch, windows: np.ndarray) -> np.ndarray:
        headers = batch.windows.headers[windows]
        registered_m = self._register.lookup(headers["mmsi"], batch.imos[windows]).length_m
        declared_m = declared_numbers("length_m", headers["name"], batch.names)
        return np.where(registered_m > 0, registered_m, declared_m)
