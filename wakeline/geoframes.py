"""Tables with positions as GeoDataFrames. This is imported only where GeoPandas is installed."""

import geopandas
import pandas as pd

WGS_84 = 4326


def _column_first(name: str) -> property:
    return property(lambda rows: rows[name] if name in rows.columns else getattr(super(GeoTable, rows), name))


class GeoTable(geopandas.GeoDataFrame):
    """`events.type` and `events.is_closed` are columns, as in a DataFrame. GeoPandas would describe the shapes."""

    type = _column_first("type")
    is_closed = _column_first("is_closed")


def with_points(frame: pd.DataFrame) -> GeoTable:
    return GeoTable(frame, geometry=geopandas.points_from_xy(frame["lon"], frame["lat"], crs=WGS_84))


def with_lines(tracks: pd.DataFrame) -> GeoTable:
    return GeoTable(tracks, geometry=geopandas.GeoSeries.from_wkb(tracks["geometry"], crs=WGS_84))
