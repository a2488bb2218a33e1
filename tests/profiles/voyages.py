"""Small tracks, and ways to feed them."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from pipeline.engine.runner import windows_of
from pipeline.places.gazetteer import Gazetteer
from pipeline.reports import REPORTS
from pipeline.rows import NO_ROWS
from pipeline.stage.batch import Batch
from pipeline.stage.outputs import Outputs
from pipeline.stage.stage import Setup
from pipeline.tracks.settings import TrackSettings
from pipeline.tracks.tracker import Tracked
from pipeline.units import DAY_MS, DEGREE_M, KNOT_M_PER_S
from pipeline.vessels.evidence import unpack
from pipeline.vessels.fishers import DeclaredOdds
from pipeline.vessels.settings import ProfileSettings
from pipeline.vessels.stage import VesselProfiles
from pipeline.vessels.table import Verdicts

START_MS = 1_700_006_400_000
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
    """Spells at random speeds, with turns and a few long gaps."""
    random = np.random.default_rng(seed)
    spells = np.repeat(random.choice([0, 0, 1.2, 3.4, 9], count), random.integers(1, 40, count))[:count]
    speeds = (spells + (spells > 0) * random.uniform(0, 1, count)).round(1)
    courses = np.cumsum(random.normal(0, 25, count))
    gaps = random.choice([65, 190, 610, 3000, 20_000], count, p=[0.5, 0.3, 0.18, 0.01, 0.01])
    return sail(speeds, courses, gaps, heading=((courses + random.normal(0, 4, count)) % 359).round(), **more)


def windows(*tracks):
    (batch,) = windows_of(pa.concat_tables(tracks), TrackSettings())
    return batch


class Told:
    """In place of the models, where only the stage is under test.

    By default a vessel is a tug, fishes once it has been slow for an hour, longlines for six hours, and then trawls.
    """

    classes, score_width = ("fishing",), 8

    def __init__(
        self,
        memberships=TUG,
        odds=lambda slow_min: np.where(slow_min > 60, 2, -2),
        gears=lambda day: (0.9, 0.1) if day < 0.27 else (0.1, 0.9),
        names=("longline", "trawl"),
        trace_steps=0,
    ):
        self._memberships, self._odds, self._gears, self.shown = memberships, odds, gears, []
        self.verdicts = Verdicts(names, [0.95] * 6, DeclaredOdds(-4, 30, -0.05), "test", trace_steps)

    def fisher_odds(self, evidence, _windows):
        return np.resize(self._odds(unpack(evidence)["slow_min"].sum(axis=1)), (len(evidence), 1)).astype("f4")

    def score(self, evidence, _windows):
        self.shown.append(evidence)
        records = unpack(evidence)
        days = (records["motion"]["fix_t"] - records["motion"]["origin_t"]) / DAY_MS
        parts = (
            np.where(records["wants_type"][:, None], self._memberships, np.nan),
            np.where(records["wants_gear"][:, None], list(map(self._gears, days)), np.nan),
        )
        return np.concatenate(parts, axis=1, dtype="f4")


def new_stage(models=None, registry=None, **settings):
    return VesselProfiles(Setup([ProfileSettings(**settings), registry], served=models or Told()))


def fed(batch, stage=None):
    """The rows of `vessels`, and each window's gear."""
    batch = Batch(replace(Tracked.of_rejects(NO_ROWS, 0), windows=batch), {}, Gazetteer(), Outputs())
    (stage or new_stage()).feed(batch)
    return batch.vessels.to_pylist() if batch.vessels else [], batch.gears.tolist()


def evidence_of(*tracks, trace_steps=0):
    fed(windows(*tracks), new_stage(models := Told(trace_steps=trace_steps), gear_after_min=0))
    return models.shown[0]
