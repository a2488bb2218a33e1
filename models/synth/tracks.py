"""Full tracks: the GAN's vessel-days, planned on the water and sailed by the simulator."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from random import Random
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from models.synth.model import SynthModel
from pipeline.errors import UserError
from pipeline.traffic.simulator.itinerary import FIRST_MMSI, Itinerary
from pipeline.traffic.simulator.transponder import transmit
from pipeline.traffic.synth.voyages import DAY_S, voyage
from pipeline.traffic.synth.waters import DEEP_TYPES, SNAP_M, Waters, land_cells

VESSELS_AT_ONCE = 250
MOST_MISSES = 1000
"""After this many days in a row with no water near them, there is none to be found."""


@dataclass
class TrackMaker:
    model: SynthModel
    inland: bool
    seed: int
    _waters: dict[bool, Waters] = field(default_factory=dict, init=False)
    redrawn: int = field(default=0, init=False)
    """Days that began too far from usable water, and were replaced."""

    def batches(
        self, types: Sequence[str], vessels: int, start_ms: int, every_s: int = 0
    ) -> Iterator[tuple[int, pa.Table]]:
        """A number of vessels, and their reports for one day in time order. Types are mixed as in the real traffic."""
        days, random, misses = self._days(types), Random(self.seed), 0
        for first in range(0, vessels, VESSELS_AT_ONCE):
            planned: list[Itinerary] = []
            while len(planned) < min(VESSELS_AT_ONCE, vessels - first):
                day = next(days)
                if vessel := voyage(day, FIRST_MMSI + first + len(planned), self._waters_of(day.vessel_type), random):
                    planned.append(vessel)
                    misses = 0
                    continue
                self.redrawn, misses = self.redrawn + 1, misses + 1
                if misses == MOST_MISSES:
                    raise UserError(
                        f"No sampled day starts within {SNAP_M / 1000:.0f} km of water that the real traffic used. "
                        "The shoreline counts rivers and lakes as land: for those, add --inland."
                    )
            yield len(planned), transmit(planned, DAY_S, random.getrandbits(32), start_ms, every_s)

    def _waters_of(self, vessel_type: str) -> Waters:
        deep = vessel_type in DEEP_TYPES
        if deep not in self._waters:
            self._waters[deep] = Waters(self.model.deep if deep else self.model.used, land_cells(), self.inland)
        return self._waters[deep]

    def _days(self, types: Sequence[str]) -> Iterator[Any]:
        random = np.random.default_rng(self.seed)
        real = np.array([self.model.days[name] for name in types])
        while True:
            counts = zip(types, random.multinomial(1000, real / real.sum()), strict=True)
            days = pd.concat(self.model.sample(name, count, random) for name, count in counts if count)
            yield from days.sample(frac=1, random_state=random).itertuples()
