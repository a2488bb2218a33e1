"""A feed of any size from one archive: copies of its vessels, one after another, interpolated to a steady rate.

Reports are numbered in the order of sending, and the vessels take turns. The release imports this file too.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import pipeline
from pipeline.reports import REPORTS
from pipeline.units import HOUR_MS, MINUTE_MS

IS_RELEASE = (Path(pipeline.__file__).with_name("engine") / "recipe.py").exists()
PARTITIONS, ZONES = 2, 2_000
FIRST_MMSI = 200_000_000
PAST_MIN = 290
REPEAT_EVERY = 10
# A tenth of the vessels are heard only by satellite, and a ninth of the others' reports: a fifth in all.
_SATELLITE_EVERY, _LATE_EVERY, _LEAST_LATE_MIN, _MOST_LATE_MIN = 10, 9, 30, 120
_COPIES_APART_MIN, _LAST_COPY_MIN, _LIVE_MIN = 7, 175, 60
_START_MIN = _MOST_LATE_MIN + PAST_MIN
_SOURCE_FROM_MS = 8 * HOUR_MS
_SHIP_TYPES = np.array([70, 80, 52, 31, 30, 37, 36, 60])


@dataclass(frozen=True)
class World:
    vessels: int
    rate: int
    """Reports a second, with those that are heard again."""
    start_ms: int
    """When the live feed begins."""
    tracks: np.ndarray
    """Latitude, longitude and speed; by source vessel; by minute."""

    @classmethod
    def of(cls, archive: Path, vessels: int, rate: int) -> "World":
        reports = pq.read_table(archive, columns=["mmsi", "timestamp", "lat", "lon", "sog"]).to_pandas().dropna()
        reports["t"] = reports["timestamp"].astype("int64")
        minutes = reports["t"].min() + _SOURCE_FROM_MS + MINUTE_MS * np.arange(_START_MIN + _LIVE_MIN + _LAST_COPY_MIN)
        near = reports[reports["t"].between(minutes[0], minutes[-1]) & (reports["sog"] < 60)].sort_values("t")
        tracks = [
            [np.interp(minutes, own["t"], own[name]).astype(np.float32) for name in ("lat", "lon", "sog")]
            for _, own in near.groupby("mmsi")
            if len(own) >= 100
        ]
        mixed = np.random.default_rng(0).permutation(np.array(tracks))
        return cls(vessels, rate, int(minutes[_START_MIN]), mixed.transpose(1, 0, 2).copy())

    @property
    def new_per_s(self) -> float:
        return self.rate * REPEAT_EVERY / (REPEAT_EVERY + 1)

    def due_ms(self, numbers: Any) -> np.ndarray:
        return self.start_ms + (np.asarray(numbers) * 1000 // self.new_per_s).astype(np.int64)

    def delay(self, vessel: np.ndarray, turn: np.ndarray | None = None) -> np.ndarray:
        """How many reports are sent between one's time and its sending. Without `turn`, for those that are new."""
        round_min = _LATE_EVERY * self.vessels / self.new_per_s / 60
        least, most = int(np.ceil(_LEAST_LATE_MIN / round_min)), int(_MOST_LATE_MIN / round_min)
        is_late = vessel % _SATELLITE_EVERY == 0
        if turn is not None:
            is_late |= (turn + vessel) % _LATE_EVERY == 0
        return is_late * (least + vessel * 7919 % 1009 % (most - least + 1)) * _LATE_EVERY * self.vessels

    def reports(self, numbers: np.ndarray) -> pa.Table:
        turn, vessel = np.divmod(numbers, self.vessels)
        return self.at(vessel, self.due_ms(numbers - self.delay(vessel, turn)))

    def number_of(self, vessel: np.ndarray, t: np.ndarray) -> np.ndarray:
        """Of a report that gave a label. Its time may have been cut to the second."""
        turn = np.rint(((t - self.start_ms) / 1000 * self.new_per_s - vessel) / self.vessels).astype(np.int64)
        return turn * self.vessels + vessel + self.delay(vessel)

    def at(self, vessel: np.ndarray, t: np.ndarray) -> pa.Table:
        copy, source = np.divmod(vessel, self.tracks.shape[1])
        minute, past_ms = np.divmod(t - self.start_ms + _START_MIN * MINUTE_MS, MINUTE_MS)
        minute, share = minute + copy * _COPIES_APART_MIN % _LAST_COPY_MIN, past_ms / MINUTE_MS
        lat, lon, sog = self.tracks[:, source, minute] * (1 - share) + self.tracks[:, source, minute + 1] * share
        return REPORTS.rows(
            mmsi=FIRST_MMSI + vessel,
            timestamp=t,
            lat=lat.round(5),
            lon=lon.round(5),
            sog=sog.round(1).astype(np.float32),
            coarse=np.zeros(len(t), bool),
        )

    def zones(self) -> dict[str, Any]:
        """Circles of about 3 km, each in a place that vessels pass. A tenth are closed to fishing."""
        places = np.unique(np.rint(self.tracks[1::-1, :, ::30].reshape(2, -1).T * 20), axis=0) / 20
        centres = np.random.default_rng(0).choice(places, ZONES, replace=len(places) < ZONES)
        angles = np.arange(65) % 64 * np.pi / 32
        ring = 0.03 * np.column_stack([np.cos(angles), np.sin(angles)])
        features = [
            {
                "type": "Feature",
                "properties": {"name": f"Zone {number}", "closed": number % 10 == 0},
                "geometry": {"type": "Polygon", "coordinates": [(centre + ring).clip(-180, 180).round(5).tolist()]},
            }
            for number, centre in enumerate(centres)
        ]
        return {"type": "FeatureCollection", "features": features}


def declaring(reports: pa.Table) -> pa.Table:
    """With what their vessels' static messages say."""
    mmsi = reports["mmsi"].to_numpy()
    declared = {"name": [f"VESSEL {each}" for each in mmsi.tolist()], "ship_type": ship_types(mmsi)}
    declared |= {"length_m": mmsi % 90 + 20, "beam_m": np.full(len(mmsi), 8)}
    known = dict(zip(reports.column_names, reports.columns, strict=True))
    return REPORTS.rows(**known | {name: pa.array(values) for name, values in declared.items() if name in known})


def ship_types(mmsi: np.ndarray) -> np.ndarray:
    return _SHIP_TYPES[mmsi // 7 % len(_SHIP_TYPES)]
