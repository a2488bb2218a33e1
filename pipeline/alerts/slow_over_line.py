"""`slow_over_line`: a ship slows, drifts, anchors or trawls over a cable or pipeline."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from pipeline.alerts.alert import HIGH, INFO, LOW, Severity
from pipeline.alerts.episodes import ALL_AT_ONCE, EpisodeLimits
from pipeline.alerts.passages import with_passages
from pipeline.alerts.zone_episodes import ZoneAlert, zone_rows
from pipeline.events.spans import with_facts
from pipeline.identity.crafts import FISHER, MERCHANT, SERVICE, YACHT
from pipeline.places.corridors import corridors
from pipeline.places.zones import Area
from pipeline.settings import Settings, setting
from pipeline.stage.batch import Batch
from pipeline.stage.stage import Setup
from pipeline.units import MINUTE_MS

_PASSAGE_QUANTILE = 0.8
"""Of the speeds in a vessel's window, this one is taken for its speed on passage."""


@dataclass(frozen=True)
class SlowOverLineSettings(Settings):
    line_m: float = setting(
        500.0, "A vessel this near a cable or pipeline is over it. That is a usual safety zone.", low=10, high=10_000
    )
    line_slow_kn: float = setting(3.0, "`slow_over_line` is slower than this, or fishing.", low=0.1, high=20)
    line_slow_share: float = setting(
        0.65, "Or it is under this share of its own speed on passage, as a ship is that drags an anchor.", low=0, high=1
    )


class SlowOverLine(ZoneAlert):
    name, title = "slow_over_line", "Slow over a cable"
    meaning = "A vessel slows, drifts, anchors or trawls over one of your cables or pipelines."
    settings_type = SlowOverLineSettings
    severities = (
        Severity(INFO, "It was slow over {c.zone} {c.where}, as ships are there.", lambda c: c.is_in_port),
        Severity(
            INFO,
            "It is a {c.craft}, which is often slow and seldom harms a line such as {c.zone}.",
            lambda c: c.craft == YACHT or c.craft in SERVICE,
        ),
        Severity(HIGH, "A vessel that trawls was slow over {c.zone}.", lambda c: c.gear == "trawl"),
        Severity(LOW, "A fishing vessel was slow over {c.zone}.", lambda c: c.craft == FISHER),
        Severity(
            HIGH,
            "A {c.craft} lay or drifted over {c.zone}, {c.offshore}.",
            lambda c: c.craft in MERCHANT and c.is_adrift and not c.is_sheltered,
        ),
        Severity(LOW, "A {c.craft} was slow over {c.zone}, at no more than {c.top_kn:.1f} knots."),
    )

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self._zones = corridors(self._zones.lines, self.settings.line_m)

    def limits(self) -> EpisodeLimits:
        return EpisodeLimits(0, 30 * MINUTE_MS, ALL_AT_ONCE)

    def detect(self, batch: Batch) -> pa.Table | None:
        if not self._zones.areas and not self._rows:
            return None
        every = np.ones(len(batch.windows), np.bool_)
        spans, lines = self._advance(with_passages(batch, self._zones), every, every)
        if (rows := zone_rows(batch, self.name, spans, lines, gear=batch.gears_of(spans))) is None:
            return None
        top_kn, fishes = spans["max_speed_kn"], batch.gears[spans["window"]] != ""
        return with_facts(rows, top_kn=top_kn, is_adrift=top_kn < self.settings.line_slow_kn, fishes=fishes)

    def _counts(self, area: Area, batch: Batch, fixes: np.ndarray) -> np.ndarray:
        windows, window_of = np.unique(batch.fixes["window"][fixes], return_inverse=True)
        speeds = (
            batch.windows.points["sog"][start:stop]
            for start, stop in batch.windows.headers[windows][["start", "stop"]].tolist()
        )
        passage_kn = np.array([np.quantile(np.nan_to_num(own), _PASSAGE_QUANTILE) for own in speeds])
        slow_kn = np.maximum(self.settings.line_slow_kn, self.settings.line_slow_share * passage_kn)
        is_hauling = batch.hauled.windows["confidence"][windows] > 0
        return (batch.fixes["speed_kn"][fixes] < slow_kn[window_of]) | is_hauling[window_of]
