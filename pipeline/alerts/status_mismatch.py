"""`status_mismatch`: the navigational status that the crew set contradicts what the vessel does."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from pipeline.activity.roles import ANCHORED
from pipeline.alerts.alert import INFO, LOW, USUAL, Severity
from pipeline.alerts.episodes import EpisodeLimits
from pipeline.alerts.reports import Reports
from pipeline.alerts.rules import Rule, RuleAlert
from pipeline.events.spans import with_facts
from pipeline.identity.crafts import SERVICE, YACHT
from pipeline.settings import Settings, setting
from pipeline.stage.batch import Batch
from pipeline.units import HOUR_MS, MINUTE_MS
from pipeline.usual.habit import Habit

_SAYS_RESTING = np.isin(np.arange(256), (1, 5, 6))  # at anchor, moored, aground
_SAYS_MOVING = np.isin(np.arange(256), (0, 7, 8))  # under way using engine, fishing, under way sailing


@dataclass(frozen=True)
class StatusMismatchSettings(Settings):
    status_moving_kn: float = setting(
        3.0, "This speed contradicts a status of anchored, moored or aground. No ship swings so fast.", low=0.5, high=50
    )
    status_moving_h: float = setting(
        1.0, "That is a `status_mismatch` after this long. Crews are busy when they leave.", low=0.1, high=720
    )
    status_resting_h: float = setting(
        6.0, "A status of underway or fishing while anchored or moored is one after this long.", low=0.1, high=8760
    )


class StatusMismatch(RuleAlert):
    name, title = "status_mismatch", "Status mismatch"
    meaning = "The navigational status that the crew set contradicts what the vessel does."
    settings_type = StatusMismatchSettings
    habit = Habit("status_mismatch", did="sailed with a stale status", within_m=50_000)
    severities = (
        Severity(INFO, "It lay still with its status left at {c.status}.", lambda c: _SAYS_MOVING[c.nav_status]),
        Severity(
            INFO,
            "It is a {c.craft}, whose crew seldom changes the status from {c.status}.",
            lambda c: c.craft in SERVICE or c.craft == YACHT,
        ),
        USUAL,
        Severity(LOW, "It was sailing while its status said {c.status}."),
    )

    def rules(self) -> dict[str, Rule]:
        moving, resting = (
            EpisodeLimits(hours * HOUR_MS, longest_break_ms=30 * MINUTE_MS)
            for hours in (self.settings.status_moving_h, self.settings.status_resting_h)
        )
        return {
            "moving": Rule(self._moves, moving),
            "resting": Rule(self._rests, resting, lambda batch: batch.event_roles >= ANCHORED),
        }

    def rows(self, batch: Batch, episodes: np.ndarray) -> pa.Table:
        statuses = episodes["nav_status"]
        return with_facts(batch.rows(episodes, self.name, nav_status=statuses), counts=_SAYS_RESTING.take(statuses))

    def _moves(self, r: Reports) -> np.ndarray:
        return _SAYS_RESTING.take(r.nav_status) & (r.sog >= self.settings.status_moving_kn)

    def _rests(self, r: Reports) -> np.ndarray:
        """By speed too, because a stay is recognised some time after it began."""
        is_staying = (r.of_fixes("role") >= ANCHORED) & ~(r.sog >= self.settings.status_moving_kn)
        return _SAYS_MOVING.take(r.nav_status) & (r.stopped | is_staying)
