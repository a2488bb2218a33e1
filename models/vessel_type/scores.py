"""The paper's measure, and the measure of `mismatch`."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.tracks.stopped import STOPPED_KN
from pipeline.vessels.table import ALIKE
from pipeline.vessels.vessel_types import VESSEL_TYPES

ENOUGH_REPORTS, ENOUGH_MOVING = 100, 30
"""A vessel is judged if it has this many reports, as in the paper, and this many of them moving."""
MEMBERSHIPS = [f"m_{name}" for name in VESSEL_TYPES]


def with_enough_reports(reports: pa.Table) -> pd.Index:
    """The MMSIs of the vessels that are judged. Without a reported speed, a report counts as moving."""
    moving = pc.greater_equal(reports["sog"], STOPPED_KN).fill_null(True).to_numpy()
    counts = pd.Series(moving).groupby(reports["mmsi"].to_numpy()).agg(["size", "sum"])
    return counts.index[(counts["size"] >= ENOUGH_REPORTS) & (counts["sum"] >= ENOUGH_MOVING)]


def sensitivity_and_specificity(claims: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """(2, class), from each vessel's claims by class and its true class. NaN for a share of no vessels."""
    is_class = truth[:, None] == np.arange(claims.shape[1])
    with np.errstate(invalid="ignore"):
        return np.array(
            [(claims & is_class).sum(0) / is_class.sum(0), (~claims & ~is_class).sum(0) / (~is_class).sum(0)]
        )


def swap_scores(last: np.ndarray, ever: np.ndarray, truth: np.ndarray) -> dict[str, object]:
    """From (vessel, declared type): `mismatch` in its last version, and in any. Every unlike type is a lie."""
    each, lies = np.arange(len(truth)), ~ALIKE[truth]
    by_pair = {
        VESSEL_TYPES[true]: {
            VESSEL_TYPES[said]: float(last[truth == true, said].mean()) for said in np.flatnonzero(~ALIKE[true])
        }
        for true in np.unique(truth)
    }
    return {
        "false_alarms": float(last[each, truth].mean()),
        "false_alarms_in_any_version": float(ever[each, truth].mean()),
        "caught": float(last[lies].mean()),
        "caught_by_true_and_declared_type": by_pair,
    }
