"""Result tables as DataFrames, and where the vessels were."""

import os
from collections.abc import Iterable
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import pyarrow as pa

from pipeline.compression.expand import vertices_of
from pipeline.errors import UserError
from pipeline.output.folder import Folder
from pipeline.whereabouts.areas import Circle
from pipeline.whereabouts.selection import EVERYTHING, Selection, Time, time_ms
from pipeline.whereabouts.tables import ResultTables, Source, stored_tables

if TYPE_CHECKING:
    from movingpandas import TrajectoryCollection


class Results:
    """An attribute for each table, such as `events`, with the latest version of each row. It is read when first used.

    A table with `lat` and `lon` is a GeoDataFrame where GeoPandas is installed, and else a DataFrame.
    """

    def __init__(self, summary: dict[str, Any], source: Source, selection: Selection = EVERYTHING) -> None:
        self.summary = summary
        """What `summary.json` holds: counts, and the models and settings that made the results."""
        self._tables = ResultTables(summary, source, selection)

    def __repr__(self) -> str:
        selected = self._tables.selection.describe()
        tables = ", ".join(self._tables.declared)
        return f"<Results of {self.summary['reports_read']:,} reports{selected and f', only {selected}'}: {tables}>"

    def __getattr__(self, name: str) -> pd.DataFrame:
        if name.startswith("_") or name not in self._tables.declared:
            raise AttributeError(f"Results have no table {name!r}.")
        setattr(self, name, frame := _with_points(self.table(name)))
        return frame

    def __dir__(self) -> list[str]:
        return sorted({*super().__dir__(), *self._tables.declared})

    def table(self, name: str) -> pd.DataFrame:
        """A plain DataFrame with the table's own columns, whether or not GeoPandas is installed."""
        if name not in self._tables.declared:
            raise UserError(f"There is no table {name!r}. They are {', '.join(self._tables.declared)}.")
        return self._tables.rows(name).to_pandas()

    def lines(self) -> pd.DataFrame:
        """`tracks` as a GeoDataFrame, with shapes in place of WKB. It needs GeoPandas."""
        from wakeline.geoframes import with_lines

        return with_lines(self.table("tracks"))

    def at(self, time: Time, near: tuple[float, float] | None = None, within_m: float = 1852) -> pd.DataFrame:
        """Where each vessel was, and what it was doing. A time without a zone is in UTC.

        With `near`, a latitude and a longitude, only those within that distance are given, as by `wakeline near`.
        """
        t, selection = time_ms(time, "time"), self._tables.selection
        if not selection.since_ms <= t <= selection.until_ms:
            raise UserError(f"{time} is outside what was opened: {selection.describe()}.")
        rows = self._tables.positions(t, t, None if near is None else Circle(*near, within_m))
        return _with_points(rows.drop_columns(["first", "last", *["distance_m"] * (near is None)]).to_pandas())

    def trajectories(self) -> "TrajectoryCollection":
        """A MovingPandas trajectory for each track with two positions or more. Its times are UTC, without a zone."""
        if not find_spec("movingpandas"):
            raise ImportError("Trajectories need MovingPandas: pip install movingpandas", name="movingpandas")
        from movingpandas import TrajectoryCollection

        pieces = self._tables.pieces()
        vertices, selection = vertices_of(pieces), self._tables.selection
        points = pieces.select(["mmsi", "track_id"]).take(pa.array(vertices["piece"])).to_pandas()
        own_names = {"lat": "lat", "lon": "lon", "sog": "speeds", "cog": "courses", "heading": "headings"}
        t = vertices["timestamps"]
        points = points.assign(t=t.astype("M8[ms]"), **{name: vertices[each] for name, each in own_names.items()})
        points = points[(t >= selection.since_ms) & (t < selection.until_ms)].drop_duplicates(["track_id", "t"])
        return (
            TrajectoryCollection(_with_points(points), "track_id", obj_id_col="mmsi", t="t")
            if len(points)
            else TrajectoryCollection([])
        )


def open(
    folder: str | os.PathLike[str],
    *,
    mmsi: int | Iterable[int] | None = None,
    since: Time | None = None,
    until: Time | None = None,
) -> Results:
    """The results of a backfill or a live job, local or on `s3://`, whichever release wrote them.

    `mmsi` keeps only those vessels, and `since` and `until` only the rows that reach into that period.
    """
    given = [] if mmsi is None else [mmsi] if isinstance(mmsi, int | str | np.integer) else list(mmsi)
    if wrong := [each for each in given if not str(each).isdecimal()]:
        raise UserError(f"mmsi must be a whole number, or a list of them, not {wrong[0]!r}.")
    selection = Selection.of(since, until, () if mmsi is None else tuple(map(int, given)) or (-1,))
    source = Folder(os.path.expanduser(folder))  # noqa: PTH111 (`Path` would spoil an s3:// address)
    return Results(dict(stored_tables(source).summary), source, selection)


def _with_points(frame: pd.DataFrame) -> pd.DataFrame:
    if "lat" not in frame or not find_spec("geopandas"):
        return frame
    from wakeline.geoframes import with_points

    return with_points(frame)
