"""The map's background: the world's coasts, the shipped shoreline as land by the degree, and port names."""

from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from jobs.console.pictures import KEY
from pipeline.places.shipped import mapped
from pipeline.places.shore import JOINED, STEPS_PER_DEG, shipped_shoreline, shore_m


def chart(tiles: str | None) -> dict[str, Any]:
    with np.load(Path(__file__).parent / "vendor" / "natural-earth.npz") as layers:
        world = {name: np.ascontiguousarray(values) for name, values in layers.items()}
    ports = mapped("ports")[mapped("ports")["name"] != b""]
    named: dict[str, Any] = {name: [text.decode() for text in ports[name].tolist()] for name in ("id", "name")}
    named |= {name: np.ascontiguousarray(ports[name]) for name in ("lat", "lon", "is_landmark")}
    return {"world": world, "ports": named, "tiles": tiles, "key": KEY}


@lru_cache(2048)
def land(west: int, south: int) -> list[list[list[int]]]:
    """The polygons in a square degree. A ring is x, y, x, y..., as steps that start from the corner."""
    square = shapely.box(0, 0, STEPS_PER_DEG, STEPS_PER_DEG)
    edges = shapely.union(shapely.multilinestrings(_runs(west, south)), square.boundary, grid_size=1)
    faces = shapely.get_parts(shapely.polygonize([edges]))
    x, y = shapely.get_coordinates(shapely.point_on_surface(faces)).T / STEPS_PER_DEG
    is_land = (np.floor(x) == 0) & (np.floor(y) == 0) & (shore_m(south + y, west + x, most_m=1) == 0)
    return [
        [np.diff(shapely.get_coordinates(ring).astype(int), axis=0, prepend=0).ravel().tolist() for ring in rings]
        for rings in map(shapely.get_rings, faces[is_land])
    ]


def _runs(west: int, south: int) -> np.ndarray:
    """The lines of the shore that may reach into the square, in steps from its corner."""
    shoreline, (low, high) = shipped_shoreline(), _leaf_boxes()
    corner = np.array([west + 180, south + 90]) * STEPS_PER_DEG
    near = np.flatnonzero((low[:, 0] <= corner[0] + STEPS_PER_DEG) & (high[:, 0] >= corner[0]))
    near = near[(low[near, 1] <= corner[1] + STEPS_PER_DEG) & (high[near, 1] >= corner[1])]
    firsts, sizes = shoreline.leaves[near, 2], shoreline.leaves[near + 1, 2] - shoreline.leaves[near, 2]
    packed = shoreline.points[(firsts - sizes.cumsum() + sizes).repeat(sizes) + np.arange(sizes.sum())].astype(np.int64)
    points = packed % JOINED + (low[near] - corner).repeat(sizes, axis=0)
    is_joined = packed[:, 1] >= JOINED
    in_line = is_joined | np.roll(is_joined, -1)  # a rock is a lone point
    if not in_line.any():
        return np.array([], object)
    return shapely.linestrings(points[in_line], indices=np.cumsum(~is_joined[in_line]) - 1)


@cache
def _leaf_boxes() -> tuple[np.ndarray, np.ndarray]:
    shoreline = shipped_shoreline()
    corners = shoreline.leaves[:-1, :2]
    return corners, corners + np.maximum.reduceat(shoreline.points % JOINED, shoreline.leaves[:-1, 2])
