"""The stage: labelled windows in; hauls out, and labels that agree with them."""

import numpy as np
import pyarrow as pa

from pipeline.fishing.gate import FISHER, NO_FISHER, STANDING, FishingVesselGate
from pipeline.fishing.hauled import Hauled
from pipeline.fishing.segmenter import HaulSegmenter
from pipeline.fishing.settings import HaulSettings
from pipeline.fishing.waters import waters_of
from pipeline.identity.declarations import are_ships
from pipeline.kernels import compiled
from pipeline.places.gazetteer import Gazetteer
from pipeline.state.declared import Stateful
from pipeline.tracks.batches import Windows
from pipeline.tracks.labels import Labels

_USUAL_CLASSES = ("underway", "anchored", "moored")
_MOVING_KN, _CERTAIN = 1.0, 0.98
_LEAST_PROBABILITY = 0.6
"""Of the label of a vessel that is in a haul."""


class Hauls(Stateful):
    def __init__(
        self, classes: tuple[str, ...], fishing_names: frozenset[str], settings: HaulSettings, gazetteer: Gazetteer
    ) -> None:
        names = [name.lower() for name in classes]
        self._is_fishing = np.array([name in fishing_names for name in names])
        self._underway = names.index("underway") if "underway" in names else -1
        # A user's model may know other slow work, such as dredging. The last item is for a window with no label.
        others = [name not in (*fishing_names, *_USUAL_CLASSES) and self._is_fishing.any() for name in names]
        self._is_other_work = np.array([*others, False])
        self._fishers, self._spells = FishingVesselGate(bool(self._is_fishing.any())), HaulSegmenter(settings)
        self._all_fish, self._gazetteer = settings.fishing_vessels == "all", gazetteer

    def parts(self) -> dict[str, Stateful]:
        return {"fishers": self._fishers, "spells": self._spells}

    def feed(
        self, windows: Windows, labels: Labels, vessels: pa.Table | None, is_due: np.ndarray
    ) -> tuple[Hauled, Labels]:
        """`vessels` and `is_due` are what `Profiles.feed` gave."""
        probabilities = np.array(labels.probabilities, np.float32, order="C")
        standings = self._fishers.feed(windows, probabilities[:, self._is_fishing].sum(axis=1), vessels, is_due)
        if self._all_fish:
            standings[:] = np.array((FISHER, False, False, False), STANDING)
        if self._underway >= 0 and self._is_fishing.any():
            standings["on_passage"] = probabilities[:, self._underway] >= _CERTAIN
        standings["rank"][self._is_other_work[labels.index] | ~are_ships(windows.headers["name"])] = NO_FISHER
        hauled = Hauled(*self._spells.feed(windows, standings, waters_of(windows, standings, self._gazetteer)))
        _agree(windows.headers, windows.points, hauled.windows, self._is_fishing, self._underway, probabilities)
        return hauled, Labels(labels.classes, probabilities)


@compiled
def _agree(
    headers: np.ndarray,
    points: np.ndarray,
    hauled: np.ndarray,
    is_fishing: np.ndarray,
    underway: int,
    probabilities: np.ndarray,
) -> None:
    """A vessel that hauls is fishing, and one that cannot be fishing is not. Otherwise the model has its way."""
    for window in range(len(headers)):
        row, now = probabilities[window], hauled[window]
        fishing = other = -1
        for kind in range(len(row)):
            if is_fishing[kind] and (fishing < 0 or row[kind] > row[fishing]):
                fishing = kind
            elif not is_fishing[kind] and (other < 0 or row[kind] > row[other]):
                other = kind
        if min(fishing, other) < 0 or np.isnan(row[0]):
            continue
        if now.confidence:
            _give(row, is_fishing, fishing, max(now.confidence, _LEAST_PROBABILITY))
        elif not now.may_fish:
            is_moving = underway >= 0 and points[headers[window].stop - 1].sog >= _MOVING_KN
            _give(row, ~is_fishing, underway if is_moving else other, 1.0)


@compiled
def _give(row: np.ndarray, is_favoured: np.ndarray, heir: int, least: float) -> None:
    """Takes from the other classes, for `heir`, until the favoured ones have the `least` between them."""
    others = 0.0
    for kind in range(len(row)):
        others += 0.0 if is_favoured[kind] else row[kind]
    if others > 1 - least:
        for kind in range(len(row)):
            row[kind] *= 1.0 if is_favoured[kind] else (1 - least) / others
        row[heir] += others - (1 - least)
