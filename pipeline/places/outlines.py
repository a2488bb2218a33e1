"""Polygons and lines as people draw them, made valid and cut at the antimeridian."""

import math
from itertools import pairwise

import numpy as np
import shapely

from pipeline.units import EARTH_RADIUS_M

_TANGLED = 100
"""Repair takes quadratic time for a self-crossing ring that is this many times longer than it is wide."""
_CIRCLE_POINTS = 32


def outline(shape: shapely.Geometry) -> shapely.Geometry:
    """A valid multi-polygon within longitudes -180 to 180. Raises ValueError with the cause."""
    parts = shapely.get_parts(shapely.get_parts(shape))
    for part in parts[shapely.get_type_id(parts) != shapely.GeometryType.POLYGON][:1]:
        raise ValueError(f"it must be a Polygon or MultiPolygon, not {part.geom_type}")
    whole = shapely.multipolygons(parts)
    if _may_wrap(whole) or not whole.is_valid:
        whole = _areal(shapely.union_all([_repaired(part) for part in parts]))
    if whole.is_empty:
        raise ValueError("its polygon has no area")
    return whole


def polyline(shape: shapely.Geometry) -> shapely.Geometry:
    """A multi-line within longitudes -180 to 180, in the direction in which it was drawn. Raises ValueError."""
    parts = shapely.get_parts(shapely.get_parts(shape))
    if (shapely.get_dimensions(parts) != 1).any():
        raise ValueError("it mixes lines and points")
    pieces = [piece for part in parts for piece in (_cut(part) if _may_wrap(part) else [part]) if piece.length]
    if not pieces:
        raise ValueError("its line has no length")
    return shapely.MultiLineString(pieces)


def _cut(line: shapely.Geometry) -> list[shapely.Geometry]:
    points = shapely.get_coordinates(line)
    if len(points) == 2 and np.abs(points[:, 0]).tolist() == [180, 180]:  # a parallel, right round the Earth
        return [line]
    points[:, 0] -= np.where(np.abs(points[:, 0]) > 180, np.copysign(360, points[:, 0]), 0)
    pieces = [[points[0].tolist()]]
    for (lon, lat), (next_lon, next_lat) in pairwise(points.tolist()):
        if abs(next_lon - lon) > 180:
            edge, across = math.copysign(180, lon), 360 - abs(next_lon - lon)
            edge_lat = lat + (next_lat - lat) * (abs(edge - lon) / across if across else 0)
            pieces[-1].append([edge, edge_lat])
            pieces.append([[-edge, edge_lat]])
        pieces[-1].append([next_lon, next_lat])
    return [shapely.LineString(piece) for piece in pieces]


def circle(lat: float, lon: float, radius_m: float) -> shapely.Geometry:
    _check_degrees(np.array(lon), np.array(lat))
    phi, angle = math.radians(lat), radius_m / EARTH_RADIUS_M
    course = np.linspace(0, 2 * np.pi, _CIRCLE_POINTS, endpoint=False)
    sine = math.sin(phi) * math.cos(angle) + math.cos(phi) * math.sin(angle) * np.cos(course)
    east = np.arctan2(np.sin(course) * math.sin(angle) * math.cos(phi), math.cos(angle) - math.sin(phi) * sine)
    return outline(
        shapely.Polygon(np.column_stack([(lon + np.degrees(east) + 180) % 360 - 180, np.degrees(np.arcsin(sine))]))
    )


def _check_degrees(lon: np.ndarray, lat: np.ndarray) -> None:
    if not ((np.abs(lat) <= 90).all() and (np.abs(lon) <= 360).all()):
        raise ValueError(
            "positions must be [longitude, latitude], in that order, in WGS 84 degrees, "
            "unless the file states its projection"
        )


def _may_wrap(shape: shapely.Geometry) -> bool:
    lon, lat = shapely.get_coordinates(shape).T
    _check_degrees(lon, lat)
    return bool((np.abs(lon) > 180).any() or (np.abs(np.diff(lon)) > 180).any())


def _repaired(polygon: shapely.Geometry) -> shapely.Geometry:
    if not _may_wrap(polygon) and polygon.is_valid:
        return polygon
    shell, *holes = map(_enclosed, shapely.get_rings(polygon))
    return shapely.difference(shell, shapely.disjoint_subset_union_all(holes)) if holes else shell


def _enclosed(ring: shapely.Geometry) -> shapely.Geometry:
    lon, lat = shapely.get_coordinates(ring).T
    # An edge goes the short way round, unless it runs from -180 to 180: that is how a band round the Earth is drawn.
    steps = np.diff(lon)
    turns = np.where((np.abs(steps) > 180) & (np.abs(steps) != 360), -np.sign(steps), 0)
    if turns.sum():
        turns = np.where(np.abs(steps) > 180, -np.sign(steps), 0)
    lon[1:] += 360 * np.cumsum(turns)
    if np.ptp(lon) > 720:
        raise ValueError("a ring winds round the Earth more than once")
    if turns.sum():  # it circles a pole
        pole = np.copysign(90, lat.mean())
        lon, lat = np.append(lon, [lon[-1], lon[0]]), np.append(lat, [pole, pole])
    flat = shapely.Polygon(np.column_stack([lon, lat]))
    if not flat.is_valid:
        if flat.length > _TANGLED * np.hypot(np.ptp(lon), np.ptp(lat)):
            raise ValueError("a ring crosses itself all over; its positions must follow the border in order")
        flat = shapely.make_valid(flat, method="structure", keep_collapsed=False)
    if lon.min() >= -180 and lon.max() <= 180:
        return flat
    world = shapely.box(-180, -90, 180, 90)
    copies = [shapely.transform(flat, lambda xy, east=east: xy + np.array([east, 0])) for east in range(-720, 721, 360)]
    return _areal(shapely.union_all(shapely.intersection(copies, world)))


def _areal(shape: shapely.Geometry) -> shapely.Geometry:
    """Without the lines and points that cutting leaves behind."""
    parts = shapely.get_parts(shapely.get_parts(shape))
    return shapely.MultiPolygon(list(parts[shapely.area(parts) > 0]))
