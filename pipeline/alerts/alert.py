"""The interface of an alert."""

import math
from collections.abc import Callable
from typing import ClassVar, NamedTuple

import pyarrow as pa

from pipeline.alerts.context import AlertContext
from pipeline.stage.batch import Batch
from pipeline.stage.fleet import FleetStage
from pipeline.stage.stage import Stage
from pipeline.usual.habit import Habit

SEVERITIES = INFO, LOW, HIGH = "info", "low", "high"


class Severity(NamedTuple):
    """A severity rule."""

    level: str
    reason: str
    """One sentence. It is a format string, in which `c` is the `AlertContext`."""
    applies: Callable[[AlertContext], object] = lambda _: True


USUAL = Severity(INFO, "That is usual here.", lambda c: c.is_usual)
"""For an alert that has a `habit`. The rules above it hold however common the event is."""


class Alert(Stage):
    """Its `name` is the `type` of its events, and the fields of its `settings_type` become options."""

    title: ClassVar[str]
    meaning: ClassVar[str]
    """When it is raised, for the docs and the console."""
    severities: ClassVar[tuple[Severity, ...]]
    """The first that applies decides, and the last must always apply."""
    fleet_stage: ClassVar[type[FleetStage] | None] = None
    """The part that needs the vessels of all shards. `detect` then sends it notices."""
    habit: ClassVar[Habit | None] = None
    """If given, the fleet judges its events by what is usual. Their rows need the fact `known_t`, when they opened."""
    longest_case_pause_h: ClassVar[float] = math.inf
    """For an alert that must be raised again sooner than `--case-days` would."""

    def detect(self, batch: Batch) -> pa.Table | None:
        """The rows of the events that opened or closed, with any facts that the severity rules need."""
        raise NotImplementedError

    def feed(self, batch: Batch) -> None:
        if (rows := self.detect(batch)) is not None:
            batch.alerts.append((self.name, rows))
