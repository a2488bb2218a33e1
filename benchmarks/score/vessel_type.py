"""Vessel type.

The mean of sensitivity and specificity over the types, against the declared type, which is never an input. A type
claims a vessel at a membership of 0.5. Vessels count if the feed has 100 of their reports, 30 of them moving, and types
count if they have three such vessels. The baseline is chance.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from benchmarks.score.figure import Figure
from benchmarks.score.runs import Run
from models.vessel_type.scores import MEMBERSHIPS, sensitivity_and_specificity, with_enough_reports
from pipeline.vessels.table import CLAIM
from pipeline.vessels.vessel_types import declared_types

_FEWEST_OF_A_TYPE = 3


def figures(run: Run) -> Iterator[Figure]:
    if not run.feed.is_area or not run.ship_types.any():
        return
    truth = pd.Series(declared_types(run.ship_types), run.ship_types.index)
    truth = truth[(truth >= 0) & truth.index.isin(with_enough_reports(run.whole_feed))]
    claims = np.column_stack([run.latest(name)[truth.index] >= CLAIM for name in MEMBERSHIPS])
    counted = np.bincount(truth, minlength=len(MEMBERSHIPS)) >= _FEWEST_OF_A_TYPE
    mean = sensitivity_and_specificity(claims, truth.to_numpy())[:, counted].mean()
    yield Figure("Mean of sensitivity and specificity", mean, len(truth), 0.5)
