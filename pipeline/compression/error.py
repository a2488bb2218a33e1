"""How far compressed tracks are from the reports that they stand for."""

import numpy as np
import pyarrow as pa

from pipeline.compression.expand import vertices_of
from pipeline.geo import distance_m
from pipeline.kernels import compiled
from pipeline.tracks.batches import Settled, track_ids


def synchronised_errors_m(settled: Settled, tracks: pa.Table) -> np.ndarray:
    """For each report of whole tracks, the distance to where the compressed track is at that moment.

    `tracks` are the rows that a `Compressor` made of `settled`. Their counts of reports are not trusted: only times.
    """
    numbers: dict[str, int] = {}
    run_tracks = np.array([numbers.setdefault(name, len(numbers)) for name in track_ids(settled.headers)])
    vertices = vertices_of(tracks)
    vertex_tracks = np.array([numbers[name] for name in tracks["track_id"].to_pylist()])[vertices["piece"]]
    order = np.lexsort((vertices["timestamps"], vertex_tracks))
    line = np.column_stack([vertices[name][order] for name in ("timestamps", "lat", "lon")])
    offsets = np.searchsorted(vertex_tracks[order], np.arange(len(numbers) + 1))
    errors = [np.zeros(0)]
    for track, start, stop in zip(run_tracks, settled.headers["start"], settled.headers["stop"], strict=True):
        points, (times, lats, lons) = settled.points[start:stop], line[offsets[track] : offsets[track + 1]].T
        errors.append(_apart_m(points, np.interp(points["t"], times, lats), np.interp(points["t"], times, lons)))
    return np.concatenate(errors)


@compiled
def _apart_m(points: np.ndarray, lats: np.ndarray, lons: np.ndarray) -> np.ndarray:
    apart_m = np.empty(len(points))
    for index in range(len(points)):
        apart_m[index] = distance_m(points[index].lat, points[index].lon, lats[index], lons[index])
    return apart_m
