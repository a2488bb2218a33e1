"""Writes a map file in the format that its name says."""

from pathlib import Path
from tempfile import TemporaryDirectory

import orjson
import pyarrow as pa
import pyarrow.parquet as pq
import pyogrio

from pipeline.errors import UserError
from pipeline.places.layers import Feature

_DRIVERS = {".geojson": "GeoJSON", ".json": "GeoJSON", ".gpkg": "GPKG", ".shp": "ESRI Shapefile", ".parquet": None}
_GEOPARQUET = {
    "version": "1.0.0",
    "primary_column": "geometry",
    "columns": {"geometry": {"encoding": "WKB", "geometry_types": ["MultiPolygon"]}},
}


def check_new_map(path: Path) -> None:
    if path.suffix.lower() not in _DRIVERS:
        raise UserError(f"{path}: the name must end in one of {', '.join(_DRIVERS)}.")
    if path.exists():
        raise UserError(f"{path} already exists, and may hold your edits. Give a new name with --out.")


def write_features(path: Path, features: list[Feature]) -> None:
    """All or nothing. The shapes are multi-polygons, and a property that no feature has is taken to be text."""
    rows = pa.Table.from_pylist([properties | {"geometry": shape.wkb} for properties, shape in features])
    rows = rows.cast(pa.schema(each.with_type(pa.string()) if each.type == pa.null() else each for each in rows.schema))
    path.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".", dir=path.parent) as scratch:
        draft = Path(scratch, path.name)
        if driver := _DRIVERS[path.suffix.lower()]:
            pyogrio.write_arrow(
                rows, draft, driver=driver, geometry_name="geometry", geometry_type="MultiPolygon", crs="EPSG:4326"
            )
        else:
            pq.write_table(rows.replace_schema_metadata({b"geo": orjson.dumps(_GEOPARQUET)}), draft)
        for file in Path(scratch).iterdir():  # a shapefile is several
            file.replace(path.with_name(file.name))
