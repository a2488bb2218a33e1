"""Result tables as DataFrames."""

import os
from collections.abc import Callable
from functools import cached_property
from typing import Any

import pandas as pd
import pyarrow as pa

from pipeline.engine.outputs import result_tables
from pipeline.errors import UserError
from pipeline.output.folder import SUMMARY, Folder
from pipeline.tables import Table


class Results:
    """A DataFrame for each table, made when it is first used. Only the latest version of each row is in it."""

    def __init__(self, summary: dict[str, Any], read: Callable[[str], pa.Table | None]) -> None:
        self.summary = summary
        """What `summary.json` holds: counts, and the models and settings that made the results."""
        self._tables = {table.name: table for table in result_tables(tuple(summary.get("classes", ())))}
        self._read = read

    def __repr__(self) -> str:
        return f"<Results of {self.summary['reports_read']:,} reports: {', '.join(self._tables)}>"

    @cached_property
    def activities(self) -> pd.DataFrame:
        return self._frame("activities")

    @cached_property
    def events(self) -> pd.DataFrame:
        return self._frame("events")

    @cached_property
    def hauls(self) -> pd.DataFrame:
        return self._frame("hauls")

    @cached_property
    def port_calls(self) -> pd.DataFrame:
        return self._frame("port_calls")

    @cached_property
    def voyages(self) -> pd.DataFrame:
        return self._frame("voyages")

    @cached_property
    def tracks(self) -> pd.DataFrame:
        """`geometry` is WKB: `geopandas.GeoSeries.from_wkb(tracks.geometry, crs=4326)` makes shapes of it."""
        return self._frame("tracks")

    @cached_property
    def vessels(self) -> pd.DataFrame:
        """One row a track."""
        return self._frame("vessels").drop_duplicates("track_id", keep="last", ignore_index=True)

    @cached_property
    def rejects(self) -> pd.DataFrame:
        return self._frame("rejects")

    def _frame(self, name: str) -> pd.DataFrame:
        table: Table = self._tables[name]
        rows = self._read(name)
        rows = table.schema.empty_table() if rows is None else table.conform(rows)
        frame = rows.sort_by([(column, "ascending") for column in table.key]).to_pandas()
        return frame.drop_duplicates(table.key[0], keep="last", ignore_index=True) if "version" in frame else frame


def open(folder: str | os.PathLike[str]) -> Results:
    """The results of a backfill or a live job, local or on `s3://`, whichever release wrote them."""
    results = Folder(os.path.expanduser(folder))  # noqa: PTH111 (`Path` would spoil an s3:// address)
    results.refuse_if_file()
    if (summary := results.summary()) is None:
        raise UserError(f"{results.location} is not a result folder: it has no {SUMMARY}.")
    return Results(summary, results.read)
