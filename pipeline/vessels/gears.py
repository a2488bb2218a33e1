"""Which gear a track is said to have. Scores swing as evidence comes in; the answer should not."""

import numpy as np

from pipeline.kernels import kernel
from pipeline.units import HOUR_MS

SURE = 0.6
YOUNG_MS = 60 * HOUR_MS
"""A track this young gets a gear only with a `SURE` score. The bar then falls, to nothing at twice the age."""
LEAD_TO_CHANGE = 0.5


@kernel
def keep_gears(
    headers: np.ndarray,
    places: np.ndarray,
    is_due: np.ndarray,
    scores: np.ndarray,
    ages_ms: np.ndarray,
    profiles: np.ndarray,
    gears: np.ndarray,
) -> None:
    """Gives each window its gear: 0 for none, else 1 + its index. `profiles[places]` keep each one's `gear`.

    `scores` and `ages_ms` have a row for each window that is due. A row of NaN changes nothing.
    """
    row = 0
    for index in range(len(headers)):
        gear = 0 if headers[index].first else profiles[places[index]].gear
        if is_due[index]:
            best = 0
            for other in range(scores.shape[1]):
                best = other if scores[row, other] > scores[row, best] else best
            bar = scores[row, gear - 1] + LEAD_TO_CHANGE if gear else SURE * min(1, 2 - ages_ms[row] / YOUNG_MS)
            gear = best + 1 if scores[row, best] >= bar else gear
            row += 1
        profiles[places[index]].gear = gears[index] = gear
