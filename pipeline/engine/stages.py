"""A shard's work: the tracker turns reports into batches, and each batch passes through these stages."""

from collections.abc import Iterable, Sequence

from pipeline.activity.events import ActivityEvents
from pipeline.activity.fixes import Fixes
from pipeline.activity.labelling import Labelling
from pipeline.activity.network import Network
from pipeline.activity.ships import Ships
from pipeline.alerts.catalogue import ALERTS
from pipeline.alerts.event_rows import EventRows
from pipeline.alerts.incidents import ShipLegs
from pipeline.alerts.user_rules import UserRules
from pipeline.compression.stage import Compression
from pipeline.crossings.stage import Crossings
from pipeline.engine.accounting import Accounting
from pipeline.engine.config import PipelineConfig
from pipeline.fishing.rows import HaulRows
from pipeline.fishing.stage import Hauls
from pipeline.ports.calls import Calls
from pipeline.rows import NO_ROWS, Locate
from pipeline.stage.batch import Batch
from pipeline.stage.models import Models
from pipeline.stage.outputs import Outputs
from pipeline.stage.stage import Stage, Stages
from pipeline.state.declared import Stateful
from pipeline.tracks.tracker import Tracked, Tracker
from pipeline.usual.passages import Passages
from pipeline.vessels.stage import VesselProfiles

STAGES: tuple[type[Stage], ...] = (
    Network,  # what each window looks like
    VesselProfiles,  # what kind of vessel it is
    Hauls,  # when its gear is worked
    Labelling,  # the network's answer, and then the overrides
    Ships,  # buoys and aircraft go no further
    ActivityEvents,  # labels, merged into events
    Fixes,  # each new report, with what the vessel was doing
    HaulRows,
    Calls,
    Passages,  # the traffic that alerts are compared with
    ShipLegs,  # for the alerts that cannot wait for a window
    *ALERTS,
    UserRules,
    EventRows,  # place, severity, reason and case
    Crossings,
    Compression,
    Accounting,
)
TRACK_STAGES = (Compression, Accounting)
"""These need no models."""


class Engine(Stateful):
    def __init__(
        self, config: PipelineConfig, models: Models | None, locate: Locate, stages: Sequence[type[Stage]] = STAGES
    ) -> None:
        self._setup = config.setup(models, locate)
        self.tracker, self._stages = Tracker(config.track), Stages(stages, self._setup)

    def parts(self) -> dict[str, Stateful]:
        return {"tracker": self.tracker, **self._stages.parts()}

    def run(self, batches: Iterable[Tracked], out: Outputs, is_last: bool = False) -> None:
        for tracked in batches:
            self._stages.feed(Batch(tracked, self.tracker.names, self._setup.gazetteer, out, is_last))

    def finish(self, out: Outputs) -> None:
        """After the tracker's `finish`: closes what outlasts a silence."""
        self.run([Tracked.of_rejects(NO_ROWS, 0)], out, is_last=True)
