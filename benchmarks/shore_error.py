"""The shipped shoreline against the polygons that it was derived from, and what lookups cost.

python -m benchmarks.shore_error LAKES.geojson.gz REPORTS.parquet...
"""

import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import shapely
from scipy.spatial import KDTree

from pipeline.geo import distance_m
from pipeline.places.building.shoreline import land_without_lakes
from pipeline.places.gazetteer import Gazetteer
from pipeline.places.shipped import FOLDER
from pipeline.units import DEGREE_M, EARTH_RADIUS_M

POSITIONS = 2_000
NEAR_M = 6_000
"""Where 300 m is 5 %."""


def _directions(lon: np.ndarray, lat: np.ndarray) -> np.ndarray:
    lon, lat = np.radians(lon), np.radians(lat)
    return np.column_stack([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)])


def true_shore_m(land: np.ndarray, lat: np.ndarray, lon: np.ndarray) -> np.ndarray:
    """To points 200 m apart along the whole shoreline, and then to the edges on either side of the nearest few."""
    points, ring = shapely.get_coordinates(
        shapely.segmentize(shapely.get_rings(land), 200 / DEGREE_M), return_index=True
    )
    shore = _directions(*points.T)
    at = _directions(lon, lat)
    nearest = KDTree(shore, 64, balanced_tree=False).query(at, k=8)[1]
    least = np.full(len(at), np.inf)
    for row in nearest.T:
        for other in (np.maximum(row - 1, 0), np.minimum(row + 1, len(shore) - 1)):
            edge = (shore[other] - shore[row]) * (ring[other] == ring[row])[:, None]
            along = (((at - shore[row]) * edge).sum(1) / np.maximum((edge**2).sum(1), 1e-30)).clip(0, 1)
            least = np.minimum(least, np.linalg.norm(shore[row] + edge * along[:, None] - at, axis=1))
    on_land = shapely.STRtree(shapely.points(lon, lat)).query(land, "contains")[1]
    least[on_land] = 0
    return 2 * EARTH_RADIUS_M * np.arcsin(least / 2)


def measure(land: np.ndarray, files: list[Path]) -> None:
    valid = (
        pd.read_parquet(file, columns=["lat", "lon"]).query("-90 <= lat <= 90 and -180 <= lon <= 180") for file in files
    )
    lat, lon = pd.concat(reports.sample(POSITIONS, random_state=0) for reports in valid).to_numpy(np.float64).T
    distance_m(0.0, 0.0, 1.0, 1.0)  # Numba's own start is no part of it
    began, gazetteer = time.process_time(), Gazetteer()
    gazetteer.describe(lat[:1], lon[:1])
    print(f"{time.process_time() - began:.2f} s to start")
    began = time.process_time()
    found_m = gazetteer.locate(lat, lon)["shore_m"]
    print(f"{(time.process_time() - began) / len(lat) * 1e6:.1f} µs a position")
    print(f"{sum(file.stat().st_size for file in FOLDER.glob('*.npy')) / 1e6:.1f} MB")
    true_m = true_shore_m(land, lat, lon)
    error_m, is_near = np.abs(found_m - true_m), true_m < NEAR_M
    errors = {"near the coast, m": error_m[is_near], "offshore, %": 100 * error_m[~is_near] / true_m[~is_near]}
    for name, error in errors.items():
        print(f"{len(error):,} {name}: median error {np.median(error):.2f}, largest {error.max():.1f}")


if __name__ == "__main__":
    measure(land_without_lakes(Path(sys.argv[1])), [Path(name) for name in sys.argv[2:]])
