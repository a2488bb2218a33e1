"""The streaming stage: labelled windows in, rows of `events` and notices for the regions out."""

from collections.abc import Callable
from typing import Any, Protocol

import numpy as np
import pyarrow as pa

from pipeline.activity.merging import Merger
from pipeline.activity.observed import Observed, Observer
from pipeline.activity.roles import FISHING, roles_of
from pipeline.activity.settings import EventSettings
from pipeline.alerts.false_position import false_positions
from pipeline.alerts.judge import Judge
from pipeline.alerts.loitering import Loitering
from pipeline.alerts.settings import AlertSettings
from pipeline.alerts.shared_mmsi import SharedMmsi
from pipeline.alerts.status_mismatch import StatusMismatch
from pipeline.alerts.type_mismatch import TypeMismatch
from pipeline.alerts.zone_fishing import ZoneFishing
from pipeline.alerts.zone_visit import ZoneVisits
from pipeline.errors import UserError
from pipeline.events.notices import NO_NOTICES
from pipeline.events.ships import Ships
from pipeline.fishing.hauled import Hauled
from pipeline.identity.declarations import Texts
from pipeline.places.gazetteer import Gazetteer
from pipeline.places.zones import Zones
from pipeline.proximity.sightings import Sightings
from pipeline.reception.hearings import Hearings
from pipeline.reception.losses import Losses
from pipeline.state.arrays import Arrays, concatenated
from pipeline.state.declared import Stateful
from pipeline.tracks.batches import Windows
from pipeline.tracks.labels import Labels
from pipeline.tracks.tracker import Tracked

Then = Callable[[Observed, np.ndarray, np.ndarray], object]
"""A later stage, which gets the batch with the activity spans that opened or closed in it, and their roles."""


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
        gazetteer: Gazetteer | None = None,
    ) -> None:
        gazetteer = gazetteer or Gazetteer()
        self._classes, self._ships = tuple(classes), Ships()
        self._roles = roles_of(self._classes, event_settings)
        self._merger, self._observer = Merger(self._roles, event_settings, gazetteer), Observer(self._roles)
        self._sightings, self._hearings = Sightings(alert_settings), Hearings(alert_settings)
        self._losses, self._type_mismatch = Losses(alert_settings, self._classes), TypeMismatch()
        self._judge = Judge(gazetteer, zones)
        self._alerts: dict[str, Alert] = {
            "loitering": Loitering(alert_settings),
            "status_mismatch": StatusMismatch(alert_settings),
            "shared_mmsi": SharedMmsi(alert_settings),
            "zone_visit": ZoneVisits(alert_settings, zones or Zones()),
            "zone_fishing": ZoneFishing(alert_settings, zones or Zones()),
        }

    def feed(
        self,
        windows: Windows,
        labels: Labels,
        gears: np.ndarray,
        vessels: pa.Table | None = None,
        then: Then = lambda *_: None,
        hauled: Hauled | None = None,
    ) -> tuple[pa.Table | None, np.ndarray]:
        """`gears` and `vessels` are what `Profiles.feed` gave. Returns the new rows, if any, and notices."""
        hauled = hauled or Hauled.nothing(windows)
        windows, shown = self._ships.feed(windows)
        hauled = hauled.select(shown)
        labels, gears = Labels(labels.classes, labels.probabilities[shown]), gears[shown]
        windows = Windows(np.ascontiguousarray(windows.headers), windows.points, windows.names)
        slots = int(windows.headers["slot"].max(initial=-1)) + 1
        spans, current = self._merger.feed(windows, labels, slots, hauled.windows["since"].copy())
        roles = self._roles[labels.index], self._roles[current["kind"]]
        fixes, bounds = self._observer.feed(windows, current, slots)
        observed = Observed(windows, gears, self._classes, slots, *roles, fixes, bounds, hauled)
        then(observed, spans, self._roles[spans["kind"]])
        alerts = [
            *(alert.feed(observed) for alert in self._alerts.values()),
            self._type_mismatch.feed(observed, vessels),
        ]
        lost = self._losses.feed(observed, np.where(current["kind"] >= 0, current["kind"], current["label"]))
        return self._judge.complete(self._activity_rows(observed, spans), *alerts), lost

    def follow(self, tracked: Tracked, names: Texts) -> np.ndarray:
        """The notices that wait for no window. Call it after `feed` has had the batch's windows."""
        notices = [NO_NOTICES]
        if len(steps := tracked.steps):
            slots = int(steps["slot"].max()) + 1
            notices += [self._sightings.follow(steps, slots, names), self._hearings.follow(steps, slots)]
        if len(tracked.silent_ms):
            notices.append(self._losses.pass_time(tracked.silent_ms, names))
        return concatenated(notices)

    def expose(self, tracked: Tracked, names: Texts) -> pa.Table | None:
        """The rows for the runs of false positions that have just ended."""
        return self._judge.complete(None, false_positions(tracked.steps, names))

    def _activity_rows(self, observed: Observed, spans: np.ndarray) -> pa.Table | None:
        if not len(spans):
            return None
        fishing = self._roles[spans["kind"]] == FISHING
        gears = pa.array(observed.gears_of(spans), pa.string(), mask=~fishing)
        return observed.rows(spans, "activity", type=[self._classes[kind] for kind in spans["kind"]], gear=gears)

    def parts(self) -> dict[str, Any]:
        return {
            "ships": self._ships,
            "activity": self._merger,
            "observer": self._observer,
            "sightings": self._sightings,
            "hearings": self._hearings,
            "losses": self._losses,
            "type_mismatch": self._type_mismatch,
            **self._alerts,
        }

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
