"""The files that a period needs. A row is filed under the date of its start, and may reach into later days."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.output.folder import Folder
from pipeline.tables import TIME

_PROFILE_EVERY_H = 24


class Period:
    def __init__(
        self, folder: Folder, since: pd.Timestamp | None, until: pd.Timestamp | None, settings: Mapping[str, Any]
    ) -> None:
        self._folder, self._since, self._until, self._settings = folder, since, until, settings

    def activities(self, columns: list[str]) -> Iterator[pa.Table]:
        return self._parts(self._days("activities", self._since, self._until), columns)

    def tracks(self, columns: list[str]) -> Iterator[pa.Table]:
        longest_h = self._settings.get("piece_h" if self._settings.get("method") == "bounded" else "hold_h")
        return self._parts(self._days("tracks", self._earlier(longest_h), self._until), columns)

    def events(self) -> Iterator[pa.Table]:
        """An event has no longest duration, so each earlier day is asked which of its own last into the period."""
        days, within = self._days("events", None, self._until), set(self._days("events", self._since, self._until))
        for day in days:
            if day in within:
                yield from self._parts([day])
            elif lasting := self._lasting(day):
                yield from (part.filter(pc.field("event_id").isin(lasting)) for part in self._parts([day]))

    def vessels(self, event_starts: pd.Series) -> Iterator[pa.Table]:
        """A track's last profile is at most a day older than its last report, which may be where a gap starts."""
        at_starts = {f"vessels/date={date}" for date in event_starts.dt.strftime("%Y-%m-%d").unique()}
        recent = set(self._days("vessels", self._earlier(_PROFILE_EVERY_H), None))
        return self._parts(day for day in self._folder.names("vessels") if day in recent or day in at_starts)

    def rejects(self, columns: list[str]) -> Iterator[pa.Table]:
        return self._parts(self._folder.names("rejects"), columns)

    def _lasting(self, day: str) -> list[str]:
        """Both versions of an event have the same start."""
        if not (parts := list(self._parts([day], ["event_id", "end"]))):
            return []
        ends = pa.concat_tables(parts, promote_options="default").group_by("event_id").aggregate([("end", "max")])
        end = pc.field("end_max")
        return ends.filter(end.is_null() | (end >= pa.scalar(self._since, TIME)))["event_id"].to_pylist()

    def _earlier(self, hours: float | None) -> pd.Timestamp | None:
        """What is due after some hours is done at the next report, which can come just short of a silence later."""
        if self._since is None or hours is None or "silence_h" not in self._settings:
            return None
        return self._since - pd.Timedelta(hours=hours + self._settings["silence_h"])

    def _days(self, table: str, first: pd.Timestamp | None, last: pd.Timestamp | None) -> list[str]:
        return [
            day
            for day in self._folder.names(table)
            if (first is None or day[-10:] >= f"{first:%Y-%m-%d}") and (last is None or day[-10:] <= f"{last:%Y-%m-%d}")
        ]

    def _parts(self, days: Iterable[str], columns: list[str] | None = None) -> Iterator[pa.Table]:
        for day in days:
            if "/date=" in day:
                for name in self._folder.names(day):
                    if name.endswith(".parquet"):
                        yield self._folder.read_file(name, columns)
