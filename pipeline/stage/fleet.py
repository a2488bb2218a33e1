"""The interface of a stage that sees the vessels of all shards."""

from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np
import pyarrow as pa

from pipeline.stage.stage import Setup
from pipeline.state.declared import Stateful


@dataclass(frozen=True)
class FleetBatch:
    notices: np.ndarray
    """What the shards have told since the last batch, apart from sightings."""
    pairs: np.ndarray
    """The close pairs before `watermark_t` that were in no earlier batch."""
    pairs_ahead: np.ndarray
    """Live, all those that are known so far from `watermark_t` on. Late reports may still change them."""
    watermark_t: int
    """No notice or pair before this time is still to come."""
    is_last: bool
    is_live: bool
    marks: list[np.ndarray] = field(default_factory=list)
    """Stages add `Habit.marks` here, for what no late report can change any more."""


class FleetStage(Stateful):
    name: ClassVar[str]
    """Its state is stored under this name."""

    def __init__(self, setup: Setup) -> None: ...

    def feed(self, batch: FleetBatch) -> list[pa.Table | None]:
        """The rows of the events that opened or closed."""
        raise NotImplementedError
