"""Reads a map file, in any format that GDAL knows or as GeoParquet, and in any projection."""

import re
import zipfile
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa
import shapely

from pipeline.errors import UserError
from pipeline.places.map_files import MapLayer, layers_of, unpacked_bytes

MOST_BYTES = 2**30
MOST_FEATURES = 100_000
MOST_NAME_LETTERS = 300
NAME_PROPERTIES = ("name", "title", "geoname", "id", "zone_name", "area_name", "site_name")
_LONGEST_EDGE_M = 5_000
"""An edge that is straight in a projection is curved in degrees: over this length, by a metre or so."""
_MOST_EDGES_A_LAYER = 5_000_000
_DEGREES = "OGC:CRS84"
_UNREADABLE = (pa.ArrowException, shapely.errors.ShapelyError, zipfile.BadZipFile, ValueError, NotImplementedError)
T = TypeVar("T")


def plain_word(text: str) -> str:
    return "_".join(text.lower().replace("-", " ").split())


def read_features(
    path: Path,
    noun: str,
    dimensions: set[int],
    convert: Callable[[str, dict[str, Any], shapely.Geometry], T],
    adapt: Callable[[dict[str, Any], bool], dict[str, Any]] = lambda properties, _: properties,
) -> tuple[T, ...]:
    """`convert` gets a name, properties with plain keys and no empty values, and a shape in WGS 84 degrees.

    It may raise ValueError. Of a file with several layers, those are read that have a shape of these `dimensions`.
    `adapt` first gets the properties, and whether they are a line's.
    """
    layers = _read_layers(path, noun)
    layers = [layer for layer in layers if dimensions & set(shapely.get_dimensions(layer.shapes).tolist())] or layers
    count = sum(len(layer.shapes) for layer in layers)
    if not count:
        raise UserError(f"{path}: it has no features.")
    if count > MOST_FEATURES:
        raise UserError(f"{path}: it has too many features; the limit is {MOST_FEATURES:,}.")
    found: list[T] = []
    counts: Counter[str] = Counter()
    for layer in layers:
        for given, shape in zip(layer.properties, _in_degrees(path, layer), strict=True):
            is_line = shapely.get_dimensions(shape) == 1
            properties = {plain_word(key): value for key, value in given.items() if value not in (None, "", [])}
            properties = adapt(properties, is_line)
            counts[called := "line" if is_line else noun] += 1
            named = (str(properties[key]).strip() for key in NAME_PROPERTIES if key in properties)
            name = next(named, f"{called} {counts[called]}")
            try:
                if len(name) > MOST_NAME_LETTERS:
                    raise ValueError(f"a name may have {MOST_NAME_LETTERS} characters at most")
                if shape is None or shape.is_empty:
                    raise ValueError("its geometry is missing or cannot be read")
                found.append(convert(name, properties, shape))
            except (ValueError, shapely.errors.GEOSException) as error:
                raise UserError(f"{path}: feature {len(found) + 1} ({name:.60}): {error}.") from None
    return tuple(found)


def _read_layers(path: Path, noun: str) -> list[MapLayer]:
    from pyogrio.errors import DataLayerError, DataSourceError  # GDAL takes a while to load, and workers need none

    try:
        if unpacked_bytes(path) > MOST_BYTES:
            raise UserError(f"{path}: a file may have {MOST_BYTES // 2**20:,} MB at most. Simplify its polygons.")
        return list(layers_of(path, MOST_FEATURES + 1))
    except OSError as error:
        raise UserError(f"{path}: cannot read the {noun}s: {error.strerror or error}.") from None
    except (DataSourceError, DataLayerError, *_UNREADABLE) as error:
        cause = re.sub(r"'?/vsimem/[^\s']*'?", "it", str(error).split("; It might help")[0].rstrip("."))
        formats = "GeoJSON, GeoPackage, a shapefile or GeoParquet"
        raise UserError(f"{path}: the {noun}s must be {formats}, and cannot be read as such: {cause:.300}.") from None


def _in_degrees(path: Path, layer: MapLayer) -> np.ndarray:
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
