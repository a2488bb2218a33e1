"""`status_mismatch`: the navigational status that the crew set contradicts what the vessel does."""

import numpy as np
import pyarrow as pa

from pipeline.activity.observed import Observed
from pipeline.activity.roles import ANCHORED
from pipeline.activity.transitions import REST_KN
from pipeline.alerts.episodes import Episodes, Rule
from pipeline.alerts.settings import AlertSettings
from pipeline.state.declared import Stateful
from pipeline.units import HOUR_MS, MINUTE_MS

_SAYS_RESTING = np.isin(np.arange(256), (1, 5, 6))  # at anchor, moored, aground
_SAYS_MOVING = np.isin(np.arange(256), (0, 7, 8))  # under way using engine, fishing, under way sailing


class StatusMismatch(Stateful):
    def __init__(self, settings: AlertSettings) -> None:
        self._speed_kn = settings.status_moving_kn
        self._moving = Episodes(Rule(settings.status_moving_h * HOUR_MS, longest_break_ms=30 * MINUTE_MS))
        self._resting = Episodes(Rule(settings.status_resting_h * HOUR_MS, longest_break_ms=30 * MINUTE_MS))

    def parts(self) -> dict[str, Stateful]:
        return {"moving": self._moving, "resting": self._resting}

    def feed(self, observed: Observed) -> pa.Table | None:
        fixes = observed.fixes
        status, fast = fixes["nav_status"], fixes["speed_kn"] >= self._speed_kn
        moving = self._moving.advance(observed, _SAYS_RESTING.take(status) & fast)
        # By speed too, because a stay is recognised some time after it began.
        lying = (fixes["speed_kn"] < REST_KN) | ((fixes["role"] >= ANCHORED) & ~fast)
        resting = self._resting.advance(observed, _SAYS_MOVING.take(status) & lying, observed.event_roles >= ANCHORED)
        if not len(moving) and not len(resting):
            return None
        spans = np.concatenate([moving, resting])
        return observed.rows(spans, "status_mismatch", nav_status=spans["nav_status"])
