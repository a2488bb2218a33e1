"""Compression and stops beside MovingPandas, on the same tracks of the day."""

import time
import warnings
from collections.abc import Callable
from datetime import timedelta
from functools import partial
from importlib.metadata import version
from typing import Any, TypeVar

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

import wakeline
from benchmarks.inputs import Figures, Inputs
from pipeline.compression.expand import vertices_of
from pipeline.engine.config import PipelineConfig
from pipeline.engine.runner import run, settled_of
from pipeline.formats import ReadSettings, plan
from pipeline.stage.outputs import Outputs
from pipeline.tracks.settings import TrackSettings
from pipeline.units import DEGREE_M

Result = TypeVar("Result")
Tracks = dict[int, pd.DataFrame]
"""By MMSI: `t` in milliseconds, `lat` and `lon`."""
_VESSELS, _TOLERANCE_M, _STOP_M, _STOP_MIN = 30, 25.0, 500, 30


def measure(inputs: Inputs) -> Figures:
    with warnings.catch_warnings(action="ignore"):
        import geopandas
        import movingpandas

    reports = _sample(pq.read_table(inputs.feed()), 3 if inputs.is_tiny else _VESSELS)
    pq.write_table(reports, archive := inputs.scratch / "peer-tracks.parquet")
    tracks, trajectories = _cleaned(reports), []
    for mmsi, track in tracks.items():
        places, times = geopandas.points_from_xy(track["lon"], track["lat"]), pd.to_datetime(track["t"], unit="ms")
        frame = geopandas.GeoDataFrame(track.rename(columns={"t": "ms"}).set_index(times), geometry=places, crs=4326)
        trajectories.append(movingpandas.Trajectory(frame.to_crs(frame.estimate_utm_crs()), mmsi))
    points = sum(map(len, tracks.values()))
    about = {"vessels": len(tracks), "points": points, "version": version("movingpandas")}
    yield "about", about | {"tolerance_m": _TOLERANCE_M, "stop_m": _STOP_M, "stop_min": _STOP_MIN}

    for method in ("bounded", "tr"):
        _compressed(str(archive), method)  # loads the kernels
        kept, seconds = _timed(partial(_compressed, str(archive), method))
        yield method, {"rate": points / seconds} | _fidelity(tracks, kept)
    generalizers = map(movingpandas.TopDownTimeRatioGeneralizer, trajectories)
    shorter, seconds = _timed(lambda: [each.generalize(_TOLERANCE_M) for each in generalizers])
    kept = {each.id: each.df.reset_index(drop=True).rename(columns={"ms": "t"}) for each in shorter}
    yield "generalizer", {"rate": points / seconds} | _fidelity(tracks, kept)

    wakeline.analyse(archive)
    events, our_s = _timed(lambda: wakeline.analyse(archive).table("events"))
    stays = events[events["type"].isin(["anchored", "moored"])]
    ours = list(zip(stays["mmsi"], stays["start"], stays["end"], strict=True))
    detectors = {each.id: movingpandas.TrajectoryStopDetector(each) for each in trajectories}
    limits = _STOP_M, timedelta(minutes=_STOP_MIN)
    found, their_s = _timed(lambda: {mmsi: each.get_stop_time_ranges(*limits) for mmsi, each in detectors.items()})
    theirs = [(mmsi, stop.t_0, stop.t_n) for mmsi, stops in found.items() for stop in stops]
    in_ours, in_theirs = _is_within(tracks, ours), _is_within(tracks, theirs)
    stops = {"our_rate": points / our_s, "their_rate": points / their_s, "ours": len(ours), "theirs": len(theirs)}
    shares = {"both": in_ours & in_theirs, "only_ours": in_ours & ~in_theirs, "only_theirs": ~in_ours & in_theirs}
    yield "stops", stops | {name: float(each.mean()) for name, each in shares.items()}


def _timed(work: Callable[[], Result]) -> tuple[Result, float]:
    start_s = time.process_time()
    return work(), time.process_time() - start_s


def _sample(reports: pa.Table, vessels: int) -> pa.Table:
    """At random, among the vessels with 100 reports or more that got under way."""
    each = reports.group_by("mmsi").aggregate([("sog", "max"), ("lat", "count")]).to_pandas().sort_values("mmsi")
    mmsis = each["mmsi"][each["sog_max"].between(5, 50) & (each["lat_count"] >= 100)]
    return reports.filter(np.isin(reports["mmsi"], np.random.default_rng(0).permutation(mmsis)[:vessels]))


def _cleaned(reports: pa.Table) -> Tracks:
    """The reports that Wakeline accepts, so that both sides compress the same points."""
    runs = [
        pd.DataFrame(settled.points[header["start"] : header["stop"]][["t", "lat", "lon"]]).assign(mmsi=header["mmsi"])
        for settled in settled_of(reports, TrackSettings())
        for header in settled.headers
    ]
    return _by_vessel(pd.concat(runs))


def _by_vessel(points: pd.DataFrame) -> Tracks:
    points = points.drop_duplicates(["mmsi", "t"]).sort_values("t")
    return {int(own["mmsi"].iloc[0]): own.reset_index(drop=True) for _, own in points.groupby("mmsi")}


def _compressed(archive: str, method: str) -> Tracks:
    config, outputs = PipelineConfig().with_settings({"method": method, "tolerance_m": _TOLERANCE_M}), list[Outputs]()
    run(plan([archive], ReadSettings()), config, None, outputs.append)
    vertices = vertices_of(pieces := pa.concat_tables(rows for out in outputs for rows in out.tables.get("tracks", [])))
    columns = {"t": vertices["timestamps"], "lat": vertices["lat"], "lon": vertices["lon"]}
    return _by_vessel(pd.DataFrame(columns | {"mmsi": pieces["mmsi"].to_numpy()[vertices["piece"]]}))


def _fidelity(tracks: Tracks, kept: Tracks) -> dict[str, float]:
    """A report's error is its distance from where the compressed track puts the vessel at that time."""
    errors_m = []
    for mmsi, track in tracks.items():
        north, east = (
            track[name] - np.interp(track["t"], kept[mmsi]["t"], kept[mmsi][name]) for name in ("lat", "lon")
        )
        errors_m += list(DEGREE_M * np.hypot(north, east * np.cos(np.radians(track["lat"]))))
    return {"kept": sum(map(len, kept.values())) / len(errors_m), "mean_m": np.mean(errors_m), "most_m": max(errors_m)}


def _is_within(tracks: Tracks, stops: list[tuple[int, Any, Any]]) -> np.ndarray:
    within = {mmsi: np.zeros(len(track), bool) for mmsi, track in tracks.items()}
    for mmsi, *times in stops:
        within[mmsi] |= tracks[mmsi]["t"].between(*(pd.Timestamp(each).value // 10**6 for each in times)).to_numpy()
    return np.concatenate(list(within.values()))
