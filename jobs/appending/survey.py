"""A first reading of a file, for the times of its reports. They decide which snapshot an append can start from."""

import math
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa

from pipeline.formats import Split, read
from pipeline.output.samples import keys_of
from pipeline.tables import TIME

_FEW_REPORTS, _FEW_SHARE = 10, 0.001
_WRONG_CLOCKS_SHARE = 0.01
_COLUMNS = ["mmsi", "t_count", "t_min", "t_max"]


class Survey:
    """It can be asked only about the times in `cuts_t`. `samples` are report keys to look out for."""

    def __init__(self, splits: Iterable[Split], cuts_t: Sequence[int], samples: np.ndarray) -> None:
        self.samples_found: set[int] = set()
        parts, highest = [np.zeros((0, len(_COLUMNS)), np.int64)], samples.max(initial=0)
        for reports in (decoded.reports for split in splits for decoded in read(split)):
            mmsi, t = reports["mmsi"].to_numpy(), reports["timestamp"].cast(TIME, safe=False).cast("int64").to_numpy()
            low_keys = (keys := keys_of(mmsi, t))[keys <= highest]
            self.samples_found.update(low_keys[np.isin(low_keys, samples)].tolist())
            rows = pa.table({"mmsi": mmsi, "t": t, "period": np.searchsorted(sorted(cuts_t), t, "right")})
            spans = rows.group_by(["mmsi", "period"]).aggregate([("t", "count"), ("t", "min"), ("t", "max")])
            parts.append(np.column_stack([spans[name].to_numpy() for name in _COLUMNS]))
        self._spans = pd.DataFrame(np.concatenate(parts), columns=_COLUMNS)
        """Runs of one vessel's reports, of which none reaches across a cut."""

    def follows(self, cut_t: int) -> bool:
        """Whether nothing in it is older than that but strays: a few reports, and those of a few wrong clocks."""
        spans = self._spans
        old = np.sort(spans[spans["t_max"] < cut_t].groupby("mmsi")["t_count"].sum().to_numpy())[::-1]
        reports, vessels = spans["t_count"].sum(), spans["mmsi"].nunique()
        wrong_clocks = math.ceil(vessels * _WRONG_CLOCKS_SHARE) if vessels > 2 else 0
        are_few = old[wrong_clocks:].sum() <= max(_FEW_REPORTS, reports * _FEW_SHARE)
        return not len(old) or bool(are_few and old.sum() < reports / 2)

    def first_t(self, from_t: int) -> float:
        """Infinite if it has no report from then on."""
        return min(self._spans.loc[self._spans["t_min"] >= from_t, "t_min"], default=math.inf)

    def middle_t(self) -> float:
        spans = self._spans
        return float((spans["t_min"] + spans["t_max"]).median() / 2) if len(spans) else -math.inf
