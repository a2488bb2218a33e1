"""Small tracks, and ways to feed them."""

import numpy as np
import pyarrow as pa

from pipeline.engine.runner import windows_of
from pipeline.reports import REPORTS
from pipeline.tracks.labels import Labels
from pipeline.tracks.settings import TrackSettings
from pipeline.units import DEGREE_M, KNOT_M_PER_S
from pipeline.vessels.evidence import unpack
from pipeline.vessels.running import Profiles
from pipeline.vessels.settings import ProfileSettings
from pipeline.vessels.table import Verdicts

START_MS = 1_700_006_400_000
VERDICTS = Verdicts(("longline", "trawl"), [0.95] * 6, "test")
TUG = [0.1, 0.1, 0.01, 0.9, 0.1, 0.01]


def sail(speeds, courses=0.0, every_s=60, mmsi=200_000_000, lat=50.0, lon=-20.0, **columns):
    """A report for each speed, with the positions that those speeds and courses lead to."""
    speeds = np.asarray(speeds, float)
    courses, gaps = np.broadcast_to(courses, speeds.shape) % 360, np.broadcast_to(every_s, speeds.shape)
    degrees = speeds * KNOT_M_PER_S * gaps / DEGREE_M
    lats = lat + np.cumsum(degrees * np.cos(np.radians(courses)))
    lons = lon + np.cumsum(degrees * np.sin(np.radians(courses)) / np.cos(np.radians(lats)))
    return REPORTS.rows(
        mmsi=np.full(len(speeds), mmsi),
        timestamp=START_MS + 1000 * np.cumsum(gaps).astype(np.int64),
        lat=lats,
        lon=(lons + 180) % 360 - 180,
        sog=speeds.astype("f4"),
        cog=courses.astype("f4"),
        **{name: np.broadcast_to(values, speeds.shape).tolist() for name, values in columns.items()},
    )


def wander(seed, count=400, **more):
    """HaulSegmenter at random speeds, with turns and a few long gaps."""
    random = np.random.default_rng(seed)
    spells = np.repeat(random.choice([0, 0, 1.2, 3.4, 9], count), random.integers(1, 40, count))[:count]
    speeds = (spells + (spells > 0) * random.uniform(0, 1, count)).round(1)
    courses = np.cumsum(random.normal(0, 25, count))
    gaps = random.choice([65, 190, 610, 3000, 20_000], count, p=[0.5, 0.3, 0.18, 0.01, 0.01])
    return sail(speeds, courses, gaps, heading=((courses + random.normal(0, 4, count)) % 359).round(), **more)


def windows(*tracks):
    (batch,) = windows_of(pa.concat_tables(tracks), TrackSettings())
    return batch


def slow_is_fishing(batch):
    speeds = batch.last_points["sog"]
    return Labels(("fishing", "other"), np.eye(2, dtype="f4")[np.where((speeds > 1) & (speeds < 5), 0, 1)])


def always_a_tug(evidence, _windows=None):
    """In place of the models, where only the stage is under test. It longlines for six hours, and then trawls."""
    records = unpack(evidence)
    gears = np.where(records["motion"]["hours"][:, None] > 6, [0.1, 0.9], [0.9, 0.1])
    parts = (
        np.where(records["wants_type"][:, None], TUG, np.nan),
        np.where(records["wants_gear"][:, None], gears, np.nan),
    )
    return np.concatenate(parts, axis=1, dtype="f4")


def evidence_of(*tracks, trace_steps=0):
    shown, batch = [], windows(*tracks)
    profiles = Profiles(VERDICTS, ProfileSettings(gear_after_min=0), {"fishing"}, trace_steps)
    profiles.feed(batch, slow_is_fishing(batch), lambda evidence, _: shown.append(evidence) or always_a_tug(evidence))
    return shown[0]
