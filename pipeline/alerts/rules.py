"""A rule is a condition on reports that must last. Users write their alerts so, and some built-in alerts are too."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from pipeline.alerts.alert import Alert
from pipeline.alerts.episodes import EpisodeLimits, Episodes
from pipeline.alerts.reports import Reports
from pipeline.stage.batch import Batch
from pipeline.stage.stage import Setup
from pipeline.state.arrays import concatenated
from pipeline.state.declared import Stateful


@dataclass(frozen=True)
class Rule:
    holds: Callable[[Reports], np.ndarray]
    """For each report, whether the condition holds."""
    limits: EpisodeLimits
    confirmed: Callable[[Batch], np.ndarray] | None = None
    """For each window, whether an event may open in it. Its start can lie before that."""

    def advance(self, episodes: Episodes, reports: Reports) -> np.ndarray:
        """The episodes that opened or closed."""
        batch = reports.batch
        holds = np.zeros(len(batch.fixes), np.bool_)
        holds[batch.new_fixes] = self.holds(reports)
        return episodes.advance(self.limits, batch, holds, self.confirmed(batch) if self.confirmed else None)


class RuleAlert(Alert):
    """An alert that any of its rules can raise."""

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self._rules = self.rules()
        self._episodes = {name: Episodes() for name in self._rules}

    def rules(self) -> Mapping[str, Rule]:
        """By the names under which their state is stored."""
        raise NotImplementedError

    def rows(self, batch: Batch, episodes: np.ndarray) -> pa.Table:
        """Override it to add columns and facts."""
        return batch.rows(episodes, self.name)

    @property
    def any_active(self) -> bool:
        return any(episodes.any_active for episodes in self._episodes.values())

    def parts(self) -> Mapping[str, Stateful]:
        return self._episodes

    def detect(self, batch: Batch) -> pa.Table | None:
        reports = Reports(batch)
        found = concatenated([rule.advance(self._episodes[name], reports) for name, rule in self._rules.items()])
        return self.rows(batch, found) if len(found) else None
