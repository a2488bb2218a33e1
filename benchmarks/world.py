"""A feed of any size from one archive: copies of its vessels, moved east and interpolated to a steady report rate."""

from dataclasses import dataclass
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from models.serving import ModelFolders, ServedModels
from pipeline.engine.live import LiveShard
from pipeline.engine.packets import Packet, by_shard
from pipeline.engine.recipe import Recipe
from pipeline.reports import REPORTS
from pipeline.tracks.rows import ROW, to_rows
from pipeline.units import HOUR_MS, MINUTE_MS

SHARDS, PARTITIONS = 32, 2
FIRST_MMSI = 200_000_000
_PAST_MIN, _FULL_RATE_MIN, _SPAN_MIN = 290, 16, 360
_SOURCE_FROM_MS = 12 * HOUR_MS


@dataclass(frozen=True)
class World:
    vessels: int
    rate: int
    start_ms: int
    """When the live feed begins. The tracks begin `_PAST_MIN` before."""
    tracks: np.ndarray
    """Latitude, longitude and speed; by source vessel; by minute."""

    @classmethod
    def of(cls, archive: Path, vessels: int, rate: int) -> "World":
        reports = pq.read_table(archive, columns=["mmsi", "timestamp", "lat", "lon", "sog"]).to_pandas().dropna()
        reports["t"] = reports["timestamp"].astype("int64")
        minutes = reports["t"].min() + _SOURCE_FROM_MS + MINUTE_MS * np.arange(_SPAN_MIN)
        near = reports[reports["t"].between(minutes[0], minutes[-1]) & (reports["sog"] < 60)].sort_values("t")
        tracks = [
            [np.interp(minutes, own["t"], own[name]) for name in ("lat", "lon", "sog")]
            for _, own in near.groupby("mmsi")
            if len(own) >= 60
        ]
        return cls(vessels, rate, int(minutes[_PAST_MIN]), np.array(tracks).transpose(1, 0, 2).copy())

    def due_ms(self, numbers: np.ndarray) -> np.ndarray:
        return self.start_ms + numbers * 1000 // self.rate

    def reports(self, start: int, stop: int) -> pa.Table:
        """Those of these numbers. The vessels take turns."""
        numbers = np.arange(start, stop)
        return self.at(numbers % self.vessels, self.due_ms(numbers))

    def at(self, vessel: np.ndarray, t: np.ndarray) -> pa.Table:
        copy, source = np.divmod(vessel, self.tracks.shape[1])
        minute, past_ms = np.divmod(t - self.start_ms + _PAST_MIN * MINUTE_MS, MINUTE_MS)
        share = past_ms / MINUTE_MS
        lat, lon, sog = self.tracks[:, source, minute] * (1 - share) + self.tracks[:, source, minute + 1] * share
        lon = (lon + copy * 11 + 180) % 360 - 180
        return REPORTS.rows(
            mmsi=FIRST_MMSI + vessel,
            timestamp=t,
            lat=lat.round(5),
            lon=lon.round(5),
            sog=sog.round(1).astype(np.float32),
            coarse=np.zeros(len(t), bool),
        )


def fill_shards(world: World, folder: Path, cores: int) -> None:
    """Write the snapshots of a job that has run for five hours, without the wait.

    The engine is given a report a minute, which is all that a window keeps, and the full rate for the last minutes,
    which is what waits for late reports. Vessels join at random times, so that their windows do not fire together.
    """
    folder.mkdir(parents=True)
    with get_context("spawn").Pool(cores) as pool:
        pool.starmap(_fill, [(world, range(core, SHARDS, cores), folder) for core in range(cores)])


def _fill(world: World, shards: range, folder: Path) -> None:
    everyone, models = np.zeros(world.vessels, ROW), ServedModels(ModelFolders())
    everyone["mmsi"] = FIRST_MMSI + np.arange(world.vessels)
    joins_min = np.random.default_rng(0).integers(-_PAST_MIN, -_PAST_MIN + 30, world.vessels)
    turns = _FULL_RATE_MIN * 60 * world.rate // world.vessels
    for number in shards:
        shard = LiveShard(Recipe(), models, lambda partition, offset: "")
        own = by_shard(everyone, SHARDS)[number]["mmsi"] - FIRST_MMSI
        batches = []
        for minutes in np.array_split(np.arange(-_PAST_MIN, -_FULL_RATE_MIN), 20):
            vessel, minute = (each.ravel() for each in np.meshgrid(own, minutes))
            joined = minute >= joins_min[vessel]
            batches.append((vessel[joined], (world.start_ms + minute * MINUTE_MS + vessel % 59 * 1000)[joined]))
        for turn in range(-turns, 0):
            batches.append((own, world.due_ms(turn * world.vessels + own)))
        for vessel, t in batches:
            if len(t):
                clocks = [(partition, int(t.min())) for partition in range(PARTITIONS)]
                shard.handle(Packet(to_rows(world.at(vessel, t))[0], clocks=clocks).to_bytes(), world.start_ms)
        (folder / str(number)).write_bytes(shard.snapshot())
