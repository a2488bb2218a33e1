"""Tracks in GPX, KML and GeoPackage. Their points are given as CSV, and so get all that the CSV reader does."""

import io
import re
import warnings
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import zip_longest
from typing import IO, Any
from xml.etree import ElementTree

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv

from pipeline.formats.records.fields import DamageError
from pipeline.formats.values.points import points

GPX, KML, GEOPACKAGE = "gpx", "kml", "geopackage"
_XML_ROOT = re.compile(rb"(?s)(?:\xef\xbb\xbf)?\s*+(?:<\?.*?\?>\s*+|<!--.*?-->\s*+)*+<(?:\w+:)?(gpx|kml)\b")
_MMSI_IN_NAME = re.compile(r"(?<!\d)[2-7]\d{8}(?!\d)")
NUMBER_IN_NAME = "number in the track's name"
_ROWS_A_CHUNK = 8_192


def map_format(opening: bytes) -> str | None:
    if opening.startswith(b"SQLite format 3\0") and opening[68:70] == b"GP":
        return GEOPACKAGE
    return root[1].decode() if (root := _XML_ROOT.match(opening)) else None


def point_layers(dataset: str | bytes) -> list[str]:
    with _gdal() as pyogrio:
        found = [name for name, kind in pyogrio.list_layers(dataset) if str(kind).startswith(("Point", "Unknown"))]
    if not found:
        raise DamageError("it has no layer of points, and lines do not say when a vessel was where")
    return found


def layer_as_csv(dataset: str | bytes, layer: str) -> Iterator[bytes]:
    return _as_csv(_points(dataset, layer))


def gpx_as_csv(dataset: str | bytes) -> Iterator[bytes]:
    with _gdal() as pyogrio:
        names = pyogrio.read_arrow(dataset, "tracks", read_geometry=False)[1]["name"].to_pylist()
    if not names:
        raise DamageError("it has no track, and routes and waypoints do not say when a vessel was where")
    numbers = pa.array(map(_number_in, names), pa.string())

    def fixes(points: pa.Table) -> pa.Table:
        # A point's `name` and `type` are not the vessel's, and GPX has its speeds in metres a second.
        kept = {"time": "time", "lat": "lat", "lon": "lon", "course": "course", "speed_ms": "speed"}
        columns = {name: points[own] for name, own in kept.items() if own in points.column_names}
        return pa.table(columns | {NUMBER_IN_NAME: numbers.take(points["track_fid"])})

    return _as_csv(map(fixes, _points(dataset, "track_points")))


def kml_as_csv(stream: IO[bytes]) -> Iterator[bytes]:
    """GDAL reads a `gx:Track` as a line, without its times."""
    rows: list[dict[str, str | None]] = []
    try:
        for _, element in ElementTree.iterparse(stream):
            if element.tag.rpartition("}")[2] == "Placemark":
                rows += _placemark_fixes(element)
                element.clear()
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise DamageError(f"it is not sound KML: {error}") from error
    if not any(row["time"] for row in rows):
        raise DamageError("it has no track, and no points with times")
    names = dict.fromkeys(name for row in rows for name in row)
    return _as_csv([pa.table({name: pa.array([row.get(name) for row in rows], pa.string()) for name in names})])


def _placemark_fixes(mark: ElementTree.Element) -> Iterator[dict[str, str | None]]:
    about = {data.get("name", ""): data.findtext("{*}value") for data in mark.iterfind(".//{*}Data")}
    about |= {data.get("name", ""): data.text for data in mark.iterfind(".//{*}SimpleData")}
    about[NUMBER_IN_NAME] = _number_in(mark.findtext("{*}name"))
    for track in mark.iterfind(".//{*}Track"):
        lists = {data.get("name", ""): _texts(data, "value") for data in track.iterfind(".//{*}SimpleArrayData")}
        for when, where, *values in zip_longest(_texts(track, "when"), _texts(track, "coord"), *lists.values()):
            yield about | dict(zip(lists, values, strict=True)) | _fix(when, where)
    when = mark.findtext("{*}TimeStamp/{*}when") or mark.findtext("{*}TimeSpan/{*}begin")
    if when and (where := mark.findtext(".//{*}Point/{*}coordinates")):
        yield about | _fix(when, where)


def _texts(element: ElementTree.Element, tag: str) -> list[str | None]:
    return [child.text for child in element.iterfind("{*}" + tag)]


def _fix(when: str | None, where: str | None) -> dict[str, str | None]:
    lon, lat, *_ = *(where or "").replace(",", " ").split(), None, None
    return {"time": when and when.strip(), "lat": lat, "lon": lon}


def _number_in(name: str | None) -> str | None:
    """Chart plotters put an AIS target's MMSI in its track's name."""
    return found[0] if (found := _MMSI_IN_NAME.search(name or "")) else None


@contextmanager
def _gdal() -> Iterator[Any]:
    import pyogrio  # GDAL takes a while to load.

    try:
        with warnings.catch_warnings(action="ignore"):
            yield pyogrio
    except (pyogrio.errors.DataSourceError, pyogrio.errors.DataLayerError) as error:
        raise DamageError(str(error).split("; It might help")[0]) from error


def _points(dataset: str | bytes, layer: str) -> Iterator[pa.Table]:
    import pyproj

    options = {"batch_size": _ROWS_A_CHUNK, "use_pyarrow": True, "datetime_as_string": True}
    with ExitStack() as opened:
        with _gdal() as pyogrio:  # Not around the loop, or the caller's warnings would be ignored too.
            about, batches = opened.enter_context(pyogrio.open_arrow(dataset, layer, **options))
        try:
            geometry, crs = about["geometry_name"] or "wkb_geometry", pyproj.CRS(about["crs"] or 4326)
            to_degrees = pyproj.Transformer.from_crs(crs, 4326, always_xy=True) if crs.is_projected else None
        except pyproj.exceptions.ProjError as error:
            raise DamageError(f"its projection cannot be turned into WGS 84: {error}") from error
        for batch in batches:
            lon, lat = points(batch[geometry])
            lon, lat = np.round(to_degrees.transform(lon, lat), 8) if to_degrees else (lon, lat)
            # First, so that they outrank columns of the same names, which may be in the projection's metres.
            others = {name: batch[name] for name in batch.schema.names if name not in ("lat", "lon")}
            yield pa.table(
                {"lat": lat, "lon": lon} | {n: v for n, v in others.items() if not pa.types.is_binary(v.type)}
            )


def _as_csv(tables: Iterable[pa.Table]) -> Iterator[bytes]:
    for number, table in enumerate(tables):
        columns = [
            pc.replace_substring_regex(c, r"[\r\n]+", " ") if c.type == pa.string() else c for c in table.columns
        ]
        options = arrow_csv.WriteOptions(include_header=not number)
        arrow_csv.write_csv(pa.table(columns, table.column_names), text := io.BytesIO(), options)
        yield text.getvalue()
