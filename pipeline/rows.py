"""Reports as fixed-width rows: the form in which they cross Flink and enter the tracker."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa

from pipeline.identity.declarations import columns_of, declarations_in
from pipeline.report_json import reports_as_json
from pipeline.reports import REJECTS, REPORTS
from pipeline.tables import TIME

ROW = np.dtype(
    [
        ("mmsi", "i8"),
        ("t", "i8"),
        ("lat", "f8"),
        ("lon", "f8"),
        ("record_number", "i8"),  # line, row or offset
        ("name", "i8"),  # key of the name and the particulars; see `identity.declarations`
        ("sog", "f4"),
        ("cog", "f4"),
        ("heading", "f4"),
        ("source", "i4"),  # number of the file split, or the Kafka partition
        ("ship_type", "i2"),
        ("nav_status", "i1"),
        ("flags", "u1"),
    ]
)
NO_ROWS = np.zeros(0, ROW)
COARSE = 1
"""Flag of a long-range position, which has few digits. A track's points keep it, with the flags of `tracks.batches`."""
STATIC = 8
"""Flag of a row that only declares who the vessel is."""
TICK = 16
"""Flag of a row that only tells its vessel the time. Its `record_number` is the time before which all is final."""

Names = dict[int, str]
Locate = Callable[[int, int], str]
"""From a row's source and record number to the text that tells a user where it stood."""

_WHEN_NULL = {
    "mmsi": 0,
    "lat": np.nan,
    "lon": np.nan,
    "record_number": 0,
    "sog": np.nan,
    "cog": np.nan,
    "heading": np.nan,
    "ship_type": 0,
    "nav_status": -1,
}
_TIE_BREAKERS = ("t", "lat", "lon", "flags", "sog", "cog", "heading", "nav_status", "ship_type", "name", "mmsi")
_FEW_ROWS = 2000
_WHOLE_ROW = np.dtype((np.void, ROW.itemsize))


def to_rows(table: pa.Table, source: int = 0) -> tuple[np.ndarray, Names]:
    """From reports, or from static messages, which have no `lat`. Optional columns may be missing."""
    rows, present = np.zeros(len(table), ROW), set(table.column_names)
    for name, fill in _WHEN_NULL.items():
        rows[name] = table[name].fill_null(fill).to_numpy() if name in present else fill
    rows["t"] = table["timestamp"].cast(TIME, safe=False).cast(pa.int64()).to_numpy()
    rows["source"] = source
    if "lat" not in present:
        rows["flags"] = STATIC
    elif "coarse" in present:
        rows["flags"] = table["coarse"].fill_null(False).to_numpy() * COARSE
    rows["name"], names = declarations_in(table)
    return rows, names


def take(rows: np.ndarray, which: np.ndarray) -> np.ndarray:
    """`rows[which]`, several times faster: NumPy copies structured rows field by field."""
    whole = rows.view(_WHOLE_ROW)
    return (whole.compress(which) if which.dtype == bool else whole.take(which)).view(ROW)


def by_vessel(rows: np.ndarray) -> np.ndarray:
    """In order of vessel, time, position and then every other value, so that no input order shows through."""
    rows = take(rows, np.lexsort((rows["t"], _ranks(rows["mmsi"]))))
    tied = np.flatnonzero((rows["t"][1:] == rows["t"][:-1]) & (rows["mmsi"][1:] == rows["mmsi"][:-1]))
    if len(tied):
        places = np.union1d(tied, tied + 1)
        ties = take(rows, places)
        rows[places] = take(ties, np.lexsort([ties[name] for name in reversed(("mmsi", *_TIE_BREAKERS))]))
    return rows


def _ranks(mmsis: np.ndarray) -> np.ndarray:
    """In the narrowest type, since NumPy sorts 16 bits several times faster."""
    if len(mmsis) < _FEW_ROWS:
        return mmsis
    coded = pa.array(np.ascontiguousarray(mmsis)).dictionary_encode()
    ranks = coded.dictionary.to_numpy().argsort().argsort()
    return ranks.astype(np.min_scalar_type(len(ranks))).take(coded.indices.to_numpy())


def reject_rows(rows: np.ndarray, reasons: list[str], names: Names, locate: Locate) -> pa.Table:
    """Each report whole, as JSON that Wakeline reads back."""
    reports = REPORTS.rows(
        **{name: rows[name] for name in ("mmsi", "lat", "lon", "sog", "cog", "heading")},
        **{name: pa.array(rows[name], mask=rows[name] == _WHEN_NULL[name]) for name in ("nav_status", "ship_type")},
        timestamp=rows["t"],
        **columns_of(rows["name"], names),
        coarse=rows["flags"] & COARSE > 0,
    )
    sources = list(map(locate, rows["source"].tolist(), rows["record_number"].tolist()))
    raw = reports_as_json(reports)
    return REJECTS.rows(reason=reasons, source=sources, raw=raw, mmsi=reports["mmsi"], timestamp=reports["timestamp"])
