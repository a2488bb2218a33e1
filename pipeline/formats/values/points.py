"""Longitude and latitude from a geometry column: WKB, WKT or a list of coordinates."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.formats.values.arrays import is_text
from pipeline.formats.values.numbers import numbers

_WKT = r"(?i)point\s*z?\s*\(\s*(?P<x>[^\s)]+)\s+(?P<y>[^\s)]+)"


def points(geometry: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """NaN for whatever is not a point."""
    if pa.types.is_dictionary(geometry.type):
        geometry = geometry.dictionary_decode()
    if geometry.type in (pa.binary(), pa.large_binary()):
        import shapely  # Slow to import, and only GeoParquet needs it.

        shapes = shapely.from_wkb(geometry.to_numpy(zero_copy_only=False), on_invalid="ignore")
        shapes[shapely.is_empty(shapes)] = None
        return shapely.get_x(shapes), shapely.get_y(shapes)
    if is_text(geometry.type):
        x, y = pc.extract_regex(geometry, _WKT).flatten()
        return numbers(x), numbers(y)
    lon, lat = np.full((2, len(geometry)), np.nan)
    if pa.types.is_list(geometry.type) or pa.types.is_fixed_size_list(geometry.type):
        pairs = np.flatnonzero(numbers(pc.list_value_length(geometry)) >= 2)
        lon[pairs], lat[pairs] = (numbers(pc.list_element(geometry.take(pairs), axis)) for axis in (0, 1))
    return lon, lat
