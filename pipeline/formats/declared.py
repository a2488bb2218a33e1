"""Carries what a vessel's static messages declare on to its reports, where no tracker does."""

import numpy as np
import pyarrow as pa

from pipeline.reports import STATICS

_FIELDS = [name for name in STATICS.schema.names if name not in ("mmsi", "timestamp", "nav_status")]


class Declared:
    """Remembers one value a field and vessel."""

    def __init__(self) -> None:
        self._known: dict[str, dict[int, object]] = {field: {} for field in _FIELDS}

    def fill(self, reports: pa.Table, statics: pa.Table) -> pa.Table:
        """A report that lacks a value takes the last that was declared up to its time, or in an earlier batch."""
        for field, known in self._known.items():
            declared = statics.filter(statics[field].is_valid()).sort_by("timestamp") if len(statics) else statics
            if reports[field].null_count and (known or len(declared)):
                column = reports[field].fill_null(_values_for(reports, declared, field, known))
                reports = reports.set_column(reports.schema.get_field_index(field), field, column)
            known.update(zip(declared["mmsi"].to_pylist(), declared[field].to_pylist(), strict=True))
        return reports


def _values_for(reports: pa.Table, declared: pa.Table, field: str, known: dict[int, object]) -> pa.ChunkedArray:
    # Each vessel opens with what was known of it, so that no value is carried from one vessel to the next.
    vessels = np.unique(reports["mmsi"].to_numpy())
    before = pa.array(list(map(known.get, vessels.tolist())), reports[field].type)
    values = pa.chunked_array([before, *declared[field].chunks], before.type)
    mmsi = np.concatenate([vessels, declared["mmsi"].to_numpy(), reports["mmsi"].to_numpy()])
    times = [table["timestamp"].cast(pa.int64()).to_numpy() for table in (declared, reports)]
    order = np.lexsort((np.concatenate([np.full(len(vessels), -1), *times]), mmsi))
    latest = np.empty(len(order), np.int64)
    latest[order] = order[np.maximum.accumulate(np.where(order < len(values), np.arange(len(order)), 0))]
    return values.take(latest[len(values) :])
