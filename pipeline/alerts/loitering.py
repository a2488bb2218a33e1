"""`loitering`: slow for long, while not anchored, moored or fishing."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from pipeline.activity.roles import FISHING, MOORED, NO_ROLE
from pipeline.alerts.alert import INFO, LOW, USUAL, Severity
from pipeline.alerts.episodes import EpisodeLimits
from pipeline.alerts.reports import Reports
from pipeline.alerts.rules import Rule, RuleAlert
from pipeline.events.spans import with_facts
from pipeline.identity.crafts import ATTENDANTS, FISHER, SERVICE, YACHT
from pipeline.settings import Settings, setting
from pipeline.stage.batch import Batch
from pipeline.units import HOUR_MS, MINUTE_MS
from pipeline.usual.habit import Habit

_LEAST_M = 100
"""A vessel that has sailed less lies still, whatever its label."""
_APPROACHES_M = 75_000
"""Where the water is too deep to anchor, ships wait adrift up to three hours from the pilot."""


@dataclass(frozen=True)
class LoiteringSettings(Settings):
    loitering_kn: float = setting(2.0, "`loitering` is slower than this, as at Global Fishing Watch.", low=0.1, high=20)
    loitering_h: float = setting(2.0, "It lasts at least this long.", low=0.1, high=720)


class Loitering(RuleAlert):
    name, title = "loitering", "Loitering"
    meaning = "A vessel is slow for hours, and is not anchored, moored or fishing."
    settings_type = LoiteringSettings
    habit = Habit("loitering", did="loitered", within_m=50_000, by_kind=True)
    severities = (
        Severity(INFO, "It was slow {c.where}.", lambda c: c.is_sheltered),
        Severity(
            INFO,
            "It is a {c.craft}, which is often slow at its work or ahead of its timetable.",
            lambda c: c.craft in SERVICE | ATTENDANTS,
        ),
        Severity(INFO, "It is a yacht, which may be becalmed or angling.", lambda c: c.craft == YACHT),
        Severity(
            LOW,
            "A fishing vessel drifted near the closed zone {c.closed_zone}.",
            lambda c: c.craft == FISHER and c.closed_zone,
        ),
        Severity(
            INFO, "It is a fishing vessel, which drifts by its gear or for the night.", lambda c: c.craft == FISHER
        ),
        USUAL,
        Severity(
            INFO,
            "It drifted off a port, as ships do while they wait for a berth.",
            lambda c: c.port_m < _APPROACHES_M and not c.is_rare,
        ),
        Severity(LOW, "A {c.craft} drifted {c.offshore}, where ships are not known to wait."),
    )

    def rules(self) -> dict[str, Rule]:
        shortest_ms, most_kn = self.settings.loitering_h * HOUR_MS, self.settings.loitering_kn
        limits = EpisodeLimits(shortest_ms, longest_break_ms=15 * MINUTE_MS, least_m=_LEAST_M, most_kn=most_kn)
        return {"idle": Rule(self._is_idle, limits, _has_no_other_activity)}

    def rows(self, batch: Batch, episodes: np.ndarray) -> pa.Table:
        fishes = batch.gears[episodes["window"]] != ""
        return with_facts(batch.rows(episodes, self.name), fishes=fishes)

    def _is_idle(self, r: Reports) -> np.ndarray:
        # Tugs and launches are slow most of the day, between berths that they leave too soon for a stay to open.
        is_free = r.of_windows(r.batch.label_roles != MOORED) & (r.of_fixes("role") < FISHING)
        return (r.sog < self.settings.loitering_kn) & is_free


def _has_no_other_activity(batch: Batch) -> np.ndarray:
    """A fishing event opens an hour after its first label, so the label has a say too."""
    return (batch.event_roles != NO_ROLE) & (batch.event_roles < FISHING) & (batch.label_roles != FISHING)
