"""The stages that need vessels of different shards, in their order.

Shards send sightings to the `Region` of their map cell. Each region sends its findings to the one `Fleet`, since a
pair of vessels may drift from cell to cell. Every driver calls both in the same way: `add` with what was sent, and
`advance` with a time before which nothing more is expected.
"""

from collections.abc import Iterator

import numpy as np

from pipeline.engine.gathering import Delivery, Gathering
from pipeline.engine.outputs import Outputs
from pipeline.engine.recipe import Recipe
from pipeline.events.encounters.meetings import Encounters
from pipeline.events.encounters.proximity import PAIR, SIGHTING, close_pairs, route
from pipeline.events.table import EVENTS
from pipeline.state.arrays import concatenated
from pipeline.state.declared import Stateful

END_T = 2**62
"""`advance` to this time ends the input: what is open is closed."""
_MOST_REGIONS = 8


def region_count(shards: int) -> int:
    return min(_MOST_REGIONS, shards)


def by_region(sightings: list[np.ndarray], regions: int) -> Iterator[tuple[int, np.ndarray]]:
    """Every region with its sightings, which may be none."""
    routed = dict(route(concatenated(sightings), regions)) if sightings else {}
    for region in range(regions):
        yield region, routed.get(region, np.zeros(0, SIGHTING))


class Across(Stateful):
    def __init__(self, dtype: np.dtype, senders: int) -> None:
        self.gathering = Gathering(dtype, senders)

    def parts(self) -> dict[str, Stateful]:
        return {"gathering": self.gathering}

    def add(self, delivery: Delivery) -> None:
        self.gathering.add(delivery)


class Region(Across):
    def __init__(self, recipe: Recipe, shards: int) -> None:
        super().__init__(SIGHTING, shards)
        self._settings = recipe.alerts

    def advance(self, until_t: int) -> np.ndarray:
        """Findings for the fleet, each with a time `t` from the last `until_t` on."""
        return close_pairs(self.gathering.release(until_t), self._settings)


class Fleet(Across):
    def __init__(self, recipe: Recipe, shards: int) -> None:
        super().__init__(PAIR, region_count(shards))
        self._encounters = Encounters(recipe.alerts)

    def parts(self) -> dict[str, Stateful]:
        return super().parts() | {"encounters": self._encounters}

    def advance(self, until_t: int) -> Outputs:
        out, pairs = Outputs(), self.gathering.release(until_t)
        if until_t == END_T:
            out.add(EVENTS, self._encounters.feed(pairs, int(pairs["t"].max(initial=0)) + 1))
            out.add(EVENTS, self._encounters.finish())
        else:
            out.add(EVENTS, self._encounters.feed(pairs, until_t))
        return out
