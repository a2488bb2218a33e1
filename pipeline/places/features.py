"""Reads a map file, in any format that GDAL knows or as GeoParquet, and in any projection."""

import warnings
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.parquet as pq
import shapely

from pipeline.errors import UserError

MOST_BYTES = 2**30
MOST_FEATURES = 100_000
MOST_NAME_LETTERS = 300
_NAME_PROPERTIES = ("name", "title", "geoname", "id")
_LONGEST_EDGE_M = 5_000
"""An edge that is straight in a projection is curved in degrees: over this length, by a metre or so."""
_MOST_EDGES_A_LAYER = 5_000_000
_DEGREES = "OGC:CRS84"
T = TypeVar("T")


class _Layer(NamedTuple):
    properties: list[dict[str, Any]]
    shapes: np.ndarray
    crs: Any


def plain_word(text: str) -> str:
    return "_".join(text.lower().replace("-", " ").split())


def read_features(
    path: Path, noun: str, dimensions: set[int], convert: Callable[[str, dict[str, Any], shapely.Geometry], T]
) -> tuple[T, ...]:
    """`convert` gets a name, properties with plain keys and no empty values, and a shape in WGS 84 degrees.

    It may raise ValueError. Of a file with several layers, those are read that have a shape of these `dimensions`.
    """
    layers = _read_layers(path, noun)
    layers = [layer for layer in layers if dimensions & set(shapely.get_dimensions(layer.shapes).tolist())] or layers
    count = sum(len(layer.shapes) for layer in layers)
    if not count:
        raise UserError(f"{path}: it has no features.")
    if count > MOST_FEATURES:
        raise UserError(f"{path}: it has too many features; the limit is {MOST_FEATURES:,}.")
    found: list[T] = []
    for layer in layers:
        for given, shape in zip(layer.properties, _in_degrees(path, layer), strict=True):
            properties = {plain_word(key): value for key, value in given.items() if value not in (None, "", [])}
            named = (str(properties[key]).strip() for key in _NAME_PROPERTIES if key in properties)
            name = next(named, f"{noun} {len(found) + 1}")
            try:
                if len(name) > MOST_NAME_LETTERS:
                    raise ValueError(f"a name may have {MOST_NAME_LETTERS} characters at most")
                if shape is None or shape.is_empty:
                    raise ValueError("its geometry is missing or cannot be read")
                found.append(convert(name, properties, shape))
            except (ValueError, shapely.errors.GEOSException) as error:
                raise UserError(f"{path}: feature {len(found) + 1} ({name:.60}): {error}.") from None
    return tuple(found)


def _read_layers(path: Path, noun: str) -> list[_Layer]:
    from pyogrio.errors import DataLayerError, DataSourceError  # GDAL takes a while to load, and workers need none

    try:
        if _unpacked_bytes(path) > MOST_BYTES:
            raise UserError(f"{path}: a file may have {MOST_BYTES // 2**20:,} MB at most. Simplify its polygons.")
        return list(_parquet_layers(path) if _is_parquet(path) else _gdal_layers(path))
    except OSError as error:
        raise UserError(f"{path}: cannot read the {noun}s: {error.strerror or error}.") from None
    except (DataSourceError, DataLayerError, pa.ArrowException, shapely.errors.ShapelyError, ValueError) as error:
        cause = str(error).split("; It might help")[0].rstrip(".")
        formats = "GeoJSON, GeoPackage, a shapefile or GeoParquet"
        raise UserError(f"{path}: the {noun}s must be {formats}, and cannot be read as such: {cause:.300}.") from None


def _is_parquet(path: Path) -> bool:
    return path.suffix.lower() in (".parquet", ".geoparquet")


def _unpacked_bytes(path: Path) -> int:
    if _is_parquet(path):
        about = pq.read_metadata(path)
        return sum(about.row_group(group).total_byte_size for group in range(about.num_row_groups))
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            return sum(member.file_size for member in archive.infolist())
    return path.stat().st_size


def _parquet_layers(path: Path) -> Iterator[_Layer]:
    """The GDAL in pyogrio's wheels has no Parquet driver."""
    with pq.ParquetFile(path) as file:
        about = orjson.loads((file.schema_arrow.metadata or {}).get(b"geo", b"{}"))
        name = about.get("primary_column")
        column = about.get("columns", {}).get(name, {})
        if column.get("encoding") != "WKB":
            raise ValueError("it has no geometry column in WKB")
        rows = next(file.iter_batches(MOST_FEATURES + 1), None)
    if rows is not None:
        yield _layer(pa.Table.from_batches([rows]), name, column.get("crs"))


def _gdal_layers(path: Path) -> Iterator[_Layer]:
    import pyogrio

    pyogrio.set_gdal_config_options({"OGR_GEOJSON_MAX_OBJ_SIZE": "0", "OGR_GEOJSON_DATE_AS_STRING": "YES"})
    with warnings.catch_warnings(action="ignore"):  # what GDAL warns of is repaired or refused later
        for name, geometry in pyogrio.list_layers(path.resolve()):
            if geometry is not None:
                about, rows = pyogrio.read_arrow(path.resolve(), name, max_features=MOST_FEATURES + 1, return_fids=True)
                # GDAL takes a GeoJSON feature's whole `id` as its row number, and else counts from 0 or 1.
                ids = rows.column(0).to_numpy()
                if "id" not in rows.column_names and len(ids) and (ids[0] > 1 or (np.diff(ids) != 1).any()):
                    rows = rows.rename_columns(["id", *rows.column_names[1:]])
                yield _layer(rows, about["geometry_name"] or "wkb_geometry", about["crs"])


def _layer(rows: pa.Table, geometry: str, crs: Any) -> _Layer:
    shapes = shapely.from_wkb(rows[geometry].to_numpy(), on_invalid="fix")
    shapes = shapely.force_2d(shapes) if shapely.has_z(shapes).any() else shapes
    return _Layer(rows.drop_columns(geometry).to_pylist(), shapes, crs)


def _in_degrees(path: Path, layer: _Layer) -> np.ndarray:
    import pyproj

    try:
        crs, shapes = pyproj.CRS(layer.crs or _DEGREES).to_2d(), layer.shapes
        if crs.equals(_DEGREES, ignore_axis_order=True) or crs.name.startswith("Undefined"):
            return shapes
        transformer = pyproj.Transformer.from_crs(crs, _DEGREES, always_xy=True)
        if crs.is_projected:
            longest = _LONGEST_EDGE_M / crs.axis_info[0].unit_conversion_factor
            shapes = shapely.segmentize(shapes, max(longest, np.nansum(shapely.length(shapes)) / _MOST_EDGES_A_LAYER))
        return shapely.transform(shapes, transformer.transform, interleaved=False)
    except (pyproj.exceptions.ProjError, shapely.errors.GEOSException) as error:
        raise UserError(f"{path}: its projection cannot be turned into WGS 84: {error!s:.300}.") from None
