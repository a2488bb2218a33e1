"""The stage that runs users' own rules. One that fails stops only itself."""

import logging
import traceback
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import orjson

from pipeline.alerts.alert import SEVERITIES, Severity
from pipeline.alerts.episodes import Episodes
from pipeline.alerts.reports import Reports
from pipeline.alerts.rule_files import RuleSet, UserRule
from pipeline.alerts.rules import Rule
from pipeline.events.spans import with_facts
from pipeline.output.counts import RULE_FAILED
from pipeline.stage.batch import Batch
from pipeline.stage.stage import Setup, Stage
from pipeline.state.arrays import Arrays
from pipeline.state.declared import Stateful
from pipeline.state.stored import json_array

RULE_SEVERITY = tuple(
    Severity(level, "{c.rule_reason}", lambda c, level=level: c.rule_severity == level)  # type: ignore[misc]
    for level in SEVERITIES
)


class UserRules(Stage):
    """A rule that has failed or been removed holds for no report any more, so its open events close as usual."""

    name = "rules"

    def __init__(self, setup: Setup) -> None:
        self._rules = {rule.name: rule for rule in setup.get(RuleSet).rules}
        self._episodes = {name: Episodes() for name in self._rules}

    def parts(self) -> Mapping[str, Stateful]:
        return self._episodes

    def feed(self, batch: Batch) -> None:
        reports = Reports(batch)
        for name, rule in list(self._rules.items()):
            holds = self._asked(rule, reports)
            episodes = Rule(lambda _, holds=holds: holds, rule.limits).advance(self._episodes[name], reports)  # type: ignore[misc]
            if count := len(episodes):
                facts = {"rule_severity": [rule.severity] * count, "rule_reason": [rule.reason] * count}
                batch.alerts.append((name, with_facts(batch.rows(episodes, name), **facts)))

    def _asked(self, rule: UserRule, reports: Reports) -> np.ndarray:
        if len(reports) and rule.function:
            try:
                holds = np.asarray(rule.function(reports))
                if holds.dtype != np.bool_ or holds.shape not in ((), (len(reports),)):
                    raise TypeError("it must return one True or False for each report")
                return holds
            except (Exception, SystemExit) as error:
                logging.getLogger(__name__).info("The rule %s failed.", rule.name, exc_info=True)
                self._rules[rule.name] = replace(rule, function=None)
                reports.batch.out.counts[RULE_FAILED + _described(rule, error)] += 1
        return np.zeros(len(reports), np.bool_)

    def state(self) -> Arrays:
        """With what it takes to close the open events of a rule that is gone by the next run."""
        open_ = [rule for name, rule in self._rules.items() if self._episodes[name].any_active]
        return super().state() | {"described": json_array([rule.described() for rule in open_])}

    def load(self, state: Arrays) -> None:
        for described in orjson.loads(state["described"].tobytes()) if "described" in state else ():
            self._rules.setdefault(described["name"], UserRule(**described))
            self._episodes.setdefault(described["name"], Episodes())
        super().load(state)


def _described(rule: UserRule, error: BaseException) -> str:
    own = traceback.extract_tb(error.__traceback__)[1:2]
    line = f" at line {own[0].lineno} of {own[0].filename}" if own else ""
    return f"The rule {rule.name} stopped{line}: {type(error).__name__}: {error!s:.200}"
