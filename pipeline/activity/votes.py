"""The evidence that a track's labels give for each class."""

import numpy as np

from pipeline.activity.roles import ANCHORED
from pipeline.kernels import part_of_kernel
from pipeline.units import HOUR_MS, MINUTE_MS

# For each track and class: its lead over the open event, when that began, and the sums behind its confidence.
TALLY = np.dtype([("lead_ms", "f8"), ("since", "i8"), ("belief_ms", "f8"), ("labelled_ms", "f8")])


@part_of_kernel
def vote(
    tally: np.ndarray, roles: np.ndarray, probabilities: np.ndarray, label: int, kind: int, t: int, step_ms: int
) -> None:
    """Add one label. Anchored and moored count as one class here: which of them a stay is, is settled at its end."""
    staying = 0.0
    for other in range(len(tally)):
        staying += probabilities[other] if roles[other] >= ANCHORED else 0.0
    own = 0.0 if kind < 0 else staying if roles[kind] >= ANCHORED else probabilities[kind]
    for other in range(len(tally)):
        row, stay = tally[other], roles[other] >= ANCHORED
        if other == label or (stay and roles[label] >= ANCHORED):
            row.belief_ms += step_ms * probabilities[other]
            row.labelled_ms += step_ms
        if other == kind or (stay and roles[kind] >= ANCHORED):
            continue
        # A lead of 0.5 is a full vote. The first counts half, because the change fell somewhere within its step.
        gain_ms = step_ms * max(-1.0, min(1.0, 2 * ((staying if stay else probabilities[other]) - own)))
        if row.lead_ms < MINUTE_MS:
            row.since, gain_ms = t - step_ms // 2, gain_ms / 2
        row.lead_ms = min(max(row.lead_ms + gain_ms, 0.0), 3.0 * HOUR_MS)
        if row.lead_ms == 0:
            row.belief_ms, row.labelled_ms = 0.0, 0.0


@part_of_kernel
def forget(tally: np.ndarray, roles: np.ndarray, kind: int) -> None:
    """Drop all evidence but the labels that led to the event of this `kind`."""
    for other in range(len(tally)):
        tally[other].lead_ms = 0.0
        if other != kind and min(roles[other], roles[kind]) < ANCHORED:
            tally[other].belief_ms, tally[other].labelled_ms = 0.0, 0.0
