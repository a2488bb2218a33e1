"""The vessel type model and the gear model, as the jobs use them."""

from pathlib import Path

import numpy as np

from models.gear.classifier import GearModel
from models.vessel_type.classifier import TypeModel
from pipeline.activity.settings import EventSettings
from pipeline.tracks.batches import Windows
from pipeline.vessels.evidence import unpack
from pipeline.vessels.running import Profiles
from pipeline.vessels.settings import ProfileSettings
from pipeline.vessels.table import Verdicts
from pipeline.vessels.vessel_types import VESSEL_TYPES


class Profiler:
    """Checks and loads the two folders; the shipped ones by default."""

    def __init__(self, vessel_type: Path | None = None, gear: Path | None = None) -> None:
        self.vessel_type, self.gear = TypeModel(vessel_type), GearModel(gear)
        self.name = f"{self.vessel_type.name} {self.gear.name}"
        self.verdicts = Verdicts(self.gear.classes, self.vessel_type.mismatch_above, self.name)
        self.width = len(VESSEL_TYPES) + len(self.gear.classes)

    def new_profiles(self, settings: ProfileSettings | None = None, events: EventSettings | None = None) -> Profiles:
        fishing = (events or EventSettings()).fishing_names
        return Profiles(self.verdicts, settings or ProfileSettings(), fishing, self.gear.trace_steps)

    def score(self, evidence: np.ndarray, _windows: Windows | None = None) -> np.ndarray:
        """(row, `width`) float32, NaN where there is too little evidence. A row's bits do not depend on its batch."""
        records = unpack(evidence)
        scores = np.full((len(records), self.width), np.nan, np.float32)
        if (wanted := records["wants_type"]).any():
            scores[wanted, : len(VESSEL_TYPES)] = self.vessel_type.predict(unpack(evidence[wanted])["motion"])
        if (wanted := records["wants_gear"]).any():
            scores[wanted, len(VESSEL_TYPES) :] = self.gear.predict(unpack(evidence[wanted]))
        return scores
