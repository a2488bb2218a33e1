"""The models that read profiles, as the jobs use them."""

from pathlib import Path

import numpy as np

from models.fisher.classifier import FisherModel
from models.gear.classifier import GearModel
from models.vessel_type.classifier import TypeModel
from pipeline.state.arrays import chosen
from pipeline.vessels.evidence import unpack
from pipeline.vessels.table import Verdicts
from pipeline.vessels.vessel_types import VESSEL_TYPES


class Profiler:
    """Checks and loads the three folders; the shipped ones by default."""

    def __init__(self, vessel_type: Path | None = None, gear: Path | None = None, fisher: Path | None = None) -> None:
        self.vessel_type, self.gear, self.fisher = TypeModel(vessel_type), GearModel(gear), FisherModel(fisher)
        self.name = f"{self.vessel_type.name} {self.gear.name} {self.fisher.name}"
        self.verdicts = Verdicts(
            self.gear.classes,
            self.vessel_type.mismatch_above,
            self.fisher.declared_odds,
            self.name,
            self.gear.trace_steps,
        )
        self.width = len(VESSEL_TYPES) + len(self.gear.classes)

    def score(self, evidence: np.ndarray) -> np.ndarray:
        """(row, `width`) float32, NaN where there is too little evidence. A row's bits do not depend on its batch."""
        records = unpack(evidence)
        scores = np.full((len(records), self.width), np.nan, np.float32)
        if (wanted := records["wants_type"]).any():
            scores[wanted, : len(VESSEL_TYPES)] = self.vessel_type.predict(chosen(records, wanted))
        if (wanted := records["wants_gear"]).any():
            scores[wanted, len(VESSEL_TYPES) :] = self.gear.predict(chosen(records, wanted))
        return scores
