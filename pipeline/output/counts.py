"""What became of the input. Counts from any number of workers add up to a run's summary."""

from collections import Counter
from typing import Any

import pyarrow as pa

from pipeline.errors import UserError
from pipeline.units import HOUR_MS

Counts = Counter[str]
READ, BYTES_READ, ACCEPTED, STATICS, WINDOWS = "read", "bytes_read", "accepted", "statics", "windows"
REJECTED, ROWS, EVENTS_OF, VERTICES = "rejected/", "rows/", "events/", "vertices"
FISHING_MS = "fishing_ms"
"""Of all hauls."""
PENDING = "pending/"
"""Live: not a sum, but one more than the reports that a shard now holds undecided."""
OVERLAP = "overlap"
"""Live: reports that the backfill before it already had."""
BEFORE_CUT = "before_cut"
"""Of the `late`, the strays that were older than the results that an append carried on from."""
RULE_FAILED = "rule_failed/"
"""Followed by a sentence that names one of the user's rules and what it raised."""


def count_values(counts: Counts, prefix: str, values: pa.ChunkedArray) -> None:
    for entry in values.value_counts().to_pylist():
        counts[prefix + entry["values"]] += entry["counts"]


def under(prefix: str, counts: Counts) -> dict[str, int]:
    return {name.removeprefix(prefix): count for name, count in counts.most_common() if name.startswith(prefix)}


def failures_in(counts: Counts) -> list[str]:
    """One sentence for each rule that has stopped."""
    return sorted(under(RULE_FAILED, counts))


def summary_of(counts: Counts) -> dict[str, Any]:
    rejected = under(REJECTED, counts)
    fishing = {"fishing_h": round(counts[FISHING_MS] / HOUR_MS, 2)} if counts[WINDOWS] else {}
    failed = {"failed_rules": failures} if (failures := failures_in(counts)) else {}
    return {
        "reports_read": counts[ACCEPTED] + sum(rejected.values()),
        "reports_accepted": counts[ACCEPTED],
        "rejected": rejected,
        "static_messages": counts[STATICS],
        "rows": under(ROWS, counts),
        **fishing,
        **failed,
    } | ({"overlap": counts[OVERLAP]} if counts[OVERLAP] else {})


def refuse_if_none_accepted(counts: Counts) -> None:
    if counts[ACCEPTED]:
        return
    if not (rejected := under(REJECTED, counts)):
        raise UserError("The input holds no position report, so nothing was written.")
    reason, count = next(iter(rejected.items()))
    raise UserError(
        f"None of the {sum(rejected.values()):,} reports was accepted, so nothing was written. The commonest cause is "
        f"{reason} ({count:,})."
    )
