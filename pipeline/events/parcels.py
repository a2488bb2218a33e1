"""Rows of `events` on their way from a shard to the fleet, with their facts.

Each travels as a line of JSON in a run of notices, so it is ordered, stored and restored as any notice is. It is the
standard library's JSON, which keeps a fact that is NaN.
"""

import json
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from pipeline.events.notices import NOTICE, PARCEL
from pipeline.events.spans import with_facts
from pipeline.events.table import EVENTS
from pipeline.tables import values_of

Record = dict[str, Any]
"""A row's facts and its columns that are not null, with times in milliseconds, and the name of its `alert`."""
_COLUMNS = frozenset(EVENTS.schema.names)


def records_of(alert: str, rows: pa.Table) -> list[Record]:
    records: list[Record] = [{"alert": alert} for _ in range(len(rows))]
    for name, column in zip(rows.column_names, rows.columns, strict=True):
        if column.null_count < len(rows) or name not in _COLUMNS:
            values = values_of(column.cast(pa.int64()) if pa.types.is_timestamp(column.type) else column)
            for record, value in zip(records, values, strict=True):
                if value is not None or name not in _COLUMNS:
                    record[name] = value
    return records


def tables_of(records: Sequence[Record]) -> list[tuple[str, pa.Table]]:
    """Each alert's name with its rows."""
    tables = []
    for alert in dict.fromkeys(record["alert"] for record in records):
        own = [record for record in records if record["alert"] == alert]
        columns = {name: [record.get(name) for record in own] for name in set().union(*own) - {"alert"}}
        rows = EVENTS.rows(**{name: columns.pop(name) for name in _COLUMNS.intersection(columns)})
        tables.append((alert, with_facts(rows, **columns)))
    return tables


def dumped(record: Record) -> bytes:
    return json.dumps(record, separators=(",", ":")).encode() + b"\n"


def loaded(lines: bytes) -> list[Record]:
    return json.loads(b"[%b]" % b",".join(lines.splitlines()))


def packed(records: Iterable[Record]) -> np.ndarray:
    """They have no position, so that all take one way to the fleet, and stay in their order."""
    size, times, pieces = NOTICE["name"].itemsize, [], []
    for record in records:
        line = dumped(record)
        pieces += (own := [line[at : at + size] for at in range(0, len(line), size)])
        times += [record["known_t"]] * len(own)
    notices = np.zeros(len(pieces), NOTICE)
    notices["news"], notices["t"], notices["name"] = PARCEL, times, pieces
    return notices


def unpacked(notices: np.ndarray) -> list[Record]:
    records = loaded(b"".join(notices["name"].tolist()))
    return sorted(records, key=lambda record: (record["known_t"], record["version"]))
