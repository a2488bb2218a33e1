"""Opens a map file's layers, in any format that GDAL knows or as GeoParquet."""

import codecs
import warnings
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np
import orjson
import pyarrow.parquet as pq
import shapely

_MAP_SUFFIXES = (".shp", ".gpkg", ".geojson", ".kml", ".gml", ".tab")
_GDAL_OPTIONS = {"OGR_GEOJSON_MAX_OBJ_SIZE": "0", "OGR_GEOJSON_DATE_AS_STRING": "YES", "OGR_ARC_STEPSIZE": "1"}
_Members = dict[str, msgspec.Raw]


class MapLayer(NamedTuple):
    properties: list[dict[str, Any]]
    shapes: np.ndarray
    crs: Any


def layers_of(path: Path, most: int) -> Iterator[MapLayer]:
    """With at most so many features each."""
    if _is_parquet(path):
        yield from _parquet_layers(path, most)
    else:
        for dataset in _datasets(path.resolve()):
            yield from _gdal_layers(dataset, most)


def _is_parquet(path: Path) -> bool:
    return path.suffix.lower() in (".parquet", ".geoparquet")


def unpacked_bytes(path: Path) -> int:
    if _is_parquet(path):
        about = pq.read_metadata(path)
        return sum(about.row_group(group).total_byte_size for group in range(about.num_row_groups))
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            return sum(member.file_size for member in archive.infolist())
    return path.stat().st_size


def _parquet_layers(path: Path, most: int) -> Iterator[MapLayer]:
    """The GDAL in pyogrio's wheels has no Parquet driver."""
    with pq.ParquetFile(path) as file:
        about = orjson.loads((file.schema_arrow.metadata or {}).get(b"geo", b"{}"))
        name = about.get("primary_column")
        column = about.get("columns", {}).get(name, {})
        if column.get("encoding") != "WKB":
            raise ValueError("it has no geometry column in WKB")
        rows = next(file.iter_batches(most), None)
    if rows is not None:
        yield MapLayer(rows.drop_columns(name).to_pylist(), _shapes(rows[name]), column.get("crs"))


def _datasets(path: Path) -> list[str | bytes]:
    """What to give GDAL, which looks only at the top of a zip file."""
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            maps = [name for name in sorted(archive.namelist()) if name.lower().endswith(_MAP_SUFFIXES)]
            found = [
                _typed_geojson(archive.read(name)) if name.lower().endswith("json") else f"/vsizip/{{{path}}}/{name}"
                for name in maps
                if not Path(name).name.startswith(".")
            ]
        return found or [str(path)]
    if path.is_file():
        with path.open("rb") as file:
            if file.read(1024).removeprefix(codecs.BOM_UTF8).lstrip().startswith(b"{"):
                return [_typed_geojson(path.read_bytes())]
    return [str(path)]


def _typed_geojson(text: bytes) -> bytes:
    """GDAL drops, without a word, each feature whose `type` is not exactly `Feature`."""
    try:
        documents = msgspec.json.Decoder(_Members).decode_lines(text.removeprefix(codecs.BOM_UTF8))
    except (msgspec.DecodeError, RecursionError):  # GDAL is more lenient, and says what is wrong.
        return text
    if len(documents) == 1 and "arcs" in documents[0]:  # TopoJSON
        return text
    features: list[_Members] = []
    for document in documents:
        members = _lower_case(document)
        features += (
            msgspec.json.decode(members["features"], type=list[_Members]) if "features" in members else [members]
        )
    if any("attributes" in feature for feature in features):  # Esri's JSON
        return text
    typed = [
        {"type": "Feature", "geometry": own}
        if "coordinates" in own or "geometries" in own
        else own | {"type": "Feature"}
        for own in map(_lower_case, features)
    ]
    crs = {"crs": documents[0]["crs"]} if documents and "crs" in documents[0] else {}
    return msgspec.json.encode({"type": "FeatureCollection", **crs, "features": typed})


def _lower_case(members: _Members) -> dict[str, Any]:
    return {key.lower(): value for key, value in members.items()}


def _gdal_layers(dataset: str | bytes, most: int) -> Iterator[MapLayer]:
    import pyogrio  # GDAL takes a while to load, and workers need none

    pyogrio.set_gdal_config_options(_GDAL_OPTIONS)
    with warnings.catch_warnings(action="ignore"):  # what GDAL warns of is repaired or refused later
        for number, (_, geometry) in enumerate(pyogrio.list_layers(dataset)):
            if geometry is not None:
                try:
                    yield _gdal_layer(dataset, number, most)
                except UnicodeDecodeError:  # a shapefile that does not state its encoding
                    yield _gdal_layer(dataset, number, most, "cp1252")


def _gdal_layer(dataset: str | bytes, number: int, most: int, encoding: str | None = None) -> MapLayer:
    import pyogrio

    about, rows = pyogrio.read_arrow(dataset, number, encoding=encoding, max_features=most, return_fids=True)
    # GDAL takes a GeoJSON feature's whole `id` as its row number, and else counts from 0 or 1.
    ids, geometry = rows.column(0).to_numpy(), about["geometry_name"] or "wkb_geometry"
    is_named = "id" not in rows.column_names and len(ids) and (ids[0] > 1 or (np.diff(ids) != 1).any())
    rows = rows.rename_columns(["id", *rows.column_names[1:]]) if is_named else rows.remove_column(0)
    try:
        shapes = _shapes(rows[geometry])
    except (NotImplementedError, shapely.errors.GEOSException):  # Only GDAL's slower reader turns curves into edges.
        shapes = _shapes(pyogrio.raw.read(dataset, number, columns=[], max_features=most, force_2d=True)[2])
    return MapLayer(rows.drop_columns(geometry).to_pylist(), shapes, about["crs"])


def _shapes(wkb: Any) -> np.ndarray:
    shapes = shapely.from_wkb(np.asarray(wkb), on_invalid="fix")
    return shapely.force_2d(shapes) if shapely.has_z(shapes).any() else shapes
