"""The streaming stage: labelled windows in, rows of `events` and sightings for encounters out."""

from typing import Any, Protocol

import numpy as np
import pyarrow as pa

from pipeline.errors import UserError
from pipeline.events.activity.merging import Merger
from pipeline.events.activity.observed import Observed, Observer
from pipeline.events.activity.roles import FISHING, roles_of
from pipeline.events.activity.settings import EventSettings
from pipeline.events.alerts.gap import Gaps
from pipeline.events.alerts.loitering import Loitering
from pipeline.events.alerts.settings import AlertSettings
from pipeline.events.alerts.shared_mmsi import SharedMmsi
from pipeline.events.alerts.status_mismatch import StatusMismatch
from pipeline.events.alerts.zone_fishing import ZoneFishing
from pipeline.events.alerts.zone_visit import ZoneVisits
from pipeline.events.encounters.sightings import sightings_of
from pipeline.places.zones import Zones
from pipeline.state.arrays import Arrays
from pipeline.state.declared import Stateful
from pipeline.tracks.batches import Windows
from pipeline.tracks.labels import Labels


class Alert(Protocol):
    """It is `Stateful` too."""

    def feed(self, observed: Observed) -> pa.Table | None: ...


class Events(Stateful):
    def __init__(
        self,
        classes: tuple[str, ...],
        event_settings: EventSettings,
        alert_settings: AlertSettings,
        zones: Zones | None = None,
    ) -> None:
        self._classes, self._alert_settings = tuple(classes), alert_settings
        self._roles = roles_of(self._classes, event_settings)
        self._merger, self._observer = Merger(self._roles, event_settings), Observer(self._roles)
        self._alerts: dict[str, Alert] = {
            "gap": Gaps(alert_settings),
            "loitering": Loitering(alert_settings),
            "status_mismatch": StatusMismatch(alert_settings),
            "shared_mmsi": SharedMmsi(alert_settings),
            "zone_visit": ZoneVisits(alert_settings, zones or Zones()),
            "zone_fishing": ZoneFishing(alert_settings, zones or Zones()),
        }

    def feed(self, windows: Windows, labels: Labels, gears: np.ndarray) -> tuple[pa.Table | None, np.ndarray]:
        """`gears` holds each window's gear so far, or "". Returns the new rows, if any, and the sightings."""
        windows = Windows(np.ascontiguousarray(windows.heads), windows.points, windows.names)
        slots = int(windows.heads["slot"].max(initial=-1)) + 1
        spans, current = self._merger.feed(windows, labels, slots)
        roles = self._roles[labels.index], self._roles[current["kind"]]
        observed = Observed(windows, gears, self._classes, slots, *roles, *self._observer.feed(windows, current, slots))
        found = [self._activity_rows(observed, spans), *(alert.feed(observed) for alert in self._alerts.values())]
        tables = [rows for rows in found if rows is not None]
        return pa.concat_tables(tables) if tables else None, sightings_of(observed, self._alert_settings)

    def _activity_rows(self, observed: Observed, spans: np.ndarray) -> pa.Table | None:
        if not len(spans):
            return None
        fishing = self._roles[spans["kind"]] == FISHING
        gears = pa.array(observed.gears_of(spans), pa.string(), mask=~fishing)
        return observed.rows(spans, "activity", type=[self._classes[kind] for kind in spans["kind"]], gear=gears)

    def parts(self) -> dict[str, Any]:
        return {"activity": self._merger, "observer": self._observer, **self._alerts}

    def state(self) -> Arrays:
        return super().state() | {"classes": np.array(self._classes)}

    def load(self, state: Arrays) -> None:
        saved = tuple(state["classes"].tolist()) if state else self._classes
        if saved != self._classes:
            raise UserError(
                f"The saved state has open events of the classes {', '.join(saved)}, but this model has "
                f"{', '.join(self._classes)}. Use a model with the same classes, or start without the saved state."
            )
        super().load(state)
