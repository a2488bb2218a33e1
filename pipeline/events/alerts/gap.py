"""`gap`: a track was silent for long, and has come back."""

import numpy as np
import pyarrow as pa

from pipeline.events.activity.observed import Observed
from pipeline.events.alerts.settings import AlertSettings
from pipeline.events.spans import SPAN
from pipeline.geo import distance_m
from pipeline.state.declared import Stateful
from pipeline.units import HOUR_MS


class Gaps(Stateful):
    """The fix before a gap is the observer's state."""

    def __init__(self, settings: AlertSettings) -> None:
        self._shortest_ms = round(settings.gap_h * HOUR_MS)

    def feed(self, observed: Observed) -> pa.Table | None:
        (back,) = (observed.fixes["step_ms"] >= self._shortest_ms).nonzero()
        if not len(back):
            return None
        before, after = observed.fixes[back - 1], observed.fixes[back]
        spans = np.zeros(len(back), SPAN)
        spans[["start", "lat", "lon"]] = before[["t", "lat", "lon"]]
        spans[["end", "end_lat", "end_lon", "window"]] = after[["t", "lat", "lon", "window"]]
        spans["end_m"] = [distance_m(*ends) for ends in spans[["lat", "lon", "end_lat", "end_lon"]].tolist()]
        spans["closed"], spans["confidence"] = True, np.nan
        activities = (*observed.classes, None)
        return observed.rows(spans, "gap", previous_activity=[activities[kind] for kind in before["kind"]])
