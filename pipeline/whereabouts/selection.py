"""A period and some vessels, to which results are cut."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.compression.table import TRACKS
from pipeline.errors import UserError
from pipeline.tables import Table
from pipeline.units import DAY_MS, HOUR_MS

EARLIEST_MS, LATEST_MS = -(2**52), 2**52
Time = str | date | np.datetime64


@dataclass(frozen=True)
class Selection:
    since_ms: int = EARLIEST_MS
    until_ms: int = LATEST_MS
    """The first time that is left out."""
    mmsis: tuple[int, ...] = ()

    @classmethod
    def of(cls, since: Time | None, until: Time | None, mmsis: tuple[int, ...] = (), dashes: str = "") -> "Selection":
        """From what a user gave. A message calls the times `since` and `until`, after the `dashes` of an option."""
        since_ms = EARLIEST_MS if since is None else time_ms(since, f"{dashes}since")
        until_ms = LATEST_MS if until is None else time_ms(until, f"{dashes}until")
        if until_ms <= since_ms:
            raise UserError(f"{dashes}since must be earlier than {dashes}until, and {since} is not before {until}.")
        return cls(since_ms, until_ms, mmsis)

    @property
    def has_period(self) -> bool:
        return (self.since_ms, self.until_ms) != (EARLIEST_MS, LATEST_MS)

    def describe(self) -> str:
        parts = [f"MMSI {', '.join(map(str, self.mmsis))}"] if self.mmsis else []
        for word, ms in (("from", self.since_ms), ("until", self.until_ms)):
            if EARLIEST_MS < ms < LATEST_MS:
                parts.append(f"{word} {pd.Timestamp(ms, unit='ms'):%Y-%m-%d %H:%M} UTC")
        return " ".join(parts)

    def needs(self, table: Table, day: int, settings: Mapping[str, Any]) -> bool:
        """Whether the files of a day can hold rows of the period. A row is filed under its start."""
        if table is TRACKS:
            piece_h = settings.get("piece_h" if settings.get("method") == "bounded" else "hold_h", 24)
            longest_ms = (piece_h + settings.get("silence_h", 48)) * HOUR_MS
        else:
            longest_ms = np.inf if "end" in table.schema.names else 0
        return day * DAY_MS < self.until_ms and (day + 1) * DAY_MS + longest_ms > self.since_ms

    def of_vessels(self, rows: pa.Table) -> pa.Table:
        if not self.mmsis or not (columns := {"mmsi", "other_mmsi"}.intersection(rows.column_names)):
            return rows
        wanted = pa.array(self.mmsis, pa.int64())
        return rows.filter(np.any([pc.is_in(rows[name], wanted).to_numpy() for name in columns], axis=0))

    def in_period(self, rows: pa.Table) -> pa.Table:
        return touching(rows, self.since_ms, self.until_ms - 1) if self.has_period else rows


EVERYTHING = Selection()


def touching(rows: pa.Table, first_ms: int, last_ms: int) -> pa.Table:
    """The rows that reach into a period, both ends included. One that has no end yet goes on."""
    first = next(name for name in ("start", "timestamp", "day") if name in rows.column_names)
    last = "end" if first == "start" else first
    begins, ends = (rows[name].cast(pa.int64()).fill_null(LATEST_MS).to_numpy() for name in (first, last))
    wanted = (ends + (DAY_MS - 1) * (first == "day") >= first_ms) & (begins <= last_ms)
    return rows if wanted.all() else rows.filter(wanted)  # a filter would copy them all


def day_of(file: str) -> int:
    """In days since 1970, of a name such as `events/date=2024-03-05/part-1.parquet`."""
    return int(np.datetime64(file.partition("date=")[2][:10], "D").astype(np.int64))


def time_ms(given: Time, name: str) -> int:
    """A time without a zone is in UTC."""
    try:
        if isinstance(given, Time):
            written = given.upper().strip().removesuffix("UTC").strip() if isinstance(given, str) else given
            return round(pd.to_datetime(written, utc=True, format="ISO8601").timestamp() * 1000)
    except ValueError:
        pass
    raise UserError(f"{name} must be a time such as 2024-03-05 or 2024-03-05T14:30, not {given!r}.")
