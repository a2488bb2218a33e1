"""How users declare rules, and how the files that hold them are read and reach the workers."""

import hashlib
import math
import os
import re
import sys
import tokenize
import traceback
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from numbers import Real
from pathlib import Path
from types import ModuleType
from typing import Any

from pipeline.alerts.alert import LOW, SEVERITIES
from pipeline.alerts.catalogue import ALERTS
from pipeline.alerts.episodes import EpisodeLimits
from pipeline.alerts.reports import Reports
from pipeline.errors import UserError
from pipeline.units import MINUTE_MS

_NAME = re.compile(r"[a-z][a-z0-9_]{0,39}")
_TAKEN_NAMES = frozenset(("activity", "anchored", "moored", "underway", "fishing", "unknown", *SEVERITIES))


@dataclass(frozen=True)
class UserRule:
    name: str
    lasting_min: float
    break_min: float
    severity: str
    reason: str
    function: Callable[[Reports], Any] | None = field(default=None, repr=False)

    def __call__(self, reports: Reports) -> Any:
        """So that one rule can use another."""
        assert self.function
        return self.function(reports)

    @property
    def limits(self) -> EpisodeLimits:
        return EpisodeLimits(self.lasting_min * MINUTE_MS, self.break_min * MINUTE_MS)

    def described(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "function"}


def rule(
    name: str, *, lasting_min: float = 0, severity: str = LOW, reason: str | None = None, break_min: float = 5
) -> Callable[[Callable[[Reports], Any]], UserRule]:
    """Makes an alert of a function that says, for each report of a batch, whether a condition holds.

    An event of the type `name` opens when the condition has held for `lasting_min` minutes, and closes when it has not
    for `break_min`. It gets that `severity` (info, low or high), and `reason` as its explanation.
    """
    if not isinstance(name, str) or not _NAME.fullmatch(name):
        raise UserError(
            'A rule needs a name of up to 40 lower-case letters, digits and underscores, as in @wakeline.rule("fast"), '
            f"not {name!r:.60}."
        )
    if name in _TAKEN_NAMES or name in (alert.name for alert in ALERTS):
        raise UserError(f"A rule cannot be named {name}: Wakeline uses that name itself.")
    if severity not in SEVERITIES:
        raise UserError(
            f"The severity of the rule {name} must be one of {', '.join(SEVERITIES)}, not {severity!r:.40}."
        )
    for option, minutes in (("lasting_min", lasting_min), ("break_min", break_min)):
        if not isinstance(minutes, Real) or not 0 <= float(minutes) < math.inf:
            raise UserError(f"{option} of the rule {name} must be a number of minutes, not {minutes!r:.40}.")
    declared = UserRule(name, float(lasting_min), float(break_min), severity, str(reason or f"It met the rule {name}."))
    return lambda function: replace(declared, function=function)


@dataclass(frozen=True)
class _RuleFile:
    """It travels to the workers as its text, and is never stored: only a file that the user names is run."""

    name: str
    text: str


@dataclass(frozen=True)
class RuleSet:
    given: tuple[UserRule | _RuleFile, ...] = ()

    @classmethod
    def of(cls, given: Iterable[Any]) -> "RuleSet":
        """From rules, and from the paths of files that declare some."""
        found = cls(tuple(each if isinstance(each, UserRule) else _read(each) for each in given))
        names = [each.name for each in found.rules]
        if twice := [name for name in names if names.count(name) > 1]:
            raise UserError(f"Two rules are named {twice[0]}.")
        return found

    @property
    def rules(self) -> list[UserRule]:
        return [rule for each in self.given for rule in ([each] if isinstance(each, UserRule) else _declared_in(each))]

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(repr(self.given).encode()).hexdigest()[:16] if self.given else ""


def _read(path: Any) -> _RuleFile:
    if not isinstance(path, str | os.PathLike):
        raise UserError(f"A rule is a function under @wakeline.rule, or the path of a file of them, not {path!r:.60}.")
    try:
        with tokenize.open(Path(path).expanduser()) as file:
            return _RuleFile(Path(path).name, file.read())
    except (OSError, SyntaxError, UnicodeError) as error:
        raise UserError(f"Could not read the rules in {path}: {error}") from error


@cache
def _declared_in(file: _RuleFile) -> list[UserRule]:
    module = ModuleType(f"wakeline_rules_{hashlib.sha256(repr(file).encode()).hexdigest()[:16]}")
    sys.modules[module.__name__], module.__file__ = module, file.name
    try:
        exec(compile(file.text, file.name, "exec"), vars(module))
    except (Exception, SystemExit) as error:
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == file.name]
        cause = error if isinstance(error, UserError) else f"{type(error).__name__}: {error}"
        raise UserError(f"{file.name}{f', line {lines[-1]}' if lines else ''}: {cause}") from error
    if not (found := {id(each): each for each in vars(module).values() if isinstance(each, UserRule)}):
        raise UserError(f"{file.name} declares no rule. Put @wakeline.rule(...) above a function.")
    return list(found.values())
